package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
)

// snapshotTimeout bounds reading a workspace's files, and again converting them.
const snapshotTimeout = 10 * time.Minute

// diffScript prints how the files differ from the commit $1, byte for byte. It has a repository
// of its own, so the step's commits, index, settings and attributes count for nothing. That has
// the configuration of nightherd's, which says whether this file system keeps modes and links.
// With exit code 1, `git add` has passed over a file, and has said which.
const diffScript = `mkdir -p /tmp/git/refs /tmp/git/objects /tmp/git/info && echo 'ref: refs/heads/none' > /tmp/git/HEAD || exit
(cd ` + supportDir + ` && cp -p index /tmp/git && cp config /tmp/git && cp exclude attributes /tmp/git/info) || exit
export GIT_DIR=/tmp/git GIT_WORK_TREE="$PWD" GIT_ALTERNATE_OBJECT_DIRECTORIES="$2"
git -c core.checkStat=minimal -c advice.addEmbeddedRepo=false add --all --ignore-errors
test $? -le 1 && git diff-index --cached --binary --full-index --no-renames --ignore-submodules "$1"`

// Snapshot reads the workspace's files, and keeps the patch in [Workspace.PatchFile].
func (w *Workspace) Snapshot(ctx context.Context, runner *sandbox.Runner) (*Change, error) {
	unlock, err := w.lockIfShared(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	change, err := w.snapshot(ctx, runner)
	if err != nil {
		return nil, fmt.Errorf("read the change in %s: %w", w.Tree(), err)
	}
	return change, nil
}

func (w *Workspace) snapshot(ctx context.Context, runner *sandbox.Runner) (*Change, error) {
	patch, err := os.CreateTemp(w.dir, "raw-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(patch.Name())
	defer patch.Close()
	warnings, err := w.diffInSandbox(ctx, runner, patch)
	if err != nil {
		return nil, err
	}

	ctx, cancel := context.WithTimeoutCause(ctx, snapshotTimeout, errors.New("git and its filters took more than 10 minutes"))
	defer cancel()
	raw, err := w.applyPatch(ctx, patch)
	if err != nil {
		return nil, err
	}
	change, err := w.changeOf(ctx, raw)
	if err != nil {
		return nil, err
	}
	change.Warnings = warnings
	return change, nil
}

// diffInSandbox writes the patch from the working form of the starting commit to the workspace's files.
func (w *Workspace) diffInSandbox(ctx context.Context, runner *sandbox.Runner, patch io.Writer) (warnings string, err error) {
	stderr := &prefixWriter{limit: 4 << 10}
	result, err := runner.Run(ctx, sandbox.Spec{
		Args:     []string{"/bin/sh", "-c", diffScript, "sh", w.WorkingBase, strings.Join(objectDirs(w.Objects), ":")},
		Programs: []string{"git"},
		Dir:      w.Place,
		Env:      map[string]string{"GIT_CONFIG_NOSYSTEM": "1", "LC_ALL": "C"},
		Stdout:   &patchWriter{to: patch},
		Stderr:   stderr,
		Level:    sandbox.Strict,
		Network:  sandbox.Isolated,
		Timeout:  snapshotTimeout,
		Limits:   sandbox.Limits{Memory: 4 << 30, Processes: 64},
		Files: map[string][]byte{
			supportDir + "/config":     []byte(readText(w.Source.path("git", "config"))),
			supportDir + "/exclude":    []byte(w.Exclude + "\n" + readText(w.setupExcludeFile())),
			supportDir + "/attributes": []byte(noConversion),
		},
		Mounts: append(w.objectMounts(w.Objects),
			sandbox.Mount{Source: w.Tree(), Destination: w.Place, Own: true},
			sandbox.Mount{Source: w.path("index"), Destination: supportDir + "/index", Own: true},
		),
	})
	if err != nil {
		return "", err
	}
	warnings = strings.TrimSpace(stderr.String())
	switch {
	case result.ExitCode == 0:
		return warnings, nil
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	}
	return "", fmt.Errorf("git ended with exit code %d: %s", result.ExitCode, warnings)
}

// applyPatch returns the tree that a patch from the sandbox gives.
func (w *Workspace) applyPatch(ctx context.Context, patch *os.File) (string, error) {
	r := w.repository()
	info, err := patch.Stat()
	if err != nil {
		return "", err
	}
	if info.Size() == 0 {
		return r.git().treeOf(ctx, w.WorkingBase)
	}
	return r.apply(ctx, w.WorkingBase, patch.Name())
}

// apply returns the tree that a patch makes of a commit.
func (r repository) apply(ctx context.Context, commit, patchFile string) (string, error) {
	index, err := r.newIndex(ctx, commit)
	if err != nil {
		return "", err
	}
	defer index.remove()
	g := index.use(r.git())
	if err := g.run(ctx, "apply", "--cached", "--whitespace=nowarn", patchFile); err != nil {
		return "", err
	}
	return g.writeTree(ctx)
}

// changeOf converts the files in a tree, and writes the patch out afresh. All that is shown,
// checked and published comes from that one tree, so those cannot differ.
func (w *Workspace) changeOf(ctx context.Context, raw string) (*Change, error) {
	r := w.repository()
	trees, err := w.storeFiles(ctx, raw)
	if err != nil {
		return nil, err
	}
	draft := w.PatchFile() + ".new"
	if err := writeText(draft, ""); err != nil { // This way only the user can read it.
		return nil, err
	}
	err = r.git().run(ctx, "diff-tree", "-r", "--find-renames", "--binary", "--full-index", "--output="+draft, w.Base, trees.Stored)
	if err != nil {
		return nil, err
	}
	if err := os.Rename(draft, w.PatchFile()); err != nil {
		return nil, err
	}
	change, err := r.describe(ctx, trees.ReadableFrom, trees.ReadableTo)
	if err != nil {
		return nil, err
	}
	change.Tree = trees.Stored
	change.WorkingTree = trees.Working
	change.Refusals = trees.Refusals
	change.Given = raw == w.GivenTree
	change.readableTree = trees.ReadableTo
	change.encrypted = trees.Encrypted
	return change, w.inspectMerge(ctx, change)
}
