package workspace

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/filelock"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/sandbox/capture"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
)

// keptOutput is how much of each end of a check's output is given to be read.
const keptOutput = 6 << 10

// Check is a shell line whose exit code says whether a change is right.
type Check struct {
	Line string
	// Programs are those that the line names.
	Programs []string
	// Folder is where it runs, below the top of the repository.
	Folder  string
	Env     map[string]string
	Level   sandbox.Level
	Timeout time.Duration
	Limits  sandbox.Limits
	// Hidden are host paths that it must not see, but for a folder named Spared in them.
	Hidden []string
	Spared string
}

// Outcome is how one run of a check ended.
type Outcome struct {
	Process *sandbox.Result
	// Output has the start and the end of both streams, and Log is the file with all of it.
	Output, Log string
}

// Passed reports whether the check ran to its end and exited with 0.
func (o *Outcome) Passed() bool {
	return o.Process.ExitCode == 0 && !o.Process.TimedOut && !o.Process.Stopped && o.Process.Limit == ""
}

// Checker runs checks.
type Checker struct {
	Sandbox  *sandbox.Runner
	Redactor *secret.Redactor
}

// Baseline runs a check on the base, once for all the copies of a repository.
func (c Checker) Baseline(ctx context.Context, w *Workspace, check Check) (*Outcome, error) {
	key, err := json.Marshal(check)
	if err != nil {
		return nil, err
	}
	stem := w.Source.path(fmt.Sprintf("baseline-%.8x", sha256.Sum256(key)))
	unlock, err := filelock.Lock(ctx, stem+".lock")
	if err != nil {
		return nil, err
	}
	defer unlock()
	outcome := &Outcome{}
	if load(stem+".json", outcome) == nil {
		return outcome, nil
	}
	if outcome, err = c.run(ctx, w, check, w.Base, stem+".log"); err != nil {
		return nil, err
	}
	return outcome, save(stem+".json", outcome)
}

// Run runs a check on a tree of the workspace's, with its output going to the file log.
func (c Checker) Run(ctx context.Context, w *Workspace, check Check, tree, log string) (*Outcome, error) {
	commit, err := w.commit(ctx, w.git(), tree, w.Base, "The change")
	if err != nil {
		return nil, err
	}
	return c.run(ctx, w, check, commit, log)
}

// run checks a commit out afresh, so that nothing but the patch can have a say: no ignored
// file that a step has made, and nothing that it did to a dependency or a cache.
func (c Checker) run(ctx context.Context, w *Workspace, check Check, commit, log string) (*Outcome, error) {
	dir := w.path("check")
	if err := cmp.Or(RemoveAll(dir), os.RemoveAll(log)); err != nil { // which a crash may have left
		return nil, err
	}
	defer RemoveAll(dir) //nolint:errcheck // what stays only takes up room
	tree, index, objects := filepath.Join(dir, "tree"), filepath.Join(dir, "index"), append(slices.Clone(w.Objects), w.path("objects"))
	if err := w.git().checkOut(ctx, commit, tree, index); err != nil {
		return nil, err
	} else if err := w.addGit(ctx, tree, index, commit, objects); err != nil {
		return nil, err
	}
	output := capture.NewLog(log, c.Redactor, io.Discard)
	spec := sandbox.Spec{
		// A folder that the change has removed fails the check, and not the step.
		Args: []string{"/bin/sh", "-c", `exec 2>&1; cd "./$0" && exec /bin/sh -c -- "$1"`, check.Folder, check.Line}, Programs: check.Programs, Env: check.Env,
		Stdout: output, Level: check.Level, Timeout: check.Timeout, Limits: check.Limits, Hidden: check.Hidden, Spared: check.Spared, Network: sandbox.Allowlist,
	}
	w.furnish(&spec, tree, filepath.Join(dir, "layers"), objects, true)
	process, err := c.Sandbox.Run(ctx, spec)
	kept, keepErr := output.Finish()
	if err := cmp.Or(context.Cause(ctx), err, keepErr); err != nil {
		return nil, err
	}
	text, err := excerpt(kept)
	return &Outcome{Process: process, Output: text, Log: kept.File}, err
}

// excerpt returns both ends of long output: a compiler's news is at the start, and a test
// runner's at the end.
func excerpt(out capture.Output) (string, error) {
	if out.Bytes <= 2*keptOutput {
		return out.Text, nil
	}
	f, err := os.Open(out.File)
	if err != nil {
		return "", err
	}
	defer f.Close()
	end := make([]byte, keptOutput)
	_, err = f.ReadAt(end, out.Bytes-keptOutput)
	start := out.Text[:min(len(out.Text), keptOutput)]
	return strings.ToValidUTF8(fmt.Sprintf("%s\n[cut: %d bytes]\n%s", start, out.Bytes-2*keptOutput, end), "\uFFFD"), err
}

// SetProved notes the tree that has passed its check, or with "" that none has.
func (w *Workspace) SetProved(tree string) error { return writeFile(w.path("proved"), []byte(tree)) }

// Proved reports whether a change is the very one that has passed its check.
func (w *Workspace) Proved(change *Change) bool { return readText(w.path("proved")) == change.Tree }
