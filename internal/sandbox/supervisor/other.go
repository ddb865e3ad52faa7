//go:build !linux

package supervisor

import "syscall"

// Away from Linux there is no sandbox and no limit, and the engine asks for
// neither. The step is its process group.

const maxRSSUnit = 1

func (s *supervisor) confine(*Report) (started func(), err error) {
	for fd := ControlFD; fd <= StderrFD; fd++ {
		syscall.CloseOnExec(fd)
	}
	return func() {}, nil
}

func runWithOverlays(string, string, []string) error { return syscall.ENOSYS }

func (s *supervisor) watch() {}

func (s *supervisor) signalAll(signal syscall.Signal) { _ = syscall.Kill(-s.command, signal) } // it may be empty
