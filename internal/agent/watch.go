package agent

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/sandbox/capture"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// lingerFor is how long a CLI may take to exit after its final event, or after the gateway
// has closed.
const lingerFor = 5 * time.Second

// phase is how far a CLI has got with its turn.
type phase int

const (
	phaseWorking  phase = iota
	phaseWaiting        // It has answered, but a background command may yet wake it.
	phaseFinished       // It has answered, and should exit.
)

func (t *turn) phase() phase {
	switch {
	case !t.final:
		return phaseWorking
	case !t.failed && len(t.background) > 0:
		return phaseWaiting
	}
	return phaseFinished
}

// watcher follows one run of a CLI, and stops the CLI when there is no point in waiting for it.
type watcher struct {
	adapter *Adapter
	request *Request
	turn    *turn
	traffic *traffic
	// named is told the conversation's id as soon as there is one.
	named func(id string)

	started time.Time
	stop    context.CancelFunc
	phase   phase
	// timer stops the CLI if it stays in its phase for too long.
	timer *time.Timer
	// awaited holds the background commands while the phase is phaseWaiting, and stopped holds
	// them if that wait ran out. Other goroutines use both.
	awaited, stopped atomic.Pointer[[]string]
	// shown is the progress that was last reported.
	shown struct {
		activity string
		tokens   int64
	}
}

// watch runs the CLI, and reads its events into the turn as they come. It also returns the
// output that was not an event.
func (r *Runner) watch(ctx context.Context, w *watcher, spec sandbox.Spec) (_ *Result, stray string, _ error) {
	running, stop := context.WithCancel(ctx)
	w.stop = stop
	w.started = time.Now()
	var guard sync.WaitGroup
	stalled := false
	guard.Go(func() { stalled = w.guard(running) })

	events := &eventReader{onEvent: w.event}
	var reader io.Writer = events
	transcriptName := "transcript.jsonl"
	if w.adapter.readText != nil {
		reader = w.turn
		transcriptName = "transcript.txt"
	}
	stdout := capture.NewLog(filepath.Join(w.request.OutputDir, transcriptName), w.request.Redactor, reader)
	stderr := capture.New(filepath.Join(w.request.OutputDir, "stderr"), w.request.Redactor, nil)
	spec.Stdout = io.MultiWriter(w.traffic, stdout)
	spec.Stderr = io.MultiWriter(w.traffic, stderr)

	process, runErr := r.sandbox.Run(running, spec)
	stop()
	guard.Wait()
	transcript, stdoutErr := stdout.Finish()
	errorOutput, stderrErr := stderr.Finish()
	events.flush()
	w.stopTimer()
	if runErr != nil {
		return nil, "", runErr
	}
	if err := errors.Join(stdoutErr, stderrErr); err != nil {
		return nil, "", err
	}

	w.turn.stalled = stalled
	if w.adapter.readText != nil {
		w.adapter.readText(w.turn.pieces.String(), w.turn)
		// Prose has no final event. It is complete only if the CLI exited by itself.
		w.turn.final = w.turn.final && !process.Stopped && !process.TimedOut
	}
	w.recordAnswer()
	result := &Result{Process: process, Stderr: errorOutput, Transcript: transcript.File}
	if commands := w.stopped.Load(); commands != nil {
		result.stoppedCommands = *commands
	}
	return result, events.stray.String(), nil
}

// guard stops a CLI whose gateway has closed, and one that has stalled.
func (w *watcher) guard(running context.Context) (stalled bool) {
	defer w.stop()
	for {
		var idle <-chan time.Time
		if w.request.IdleTimeout > 0 {
			idle = time.After(w.request.IdleTimeout)
		}
		select {
		case <-w.traffic.pulse:
		case <-idle:
			if w.awaited.Load() == nil { // Waiting for a background command is silent.
				return true
			}
		case <-running.Done():
			return false
		case <-w.traffic.halted:
			// The CLI gets a moment to save its conversation.
			select {
			case <-time.After(lingerFor):
			case <-running.Done():
			}
			return false
		}
	}
}

// event handles one of the CLI's events.
func (w *watcher) event(event *value.Object) {
	t := w.turn
	hadID := t.sessionID != ""
	t.events++
	w.adapter.read(event, t)
	if w.request.Event != nil {
		w.request.Event(event)
	}
	w.recordEvent(event)
	if !hadID && t.sessionID != "" {
		w.named(t.sessionID)
	}
	if t.aborted {
		w.stop()
	}
	w.followPhase()
	w.reportProgress()
}

// followPhase sets the timer whenever the turn enters another phase.
func (w *watcher) followPhase() {
	phase := w.turn.phase()
	if phase == phaseWaiting {
		w.awaited.Store(new(w.turn.background))
	} else {
		w.awaited.Store(nil)
	}
	if phase == w.phase {
		return
	}
	w.phase = phase
	w.stopTimer()
	switch {
	case phase == phaseFinished:
		w.timer = time.AfterFunc(lingerFor, w.stop)
	case phase == phaseWaiting && w.request.Timeout > 0:
		left := w.request.Timeout - time.Since(w.started)
		w.timer = time.AfterFunc(backgroundWait(left), w.stopWaiting)
	}
}

func (w *watcher) stopWaiting() {
	if commands := w.awaited.Load(); commands != nil {
		w.stopped.Store(commands)
		w.stop()
	}
}

func (w *watcher) stopTimer() {
	if w.timer != nil {
		w.timer.Stop()
	}
}

func (w *watcher) reportProgress() {
	activity := w.turn.activity
	if w.phase == phaseWaiting {
		activity = "waiting for a background command: " + w.turn.background[0]
	}
	tokens := max(w.turn.liveTokens, w.traffic.tokensSoFar())
	if activity == w.shown.activity && tokens == w.shown.tokens {
		return
	}
	w.shown.activity = activity
	w.shown.tokens = tokens
	if w.request.Progress != nil {
		w.request.Progress(activity, tokens)
	}
}
