package workspace

// A hook runs in a checkout that looks as the user's does during `git commit`: HEAD is the starting
// commit, and the change is staged.

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
)

const (
	// hookDir is where a hook's sandbox has the files hookInput and hookResult.
	hookDir    = supportDir + "/hook"
	hookInput  = "input"
	hookResult = "result"
	// maxHookResult is the size of the largest patch or message that is taken from a hook.
	maxHookResult = 16 << 20
	// hookBranch is not the user's own, since a hook may forbid commits to that.
	hookBranch = "refs/heads/nightherd/change"
)

// hookPrologue has the hook $0 find what git would give it. The starting commit may lack that hook.
const hookPrologue = `exec 2>&1; test -x "$0" || exit 0; export GIT_INDEX_FILE=.git/index GIT_EDITOR=:` + "\n"

// preCommitScript leaves a patch from the tree $1 to what the hook has staged, or has done to the files that its input lists.
const preCommitScript = hookPrologue + `"$0"; code=$?
git update-index --add --remove -z --stdin <` + hookDir + "/" + hookInput + ` >/dev/null 2>&1
git diff-index --cached --binary --no-renames --ignore-submodules "$1" >` + hookDir + "/" + hookResult + `
exit $code`

// commitMsgScript leaves the message as the hook has edited it.
const commitMsgScript = hookPrologue + `cp ` + hookDir + "/" + hookInput + ` .git/COMMIT_EDITMSG && "$0" .git/COMMIT_EDITMSG &&
cp .git/COMMIT_EDITMSG ` + hookDir + "/" + hookResult

// skipVariables are those by which users have the managers of hooks pass over some.
const skipVariables = "SKIP HUSKY LEFTHOOK LEFTHOOK_EXCLUDE"

// Staged is a checkout in which a change is about to be committed.
type Staged struct {
	*Checkout
	// paths are those of the staged files.
	paths []string
}

// Stage is [Workspace.CheckOut] for the hooks. Their own files are as the starting commit has them.
func (w *Workspace) Stage(ctx context.Context, tree, name string) (*Staged, error) {
	changed, err := w.repository().changedPaths(ctx, w.WorkingBase, tree)
	if err != nil {
		return nil, err
	}
	staged := &Staged{}
	var pinned []Replacement
	for _, file := range slices.Sorted(maps.Keys(changed)) {
		if Matches(w.Hooks.Pinned, file) {
			pinned = append(pinned, Replacement{Path: file})
		} else {
			staged.paths = append(staged.paths, file)
		}
	}
	if len(pinned) > 0 {
		if tree, err = w.Mix(ctx, tree, w.WorkingBase, pinned); err != nil {
			return nil, err
		}
	}
	if staged.Checkout, err = w.CheckOut(ctx, tree, name); err != nil {
		return nil, err
	}
	if err := staged.addHooks(); err != nil {
		staged.Remove()
		return nil, err
	}
	return staged, nil
}

func (c *Staged) addHooks() error {
	w := c.workspace
	refs := map[string]string{"HEAD": "ref: " + hookBranch + "\n", hookBranch: w.WorkingBase + "\n"}
	if err := writeTexts(filepath.Join(c.Tree(), ".git"), refs); err != nil {
		return err
	}
	for _, place := range w.Hooks.Copied {
		if err := addFile(c.Tree(), place, w.Source.path(hookCopies, place), time.Now()); err != nil {
			return err
		}
	}
	for place, target := range w.Hooks.Links {
		if !isVacant(c.Tree(), place) {
			continue
		}
		link := filepath.Join(c.Tree(), place)
		if err := os.MkdirAll(filepath.Dir(link), 0o755); err != nil {
			return err
		}
		if err := os.Symlink(path.Join(w.Place, target), link); err != nil {
			return err
		}
	}
	return nil
}

