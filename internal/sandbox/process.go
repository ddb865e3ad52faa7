package sandbox

import (
	"bytes"
	"cmp"
	"fmt"
	"net"
	"os"
	"runtime"
	"syscall"
	"time"
)

// process is the engine's side of a running supervisor.
type process struct {
	*launch
	control               *net.UnixConn
	stdin, stdout, stderr *os.File

	exited    chan struct{}
	ownStderr firstBytes // of bubblewrap and the supervisor; read once exited is closed
}

// start starts the supervisor, which then waits for its plan.
func start(l *launch) (*process, error) {
	defer l.closeFiles()
	p := &process{launch: l, exited: make(chan struct{})}
	err := p.connect()
	if err == nil {
		err = p.startSupervisor()
	}
	if err != nil {
		p.closeStreams()
		return nil, fmt.Errorf("start the step: %w", err)
	}
	return p, nil
}

func (p *process) startSupervisor() error {
	p.cmd.SysProcAttr = cmp.Or(p.cmd.SysProcAttr, &syscall.SysProcAttr{})
	p.cmd.SysProcAttr.Setsid = true // This keeps Ctrl-C from ending the supervisor before the step.
	p.cmd.Dir = "/"
	p.cmd.Env = []string{"GOMAXPROCS=1"}
	p.cmd.Stderr = &p.ownStderr
	p.cmd.WaitDelay = time.Second

	started := make(chan error)
	onOwnThread(func() {
		defer close(p.exited)
		started <- p.startOnThisThread()
		if p.cmd.Process != nil {
			// bubblewrap dies with the thread that started it, so this thread has to stay.
			_ = p.cmd.Wait() // The report, or its absence, says more than the exit code.
		}
	})
	return <-started
}

func (p *process) startOnThisThread() error {
	if p.onThread != nil {
		if err := p.onThread(); err != nil {
			return err
		}
	}
	if p.group != nil {
		return p.group.Start(p.cmd)
	}
	return p.cmd.Start()
}

// connect makes the control socket and the command's three streams. The supervisor inherits their
// other ends as its first descriptors.
func (p *process) connect() error {
	ours, theirs, err := socketPair()
	if err != nil {
		return err
	}
	defer ours.Close()
	inherited := []*os.File{theirs}
	defer func() { // This is done after an error too, so that they are closed.
		p.files = append(inherited, p.files...)
		p.cmd.ExtraFiles = p.files
	}()
	conn, err := net.FileConn(ours)
	if err != nil {
		return err
	}
	p.control = conn.(*net.UnixConn)

	for _, stream := range []**os.File{&p.stdin, &p.stdout, &p.stderr} {
		engineEnd, commandEnd, err := os.Pipe()
		if err != nil {
			return err
		}
		if stream == &p.stdin {
			engineEnd, commandEnd = commandEnd, engineEnd
		}
		*stream = engineEnd
		inherited = append(inherited, commandEnd)
		// A step that runs as another user must still be able to open /dev/stdout.
		if p.enforced.User == UserUnprivileged {
			if err := commandEnd.Chmod(0o666); err != nil {
				return err
			}
		}
	}
	return nil
}

func socketPair() (ours, theirs *os.File, err error) {
	// The lock keeps a process that starts meanwhile from inheriting the sockets.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	syscall.CloseOnExec(pair[0])
	syscall.CloseOnExec(pair[1])
	return os.NewFile(uintptr(pair[0]), "control"), os.NewFile(uintptr(pair[1]), "control"), nil
}

func (p *process) closeStreams() {
	for _, f := range []*os.File{p.stdin, p.stdout, p.stderr} {
		f.Close()
	}
	if p.control != nil {
		p.control.Close()
	}
}

// firstBytes keeps the start of what is written to it.
type firstBytes struct{ kept bytes.Buffer }

func (b *firstBytes) Write(p []byte) (int, error) {
	b.kept.Write(p[:min(len(p), 4096-b.kept.Len())])
	return len(p), nil
}

func (b *firstBytes) String() string { return b.kept.String() }

// onOwnThread runs f on a thread that ends with it, so f may move the thread
// into other namespaces and cgroups. It is never the main thread, which Go
// cannot end and whose cgroup pays for the whole process's memory.
func onOwnThread(f func()) {
	locked := make(chan struct{})
	go func() {
		runtime.LockOSThread()
		if onMainThread() {
			onOwnThread(f) // while this one is taken
			runtime.UnlockOSThread()
			close(locked)
			return
		}
		close(locked)
		f()
	}()
	<-locked
}
