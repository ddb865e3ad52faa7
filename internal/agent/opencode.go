package agent

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// OpenCode returns the adapter for OpenCode.
func OpenCode() *Adapter {
	a := &Adapter{
		Title: "OpenCode", Binary: "opencode", Node: "openCode", Tested: "1.19.5",
		Install: "npm install -g opencode-ai", SignIn: "opencode auth login",
		Efforts: []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"},
		MCP:     true, Tools: "bash",
		apis:    []api{anthropicAPI(), openAIAPI()},
		history: ".local/share/opencode",
		hostConfig: func() []string {
			return []string{openCodeAuth(), filepath.Join(homePath("XDG_CONFIG_HOME", ".config"), "opencode")}
		},
		command:      openCodeCommand,
		read:         openCodeEvent,
		reportsUsage: true,
	}
	a.findLogin = func(model string) (*login, error) { return openCodeLogin(a.apisFor(model)) }
	return a
}

func openCodeAuth() string {
	return filepath.Join(homePath("XDG_DATA_HOME", ".local/share"), "opencode", "auth.json")
}

// openCodeLogin finds an API key that `opencode auth login` has stored.
func openCodeLogin(apis []api) (*login, error) {
	path := openCodeAuth()
	file, err := readLoginFile(path)
	for _, api := range apis {
		if key := textAt(file, api.vendor+".key"); key != "" {
			l := fixedLogin(path, key, api.keyHeader(key))
			l.vendor = api.vendor
			return l, nil
		}
	}
	return nil, err
}

func openCodeCommand(in *invocation) (err error) {
	if in.began != "" && in.began != in.place { // it would work there, and never say that it has finished
		return fmt.Errorf("%w in this folder: OpenCode continues one only where it began, in %s", errNoSession, in.began)
	}
	in.add("run", "--auto", "--format", "json", "--title", "nightherd") // or a model is paid to think of one
	in.env["OPENCODE_DISABLE_AUTOUPDATE"], in.env["OPENCODE_DISABLE_MODELS_FETCH"] = "1", "1"
	config, model := value.NewObject("mcp", in.servers(openCodeServer)), in.Model
	if api := in.access.api; in.gateway != "" {
		name := strings.TrimPrefix(cmp.Or(model, api.model), api.vendor+"/")
		base := map[string]string{"anthropic": "/v1"}[api.vendor]
		config.Set("provider", value.NewObject(api.vendor, value.NewObject(
			"options", value.NewObject("baseURL", in.gateway+base, "apiKey", in.placeholder), "models", value.NewObject(name, &value.Object{}))))
		model = api.vendor + "/" + name
	}
	if in.AllowedTools != nil {
		permission := value.NewObject("*", "deny")
		for _, tool := range in.AllowedTools {
			permission.Set(tool, "allow")
		}
		config.Set("permission", permission)
	}
	// It fills in {env:…} and {file:…} anywhere in the text.
	in.env["OPENCODE_CONFIG_CONTENT"] = strings.NewReplacer("{env:", `\u007benv:`, "{file:", `\u007bfile:`).Replace(value.JSON(config))
	if !in.RepoSettings {
		in.add("--pure")
		in.env["OPENCODE_DISABLE_PROJECT_CONFIG"] = "1"
		in.ignore(".opencode") // whose plugins run despite both
		err = in.passInstructions("AGENTS.md")
	}
	in.option("--model", model)
	in.option("--variant", in.Effort)
	in.option("--session", in.SessionID)
	in.add(in.ExtraArgs...)
	in.stdin = in.wholeTask()
	return err
}

func openCodeServer(s MCPServer) *value.Object {
	if s.URL != "" {
		return value.NewObject("type", "remote", "url", s.URL, "headers", s.Headers.Clone())
	}
	return value.NewObject("type", "local", "command", value.Strings(append([]string{s.Command}, s.Args...)), "environment", s.Env.Clone())
}

// openCodeEvent takes a step that calls no tool for the end, since no event says so.
func openCodeEvent(event *value.Object, t *turn) {
	t.sessionID = cmp.Or(textAt(event, "sessionID"), t.sessionID)
	part := event.Get("part")
	switch event.Get("type") {
	case "step_start":
		t.final, t.text = false, ""
	case "text":
		t.text = textAt(part, "text")
	case "tool_use":
		t.activity = describeTool(textAt(part, "tool"), at(part, "state.input"), "command", "filePath", "pattern", "url")
	case "step_finish":
		t.final = textAt(part, "reason") == "stop" && t.text != ""
		tokens := at(part, "tokens")
		t.usage = new(cmp.Or(t.usage, &budget.Usage{}).Plus(budget.Usage{
			Input: countAt(tokens, "input"), CacheRead: countAt(tokens, "cache.read"), CacheWrite: countAt(tokens, "cache.write"),
			Output: countAt(tokens, "output") + countAt(tokens, "reasoning"),
		}))
		if cost, _ := at(part, "cost").(value.Number); cost.Float() > 0 { // 0 is also what it says of a model that it does not know
			t.cost = new(*cmp.Or(t.cost, new(0.0)) + cost.Float())
		}
	case "error":
		t.final, t.failed, t.status = true, true, int(countAt(event, "error.data.statusCode"))
		t.message = cmp.Or(textAt(event, "error.data.message"), textAt(event, "error.name"))
	}
}
