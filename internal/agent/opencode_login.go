package agent

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// openCodeEntryOption is the key in [provider.modelOptions] of the user's description of a provider,
// as JSON and without its address and key.
const openCodeEntryOption = "entry"

func openCodeAuthFile() string {
	return filepath.Join(homePath("XDG_DATA_HOME", ".local/share"), "opencode", "auth.json")
}

func openCodeConfigDir() string {
	return filepath.Join(homePath("XDG_CONFIG_HOME", ".config"), "opencode")
}

// openCodeUser holds the user's own files. Either may be nil.
type openCodeUser struct {
	// auth has what `opencode auth login` has stored, by provider.
	auth, config *value.Object
	configFile   string
}

// openCodeProvider finds the provider of a request's model, which OpenCode writes as "provider/model".
// Without a model it goes by the one in the user's configuration.
func openCodeProvider(req *Request) (*provider, error) {
	if req.Key != nil || req.KeyFromEnv { // the key's own address applies
		return &provider{}, nil
	}
	user, err := readOpenCodeUser()
	if err != nil {
		return nil, err
	}
	model := cmp.Or(req.Model, textAt(user.config, "model"))
	name, _, hasProvider := strings.Cut(model, "/")
	if !hasProvider || !user.knows(name) {
		return user.anyVendor(req.Model), nil
	}

	p := user.provider(name, model)
	if req.Model != "" {
		return p, nil
	}
	// The step has not asked for the configured model, so a vendor's key will do where that cannot be reached.
	if vendor := user.anyVendor(""); p.unsupported != "" && vendor.findLogin != nil {
		return vendor, nil
	}
	p.model = model
	p.modelSource = user.configFile
	return p, nil
}

func readOpenCodeUser() (*openCodeUser, error) {
	auth, err := readLoginFile(openCodeAuthFile())
	if err != nil {
		return nil, err
	}
	user := &openCodeUser{auth: auth}
	for _, name := range []string{"opencode.jsonc", "opencode.json", "config.json"} {
		user.configFile = filepath.Join(openCodeConfigDir(), name)
		text, err := readUserFile(user.configFile)
		if err != nil {
			return nil, fmt.Errorf("read OpenCode's settings: %w", err)
		}
		plain := strings.TrimSpace(withoutJSONComments(string(text)))
		if plain == "" {
			continue
		}
		if user.config, err = value.AsObject(plain); err != nil { // the parser's message could quote a secret
			return nil, fmt.Errorf("the settings in %s are not a JSON object", user.configFile)
		}
		if user.config.Has("model") || user.config.Has("provider") {
			break
		}
	}
	return user, nil
}

// withoutJSONComments removes the comments and trailing commas that a .jsonc file may have.
func withoutJSONComments(text string) string {
	const jsonString = `("(?:[^"\\]|\\.)*")`
	text = regexp.MustCompile(jsonString+`|//[^\n]*|(?s:/\*.*?\*/)`).ReplaceAllString(text, "$1")
	return regexp.MustCompile(jsonString+`|,\s*([}\]])`).ReplaceAllString(text, "$1$2")
}

// entry returns the user's description of a provider, or nil.
func (u *openCodeUser) entry(name string) *value.Object {
	entries, _ := u.config.Get("provider").(*value.Object)
	entry, _ := entries.Get(name).(*value.Object)
	return entry
}

// knows reports whether a name is that of a provider, and not the first part of a model's own name.
func (u *openCodeUser) knows(name string) bool {
	return u.auth.Has(name) || u.entry(name) != nil || openCodeBuiltInAPI(name, "").url != ""
}

// anyVendor returns Anthropic or OpenAI, whichever has a stored key and suits the model better.
func (u *openCodeUser) anyVendor(model string) *provider {
	for _, api := range OpenCode().apisFor(model) {
		if textAt(u.auth.Get(api.vendor), "key") != "" {
			return u.provider(api.vendor, model)
		}
	}
	return &provider{}
}

