package sandbox

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/nightherd-dev/nightherd/internal/sandbox/supervisor"
)

// CanOverlay reports whether a mount whose [Mount.Changes] lie below dir gets an overlay, which costs
// nothing, or else a copy. The folder is one of nightherd's.
//
// There are no overlays on a file system that is itself an overlay or on the network. Before
// bubblewrap 0.11 there are also none where AppArmor keeps capabilities from what bubblewrap starts.
func (r *Runner) CanOverlay(ctx context.Context, dir string) bool {
	var status syscall.Stat_t
	if os.MkdirAll(dir, 0o700) != nil || syscall.Stat(dir, &status) != nil {
		return false
	}
	if _, known := r.host.overlayDevices.Load(status.Dev); known {
		return true
	}
	// A failure is not remembered. It may pass, and trying costs little beside a copy.
	if !r.tryOverlay(ctx, dir) {
		return false
	}
	r.host.overlayDevices.Store(status.Dev, true)
	return true
}

// tryOverlay has a step write to an overlay below dir.
func (r *Runner) tryOverlay(ctx context.Context, dir string) bool {
	probe, err := os.MkdirTemp(dir, "probe-")
	if err != nil {
		return false
	}
	defer RemoveAll(probe) //nolint:errcheck // What stays goes with dir.
	source := filepath.Join(probe, "source")
	changes := filepath.Join(probe, "changes")
	if os.Mkdir(source, 0o700) != nil || makeOverlayFolders(changes) != nil {
		return false
	}
	result, err := r.Run(ctx, Spec{
		Args: []string{"/bin/sh", "-c", ": > probe"}, Level: Minimal, Network: Isolated, Timeout: time.Minute,
		Mounts: []Mount{{Source: source, Destination: scratchDir, Own: true, Changes: changes}},
	})
	return err == nil && result.ExitCode == 0
}

// addOverlay mounts source at destination, beneath layers. Those are folders of changes, oldest
// first, and the last takes what the step writes.
func (b *builder) addOverlay(source string, layers []string, destination string) {
	changes := layers[len(layers)-1]
	overlay := supervisor.Overlay{
		Lower:  []string{source},
		Upper:  filepath.Join(changes, upperFolder),
		Work:   filepath.Join(changes, workFolder),
		Target: filepath.Join(changes, mergedFolder),
	}
	for _, earlier := range layers[:len(layers)-1] {
		overlay.Lower = append(overlay.Lower, filepath.Join(earlier, upperFolder))
	}
	if !b.features.overlay {
		b.overlays = append(b.overlays, overlay)
		b.add("--bind", overlay.Target, destination)
		return
	}
	for _, lower := range overlay.Lower {
		b.add("--overlay-src", lower)
	}
	b.add("--overlay", overlay.Upper, overlay.Work, destination)
}

// mountOverlaysFirst changes the command of a bubblewrap that cannot mount overlays. An outer
// bubblewrap, which isolates nothing, lends this binary a mount namespace to mount them in. This
// binary then gives up its capabilities and becomes the bubblewrap that builds the sandbox.
//
// The namespace comes from bubblewrap, because AppArmor may allow no other program to make one.
func (b *builder) mountOverlaysFirst(self string) {
	list := b.pass(memoryFile(bytes.NewReader(supervisor.EncodeOverlays(b.overlays))))
	outer := []string{
		"bwrap", "--die-with-parent", "--unshare-user", "--uid", stepID, "--gid", stepID, "--cap-add", "ALL", "--dev-bind", "/", "/",
		"--", self, supervisor.OverlaysArg, list, b.cmd.Path,
	}
	b.cmd.Args = slices.Concat(outer, b.cmd.Args)
}
