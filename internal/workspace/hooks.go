package workspace

// The user's pre-commit and commit-msg hooks are part of the check. A hook usually runs the project's own
// code, so it is never run on the host. This file finds the hooks when a workspace is made. They may lie
// in .git/hooks, in the repository as husky has them, or in a folder for all the user's repositories.

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// The hooks that are run.
const (
	PreCommit = "pre-commit"
	CommitMsg = "commit-msg"
)

const (
	// usualHooksFolder is also where a checkout has hooks that lie outside the user's working tree.
	usualHooksFolder = ".git/hooks"
	// hookCopies keeps the hooks that no commit has, as they were when the workspace was made.
	hookCopies = "hooks"
	// maxHookFiles and maxHookBytes bound the number of those files, and the size of each.
	maxHookFiles = 500
	maxHookBytes = 64 << 20
)

// hookSettings are the files that tell the usual managers of hooks what to run.
const hookSettings = `.pre-commit-config.y*ml prek.toml *lefthook.{yml,yaml,toml,json} .lefthook .husky .huskyrc* husky.config.*
	.lintstagedrc* lint-staged.config.* .commitlintrc* commitlint.config.* .overcommit.yml .gitlint`

// hooks describes the user's hooks. Its paths are relative to the top of a checkout.
type hooks struct {
	Folder string
	// Names has those of [PreCommit] and [CommitMsg] that the user's git would run.
	Names []string
	// Copied lists the files in the folder that no commit has. Links leads from the others to the committed files that they stand for.
	Copied []string
	Links  map[string]string
	// Pinned has patterns for the files that a hook finds as the starting commit has them, whatever the change has done.
	Pinned []string
	// Python is the interpreter that the pre-commit framework was installed with, or "".
	Python string

	// text is all that the hooks and their settings say.
	text string
}

// HasHook reports whether a hook is part of the check.
func (s *Source) HasHook(name string) bool { return slices.Contains(s.Hooks.Names, name) }

// readHooks sets [Source.Hooks].
func (s *Source) readHooks(ctx context.Context) error {
	if s.ReadOnly || s.Project.NoHooks {
		return nil
	}
	dir := s.usersHooksFolder(ctx)
	h := hooks{Folder: usualHooksFolder, Links: map[string]string{}}
	for _, name := range []string{PreCommit, CommitMsg} {
		if isActiveHook(dir, name) {
			h.Names = append(h.Names, name)
		}
	}
	if len(h.Names) == 0 {
		return nil
	}
	if folder, isInside := s.pathInTree(dir); isInside {
		h.Folder = folder
	}
	entries, err := s.repository().list(ctx, s.Base)
	if err != nil {
		return err
	}
	s.Hooks = h
	if err := s.copyHooks(dir, byPath(entries)); err != nil {
		return fmt.Errorf("read the git hooks in %s: %w; --no-hooks leaves them out", dir, err)
	}
	return s.pinHooks(ctx, entries)
}

// usersHooksFolder returns the real path of the folder, or "" if there is none.
func (s *Source) usersHooksFolder(ctx context.Context) string {
	// The last value is the one with which nightherd switches hooks off.
	values := strings.Split(s.usersGit().lookup(ctx, "config", "--type=path", "--get-all", "core.hooksPath"), "\n")
	if len(values) < 2 {
		return realPath(filepath.Join(filepath.Dir(s.Objects[1]), "hooks"))
	}
	dir := values[len(values)-2]
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(s.Repository, dir)
	}
	return realPath(dir)
}

func isActiveHook(dir, name string) bool {
	info, err := os.Stat(filepath.Join(dir, name))
	if dir == "" || err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
		return false
	}
	// husky puts every hook into .husky/_, and each runs the file of its name in .husky, if there is one.
	return filepath.Base(dir) != "_" || readText(filepath.Join(dir, "..", name)) != ""
}

// pathInTree returns a real path relative to the user's working tree, if it lies among the project's files.
func (s *Source) pathInTree(real string) (string, bool) {
	name, err := filepath.Rel(s.Repository, real)
	return name, err == nil && filepath.IsLocal(name) && !strings.HasPrefix(name+"/", ".git/")
}

// copyHooks keeps what lies beside the hooks too, since they often load it.
func (s *Source) copyHooks(dir string, committed map[string]entry) error {
	h := &s.Hooks
	// Such a folder holds all that the user has.
	isGeneral := dir == s.Repository || dir == realPath(os.Getenv("HOME"))
	return fs.WalkDir(os.DirFS(dir), ".", func(name string, found fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if found.IsDir() && name != "." && (isGeneral || found.Name() == ".git" || found.Name() == "node_modules") {
			return fs.SkipDir
		}
		place := path.Join(h.Folder, name)
		_, isCommitted := committed[place]
		target, _ := s.pathInTree(realPath(filepath.Join(dir, name)))
		switch {
		case found.IsDir() || isGeneral && !s.HasHook(name) || looksLikeKey(name) || path.Ext(name) == ".sample":
		case target != place && committed[target].isFile():
			h.Links[place] = target
		case !isCommitted:
			return s.copyHook(filepath.Join(dir, name), place)
		}
		return nil
	})
}

func (s *Source) copyHook(source, place string) error {
	h := &s.Hooks
	info, err := os.Stat(source)
	if isFile := err == nil && info.Mode().IsRegular(); !isFile {
		return nil
	}
	if len(h.Copied) == maxHookFiles || info.Size() > maxHookBytes {
		return fmt.Errorf("it may have %d files of %d MiB each", maxHookFiles, maxHookBytes>>20)
	}
	text := readText(source)
	if err := writeText(s.path(hookCopies, place), text); err != nil {
		return err
	}
	h.Copied = append(h.Copied, place)
	if s.HasHook(strings.TrimSuffix(path.Base(place), ".legacy")) && len(text) <= maxRecipeBytes {
		h.text += text + "\n"
	}
	return os.Chmod(s.path(hookCopies, place), info.Mode().Perm()|0o600)
}

// pinHooks finds the committed files that make up the hooks: those in their folder, their settings, and the scripts that either names.
func (s *Source) pinHooks(ctx context.Context, entries []entry) error {
	h := &s.Hooks
	h.Pinned = strings.Fields(hookSettings)
	folder := strings.TrimSuffix(h.Folder, "/_")
	if folder == "." {
		h.Pinned = append(h.Pinned, "/"+PreCommit, "/"+CommitMsg)
	} else {
		h.Pinned = append(h.Pinned, literalPattern(folder))
	}
	for _, target := range h.Links {
		h.Pinned = append(h.Pinned, literalPattern(target))
	}

	var objects []string
	for _, e := range entries {
		if e.isFile() && Matches(h.Pinned, e.path) && !s.isAbsent(e.path) {
			objects = append(objects, e.object)
		}
	}
	err := s.repository().readBlobs(ctx, objects, maxRecipeBytes, func(_ int, text string) { h.text += text + "\n" })
	if err != nil {
		return err
	}
	for _, e := range entries {
		isInScripts := slices.Contains(strings.Fields(recipeFolders), path.Base(path.Dir(e.path)))
		if (e.mode == executableMode || path.Ext(e.path) == ".sh" || isInScripts) && strings.Contains(h.text, e.path) {
			h.Pinned = append(h.Pinned, literalPattern(e.path))
		}
	}
	for _, place := range h.Copied {
		if _, rest, isFramework := strings.Cut(readText(s.path(hookCopies, place)), "\nINSTALL_PYTHON="); isFramework {
			line, _, _ := strings.Cut(rest, "\n")
			h.Python = strings.Trim(line, `'"`)
		}
	}
	return nil
}
