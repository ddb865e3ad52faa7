package secret

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// minEncodedLength is the length of the shortest base64 form that is looked for. A shorter one
// would turn up in other data by chance.
const minEncodedLength = 7

// textForms returns a secret as it is, as JSON quotes it, and as a URL has it.
func textForms(secret string) []string {
	quoted := value.JSON(secret)
	return []string{secret, quoted[1 : len(quoted)-1], url.QueryEscape(secret), url.PathEscape(secret)}
}

// keyLines returns the lines of base64 in a secret such as a private key. A diff, YAML or a log
// puts something before each of them, and the whole secret is then no longer found.
func keyLines(secret string) []string {
	const (
		minLineLength = 32
		alphabet      = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="
		// openSSHHeader starts a line that keys of one type have in common.
		openSSHHeader = "b3BlbnNzaC1rZXktdjE"
	)
	var lines []string
	for line := range strings.Lines(secret) {
		line = strings.TrimSpace(line)
		if len(line) >= minLineLength && strings.Trim(line, alphabet) == "" && !strings.HasPrefix(line, openSSHHeader) {
			lines = append(lines, line)
		}
	}
	return lines
}

// base64Forms returns what base64 makes of a secret, whatever comes before and after it.
//
// Base64 turns each group of three bytes into four characters, so the encoding depends on where in
// a group the secret starts. For each of the three places, the form has the characters that are
// made of the secret's bits alone.
func base64Forms(secret string) []string {
	var forms []string
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		forms = append(forms, encoding.EncodeToString([]byte(secret)))
		for bytesBefore := range 3 {
			encoded := encoding.EncodeToString(append(make([]byte, bytesBefore), secret...))
			firstBit := 8 * bytesBefore
			endBit := firstBit + 8*len(secret)
			if first, end := (firstBit+5)/6, endBit/6; first < end {
				forms = append(forms, encoded[first:end])
			}
		}
	}
	return slices.DeleteFunc(forms, func(form string) bool { return len(form) < minEncodedLength })
}