// provider returns how to reach a provider through the gateway, or says why that is not possible.
func (u *openCodeUser) provider(name, model string) *provider {
	entry, stored := u.entry(name), u.auth.Get(name)
	configuredKey := expandOpenCodeSetting(textAt(entry, "options.apiKey"))
	if kind := textAt(stored, "type"); configuredKey == "" && kind != "" && kind != "api" {
		return &provider{unsupported: "a sign-in to " + name}
	}
	api := openCodeAPI(name, model, entry)
	if api.url == "" {
		return &provider{unsupported: "the provider " + name}
	}

	p := &provider{urlSource: u.configFile, header: http.Header{}}
	headers, _ := at(entry, "options.headers").(*value.Object)
	for header, setting := range headers.All() {
		p.header.Set(header, expandOpenCodeSetting(value.Text(setting)))
	}
	if entry != nil {
		described := entry.Clone()
		described.Delete("options")
		p.modelOptions = map[string]string{openCodeEntryOption: value.JSON(described)}
	}

	key, source := textAt(stored, "key"), openCodeAuthFile()
	if configuredKey != "" || key == "" {
		key, source = configuredKey, u.configFile
	}
	// A server of the user's own, such as Ollama, may need no key.
	if key == "" && at(entry, "options.baseURL") == nil {
		return p
	}
	l := fixedLogin(source, key, api.keyHeader(key))
	l.api = &api
	l.url = api.url
	p.findLogin = func() (*login, error) { return l, nil }
	return p
}

// expandOpenCodeSetting fills in {env:NAME} and {file:PATH}, as OpenCode does in its configuration.
func expandOpenCodeSetting(setting string) string {
	return regexp.MustCompile(`\{(env|file):[^}]+\}`).ReplaceAllStringFunc(setting, func(reference string) string {
		kind, name, _ := strings.Cut(strings.Trim(reference, "{}"), ":")
		if kind == "env" {
			return os.Getenv(name)
		}
		if inHome, isInHome := strings.CutPrefix(name, "~/"); isInHome {
			name = homePath("", inHome)
		}
		text, _ := readUserFile(realPath(openCodeConfigDir(), name)) // the provider then refuses the missing key
		return strings.TrimSpace(string(text))
	})
}

// openCodeAPI returns the API that a provider speaks, with the provider's name as its vendor.
// The url is empty if the gateway does not know the API or its address.
func openCodeAPI(name, model string, entry *value.Object) api {
	found := openCodeBuiltInAPI(name, model)
	switch textAt(entry, "npm") {
	case "", "@ai-sdk/openai", "@ai-sdk/openai-compatible":
	case "@ai-sdk/anthropic":
		found = anthropicAPI().at("")
	default:
		return api{}
	}
	if address := expandOpenCodeSetting(textAt(entry, "options.baseURL")); address != "" {
		found.url = strings.TrimSuffix(strings.TrimRight(address, "/"), found.versionPath())
	}
	found.vendor = name
	return found
}

// openCodeBuiltInAPI returns the API of a provider that OpenCode knows by itself. For any other it returns
// OpenAI's, which most imitate, without a url.
func openCodeBuiltInAPI(name, model string) api {
	for _, vendor := range []api{anthropicAPI(), openAIAPI(), googleAPI()} {
		if vendor.vendor == name {
			return vendor.at(cmp.Or(os.Getenv(vendor.urlVariable), vendor.url))
		}
	}
	// OpenCode's own service serves each vendor's models in that vendor's API.
	switch {
	case strings.HasPrefix(model, "opencode/claude-"):
		return anthropicAPI().at("https://opencode.ai/inference/anthropic")
	case strings.HasPrefix(model, "opencode/gemini-"):
		return googleAPI().at("https://opencode.ai/inference/google")
	}
	addresses := map[string]string{
		"cerebras":        "https://api.cerebras.ai/v1",
		"deepseek":        "https://api.deepseek.com",
		"fireworks-ai":    "https://api.fireworks.ai/inference/v1",
		"groq":            "https://api.groq.com/openai/v1",
		"huggingface":     "https://router.huggingface.co/v1",
		"mistral":         "https://api.mistral.ai/v1",
		"moonshotai":      "https://api.moonshot.ai/v1",
		"opencode":        "https://opencode.ai/inference/openai/v1",
		"openrouter":      "https://openrouter.ai/api/v1",
		"togetherai":      "https://api.together.xyz/v1",
		"xai":             "https://api.x.ai/v1",
		"zai":             "https://api.z.ai/api/paas/v4",
		"zai-coding-plan": "https://api.z.ai/api/coding/paas/v4",
	}
	return openAIAPI().at(addresses[name])
}
