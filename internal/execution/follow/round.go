package follow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/definition"
	"github.com/nightherd-dev/nightherd/internal/execution/followup"
	"github.com/nightherd-dev/nightherd/internal/execution/service"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// freshFiles follows each task but a merge's. The agent may remember changes that did not pass.
const freshFiles = "\n\nThe files are those of the branch as it is now, with anybody's commits. What was never pushed is gone."

// ErrLimit is the error for work that the rounds or the budget no longer allow.
var ErrLimit = errors.New("the limit is reached")

// RoundError is the error for a round that has not come to an end. The next look goes on with it, or tries anew.
type RoundError struct {
	// Execution has failed, or is waiting.
	Execution execution.Execution
}

func (e *RoundError) Error() string {
	return fmt.Sprintf("the round in execution %s has stopped: %s", e.Execution.ID, e.Execution.Detail)
}

// runRound begins a round, if the limits allow that, and brings it as far as it can go now.
func (s *sight) runRound(ctx context.Context, w *work) error {
	if err := s.checkLimits(ctx); err != nil {
		return err
	}
	w.Execution = service.NewID()
	s.record.Round = &w.round
	if err := s.save(ctx); err != nil {
		return err
	}
	title, _, _ := strings.Cut(w.task, "\n")
	s.logf("Round %d of at most %d: %s (execution %s)", s.record.Rounds+1, s.record.maxRounds(), title, execution.ShortID(w.Execution))
	outcome, err := s.runOrResume(ctx, w.Execution, func() (service.Request, error) { return s.roundRequest(ctx, w) })
	if err != nil {
		return err
	}
	return s.conclude(ctx, outcome.Execution)
}

// resumeRound goes on with the round that an earlier look has left.
func (s *sight) resumeRound(ctx context.Context) error {
	e, err := s.Executions.Get(ctx, s.record.Round.Execution)
	if errors.Is(err, store.ErrNotFound) {
		// The crash came before the execution was stored, so the work is simply found again.
		s.record.Round = nil
		return s.save(ctx)
	}
	if err != nil {
		return err
	}
	if s.record.Round.IsOver && e.Status.Ended() {
		r, err := s.readResult(ctx, e)
		if err != nil {
			return err
		}
		return s.finishRound(ctx, r)
	}
	outcome, err := s.resume(ctx, e)
	if err != nil {
		return err
	}
	return s.conclude(ctx, outcome.Execution)
}

func (s *sight) checkLimits(ctx context.Context) error {
	r := &s.record
	var reason, flag string
	switch {
	case r.Rounds >= r.maxRounds():
		reason = fmt.Sprintf("the pull request has had all its rounds (%d)", r.maxRounds())
		flag = "--rounds"
	case r.budgetUSD() > 0 && r.budgetUSD()-r.SpentUSD < budget.MinUSD:
		reason = fmt.Sprintf("the pull request's budget of %s is spent", budget.Dollars(r.budgetUSD()))
		flag = "--budget"
	default:
		return nil
	}
	text := fmt.Sprintf("nightherd has stopped, because %s. To go on, run `nightherd follow` with a higher `%s`.", reason, flag)
	if err := s.comment(ctx, reason, text, nil); err != nil {
		return err
	}
	return fmt.Errorf("%w: %s; to go on, give a higher %s", ErrLimit, reason, flag)
}

func (s *sight) roundRequest(ctx context.Context, w *work) (service.Request, error) {
	task := w.task
	if !w.mergesBase {
		task += freshFiles
	}
	in := s.earlier.OnPullRequest(s.Agents, task, s.pull.Branch, s.pull.Base)
	in.FollowUp.Merge = w.mergesBase
	item := in.Item()
	item.Delete("title")
	item.Set("protect", value.Strings(slices.Concat(value.Each(item.Get("protect"), value.Text), w.protect)))

	settings := s.earlier.Settings
	settings.BudgetUSD = max(0, s.record.budgetUSD()-s.record.SpentUSD)
	return s.newRequest(ctx, shipped.Fix, settings, item)
}

