package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"

	"github.com/nightherd-dev/nightherd/internal/sandbox/supervisor"
)

const (
	// patience is how long after its grace period a supervisor may take to
	// report before it is killed, and how long the streams may stay open after
	// it has.
	patience = 6 * time.Second

	// memoryCheckEvery is how soon a step ends once the kernel has killed a part
	// of it. cgroup v1 would let the rest go on.
	memoryCheckEvery = 50 * time.Millisecond
)

// process is the engine's side of a running supervisor.
type process struct {
	*launch
	control               *net.UnixConn
	stdin, stdout, stderr *os.File

	exited     chan struct{}
	complaints firstBytes // of bubblewrap and the supervisor; read once exited is closed
}

func start(l *launch) (_ *process, err error) {
	p := &process{launch: l, exited: make(chan struct{})}
	defer l.closeFiles()
	defer func() {
		if err != nil {
			p.closeStreams()
			err = fmt.Errorf("start the step: %w", err)
		}
	}()
	if err := p.connect(); err != nil {
		return nil, err
	}
	// Its own session keeps Ctrl-C from ending the supervisor before the step.
	l.cmd.SysProcAttr = cmp.Or(l.cmd.SysProcAttr, &syscall.SysProcAttr{})
	l.cmd.SysProcAttr.Setsid = true
	l.cmd.Dir, l.cmd.Stderr, l.cmd.WaitDelay = "/", &p.complaints, time.Second
	l.cmd.Env = []string{"GOMAXPROCS=1"}

	startErr := make(chan error)
	onOwnThread(func() {
		defer close(p.exited)
		err := p.startHere()
		startErr <- err
		if l.cmd.Process != nil {
			// bubblewrap dies with the thread that started it, so stay.
			_ = l.cmd.Wait() // the report, or its absence, says more
		}
	})
	if err := <-startErr; err != nil {
		return nil, err
	}
	return p, nil
}

func (p *process) startHere() error {
	cmdStart := p.cmd.Start
	if p.group != nil {
		cmdStart = func() error { return p.group.Start(p.cmd) }
	}
	if p.onThread != nil {
		if err := p.onThread(); err != nil {
			return err
		}
	}
	return cmdStart()
}

