package agent

import (
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/security/credential"
)

// api describes a vendor's model API.
type api struct {
	vendor     string // as most CLIs name it
	credential string // the type of credential that holds its key
	// url is the vendor's base URL, and urlVariable the variable that can name another.
	url, urlVariable string
	// paths are those, below url, that call a model. freePaths only count tokens, and cost nothing.
	paths, freePaths []string
	// keyVariables are the variables that may hold a key, the preferred one first.
	keyVariables []string
	keyHeader    func(key string) http.Header
	// model is for a CLI that has no default of its own with this API.
	model string
}

func anthropicAPI() api {
	return api{
		vendor:       "anthropic",
		credential:   credential.Anthropic,
		url:          "https://api.anthropic.com",
		urlVariable:  "ANTHROPIC_BASE_URL",
		paths:        []string{"/v1/messages"},
		freePaths:    []string{"/v1/messages/count_tokens"},
		keyVariables: []string{"ANTHROPIC_API_KEY"},
		keyHeader:    anthropicKey,
		model:        "claude-sonnet-4-6",
	}
}

func openAIAPI() api {
	return api{
		vendor:       "openai",
		credential:   credential.OpenAI,
		url:          "https://api.openai.com/v1",
		urlVariable:  "OPENAI_BASE_URL",
		paths:        []string{"/responses", "/responses/compact", "/chat/completions"},
		keyVariables: []string{"OPENAI_API_KEY"},
		keyHeader:    bearer,
		model:        "gpt-5.4",
	}
}

func googleAPI() api {
	return api{
		vendor:       "google",
		credential:   credential.Google,
		url:          "https://generativelanguage.googleapis.com",
		urlVariable:  "GOOGLE_GEMINI_BASE_URL",
		paths:        []string{"/v1beta/models/*:streamGenerateContent", "/v1beta/models/*:generateContent"},
		freePaths:    []string{"/v1beta/models/*:countTokens"},
		keyVariables: []string{"GEMINI_API_KEY", "GOOGLE_API_KEY"},
		keyHeader:    googleKey,
	}
}

// at returns the same API at another address.
func (a api) at(url string) api {
	a.url = url
	return a
}

// versionPath returns what most SDKs expect at the end of a base URL, and url does not have.
func (a api) versionPath() string {
	switch a.credential {
	case credential.Anthropic:
		return "/v1"
	case credential.Google:
		return "/v1beta"
	default:
		return ""
	}
}
func googleKey(key string) http.Header { return http.Header{"X-Goog-Api-Key": {key}} }

func anthropicKey(key string) http.Header { return http.Header{"X-Api-Key": {key}} }

func bearer(secret string) http.Header { return http.Header{"Authorization": {"Bearer " + secret}} }

// apisFor returns the APIs that the CLI can use, the likeliest one for the model first.
func (a *Adapter) apisFor(model string) []api {
	apis := slices.Clone(a.apis)
	if model != "" && !strings.Contains(model, "claude") && !strings.HasPrefix(model, "anthropic/") {
		slices.Reverse(apis) // the other vendors all imitate OpenAI's API
	}
	return apis
}

// Credentials lists the types of credential that the CLI can use, the likeliest one for the
// model first. The model may be "".
func (a *Adapter) Credentials(model string) (types []string) {
	for _, api := range a.apisFor(model) {
		types = append(types, api.credential)
	}
	return types
}

// keyVariable returns the variable that holds a key for the CLI, and the API that the key is
// for. If none is set, it returns the one that the user should set.
func (a *Adapter) keyVariable(model string) (string, api) {
	apis := a.apisFor(model)
	for _, api := range apis {
		for _, name := range api.keyVariables {
			if os.Getenv(name) != "" {
				return name, api
			}
		}
	}
	if apis == nil {
		return "", api{}
	}
	return apis[0].keyVariables[0], apis[0]
}

// KeyVariable names the variable that [Request.KeyFromEnv] would read for a model.
func (a *Adapter) KeyVariable(model string) string {
	name, _ := a.keyVariable(model)
	return name
}

func (a *Adapter) keyVariables() (names []string) {
	for _, api := range a.apis {
		names = append(names, api.keyVariables...)
	}
	return names
}
