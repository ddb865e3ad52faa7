package agent

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// aiderTagsCache is the folder, at the top of a repository, in which Aider keeps its map of the code.
const aiderTagsCache = ".aider.tags.cache.v4"

// Aider returns the adapter for Aider.
func Aider() *Adapter {
	return &Adapter{
		Title:   "Aider",
		Binary:  "aider",
		Node:    "aider",
		Tested:  "0.86.2",
		Install: "python -m pip install aider-install && aider-install",
		Efforts: []string{"low", "medium", "high"},

		apis:    []api{anthropicAPI(), openAIAPI()},
		history: ".aider-history",
		hostConfig: func() []string {
			return []string{homePath("", ".aider"), homePath("", ".aider.conf.yml")}
		},
		command:  aiderCommand,
		readText: aiderText,
	}
}

func aiderCommand(in *invocation) error {
	if err := aiderSession(in); err != nil {
		return err
	}
	in.add("--message-file", in.file("task.md", in.wholeTask()))
	in.add("--yes-always", "--no-auto-commits", "--no-dirty-commits", "--no-gitignore")
	in.add("--no-pretty", "--no-stream", "--no-fancy-input", "--no-detect-urls")
	in.add("--no-check-update", "--no-show-release-notes", "--no-show-model-warnings", "--no-analytics")
	in.add("--chat-history-file", filepath.Join(in.history, "chat.md"), "--input-history-file", filepath.Join(in.history, "input"))
	in.env["COLUMNS"] = "1000000" // or it breaks the model's lines at 80 columns, even within JSON

	aiderModel(in)
	if err := aiderInstructions(in); err != nil {
		return err
	}
	if err := aiderRepository(in); err != nil {
		return err
	}
	in.add(in.ExtraArgs...)
	return aiderIgnoreSettings(in)
}

// aiderIgnoreSettings hides the repository's settings, for which Aider has no switch. A hidden file looks
// empty, and Aider refuses an empty .aider.conf.yml. So that one is covered with a file that sets nothing.
func aiderIgnoreSettings(in *invocation) error {
	in.ignore(".aider.model.settings.yml", ".aider.model.metadata.json", ".env")
	if in.RepoSettings || in.Level == sandbox.None {
		return nil
	}
	visible := cmp.Or(aiderVisibleTop(in), in.Dir)
	for _, dir := range slices.Compact([]string{in.Dir, visible}) {
		config := realPath(dir, ".aider.conf.yml")
		if config == "" {
			continue
		}
		if !within(visible, config) {
			return errors.New(".aider.conf.yml must be kept from the agent, but links to another folder; remove it, or set repo_settings")
		}
		temp, err := in.tempDir()
		if err != nil {
			return err
		}
		cover := filepath.Join(temp, "conf.yml")
		if err := os.WriteFile(cover, []byte("{}\n"), 0o644); err != nil {
			return err
		}
		in.mounts = append(in.mounts, sandbox.Mount{Source: cover, Destination: in.placeOf(config), Own: true})
	}
	return nil
}

// aiderSession names the conversation. Aider has no ids of its own, only a file with the chat so far.
func aiderSession(in *invocation) error {
	if in.SessionID == "" {
		in.nameSession()
		return nil
	}
	if !in.resumable {
		return errNoSession
	}
	in.setSessionID(in.SessionID)
	in.add("--restore-chat-history")
	return nil
}

