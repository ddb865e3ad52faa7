package workspace

import (
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
)

// readText returns "" for a file that cannot be read.
func readText(path string) string {
	content, _ := os.ReadFile(path)
	return string(content)
}

// writeText replaces a file as a whole, so that a crash leaves the old one or the new.
func writeText(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", []byte(content), 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// writeTexts writes several files, whose names are relative to dir.
func writeTexts(dir string, files map[string]string) error {
	for name, content := range files {
		if err := writeText(filepath.Join(dir, name), content); err != nil {
			return err
		}
	}
	return nil
}

func saveJSON(path string, v any) error {
	text, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return writeText(path, string(text))
}

func loadJSON(path string, into any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

// copyIndex keeps the time of the file, by which git tells which entries it may trust.
func copyIndex(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if err := os.WriteFile(to, content, 0o644); err != nil {
		return err
	}
	return os.Chtimes(to, info.ModTime(), info.ModTime())
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// createWithin makes a folder or an empty file below dir. It follows no link out of dir.
func createWithin(dir, name string, isFolder bool) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if isFolder {
		return root.MkdirAll(name, 0o755)
	}
	if err := root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	return root.WriteFile(name, nil, 0o644)
}

// RemoveAll removes a folder that may hold workspaces. See [sandbox.RemoveAll].
func RemoveAll(dir string) error { return sandbox.RemoveAll(dir) }
