package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// Turn runs one turn of an agent, and is how a step does so. In a workspace it waits until no
// other step is working there, and it saves the patch however the turn ends.
func (r *Runner) Turn(ctx context.Context, a *Adapter, req Request) (*Result, error) {
	w := req.Workspace
	if w == nil {
		return r.runToTheEnd(ctx, a, req)
	}
	unlock, err := w.Lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if err := r.setUp(ctx, &req); err != nil {
		return nil, err
	}

	result, err := r.runToTheEnd(ctx, a, req)
	patch := r.savePatch(ctx, w)
	if result != nil {
		result.Workspace = w.ID
		result.Patch = patch
	}
	return result, err
}

// setUp has the project's setup run, and tells the agent of the project's settings.
func (r *Runner) setUp(ctx context.Context, req *Request) error {
	w := req.Workspace
	if w.ReadOnly {
		return nil
	}
	if w.Project.Setup != "" && req.Progress != nil {
		req.Progress("setting up the workspace", 0)
	}
	spec := sandbox.Spec{Level: req.Level, Limits: req.Limits, Hidden: HostConfigs(), Spared: Worktrees}
	warning, err := w.SetUp(ctx, r.sandbox, spec, req.Redactor)
	if warning != "" {
		req.warn("%s", warning)
	}
	if briefing := w.Project.Briefing(); briefing != "" {
		req.SystemPrompt = strings.TrimSpace(req.SystemPrompt + "\n\n" + briefing)
	}
	return err
}

// vendorPrefixes begin the names of the variables by which the CLIs choose their model, their key and their settings.
const vendorPrefixes = "ANTHROPIC_ CLAUDE_ OPENAI_ CODEX_ GEMINI_ GOOGLE_GENAI_ COPILOT_ OPENCODE_ AIDER_ CURSOR_"

// enterWorkspace keeps those of the project's variables from the turn. They are meant for its tests.
func enterWorkspace(spec *sandbox.Spec, w *workspace.Workspace) {
	own := spec.Env
	w.Enter(spec)
	for _, name := range w.Project.VariableNames() {
		_, isOwn := own[name]
		isVendors := slices.ContainsFunc(strings.Fields(vendorPrefixes), func(p string) bool { return strings.HasPrefix(name, p) })
		if isVendors && !isOwn {
			delete(spec.Env, name)
		}
	}
}

// savePatch returns the file that holds the workspace's change, or "" if nothing has changed.
func (r *Runner) savePatch(ctx context.Context, w *workspace.Workspace) string {
	if w.ReadOnly {
		return ""
	}
	// An error can wait. Whatever needs the patch makes it again, and then says why it cannot.
	change, _ := w.Snapshot(context.WithoutCancel(ctx), r.sandbox)
	if change == nil || len(change.Files) == 0 {
		return ""
	}
	return w.PatchFile()
}

// coverInWorkspace hides the files that the CLI must not see, by mounting an empty file or folder
// on each. It makes those in scratch. The sandbox itself hides nothing within nightherd's own
// folders, and a workspace is one of them.
func coverInWorkspace(spec *sandbox.Spec, in *invocation, scratch string) error {
	for _, path := range slices.Compact(in.hidden) {
		name, inside := strings.CutPrefix(path, in.Dir+"/")
		info, err := os.Stat(path)
		if !inside || err != nil {
			continue
		}
		if realPath("/", path) != path {
			return fmt.Errorf("%s must be kept from the agent, but is a symbolic link; remove it, or set repo_settings", name)
		}
		empty := filepath.Join(scratch, "empty")
		if info.IsDir() {
			empty += ".d"
			err = os.Mkdir(empty, 0o755)
		} else {
			err = os.WriteFile(empty, nil, 0o644)
		}
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		spec.Mounts = append(spec.Mounts, sandbox.Mount{Source: empty, Destination: filepath.Join(in.place, name), Own: true})
	}
	return nil
}
