package workspace

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/filelock"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/sandbox/capture"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/workspace/project"
)

// This file runs a project's setup and its services.
//
// The setup has a sandbox of its own, and leaves things in three places: among the files, in the layers
// over dependencies and caches, and in HOME and /tmp. Those two are in memory, so they are saved
// when the setup ends, and each later sandbox starts with a copy.
//
// A check's checkout is set up by itself, on its own files. For agents one checkout is set up, and all
// the copies of the repository take from that.

const (
	// setupTimeout is for a setup before an agent, if the settings name no time.
	setupTimeout = 30 * time.Minute
	// maxSetupExcludes bounds the list of files that a setup has left, and that git does not ignore.
	maxSetupExcludes = 4 << 20

	savedFolder = "saved"
	savedDir    = supportDir + "/saved"
	preparedDir = supportDir + "/prepared"
)

// setupScript runs the line $1 in the folder $0. Copying fails for sockets and the like, which are of no further use.
const setupScript = `exec 2>&1
(cd "./$0" && exec /bin/sh -c -- "$1")
code=$?
cp -ax /tmp ` + savedDir + `/tmp 2>/dev/null
cp -ax ` + sandbox.Home + ` ` + savedDir + `/home 2>/dev/null
exit $code`

// restoreScript replaces no file. Copying fails for the folders at which something is mounted read-only.
const restoreScript = `cp -an ` + savedDir + `/tmp/. /tmp 2>/dev/null; cp -an ` + savedDir + `/home/. ` + sandbox.Home + ` 2>/dev/null`

// takeScript copies the untracked files of the prepared checkout to the folder $0. It prints patterns
// for those that git does not ignore, and has the workspace's own git ignore them too.
const takeScript = `cd ` + preparedDir + ` || exit
git ls-files -z --others --directory >/tmp/all && xargs -0 -r cp -au --parents -t "$0" -- </tmp/all || exit
git ls-files -z --others --directory --no-empty-directory --exclude-standard |
	tr '\n\0' '?\n' | sed 's/[][*\\ ]/\\&/g; s,^,/,' | tee -a "$0/.git/info/exclude"`

// SetUp runs the project's setup in the checkout, with the limits and the output that spec has.
func (c *Checkout) SetUp(ctx context.Context, runner *sandbox.Runner, spec sandbox.Spec) (*sandbox.Result, error) {
	p := c.workspace.Project
	saved := c.Path(savedFolder)
	if err := RemoveAll(saved); err != nil {
		return nil, err
	}
	spec.Args = []string{"/bin/sh", "-c", setupScript, p.Folder, p.Setup}
	c.Enter(&spec)
	if err := os.Mkdir(saved, 0o755); err != nil {
		return nil, err
	}
	spec.Mounts = append(spec.Mounts, sandbox.Mount{Source: saved, Destination: savedDir, Writable: true, Own: true})
	result, err := runner.Run(ctx, spec)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err == nil && result.ExitCode == 0 && !result.TimedOut && result.Limit == "" {
		c.isSetUp = true
	}
	return result, err
}

// NeedsSetUp reports whether the project has a setup that has not succeeded in this checkout yet.
func (c *Checkout) NeedsSetUp() bool { return c.workspace.Project.Setup != "" && !c.isSetUp }

// StartServices has a command that is about to enter the checkout wait for the project's services.
// If one does not start, the command is not run. See [project.Settings.FailedService].
func (c *Checkout) StartServices(spec *sandbox.Spec) { c.workspace.startServices(spec, "|| exit") }

// startServices takes the end of the shell line that starts them, which says what a failure means.
func (s *Source) startServices(spec *sandbox.Spec, onFailure string) {
	p := s.Project
	if len(p.Services) == 0 {
		return
	}
	runFirst(spec, p.ServicesScript(path.Join(s.Place, p.Folder))+" </dev/null "+onFailure)
	if p.UsesPostgres() {
		spec.TempDirs = append(slices.Clone(spec.TempDirs), project.PostgresSockets)
	}
}

// restore has a command start with the HOME and the /tmp that a setup has saved, if one has.
func restore(spec *sandbox.Spec, saved string) {
	if isDir(saved) {
		spec.Mounts = append(spec.Mounts, sandbox.Mount{Source: saved, Destination: savedDir, Own: true})
		runFirst(spec, restoreScript)
	}
}

// runFirst has a shell run a script, and then become the command.
func runFirst(spec *sandbox.Spec, script string) {
	spec.Programs = append(slices.Clone(spec.Programs), spec.Args[0])
	spec.Args = slices.Concat([]string{"/bin/sh", "-c", script + "\nexec \"$@\"", "sh"}, spec.Args)
}

// setupRecord is how the setup for agents has ended.
type setupRecord struct {
	// Failure is "" if it has succeeded.
	Failure string
}