func (f *Follower) newRequest(ctx context.Context, name string, settings shipped.Settings, input *value.Object) (service.Request, error) {
	content, err := shipped.Document(name, settings)
	if err != nil {
		return service.Request{}, err
	}
	w := f.Loader.Load(definition.Source{File: filepath.Join(string(f.Dir), "shipped", name+".json"), Document: content})
	if err := w.Err(); err != nil {
		return service.Request{}, fmt.Errorf("load the workflow %s: %w", name, err)
	}
	return f.Executions.NewRequest(ctx, execution.FromCommandLine, w, []value.Item{{JSON: input}})
}

// runOrResume brings the execution with an id as far as it can go now. If there is none, it makes one of the request.
func (f *Follower) runOrResume(ctx context.Context, id string, newRequest func() (service.Request, error)) (execution.Outcome, error) {
	e, err := f.Executions.Get(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		request, err := newRequest()
		if err != nil {
			return execution.Outcome{}, err
		}
		request.ID = id
		return f.Show(ctx, func(ctx context.Context, o service.Options) (execution.Outcome, error) {
			return f.Executions.Run(ctx, request, o)
		})
	}
	if err != nil {
		return execution.Outcome{}, err
	}
	return f.resume(ctx, e)
}

func (f *Follower) resume(ctx context.Context, e execution.Execution) (execution.Outcome, error) {
	if hasVerdict(e) {
		return execution.Outcome{Execution: e}, nil
	}
	f.logf("Going on with execution %s", execution.ShortID(e.ID))
	resume := f.Executions.Resume
	if e.Status == execution.Running {
		resume = f.Executions.ResumeWhenDue // A server, or a person, has resumed it first.
	}
	return f.Show(ctx, func(ctx context.Context, o service.Options) (execution.Outcome, error) { return resume(ctx, e, o) })
}

// hasVerdict reports whether an execution of fix or verify has reached the end of its workflow, whatever the verdict.
func hasVerdict(e execution.Execution) bool {
	return e.Status == execution.Success || e.Status == execution.Error && e.Step == shipped.GiveUpNode
}

// conclude decides what becomes of the round, now that its execution has stopped.
func (s *sight) conclude(ctx context.Context, e execution.Execution) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if !e.Status.Ended() {
		return &RoundError{Execution: e}
	}
	r, err := s.readResult(ctx, e)
	if err != nil {
		return err
	}
	switch {
	case e.Status == execution.Cancelled || hasVerdict(e) && !r.wasCutShort():
		return s.finishRound(ctx, r)
	case !hasVerdict(e) && strings.Contains(e.Detail, workspace.ErrBranchMoved.Error()):
		s.logf("Somebody has pushed to %s meanwhile, so the round's change is dropped.", s.pull.Branch)
		return s.retire(ctx, r)
	}
	s.record.Errors++
	if s.record.Errors >= maxErrors {
		s.logf("warning: %v", &RoundError{Execution: e})
		return s.finishRound(ctx, r)
	}
	// Paid work is resumed. Otherwise a fresh start loses nothing, and sees whatever the user has mended since.
	if r.hadTurn && !hasVerdict(e) {
		return cmp.Or[error](s.save(ctx), &RoundError{Execution: e})
	}
	return cmp.Or[error](s.retire(ctx, r), &RoundError{Execution: e})
}

// result is what a round has come to.
type result struct {
	execution.Execution
	// commit is "" unless one was pushed. verdict is "" unless a change was judged.
	commit, verdict string
	// answer and evidence may be published.
	answer, evidence string
	// errorKind is set if the agent's last turn was cut off.
	errorKind agent.ErrorKind
	hadTurn   bool
	spent     budget.Total
	// check is the one that it has run, which may have been found in the files.
	sessionID, check string
}

// wasCutShort reports whether the agent was stopped for a reason that may pass, so that its verdict says nothing of the task.
func (r result) wasCutShort() bool {
	return r.commit == "" && r.errorKind != "" && r.errorKind != agent.KindTimeout
}