// connect makes the control socket and the command's three streams.
func (p *process) connect() error {
	syscall.ForkLock.RLock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(pair[0])
		syscall.CloseOnExec(pair[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return err
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "control"), []*os.File{os.NewFile(uintptr(pair[1]), "control")}
	defer func() {
		p.files = append(theirs, p.files...)
		p.cmd.ExtraFiles = p.files
	}()
	defer ours.Close()
	conn, err := net.FileConn(ours)
	if err != nil {
		return err
	}
	p.control = conn.(*net.UnixConn)

	for _, stream := range []**os.File{&p.stdin, &p.stdout, &p.stderr} {
		near, far, err := os.Pipe()
		if err != nil {
			return err
		}
		if stream == &p.stdin {
			near, far = far, near
		}
		*stream, theirs = near, append(theirs, far)
		// A step that is another user must still be able to open /dev/stdout.
		if p.enforced.User == UserUnprivileged {
			if err := far.Chmod(0o666); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *process) closeStreams() {
	for _, f := range []*os.File{p.stdin, p.stdout, p.stderr} {
		f.Close()
	}
	if p.control != nil {
		p.control.Close()
	}
}

// finish sees the step through.
func (p *process) finish(ctx context.Context, spec Spec) (*Result, error) {
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	var helpers, drains sync.WaitGroup
	defer helpers.Wait()
	defer p.closeStreams()
	defer stopServing()
	if stdin, ok := spec.Stdin.(heldOpen); ok {
		defer stdin.Close()
	}

	helpers.Go(func() {
		if spec.Stdin != nil {
			_, _ = io.Copy(p.stdin, spec.Stdin) // a command need not read it all
		}
		p.stdin.Close()
	})
	lost := make(chan error, 2)
	drains.Go(func() { drain(spec.Stdout, p.stdout, lost) })
	drains.Go(func() { drain(spec.Stderr, p.stderr, lost) })

	started := time.Now()
	planned, reported := make(chan struct{}), make(chan *supervisor.Report, 1)
	helpers.Go(func() { reported <- p.converse(serving, planned, &helpers) })

	result := &Result{Enforced: p.enforced, shown: p.shown}
	report, outputErr := p.await(ctx, spec.Timeout, result, planned, reported, lost)
	if report == nil {
		_ = p.cmd.Process.Kill() // it has probably ended
		<-p.exited
	}
	_, _ = p.stdout.SetReadDeadline(time.Now().Add(patience)), p.stderr.SetReadDeadline(time.Now().Add(patience))
	drains.Wait()
	close(lost)
	if err := cmp.Or(outputErr, <-lost); err != nil {
		return nil, fmt.Errorf("keep the step's output: %w", err)
	}
	result.Duration = time.Since(started)
	if err := p.conclude(result, report); err != nil {
		return nil, err
	}
	return result, nil
}

func drain(to io.Writer, from *os.File, lost chan<- error) {
	if to == nil {
		to = io.Discard
	}
	if _, err := io.Copy(to, from); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		lost <- err
	}
}

// converse sends the plan, serves the listeners that come back and waits for
// the report. It returns nil if the supervisor never ran or did not live to
// give one.
func (p *process) converse(ctx context.Context, planned chan<- struct{}, helpers *sync.WaitGroup) *supervisor.Report {
	err := p.plan.Send(p.control)
	close(planned)
	if err != nil {
		return nil
	}
	listeners, err := p.receiveListeners()
	if err != nil {
		return nil
	}
	for i, l := range listeners {
		helpers.Go(func() { p.network.services[i].serve(ctx, l) })
	}
	var report supervisor.Report
	if report.Receive(p.control) != nil {
		return nil
	}
	return &report
}

func (p *process) receiveListeners() ([]net.Listener, error) {
	rights := make([]byte, syscall.CmsgSpace(4*len(p.plan.Listen)))
	_, n, _, _, err := p.control.ReadMsgUnix(make([]byte, 1), rights)
	if err != nil || len(p.plan.Listen) == 0 {
		return nil, err
	}
	messages, err := syscall.ParseSocketControlMessage(rights[:n])
	if err != nil || len(messages) != 1 {
		return nil, errors.New("no listeners came")
	}
	fds, err := syscall.ParseUnixRights(&messages[0])
	var listeners []net.Listener
	for _, fd := range fds {
		f := os.NewFile(uintptr(fd), "listener")
		l, listenErr := net.FileListener(f)
		listeners, err = append(listeners, l), errors.Join(err, listenErr, f.Close())
	}
	return listeners, err
}

// await waits for the report, and ends the step for each reason that comes
// first.
func (p *process) await(ctx context.Context, timeout time.Duration, result *Result,
	planned <-chan struct{}, reported <-chan *supervisor.Report, lost <-chan error,
) (_ *supervisor.Report, outputErr error) {
	var deadline, memoryCheck, giveUp <-chan time.Time
	if timeout > 0 {
		deadline = time.After(timeout)
	}
	if p.group != nil {
		memoryCheck = time.Tick(memoryCheckEvery)
	}
	done := ctx.Done()
	order := func(order byte) {
		deadline, done = nil, nil
		if giveUp == nil {
			giveUp = time.After(supervisor.Grace + patience)
		}
		select {
		case <-planned:
			_, _ = p.control.Write([]byte{order}) // it may be reporting already
		case <-time.After(supervisor.Grace):
			giveUp = time.After(0)
		}
	}
	for {
		select {
		case report := <-reported:
			return report, outputErr
		case <-giveUp:
			return nil, outputErr
		case <-deadline:
			result.TimedOut = true
			order(supervisor.Terminate)
		case <-done:
			result.Stopped = true
			order(supervisor.Terminate)
		case outputErr = <-lost:
			order(supervisor.Kill)
		case <-memoryCheck:
			if p.group.OutOfMemory() {
				memoryCheck = nil
				order(supervisor.Kill)
			}
		}
	}
}

// conclude completes result from the report and the cgroup's counters.
func (p *process) conclude(result *Result, report *supervisor.Report) error {
	result.Refused = p.network.refused()
	signal := syscall.SIGKILL // unless the supervisor saw otherwise
	if report != nil {
		if report.Failure != "" {
			return errors.New(report.Failure)
		}
		result.ExitCode, result.Limit, signal = report.ExitCode, report.Limit, syscall.Signal(report.Signal)
		result.CPUTime, result.MaxMemory, result.Enforced.Landlock = report.CPUTime, report.MaxRSS, report.Landlock
	}
	killedAtLimit := result.Limit != ""
	if p.group != nil {
		if peak := p.group.PeakMemory(); peak > 0 {
			result.MaxMemory, result.MemoryFromCgroup = peak, true
		}
		if p.group.OutOfMemory() {
			result.Limit, killedAtLimit = LimitMemory, true
		} else if !killedAtLimit && p.group.OutOfTasks() {
			result.Limit = LimitThreads
		}
	}
	interrupted := result.TimedOut || result.Stopped
	switch {
	case report == nil && result.Limit == "" && !interrupted:
		return diagnose(p.complaints.String(), p.cmd.ProcessState)
	case killedAtLimit:
		// Also when only a child was hit: the work was not done.
		signal = syscall.SIGKILL
	case interrupted && result.ExitCode == 0:
		signal = syscall.SIGTERM
	}
	if signal != 0 {
		result.Signal, result.ExitCode = int(signal), 128+int(signal)
	}
	return nil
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
