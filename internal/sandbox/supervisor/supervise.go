package supervisor

import (
	"bytes"
	"errors"
	"os"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"
)

// sweepTimeout bounds the wait for processes that SIGKILL does not end, such
// as one that an unsandboxed command started with sudo.
const sweepTimeout = 5 * time.Second

// backlog is how many connections may wait to be accepted.
const backlog = 4096

// The modes of access(2) that are used here.
const (
	exists = 0
	mayRun = 1
)

type supervisor struct {
	plan    Plan
	control *os.File
	command int // its process id

	// killedFor says why [supervisor.watch] ended the step, if it did.
	killedFor atomic.Pointer[Report]
}

// supervise runs on the main thread, to which init is locked. That matters:
// Landlock restricts one thread, and the command inherits from the thread that
// starts it.
func supervise() int {
	s := &supervisor{control: os.NewFile(ControlFD, "control")}
	err := failure("read the step's plan", decode(s.control, s.plan.fields()...))
	if err == nil {
		err = s.handOverListeners()
	}
	if err != nil {
		complain(err)
		return 1
	}
	report := s.run()
	if _, err := s.control.Write(encode(nil, report.fields()...)); err != nil {
		return 1
	}
	return 0
}

// complain reports an error that there is no other way to send.
func complain(err error) { _, _ = os.Stderr.WriteString("nightherd: " + err.Error() + "\n") }

// failure puts an action in front of an error, unless that is nil.
func failure(action string, err error) error { return os.NewSyscallError(action, err) }

// handOverListeners gives the engine sockets that stay in this network
// namespace. The engine accepts on them and dials from its own, so no relay
// process is needed.
func (s *supervisor) handOverListeners() error {
	var fds []int
	for _, address := range s.plan.Listen {
		fd, err := listen(address)
		if err != nil {
			return failure("listen on "+address, err)
		}
		defer syscall.Close(fd)
		fds = append(fds, fd)
	}
	var rights []byte
	if len(fds) > 0 {
		rights = syscall.UnixRights(fds...)
	}
	return syscall.Sendmsg(ControlFD, []byte{0}, rights, nil, 0)
}

// listen opens a TCP socket at an address such as 127.0.0.1:80. Package net is too costly to import here.
func listen(address string) (int, error) {
	var at syscall.SockaddrInet4
	for i, digits := range bytes.FieldsFunc([]byte(address), func(r rune) bool { return r == '.' || r == ':' }) {
		n, err := strconv.Atoi(string(digits))
		if err != nil {
			return 0, err
		}
		if i < len(at.Addr) {
			at.Addr[i] = byte(n)
		} else {
			at.Port = n
		}
	}
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return 0, err
	}
	if err := syscall.Bind(fd, &at); err != nil {
		return 0, err
	}
	return fd, syscall.Listen(fd, backlog)
}

// run runs the command, and returns once none of its processes is left.
func (s *supervisor) run() Report {
	var report Report
	started, err := s.confine(&report)
	if err == nil {
		err = s.start(&report)
		started()
	}
	for _, fd := range []int{StdinFD, StdoutFD, StderrFD} {
		_ = syscall.Close(fd) // the engine reads the streams to their end
	}
	if err != nil {
		return Report{Failure: err.Error()}
	}
	if s.command == 0 {
		return report
	}

	go s.followOrders()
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
	if reason := s.killedFor.Load(); reason != nil {
		report.Limit = reason.Limit
		report.Failure = reason.Failure
	}
	var usage syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage) == nil {
		report.CPUTime = time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
		report.MaxRSS = usage.Maxrss * maxRSSUnit
	}
	return report
}

// start starts the command. If the command is missing or cannot be run, that is no error here:
// the report gets the exit code that a shell would give, and s.command stays zero.
func (s *supervisor) start(report *Report) error {
	if err := syscall.Chdir(s.plan.Dir); err != nil {
		if s.plan.Sandboxed && errors.Is(err, syscall.ENOENT) {
			err = errors.New("the sandbox has no such folder; is it mounted?")
		}
		return failure("enter the working directory "+s.plan.Dir, err)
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
	case errors.Is(err, syscall.E2BIG):
		return errors.New("an argument or variable is longer than the system allows (128 KiB on Linux); pass it on stdin")
	case errors.Is(err, syscall.ENOENT) && syscall.Access(path, exists) == nil:
		report.ExitCode = 127
		message = "command not found: the interpreter of " + name
	case errors.Is(err, syscall.ENOENT):
		report.ExitCode = 127
		message = "command not found: " + name
	default:
		report.ExitCode = 126
		message = "cannot run " + name + ": " + err.Error()
	}
	_, _ = syscall.Write(StderrFD, []byte(message)) // the exit code says the same
	return nil
}

// find looks name up on the command's PATH, which is not this process's.
func (s *supervisor) find(name string) (string, error) {
	if bytes.ContainsRune([]byte(name), '/') {
		return name, nil
	}
	for _, variable := range s.plan.Env {
		dirs, ok := bytes.CutPrefix([]byte(variable), []byte("PATH="))
		if !ok || len(dirs) == 0 {
			continue
		}
		for dir := range bytes.SplitSeq(dirs, []byte(":")) {
			path := name
			if len(dir) > 0 {
				path = string(bytes.TrimRight(dir, "/")) + "/" + name
			}
			if info, err := os.Stat(path); err == nil && !info.IsDir() && syscall.Access(path, mayRun) == nil {
				return path, nil
			}
		}
	}
	return "", syscall.ENOENT
}

// followOrders carries out the engine's orders, and kills the step if the engine goes away.
func (s *supervisor) followOrders() {
	order := make([]byte, 1)
	for {
		_, err := s.control.Read(order)
		switch {
		case err != nil: // the engine is gone
			s.signalAll(syscall.SIGKILL)
			return
		case order[0] == Kill:
			s.signalAll(syscall.SIGKILL)
		case order[0] == Terminate:
			s.signalAll(syscall.SIGTERM)
			time.AfterFunc(Grace, func() { s.signalAll(syscall.SIGKILL) })
		}
	}
}

// await reaps orphans until the command itself ends.
func (s *supervisor) await() syscall.WaitStatus {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		if pid == s.command || errors.Is(err, syscall.ECHILD) {
			return status
		}
	}
}

// sweep kills and reaps whatever the command left behind.
func (s *supervisor) sweep() {
	for deadline := time.Now().Add(sweepTimeout); time.Now().Before(deadline); {
		pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
		if errors.Is(err, syscall.ECHILD) {
			return
		}
		if pid == 0 {
			s.signalAll(syscall.SIGKILL)
			time.Sleep(time.Millisecond)
		}
	}
}