func aiderModel(in *invocation) {
	if in.gateway == "" {
		in.option("--model", in.Model)
		in.option("--reasoning-effort", in.Effort)
		return
	}
	api := in.access.api
	name := strings.TrimPrefix(cmp.Or(in.Model, api.model), api.vendor+"/")
	in.add("--model", api.vendor+"/"+name)
	prefix := strings.ToUpper(api.vendor)
	in.env[prefix+"_API_BASE"] = in.gateway
	in.env[prefix+"_API_KEY"] = in.placeholder

	if in.Level != sandbox.None {
		// Aider and its library would each try to download a table of prices. It tries again if its copy is empty.
		in.env["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
		in.files[filepath.Join(sandbox.Home, ".aider/caches/model_prices_and_context_window.json")] = []byte(`{"none": {}}`)
	}
	hasOwnSettings := in.Model != "" && (in.Level == sandbox.None || in.RepoSettings)
	if hasOwnSettings || !isRecentModel(name) {
		in.option("--reasoning-effort", in.Effort)
		return
	}
	settings := aiderModelSettings(api.vendor, name, in.Effort)
	in.add("--model-settings-file", in.file("model-settings.yml", value.JSON([]any{settings})))
}

// isRecentModel reports whether a model is Claude 4 or GPT-5, or newer.
func isRecentModel(name string) bool {
	return regexp.MustCompile(`^(claude-[a-z]|gpt-([5-9]|\d\d))`).MatchString(name)
}

// aiderModelSettings describes a model that may be newer than Aider. To one that it does not know, Aider shows
// no map of the repository and sends no effort. It does send a temperature, which recent models refuse.
func aiderModelSettings(vendor, name, effort string) *value.Object {
	parameters := &value.Object{}
	switch {
	case effort == "":
	case vendor == "anthropic":
		parameters.Set("output_config", value.NewObject("effort", effort))
	default:
		parameters.Set("extra_body", value.NewObject("reasoning_effort", effort))
	}
	if vendor == "anthropic" {
		parameters.Set("max_tokens", value.Int(32_000)) // the default of 4,096 cuts a long edit off
	}
	return value.NewObject(
		"name", vendor+"/"+name,
		"edit_format", "diff",
		"use_repo_map", true,
		"use_temperature", false,
		"extra_params", parameters,
	)
}

// aiderInstructions passes the repository's instructions, which Aider reads only when it is told to. They
// are not put into the task, since Aider opens for editing every file that the task mentions.
func aiderInstructions(in *invocation) error {
	reader := &invocation{Request: &Request{Dir: in.Dir, Workspace: in.Workspace}, sandbox: in.sandbox, top: in.top}
	if err := reader.passInstructions("AGENTS.md", "CONVENTIONS.md"); err != nil {
		return err
	}
	if reader.SystemPrompt != "" {
		in.add("--read", in.file("instructions.md", reader.SystemPrompt))
	}
	return nil
}

// aiderRepository keeps Aider from changing anything but the files that the model edits.
func aiderRepository(in *invocation) error {
	top := aiderVisibleTop(in)
	if top == "" {
		// With --yes-always it would run `git init`. Without git, it knows only the files that it is given.
		in.add("--no-git")
		for _, name := range filesMentioned(in.Dir, in.Prompt) {
			in.add("--file=" + name)
		}
		return nil
	}

	// It commits nothing, but if git has no identity it writes a made-up one into .git/config.
	// The user's own configuration takes precedence over this file.
	const gitConfig = "[user]\nname = Aider\nemail = aider@localhost\n[include]\npath = /etc/gitconfig\n"
	in.env["GIT_CONFIG_SYSTEM"] = in.file("gitconfig", gitConfig)
	if in.Level == sandbox.None {
		return nil
	}
	if !in.GitWritable {
		// It runs `git add` on each new file, and drops the edit if that fails.
		in.env["GIT_INDEX_FILE"] = "/tmp/aider-index"
		in.env["GIT_OBJECT_DIRECTORY"] = "/tmp"
		in.env["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = filepath.Join(in.placeOf(top), ".git/objects")
	}
	return aiderCoverCache(in, top)
}

// aiderVisibleTop returns the top of the repository that Aider will find, or "".
func aiderVisibleTop(in *invocation) string {
	if _, err := os.Lstat(filepath.Join(in.top, ".git")); err != nil {
		return ""
	}
	showsTop := func(m sandbox.Mount) bool { return within(m.Destination, in.top) }
	if in.top == in.Dir || in.Level == sandbox.None || slices.ContainsFunc(in.Mounts, showsTop) {
		return in.top
	}
	return ""
}

// aiderCoverCache mounts a temporary folder where Aider keeps its cache, which would otherwise become part of
// the change. Where Aider cannot write, it keeps the cache in memory.
func aiderCoverCache(in *invocation, top string) error {
	if top != in.Dir || in.Workspace != nil && in.Workspace.ReadOnly {
		return nil
	}
	cache, err := in.tempDir()
	if err != nil {
		return err
	}
	place := filepath.Join(in.place, aiderTagsCache)
	in.mounts = append(in.mounts, sandbox.Mount{Source: cache, Destination: place, Writable: true, Own: true})
	return nil
}

// filesMentioned returns the words of a prompt that are the names of regular files below dir.
func filesMentioned(dir, prompt string) []string {
	root, err := os.OpenRoot(dir)
	if err != nil { // the sandbox reports that
		return nil
	}
	defer root.Close()

	var names []string
	seen := map[string]bool{}
	for word := range strings.FieldsSeq(prompt) {
		name := strings.TrimLeft(strings.TrimRight(word, ",.!;:?)\"'`*"), "(\"'`*")
		if seen[name] || !fs.ValidPath(name) {
			continue
		}
		seen[name] = true
		if info, err := root.Lstat(name); err == nil && info.Mode().IsRegular() {
			names = append(names, name)
		}
	}
	return names
}
