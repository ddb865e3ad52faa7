package cloudcli

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/nightherd-dev/nightherd/internal/security/secret"
)

// secretPattern finds secrets of one format in text.
type secretPattern struct {
	// literal is a part of every match. Looking for it first is much quicker than running the expression.
	literal string
	// The last group of expression is the secret.
	expression *regexp.Regexp
	// isSecret, if set, is given the name in the expression's first group, and decides whether to mask the match.
	isSecret func(name string) bool
}

// knownFormats lists what is certainly a secret, even in source code.
var knownFormats = sync.OnceValue(func() []secretPattern {
	return []secretPattern{
		// A JSON Web Token, and the keys of GitHub, CloudCLI and the model providers.
		{"eyJ", regexp.MustCompile(`(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)`), nil},
		{"gh", regexp.MustCompile(`(gh[pousr]_[A-Za-z0-9]{20,})`), nil},
		{"github_pat_", regexp.MustCompile(`(github_pat_\w{20,})`), nil},
		{"ck_", regexp.MustCompile(`(ck_[0-9a-f]{32,})`), nil},
		{"sk-", regexp.MustCompile(`\b(sk-[\w-]{20,})`), nil},
		// A private key in PEM format.
		{"PRIVATE KEY-----", regexp.MustCompile(`PRIVATE KEY-----((?:[\sA-Za-z0-9+/=]|\\[nr]){40,})`), nil},
		// In a URL: a user with a password, a token in place of the user, and a query parameter.
		{"://", regexp.MustCompile(`://([^\s/?#@:"']*:[^\s/?#"']+)@`), nil},
		{"://", regexp.MustCompile(`https?://([^\s/?#@"']+)@`), nil},
		{"=", regexp.MustCompile(`[?&#]([\w-]+)=([^\s&#"'<>\\]+)`), isSecretQueryParameter},
		// HTTP headers. Two literals lack their first letter, so that it may be in either case.
		{"earer ", regexp.MustCompile(`[Bb]earer ([\w.~+/=-]{16,})`), nil},
		{"uthorization", regexp.MustCompile(`uthorization: ?(?:[A-Za-z]+ )?([\w.~+/=-]{8,})`), nil},
		{"X-A", regexp.MustCompile(`X-(?:API|Api)-Key: ?([\w.~+/=-]{8,})`), nil},
		// An environment variable, and a field of a JSON object.
		{"=", regexp.MustCompile(`\b([A-Z][A-Z0-9_]*)=["']?([^\s"'$\\][^\s"'\\]*)`), isSecretName},
		{`":`, regexp.MustCompile(`"([\w-]+)": ?"((?:[^"\\]|\\.)+)"`), isSecretName},
	}
})

func isSecretQueryParameter(name string) bool {
	name = normalizeName(name)
	shortNames := []string{"key", "sig", "auth", "pass", "pwd"}
	return isSecretName(name) || strings.HasSuffix(name, "signature") || slices.Contains(shortNames, name)
}

// anyAssignment matches the name of a secret followed by any value, as in `password: x`. It is not
// used on text that may be source code, where it would also mask the type in `token: string`.
var anyAssignment = sync.OnceValue(func() secretPattern {
	const (
		quote  = `(?:\\?["'])?` // optional, and perhaps escaped
		scheme = `(?:(?:bearer|basic|token) )?`
		word   = `([^\s"'\\&,;]+)`
	)
	names := strings.ReplaceAll(strings.Join(secretSuffixes, "|"), "key", "[_-]?key")
	return secretPattern{expression: regexp.MustCompile(`(?i)(?:` + names + `)` + quote + ` ?[:=] ?` + quote + scheme + word)}
})

func maskKnownFormats(text string) string {
	for _, pattern := range knownFormats() {
		text = pattern.mask(text)
	}
	return text
}

func maskAssignments(text string) string { return anyAssignment().mask(text) }

func (p secretPattern) mask(text string) string {
	if !strings.Contains(text, p.literal) {
		return text
	}
	var masked strings.Builder
	copiedUpTo := 0
	// Each match is a list of start and end offsets: for the whole match, and then for each group.
	for _, match := range p.expression.FindAllStringSubmatchIndex(text, -1) {
		firstGroup := text[match[2]:match[3]]
		if p.isSecret != nil && !p.isSecret(firstGroup) {
			continue
		}
		secretStart, secretEnd := match[len(match)-2], match[len(match)-1]
		masked.WriteString(text[copiedUpTo:secretStart])
		masked.WriteString(secret.Mask)
		copiedUpTo = secretEnd
	}
	if copiedUpTo == 0 {
		return text
	}
	return masked.String() + text[copiedUpTo:]
}
