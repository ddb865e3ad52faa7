package supervisor

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// sweepPatience bounds the wait for processes that SIGKILL does not end, such
// as one that an unsandboxed command started with sudo.
const sweepPatience = 5 * time.Second

type supervisor struct {
	plan    Plan
	control *os.File
	command int // its process id

	// verdict holds why the watch ended the step.
	verdict atomic.Pointer[Report]
}

// supervise runs on the main thread, to which init is locked. That matters:
// Landlock restricts one thread, and the command inherits from the thread that
// starts it.
func supervise() int {
	s := &supervisor{control: os.NewFile(ControlFD, "control")}
	dec := json.NewDecoder(s.control)
	if err := dec.Decode(&s.plan); err != nil {
		fmt.Fprintln(os.Stderr, "nightherd: read the step's plan:", err)
		return 1
	}
	if err := s.handOverListeners(); err != nil {
		fmt.Fprintln(os.Stderr, "nightherd:", err)
		return 1
	}
	report := s.run(io.MultiReader(dec.Buffered(), s.control))
	if json.NewEncoder(s.control).Encode(report) != nil {
		return 1
	}
	return 0
}

// handOverListeners gives the engine sockets that stay in this network
// namespace. The engine accepts on them and dials from its own, so no relay
// process is needed.
func (s *supervisor) handOverListeners() error {
	var fds []int
	for _, address := range s.plan.Listen {
		fd, err := listen(address)
		if err != nil {
			return fmt.Errorf("listen on %s: %w", address, err)
		}
		defer unix.Close(fd)
		fds = append(fds, fd)
	}
	var rights []byte
	if len(fds) > 0 {
		rights = unix.UnixRights(fds...)
	}
	return unix.Sendmsg(ControlFD, []byte{0}, rights, nil, 0)
}

func listen(address string) (int, error) {
	// Importing net/netip would have most libraries start before the supervisor, for every step.
	var at unix.SockaddrInet4
	if _, err := fmt.Sscanf(address, "%d.%d.%d.%d:%d", &at.Addr[0], &at.Addr[1], &at.Addr[2], &at.Addr[3], &at.Port); err != nil {
		return 0, err
	}
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
	if err != nil {
		return 0, err
	}
	if err := unix.Bind(fd, &at); err != nil {
		return 0, err
	}
	return fd, unix.Listen(fd, unix.SOMAXCONN)
}

func (s *supervisor) run(orders io.Reader) Report {
	var report Report
	started, err := s.confine(&report)
	if err == nil {
		err = s.start(&report)
		started()
	}
	for _, fd := range []int{StdinFD, StdoutFD, StderrFD} {
		_ = unix.Close(fd) // the engine reads the streams to their end
	}
	if err != nil {
		return Report{Failure: err.Error()}
	}
	if s.command == 0 {
		return report
	}

	go s.obey(orders)
	if s.plan.MaxProcesses > 0 || s.plan.MaxThreads > 0 || s.plan.MaxMemory > 0 {
		go s.watch()
	}
	status := s.await()
	s.sweep()

	report.ExitCode = status.ExitStatus()
	if status.Signaled() {
		report.Signal = int(status.Signal())
		report.ExitCode = 128 + report.Signal
	}
	if verdict := s.verdict.Load(); verdict != nil {
		report.Limit, report.Failure = verdict.Limit, verdict.Failure
	}
	var usage unix.Rusage
	if unix.Getrusage(unix.RUSAGE_CHILDREN, &usage) == nil {
		report.CPUTime = time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
		report.MaxRSS = usage.Maxrss * maxRSSUnit
	}
	return report
}

// start starts the command. If that is the command's own fault, it answers as a
// shell does and leaves s.command zero.
func (s *supervisor) start(report *Report) error {
	if err := unix.Chdir(s.plan.Dir); err != nil {
		if s.plan.Sandboxed && errors.Is(err, unix.ENOENT) {
			err = errors.New("the sandbox has no such folder; is it mounted?")
		}
		return fmt.Errorf("enter the working directory %s: %w", s.plan.Dir, err)
	}
	name := s.plan.Args[0]
	path, err := s.find(name)
	if err == nil {
		s.command, err = syscall.ForkExec(path, s.plan.Args, &syscall.ProcAttr{
			Env:   s.plan.Env,
			Files: []uintptr{StdinFD, StdoutFD, StderrFD},
			Sys:   &syscall.SysProcAttr{Setsid: true},
		})
	}
	var message string
	switch {
	case err == nil:
		return nil
	case errors.Is(err, unix.E2BIG):
		return errors.New("an argument or variable is longer than the system allows (128 KiB on Linux); pass it on stdin")
	case errors.Is(err, unix.ENOENT) && unix.Access(path, unix.F_OK) == nil:
		report.ExitCode, message = 127, "command not found: the interpreter of "+name
	case errors.Is(err, unix.ENOENT):
		report.ExitCode, message = 127, "command not found: "+name
	default:
		report.ExitCode, message = 126, fmt.Sprintf("cannot run %s: %v", name, err)
	}
	_, _ = unix.Write(StderrFD, []byte(message)) // the exit code says the same
	return nil
}

// find looks name up on the command's PATH, which is not this process's.
func (s *supervisor) find(name string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	for _, variable := range s.plan.Env {
		dirs, ok := strings.CutPrefix(variable, "PATH=")
		if !ok {
			continue
		}
		for _, dir := range filepath.SplitList(dirs) {
			path := filepath.Join(dir, name)
			if info, err := os.Stat(path); err == nil && !info.IsDir() && unix.Access(path, unix.X_OK) == nil {
				return path, nil
			}
		}
	}
	return "", unix.ENOENT
}

func (s *supervisor) obey(orders io.Reader) {
	order := make([]byte, 1)
	for {
		_, err := io.ReadFull(orders, order)
		switch {
		case err != nil: // the engine is gone
			s.signalAll(unix.SIGKILL)
			return
		case order[0] == Kill:
			s.signalAll(unix.SIGKILL)
		case order[0] == Terminate:
			s.signalAll(unix.SIGTERM)
			time.AfterFunc(Grace, func() { s.signalAll(unix.SIGKILL) })
		}
	}
}

// await reaps orphans until the command itself ends.
func (s *supervisor) await() unix.WaitStatus {
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, 0, nil)
		if pid == s.command || errors.Is(err, unix.ECHILD) {
			return status
		}
	}
}

// sweep kills and reaps whatever the command left behind.
func (s *supervisor) sweep() {
	for deadline := time.Now().Add(sweepPatience); time.Now().Before(deadline); {
		pid, err := unix.Wait4(-1, nil, unix.WNOHANG, nil)
		if errors.Is(err, unix.ECHILD) {
			return
		}
		if pid == 0 {
			s.signalAll(unix.SIGKILL)
			time.Sleep(time.Millisecond)
		}
	}
}
