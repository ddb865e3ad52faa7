package outbound

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// The printable characters that are escaped in a path, and in a query.
const (
	unsafeInPath  = "\"<>`{}|^\\"
	unsafeInQuery = `"<>'`
)

// ParseURL reads an HTTP address as a browser does: it may hold spaces and letters of any script.
// If base is not nil, the address may be relative to it.
func ParseURL(base *url.URL, text string) (*url.URL, error) {
	parsed, err := url.Parse(normalizeURL(text))
	if err != nil {
		// The error's outer layer quotes the address, which may be a secret.
		return nil, fmt.Errorf("invalid address: %w", errors.Unwrap(err))
	}
	if base == nil {
		base = &url.URL{}
	}
	resolved := base.ResolveReference(parsed)
	isHTTP := resolved.Scheme == "http" || resolved.Scheme == "https"
	if !isHTTP || resolved.Hostname() == "" {
		return nil, errors.New("expected an address that starts with https:// or http://")
	}
	return resolved, nil
}

// normalizeURL removes tabs, line breaks and the fragment, and escapes the path and the query.
func normalizeURL(text string) string {
	text = strings.TrimSpace(text)
	text = strings.NewReplacer("\t", "", "\r", "", "\n", "").Replace(text)
	text, _, _ = strings.Cut(text, "#")
	text, query, hasQuery := strings.Cut(text, "?")
	origin, path := cutOrigin(text)
	text = origin + escape(escapeStrayPercents(path), unsafeInPath)
	if hasQuery {
		text += "?" + escape(query, unsafeInQuery)
	}
	return text
}

// cutOrigin splits an address that has no query where its path begins.
func cutOrigin(text string) (origin, path string) {
	scheme, rest, found := strings.Cut(text, "//")
	if !found || strings.Contains(scheme, "/") {
		return "", text
	}
	authority, _, _ := strings.Cut(rest, "/")
	origin = scheme + "//" + authority
	return origin, text[len(origin):]
}

// escapeStrayPercents escapes each % that is not followed by two hexadecimal digits.
func escapeStrayPercents(text string) string {
	var b strings.Builder
	for i := range len(text) {
		b.WriteByte(text[i])
		if text[i] == '%' && !startsWithHexByte(text[i+1:]) {
			b.WriteString("25")
		}
	}
	return b.String()
}

func startsWithHexByte(text string) bool {
	return len(text) >= 2 && strings.Trim(text[:2], "0123456789abcdefABCDEF") == ""
}

// escape writes a byte as %XX if it is a space, is not printable ASCII, or is in unsafe.
func escape(text, unsafe string) string {
	var b strings.Builder
	for _, c := range []byte(text) {
		if c <= ' ' || c > '~' || strings.IndexByte(unsafe, c) >= 0 {
			fmt.Fprintf(&b, "%%%02X", c)
		} else {
			b.WriteByte(c)
		}
	}
	return b.String()
}

// SameOrigin reports whether what is meant for one address may go to another. That is so if they
// have the same scheme, host and port, and for a host's move from HTTP to HTTPS on the default ports.
func SameOrigin(from, to *url.URL) bool {
	if !strings.EqualFold(from.Hostname(), to.Hostname()) {
		return false
	}
	if from.Scheme == to.Scheme {
		return Port(from) == Port(to)
	}
	return from.Scheme == "http" && Port(from) == "80" && to.Scheme == "https" && Port(to) == "443"
}

// Port returns the port of an address. The default is 80 for HTTP, and otherwise 443.
func Port(address *url.URL) string {
	if port := address.Port(); port != "" {
		return port
	}
	if address.Scheme == "http" {
		return "80"
	}
	return "443"
}
