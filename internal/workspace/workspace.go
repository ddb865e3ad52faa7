// Package workspace gives steps a private copy of a git repository, and turns what they
// leave in it into a patch, which it checks and publishes.
//
// Nothing that a step writes is run on the host. The host's git never looks into a folder
// that a step could write: git reads it in a sandbox and prints a patch, and from there on the
// host handles only that text, in a repository of nightherd's own.
//
// A file has two forms. The stored form is what a commit holds, and the working form is what a
// checkout of it holds. They differ where git converts the file: its line endings, its encoding,
// or through a filter such as git-crypt or Git LFS. Steps and checks see only the working form,
// with every conversion turned off. conversion.go converts between the forms, on the host, with
// the user's settings and the attributes of the starting commit.
//
// All state is on disk, so that a resumed execution finds a workspace by its id:
//
//	workspaces/SOURCE/     source.json, nightherd's repository, submodules, baselines
//	workspaces/SOURCE/N/   the files, their first index, layers, the patch and its objects
package workspace

import (
	"context"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/filelock"
)

const (
	workspacesFolder = "workspaces"
	patchName        = "change.patch"

	// A source's name has nameLength letters of nameAlphabet.
	nameLength   = 8
	nameAlphabet = "abcdefghijklmnopqrstuvwxyz234567"
)

// Workspace is one copy of a repository.
type Workspace struct {
	*Source
	ID  string
	dir string

	// isShared is set by [Workspace.Share]. ownLayers is then the folder for this step's layers, while it has the lock.
	isShared  bool
	ownLayers string
}

func (s *Source) workspace(number int) *Workspace {
	id := fmt.Sprintf("%s-%d", filepath.Base(s.dir), number)
	return &Workspace{Source: s, ID: id, dir: s.path(strconv.Itoa(number))}
}

// Open finds a workspace of the execution. No id leads anywhere else, so it may be untrusted.
func Open(executionDir, id string) (*Workspace, error) {
	unknown := fmt.Errorf("this execution has no workspace %.40q; expected the `workspace` field of a workspace node's item", id)
	name, suffix, _ := strings.Cut(id, "-")
	number, err := strconv.Atoi(suffix)
	if err != nil || len(name) != nameLength || strings.Trim(name, nameAlphabet) != "" {
		return nil, unknown
	}
	dir, err := filepath.EvalSymlinks(filepath.Join(executionDir, workspacesFolder, name))
	if err != nil {
		return nil, unknown
	}
	s := &Source{dir: dir}
	if err := loadJSON(s.path("source.json"), s); err != nil {
		return nil, fmt.Errorf("open the workspace %s: %w", id, err)
	}
	w := s.workspace(number)
	if !isDir(w.Tree()) {
		return nil, unknown
	}
	return w, nil
}

func (w *Workspace) path(name ...string) string {
	return filepath.Join(w.dir, filepath.Join(name...))
}

// repository returns nightherd's own repository, with new objects going to the workspace's folder.
func (w *Workspace) repository() repository {
	r := w.Source.repository()
	r.objects = append([]string{w.path("objects")}, r.objects...)
	return r
}

// Tree returns the host's folder with the files. Nothing in it may be trusted.
func (w *Workspace) Tree() string { return w.path("tree") }

// PatchFile returns the file that has the change, as of the last [Workspace.Snapshot].
func (w *Workspace) PatchFile() string { return w.path(patchName) }

// Lock waits until no other step is using the workspace. A step must hold the lock while it
// works in the workspace, reads its change, checks it or publishes it. See also [Workspace.Share].
func (w *Workspace) Lock(ctx context.Context) (unlock func(), err error) {
	if w.WorkingBase == "" {
		if err := w.migrate(ctx); err != nil {
			return nil, fmt.Errorf("open the workspace %s: %w", w.ID, err)
		}
	}
	if w.isShared {
		return w.addOwnLayers()
	}
	return filelock.Lock(ctx, w.path("lock"))
}

// migrate completes a source that was saved without a working form. Its files were checked out
// with git's own conversions, and with no filter.
func (s *Source) migrate(ctx context.Context) error {
	unlock, err := filelock.Lock(ctx, s.path("lock"))
	if err != nil {
		return err
	}
	defer unlock()
	if err := loadJSON(s.path("source.json"), s); err != nil || s.WorkingBase != "" {
		return err
	}
	user := s.usersGit()
	settings, err := user.readConfig(ctx)
	if err != nil {
		return err
	}
	if s.Conversion, err = setUpConversion(ctx, s.path("git"), user, settings); err != nil {
		return err
	}
	if err := s.makeWorkingBase(ctx, func(_ string, a attributes) bool { return a.filter != "" }); err != nil {
		return err
	}
	return saveJSON(s.path("source.json"), s)
}
