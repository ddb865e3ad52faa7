package httprequest

import (
	"bytes"
	"fmt"
	"regexp"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
)

// decode converts a body to UTF-8 by the charset of its header, or else by the one that it states
// itself. If there is neither, the body stays as it is.
func decode(content []byte, charset string) ([]byte, error) {
	encoding, err := htmlindex.Get(charset)
	if err != nil && !utf8.Valid(content) {
		charset = statedCharset(content)
		encoding, err = htmlindex.Get(charset)
	}
	if err != nil {
		return content, nil //nolint:nilerr // An unknown charset is the same as none.
	}
	decoded, err := encoding.NewDecoder().Bytes(content)
	if err != nil {
		return nil, fmt.Errorf("read the answer as %s: %w", charset, err)
	}
	return decoded, nil
}

// statedCharset returns the charset of a byte order mark, an XML declaration or HTML's meta element, or "".
func statedCharset(content []byte) string {
	const searchedBytes = 1024 // as in a browser
	if bytes.HasPrefix(content, []byte{0xff, 0xfe}) {
		return "utf-16le"
	}
	if bytes.HasPrefix(content, []byte{0xfe, 0xff}) {
		return "utf-16be"
	}
	declaration := regexp.MustCompile(`(?i)(?:<\?xml[^>]*encoding|<meta[^>]*charset)\s*=\s*["']?([\w:.-]+)`)
	match := declaration.FindSubmatch(content[:min(len(content), searchedBytes)])
	if match == nil {
		return ""
	}
	return string(match[1])
}
