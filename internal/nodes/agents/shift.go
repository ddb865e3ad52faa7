package agents

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/node/transcript"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const (
	// defaultLimitWait covers the vendors' weekly limits.
	defaultLimitWait = 7 * 24 * time.Hour
	// limitPoll is how long a limit is left alone that names no end, or outlasts the one it named.
	limitPoll = 15 * time.Minute

	// The task is repeated, since the conversation may have been cut off before it was saved.
	goOn     = "Your work on the task below was interrupted. Check what is done already, and finish it.\n\n"
	takeOver = "Another agent was stopped partway through the task below. Check what is done already, and finish it.\n\n"
)

// shift is the work on one item, across agents, pauses and crashes.
type shift struct {
	runner     *agent.Runner
	call       *node.Call
	item       int
	candidates []candidate
	maxWait    time.Duration

	// The rest is noted in the checkpoint. current is the candidate to begin with, sessions has
	// the unfinished conversation of each CLI, and since is when the first pause began.
	current  int
	sessions *value.Object
	begun    bool // some agent has worked on it
	since    time.Time
	pauses   int
}

func (s *shift) key() string { return fmt.Sprint("agent.", s.item) }

func (s *shift) recall() {
	o, _ := s.call.Checkpoint.Noted(s.key()).(*value.Object)
	noted := node.Args{Object: o}
	s.current, s.sessions, s.begun = noted.Int("current"), noted.Nested("sessions").Clone(), noted.Bool("begun")
	if s.pauses = noted.Int("pauses"); s.pauses > 0 {
		s.since = time.UnixMilli(int64(noted.Float("since")))
	}
}

func (s *shift) note(ctx context.Context) error {
	return s.call.Checkpoint.Note(ctx, s.key(), value.NewObject(
		"current", value.Int(s.current), "sessions", s.sessions.Clone(), "begun", s.begun, "since", value.Int(s.since.UnixMilli()), "pauses", value.Int(s.pauses)))
}

// work gives the turn to one candidate after another until one can take it. If all are at
// a limit, it returns a pause that lasts until the first of those ends.
func (s *shift) work(ctx context.Context, dir string) (*agent.Adapter, *agent.Result, error) {
	s.recall()
	var first *agent.Result
	var pause node.Pause
	start, wake := s.current%len(s.candidates), 0
	for n := range s.candidates {
		s.current = (start + n) % len(s.candidates)
		a := s.candidates[s.current].adapter
		if n > 0 {
			dir = filepath.Join(dir, "fallback")
		}
		r, err := s.turn(ctx, dir)
		if err != nil {
			return nil, nil, err
		}
		// A spare agent that cannot sign in is no reason to give up on the others.
		if r.Kind != agent.KindRateLimit && r.Kind != agent.KindCredit && (n == 0 || r.Kind != agent.KindAuth) {
			return a, r, s.settle(ctx, r)
		}
		if until := s.nextTry(r.Limit); !until.IsZero() && (pause.Until.IsZero() || until.Before(pause.Until)) {
			detail := fmt.Sprintf("waiting for %s's usage limit to reset", a.Title)
			pause = node.Pause{Reason: node.WaitForUsageLimit, Until: until, Detail: detail}
			wake = s.current
		}
		if len(s.candidates) > 1 {
			s.call.Warn("%s", r.Problem)
		}
		first = cmp.Or(first, r)
		first.Usage, first.Cost, s.begun = r.Usage, r.Cost, s.begun || r.Usage != nil
	}
	if pause.Until.IsZero() {
		s.current, s.pauses = 0, 0
		return s.candidates[start].adapter, first, s.note(ctx)
	}
	s.current, s.since, s.pauses = wake, cmp.Or(s.since, time.Now()), s.pauses+1
	return nil, nil, cmp.Or[error](s.note(ctx), &pause)
}

// settle has the next try start afresh after a failure that lay in the conversation, and
// go on after one that lay in the account.
func (s *shift) settle(ctx context.Context, r *agent.Result) error {
	if r.Kind == "" || r.Kind == agent.KindAuth || r.Kind == agent.KindBudget {
		return nil
	}
	s.current, s.sessions, s.begun, s.pauses = 0, &value.Object{}, false, 0
	return s.note(ctx)
}

// nextTry returns when to try again at a limit, or zero if that is not worth waiting for.
func (s *shift) nextTry(limit agent.Limit) time.Time {
	now := time.Now()
	until := limit.Reset
	if until.IsZero() {
		if !limit.Lasting {
			return time.Time{}
		}
		until = now.Add(limitPoll)
	}
	if soonest := now.Add(min(limitPoll, time.Second<<min(2*s.pauses, 10))); until.Before(soonest) {
		until = soonest
	}
	if until.Sub(cmp.Or(s.since, now)) > s.maxWait {
		return time.Time{}
	}
	return until
}

// turn runs the current candidate, in the conversation that it left unfinished if it can.
func (s *shift) turn(ctx context.Context, dir string) (*agent.Result, error) {
	a, req := s.candidates[s.current].adapter, s.candidates[s.current].request
	req.OutputDir, req.Warn = dir, s.call.Warn
	req.Progress = func(activity string, tokens int64) {
		s.call.Report(node.Event{Kind: node.Activity, Item: s.item, Text: activity, Tokens: tokens})
	}
	req.Tell = func(part transcript.Part) { s.call.Tell(s.item, part) }
	req.Started = func(id string) {
		s.sessions.Set(a.Binary, id)
		if err := s.note(ctx); err != nil && ctx.Err() == nil {
			s.call.Warn("after a crash this conversation would start again: %v", err)
		}
	}
	run := func(req agent.Request) (*agent.Result, error) {
		req.Tell(transcript.Part{Kind: transcript.Prompt, Text: req.Prompt})
		r, err := s.runner.Turn(ctx, a, req)
		if err == nil && r.Process != nil {
			used := fmt.Sprintf("%s used %.1f s of CPU and %d MiB of memory", a.Title, r.Process.CPUTime.Seconds(), r.Process.MaxMemory>>20)
			req.Tell(transcript.Part{Kind: transcript.Resources, Text: used})
		}
		if err == nil && r.Usage != nil {
			req.Progress("", r.Usage.Total())
		}
		return r, isolation.Failure(err)
	}

	if id := value.Text(s.sessions.Get(a.Binary)); id != "" {
		again := req
		again.SessionID, again.Prompt, again.OutputDir = id, goOn+req.Prompt, filepath.Join(dir, "continued")
		if r, err := run(again); err != nil || r.Kind != agent.KindSession {
			return r, err
		}
		s.call.Warn("%s did not save the interrupted conversation on this machine, so it starts again", a.Binary)
	} else if s.begun {
		req.Prompt = takeOver + req.Prompt
	}
	return run(req)
}
