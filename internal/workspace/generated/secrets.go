package generated

import (
	"bytes"
	"io/fs"
	"regexp"
	"slices"
	"strings"
)

const (
	// minValueLength is that of the shortest value that is taken for a key. Shorter ones turn up by chance.
	minValueLength = 8
	// minRandomLength is the length from which a run of letters is taken for a key, and not for a name.
	minRandomLength = 24
)

// secretFinder recognises generated files that may hold a secret, as one that was made from .env does.
// It prefers a false alarm, after which the user has to name the file.
type secretFinder struct {
	name, assignment, token, userInURL *regexp.Regexp
	// values are those in the user's key files.
	values [][]byte
}

func newSecretFinder(files fs.FS, keyFiles []string) *secretFinder {
	const (
		name = `(?i)(^|[/._-])(secrets?|credentials?|creds|passwords?|(api)?keys?|env|environments?|local|settings|conf(ig)?|exports)[/._-]`
		// A name such as apiKey or DB_PASSWORD, perhaps with a type, is given a text that has no space in it.
		assignment = `(?i)(secret|passw(?:or)?d|pwd|token|credential|key|dsn|auth|salt)\w*["'\]]*` +
			`(?:\s*:?\s*[&\w' ]{1,20})??\s*(?::=|=>|[:=(,]|\s)\s*` +
			"[a-z]?[\"'`]([^\"'`\\s]{4,})[\"'`]"
		token = `-----BEGIN [A-Z ]*PRIVATE KEY|://[^/\s:@"']+:[^/\s@"'${<]+@|\b(sk|pk|rk)[-_](live|test|ant|proj)[-_]\w|\bsk-[\w-]{20}|` +
			`\b(gh[pousr]_|github_pat_|glpat-|xox[abprs]-|AKIA|AIza)[\w-]{12}|\beyJ[\w-]{10,}\.eyJ|hooks\.slack\.com/services/`
	)
	s := &secretFinder{name: regexp.MustCompile(name), assignment: regexp.MustCompile(assignment), token: regexp.MustCompile(token)}
	s.userInURL = regexp.MustCompile(`https?://[^/\s"']+@|(?i)[?&][\w-]*(token|key|signature)=`)
	for _, keyFile := range keyFiles {
		if info, err := fs.Stat(files, keyFile); err == nil && info.Mode().IsRegular() && info.Size() <= maxFileBytes {
			content, _ := fs.ReadFile(files, keyFile) // What cannot be read has not been quoted by the user's generator either.
			s.addValues(string(content))
		}
	}
	return s
}

// addValues reads lines of the form NAME=VALUE. It passes over words such as "development".
func (s *secretFinder) addValues(text string) {
	for line := range strings.Lines(text) {
		_, value, _ := strings.Cut(line, "=")
		value, _, _ = strings.Cut(value, " #")
		value = strings.Trim(value, " \t\r\n\"'")
		if len(value) >= minValueLength && strings.Trim(value, "abcdefghijklmnopqrstuvwxyz") != "" {
			s.values = append(s.values, []byte(value))
		}
	}
}

func (s *secretFinder) mayBeIn(file File) bool {
	if slices.ContainsFunc(s.values, func(value []byte) bool { return bytes.Contains(file.Content, value) }) {
		return true
	}
	// Packages have names such as password-hash. A lockfile holds a secret only in the address of a source.
	if isPinFile(file.Path) {
		return s.token.Match(file.Content) || s.userInURL.Match(file.Content)
	}
	// A file of declarations, such as next-env.d.ts, has only types.
	if s.name.MatchString(file.Path) && !strings.HasSuffix(file.Path, ".d.ts") && !isFromProtobuf(file.Path) {
		return true
	}
	// The regular expressions are too slow for a compiled library, which holds no settings of the user's.
	if hasExtension(file.Path, ".node .wasm") {
		return false
	}
	return s.token.Match(file.Content) || slices.ContainsFunc(s.assignment.FindAllSubmatch(file.Content, -1), isSecretAssignment)
}

// isFromProtobuf reports whether a file is made from a committed .proto file, so that its name says nothing of its text.
func isFromProtobuf(name string) bool {
	return strings.Contains(name, "_pb") || strings.Contains(name, ".pb.")
}

// isSecretAssignment tells a secret from the name of a field, as in `password: 'password'` or `key = "user_id"`.
func isSecretAssignment(match [][]byte) bool {
	word := strings.ToLower(string(match[1]))
	value := string(match[2])
	isName := strings.Trim(strings.ToLower(value), "abcdefghijklmnopqrstuvwxyz_./-:") == ""
	// A password may well be a word. A value that ends with a colon begins a tag of Go's.
	if word == "secret" || strings.HasPrefix(word, "p") {
		return !isName || !strings.Contains(strings.ToLower(value), word) && !strings.HasSuffix(value, ":")
	}
	if isName {
		return len(value) >= minRandomLength && !strings.ContainsAny(value, "_./")
	}
	return len(value) >= minValueLength && !strings.ContainsAny(value, `,\`)
}
