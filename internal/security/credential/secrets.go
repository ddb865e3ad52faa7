package credential

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Secrets returns the values in the credential that must not be shown.
func (c Credential) Secrets() []string {
	t, _ := FindType(c.Type) // every field of an unknown type counts as secret
	var secrets []string
	for name, v := range c.Fields.All() {
		field, known := t.field(name)
		text := value.Text(v)
		if !known || field.Secret {
			secrets = append(secrets, text)
		}
		if field.parts != nil {
			secrets = append(secrets, field.parts(text)...)
		}
	}
	// Some services take an API key as the user name, with no password.
	if user, password := c.basicLogin(); user != "" && password == "" {
		secrets = append(secrets, user)
	}
	return secrets
}

// AddTo makes the credential's secrets known to a redactor.
func (c Credential) AddTo(redactor *secret.Redactor) {
	for _, s := range c.Secrets() {
		redactor.Add(s)
	}
	if user, password := c.basicLogin(); user != "" || password != "" {
		redactor.AddEncoded(user + ":" + password)
	}
}

// basicLogin returns the user name and the password that a script or a server may join for HTTP's
// Basic authentication. They are empty for a type that has no password.
func (c Credential) basicLogin() (user, password string) {
	password = value.Text(c.Fields.Get("password"))
	switch c.Type {
	case HTTPBasic, HTTPDigest:
		return value.Text(c.Fields.Get("user")), password
	case CloudCLI, SSHPassword:
		return value.Text(c.Fields.Get("username")), password
	}
	return "", ""
}

func (t Type) field(name string) (Field, bool) {
	for _, f := range t.Fields {
		if f.Name == name {
			return f, true
		}
	}
	return Field{}, false
}

// headerParts returns the token of a value such as "Bearer abc". For "Basic …" it also returns the
// password in that.
func headerParts(text string) []string {
	scheme, token, _ := strings.Cut(text, " ")
	if len(token) < secret.MinLength || strings.Contains(token, " ") {
		return nil
	}
	login, err := base64.StdEncoding.DecodeString(token)
	_, password, _ := strings.Cut(string(login), ":")
	if err != nil || !strings.EqualFold(scheme, "Basic") || len(password) < secret.MinLength {
		return []string{token}
	}
	return []string{token, password}
}

// customParts returns the secrets in the JSON of custom authentication. That often also has values
// which only describe a request, such as an API's version, and masking those would spoil output.
func customParts(text string) []string {
	custom, _ := value.AsObject(text) // it was checked when it was stored
	return secretsUnder("", custom)
}

// secretsUnder returns the secrets in v, which is the value of the given key.
func secretsUnder(key string, v any) []string {
	var secrets []string
	switch v := v.(type) {
	case []any:
		for _, element := range v {
			secrets = append(secrets, secretsUnder(key, element)...)
		}
	case *value.Object:
		for memberKey, member := range v.All() {
			secrets = append(secrets, secretsUnder(memberKey, member)...)
		}
	default:
		if text := value.Text(v); len(text) >= secret.MinLength && isSecret(key, text) {
			secrets = append([]string{text}, headerParts(text)...)
		}
	}
	return secrets
}

// isSecret judges a value of custom authentication by its key. Where that says nothing, the value
// is a secret unless it reads as plain text.
func isSecret(key, text string) bool {
	key = strings.ToLower(key)
	switch {
	case keyEndsWith(key, "version type method scheme format language encoding accept agent region model scope name user"):
		return false
	case keyEndsWith(key, "url uri endpoint host"):
		return !isPlainText(text)
	case keyContains(key, "token secret pass pwd key auth cookie session sig credential jwt bearer hmac otp pin code"):
		return true
	case keyEndsWith(key, "-id _id clientid organization project tenant account"):
		return false
	}
	return !isPlainText(text)
}

func keyEndsWith(key, words string) bool {
	return slices.ContainsFunc(strings.Fields(words), func(word string) bool { return strings.HasSuffix(key, word) })
}

func keyContains(key, words string) bool {
	return slices.ContainsFunc(strings.Fields(words), func(word string) bool { return strings.Contains(key, word) })
}

// isPlainText reports whether text is made of words, short numbers and abbreviations, as a date, a
// host's name or an address is.
func isPlainText(text string) bool {
	const maxAbbreviation = 5
	isSeparator := func(r rune) bool { return strings.ContainsRune(" -_./:@,", r) }
	for piece := range strings.FieldsFuncSeq(text, isSeparator) {
		isAbbreviation := len(piece) <= maxAbbreviation && strings.Trim(piece, "abcdefghijklmnopqrstuvwxyz") == ""
		if len(piece) > 2 && !isAbbreviation && !secret.IsOrdinary(piece) {
			return false
		}
	}
	return true
}
