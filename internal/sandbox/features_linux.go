package sandbox

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"time"
)

// features says which of the options that came after bubblewrap 0.6.1 this one has. Distributions
// add options to old versions, so the version number does not tell.
//
// A sandbox is as strong without any of them, so it is safe to take one for missing.
type features struct {
	// size came in 0.7. Without it, only the memory limit bounds the folders in memory.
	size bool
	// disableUserns came in 0.8. The full filter refuses new user namespaces as well.
	disableUserns bool
	// bindFD came in 0.10. Without it, the supervisor checks that the right files were mounted.
	bindFD bool
	// overlay came in 0.11. Without it, see [builder.mountOverlaysFirst].
	overlay bool
}

// findFeatures reads the usage text of a bubblewrap. The real program has that text in its file,
// which saves starting a process. A script or a launcher that stands in for it has to be asked.
func findFeatures(bwrap string) features {
	program, _ := os.ReadFile(bwrap) // One that cannot be read is asked.
	if bytes.HasPrefix(program, []byte("\x7fELF")) && bytes.Contains(program, usageLine("--as-pid-1")) {
		return featuresIn(program)
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, bwrap, "--help")
	cmd.Env = []string{}
	usage, _ := cmd.Output() // If it cannot start, the first step reports why.
	return featuresIn(usage)
}

func featuresIn(usage []byte) features {
	has := func(option string) bool { return bytes.Contains(usage, usageLine(option)) }
	return features{size: has("--size"), disableUserns: has("--disable-userns"), bindFD: has("--bind-fd"), overlay: has("--overlay")}
}

// usageLine returns how an option's line begins in the usage text.
func usageLine(option string) []byte { return []byte("\n    " + option + " ") }
