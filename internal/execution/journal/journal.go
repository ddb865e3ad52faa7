// Package journal writes down an execution as it runs, so that another process can go on with it.
//
// A step with side effects is stored as started before it begins. Its result is stored at once, and
// before any later step can have an effect. Steps that only compute can be done again, so they share
// commits: a workflow of nothing else is stored once, at its end. Every commit goes through the
// lease, and when one fails, the segment stops.
package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/node/transcript"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const (
	// maxLogBytes bounds what the steps of one segment print to the log.
	maxLogBytes = 64 << 20
	// eventOverhead is about what an event takes up besides its text.
	eventOverhead = 100
)

// Segment is what a journal needs of the worker that is running the execution.
type Segment interface {
	// Admit may refuse a step with a [node.Pause], to have another worker run it.
	Admit(step *engine.Step) error
	// Proceed fails if no further work may begin.
	Proceed() error
	// Abandon stops the segment although nobody has cancelled it. The journal calls it when nothing
	// more can be stored.
	Abandon(why error)
	// Abandoned reports whether that has happened. A step that then fails has only been interrupted.
	Abandoned() bool
	// AwaitRoom is called when the disk is too full for a commit. It reports whether to try again.
	AwaitRoom() bool
	// Committed is told of each commit, with the response if that commit has stored it.
	Committed(response *node.Response)
	// Asked is told of each new approval, once that has been stored.
	Asked(row store.Row, a execution.Approval)
}

// Options is what a journal is made of.
type Options struct {
	Store   *store.Store
	Lease   *store.Lease
	Segment Segment
	// Dir is the execution's folder.
	Dir string
	// Redactor must be the execution's own, since it learns the secrets that earlier segments have met.
	Redactor *secret.Redactor
	// Input is the first items of a new execution.
	Input []value.Item
}

// Journal records one segment. It implements [engine.Journal] and [engine.States].
type Journal struct {
	store    *store.Store
	segment  Segment
	redactor *secret.Redactor
	files    *Files
	id       string
	origin   execution.Origin
	history  *History
	began    time.Time

	// committing is held throughout a commit, and guards the next fields. It is locked before mu.
	committing sync.Mutex
	lease      *store.Lease
	undoLog    undoLog
	commitErr  error
	ended      bool
	// These are for large states.
	largeStates map[stateKey]*largeState
	savedBefore map[stateKey]bool
	saves       []stateSave

	mu sync.Mutex
	// These wait for the next commit.
	entries    strings.Builder
	events     []execution.Event
	eventBytes int
	response   *node.Response
	progressed bool
	timer      *time.Timer

	responded bool
	openSteps []openStep // The innermost is last.
	stepLabel string
	logBytes  int
}

// openStep is a step that is under way.
type openStep struct {
	key            string
	hasSideEffects bool
	// inDoubt means that after a crash it must not be repeated unasked. That also holds for every
	// step that runs within such a step.
	inDoubt  bool
	redactor *secret.Redactor
}

// Open reads what earlier segments have stored. Even if it fails, it returns a journal with which
// the failure can be recorded.
func Open(ctx context.Context, o Options) (*Journal, error) {
	j := &Journal{
		store:       o.Store,
		lease:       o.Lease,
		segment:     o.Segment,
		redactor:    o.Redactor,
		files:       NewFiles(o.Store, o.Lease.ID, o.Dir),
		id:          o.Lease.ID,
		origin:      o.Lease.Origin,
		stepLabel:   o.Lease.Step,
		history:     newHistory(),
		began:       time.Now(),
		largeStates: map[stateKey]*largeState{},
		savedBefore: map[stateKey]bool{},
		events:      []execution.Event{execution.StatusEvent(execution.Running, "")},
	}
	if o.Lease.IsNew() {
		return j, j.begin(ctx, o.Input)
	}
	return j, j.resume(ctx)
}

func (j *Journal) begin(ctx context.Context, input []value.Item) error {
	j.history.Input = input
	line, err := InputEntry(j.store, j.lease.Execution, input, j.redactor)
	if err != nil {
		return err
	}
	j.entries.WriteString(line)
	return j.files.ShareBinary(ctx, input, j.redactor)
}

func (j *Journal) resume(ctx context.Context) (err error) {
	j.history, err = ReadExact(ctx, j.store, j.id)
	if err != nil {
		return err
	}
	for _, known := range j.history.secrets {
		j.redactor.Add(known)
	}
	j.history.takeBackFailure()
	return errors.Join(j.restoreUndoLog(), j.files.fetch(ctx))
}

// History returns what had been stored when the segment began.
func (j *Journal) History() *History { return j.history }

// add adds an entry that has no data of a step, and so no secret.
func (j *Journal) add(members ...any) { j.addLine(value.JSON(value.NewObject(members...)) + "\n") }

// addData adds an entry with data of a step. If that fails, the segment stops.
func (j *Journal) addData(step *engine.Step, build buildEntry) error {
	line, err := encodeEntry(j.store, execution.Execution{ID: j.id, Origin: j.origin}, step.Redactor, build)
	if err != nil {
		j.segment.Abandon(err)
		return err
	}
	j.addLine(line)
	return nil
}

func (j *Journal) addLine(line string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries.WriteString(line)
	j.scheduleFlushLocked(longDelay)
}

