package agents

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/agent/hold"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/node/transcript"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/security/guard"
)

// These go before the task, or in its place, when a turn is not the first for its item.
const (
	// The task is repeated, since the conversation may have been cut off before it was saved.
	continuePrompt = "Your work on the task below was interrupted. Check what is done already, and finish it.\n\n"
	// A vendor may refuse hundreds of turns in a row. Repeating the task in each would fill the model's context.
	shortContinuePrompt = "Go on with the task above."
	takeOverPrompt      = "Another agent was stopped partway through the task below. Check what is done already, and finish it.\n\n"
)

// turnRunner is the part of [agent.Runner] that an item needs.
type turnRunner interface {
	Turn(context.Context, *agent.Adapter, agent.Request) (*agent.Result, error)
	Holds() (hold.Store, error)
}

// itemRun is the work on one input item. It may take several turns, by several agents, with pauses and
// crashes between them.
type itemRun struct {
	runner     turnRunner
	call       *node.Call
	item       int
	candidates []candidate
	// maxWait bounds all the item's waiting for usage limits and holds.
	maxWait time.Duration

	state itemState
	holds *itemHolds
}

// stop records that a vendor has kept one candidate from finishing.
type stop struct {
	candidate int
	result    *agent.Result
}

// run gives the turn to one candidate after another, until one can take it. If none can, but waiting
// may help, it returns a [*node.Pause].
func (r *itemRun) run(ctx context.Context, dir string) (*agent.Adapter, *agent.Result, error) {
	r.state = loadItemState(r.call, r.item)
	var err error
	if r.holds, err = r.loadHolds(ctx); err != nil {
		return nil, nil, err
	}

	var stops []stop
	first := r.state.candidate % len(r.candidates)
	for tried := range r.candidates {
		r.state.candidate = (first + tried) % len(r.candidates)
		if tried > 0 {
			dir = filepath.Join(dir, "fallback")
		}
		c := r.candidates[r.state.candidate]
		isSpare := tried > 0 || r.state.candidate > 0
		result, err := r.try(ctx, c, dir)
		if refusal, refused := errors.AsType[agent.AccessError](err); refused && isSpare {
			result = &agent.Result{Kind: agent.KindAuth, Problem: fmt.Sprintf("%s was not started: %v", c.adapter.Binary, refusal)}
			err = nil
		}
		if err != nil {
			return nil, nil, err
		}

		fallsBack := allowsFallback(result.Kind, isSpare)
		if !fallsBack && !r.holds.waitsFor(c, result) {
			return c.adapter, result, r.finish(ctx, result)
		}
		stops = append(stops, stop{r.state.candidate, result})
		r.state.begun = r.state.begun || result.Usage != nil
		if !fallsBack {
			break
		}
		if len(r.candidates) > 1 {
			r.call.Warn("%s", result.Problem)
		}
	}
	return r.waitOrFail(ctx, stops)
}

// allowsFallback reports whether the next candidate should take the turn after a failure. If the step's own
// agent cannot start, that is for a person to mend. A spare agent that cannot is no reason to give up on the others.
func allowsFallback(kind agent.ErrorKind, isSpare bool) bool {
	cannotStart := kind == agent.KindAuth || kind == agent.KindVersionMismatch
	return kind == agent.KindRateLimit || kind == agent.KindCredit || cannotStart && isSpare
}

// try runs a candidate, unless its account is on hold.
func (r *itemRun) try(ctx context.Context, c candidate, dir string) (*agent.Result, error) {
	if refusal := r.holds.standingRefusal(c); refusal != nil {
		return refusal, nil
	}
	result, err := r.continueOrStart(ctx, c, dir)
	if err != nil {
		return nil, err
	}
	if result.Kind == "" || result.Kind == agent.KindRateLimit {
		r.holds.accepted(ctx, c)
	}
	return result, nil
}

// finish prepares for a retry or a resume, if the item has failed. After a failure that lay in the account
// or the budget, the conversation goes on. After any other, the next try starts afresh.
func (r *itemRun) finish(ctx context.Context, result *agent.Result) error {
	r.holds.leaveAll(ctx)
	if result.Kind == "" || result.Kind == agent.KindAuth || result.Kind == agent.KindBudget {
		return nil
	}
	r.state.reset()
	return r.state.save(ctx)
}

// continueOrStart runs a turn in the conversation that the candidate has left unfinished, or else in a new one.
func (r *itemRun) continueOrStart(ctx context.Context, c candidate, dir string) (*agent.Result, error) {
	c.request.OutputDir = dir
	if session := r.state.session(c.adapter); session != "" {
		result, err := r.continueConversation(ctx, c, session)
		if err != nil || result.Kind != agent.KindSession {
			return result, err
		}
		r.call.Warn("%s did not save the interrupted conversation on this machine, so it starts again", c.adapter.Binary)
		return r.turn(ctx, c)
	}
	if r.state.begun {
		c.request.Prompt = takeOverPrompt + c.request.Prompt
	}
	return r.turn(ctx, c)
}

func (r *itemRun) continueConversation(ctx context.Context, c candidate, session string) (*agent.Result, error) {
	c.request.SessionID = session
	c.request.OutputDir = filepath.Join(c.request.OutputDir, "continued")
	c.request.Prompt = continuePrompt + c.request.Prompt
	if r.state.reminded.Get(c.adapter.Binary) == session {
		c.request.Prompt = shortContinuePrompt
	}

	result, err := r.turn(ctx, c)
	if err != nil {
		return nil, err
	}
	vendorRefused := result.Kind == agent.KindRateLimit || result.AccountRefused
	if vendorRefused && result.SessionID == session && c.adapter.SavesPrompts {
		r.state.reminded.Set(c.adapter.Binary, session)
	}
	return result, nil
}

// turn runs one turn, and reports its progress and its conversation to the execution's log.
func (r *itemRun) turn(ctx context.Context, c candidate) (*agent.Result, error) {
	if err := r.call.Night.CheckTime(time.Now()); err != nil {
		return nil, guard.Refuse(err)
	}
	req := c.request
	req.ByHand = !r.holds.queued
	req.Warn = r.call.Warn
	req.Progress = func(activity string, tokens int64) {
		r.reportActivity(activity, tokens)
		if tokens > 0 {
			r.holds.accepted(ctx, c)
		}
	}
	req.OnPart = func(part transcript.Part) {
		r.call.ReportTranscript(r.item, part)
		if part.Kind == transcript.Call {
			r.holds.accepted(ctx, c)
		}
	}
	req.Started = func(session string) {
		r.state.sessions.Set(c.adapter.Binary, session)
		if err := r.state.save(ctx); err != nil && ctx.Err() == nil {
			r.call.Warn("after a crash this conversation would start again: %v", err)
		}
	}

	req.OnPart(transcript.Part{Kind: transcript.Prompt, Text: req.Prompt})
	result, err := r.runner.Turn(ctx, c.adapter, req)
	if err != nil {
		return nil, isolation.Failure(err)
	}
	if p := result.Process; p != nil {
		used := fmt.Sprintf("%s used %.1f s of CPU and %d MiB of memory", c.adapter.Title, p.CPUTime.Seconds(), p.MaxMemory>>20)
		req.OnPart(transcript.Part{Kind: transcript.Resources, Text: used})
	}
	if result.Usage != nil {
		r.reportActivity("", result.Usage.Total())
	}
	return result, nil
}

func (r *itemRun) reportActivity(activity string, tokens int64) {
	r.call.Report(node.Event{Kind: node.Activity, Item: r.item, Text: activity, Tokens: tokens})
}
