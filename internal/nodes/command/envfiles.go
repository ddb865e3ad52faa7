package command

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/sandbox/shell"
)

// hideEnvFiles keeps .env files from a command that runs an agent, as an agent node would. Those
// that the line names stay visible, as in `. ./.env && claude …` or `--env-file=.env`. A name within
// a longer word, such as a prompt, does not count.
func hideEnvFiles(spec *sandbox.Spec, written shell.Analysis) {
	spec.RunsAgent = len(agent.Among(spec.Programs)) > 0
	if !spec.RunsAgent {
		return
	}
	folders := []string{"."}
	if slices.Contains(written.Programs, "cd") { // Any of its words may be the folder that it enters.
		folders = append(folders, written.Words...)
	}
	for _, word := range written.Words {
		name := word[strings.LastIndexByte(word, '=')+1:]
		if !strings.Contains(name, ".env") {
			continue
		}
		for _, folder := range folders {
			spec.NamedFiles = append(spec.NamedFiles, joinInSandbox(folder, name))
		}
	}
}

// joinInSandbox returns the path that a name has from a folder. Either may be absolute, or start with ~/.
func joinInSandbox(folder, name string) string {
	if !filepath.IsAbs(name) && !strings.HasPrefix(name, "~/") {
		name = filepath.Join(folder, name)
	}
	if rest, inHome := strings.CutPrefix(name, "~/"); inHome {
		return filepath.Join(sandbox.Home, rest)
	}
	return name
}
