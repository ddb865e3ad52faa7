package agent

import (
	"cmp"
	"path/filepath"
	"strings"
)

// Aider returns the adapter for Aider. It was written from documentation and published
// source, and has only been run against a stand-in.
func Aider() *Adapter {
	return &Adapter{
		Title: "Aider", Binary: "aider", Node: "aider",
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
	switch {
	case in.SessionID == "":
		in.nameSession()
	case !in.resumable:
		return errNoSession
	default:
		in.name(in.SessionID)
		in.add("--restore-chat-history")
	}
	in.add("--message-file", in.file("task.md", in.wholeTask()), "--yes-always", "--no-auto-commits", "--no-dirty-commits", "--no-gitignore",
		"--no-pretty", "--no-stream", "--no-fancy-input", "--no-detect-urls", "--no-check-update", "--no-show-release-notes", "--no-show-model-warnings", "--no-analytics",
		"--chat-history-file", filepath.Join(in.history, "chat.md"), "--input-history-file", filepath.Join(in.history, "input"))
	model := in.Model
	if api := in.access.api; in.gateway != "" {
		model = api.vendor + "/" + strings.TrimPrefix(cmp.Or(model, api.model), api.vendor+"/")
		prefix := strings.ToUpper(api.vendor)
		in.env[prefix+"_API_BASE"], in.env[prefix+"_API_KEY"] = in.gateway, in.placeholder
	}
	in.option("--model", model)
	in.option("--reasoning-effort", in.Effort)
	in.ignore(".aider.conf.yml", ".aider.model.settings.yml", ".env") // it has no switch for these
	in.add(in.ExtraArgs...)
	return nil
}

// aiderText reads its prose. It exits 0 whatever happens, but it prints a line of tokens
// after each reply that it got, so an error after the last such line was the end.
func aiderText(text string, t *turn) {
	t.text = strings.TrimSpace(text)
	for line := range strings.Lines(text) {
		first, _, _ := strings.Cut(line, " ")
		switch {
		case first == "Tokens:" && strings.Contains(line, " sent"):
			t.final, t.failed, t.message = true, false, ""
		case strings.HasPrefix(first, "litellm.") || first == "Traceback" || strings.Contains(line, "has hit a token limit") || strings.Contains(line, "reflections allowed, stopping"):
			t.final, t.failed, t.message = true, true, line
		case t.failed && len(t.message) < maxQuote:
			t.message += line
		}
	}
	t.message = strings.TrimSpace(t.message)
}
