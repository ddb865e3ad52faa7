package workspace

import (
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

// checkScript runs the line $1 in the folder $0. A folder that the change has removed fails the
// check, and not the step.
const checkScript = `exec 2>&1; cd "./$0" && exec /bin/sh -c -- "$1"`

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
	// Hidden are host paths that it must not see, except for a folder named Spared in them.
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

// Baseline runs a check on the starting commit, once for all the copies of a repository.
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
	var saved Outcome
	if loadJSON(stem+".json", &saved) == nil {
		return &saved, nil
	}
	outcome, err := c.run(ctx, w, check, w.WorkingBase, stem+".log")
	if err != nil {
		return nil, err
	}
	return outcome, saveJSON(stem+".json", outcome)
}

// Run runs a check on a tree whose files are in their working form. Its output goes to the file log.
func (c Checker) Run(ctx context.Context, w *Workspace, check Check, tree, log string) (*Outcome, error) {
	commit, err := w.commit(ctx, w.repository(), tree, w.WorkingBase, "The change")
	if err != nil {
		return nil, err
	}
	return c.run(ctx, w, check, commit, log)
}

// run checks a commit out afresh, so that only the patch can affect the result: no ignored
// file that a step has made, and nothing that it did to a dependency or a cache.
func (c Checker) run(ctx context.Context, w *Workspace, check Check, commit, log string) (*Outcome, error) {
	dir := w.path("check")
	// A crash may have left these.
	for _, path := range []string{dir, log} {
		if err := RemoveAll(path); err != nil {
			return nil, err
		}
	}
	defer RemoveAll(dir) //nolint:errcheck // What stays only takes up room.

	tree := filepath.Join(dir, "tree")
	index := filepath.Join(dir, "index")
	objects := append(slices.Clone(w.Objects), w.path("objects"))
	if err := w.repository().git().checkOut(ctx, commit, tree, index); err != nil {
		return nil, err
	}
	if err := w.addGit(ctx, tree, index, commit, objects); err != nil {
		return nil, err
	}
	spec := sandbox.Spec{
		Args:     []string{"/bin/sh", "-c", checkScript, check.Folder, check.Line},
		Programs: check.Programs,
		Env:      check.Env,
		Level:    check.Level,
		Timeout:  check.Timeout,
		Limits:   check.Limits,
		Hidden:   check.Hidden,
		Spared:   check.Spared,
		Network:  sandbox.Allowlist,
	}
	w.mount(&spec, tree, filepath.Join(dir, "layers"), objects, true)
	return c.runLogged(ctx, spec, log)
}

func (c Checker) runLogged(ctx context.Context, spec sandbox.Spec, log string) (*Outcome, error) {
	output := capture.NewLog(log, c.Redactor, io.Discard)
	spec.Stdout = output
	process, runErr := c.Sandbox.Run(ctx, spec)
	kept, logErr := output.Finish()
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case runErr != nil:
		return nil, runErr
	case logErr != nil:
		return nil, logErr
	}
	text, err := excerpt(kept)
	return &Outcome{Process: process, Output: text, Log: kept.File}, err
}

// excerpt returns both ends of long output, because a compiler's errors are at the start, and
// a test runner's at the end.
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
	if _, err := f.ReadAt(end, out.Bytes-keptOutput); err != nil {
		return "", err
	}
	start := out.Text[:min(len(out.Text), keptOutput)]
	return strings.ToValidUTF8(fmt.Sprintf("%s\n[cut: %d bytes]\n%s", start, out.Bytes-2*keptOutput, end), "\uFFFD"), nil
}

// Proof is the record that a change has passed its check.
type Proof struct {
	// LeftOut lists the untracked files that it has passed without.
	LeftOut []string
}

// SetProved records that a change has passed its check.
func (w *Workspace) SetProved(change *Change, proof Proof) error {
	if err := saveJSON(w.path("proof.json"), proof); err != nil {
		return err
	}
	return writeText(w.path("proved"), change.readableTree)
}

// ClearProved records that no change has passed.
func (w *Workspace) ClearProved() error { return writeText(w.path("proved"), "") }

// Proved reports whether a change is the very one that has passed its check.
func (w *Workspace) Proved(change *Change) (Proof, bool) {
	var proof Proof
	if readText(w.path("proved")) != change.readableTree {
		return proof, false
	}
	// A workspace without untracked files has nothing to leave out, and may have no such record.
	err := loadJSON(w.path("proof.json"), &proof)
	return proof, err == nil || len(w.Untracked) == 0
}
