package agent

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	// skillFile is the file that makes a folder a skill.
	skillFile = "SKILL.md"
	// maxFolderEntries is how many files and folders are searched for definitions. What is
	// inside a skill does not count.
	maxFolderEntries = 20_000
)

// fileSource is a part of the host from which instructions and skills are taken: the
// repository, or the user's own settings.
//
// These files are read outside the sandbox, and a symbolic link could lead anywhere. So a
// link is followed only to a file of the expected type or to a skill, and only inside root.
// CLAUDE.md -> AGENTS.md works, and CLAUDE.md -> ~/.ssh/id_rsa is passed over.
type fileSource struct {
	root string
	// resolve returns the real path of a file or folder, or "" if it cannot be used.
	resolve func(path string) string
	// personal is set for the user's own files.
	personal bool
}

func (in *invocation) repositoryFiles() fileSource {
	return fileSource{root: in.top, resolve: func(path string) string {
		real := realPath("/", path)
		if !within(in.top, real) {
			return ""
		}
		return real
	}}
}

// personalFiles has only what the configuration would let a step mount. So in restricted mode
// a workflow's author gets none of the host user's files.
func (in *invocation) personalFiles() fileSource {
	return fileSource{root: "/", personal: true, resolve: func(path string) string {
		if realPath("/", path) == "" {
			return ""
		}
		real, err := in.sandbox.Admit(path, false)
		if err != nil {
			return ""
		}
		return real
	}}
}

// findFile returns the real path of a file whose real name has the given extension, or "".
func (s fileSource) findFile(path, extension string) string {
	real := s.resolve(path)
	if !strings.EqualFold(filepath.Ext(real), extension) || isDir(real) {
		return ""
	}
	return real
}

// findSkill returns the real folder of the skill at path, or "" if there is none. That is
// where its SKILL.md really is, since some dotfile managers link each file on its own.
func (s fileSource) findSkill(path string) string {
	real := s.resolve(filepath.Join(path, skillFile))
	if filepath.Base(real) != skillFile {
		return ""
	}
	return filepath.Dir(real)
}

// read returns the content of a file that [fileSource.findFile] has found.
func (s fileSource) read(real string) (string, error) {
	rootPath := s.root
	if s.personal {
		rootPath = filepath.Dir(real) // The user may not be allowed to open every folder above it.
	}
	root, err := os.OpenRoot(rootPath)
	if err != nil {
		return "", err
	}
	defer root.Close()
	name, err := filepath.Rel(rootPath, real)
	if err != nil {
		return "", err
	}
	content, err := readRegular(root, name)
	if err != nil {
		return "", fmt.Errorf("read %s: %w", real, err)
	}
	return content, nil
}

// definition is a skill, which is a folder, or a file that defines a subagent, a slash
// command or a rule.
type definition struct {
	name    string // relative to the folder that was searched
	real    string
	isSkill bool
}

// findDefinitions lists the skills below dir, and the other files there that have the given
// extension. Like the CLIs, it passes over hidden files.
func (s fileSource) findDefinitions(dir, extension string) ([]definition, error) {
	search := &definitionSearch{source: s, dir: dir, extension: extension}
	err := search.visit(".", nil)
	return search.found, err
}

type definitionSearch struct {
	source         fileSource
	dir, extension string
	found          []definition
	entries        int
}

// visit searches one folder. The real paths of its parents show whether links form a loop.
func (d *definitionSearch) visit(folder string, parents []string) error {
	real := d.source.resolve(filepath.Join(d.dir, folder))
	if !isDir(real) || slices.Contains(parents, real) {
		return nil
	}
	entries, err := os.ReadDir(real)
	if err != nil {
		return err
	}
	d.entries += len(entries)
	if d.entries > maxFolderEntries {
		return fmt.Errorf("%s holds more than %d files and folders", d.dir, maxFolderEntries)
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules" {
			continue
		}
		name := filepath.Join(folder, entry.Name())
		if d.add(name, entry) {
			continue
		}
		if err := d.visit(name, append(parents, real)); err != nil {
			return err
		}
	}
	return nil
}

// add reports whether an entry is a definition, and notes it if so.
func (d *definitionSearch) add(name string, entry fs.DirEntry) bool {
	path := filepath.Join(d.dir, name)
	if real := d.source.findFile(path, d.extension); real != "" {
		d.found = append(d.found, definition{name: name, real: real})
		return true
	}
	if entry.Type().IsRegular() || filepath.Base(d.dir) != "skills" {
		return false
	}
	real := d.source.findSkill(path)
	if real != "" {
		d.found = append(d.found, definition{name: name, real: real, isSkill: true})
	}
	return real != ""
}

// within reports whether path is dir or lies beneath it. Both must be clean.
func within(dir, path string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
