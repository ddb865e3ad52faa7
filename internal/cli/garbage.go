package cli

import (
	"os"
	"runtime/debug"
	"time"

	"github.com/nightherd-dev/nightherd/internal/sandbox/cgroup"
)

// tuneGarbageCollector has Go collect harder before the process runs out of memory. Otherwise it would
// let garbage take as much room as the data that is in use.
func tuneGarbageCollector() {
	if os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	// A short command is over by then, and so need not find out how much memory there is.
	const startTime = 50 * time.Millisecond
	// The rest is for SQLite and JavaScript, whose memory Go does not manage, and for the steps.
	time.AfterFunc(startTime, func() { debug.SetMemoryLimit(cgroup.OwnMemory() / 5 * 2) })
}
