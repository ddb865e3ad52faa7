// Package credential describes the types of credential and finds stored ones.
package credential

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/nightherd-dev/nightherd/internal/suggest"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// The types of credential.
const (
	Anthropic = "anthropicApi"
	OpenAI    = "openAiApi"
	Google    = "googlePalmApi"
	CloudCLI  = "cloudCliApi"

	HTTPBasic     = "httpBasicAuth"
	HTTPBearer    = "httpBearerAuth"
	HTTPCustom    = "httpCustomAuth"
	HTTPDigest    = "httpDigestAuth"
	HTTPHeader    = "httpHeaderAuth"
	HTTPQuery     = "httpQueryAuth"
	SSHPassword   = "sshPassword"
	SSHPrivateKey = "sshPrivateKey"
	Slack         = "slackApi"
	GitHub        = "githubApi"
)

// ModelTypes lists the types that hold a key for models.
func ModelTypes() []string { return []string{Anthropic, OpenAI, Google} }

// Type is a kind of credential.
type Type struct {
	Name   string
	Fields []Field
}

// Field is one part of a credential.
type Field struct {
	Name, Prompt string
	Required     bool
	// Secret fields are typed unseen, and redacted from all output.
	Secret bool
	// File fields have many lines, so a terminal asks for a file that holds them.
	File bool

	check      func(string) error
	keepSpaces bool // around it, where they may be meant
	// parts returns the pieces of a secret that could turn up on their own.
	parts func(string) []string
}

// Types lists every type of credential.
func Types() []Type {
	key := Field{Name: "apiKey", Prompt: "API key", Required: true, Secret: true, check: checkKey}
	return slices.Concat([]Type{
		{Anthropic, []Field{key, {Name: "url", Prompt: "Base URL, without /v1 (empty for Anthropic's)", check: checkAnthropicURL}}},
		{OpenAI, []Field{key, {Name: "url", Prompt: "Base URL, ending in /v1 (empty for OpenAI's)", check: checkURL}}},
		{Google, []Field{key, {Name: "host", Prompt: "Base URL, without /v1beta (empty for Google's)", check: checkURL}}},
		{CloudCLI, []Field{
			{Name: "baseUrl", Prompt: "Root URL, such as http://localhost:3001", Required: true, check: checkRootURL},
			{Name: "username", Prompt: "User name", Required: true, check: checkKey},
			{Name: "password", Prompt: "Password", Required: true, Secret: true, check: checkKey, keepSpaces: true},
			{Name: "apiKey", Prompt: "API key, for Agent jobs or a server with API_KEY (empty for none)", Secret: true, check: checkKey},
		}},
	}, httpTypes(), sshTypes(), serviceTypes(), []Type{jwtType()})
}

// TypeNames lists the name of every type.
func TypeNames() []string {
	var names []string
	for _, t := range Types() {
		names = append(names, t.Name)
	}
	return names
}

// FindType returns the type with the given name.
func FindType(name string) (Type, error) {
	if i := slices.Index(TypeNames(), name); i >= 0 {
		return Types()[i], nil
	}
	return Type{}, fmt.Errorf("unknown credential type %q%s", name, suggest.Hint(name, TypeNames()))
}

// Check returns the fields as they are to be stored. Its errors quote no value.
func (t Type) Check(given *value.Object) (*value.Object, error) {
	fields := &value.Object{}
	var names []string
	var errs []error
	for _, f := range t.Fields {
		names = append(names, f.Name)
		text, err := value.AsText(given.Get(f.Name))
		if o, ok := given.Get(f.Name).(*value.Object); ok && t.Name == HTTPCustom {
			text, err = value.JSON(o), nil
		}
		if !f.keepSpaces {
			text = strings.TrimSpace(text)
		}
		switch {
		case err != nil && given.Get(f.Name) != nil:
			err = errors.New("expected text")
		case text != "":
			err = f.check(text)
			fields.Set(f.Name, text)
		case f.Required:
			err = errors.New("it is required")
		default:
			continue
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", f.Name, err))
		}
	}
	for key := range given.All() {
		if !slices.Contains(names, key) {
			errs = append(errs, fmt.Errorf("%s: unknown field%s", key, suggest.Hint(key, names)))
		}
	}
	if errs == nil && t.Name == SSHPrivateKey {
		_, err := Signer(fields)
		return fields, err
	} else if errs == nil && t.Name == JWT {
		return fields, checkJWT(fields)
	}
	return fields, errors.Join(errs...)
}

func checkKey(key string) error {
	if strings.ContainsFunc(key, unicode.IsControl) {
		return errors.New("it holds a line break or another control character")
	}
	return nil
}

func checkURL(text string) error {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return errors.New("expected an address that starts with https:// or http://")
	}
	if u.User != nil {
		return errors.New("it must not hold a user name or password")
	}
	return nil
}

func checkAnthropicURL(text string) error {
	if strings.HasSuffix(strings.TrimRight(text, "/"), "/v1") {
		return errors.New("leave out the /v1 at the end, as with Anthropic's SDKs")
	}
	return checkURL(text)
}

func checkRootURL(text string) error {
	if strings.ContainsAny(text, "?#") {
		return errors.New("expected the server's root, with no ? or # part")
	}
	return checkURL(text)
}

// Credential is a named set of fields.
type Credential struct {
	Name, Type string
	Fields     *value.Object
}

// CheckName refuses what cannot be a credential's name.
func CheckName(name string) error {
	if name == "" || len(name) > 200 || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return errors.New("a credential's name is one line of up to 200 bytes")
	}
	return nil
}

// Set is the stored credentials.
type Set []Credential

// Find returns the fields of the named credential. With no name, it is the only
// one of the type.
func (s Set) Find(typ, name string) (*value.Object, error) {
	if _, err := FindType(typ); err != nil {
		return nil, err
	}
	var names []string
	var found *value.Object
	for _, c := range s {
		if c.Type == typ && (name == "" || name == c.Name) {
			found = c.Fields
		}
		if c.Type == typ {
			names = append(names, c.Name)
		}
	}
	switch {
	case name == "" && len(names) > 1:
		return nil, fmt.Errorf(`there are %d credentials of type %s (%s); name one on the node, as in "credentials": {"%s": {"name": %q}}`,
			len(names), typ, strings.Join(names, ", "), typ, names[0])
	case found != nil:
		return found, nil
	case name == "":
		return nil, fmt.Errorf("no credential of type %s is stored; add one with `nightherd credentials set NAME --type %s`", typ, typ)
	}
	if best, ok := suggest.Closest(name, names); ok {
		return nil, fmt.Errorf("no credential of type %s is named %q; did you mean %q?", typ, name, best)
	}
	return nil, fmt.Errorf("no credential of type %s is named %q; add it with `nightherd credentials set %q --type %s`", typ, name, name, typ)
}
