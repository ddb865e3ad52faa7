package agent

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

const (
	// maxInstructions is the size of the largest instruction file.
	maxInstructions = 1 << 20
	// maxImportDepth is how far Claude Code follows one import to the next.
	maxImportDepth = 5
)

var (
	markdownCode   = lazyRegexp("(?s)```.*?```|`[^`\n]*`")
	markdownImport = lazyRegexp(`(?:^|\s)@((?:\\ |[^\s\\#])+)`)
)

// imports returns the paths that a Markdown text imports, as in "See @docs/style.md".
// Text that is formatted as code imports nothing.
func imports(markdown string) []string {
	var paths []string
	prose := markdownCode().ReplaceAllString(markdown, " ")
	for _, match := range markdownImport().FindAllStringSubmatch(prose, -1) {
		paths = append(paths, strings.ReplaceAll(match[1], `\ `, " "))
	}
	return paths
}

// foldersDownTo returns top, dir and the folders between them, outermost first.
func foldersDownTo(top, dir string) []string {
	folders := []string{dir}
	for dir != top && dir != "/" {
		dir = filepath.Dir(dir)
		folders = append(folders, dir)
	}
	slices.Reverse(folders)
	return folders
}

// foldersAbove returns the repository's folders that lie above the working directory,
// outermost first.
func (in *invocation) foldersAbove() []string {
	folders := foldersDownTo(in.top, in.Dir)
	return folders[:len(folders)-1]
}

// passInstructions puts the repository's instruction files before the system prompt. It is
// for a CLI that leaves them out along with the repository's settings.
func (in *invocation) passInstructions(names ...string) error {
	var paths []string
	for _, folder := range foldersDownTo(in.top, in.Dir) {
		for _, name := range names {
			paths = append(paths, filepath.Join(folder, name))
		}
	}
	return in.prependToSystemPrompt(paths)
}

// prependToSystemPrompt puts some of the repository's Markdown files before the system
// prompt. It passes over those that are missing, or are links out of the repository.
func (in *invocation) prependToSystemPrompt(paths []string) error {
	repository := in.repositoryFiles()
	var text strings.Builder
	var seen []string
	for _, path := range paths {
		real := repository.findFile(path, ".md")
		if real == "" || slices.Contains(seen, real) {
			continue
		}
		seen = append(seen, real)
		content, err := repository.read(real)
		if err != nil {
			return err
		}
		fmt.Fprintf(&text, "The repository's instructions in %s:\n\n%s\n\n", strings.TrimPrefix(path, in.top+"/"), content)
	}
	in.SystemPrompt = strings.TrimSpace(text.String() + in.SystemPrompt)
	return nil
}

// importsOutsideWorkingDirectory returns the files that some instruction files import, directly
// or through each other, from those parts of the repository that are not in the working directory.
func (in *invocation) importsOutsideWorkingDirectory(paths []string) ([]string, error) {
	repository := in.repositoryFiles()
	seen := map[string]bool{}
	var importers, imported []string
	for _, path := range paths {
		real := repository.findFile(path, ".md")
		// A step can write the working directory, so a file there must not choose what is read.
		if real != "" && !within(in.Dir, real) {
			seen[real] = true
			importers = append(importers, real)
		}
	}
	for range maxImportDepth {
		var next []string
		for _, importer := range importers {
			content, err := repository.read(importer)
			if err != nil {
				return nil, err
			}
			for _, name := range imports(content) {
				real := repository.findFile(filepath.Join(filepath.Dir(importer), name), ".md")
				if real != "" && !seen[real] && !within(in.Dir, real) {
					seen[real] = true
					next = append(next, real)
				}
			}
		}
		imported = append(imported, next...)
		importers = next
	}
	return imported, nil
}

// readRegular reads a small file that a step may have made. Such a file could be a pipe,
// or very large.
func readRegular(root *os.Root, name string) (string, error) {
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() || info.Size() > maxInstructions {
		return "", fmt.Errorf("it is not a regular file of at most %d MiB", maxInstructions>>20)
	}
	content, err := io.ReadAll(io.LimitReader(file, maxInstructions))
	return string(content), err
}
