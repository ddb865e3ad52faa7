// Package workspace gives steps a private copy of a git repository, and turns what they
// leave in it into a patch, which it checks and publishes.
//
// Nothing that a step writes is run on the host. The host's git never looks into a folder
// that a step has had: git reads it in a sandbox and prints a patch, and from there on the
// host handles only that text, in a repository of nightherd's own.
//
// All state is on disk, so that a resumed execution finds a workspace by its id:
//
//	workspaces/SOURCE/     source.json, nightherd's repository, submodules, baselines
//	workspaces/SOURCE/N/   the files, their first index, layers, the patch and its objects
package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/filelock"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/sandbox/egress"
)

const (
	folder    = "workspaces"
	idLength  = 8
	patchName = "change.patch"
	// ownPlace is where a sandbox has what is not the repository's files.
	ownPlace = "/run/workspace"
)

// Workspace is one copy of a repository.
type Workspace struct {
	*Source
	ID  string
	dir string
}

func (s *Source) workspace(n int) *Workspace {
	return &Workspace{s, fmt.Sprintf("%s-%d", filepath.Base(s.dir), n), s.path(strconv.Itoa(n))}
}

// Open finds a workspace of the execution. No id leads anywhere else, so it may be untrusted.
func Open(executionDir, id string) (*Workspace, error) {
	unknown := fmt.Errorf("this execution has no workspace %.40q; expected the `workspace` field of a workspace node's item", id)
	name, number, _ := strings.Cut(id, "-")
	n, err := strconv.Atoi(number)
	if err != nil || len(name) != idLength || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz234567") != "" {
		return nil, unknown
	}
	s := &Source{}
	if s.dir, err = filepath.EvalSymlinks(filepath.Join(executionDir, folder, name)); err != nil {
		return nil, unknown
	} else if err := load(s.path("source.json"), s); err != nil {
		return nil, fmt.Errorf("open the workspace %s: %w", id, err)
	}
	if w := s.workspace(n); isDir(w.Tree()) {
		return w, nil
	}
	return nil, unknown
}

func (w *Workspace) path(name ...string) string {
	return filepath.Join(w.dir, filepath.Join(name...))
}

// Tree returns the host's folder with the files. Nothing in it may be trusted.
func (w *Workspace) Tree() string { return w.path("tree") }

// PatchFile returns the file that has the change, as of the last [Workspace.Snapshot].
func (w *Workspace) PatchFile() string { return w.path(patchName) }

// Lock waits until no other step is using the workspace.
func (w *Workspace) Lock(ctx context.Context) (unlock func(), err error) {
	return filelock.Lock(ctx, w.path("lock"))
}

// Enter has a step work in the workspace, in place of any mount of [Workspace.Tree].
func (w *Workspace) Enter(spec *sandbox.Spec) {
	spec.Mounts = slices.DeleteFunc(spec.Mounts, func(m sandbox.Mount) bool { return m.Source == w.Tree() })
	spec.ReadOnly = slices.DeleteFunc(spec.ReadOnly, func(path string) bool { return path == filepath.Join(w.Tree(), ".git") })
	w.furnish(spec, w.Tree(), w.path("layers"), w.Objects, !w.ReadOnly)
}

// furnish shows a step the files in tree, and all that goes with them. What it writes to the
// host's folders ends up below layers.
func (s *Source) furnish(spec *sandbox.Spec, tree, layers string, objects []string, writable bool) {
	mounts := append(s.objectMounts(objects), sandbox.Mount{Source: tree, Destination: s.Place, Writable: writable, Own: true})
	for _, module := range s.Modules {
		mounts = append(mounts, sandbox.Mount{Source: s.path("modules", "files", module), Destination: filepath.Join(s.Place, module), Own: true})
	}
	folders := slices.Clone(s.Tools.Folders)
	for _, name := range s.Shown {
		folders = append(folders, toolFolder{filepath.Join(s.Repository, name), filepath.Join(s.Place, name), store})
	}
	for i, f := range folders {
		m := sandbox.Mount{Source: f.Source, Destination: f.Destination}
		if s.Overlays && f.Use != installed && isDir(f.Source) {
			m.Changes = filepath.Join(layers, strconv.Itoa(i))
		}
		if !slices.ContainsFunc(spec.Mounts, func(own sandbox.Mount) bool { return own.Destination == m.Destination }) {
			mounts = append(mounts, m)
		}
	}
	spec.Dir, spec.Mounts, spec.Programs = s.Place, append(mounts, spec.Mounts...), slices.Concat(spec.Programs, s.Tools.Programs)

	env := map[string]string{}
	maps.Copy(env, s.Tools.Env)
	maps.Copy(env, spec.Env)
	spec.Env, spec.AllowHosts = env, slices.Clone(spec.AllowHosts)
	for _, host := range s.Tools.Hosts {
		if rule, err := egress.ParseRule(host); err == nil {
			spec.AllowHosts = append(spec.AllowHosts, rule)
		}
	}
}

