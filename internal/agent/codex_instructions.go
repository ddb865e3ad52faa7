package agent

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// codexRootMarker is an empty file that shows Codex where the repository begins when the sandbox
// does not show its .git.
const codexRootMarker = ".nightherd-repository"

// codexInstructionFiles are the files that Codex reads in its home and in the repository.
func codexInstructionFiles() []string { return []string{"AGENTS.override.md", "AGENTS.md"} }

// shareCodexPersonalFiles shows a sandbox the user's own instructions, skills and subagents.
func shareCodexPersonalFiles(in *invocation) error {
	personal := in.personalFiles()
	place := filepath.Join(sandbox.Home, ".codex")
	for _, name := range codexInstructionFiles() {
		if err := in.shareFile(personal, filepath.Join(codexDir(), name), filepath.Join(place, name)); err != nil {
			return err
		}
	}
	sharedSkills := filepath.Join(sharedAgentsDir, "skills")
	if err := in.shareFolder(personal, homePath("", sharedSkills), filepath.Join(sandbox.Home, sharedSkills)); err != nil {
		return err
	}

	// Codex unpacks its bundled skills into this folder, so the folder itself cannot be read-only.
	skills, err := personal.findDefinitions(filepath.Join(codexDir(), "skills"), ".md")
	if err != nil {
		return err
	}
	if err := in.shareEach(personal, skills, filepath.Join(place, "skills")); err != nil {
		return err
	}

	subagents, err := readCodexSubagents(in, personal, filepath.Join(codexDir(), "agents"))
	for _, subagent := range subagents {
		if path := filepath.Join(place, "agents", subagent.Name+".toml"); in.canShareAt(path) {
			in.files[path] = subagent.encode()
		}
	}
	return err
}

// shareCodexFilesAbove shows a sandbox the instructions and skills in the repository's folders
// above the working directory.
func shareCodexFilesAbove(in *invocation, set func(key, toml string)) error {
	if in.top == in.Dir {
		return nil
	}
	in.files[filepath.Join(in.top, codexRootMarker)] = nil
	set("project_root_markers", value.JSON([]any{".git", codexRootMarker}))
	return in.shareFoldersAbove(codexInstructionFiles(), []string{".agents/skills", ".codex/skills"})
}

// withdrawCodexTrust keeps an unsandboxed Codex from obeying a repository's settings, which it
// would do if the user had once trusted the repository. Codex reads no instructions in a
// repository that it is told to distrust, so those are passed with the system prompt.
func withdrawCodexTrust(in *invocation, set func(key, toml string)) error {
	folders := foldersDownTo(in.top, in.Dir)
	hasSettings := slices.ContainsFunc(folders, func(folder string) bool {
		return pathExists(filepath.Join(folder, ".codex")) && realPath(folder, ".codex") != realPath("/", codexDir())
	})
	if in.Level != sandbox.None || !hasSettings {
		return nil
	}
	var projects, instructions []string
	for _, folder := range folders {
		projects = append(projects, value.JSON(folder)+`={trust_level="untrusted"}`)
		path := filepath.Join(folder, "AGENTS.override.md")
		if !pathExists(path) {
			path = filepath.Join(folder, "AGENTS.md")
		}
		instructions = append(instructions, path)
	}
	set("projects", "{"+strings.Join(projects, ",")+"}")
	return in.prependToSystemPrompt(instructions)
}

// passCodexSubagents gives Codex the repository's subagents, which it would leave out along with
// the repository's settings.
func passCodexSubagents(in *invocation, set func(key, toml string)) error {
	for _, folder := range foldersDownTo(in.top, in.Dir) {
		subagents, err := readCodexSubagents(in, in.repositoryFiles(), filepath.Join(folder, ".codex/agents"))
		if err != nil {
			return err
		}
		for _, subagent := range subagents {
			path := in.file("subagent-"+subagent.Name+".toml", string(subagent.encode()))
			set("agents."+subagent.Name+".config_file", value.JSON(path))
		}
	}
	return nil
}

// codexSubagent is the part of a subagent's file that a step gets. Such a file can hold any
// of Codex's settings, among them hooks, MCP servers, providers and their keys.
type codexSubagent struct {
	Name         string   `toml:"name"`
	Description  string   `toml:"description"`
	Instructions string   `toml:"developer_instructions"`
	Model        string   `toml:"model,omitempty"`
	Effort       string   `toml:"model_reasoning_effort,omitempty"`
	Nicknames    []string `toml:"nickname_candidates,omitempty"`
}

func (s codexSubagent) encode() []byte {
	text, _ := toml.Marshal(s) // It holds only strings.
	return text
}

var subagentName = lazyRegexp(`\A[\w -]{1,100}\z`)

// readCodexSubagents reads the subagents in a folder. Like Codex, it passes over a faulty one
// with a warning.
func readCodexSubagents(in *invocation, source fileSource, dir string) ([]codexSubagent, error) {
	found, err := source.findDefinitions(dir, ".toml")
	if err != nil {
		return nil, err
	}
	var subagents []codexSubagent
	for _, d := range found {
		text, err := source.read(d.real)
		if err != nil {
			return nil, err
		}
		subagent, err := parseCodexSubagent(text)
		if err != nil {
			in.warn("the subagent in %s is left out: %v", in.placeOf(filepath.Join(dir, d.name)), err)
			continue
		}
		subagents = append(subagents, subagent)
	}
	return subagents, nil
}

func parseCodexSubagent(text string) (codexSubagent, error) {
	var subagent codexSubagent
	if err := toml.Unmarshal([]byte(strings.TrimPrefix(text, "\uFEFF")), &subagent); err != nil {
		return subagent, err
	}
	if slices.Contains([]string{subagent.Name, subagent.Description, subagent.Instructions}, "") {
		return subagent, errors.New("it needs a name, a description and developer_instructions")
	}
	if !subagentName().MatchString(subagent.Name) {
		return subagent, fmt.Errorf("its name %q may have only letters, digits, spaces, _ and -", subagent.Name)
	}
	return subagent, nil
}
