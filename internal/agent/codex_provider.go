package agent

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/nightherd-dev/nightherd/internal/value"
)

func codexUserSettings() string { return filepath.Join(codexDir(), "config.toml") }

// codexConfig is Codex's settings on this host, as far as they concern its provider.
type codexConfig struct {
	settings map[string]any
	// sources has the file that last set each top-level key.
	sources map[string]string
}

// codexProviderEntry is one table under model_providers.
type codexProviderEntry struct {
	BaseURL            string            `toml:"base_url"`
	WireAPI            string            `toml:"wire_api"`
	EnvKey             string            `toml:"env_key"`
	BearerToken        string            `toml:"experimental_bearer_token"`
	RequiresOpenAIAuth bool              `toml:"requires_openai_auth"`
	Headers            map[string]string `toml:"http_headers"`
	EnvHeaders         map[string]string `toml:"env_http_headers"`
	Query              map[string]string `toml:"query_params"`
	AWS                any               `toml:"aws"`
	GatewayOAuth       any               `toml:"gateway_oauth"`
	Auth               struct {
		Command           string   `toml:"command"`
		Args              []string `toml:"args"`
		Dir               string   `toml:"cwd"`
		RefreshIntervalMS int64    `toml:"refresh_interval_ms"`
	} `toml:"auth"`
}

// codexProvider follows Codex's own rules for choosing a provider, a login and a model. The
// step's extra arguments may name a profile.
func codexProvider(req *Request) (*provider, error) {
	c := &codexConfig{settings: map[string]any{}, sources: map[string]string{}}
	if err := c.applyFile(codexUserSettings()); err != nil {
		return nil, err
	}
	if err := c.applyProfile(cmp.Or(codexProfileIn(req.ExtraArgs), c.text("profile"))); err != nil {
		return nil, err
	}

	p := &provider{
		model:        c.text("model"),
		modelSource:  c.sources["model"],
		effort:       c.text("model_reasoning_effort"),
		modelOptions: c.modelOptions(),
		settingsEnv:  codexVariables(),
	}
	id := c.text("model_provider")
	if id == "" || id == "openai" {
		c.useOpenAI(p)
		return p, nil
	}
	return p, c.useProvider(p, id)
}

// codexVariables returns what ~/.codex/.env lays over the environment. Like Codex, it passes over
// a file that cannot be read, and over Codex's own variables.
func codexVariables() map[string]string {
	text, _ := readUserFile(filepath.Join(codexDir(), ".env"))
	variables := parseDotenv(string(text))
	maps.DeleteFunc(variables, func(name, _ string) bool { return strings.HasPrefix(strings.ToUpper(name), "CODEX_") })
	return variables
}

// codexProfileIn returns the profile that a command line names, or "".
func codexProfileIn(args []string) string {
	for i, arg := range args {
		if (arg == "--profile" || arg == "-p") && i+1 < len(args) {
			return args[i+1]
		}
		if name, found := strings.CutPrefix(arg, "--profile="); found {
			return name
		}
	}
	return ""
}

func (c *codexConfig) text(key string) string {
	text, _ := c.settings[key].(string)
	return text
}

// table returns one of the tables under a top-level key, or nil.
func (c *codexConfig) table(key, name string) map[string]any {
	tables, _ := c.settings[key].(map[string]any)
	table, _ := tables[name].(map[string]any)
	return table
}

func (c *codexConfig) applyFile(path string) error {
	text, err := readUserFile(path)
	if err != nil {
		return fmt.Errorf("read the configuration: %w", err)
	}
	var layer map[string]any
	err = toml.Unmarshal(text, &layer)
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok { // the parser's message could quote a secret
		line, _ := syntax.Position()
		return fmt.Errorf("the configuration in %s is not valid TOML, at line %d", path, line)
	}
	if err != nil {
		return fmt.Errorf("the configuration in %s: %w", path, err)
	}
	c.apply(layer, path)
	return nil
}

func (c *codexConfig) apply(layer map[string]any, source string) {
	mergeTables(c.settings, layer)
	for key := range layer {
		c.sources[key] = source
	}
}

// applyProfile reads a profile in both its forms: the table of older versions of Codex, and
// the file of newer ones.
func (c *codexConfig) applyProfile(name string) error {
	if name == "" {
		return nil
	}
	if filepath.Base(name) != name {
		return fmt.Errorf("%q is not the name of a Codex profile", name)
	}
	c.apply(c.table("profiles", name), codexUserSettings())
	return c.applyFile(filepath.Join(codexDir(), name+".config.toml"))
}

func mergeTables(base, layer map[string]any) {
	for key, v := range layer {
		lower, isTable := base[key].(map[string]any)
		upper, overTable := v.(map[string]any)
		if isTable && overTable {
			mergeTables(lower, upper)
		} else {
			base[key] = v
		}
	}
}

// modelOptions returns, in TOML, the settings that describe a model which Codex may not know.
func (c *codexConfig) modelOptions() map[string]string {
	options := map[string]string{}
	for _, key := range []string{"model_context_window", "model_auto_compact_token_limit", "model_reasoning_summary", "model_verbosity"} {
		switch v := c.settings[key].(type) {
		case string:
			options[key] = value.JSON(v)
		case int64:
			options[key] = fmt.Sprint(v)
		}
	}
	return options
}

