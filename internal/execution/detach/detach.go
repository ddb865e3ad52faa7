// Package detach goes on with a local execution in a process of its own, which outlives its starter and their terminal.
package detach

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/nightherd-dev/nightherd/internal/config"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/service"
)

const (
	// lookEvery is how often the starter looks whether the new process has taken the execution.
	lookEvery = 10 * time.Millisecond
	// logName is the file, in the execution's folder, with what that process has printed to stderr.
	logName = "detached.log"
)

// Resume starts `nightherd resume --wait` for an execution, such as one from [service.Service.Postpone].
// It returns once that process has taken the execution. The running program must be nightherd.
func Resume(ctx context.Context, executions *service.Service, dir config.Dir, e execution.Execution) error {
	log := filepath.Join(dir.Execution(e.ID), logName)
	exited, err := start(e.ID, log)
	if err != nil {
		return fmt.Errorf("start a process for execution %s: %w", e.ID, err)
	}
	for hasExited := false; ; {
		now, err := executions.Get(ctx, e.ID)
		if err != nil || now.Epoch != e.Epoch {
			return err
		}
		if hasExited {
			printed, _ := os.ReadFile(log) // It only adds to the message.
			return fmt.Errorf("the process for execution %s has ended at once: %.1000s", e.ID, strings.TrimSpace(string(printed)))
		}
		select {
		case <-exited:
			hasExited = true
		case <-time.After(lookEvery):
		}
	}
}

func start(id, log string) (exited <-chan struct{}, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(log), 0o700); err != nil {
		return nil, err
	}
	stderr, err := os.OpenFile(log, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	defer stderr.Close()
	cmd := exec.Command(self, "resume", "--wait", id)
	cmd.Stderr = stderr
	// With this variable, the command would ask a server rather than run the execution.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, config.ServerVariable+"=") })
	// In a session of its own, it gets no signal from the terminal.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	done := make(chan struct{})
	go func() { // It ends with that process, or with this one.
		defer close(done)
		_ = cmd.Wait() // The exit code only repeats the execution's status.
	}()
	return done, nil
}
