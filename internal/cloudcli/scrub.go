package cloudcli

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// maxErrorText is where the message of an error is cut.
const maxErrorText = 4000

// Scrubber takes secrets out of what the server sent, which hides none itself. It
// knows the client's own secrets by value, and others by their name or shape.
type Scrubber struct {
	known *secret.Redactor
	sent  secret.Redactor
}

// Scrubber returns a scrubber for one operation. It also knows the secrets among
// that operation's arguments, which the server may quote.
func (c *Client) Scrubber(arguments any) *Scrubber {
	s := &Scrubber{known: &c.secrets}
	walk(arguments, func(name string, v any) (any, bool) {
		if text, isText := v.(string); isText && secretName(name) {
			s.sent.Give(text, strings.TrimPrefix(text, "Bearer "))
		}
		return nil, false
	})
	return s
}

// Value returns a JSON value without secrets.
func (s *Scrubber) Value(v any) any { return value.MapStrings(redactFields(v), s.Text) }

// Sensitive returns MCP configuration with its secrets, but without those that let
// one in to CloudCLI.
func (s *Scrubber) Sensitive(v any) any {
	return s.known.Value(walk(v, func(name string, _ any) (any, bool) { return secret.Mask, name == browserTokenVariable }))
}

// Text returns text without secrets. It may be source code, so only what is surely a
// secret goes.
func (s *Scrubber) Text(text string) string { return maskShapes(s.sent.Text(s.known.Text(text))) }

// Message returns the text of an error without secrets, or anything like one.
func (s *Scrubber) Message(text string) string {
	// Half a secret would not be recognised, so the cut comes last.
	if text = maskAssignments(s.Text(text)); len(text) > maxErrorText {
		return strings.ToValidUTF8(text[:maxErrorText], "") + "…"
	}
	return text
}

// walk returns a copy of v in which replace has had its say on each member of each
// object.
func walk(v any, replace func(name string, v any) (_ any, claimed bool)) any {
	switch t := v.(type) {
	case []any:
		list := make([]any, len(t))
		for i, e := range t {
			list[i] = walk(e, replace)
		}
		return list
	case *value.Object:
		o := &value.Object{}
		for name, e := range t.All() {
			// Headers and variables are also written as {name, value}.
			label := name
			if paired := Text(t, "name") + Text(t, "key"); name == "value" && paired != "" {
				label = paired
			}
			if replaced, claimed := replace(label, e); claimed {
				o.Set(name, replaced)
			} else {
				o.Set(name, walk(e, replace))
			}
		}
		return o
	}
	return v
}

// redactFields masks what its name gives away.
func redactFields(v any) any {
	return walk(v, func(name string, v any) (any, bool) {
		switch v := v.(type) {
		case string:
			return secret.Mask, v != "" && secretName(name)
		case value.Number:
			return secret.Mask, secretName(name)
		case *value.Object:
			return secret.Mask, v.Len() > 0 && (secretName(name) || containerName(name))
		case []any:
			if name == "args" {
				return redactArguments(v), true
			}
			return secret.Mask, len(v) > 0 && (secretName(name) || containerName(name))
		}
		return nil, false
	})
}

// redactArguments masks what follows a flag such as --api-key on a command line.
func redactArguments(arguments []any) []any {
	masked := make([]any, len(arguments))
	for i, argument := range arguments {
		text, isText := argument.(string)
		switch flag := Text(arguments[max(i-1, 0)]); {
		case i > 0 && strings.HasPrefix(flag, "-") && !strings.Contains(flag, "=") && (secretName(flag) || flag == "--key"):
			masked[i] = secret.Mask
		case isText:
			masked[i] = maskAssignments(text)
		default:
			masked[i] = redactFields(argument)
		}
	}
	return masked
}

// secretEndings end the names of secrets, once those are folded. A count such as
// inputTokens and a pointer such as bearerTokenEnvVar have none of them.
var secretEndings = []string{
	"password", "passwd", "passphrase", "secret", "secrets", "token", "jwt", "authorization", "cookie", "cookies", "credential", "credentials",
	"apikey", "apikeys", "accesskey", "secretkey", "privatekey", "signingkey", "encryptionkey",
}

