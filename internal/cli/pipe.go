package cli

import (
	"errors"
	"io/fs"
	"os"
	"os/signal"
	"syscall"
)

// surviveClosedPipes makes a write to a closed stdout or stderr an ordinary error. By default it
// would end this process, and with it every step that is running.
//
// The signal is caught rather than ignored, because child processes inherit an ignored signal. A
// step's `yes | head -1` would then fail with a write error instead of ending quietly.
func surviveClosedPipes() {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
}

// isClosedStdout reports whether err only says that whoever read stdout has gone away.
func isClosedStdout(err error) bool {
	write, ok := errors.AsType[*fs.PathError](err)
	return ok && write.Path == os.Stdout.Name() && errors.Is(write.Err, syscall.EPIPE)
}
