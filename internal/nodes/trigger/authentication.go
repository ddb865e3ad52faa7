package trigger

import (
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

// webhookCredential returns the credential that a webhook checks its callers against.
// It returns nil for a webhook without authentication.
func webhookCredential(authentication string, find node.FindCredential) (*value.Object, error) {
	switch authentication {
	case "basicAuth":
		fields, err := find(credential.HTTPBasic)
		if err != nil {
			return nil, err
		}
		if !fields.Has("password") {
			return nil, errors.New("the httpBasicAuth credential has no password")
		}
		return fields, nil
	case "headerAuth":
		return find(credential.HTTPHeader)
	case "jwtAuth":
		fields, err := find(credential.JWT)
		if err != nil {
			return nil, err
		}
		_, _, err = credential.JWTKey(fields, false)
		return fields, err
	}
	return nil, nil
}

// authenticate returns the response for a caller who is refused, or nil for one who is accepted.
// It masks the accepted header in the item, because the item is going to be stored.
func authenticate(authentication string, stored node.Args, r *node.Request, item *value.Object) *node.Response {
	header := "Authorization"
	var refusal *node.Response
	switch authentication {
	case "none":
		return nil
	case "basicAuth":
		refusal = checkBasicAuth(stored, r)
	case "headerAuth":
		header = stored.String("name")
		if !equalSecrets(r.Header.Get(header), stored.String("value")) {
			refusal = node.Message(http.StatusForbidden, "the header for authentication is missing or wrong")
		}
	case "jwtAuth":
		refusal = checkBearerToken(stored, r, item)
	}
	if refusal != nil {
		return refusal
	}
	item.Get("headers").(*value.Object).Set(strings.ToLower(header), secret.Mask)
	return nil
}

func checkBasicAuth(stored node.Args, r *node.Request) *node.Response {
	user, password, given := r.BasicAuth()
	if !given {
		response := node.Message(http.StatusUnauthorized, "a user name and password are required")
		response.Header["WWW-Authenticate"] = []string{`Basic realm="Webhook"`}
		return response
	}
	if !equalSecrets(user+"\n"+password, stored.String("user")+"\n"+stored.String("password")) {
		return node.Message(http.StatusForbidden, "the user name or password is wrong")
	}
	return nil
}

// checkBearerToken refuses a request without a valid JWT. Otherwise it adds the token's claims to the item.
func checkBearerToken(stored node.Args, r *node.Request, item *value.Object) *node.Response {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") || token == "" {
		return node.Message(http.StatusUnauthorized, "a bearer token is required")
	}
	claims, err := verifyJWT(token, stored, r.Time)
	if err != nil {
		return node.Message(http.StatusForbidden, err.Error())
	}
	item.Set("jwtPayload", claims)
	return nil
}

func verifyJWT(token string, stored node.Args, now time.Time) (claims any, err error) {
	method, key, err := credential.JWTKey(stored.Object, false)
	if err != nil {
		return nil, err
	}
	parser := jwt.NewParser(jwt.WithValidMethods([]string{method.Alg()}), jwt.WithTimeFunc(func() time.Time { return now }))
	if _, err := parser.Parse(token, func(*jwt.Token) (any, error) { return key, nil }); err != nil {
		return nil, err
	}
	// The library's own claims have lost the order of their keys and the digits of large numbers.
	payload, err := parser.DecodeSegment(strings.Split(token, ".")[1])
	if err != nil {
		return nil, err
	}
	return parseJSON(payload)
}

// parseAddressRanges reads the allow-list of callers. A single address is a range of one.
func parseAddressRanges(list []string) ([]netip.Prefix, error) {
	var ranges []netip.Prefix
	for _, text := range list {
		if address, err := netip.ParseAddr(text); err == nil {
			address = address.Unmap()
			ranges = append(ranges, netip.PrefixFrom(address, address.BitLen()))
			continue
		}
		prefix, err := netip.ParsePrefix(text)
		if err != nil {
			return nil, fmt.Errorf("parameters.options.ipWhitelist: %q is neither an address nor a range such as 10.0.0.0/8", text)
		}
		ranges = append(ranges, prefix)
	}
	return ranges, nil
}

func inAddressRanges(ranges []netip.Prefix, remoteAddress string) bool {
	// An address that cannot be parsed becomes the zero address, which is in no range.
	peer, _ := netip.ParseAddrPort(remoteAddress)
	address := peer.Addr().Unmap().WithZone("")
	return slices.ContainsFunc(ranges, func(p netip.Prefix) bool { return p.Contains(address) })
}

func isCrawler(userAgent string) bool {
	return slices.ContainsFunc([]string{"bot", "crawl", "spider", "preview", "externalhit", "whatsapp"}, func(word string) bool {
		return strings.Contains(strings.ToLower(userAgent), word)
	})
}
