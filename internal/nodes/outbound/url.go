package outbound

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// ParseURL reads an address as a browser does: it may hold spaces and letters of
// any script. It may be relative to base, if that is not nil.
func ParseURL(base *url.URL, text string) (*url.URL, error) {
	text, _, _ = strings.Cut(strings.NewReplacer("\t", "", "\r", "", "\n", "").Replace(strings.TrimSpace(text)), "#")
	text, query, hasQuery := strings.Cut(text, "?")
	pathAt := 0
	if scheme, rest, ok := strings.Cut(text, "//"); ok && !strings.Contains(scheme, "/") {
		authority, _, _ := strings.Cut(rest, "/")
		pathAt = len(scheme) + len("//") + len(authority)
	}
	text = text[:pathAt] + escape(text[pathAt:], "\"<>`{}|^\\", true)
	if hasQuery {
		text += "?" + escape(query, `"<>'`, false)
	}
	u, err := url.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("invalid address: %w", errors.Unwrap(err))
	}
	if base == nil {
		base = &url.URL{}
	}
	if u = base.ResolveReference(u); u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("expected an address that starts with https:// or http://")
	}
	return u, nil
}

// escape writes as %XX what is not printable ASCII or is among unsafe, and with
// strayPercent a % that starts no such form.
func escape(text, unsafe string, strayPercent bool) string {
	var b strings.Builder
	for i := range len(text) {
		c := text[i]
		stray := strayPercent && c == '%' && (i+2 >= len(text) || strings.Trim(text[i+1:i+3], "0123456789abcdefABCDEF") != "")
		if c <= ' ' || c > '~' || stray || strings.IndexByte(unsafe, c) >= 0 {
			fmt.Fprintf(&b, "%%%02X", c)
		} else {
			b.WriteByte(c)
		}
	}
	return b.String()
}