// Observe logs an event, which must have no secrets.
func (j *Journal) Observe(e node.Event) {
	if e.Kind == node.Activity && e.Text == "" {
		return // It only updates a count of tokens on a terminal.
	}
	if e.Kind == node.Transcript {
		kept := transcript.Part{Kind: e.Part, Text: e.Text}.Clipped()
		e.Part, e.Text = kept.Kind, kept.Text
	}
	if j.addEvent(e) > largeBytes && e.Kind == node.Log {
		// A script can print faster than that is stored. If the commit fails, it stops the segment.
		_ = j.Flush(context.Background(), nil)
	}
}

// addEvent returns how many bytes of events now wait for a commit.
func (j *Journal) addEvent(e node.Event) (pendingBytes int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if e.Kind == node.Log || e.Kind == node.Activity || e.Kind == node.Transcript {
		if j.logBytes > maxLogBytes {
			return 0
		}
		j.logBytes += eventOverhead + len(e.Text)
		if j.logBytes > maxLogBytes {
			const warning = "the log has reached its limit of %d MiB; what steps print is left out from here on"
			e = node.Event{Kind: node.Warning, Node: e.Node, Text: fmt.Sprintf(warning, maxLogBytes>>20)}
		}
	}
	j.events = append(j.events, execution.Event{
		At:           time.Now().UTC(),
		Kind:         e.Kind.String(),
		Node:         e.Node,
		Text:         e.Text,
		Item:         e.Item,
		Items:        e.Items,
		Tokens:       e.Tokens,
		Milliseconds: e.Duration.Milliseconds(),
		Part:         e.Part,
		Call:         e.Call,
	})
	j.eventBytes += eventOverhead + len(e.Text)
	j.scheduleFlushLocked(longDelay)
	return j.eventBytes
}

// WorkerOf returns the name of the worker that has the files of a group of steps, or "".
func (j *Journal) WorkerOf(group string) string { return j.history.workers[group] }

// SetWorkerOf records that worker.
func (j *Journal) SetWorkerOf(group, worker string) {
	j.history.workers[group] = worker
	j.add(workerEntry, group, "worker", worker)
}

// Recorded implements [engine.Journal].
func (j *Journal) Recorded(key string) *engine.Step { return j.history.finished[key] }

// StepStarted implements [engine.Journal].
func (j *Journal) StepStarted(ctx context.Context, step *engine.Step) (node.Checkpoint, error) {
	earlier := cmp.Or(j.history.unfinished[step.Key], &progress{})
	step.Attempt = earlier.attempts + 1
	j.mu.Lock()
	j.stepLabel = step.Label
	j.mu.Unlock()
	if err := j.segment.Admit(step); err != nil {
		return nil, err
	}
	step.Redactor.Give(earlier.secrets...)

	isLastTry := step.HasSideEffects && !step.Repeatable && earlier.uncleanStarts+1 >= step.Tries
	j.mu.Lock()
	j.openSteps = append(j.openSteps, openStep{
		key:            step.Key,
		hasSideEffects: step.HasSideEffects,
		inDoubt:        isLastTry || j.inDoubtLocked(),
		redactor:       step.Redactor,
	})
	j.mu.Unlock()

	c := &checkpoint{journal: j, step: step, earlier: earlier}
	if !step.HasSideEffects {
		return c, nil
	}
	// The step is open by now, so whichever commit takes this entry also stores the doubt.
	j.add(startEntry, step.Key, "attempt", value.Int(step.Attempt))
	if step.CallsBegin {
		return c, nil
	}
	return c, c.Begin(ctx)
}

// StepFinished implements [engine.Journal].
func (j *Journal) StepFinished(ctx context.Context, step *engine.Step) error {
	if step.Error != "" && j.segment.Abandoned() {
		return nil // The step has not failed by itself, so it stays open.
	}
	for _, items := range step.Outputs {
		if err := j.shareFiles(ctx, step, items); err != nil {
			return err
		}
	}
	return j.storeInTurn(ctx, step.NewBytes, func() error { return j.addFinished(step) })
}

func (j *Journal) addFinished(step *engine.Step) error {
	// No commit may see one of the following changes without the others.
	j.committing.Lock()
	defer j.committing.Unlock()
	record := func(r *secret.Redactor) *value.Object { return value.NewObject(stepEntry, step.Record(r)) }
	if err := j.addData(step, record); err != nil {
		return err
	}
	j.mu.Lock()
	j.openSteps = slices.DeleteFunc(j.openSteps, func(open openStep) bool { return open.key == step.Key })
	if step.Parallel && step.Error != "" {
		j.stepLabel = step.Label
	}
	if step.HasSideEffects {
		j.progressed = true
		j.scheduleFlushLocked(shortDelay)
	}
	j.mu.Unlock()
	j.undoLog.forget(step.Key)
	j.acceptSaves(step)
	return j.commitErr
}

// shareFiles stores the files of a step's items for other machines. If that fails, the segment stops.
func (j *Journal) shareFiles(ctx context.Context, step *engine.Step, items []value.Item) error {
	share := j.files.ShareBinary
	if step.HasSideEffects {
		share = j.files.shareAll // Only such a step can have made a log or a patch.
	}
	err := share(ctx, items, step.Redactor)
	if err != nil {
		j.segment.Abandon(err)
	}
	return err
}

// hasOpenSideEffects reports whether this segment has started a step with side effects that has not finished.
func (j *Journal) hasOpenSideEffects() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.ContainsFunc(j.openSteps, func(step openStep) bool { return step.hasSideEffects })
}

// InDoubt reports whether a step that is running must not be repeated unasked.
func (j *Journal) InDoubt() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.inDoubtLocked()
}

func (j *Journal) inDoubtLocked() bool {
	return slices.ContainsFunc(j.openSteps, func(step openStep) bool { return step.inDoubt })
}
