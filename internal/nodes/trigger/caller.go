package trigger

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// same compares secrets in a time that tells nothing of them, not even their length.
func same(a, b string) bool {
	x, y := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return hmac.Equal(x[:], y[:])
}

func sign(key string, parts ...[]byte) string {
	mac := hmac.New(sha256.New, []byte(key))
	for _, part := range parts {
		mac.Write(part)
	}
	return hex.EncodeToString(mac.Sum(nil))
}

// signingSecret returns the field of a credential that signatures are checked with.
func signingSecret(find node.FindCredential, typ, field string) (string, error) {
	fields, err := find(typ)
	if err == nil && !fields.Has(field) {
		err = fmt.Errorf("the %s credential has no %s, and no request is taken unsigned", typ, field)
	}
	return value.Text(fields.Get(field)), err
}

// login returns the credential that a webhook checks its callers against, or nil.
func login(authentication string, find node.FindCredential) (fields *value.Object, err error) {
	switch authentication {
	case "basicAuth":
		if fields, err = find(credential.HTTPBasic); err == nil && !fields.Has("password") {
			err = errors.New("the httpBasicAuth credential has no password")
		}
	case "headerAuth":
		fields, err = find(credential.HTTPHeader)
	case "jwtAuth":
		if fields, err = find(credential.JWT); err == nil {
			_, _, err = credential.JWTKey(fields, false)
		}
	}
	return fields, err
}

// authenticate returns the response for a caller who is turned away, or nil. It takes the
// proof out of the request's item, which is going to be stored.
func authenticate(authentication string, stored node.Args, r *node.Request, item *value.Object) *node.Response {
	header := "Authorization"
	switch authentication {
	case "none":
		return nil
	case "basicAuth":
		user, password, given := r.BasicAuth()
		if !given {
			response := node.Message(http.StatusUnauthorized, "a user name and password are required")
			response.Header["WWW-Authenticate"] = []string{`Basic realm="Webhook"`}
			return response
		} else if !same(user+"\n"+password, stored.String("user")+"\n"+stored.String("password")) {
			return node.Message(http.StatusForbidden, "the user name or password is wrong")
		}
	case "headerAuth":
		if header = stored.String("name"); !same(r.Header.Get(header), stored.String("value")) {
			return node.Message(http.StatusForbidden, "the header for authentication is missing or wrong")
		}
	case "jwtAuth":
		scheme, token, _ := strings.Cut(r.Header.Get(header), " ")
		if !strings.EqualFold(scheme, "Bearer") || token == "" {
			return node.Message(http.StatusUnauthorized, "a bearer token is required")
		}
		claims, err := checkToken(token, stored, r.Time)
		if err != nil {
			return node.Message(http.StatusForbidden, err.Error())
		}
		item.Set("jwtPayload", claims)
	}
	item.Get("headers").(*value.Object).Set(strings.ToLower(header), secret.Mask)
	return nil
}

func checkToken(token string, stored node.Args, now time.Time) (claims any, err error) {
	method, key, err := credential.JWTKey(stored.Object, false)
	if err != nil {
		return nil, err
	}
	parser := jwt.NewParser(jwt.WithValidMethods([]string{method.Alg()}), jwt.WithTimeFunc(func() time.Time { return now }))
	if _, err := parser.Parse(token, func(*jwt.Token) (any, error) { return key, nil }); err != nil {
		return nil, err
	}
	payload, err := parser.DecodeSegment(strings.Split(token, ".")[1]) // again, for the order and the large numbers
	if err != nil {
		return nil, err
	}
	return parseJSON(payload)
}

func parseRanges(list []string) (ranges []netip.Prefix, err error) {
	for _, text := range list {
		prefix, err := netip.ParsePrefix(text)
		if address, notOne := netip.ParseAddr(text); notOne == nil {
			prefix = netip.PrefixFrom(address.Unmap(), address.Unmap().BitLen())
		} else if err != nil {
			return nil, fmt.Errorf("parameters.options.ipWhitelist: %q is neither an address nor a range such as 10.0.0.0/8", text)
		}
		ranges = append(ranges, prefix)
	}
	return ranges, nil
}

func within(ranges []netip.Prefix, remote string) bool {
	peer, _ := netip.ParseAddrPort(remote) // the zero address is in no range
	return slices.ContainsFunc(ranges, func(p netip.Prefix) bool { return p.Contains(peer.Addr().Unmap().WithZone("")) })
}

func isCrawler(userAgent string) bool {
	return slices.ContainsFunc([]string{"bot", "crawl", "spider", "preview", "externalhit", "whatsapp"}, func(word string) bool {
		return strings.Contains(strings.ToLower(userAgent), word)
	})
}
