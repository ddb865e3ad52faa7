// Package journal writes down an execution as it runs, so that another process can go on
// with it.
//
// A step that reaches outside is stored as started before it begins, and its result is
// stored at once, and before it can have any effect. Steps that only compute can be done again, so they
// share commits: a workflow of nothing else is stored once, at its end. Every commit goes
// through the lease, and when one fails, the leg stops.
package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/node/transcript"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const (
	// flushAfter is how long what need not be stored at once may wait.
	flushAfter = 100 * time.Millisecond
	// moment is how long a result or a response waits, in case the next step's start or the
	// execution's end is about to be stored anyway.
	moment = 2 * time.Millisecond
	// maxLogBytes bounds the text of one leg's log and activity events.
	maxLogBytes = 64 << 20
)

// Leg is what a journal needs of the worker that runs a leg.
type Leg interface {
	// Admit may refuse a step with a [node.Pause], to have another worker run it.
	Admit(step *engine.Step) error
	// Proceed fails if no further work may begin.
	Proceed() error
	// Abandoned reports whether the leg was stopped by no wish of the user's, so that a step
	// which fails has only been interrupted.
	Abandoned() bool
	// Broken is told when nothing more can be stored.
	Broken(err error)
	// Stored is told of each commit, with the response if that has been stored.
	Stored(response *node.Response)
}

// Journal records one leg. It implements [engine.Journal] and [engine.States].
type Journal struct {
	store    *store.Store
	leg      Leg
	redactor *secret.Redactor
	files    *Files
	id, mode string
	past     *Past
	began    time.Time

	// committing is held throughout a commit. It guards the lease and what follows it.
	committing sync.Mutex
	lease      *store.Lease
	broken     error
	memos      memos

	mu       sync.Mutex
	entries  strings.Builder
	events   []store.Event
	response *node.Response // if it has not been stored
	answered bool
	running  []running // the innermost last
	label    string
	logBytes int
	timer    *time.Timer
	ended    bool
}

// running is a step that is under way. It is in doubt if one that it runs within is.
type running struct {
	key      string
	doubt    bool
	redactor *secret.Redactor
}

// Open reads what earlier legs have stored. For a new execution, input is the first items. The
// redactor must be the execution's own, since it learns the secrets that earlier legs have met.
func Open(ctx context.Context, s *store.Store, lease *store.Lease, leg Leg, files *Files, redactor *secret.Redactor, input []value.Item) (j *Journal, err error) {
	j = &Journal{
		store: s, lease: lease, leg: leg, files: files, redactor: redactor,
		id: lease.ID, mode: lease.Mode, label: lease.Step, past: newPast(), began: time.Now(),
	}
	if lease.Unborn() {
		err = j.begin(ctx, input)
	} else {
		err = j.resume(ctx)
	}
	j.events = append(j.events, store.StatusEvent(store.Running, ""))
	return j, err
}

func (j *Journal) begin(ctx context.Context, input []value.Item) error {
	j.past.Input = input
	line, err := Input(j.store, j.lease.Execution, input, j.redactor)
	if err != nil {
		return err
	}
	j.entries.WriteString(line)
	return j.files.Share(ctx, input, j.redactor)
}

func (j *Journal) resume(ctx context.Context) (err error) {
	if j.past, err = ReadExact(ctx, j.store, j.id); err != nil {
		return err
	}
	for _, known := range j.past.secrets {
		j.redactor.Add(known)
	}
	if j.past.failed {
		j.past.reopen()
	}
	return errors.Join(j.restoreMemos(), j.files.fetch(ctx))
}

// Input returns the entry for an execution's first items.
func Input(s *store.Store, e store.Execution, items []value.Item, redactor *secret.Redactor) (string, error) {
	if items == nil {
		return "", nil
	}
	return encode(s, e, redactor, func(r *secret.Redactor) *value.Object {
		return value.NewObject(inputEntry, storedItems(items, r))
	})
}

// Past returns what there was when the leg began.
func (j *Journal) Past() *Past { return j.past }

// add adds an entry that has no data, and so no secret.
func (j *Journal) add(members ...any) { j.addLine(value.JSON(value.NewObject(members...)) + "\n") }

// addData adds an entry with data of a step. If that fails, the leg stops.
func (j *Journal) addData(step *engine.Step, build entry) error {
	line, err := encode(j.store, store.Execution{ID: j.id, Mode: j.mode}, step.Redactor, build)
	if err != nil {
		j.leg.Broken(err)
		return err
	}
	j.addLine(line)
	return nil
}

func (j *Journal) addLine(line string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries.WriteString(line)
	j.flushSoonLocked(flushAfter)
}

// Observe logs an event, which must have no secrets.
func (j *Journal) Observe(e node.Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if e.Kind == node.Transcript {
		kept := transcript.Part{Kind: e.Part, Text: e.Text}.Clipped()
		e.Part, e.Text = kept.Kind, kept.Text
	}
	if e.Kind == node.Log || e.Kind == node.Activity || e.Kind == node.Transcript {
		if e.Kind == node.Activity && e.Text == "" || j.logBytes > maxLogBytes {
			return
		} else if j.logBytes += 100 + len(e.Text); j.logBytes > maxLogBytes {
			e = node.Event{Kind: node.Warning, Node: e.Node, Text: fmt.Sprintf("the log has reached its limit of %d MiB; what steps print is left out from here on", maxLogBytes>>20)}
		}
	}
	j.events = append(j.events, store.Event{
		At: time.Now().UTC(), Kind: e.Kind.String(), Node: e.Node, Text: e.Text, Item: e.Item, Items: e.Items, Tokens: e.Tokens, Milliseconds: e.Duration.Milliseconds(),
		Part: e.Part, Call: e.Call,
	})
	j.flushSoonLocked(flushAfter)
}

