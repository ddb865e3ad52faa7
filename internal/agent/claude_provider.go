package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// claudeManagedSettings is where a company puts settings that outrank the user's.
const claudeManagedSettings = "/etc/claude-code/managed-settings.json"

func claudeUserSettings() string { return filepath.Join(claudeDir(), "settings.json") }

// claudeConfig is Claude Code's settings on this host, as far as they concern its provider.
type claudeConfig struct {
	*provider
	// envSources has the file that set each of the provider's settingsEnv.
	envSources           map[string]string
	helper, helperSource string
}

// claudeProvider follows Claude Code's own rules for choosing a provider, a login and a model.
func claudeProvider(*Request) (*provider, error) {
	c := &claudeConfig{provider: &provider{settingsEnv: map[string]string{}}, envSources: map[string]string{}}
	c.applyStateFile()
	for _, path := range []string{claudeUserSettings(), claudeManagedSettings} {
		if err := c.apply(path); err != nil {
			return nil, err
		}
	}
	c.chooseModel()
	c.header = parseCustomHeaders(c.getenv("ANTHROPIC_CUSTOM_HEADERS"))
	if !c.chooseCloud() {
		c.setURL("ANTHROPIC_BASE_URL")
		c.takesVendorKey = true
		c.findLogin = c.chooseLogin
	}
	return c.provider, nil
}

// applyStateFile reads the variables in ~/.claude.json, which outrank only the environment.
// The file can have megabytes of history, so the rest of it is not decoded.
func (c *claudeConfig) applyStateFile() {
	var state struct {
		Env json.RawMessage `json:"env"`
	}
	// The CLI itself replaces this file if it is broken.
	text, _ := readUserFile(claudeSettings())
	_ = json.Unmarshal(text, &state)
	env, _ := value.AsObject(string(state.Env))
	c.applyVariables(env, claudeSettings())
}

func (c *claudeConfig) applyVariables(env *value.Object, path string) {
	for name, v := range env.All() {
		c.settingsEnv[name] = value.Text(v)
		c.envSources[name] = path
	}
}

// apply lays a settings file over what has been read so far.
func (c *claudeConfig) apply(path string) error {
	settings, err := readJSONFile(path, "configuration")
	if err != nil {
		return err
	}
	env, _ := settings.Get("env").(*value.Object)
	c.applyVariables(env, path)
	if model := textAt(settings, "model"); model != "" && model != "default" {
		c.model = model
		c.modelSource = path
	}
	if helper := textAt(settings, "apiKeyHelper"); helper != "" {
		c.helper = helper
		c.helperSource = path
	}
	c.effort = cmp.Or(textAt(settings, "effortLevel"), c.effort)
	return nil
}

// source says, for people, where a variable was set.
func (c *claudeConfig) source(name string) string {
	if path, inSettings := c.envSources[name]; inSettings {
		return name + " in " + path
	}
	return "$" + name
}

// isOn reads a variable as Claude Code reads a switch.
func (c *claudeConfig) isOn(name string) bool {
	return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(c.getenv(name)))
}

func (c *claudeConfig) setURL(variable string) {
	c.url = c.getenv(variable)
	c.urlSource = c.source(variable)
}

func (c *claudeConfig) chooseModel() {
	if model := c.getenv("ANTHROPIC_MODEL"); model != "" {
		c.model = model
		c.modelSource = c.source("ANTHROPIC_MODEL")
	}
	c.effort = cmp.Or(c.getenv("CLAUDE_CODE_EFFORT_LEVEL"), c.effort)
	// These name a provider's models, or switch off what it does not support. None holds a secret.
	c.modelOptions = c.variablesStartingWith(
		"ANTHROPIC_DEFAULT_", "ANTHROPIC_SMALL_FAST_MODEL", "ANTHROPIC_BETAS", "CLAUDE_CODE_SUBAGENT_MODEL",
		"CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS", "CLAUDE_CODE_MAX_OUTPUT_TOKENS", "CLAUDE_CODE_MAX_CONTEXT_TOKENS",
		"CLAUDE_CODE_AUTO_COMPACT_WINDOW", "DISABLE_PROMPT_CACHING", "MAX_THINKING_TOKENS",
	)
}

func (c *claudeConfig) variablesStartingWith(prefixes ...string) map[string]string {
	found := map[string]string{}
	for name, v := range c.environment() {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			found[name] = v
		}
	}
	return found
}