func secretName(name string) bool {
	name = fold(name)
	return slices.ContainsFunc(secretEndings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

// containerName reports whether a field holds variables or headers, any of which
// may be a secret.
func containerName(name string) bool {
	name = fold(name)
	return name == "env" || name == "envvars" || name == "environment" || strings.HasSuffix(name, "headers")
}

func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return r
	}, strings.ToLower(name))
}

// shape finds a secret in text. The pattern's last group is the secret. If it has two,
// the first is a name that decides.
type shape struct {
	hint    string // that the text must hold, which is much quicker to look for
	pattern *regexp.Regexp
	decides func(name string) bool
}

var shapes = sync.OnceValue(func() []shape {
	parameter := func(name string) bool {
		name = fold(name)
		return secretName(name) || strings.HasSuffix(name, "signature") || slices.Contains([]string{"key", "sig", "auth", "pass", "pwd"}, name)
	}
	return []shape{
		{"eyJ", regexp.MustCompile(`(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)`), nil},
		{"gh", regexp.MustCompile(`(gh[pousr]_[A-Za-z0-9]{20,})`), nil},
		{"github_pat_", regexp.MustCompile(`(github_pat_\w{20,})`), nil},
		{"ck_", regexp.MustCompile(`(ck_[0-9a-f]{32,})`), nil},
		{"sk-", regexp.MustCompile(`\b(sk-[\w-]{20,})`), nil},
		{"PRIVATE KEY-----", regexp.MustCompile(`PRIVATE KEY-----((?:[\sA-Za-z0-9+/=]|\\[nr]){40,})`), nil},
		{"://", regexp.MustCompile(`://([^\s/?#@:"']*:[^\s/?#"']+)@`), nil},
		{"://", regexp.MustCompile(`https?://([^\s/?#@"']+)@`), nil},
		{"=", regexp.MustCompile(`[?&#]([\w-]+)=([^\s&#"'<>\\]+)`), parameter},
		{"earer ", regexp.MustCompile(`[Bb]earer ([\w.~+/=-]{16,})`), nil},
		{"uthorization", regexp.MustCompile(`uthorization: ?(?:[A-Za-z]+ )?([\w.~+/=-]{8,})`), nil},
		{"X-A", regexp.MustCompile(`X-(?:API|Api)-Key: ?([\w.~+/=-]{8,})`), nil},
		{"=", regexp.MustCompile(`\b([A-Z][A-Z0-9_]*)=["']?([^\s"'$\\][^\s"'\\]*)`), secretName},
		{`":`, regexp.MustCompile(`"([\w-]+)": ?"((?:[^"\\]|\\.)+)"`), secretName},
	}
})

// assignment is any name with a value. In code that would ruin `token: string`.
var assignment = sync.OnceValue(func() shape {
	names := strings.ReplaceAll(strings.Join(secretEndings, "|"), "key", "[_-]?key")
	return shape{pattern: regexp.MustCompile(`(?i)(?:` + names + `)(?:\\?["'])? ?[:=] ?(?:\\?["'])?(?:(?:bearer|basic|token) )?([^\s"'\\&,;]+)`)}
})

func maskShapes(text string) string {
	for _, s := range shapes() {
		text = s.mask(text)
	}
	return text
}

func maskAssignments(text string) string { return assignment().mask(text) }

func (s shape) mask(text string) string {
	if !strings.Contains(text, s.hint) {
		return text
	}
	var masked strings.Builder
	done := 0
	for _, at := range s.pattern.FindAllStringSubmatchIndex(text, -1) {
		if s.decides == nil || s.decides(text[at[2]:at[3]]) {
			masked.WriteString(text[done:at[len(at)-2]])
			masked.WriteString(secret.Mask)
			done = at[len(at)-1]
		}
	}
	if done == 0 {
		return text
	}
	return masked.String() + text[done:]
}