// EnterHook has a step run a hook in the checkout. The message is for [CommitMsg].
func (c *Staged) EnterHook(spec *sandbox.Spec, name, message string) error {
	w := c.workspace
	script, input := commitMsgScript, commitText(message)
	if name == PreCommit {
		script, input = preCommitScript, strings.Join(c.paths, "\x00")
	}
	// An earlier hook could write there.
	if err := RemoveAll(c.Path("hook")); err != nil {
		return err
	}
	if err := writeText(c.Path("hook/"+hookInput), input); err != nil {
		return err
	}
	spec.Args = []string{"/bin/sh", "-c", script, "./" + path.Join(w.Hooks.Folder, name), c.tree}
	spec.Mounts = append(spec.Mounts, sandbox.Mount{Source: c.Path("hook"), Destination: hookDir, Writable: true, Own: true})
	spec.Programs = append(slices.Clone(spec.Programs), "git")
	if name == PreCommit {
		c.StartServices(spec)
	}
	c.Enter(spec)
	// Many hooks do nothing in CI.
	delete(spec.Env, "CI")
	for variable := range strings.FieldsSeq(skipVariables) {
		if text := os.Getenv(variable); text != "" {
			spec.Env[variable] = cmp.Or(spec.Env[variable], text)
		}
	}
	if w.Hooks.Python == "" {
		return nil
	}
	return c.enterFramework(spec)
}

// enterFramework shows the pre-commit framework, and the hooks that it has installed. Its folder also holds
// patches of the user's uncommitted work in all their projects, which are left out.
func (c *Staged) enterFramework(spec *sandbox.Spec) error {
	spec.Programs = append(spec.Programs, c.workspace.Hooks.Python, "pre-commit")
	cache := cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(os.Getenv("HOME"), ".cache"))
	store := realPath(cmp.Or(os.Getenv("PRE_COMMIT_HOME"), filepath.Join(cache, "pre-commit")))
	index := readText(filepath.Join(store, "db.db"))
	if !filepath.IsAbs(store) || index == "" {
		return nil
	}
	if err := RemoveAll(c.Path("framework")); err != nil {
		return err
	}
	if err := writeText(c.Path("framework/db.db"), index); err != nil {
		return err
	}
	spec.Env["PRE_COMMIT_HOME"] = store
	spec.Mounts = append(spec.Mounts, sandbox.Mount{Source: c.Path("framework"), Destination: store, Writable: true, Own: true})
	for _, installed := range glob(store, "repo*") {
		spec.Mounts = append(spec.Mounts, sandbox.Mount{Source: installed, Destination: installed})
	}
	for _, python := range glob(store, "repo*/py_env-*/bin/python") {
		if interpreter, err := os.Readlink(python); err == nil && filepath.IsAbs(interpreter) {
			spec.Programs = append(spec.Programs, interpreter)
		}
	}
	return nil
}

// HookResult returns what the last hook has left: a patch with its edits, or the message. It is nil if there is none.
func (c *Staged) HookResult() ([]byte, error) {
	file := c.Path("hook/" + hookResult)
	info, err := os.Lstat(file)
	if isThere := err == nil && info.Mode().IsRegular(); !isThere {
		return nil, nil
	}
	if info.Size() > maxHookResult {
		return nil, fmt.Errorf("a git hook has made more than %d MiB of edits", maxHookResult>>20)
	}
	return os.ReadFile(file)
}

// ApplyEdits applies a hook's patch to the workspace's files, in a sandbox. It reports false, and changes
// nothing, if the patch does not fit.
func (w *Workspace) ApplyEdits(ctx context.Context, runner *sandbox.Runner, patch []byte) (bool, error) {
	result, err := runner.Run(ctx, sandbox.Spec{
		// With no repository, git heeds none of the workspace's settings.
		Args:    []string{"git", "--git-dir=/dev/null", "apply", "--whitespace=nowarn"},
		Stdin:   bytes.NewReader(patch),
		Dir:     w.Place,
		Level:   sandbox.Strict,
		Network: sandbox.Isolated,
		Timeout: snapshotTimeout,
		Limits:  sandbox.Limits{Memory: 4 << 30, Processes: 64},
		Mounts:  []sandbox.Mount{{Source: w.Tree(), Destination: w.Place, Writable: true, Own: true}},
	})
	if err := errors.Join(err, context.Cause(ctx)); err != nil {
		return false, err
	}
	return result.ExitCode == 0, nil
}
