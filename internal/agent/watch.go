package agent

import (
	"cmp"
	"context"
	"io"
	"path/filepath"
	"sync"
	"time"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/sandbox/capture"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// lingerFor is how long a CLI may take to exit after its final event, or after the gateway
// has closed.
const lingerFor = 5 * time.Second

// watcher follows one run of a CLI.
type watcher struct {
	adapter *Adapter
	request *Request
	turn    *turn
	traffic *traffic
	// named is told the conversation's id as soon as there is one.
	named func(id string)

	stop   context.CancelFunc
	linger *time.Timer
	shown  struct {
		activity string
		tokens   int64
	}
}

// watch runs the CLI, reading its events into the turn as they come. It also returns the
// output that was no event.
func (r *Runner) watch(ctx context.Context, w *watcher, spec sandbox.Spec) (_ *Result, stray string, _ error) {
	running, stop := context.WithCancel(ctx)
	w.stop = stop
	var guard sync.WaitGroup
	stalled := false
	guard.Go(func() { stalled = w.guard(running) })

	events, name := &lines{event: w.event}, "transcript.jsonl"
	var reader io.Writer = events
	if w.adapter.readText != nil {
		reader, name = w.turn, "transcript.txt"
	}
	stdout := capture.NewLog(filepath.Join(w.request.OutputDir, name), r.redactor, reader)
	stderr := capture.New(filepath.Join(w.request.OutputDir, "stderr"), r.redactor)
	spec.Stdout, spec.Stderr = io.MultiWriter(w.traffic, stdout), io.MultiWriter(w.traffic, stderr)

	process, err := r.sandbox.Run(running, spec)
	stop()
	guard.Wait()
	transcript, stdoutErr := stdout.Finish()
	complaints, stderrErr := stderr.Finish()
	if events.flush(); w.linger != nil {
		w.linger.Stop()
	}
	if err := cmp.Or(err, stdoutErr, stderrErr); err != nil {
		return nil, "", err
	}
	if w.turn.stalled = stalled; w.adapter.readText != nil {
		w.adapter.readText(w.turn.pieces.String(), w.turn)
		w.turn.final = w.turn.final && !process.Stopped && !process.TimedOut // only its exit ends its text
	}
	w.tellEnd()
	return &Result{Process: process, Stderr: complaints, Transcript: transcript.File}, events.stray.String(), nil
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
			return true
		case <-running.Done():
			return false
		case <-w.traffic.halted: // it may save its conversation
			select {
			case <-time.After(lingerFor):
			case <-running.Done():
			}
			return false
		}
	}
}

func (w *watcher) event(event *value.Object) {
	t, req := w.turn, w.request
	id := t.sessionID
	t.events++
	if w.adapter.read(event, t); req.Event != nil {
		req.Event(event)
	}
	if w.tellEvent(event); id == "" && t.sessionID != "" {
		w.named(t.sessionID)
	}
	switch {
	case t.hopeless:
		w.stop()
	case t.final && w.linger == nil:
		w.linger = time.AfterFunc(lingerFor, w.stop)
	case !t.final && w.linger != nil:
		w.linger.Stop()
		w.linger = nil
	}
	if tokens := max(t.liveTokens, w.traffic.tokensSoFar()); req.Progress != nil && (w.shown.activity != t.activity || w.shown.tokens != tokens) {
		w.shown.activity, w.shown.tokens = t.activity, tokens
		req.Progress(t.activity, tokens)
	}
}
