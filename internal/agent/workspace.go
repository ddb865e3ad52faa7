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
)

// Turn is [Runner.Run] for a request that may name a workspace. It has that to itself, and
// keeps the patch however the turn ends.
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
	result, err := r.runToTheEnd(ctx, a, req)
	if result != nil {
		result.Workspace = w.ID
	}
	if !w.ReadOnly {
		// Whatever needs the patch reads it again, and then says why it cannot.
		if change, _ := w.Snapshot(context.WithoutCancel(ctx), r.sandbox); change != nil && len(change.Files) > 0 && result != nil {
			result.Patch = w.PatchFile()
		}
	}
	return result, err
}

// coverInWorkspace mounts something empty, from scratch, on what is to be kept from the CLI.
// The sandbox itself hides nothing within nightherd's own folders.
func coverInWorkspace(spec *sandbox.Spec, in *invocation, scratch string) error {
	for _, path := range slices.Compact(in.hidden) {
		name, inside := strings.CutPrefix(path, in.Dir+"/")
		info, err := os.Stat(path)
		if !inside || err != nil {
			continue
		} else if realPath("/", path) != path {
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
