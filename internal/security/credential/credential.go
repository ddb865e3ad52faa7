// Package credential describes the types of credential. It checks the fields of one that is to be
// stored, tells which of its values are secret, and finds the one that a node names.
package credential

import (
	"errors"
	"fmt"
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
	// ClaudeCode is for the community packages of n8n that run Claude Code.
	ClaudeCode = "claudeCodeApi"

	HTTPBasic     = "httpBasicAuth"
	HTTPBearer    = "httpBearerAuth"
	HTTPCustom    = "httpCustomAuth"
	HTTPDigest    = "httpDigestAuth"
	HTTPHeader    = "httpHeaderAuth"
	HTTPQuery     = "httpQueryAuth"
	SSHPassword   = "sshPassword"
	SSHPrivateKey = "sshPrivateKey"
	Slack         = "slackApi"

	GitHub = "githubApi"
	Gitea  = "giteaApi"
	GitLab = "gitlabApi"
)

// ModelTypes lists the types that hold a key for models.
func ModelTypes() []string { return []string{Anthropic, OpenAI, Google} }

// ForgeTypes lists the types that hold a token for a forge.
func ForgeTypes() []string { return []string{GitHub, Gitea, GitLab} }

// Type is a kind of credential.
type Type struct {
	Name   string
	Fields []Field

	// checkTogether, if set, checks what depends on several fields.
	checkTogether func(fields *value.Object) error
}

// Field is one part of a credential.
type Field struct {
	Name, Prompt string
	Required     bool
	// Secret fields are typed like a password, and are masked wherever they would be shown.
	Secret bool
	// File fields have many lines, so a terminal asks for a file that holds them.
	File bool

	// check, if set, refuses a value that is wrong whatever the other fields are.
	check func(string) error
	// keepSpaces keeps the spaces around a value such as a password, where they may be meant.
	keepSpaces bool
	// takesObject allows a JSON object in place of a text that holds one.
	takesObject bool
	// parts returns the pieces of a secret that could turn up on their own.
	parts func(string) []string
}

// Types lists every type of credential.
func Types() []Type {
	return slices.Concat(modelTypes(), []Type{cloudCLIType()}, httpTypes(), sshTypes(), serviceTypes(), []Type{jwtType()})
}

func modelTypes() []Type {
	key := Field{Name: "apiKey", Prompt: "API key", Required: true, Secret: true, check: checkOneLine}
	anthropicURL := Field{Name: "url", Prompt: "Base URL, without /v1 (empty for Anthropic's)", check: checkAnthropicURL}
	openAIURL := Field{Name: "url", Prompt: "Base URL, ending in /v1 (empty for OpenAI's)", check: checkURL}
	googleURL := Field{Name: "host", Prompt: "Base URL, without /v1beta (empty for Google's)", check: checkURL}
	return []Type{
		{Name: Anthropic, Fields: []Field{key, anthropicURL}},
		{Name: OpenAI, Fields: []Field{key, openAIURL}},
		{Name: Google, Fields: []Field{key, googleURL}},
		{Name: ClaudeCode, Fields: []Field{
			{Name: "apiKey", Prompt: "API key (empty for your Claude Code login)", Secret: true, check: checkOneLine},
			{Name: "baseUrl", Prompt: anthropicURL.Prompt, check: checkAnthropicURL},
		}},
	}
}

func cloudCLIType() Type {
	return Type{Name: CloudCLI, Fields: []Field{
		{Name: "baseUrl", Prompt: "Root URL, such as http://localhost:3001", Required: true, check: checkRootURL},
		{Name: "username", Prompt: "User name", Required: true, check: checkOneLine},
		{Name: "password", Prompt: "Password", Required: true, Secret: true, check: checkOneLine, keepSpaces: true},
		{Name: "apiKey", Prompt: "API key, for Agent jobs or a server with API_KEY (empty for none)", Secret: true, check: checkOneLine},
	}}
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
	for _, t := range Types() {
		if t.Name == name {
			return t, nil
		}
	}
	return Type{}, fmt.Errorf("unknown credential type %q%s", name, suggest.Hint(name, TypeNames()))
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