// parseCustomHeaders reads one "Name: value" from each line. Like the CLI, it skips other lines.
func parseCustomHeaders(text string) http.Header {
	header := http.Header{}
	for line := range strings.Lines(text) {
		name, v, found := strings.Cut(line, ":")
		if name = strings.TrimSpace(name); found && name != "" {
			header.Set(name, strings.TrimSpace(v))
		}
	}
	return header
}

// chooseLogin takes the provider's own key if there is one, and otherwise the user's login.
func (c *claudeConfig) chooseLogin() (*login, error) {
	if l := c.providerKey(); l != nil {
		return l, nil
	}
	l, err := claudeLogin(c.getenv("CLAUDE_CODE_OAUTH_TOKEN"))
	if l != nil && c.isThirdParty() && c.getenv("ANTHROPIC_API_KEY") != "" {
		return nil, fmt.Errorf(`in your shell Claude Code sends $ANTHROPIC_API_KEY, and not your login, to the server in %s; `+
			`set auth: "env" to spend that key, or name a credential on the node`, c.urlSource)
	}
	return l, err
}

// isThirdParty reports whether the base URL is another server than Anthropic's own.
func (c *claudeConfig) isThirdParty() bool {
	address, err := url.Parse(c.url)
	return c.url != "" && (err != nil || address.Hostname() != "api.anthropic.com")
}

// providerKey returns the key that the user has set up for the provider, or nil. A key that
// is only in the environment, and that Anthropic itself would bill, does not count as set up.
func (c *claudeConfig) providerKey() *login {
	const tokenVariable, keyVariable = "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"
	authToken := strings.TrimSpace(c.settingsEnv[tokenVariable])
	if c.isThirdParty() {
		authToken = c.getenv(tokenVariable)
	}
	apiKey := strings.TrimSpace(c.settingsEnv[keyVariable])

	switch {
	case authToken != "":
		t := token{secrets: []string{authToken, apiKey}, header: bearer(authToken)}
		if apiKey != "" {
			t.header.Set("X-Api-Key", apiKey)
		}
		read := func() (token, error) { return t, nil }
		return &login{source: c.source(tokenVariable), mode: authProvider, variable: tokenVariable, read: read}
	case apiKey != "":
		return providerLogin(c.source(keyVariable), apiKey, anthropicKey(apiKey))
	case c.helper != "":
		return c.helperLogin()
	}
	return nil
}

func (c *claudeConfig) helperLogin() *login {
	l := providerLogin("the apiKeyHelper in "+c.helperSource, "", nil)
	l.helper = &keyHelper{
		args:     []string{"/bin/sh", "-c", c.helper},
		lifetime: defaultHelperLifetime,
		header: func(key string) http.Header {
			return http.Header{"X-Api-Key": {key}, "Authorization": {"Bearer " + key}}
		},
	}
	if ms, err := strconv.ParseUint(c.getenv("CLAUDE_CODE_API_KEY_HELPER_TTL_MS"), 10, 31); err == nil {
		l.helper.lifetime = time.Duration(ms) * time.Millisecond
	}
	return l
}

// claudeCloud is how Claude Code is led to the gateway when it speaks a cloud's dialect.
type claudeCloud struct {
	api api
	// keyVariable takes the placeholder, and the api's urlVariable the gateway's address.
	keyVariable string
	// env holds the other variables that select the cloud.
	env map[string]string
}

// claudeCloudSwitches are the variables that choose a provider with its own dialect or sign-in.
func claudeCloudSwitches() []string {
	return []string{
		"CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_FOUNDRY", "CLAUDE_CODE_USE_ANTHROPIC_AWS",
		"CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD", "CLAUDE_CODE_USE_MANTLE", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_GATEWAY",
	}
}

// chooseCloud reports whether a cloud is switched on, and sets the provider up for it if so.
func (c *claudeConfig) chooseCloud() bool {
	switches := claudeCloudSwitches()
	i := slices.IndexFunc(switches, c.isOn)
	if i < 0 {
		return false
	}
	var l *login
	name := "a provider with a sign-in of its own"
	switch switches[i] {
	case "CLAUDE_CODE_USE_BEDROCK":
		name = "Amazon Bedrock with AWS credentials"
		l = c.useBedrock()
	case "CLAUDE_CODE_USE_FOUNDRY":
		name = "Microsoft Foundry without a key and an address"
		l = c.useFoundry()
	case "CLAUDE_CODE_USE_VERTEX":
		name = "Google Vertex AI with Google credentials"
		l = c.useVertex()
	}
	if l == nil {
		c.unsupported = fmt.Sprintf("%s (%s)", name, c.source(switches[i]))
		return true
	}
	c.cloud.env[switches[i]] = "1"
	c.findLogin = func() (*login, error) { return l, nil }
	return true
}

