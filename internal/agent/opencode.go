package agent

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// OpenCode returns the adapter for OpenCode.
func OpenCode() *Adapter {
	return &Adapter{
		Title:   "OpenCode",
		Binary:  "opencode",
		Node:    "openCode",
		Tested:  "1.19.5",
		Install: "npm install -g opencode-ai",
		SignIn:  "opencode auth login",
		Efforts: []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"},
		MCP:     true,
		Tools:   "bash",

		apis:         []api{anthropicAPI(), openAIAPI()},
		history:      ".local/share/opencode",
		hostConfig:   func() []string { return []string{openCodeAuthFile(), openCodeConfigDir()} },
		findProvider: openCodeProvider,
		command:      openCodeCommand,
		read:         openCodeEvent,
		reportsUsage: true,
	}
}

func openCodeCommand(in *invocation) error {
	if in.firstDir != "" && in.firstDir != in.place { // it would work there, and never say that it has finished
		return fmt.Errorf("%w in this folder: OpenCode continues one only where it began, in %s", errNoSession, in.firstDir)
	}
	in.add("run", "--auto", "--format", "json")
	in.add("--title", "nightherd") // or a model is paid to think of one
	in.env["OPENCODE_DISABLE_AUTOUPDATE"] = "1"
	in.env["OPENCODE_DISABLE_MODELS_FETCH"] = "1"
	if in.Level != sandbox.None {
		openCodeShowRipgrep(in)
	}

	config := value.NewObject("mcp", in.servers(openCodeServer))
	model := in.Model
	if in.gateway != "" {
		model = openCodeUseGateway(in, config)
	}
	if in.AllowedTools != nil {
		config.Set("permission", openCodePermissions(in.AllowedTools))
	}
	// It would fill in {env:…} and {file:…} anywhere in the text.
	escape := strings.NewReplacer("{env:", `\u007benv:`, "{file:", `\u007bfile:`)
	in.env["OPENCODE_CONFIG_CONTENT"] = escape.Replace(value.JSON(config))

	if !in.RepoSettings {
		in.add("--pure")
		in.env["OPENCODE_DISABLE_PROJECT_CONFIG"] = "1"
		in.ignore(".opencode") // its plugins run despite both switches
		if err := in.passInstructions("AGENTS.md"); err != nil {
			return err
		}
	}
	in.option("--model", model)
	in.option("--variant", in.Effort)
	in.option("--session", in.SessionID)
	in.add(in.ExtraArgs...)
	in.stdin = in.wholeTask()
	return nil
}

// openCodeUseGateway adds the gateway to the configuration, and returns the model as OpenCode names it.
func openCodeUseGateway(in *invocation, config *value.Object) string {
	api, user := in.access.api, in.access.provider
	name := strings.TrimPrefix(cmp.Or(in.Model, user.model, api.model), api.vendor+"/")

	entry, err := value.AsObject(user.modelOptions[openCodeEntryOption])
	if err != nil { // the user's settings do not describe this provider
		entry = &value.Object{}
	}
	models, _ := entry.Get("models").(*value.Object)
	if !models.Has(name) {
		entry.Set("models", value.NewObject(name, &value.Object{}))
	}
	entry.Set("options", value.NewObject("baseURL", in.gateway+api.versionPath(), "apiKey", in.placeholder))
	config.Set("provider", value.NewObject(api.vendor, entry))
	return api.vendor + "/" + name
}

// openCodeShowRipgrep gives the sandbox rg, with which OpenCode searches and lists files.
// If that is not on PATH, OpenCode downloads a copy of its own, which it cannot do from a sandbox.
func openCodeShowRipgrep(in *invocation) {
	if _, err := exec.LookPath("rg"); err == nil {
		in.programs = append(in.programs, "rg")
		return
	}
	const ownCopy = "opencode/bin/rg"
	downloaded := filepath.Join(homePath("XDG_CACHE_HOME", ".cache"), ownCopy)
	if _, err := os.Stat(downloaded); err != nil {
		in.warn("OpenCode needs ripgrep to search files, and 'rg' was not found on PATH")
		return
	}
	in.mounts = append(in.mounts, sandbox.Mount{Source: downloaded, Destination: filepath.Join(sandbox.Home, ".cache", ownCopy)})
}

func openCodePermissions(allowedTools []string) *value.Object {
	permissions := value.NewObject("*", "deny")
	for _, tool := range allowedTools {
		permissions.Set(tool, "allow")
	}
	return permissions
}

func openCodeServer(s MCPServer) *value.Object {
	if s.URL != "" {
		return value.NewObject("type", "remote", "url", s.URL, "headers", s.Headers.Clone())
	}
	command := append([]string{s.Command}, s.Args...)
	return value.NewObject("type", "local", "command", value.Strings(command), "environment", s.Env.Clone())
}

func openCodeEvent(event *value.Object, t *turn) {
	t.sessionID = cmp.Or(textAt(event, "sessionID"), t.sessionID)
	part := event.Get("part")
	switch event.Get("type") {
	case "step_start":
		t.final = false
		t.text = ""
	case "text":
		t.text = textAt(part, "text")
	case "tool_use":
		t.activity = describeTool(textAt(part, "tool"), at(part, "state.input"), "command", "filePath", "pattern", "url")
	case "step_finish":
		// No event says that the turn is over. A step that ends with text, and calls no tool, is the last.
		t.final = textAt(part, "reason") == "stop" && t.text != ""
		openCodeAddUsage(part, t)
	case "error":
		t.final = true
		t.failed = true
		t.status = int(countAt(event, "error.data.statusCode"))
		t.message = cmp.Or(textAt(event, "error.data.message"), textAt(event, "error.name"))
	}
}

func openCodeAddUsage(step any, t *turn) {
	usage := budget.Usage{
		Input:      countAt(step, "tokens.input"),
		CacheRead:  countAt(step, "tokens.cache.read"),
		CacheWrite: countAt(step, "tokens.cache.write"),
		Output:     countAt(step, "tokens.output") + countAt(step, "tokens.reasoning"),
	}
	if t.usage != nil {
		usage = usage.Plus(*t.usage)
	}
	t.usage = &usage

	reported, _ := at(step, "cost").(value.Number)
	cost := reported.Float()
	if cost <= 0 { // it also reports 0 for a model whose price it does not know
		return
	}
	if t.cost != nil {
		cost += *t.cost
	}
	t.cost = &cost
}
