package agent

// This file gives Claude Code a repository's skills, subagents and slash commands without the
// repository's settings, which can run hooks and send the key elsewhere.
//
// One switch, --setting-sources, covers all of these and the instructions too. But with
// --project-config-root the CLI takes its .claude folder from another place, and still reads
// the instructions in the working directory. So nightherd writes a .claude folder that has no
// settings, and whose definitions have lost their hooks and MCP servers.

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const (
	// claudeProjectPlace is where a sandbox has the folder that nightherd writes.
	claudeProjectPlace = "/run/nightherd-project"

	// These bound the search for skills below the working directory, which every turn pays for.
	maxSubfolderDepth = 3
	maxSubfolders     = 1000
)

// definitionCopier copies the definitions of one of the repository's .claude folders.
type definitionCopier struct {
	in *invocation
	// defaults are added to the front matter of each definition.
	defaults *value.Object
}

// claudeProject writes the folder, and returns the path at which the CLI will find it.
func claudeProject(in *invocation) (string, error) {
	root, err := in.tempDir()
	if err != nil {
		return "", err
	}
	copier := definitionCopier{in: in}
	// The innermost folder comes first, since its definition of a name is the one that counts.
	for _, folder := range slices.Backward(foldersDownTo(in.top, in.Dir)) {
		for _, kind := range []string{".claude/skills", ".claude/agents", ".claude/commands"} {
			if err := copier.copyFolder(filepath.Join(folder, kind), filepath.Join(root, kind)); err != nil {
				return "", err
			}
		}
	}
	// The CLI offers a subfolder's skills once the agent touches a file there. The field
	// "paths" has it do the same with the copies.
	for _, name := range subfoldersWithSkills(in.Dir) {
		pattern := globCharacter().ReplaceAllString(name, `\$0`) + "/**"
		copier.defaults = value.NewObject("paths", []any{pattern})
		if err := copier.copyFolder(filepath.Join(in.Dir, name, ".claude/skills"), filepath.Join(root, ".claude/skills")); err != nil {
			return "", err
		}
	}
	if in.Level == sandbox.None {
		return root, nil
	}
	in.mounts = append(in.mounts, sandbox.Mount{Source: root, Destination: claudeProjectPlace, Own: true})
	return claudeProjectPlace, nil
}

// subfoldersWithSkills returns the names, relative to dir, of the folders below it that have a
// .claude/skills. It passes over hidden folders, links and installed packages.
func subfoldersWithSkills(dir string) []string {
	var found []string
	searched := 0
	queue := []string{"."}
	for i := 0; i < len(queue); i++ {
		entries, _ := os.ReadDir(filepath.Join(dir, queue[i])) // The CLI could not read such a folder either.
		for _, entry := range entries {
			holdsPackages := entry.Name() == "node_modules" || entry.Name() == "vendor"
			if !entry.IsDir() || strings.HasPrefix(entry.Name(), ".") || holdsPackages {
				continue
			}
			searched++
			if searched > maxSubfolders {
				return found
			}
			name := filepath.Join(queue[i], entry.Name())
			if isDir(filepath.Join(dir, name, ".claude/skills")) {
				found = append(found, name)
			}
			if depth := strings.Count(name, "/") + 1; depth < maxSubfolderDepth {
				queue = append(queue, name)
			}
		}
	}
	return found
}

// claudeServer describes an MCP server to the CLI. The CLI would start a server's command in the
// folder that nightherd wrote, so a shell first goes to the working directory.
func (in *invocation) claudeServer(server MCPServer) *value.Object {
	if server.Command != "" && !in.RepoSettings {
		const script = `cd "$0" && CLAUDE_PROJECT_DIR=$0 exec "$@"`
		server.Args = append([]string{"-c", script, in.place, server.Command}, server.Args...)
		server.Command = "/bin/sh"
	}
	return server.commonForm()
}

// copyFolder copies the definitions in dir whose names are still free in destination.
func (c definitionCopier) copyFolder(dir, destination string) error {
	in := c.in
	found, err := in.repositoryFiles().findDefinitions(dir, ".md")
	if err != nil {
		return err
	}
	for _, d := range found {
		target := filepath.Join(destination, d.name)
		if !isMissing(target) || insideCopiedSkill(destination, target) {
			continue
		}
		if d.isSkill {
			err = c.copySkill(d.real, in.placeOf(filepath.Join(dir, d.name)), target)
		} else {
			err = c.copyFile(d.real, in.placeOf(filepath.Dir(d.real)), target)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// insideCopiedSkill reports whether target lies in a skill that is already below destination.
// Such a skill holds links into the repository, and nothing may be written through those.
func insideCopiedSkill(destination, target string) bool {
	for dir := filepath.Dir(target); dir != destination; dir = filepath.Dir(dir) {
		if pathExists(filepath.Join(dir, skillFile)) {
			return true
		}
	}
	return false
}

// copySkill copies a skill's SKILL.md, and links to the rest of its files at place.
func (c definitionCopier) copySkill(real, place, target string) error {
	in := c.in
	if within(in.Dir, real) || in.Level == sandbox.None {
		place = in.placeOf(real)
	}
	if err := c.copyFile(filepath.Join(real, skillFile), place, filepath.Join(target, skillFile)); err != nil {
		return err
	}
	entries, err := os.ReadDir(real)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		// Hidden files would make the skill a plugin, which can have hooks and MCP servers.
		if strings.EqualFold(entry.Name(), skillFile) || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		if err := os.Symlink(filepath.Join(place, entry.Name()), filepath.Join(target, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

// copyFile copies one Markdown file, whose folder the CLI sees at place.
func (c definitionCopier) copyFile(real, place, target string) error {
	in := c.in
	text, err := in.repositoryFiles().read(real)
	if err != nil {
		return err
	}
	unwanted := []string{"hooks", "mcpServers"}
	if in.AllowedTools != nil || in.AskPermission {
		// With these a definition would grant itself tools that the step has withheld.
		unwanted = append(unwanted, "allowed-tools", "permissionMode")
	}
	// The CLI would fill in the copy's folders.
	text = strings.NewReplacer("${CLAUDE_SKILL_DIR}", place, "${CLAUDE_PROJECT_DIR}", in.place).Replace(text)
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	return os.WriteFile(target, []byte(rewriteFrontMatter(text, unwanted, c.defaults)), 0o644)
}