// variableKey returns the provider's key in a variable, or nil if that is not set.
func (c *claudeConfig) variableKey(name string, header func(string) http.Header) *login {
	key := c.getenv(name)
	if key == "" {
		return nil
	}
	return providerLogin(c.source(name), key, header(key))
}

// proxyKey is for a company's proxy in front of a cloud, which signs in to the cloud itself.
// It returns nil unless the switch that says so is on.
func (c *claudeConfig) proxyKey(skipSwitch string) *login {
	if !c.isOn(skipSwitch) || c.url == "" {
		return nil
	}
	return cmp.Or(c.providerKey(), providerLogin(c.source(skipSwitch), "", nil))
}

func (c *claudeConfig) useFoundry() *login {
	c.cloud = &claudeCloud{api: anthropicAPI(), keyVariable: "ANTHROPIC_FOUNDRY_API_KEY", env: map[string]string{}}
	c.cloud.api.urlVariable = "ANTHROPIC_FOUNDRY_BASE_URL"
	c.setURL(c.cloud.api.urlVariable)
	if resource := c.getenv("ANTHROPIC_FOUNDRY_RESOURCE"); c.url == "" && resource != "" {
		c.url = "https://" + resource + ".services.ai.azure.com/anthropic"
		c.urlSource = c.source("ANTHROPIC_FOUNDRY_RESOURCE")
	}
	if c.url == "" {
		return nil
	}
	return cmp.Or(
		c.variableKey("ANTHROPIC_FOUNDRY_AUTH_TOKEN", bearer),
		c.variableKey("ANTHROPIC_FOUNDRY_API_KEY", anthropicKey),
		c.proxyKey("CLAUDE_CODE_SKIP_FOUNDRY_AUTH"),
	)
}

func (c *claudeConfig) useVertex() *login {
	// The gateway passes on only calls for the user's own project.
	project := cmp.Or(c.getenv("ANTHROPIC_VERTEX_PROJECT_ID"), c.getenv("GOOGLE_CLOUD_PROJECT"))
	models := "/projects/" + project + "/locations/*/publishers/anthropic/models/"
	c.cloud = &claudeCloud{
		api: api{
			urlVariable: "ANTHROPIC_VERTEX_BASE_URL",
			paths:       []string{models + "*:streamRawPredict", models + "*:rawPredict"},
			freePaths:   []string{models + "count-tokens:rawPredict"},
		},
		keyVariable: "ANTHROPIC_AUTH_TOKEN",
		env:         c.variablesStartingWith("CLOUD_ML_REGION", "VERTEX_REGION_"),
	}
	c.cloud.env["ANTHROPIC_VERTEX_PROJECT_ID"] = project
	c.cloud.env["CLAUDE_CODE_SKIP_VERTEX_AUTH"] = "1"
	c.setURL(c.cloud.api.urlVariable)
	return c.proxyKey("CLAUDE_CODE_SKIP_VERTEX_AUTH")
}

func (c *claudeConfig) useBedrock() *login {
	region := cmp.Or(c.getenv("AWS_REGION"), c.getenv("AWS_DEFAULT_REGION"), "us-east-1")
	c.cloud = &claudeCloud{
		api: api{
			urlVariable: "ANTHROPIC_BEDROCK_BASE_URL",
			paths:       []string{"/model/*/invoke", "/model/*/invoke-with-response-stream"},
			freePaths:   []string{"/model/*/count-tokens"},
		},
		keyVariable: "AWS_BEARER_TOKEN_BEDROCK",
		env:         c.variablesStartingWith("ANTHROPIC_BEDROCK_REGION_PREFIX", "ANTHROPIC_BEDROCK_SERVICE_TIER"),
	}
	c.cloud.env["AWS_REGION"] = region
	c.setURL(c.cloud.api.urlVariable)
	l := cmp.Or(c.variableKey("AWS_BEARER_TOKEN_BEDROCK", bearer), c.proxyKey("CLAUDE_CODE_SKIP_BEDROCK_AUTH"))
	if c.url == "" {
		c.url = "https://bedrock-runtime." + region + ".amazonaws.com"
		c.urlSource = c.source("CLAUDE_CODE_USE_BEDROCK")
	}
	return l
}
