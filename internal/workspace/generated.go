package workspace

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/workspace/generated"
)

// generatedFolder keeps the user's generated files as they were, so that all steps have the same ones.
const generatedFolder = "generated"

// takeGenerated moves generated source code from [Source.Ignored] to [Source.Generated].
func (s *Source) takeGenerated() error {
	candidates := slices.DeleteFunc(slices.Clone(s.Ignored), func(listed string) bool {
		return !generated.MayBe(listed) || IsBuildOutput(listed)
	})
	if len(candidates) == 0 {
		return nil
	}
	keyFiles := slices.DeleteFunc(slices.Concat(s.Ignored, s.Shown, s.Uncommitted), func(name string) bool { return !looksLikeKey(name) })
	finder := generated.NewFinder(os.DirFS(s.Repository), keyFiles)
	taken := map[string]bool{}
	var exclude strings.Builder
	for _, listed := range candidates {
		for _, file := range finder.Find(listed) {
			if looksLikeKey(file.Path) || s.isShown(file.Path) || s.isCompiledInPlace(file.Path) {
				continue
			}
			if err := writeText(s.path(generatedFolder, file.Path), string(file.Content)); err != nil {
				return err
			}
			file.Content = nil
			s.Generated = append(s.Generated, file)
			taken[file.Path] = true
			exclude.WriteString("\n" + literalPattern(file.Path))
		}
	}
	// The starting commit may be another than the user's, and not ignore them.
	s.Exclude += exclude.String()
	s.Ignored = slices.DeleteFunc(s.Ignored, func(listed string) bool { return taken[listed] })
	return nil
}

// GeneratedPaths lists the ignored files that steps have because they are generated source code.
func (s *Source) GeneratedPaths() []string {
	paths := make([]string, len(s.Generated))
	for i, file := range s.Generated {
		paths[i] = file.Path
	}
	return paths
}

// addGenerated copies the generated files into a fresh checkout. They are dated long before its other
// files, so a build that has a rule for them makes them again.
func (s *Source) addGenerated(tree string) error {
	longAgo := time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)
	for _, file := range s.Generated {
		if err := addFile(tree, file.Path, s.path(generatedFolder, file.Path), longAgo); err != nil {
			return err
		}
	}
	return nil
}

// removeOrphans takes the generated files out of a fresh checkout whose source the change has removed.
func (c *Checkout) removeOrphans(ctx context.Context) error {
	w := c.workspace
	if len(w.Generated) == 0 || c.tree == w.WorkingBase {
		return nil
	}
	differences, err := w.repository().compare(ctx, w.WorkingBase, c.tree)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(c.Tree())
	if err != nil {
		return err
	}
	defer root.Close()
	for _, file := range w.Generated {
		hasLostSource := slices.ContainsFunc(differences, func(d difference) bool {
			return !d.after.exists() && file.IsMadeFrom(d.after.path)
		})
		isInChange := slices.ContainsFunc(differences, func(d difference) bool { return d.after.path == file.Path })
		if hasLostSource && !isInChange {
			_ = root.Remove(file.Path) // If the change has put something else in its way, it was not copied.
		}
	}
	return nil
}

// addFile copies a file into a fresh checkout, with its permissions and the given time. It does nothing
// if the checkout has something at that path, or something else than a folder on the way there.
func addFile(tree, name, source string, modified time.Time) error {
	if !isVacant(tree, name) {
		return nil
	}
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	content, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	target := filepath.Join(tree, name)
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(target, content, info.Mode().Perm()|0o644); err != nil {
		return err
	}
	return os.Chtimes(target, modified, modified)
}

// isVacant reports whether a path below dir does not exist, and all that exists of its way is folders.
func isVacant(dir, name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		dir = filepath.Join(dir, part)
		info, err := os.Lstat(dir)
		if err != nil {
			return os.IsNotExist(err)
		}
		if !info.IsDir() {
			return false
		}
	}
	return false
}