// useOpenAI sets up Codex's built-in provider, which sends the user's login to its address.
func (c *codexConfig) useOpenAI(p *provider) {
	p.url = c.text("openai_base_url")
	p.urlSource = "openai_base_url in " + c.sources["openai_base_url"]
	p.takesVendorKey = true
	p.header = p.headersFromVariables(map[string]string{"OpenAI-Organization": "OPENAI_ORGANIZATION", "OpenAI-Project": "OPENAI_PROJECT"})
	p.findLogin = func() (*login, error) {
		l, err := codexLogin()
		if l != nil && !l.subscription {
			l.url = localOpenAIServer()
		}
		return l, err
	}
}

// localOpenAIServer returns OPENAI_BASE_URL if a stored API key may be sent there, or else "".
//
// Codex ignores that variable, and users set it for other programs and other vendors. So it
// counts only for a server on this machine, and only if no other key goes with it.
func localOpenAIServer() string {
	address, err := url.Parse(os.Getenv("OPENAI_BASE_URL"))
	if err != nil || os.Getenv("OPENAI_API_KEY") != "" {
		return ""
	}
	addr, _ := netip.ParseAddr(address.Hostname())
	if !addr.IsLoopback() && address.Hostname() != "localhost" {
		return ""
	}
	return address.String()
}

func (p *provider) headersFromVariables(variables map[string]string) http.Header {
	header := http.Header{}
	for name, variable := range variables {
		if v := p.getenv(variable); v != "" {
			header.Set(name, v)
		}
	}
	return header
}

// useProvider sets up the provider that model_provider names.
func (c *codexConfig) useProvider(p *provider, id string) error {
	p.urlSource = fmt.Sprintf("model_provider %q in %s", id, c.sources["model_provider"])
	if strings.HasPrefix(id, "amazon-bedrock") {
		p.unsupported = "Amazon Bedrock (" + p.urlSource + ")"
		return nil
	}
	entry, err := c.providerEntry(id)
	if err != nil {
		return fmt.Errorf("%s: %w", p.urlSource, err)
	}
	if entry.AWS != nil || entry.GatewayOAuth != nil {
		p.unsupported = "a provider with a sign-in of its own (" + p.urlSource + ")"
		return nil
	}
	if !slices.Contains([]string{"", "responses"}, entry.WireAPI) {
		p.unsupported = fmt.Sprintf("a provider with wire_api %q (%s)", entry.WireAPI, p.urlSource)
		return nil
	}

	p.url = entry.BaseURL
	p.header = p.headersFromVariables(entry.EnvHeaders)
	for name, v := range entry.Headers {
		p.header.Set(name, cmp.Or(p.header.Get(name), v))
	}
	p.query = url.Values{}
	for name, v := range entry.Query {
		p.query.Set(name, v)
	}
	p.findLogin = func() (*login, error) { return entry.login(p) }
	return nil
}

func (c *codexConfig) providerEntry(id string) (entry codexProviderEntry, err error) {
	table := c.table("model_providers", id)
	if table != nil {
		text, err := toml.Marshal(table)
		if err != nil {
			return entry, err
		}
		err = toml.Unmarshal(text, &entry)
		return entry, err
	}
	port, builtIn := map[string]string{"ollama": "11434", "lmstudio": "1234"}[id]
	if !builtIn {
		return entry, errors.New("model_providers has no such provider")
	}
	entry.BaseURL = cmp.Or(os.Getenv("CODEX_OSS_BASE_URL"), "http://localhost:"+cmp.Or(os.Getenv("CODEX_OSS_PORT"), port)+"/v1")
	return entry, nil
}

// login returns what Codex would send to the provider. That is the user's own login only if
// the provider asks for it by name.
func (e codexProviderEntry) login(p *provider) (*login, error) {
	source := p.urlSource
	switch {
	case e.EnvKey != "":
		key := p.getenv(e.EnvKey)
		if key == "" {
			return nil, fmt.Errorf("%s takes its key from %s, which is not set", source, e.EnvKey)
		}
		l := providerLogin("$"+e.EnvKey, key, bearer(key))
		l.variable = e.EnvKey
		return l, nil
	case e.BearerToken != "":
		return providerLogin("the token of "+source, e.BearerToken, bearer(e.BearerToken)), nil
	case e.Auth.Command != "":
		l := providerLogin("the auth command of "+source, "", nil)
		l.helper = &keyHelper{
			args:     append([]string{e.Auth.Command}, e.Auth.Args...),
			dir:      codexDir(),
			lifetime: cmp.Or(time.Duration(e.Auth.RefreshIntervalMS)*time.Millisecond, defaultHelperLifetime),
			header:   bearer,
		}
		if filepath.IsAbs(e.Auth.Dir) {
			l.helper.dir = e.Auth.Dir
		}
		return l, nil
	case e.RequiresOpenAIAuth:
		return codexLogin()
	}
	return providerLogin(source+", which takes no key", "", nil), nil
}
