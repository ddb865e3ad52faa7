package credential

import (
	"errors"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/value"
)

func httpTypes() []Type {
	login := []Field{
		{Name: "user", Prompt: "User name", check: checkOneLine},
		{Name: "password", Prompt: "Password", Secret: true, check: checkOneLine, keepSpaces: true},
	}
	headerName := Field{Name: "name", Prompt: "Header name", Required: true, check: checkHeaderName}
	queryName := Field{Name: "name", Prompt: "Query parameter name", Required: true, check: checkOneLine}
	content := Field{Name: "value", Prompt: "Value", Required: true, Secret: true, check: checkOneLine, parts: headerParts}
	return []Type{
		{Name: HTTPBasic, Fields: login},
		{Name: HTTPBearer, Fields: []Field{{Name: "token", Prompt: "Token", Required: true, Secret: true, check: checkOneLine}}},
		{Name: HTTPCustom, Fields: []Field{{
			Name: "json", Prompt: `JSON with any of "headers", "qs" and "body"`, Required: true, Secret: true,
			check: checkCustom, parts: customParts, takesObject: true,
		}}},
		{Name: HTTPDigest, Fields: login},
		{Name: HTTPHeader, Fields: []Field{headerName, content}},
		{Name: HTTPQuery, Fields: []Field{queryName, content}},
	}
}

func serviceTypes() []Type {
	token := Field{Name: "accessToken", Prompt: "Access token", Required: true, Secret: true, check: checkOneLine}
	webhookSecret := Field{Name: "webhookSecret", Prompt: "Webhook secret, for triggers (empty for none)", Secret: true, check: checkOneLine}
	return []Type{
		{Name: Slack, Fields: []Field{
			token,
			{Name: "signatureSecret", Prompt: "Signing secret (empty for none)", Secret: true, check: checkOneLine},
			{Name: "url", Prompt: "API address, ending in /api (empty for Slack's)", check: checkRootURL},
		}},
		{Name: GitHub, Fields: []Field{
			token,
			{Name: "user", Prompt: "User name (may be empty)", check: checkOneLine},
			{Name: "server", Prompt: "API address (empty for GitHub's)", check: checkRootURL},
			webhookSecret,
		}},
		{Name: Gitea, Fields: []Field{
			token,
			{Name: "server", Prompt: "The address that a browser opens, such as https://codeberg.org", Required: true, check: checkRootURL},
			webhookSecret,
		}},
		{Name: GitLab, Fields: []Field{
			token,
			{Name: "server", Prompt: "The address that a browser opens (empty for gitlab.com)", check: checkRootURL},
			webhookSecret,
		}},
	}
}

func checkHeaderName(name string) error {
	isForbidden := func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r) }
	if strings.ContainsFunc(name, isForbidden) {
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
