package sandbox

import "path/filepath"

// A layer is the folder that [Mount.Changes] names. It holds either the three folders of an overlay,
// or a copy of the mount's source. Once it has one form, it keeps it.
const (
	upperFolder  = "upper"  // what the step has written
	workFolder   = "work"   // the kernel's own
	mergedFolder = "merged" // the mount point, where bubblewrap cannot mount an overlay itself
	copyFolder   = "copy"
)

// filesOfLayer returns the folder in a layer to which a step's writes go.
func filesOfLayer(changes string) string {
	if private := filepath.Join(changes, copyFolder); isDir(private) {
		return private
	}
	return filepath.Join(changes, upperFolder)
}
