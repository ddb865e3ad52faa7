package sandbox

import (
	"context"
	"os"
	"path/filepath"
	"time"
)

// CanOverlay reports whether a mount can have its [Mount.Changes] below dir, which is a
// folder of nightherd's that it may fill. That needs bubblewrap 0.11, and a file system
// that is not itself an overlay or on the network.
func (r *Runner) CanOverlay(ctx context.Context, dir string) bool {
	source := filepath.Join(dir, "source")
	if os.MkdirAll(source, 0o700) != nil {
		return false
	}
	result, err := r.Run(ctx, Spec{
		Args: []string{"/bin/sh", "-c", ": > probe"}, Level: Minimal, Network: Isolated, Timeout: time.Minute,
		Mounts: []Mount{{Source: source, Destination: scratchDir, Own: true, Changes: filepath.Join(dir, "changes")}},
	})
	return err == nil && result.ExitCode == 0
}