// SetUp gives the workspace what the project's setup makes. Call it before a step enters, with the lock
// held. The spec has that step's level, limits and hidden paths.
//
// A setup that fails is no error, since the step may be there to mend it. It is described in the warning.
func (w *Workspace) SetUp(ctx context.Context, runner *sandbox.Runner, spec sandbox.Spec, r *secret.Redactor) (warning string, err error) {
	if w.ReadOnly {
		return "", nil
	}
	if err := w.Project.CheckPassed(); err != nil || w.Project.Setup == "" {
		return "", err
	}
	unlock, err := w.lockIfShared(ctx)
	if err != nil {
		return "", err
	}
	defer unlock()
	spec.Timeout = cmp.Or(w.Project.Timeout(), setupTimeout)
	record, err := w.prepare(ctx, runner, spec, r)
	if err != nil {
		return "", fmt.Errorf("run the project's setup: %w", err)
	}
	if _, err := os.Stat(w.setupExcludeFile()); err == nil {
		return "", nil
	}
	if err := w.takePreparedFiles(ctx, runner, spec); err != nil {
		return "", fmt.Errorf("copy what the project's setup has made: %w", err)
	}
	return record.Failure, nil
}

// prepared returns the checkout that is set up for agents, which may not exist yet. Its name covers
// all that decides its content, since sources of other executions may share it.
func (w *Workspace) prepared() *Checkout {
	var places []string
	for _, m := range w.hostMounts("") {
		places = append(places, m.Destination)
	}
	identity, _ := json.Marshal([]any{w.WorkingBase, w.GivenTree, w.Project.Settings, w.Project.Folder, places})
	return w.checkoutIn(filepath.Join(w.BaselineDir(), fmt.Sprintf("setup-%.8x", sha256.Sum256(identity))))
}

// prepare sets up the prepared checkout, unless that has been done.
func (w *Workspace) prepare(ctx context.Context, runner *sandbox.Runner, spec sandbox.Spec, r *secret.Redactor) (setupRecord, error) {
	var record setupRecord
	c := w.prepared()
	logs := w.RunsDir(w.WorkingBase)
	if err := os.MkdirAll(logs, 0o700); err != nil {
		return record, err
	}
	unlock, err := filelock.Lock(ctx, c.dir+".lock")
	if err != nil {
		return record, err
	}
	defer unlock()
	if loadJSON(c.Path("record.json"), &record) == nil {
		return record, nil
	}

	// A crash may have left a part of these.
	log := filepath.Join(logs, filepath.Base(c.dir)+".log")
	for _, leftover := range []string{c.dir, log} {
		if err := RemoveAll(leftover); err != nil {
			return record, err
		}
	}
	if err := c.create(ctx, cmp.Or(w.GivenTree, w.WorkingBase)); err != nil {
		return record, err
	}
	output := capture.NewLog(log, r, io.Discard)
	spec.Stdout = output
	spec.Network = sandbox.Allowlist
	spec.Env = map[string]string{"CI": "1"}
	result, runErr := c.SetUp(ctx, runner, spec)
	_, logErr := output.Finish()
	if err := cmp.Or(runErr, logErr); err != nil {
		return record, err
	}
	if c.NeedsSetUp() {
		record.Failure = fmt.Sprintf("the project's setup ended with exit code %d; its output is in %s", result.ExitCode, log)
	}
	return record, saveJSON(c.Path("record.json"), record)
}

// takePreparedFiles copies in a sandbox, since a link among the files on either side could lead anywhere.
// What the setup has done to tracked files is left behind, or it would become a part of the change.
func (w *Workspace) takePreparedFiles(ctx context.Context, runner *sandbox.Runner, spec sandbox.Spec) error {
	patterns := &prefixWriter{limit: maxSetupExcludes}
	stderr := &prefixWriter{limit: 4 << 10}
	spec.Args = []string{"/bin/sh", "-c", takeScript, w.Place}
	spec.Programs = []string{"git"}
	spec.Network = sandbox.Isolated
	spec.Stdout = patterns
	spec.Stderr = stderr
	spec.Mounts = []sandbox.Mount{
		{Source: w.Tree(), Destination: w.Place, Writable: true, Own: true},
		{Source: w.prepared().Tree(), Destination: preparedDir, Own: true},
	}
	result, err := runner.Run(ctx, spec)
	switch {
	case err != nil:
		return err
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case result.ExitCode != 0:
		return fmt.Errorf("exit code %d: %s", result.ExitCode, strings.TrimSpace(stderr.String()))
	case patterns.dropped > 0:
		return errors.New("it has left too many files that git does not ignore; add them to .gitignore")
	}
	return writeText(w.setupExcludeFile(), patterns.kept.String())
}

// setupExcludeFile has patterns for the setup's files, which are no part of the change. It exists once they have been copied.
func (w *Workspace) setupExcludeFile() string { return w.path("setup-exclude") }

// enterProject adds the setup's results and the services to a step that has the workspace's mounts.
// A service that does not start is left to its log, since the step may be there to mend it.
func (w *Workspace) enterProject(spec *sandbox.Spec) {
	if !w.ReadOnly {
		w.startServices(spec, ">/dev/null 2>&1")
	}
	if w.Project.Setup == "" {
		return
	}
	prepared := w.prepared()
	for i, m := range spec.Mounts {
		if name, isLayer := strings.CutPrefix(m.Changes, w.path("layers")+"/"); isLayer {
			spec.Mounts[i].Earlier = []string{filepath.Join(prepared.Path("layers"), name)}
		}
	}
	if !w.ReadOnly {
		restore(spec, prepared.Path(savedFolder))
	}
}