func (j *Journal) flushSoonLocked(after time.Duration) {
	if j.timer == nil {
		j.timer = time.AfterFunc(after, func() { _ = j.Flush(context.Background(), nil) }) // the leg has been told
	} else if after < flushAfter {
		j.timer.Reset(after)
	}
}

// Recorded implements [engine.Journal].
func (j *Journal) Recorded(key string) *engine.Step { return j.past.finished[key] }

// Anchor returns the worker that has the files of a group of steps, or "".
func (j *Journal) Anchor(group string) string { return j.past.anchors[group] }

// SetAnchor notes that worker.
func (j *Journal) SetAnchor(group, worker string) {
	j.past.anchors[group] = worker
	j.add(anchorEntry, group, "worker", worker)
}

// StepStarted implements [engine.Journal].
func (j *Journal) StepStarted(ctx context.Context, step *engine.Step) (node.Checkpoint, error) {
	known := cmp.Or(j.past.open[step.Key], &progress{})
	step.Attempt = known.attempts + 1
	j.mu.Lock()
	j.label = step.Label
	j.mu.Unlock()
	if err := j.leg.Admit(step); err != nil {
		return nil, err
	}
	step.Redactor.Give(known.secrets...) // of the items that an earlier attempt has finished
	l := &checkpoint{Journal: j, step: step, known: known}
	j.mu.Lock()
	j.running = append(j.running, running{step.Key, j.inDoubtLocked() || step.HasSideEffects && known.begun+1 >= step.Tries, step.Redactor})
	j.mu.Unlock()
	if !step.HasSideEffects {
		return l, nil
	}
	j.add(startEntry, step.Key, "attempt", value.Int(step.Attempt)) // whichever commit takes this has the doubt too
	if step.CallsBegin {
		return l, nil
	}
	return l, l.Begin(ctx)
}

// StepFinished implements [engine.Journal].
func (j *Journal) StepFinished(ctx context.Context, step *engine.Step) error {
	if step.Error != "" && j.leg.Abandoned() {
		return nil
	}
	for _, items := range step.Outputs {
		if err := j.files.share(ctx, items, step.HasSideEffects, step.Redactor); err != nil {
			j.leg.Broken(err)
			return err
		}
	}
	// No commit may see one of these without the others.
	j.committing.Lock()
	defer j.committing.Unlock()
	record := func(r *secret.Redactor) *value.Object { return value.NewObject(stepEntry, step.Record(r)) }
	if err := j.addData(step, record); err != nil {
		return err
	}
	j.mu.Lock()
	if j.running = j.running[:len(j.running)-1]; step.HasSideEffects {
		j.flushSoonLocked(moment)
	}
	j.mu.Unlock()
	j.memos.forget(step.Key)
	return j.broken
}

// Flush stores all that is pending, and does also, if that is not nil, in the same transaction.
func (j *Journal) Flush(ctx context.Context, also func(store.Tx, store.Execution) error) error {
	j.committing.Lock()
	defer j.committing.Unlock()
	return j.commit(ctx, store.Change{Status: store.Running, Also: also})
}

// End stores how the leg ended, which gives up the lease. Of the change, it fills in all but
// Status, Detail, Wake, Needs and Also.
func (j *Journal) End(ctx context.Context, c store.Change) (store.Execution, error) {
	switch {
	case c.Status == store.Error || c.Status == store.Cancelled:
		j.add(failEntry, true)
	case !c.Status.Ended() && !j.leg.Abandoned():
		j.add(pauseEntry, true)
	}
	j.committing.Lock()
	defer j.committing.Unlock()
	j.mu.Lock()
	j.events, j.running = append(j.events, store.StatusEvent(c.Status, c.Detail)), nil
	j.mu.Unlock()
	err := j.commit(ctx, c)
	j.ended = true
	return j.lease.Execution, err
}

// InDoubt reports whether the step that is running must not be repeated unasked.
func (j *Journal) InDoubt() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.inDoubtLocked()
}

func (j *Journal) inDoubtLocked() bool {
	return len(j.running) > 0 && j.running[len(j.running)-1].doubt
}

// commit needs j.committing.
func (j *Journal) commit(ctx context.Context, c store.Change) error {
	j.mu.Lock()
	if j.timer != nil {
		j.timer.Stop()
	}
	response := j.response
	c.Entries, c.Events, c.Step, c.Doubt = j.entries.String(), j.events, j.label, j.inDoubtLocked()
	j.entries, j.events, j.response, j.timer = strings.Builder{}, nil, nil, nil
	j.mu.Unlock()
	if j.broken != nil || j.ended || c.Status == store.Running && c.Entries == "" && c.Events == nil && c.Also == nil && response == nil {
		return j.broken
	}
	c.Used, c.Memo, c.Response = j.lease.Used+time.Since(j.began), j.memos.encode(), encodeResponse(response)
	if err := j.persist(context.WithoutCancel(ctx), c); err != nil {
		j.broken = fmt.Errorf("write to the database: %w", err)
		j.leg.Broken(j.broken)
		return j.broken
	}
	j.leg.Stored(response)
	return nil
}

// persist outlasts a restart of PostgreSQL, if that is quicker than a lease.
func (j *Journal) persist(ctx context.Context, c store.Change) error {
	if !j.store.Shared() {
		return j.store.Commit(ctx, j.lease, c)
	}
	ctx, cancel := context.WithTimeout(ctx, 3*store.LeaseTime)
	defer cancel()
	for {
		err := j.store.Commit(ctx, j.lease, c)
		if !store.Unreachable(err) {
			return err
		}
		select {
		case <-time.After(200 * time.Millisecond):
		case <-ctx.Done():
			return err
		}
	}
}
