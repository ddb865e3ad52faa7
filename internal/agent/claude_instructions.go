package agent

import (
	"path/filepath"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
)

// claudeInstructionFiles are the files that Claude Code reads in its working directory and in
// each folder above it.
func claudeInstructionFiles() []string {
	return []string{"CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".claude/AGENTS.md"}
}

// claudeFolders are the folders of a .claude folder that hold definitions.
func claudeFolders() []string { return []string{"rules", "skills", "agents", "commands"} }

// claudeInstructionPaths lists where the given folders could have instruction files.
func claudeInstructionPaths(folders []string) []string {
	var paths []string
	for _, folder := range folders {
		for _, name := range claudeInstructionFiles() {
			paths = append(paths, filepath.Join(folder, name))
		}
	}
	return paths
}

// shareClaudePersonalFiles shows a sandbox the user's own instructions, skills, subagents and
// slash commands.
func shareClaudePersonalFiles(in *invocation) error {
	place := filepath.Join(sandbox.Home, ".claude")
	for _, name := range claudeFolders() {
		if err := in.shareFolder(in.personalFiles(), filepath.Join(claudeDir(), name), filepath.Join(place, name)); err != nil {
			return err
		}
	}
	return in.sharePersonalInstructions(filepath.Join(claudeDir(), "CLAUDE.md"), filepath.Join(place, "CLAUDE.md"), 0)
}

// shareClaudeFilesAbove shows a sandbox the instructions and definitions in the folders above
// the working directory.
func shareClaudeFilesAbove(in *invocation) error {
	var folders []string
	for _, name := range claudeFolders() {
		folders = append(folders, filepath.Join(".claude", name))
	}
	if err := in.shareFoldersAbove(claudeInstructionFiles(), folders); err != nil {
		return err
	}
	// Above the repository a CLAUDE.md is the user's, for all their projects in that folder.
	for _, folder := range foldersDownTo("/", filepath.Dir(in.placeOf(in.top))) {
		for _, name := range []string{"CLAUDE.md", "CLAUDE.local.md"} {
			path := filepath.Join(folder, name)
			if leavesItsRepository(path) {
				continue
			}
			if err := in.shareFile(in.personalFiles(), path, path); err != nil {
				return err
			}
		}
	}
	return nil
}

// leavesItsRepository reports whether path is a link out of the repository that it lies in. The folders
// above a submodule belong to another repository, so a link there need not be the user's own.
func leavesItsRepository(path string) bool {
	real := realPath("/", path)
	if real == "" {
		return false
	}
	top := RepositoryRoot(filepath.Dir(path))
	holdsHome := within(top, realPath("/", homePath("", "")))
	return !holdsHome && pathExists(filepath.Join(top, ".git")) && !within(top, real)
}

// passClaudeImportsFromAbove gives a CLI that works in a subfolder what the instructions above
// it import. The CLI would ask a person before it read those.
func passClaudeImportsFromAbove(in *invocation) error {
	imported, err := in.importsOutsideWorkingDirectory(claudeInstructionPaths(in.foldersAbove()))
	if err != nil {
		return err
	}
	var unread []string
	for _, path := range imported {
		isInstructionFile := slices.Contains(claudeInstructionPaths(in.foldersAbove()), path)
		if !isInstructionFile {
			unread = append(unread, path)
		}
	}
	return in.prependToSystemPrompt(unread)
}

var globCharacter = lazyRegexp(`[\\*?\[\]{}()!+@|]`)

// claudeLinksOutOfRepository returns a pattern for each instruction file that is a link out of
// the repository. With no sandbox the CLI would follow it, and send the file to the model.
func claudeLinksOutOfRepository(in *invocation) []string {
	var patterns []string
	for _, path := range claudeInstructionPaths(foldersDownTo(in.top, in.Dir)) {
		if real := realPath("/", path); real != "" && !within(in.top, real) {
			patterns = append(patterns, globCharacter().ReplaceAllString(path, `\$0`))
		}
	}
	return patterns
}
