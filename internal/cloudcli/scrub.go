package cloudcli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// maxErrorText is the number of bytes at which the message of an error is cut.
const maxErrorText = 4000

// Scrubber removes secrets from what the server sent, because the server masks none itself. It
// recognises the client's own secrets by their value, and others by their field's name or their format.
type Scrubber struct {
	clientSecrets   *secret.Redactor
	argumentSecrets secret.Redactor
}

// Scrubber returns a scrubber for one operation. It also knows the secrets among
// that operation's arguments, which the server may quote.
func (c *Client) Scrubber(arguments any) *Scrubber {
	s := &Scrubber{clientSecrets: &c.secrets}
	replaceMembers(arguments, func(name string, v any) (any, bool) {
		if text, isText := v.(string); isText && isSecretName(name) {
			s.argumentSecrets.Give(text, strings.TrimPrefix(text, "Bearer "))
		}
		return nil, false // This only visits the members.
	})
	return s
}

// Value returns a JSON value without secrets.
func (s *Scrubber) Value(v any) any { return value.MapStrings(redactFields(v), s.Text) }

// Sensitive is used in place of [Scrubber.Value] when the user has asked to see the secrets in MCP
// configuration. It still masks those that give access to CloudCLI itself.
func (s *Scrubber) Sensitive(v any) any {
	masked := replaceMembers(v, func(name string, _ any) (any, bool) { return secret.Mask, name == browserTokenVariable })
	return s.clientSecrets.Value(masked)
}

// Text returns text without secrets. The text may be source code, so only what is certainly a
// secret is masked.
func (s *Scrubber) Text(text string) string {
	text = s.clientSecrets.Text(text)
	text = s.argumentSecrets.Text(text)
	return maskKnownFormats(text)
}

// Message returns the text of an error without secrets. It also masks what only looks like one.
func (s *Scrubber) Message(text string) string {
	text = maskAssignments(s.Text(text))
	// The text is cut last, because half of a secret would not be recognised.
	if len(text) > maxErrorText {
		return strings.ToValidUTF8(text[:maxErrorText], "") + "…"
	}
	return text
}

// replaceMembers returns a copy of v. It calls replace for the members of every object in v. If
// that returns true, the member gets the returned value, and is not searched any deeper.
func replaceMembers(v any, replace func(name string, v any) (replacement any, ok bool)) any {
	switch v := v.(type) {
	case []any:
		return value.List(v, func(element any) any { return replaceMembers(element, replace) })
	case *value.Object:
		copied := &value.Object{}
		for key, member := range v.All() {
			replacement, ok := replace(memberName(v, key), member)
			if !ok {
				replacement = replaceMembers(member, replace)
			}
			copied.Set(key, replacement)
		}
		return copied
	}
	return v
}

// memberName returns the name by which a member is judged, which is usually its key. Headers and
// variables may also be written as {name, value} or {key, value}, and the value then goes by that name.
func memberName(o *value.Object, key string) string {
	if key != "value" {
		return key
	}
	return cmp.Or(Text(o, "name")+Text(o, "key"), key)
}

// redactFields masks the fields whose names show that they hold secrets. Empty values stay as they are.
func redactFields(v any) any {
	return replaceMembers(v, func(name string, v any) (any, bool) {
		switch v := v.(type) {
		case string:
			return secret.Mask, v != "" && isSecretName(name)
		case value.Number:
			return secret.Mask, isSecretName(name)
		case *value.Object:
			return secret.Mask, v.Len() > 0 && mayHoldSecrets(name)
		case []any:
			if name == "args" {
				return redactArguments(v), true
			}
			return secret.Mask, len(v) > 0 && mayHoldSecrets(name)
		}
		return nil, false
	})
}

// redactArguments masks the secrets in a command line, such as the argument after --api-key.
func redactArguments(arguments []any) []any {
	masked := make([]any, len(arguments))
	previous := ""
	for i, argument := range arguments {
		text, isText := argument.(string)
		switch {
		case isSecretFlag(previous):
			masked[i] = secret.Mask
		case isText:
			masked[i] = maskAssignments(text)
		default:
			masked[i] = redactFields(argument)
		}
		previous = text
	}
	return masked
}

// isSecretFlag reports whether an argument is a flag that is followed by a secret.
func isSecretFlag(argument string) bool {
	if !strings.HasPrefix(argument, "-") || strings.Contains(argument, "=") {
		return false
	}
	return argument == "--key" || isSecretName(argument)
}

// secretSuffixes lists how the normalized names of secrets end. Only the end of a name counts, so
// that names such as inputTokens and bearerTokenEnvVar do not match.
var secretSuffixes = []string{
	"password", "passwd", "passphrase", "secret", "secrets", "token", "jwt", "authorization", "cookie", "cookies",
	"credential", "credentials", "apikey", "apikeys", "accesskey", "secretkey", "privatekey", "signingkey", "encryptionkey",
}

func isSecretName(name string) bool {
	name = normalizeName(name)
	return slices.ContainsFunc(secretSuffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
}

// mayHoldSecrets reports whether a list or an object with this name is masked as a whole. That
// includes environment variables and headers, because any one of them may be a secret.
func mayHoldSecrets(name string) bool {
	name = normalizeName(name)
	isEnvironment := name == "env" || name == "envvars" || name == "environment"
	return isEnvironment || strings.HasSuffix(name, "headers") || isSecretName(name)
}

// normalizeName lowers the case of a name and removes its separators, so that API_KEY and apiKey are equal.
func normalizeName(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return r
	}, strings.ToLower(name))
}
