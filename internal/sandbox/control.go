package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/nightherd-dev/nightherd/internal/panics"
	"github.com/nightherd-dev/nightherd/internal/sandbox/supervisor"
)

const (
	// reportTimeout is how long after its grace period a supervisor may take to report before it is
	// killed. It is also how long the streams may stay open after the report.
	reportTimeout = 6 * time.Second

	// Under cgroup v1 the kernel kills only a part of a step that is out of memory. These bound how soon
	// the rest ends, which is after a quarter of the time that the step has run.
	shortestMemoryPoll = 50 * time.Millisecond
	longestMemoryPoll  = time.Second
)

// finish sends the plan, carries the streams, and waits until the step has ended.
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
	helpers.Go(func() { reported <- p.exchangeMessages(serving, planned, &helpers) })

	result := &Result{Enforced: p.enforced, shown: p.shown}
	limitReached, stopWatching := p.watchLimits(serving)
	report, outputErr := p.await(ctx, spec.Timeout, result, events{planned, reported, lost, limitReached})
	stopWatching()
	if report == nil {
		_ = p.cmd.Process.Kill() // it has probably ended
		<-p.exited
	}
	// A process that could not be killed may hold the streams open.
	_ = p.stdout.SetReadDeadline(time.Now().Add(reportTimeout))
	_ = p.stderr.SetReadDeadline(time.Now().Add(reportTimeout))
	drains.Wait()
	close(lost)
	if outputErr == nil {
		outputErr = <-lost
	}
	if outputErr != nil {
		return nil, fmt.Errorf("keep the step's output: %w", outputErr)
	}
	result.Duration = time.Since(started)
	if result.Limit == "" && p.disks.overQuota(ctx) { // It may have ended between two polls.
		result.Limit = LimitQuota
	}
	if err := p.conclude(result, report); err != nil {
		return nil, err
	}
	return result, nil
}

// drain copies one of the command's streams to its end, and sends an error to lost if it cannot.
func drain(to io.Writer, from *os.File, lost chan<- error) {
	if to == nil {
		to = io.Discard
	}
	// The writer may be a parser, and a step can print anything.
	err := panics.Catch(func() error {
		_, err := io.Copy(to, from)
		return err
	})
	if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		lost <- err
	}
}

// exchangeMessages sends the plan, serves the listeners that come back and waits for
// the report. It returns nil if the supervisor never ran or did not live to
// give one.
func (p *process) exchangeMessages(ctx context.Context, planned chan<- struct{}, helpers *sync.WaitGroup) *supervisor.Report {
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
		listeners = append(listeners, l)
		err = errors.Join(err, listenErr, f.Close())
	}
	return listeners, err
}

// watchLimits watches the limits that the engine enforces from outside, and sends each that is
// reached. The caller must call stop.
func (p *process) watchLimits(ctx context.Context) (_ <-chan string, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	watches := []func(context.Context) string{p.disks.await, p.awaitOutOfMemory}
	reached := make(chan string, len(watches))
	var watching sync.WaitGroup
	for _, watch := range watches {
		watching.Go(func() {
			if limit := watch(ctx); limit != "" {
				reached <- limit
			}
		})
	}
	return reached, func() {
		cancel()
		watching.Wait()
	}
}

// awaitOutOfMemory returns [LimitMemory] once the kernel has killed a part of the step. It returns ""
// when ctx ends, or at once if that cannot happen.
func (p *process) awaitOutOfMemory(ctx context.Context) string {
	if p.group == nil || !p.group.MayKillInPart() {
		return ""
	}
	started := time.Now()
	for {
		select {
		case <-ctx.Done():
			return ""
		case <-time.After(min(max(time.Since(started)/4, shortestMemoryPoll), longestMemoryPoll)):
		}
		if p.group.OutOfMemory() {
			return LimitMemory
		}
	}
}

// events are what happens to a running step.
type events struct {
	planned      <-chan struct{} // closed once the plan has been sent
	reported     <-chan *supervisor.Report
	lost         <-chan error // its output cannot be kept
	limitReached <-chan string
}

// await waits for the supervisor's report. Meanwhile it ends the step if its time is up, ctx ends,
// its output cannot be kept, or it has reached a limit. The report is nil if none came.
func (p *process) await(ctx context.Context, timeout time.Duration, result *Result, on events) (_ *supervisor.Report, outputErr error) {
	var deadline, giveUp <-chan time.Time
	if timeout > 0 {
		deadline = time.After(timeout)
	}
	done := ctx.Done()
	stop := func(order byte) {
		deadline = nil
		done = nil
		if giveUp == nil {
			giveUp = time.After(supervisor.Grace + reportTimeout)
		}
		select {
		case <-on.planned:
			_, _ = p.control.Write([]byte{order}) // it may be reporting already
		case <-time.After(supervisor.Grace):
			giveUp = time.After(0)
		}
	}
	for {
		select {
		case report := <-on.reported:
			return report, outputErr
		case <-giveUp:
			return nil, outputErr
		case <-deadline:
			result.TimedOut = true
			stop(supervisor.Terminate)
		case <-done:
			result.Stopped = true
			stop(supervisor.Terminate)
		case outputErr = <-on.lost:
			stop(supervisor.Kill)
		case result.Limit = <-on.limitReached:
			stop(supervisor.Kill)
		}
	}
}

// conclude completes result from the report, which may be nil, and from the cgroup's counters.
func (p *process) conclude(result *Result, report *supervisor.Report) error {
	result.Refused = p.network.refused()
	signal := syscall.SIGKILL // This is what ended a step that has no report.
	if report != nil {
		if report.Failure != "" {
			return errors.New(report.Failure)
		}
		signal = syscall.Signal(report.Signal)
		result.ExitCode = report.ExitCode
		result.Limit = cmp.Or(result.Limit, report.Limit)
		result.CPUTime = report.CPUTime
		result.MaxMemory = report.MaxRSS
		result.Enforced.Landlock = report.Landlock
	}
	killedAtLimit := p.readCounters(result)
	interrupted := result.TimedOut || result.Stopped
	switch {
	case report == nil && result.Limit == "" && !interrupted:
		return diagnose(p.ownStderr.String(), p.cmd.ProcessState)
	case killedAtLimit:
		// This holds also when only a child was killed, since the work was not done.
		signal = syscall.SIGKILL
	case interrupted && result.ExitCode == 0:
		signal = syscall.SIGTERM
	}
	if signal != 0 {
		result.Signal = int(signal)
		result.ExitCode = 128 + int(signal)
	}
	return nil
}

// readCounters adds what the cgroup has counted to result. It reports whether a process was killed
// for a limit, by the kernel, the supervisor or the engine. Running out of threads kills none.
func (p *process) readCounters(result *Result) (killedAtLimit bool) {
	killedAtLimit = result.Limit != ""
	if p.group == nil {
		return killedAtLimit
	}
	if peak := p.group.PeakMemory(); peak > 0 {
		result.MaxMemory = peak
		result.MemoryFromCgroup = true
	}
	if p.group.OutOfMemory() {
		result.Limit = LimitMemory
		return true
	}
	if !killedAtLimit && p.group.OutOfTasks() {
		result.Limit = LimitThreads
	}
	return killedAtLimit
}