func objectPlace(i int) string { return fmt.Sprintf("%s/objects%d", ownPlace, i) }

func (s *Source) objectMounts(objects []string) (mounts []sandbox.Mount) {
	for i, dir := range objects {
		mounts = append(mounts, sandbox.Mount{Source: dir, Destination: objectPlace(i), Own: strings.HasPrefix(dir, s.dir+"/")})
	}
	for _, lender := range s.Lenders {
		mounts = append(mounts, sandbox.Mount{Source: lender, Destination: lender})
	}
	return mounts
}

// addGit makes a fresh checkout a repository of its own, which borrows its objects.
func (s *Source) addGit(ctx context.Context, tree, index, commit string, objects []string) error {
	dir, branch := filepath.Join(tree, ".git"), "refs/heads/"+cmp.Or(s.Branch, "work")
	if err := initRepository(ctx, dir, s.Format); err != nil {
		return err
	}
	var alternates strings.Builder
	for i := range objects {
		fmt.Fprintln(&alternates, objectPlace(i))
	}
	// A step sees another owner on the files than the index has, and would read them all.
	config := fmt.Sprintf("[core]\nbare = false\ncheckStat = minimal\n[gc]\nauto = 0\n[user]\nname = %q\nemail = %q\n", s.Name, s.Email)
	files := map[string]string{
		"config": readText(filepath.Join(dir, "config")) + config, "HEAD": "ref: " + branch + "\n", branch: commit + "\n",
		"objects/info/alternates": alternates.String(), "info/exclude": s.Exclude,
	}
	if s.Shallow != "" {
		files["shallow"] = s.Shallow
	}
	err := copyIndex(index, filepath.Join(dir, "index"))
	for name, content := range files {
		err = cmp.Or(err, writeFile(filepath.Join(dir, name), []byte(content)))
	}
	// The sandbox cannot make a place to mount on in a folder that is read-only.
	for _, name := range s.Shown {
		if s.ReadOnly {
			err = cmp.Or(err, makePlace(tree, name, isDir(filepath.Join(s.Repository, name))))
		}
	}
	return err
}

func makePlace(tree, name string, folder bool) error {
	root, err := os.OpenRoot(tree)
	if err != nil {
		return err
	}
	defer root.Close()
	if folder {
		return root.MkdirAll(name, 0o755)
	}
	return cmp.Or(root.MkdirAll(filepath.Dir(name), 0o755), root.WriteFile(name, nil, 0o644))
}

// Patches lists the files that hold the changes in an execution's workspaces.
func Patches(executionDir string) (files []string) {
	names, _ := fs.Glob(os.DirFS(executionDir), folder+"/*/*/"+patchName) // the pattern is well formed
	for _, name := range names {
		if info, err := os.Stat(filepath.Join(executionDir, name)); err == nil && info.Size() > 0 {
			files = append(files, filepath.Join(executionDir, name))
		}
	}
	return files
}

// Release frees the disk of the files of an execution's workspaces. The patches stay.
func Release(executionDir string) (err error) {
	sources, _ := fs.Glob(os.DirFS(executionDir), folder+"/*/*") // the pattern is well formed
	for _, dir := range sources {
		bulk := []string{"tree", "layers", "index", "objects"}
		if name := filepath.Base(dir); name == "git" || name == "modules" {
			bulk = []string{"."}
		} else if !isDir(filepath.Join(executionDir, dir)) {
			continue
		}
		for _, name := range bulk {
			err = errors.Join(err, RemoveAll(filepath.Join(executionDir, dir, name)))
		}
	}
	return err
}

// RemoveAll is [os.RemoveAll] for a folder with parts that their owner may not write, which
// an overlay and Go's module cache both leave.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // the second try will tell
		}
		return nil
	})
	return os.RemoveAll(dir)
}
