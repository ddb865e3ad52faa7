package credential

import (
	"errors"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/value"
)

func httpTypes() []Type {
	login := []Field{
		{Name: "user", Prompt: "User name", check: checkKey},
		{Name: "password", Prompt: "Password", Secret: true, check: checkKey, keepSpaces: true},
	}
	content := Field{Name: "value", Prompt: "Value", Required: true, Secret: true, check: checkKey, parts: headerParts}
	return []Type{
		{HTTPBasic, login},
		{HTTPBearer, []Field{{Name: "token", Prompt: "Token", Required: true, Secret: true, check: checkKey}}},
		{HTTPCustom, []Field{{
			Name: "json", Prompt: `JSON with any of "headers", "qs" and "body"`, Required: true, Secret: true,
			check: checkCustom, parts: customParts,
		}}},
		{HTTPDigest, login},
		{HTTPHeader, []Field{{Name: "name", Prompt: "Header name", Required: true, check: checkHeaderName}, content}},
		{HTTPQuery, []Field{{Name: "name", Prompt: "Query parameter name", Required: true, check: checkKey}, content}},
	}
}

func serviceTypes() []Type {
	token := Field{Name: "accessToken", Prompt: "Access token", Required: true, Secret: true, check: checkKey}
	return []Type{
		{Slack, []Field{
			token,
			{Name: "signatureSecret", Prompt: "Signing secret (empty for none)", Secret: true, check: checkKey},
			{Name: "url", Prompt: "API address, ending in /api (empty for Slack's)", check: checkRootURL},
		}},
		{GitHub, []Field{
			token,
			{Name: "user", Prompt: "User name (may be empty)", check: checkKey},
			{Name: "server", Prompt: "API address (empty for GitHub's)", check: checkRootURL},
			{Name: "webhookSecret", Prompt: "Webhook secret, for githubTrigger (empty for none)", Secret: true, check: checkKey},
		}},
	}
}

func checkHeaderName(name string) error {
	if strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r) }) {
		return errors.New("expected the name of a header, such as X-Api-Key, with no space or colon")
	}
	return nil
}

func checkCustom(text string) error {
	wrong := errors.New(`expected a JSON object with any of the objects "headers", "qs" and "body"`)
	custom, err := value.AsObject(text)
	if err != nil {
		return wrong
	}
	for key, v := range custom.All() {
		if _, ok := v.(*value.Object); !ok || !slices.Contains([]string{"headers", "qs", "body"}, key) {
			return wrong
		}
	}
	return nil
}