func (f *Follower) readResult(ctx context.Context, e execution.Execution) (result, error) {
	report, err := f.Executions.Report(ctx, e.ID)
	if err != nil {
		return result{}, err
	}
	judged := report.LastItemWith("verdict", "change")
	r := result{
		Execution: e,
		commit:    report.LastItemWith("branch", "commit", "pushed").String("commit"),
		verdict:   judged.String("verdict"),
		answer:    judged.String("public_answer"),
		evidence:  judged.String("evidence"),
		errorKind: agent.ErrorKind(judged.String("error_kind")),
	}
	if r.spent, err = f.spentBy(ctx, e.ID); err != nil {
		return r, err
	}
	r.hadTurn = r.spent.Total() > 0 || r.verdict != "" && r.errorKind == ""
	earlier, err := followup.Read(ctx, f.Executions, e.ID)
	if errors.Is(err, followup.ErrNoFix) {
		return r, nil
	}
	if err != nil {
		return r, err
	}
	r.sessionID = earlier.SessionID
	r.check = earlier.Input.Verify
	return r, nil
}

// spentBy counts a model without a price as a budget does: as the dearest of its family.
func (f *Follower) spentBy(ctx context.Context, id string) (budget.Total, error) {
	return f.Budget.Counted(ctx, budget.Scope{Execution: id})
}

// notePrices sets [record.HasPrices] if a budget in dollars could count all the calls of an execution.
func (f *Follower) notePrices(ctx context.Context, id string) error {
	lines, err := f.Budget.Lines(ctx, budget.Scope{Execution: id})
	cannotBeCounted := func(line budget.Line) bool {
		_, hasCeiling := f.Budget.Prices.Ceiling(line.Model)
		return line.Unpriced > 0 && !hasCeiling
	}
	if len(lines) > 0 && !slices.ContainsFunc(lines, cannotBeCounted) {
		f.record.HasPrices = true
	}
	return err
}

// finishRound replies, and is done with what the round was for.
func (s *sight) finishRound(ctx context.Context, r result) error {
	round := s.record.Round
	round.IsOver = true
	if err := s.save(ctx); err != nil {
		return err
	}
	words := slices.Clone(round.Keys)
	if r.hadTurn {
		words = append(words, roundWord)
	}
	if err := s.comment(ctx, round.Execution, r.reply(round.Subject), words); err != nil {
		return err
	}
	s.logf("%s.", r.headline())
	s.record.markHandled(round.Keys...)
	if round.AnswersComments {
		s.record.forgetConflicts()
	}
	s.record.Errors = 0
	return s.retire(ctx, r)
}

// retire counts the round against the limits, and forgets it.
func (f *Follower) retire(ctx context.Context, r result) error {
	if r.hadTurn {
		f.record.Rounds++
	}
	spent := budget.Total{USD: f.record.SpentUSD}
	spent.Add(r.spent)
	f.record.SpentUSD = spent.USD
	if err := f.notePrices(ctx, r.ID); err != nil {
		return err
	}
	// The check would otherwise be looked for again, in files that the agent has changed.
	f.earlier.Input.Verify = cmp.Or(f.earlier.Input.Verify, r.check)
	f.earlier.SessionID = cmp.Or(r.sessionID, f.earlier.SessionID)
	f.record.Round = nil
	if err := f.save(ctx); err != nil {
		return err
	}
	f.release(r.ID)
	return nil
}

// abandonRound is for a pull request that is no longer open. No server is to go on with its round.
func (f *Follower) abandonRound(ctx context.Context) error {
	if f.record.Round == nil {
		return nil
	}
	e, err := f.Executions.Get(ctx, f.record.Round.Execution)
	if err == nil && !e.Status.Ended() {
		e, err = f.Executions.Cancel(ctx, e.ID)
	}
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	r, err := f.readResult(ctx, e)
	if err != nil {
		return err
	}
	return f.retire(ctx, r)
}

// release frees the room of an execution that is not going to be resumed. Its patches and logs stay.
func (f *Follower) release(id string) {
	if err := workspace.Release(f.Dir.Execution(id)); err != nil {
		f.logf("warning: remove the workspaces of execution %s: %v", id, err)
	}
}
