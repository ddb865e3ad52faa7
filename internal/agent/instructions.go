package agent

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// maxInstructions is the size of the largest instruction file.
const maxInstructions = 1 << 20

// readInstructions returns, as one text, the instruction files of the repository at
// dir, in each folder from there down to deepest.
//
// They are read on the host, and the repository chooses what they link to. So only
// Markdown files inside it are read: CLAUDE.md -> AGENTS.md works, and
// CLAUDE.md -> ~/.ssh/id_rsa is passed over.
func readInstructions(dir, deepest string, patterns ...string) (string, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	var text strings.Builder
	var seen []string
	folder := "."
	for part := range strings.SplitSeq(strings.TrimPrefix(deepest, dir), "/") {
		folder = filepath.Join(folder, part)
		for _, name := range matches(filepath.Join(dir, folder), patterns) {
			name = filepath.Join(folder, name)
			real, err := filepath.EvalSymlinks(filepath.Join(dir, name))
			rel, inside := strings.CutPrefix(real, dir+"/")
			if err != nil || !inside || filepath.Ext(rel) != ".md" || slices.Contains(seen, rel) {
				continue
			}
			seen = append(seen, rel)
			content, err := readRegular(root, rel)
			if err != nil {
				return "", fmt.Errorf("read %s: %w", real, err)
			}
			fmt.Fprintf(&text, "The repository's instructions in %s:\n\n%s\n\n", name, content)
		}
	}
	return text.String(), nil
}

func matches(dir string, patterns []string) (names []string) {
	for _, pattern := range patterns {
		found, _ := fs.Glob(os.DirFS(dir), pattern) // the pattern is well formed
		names = append(names, found...)
	}
	return names
}

// readRegular reads a small file that a step may have made, and that could be a
// pipe or very large.
func readRegular(root *os.Root, name string) (string, error) {
	f, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > maxInstructions {
		return "", fmt.Errorf("it is not a regular file of at most %d MiB", maxInstructions>>20)
	}
	content, err := io.ReadAll(io.LimitReader(f, maxInstructions))
	return string(content), err
}
