package journal

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// History is what an execution's journal holds.
type History struct {
	// Input is for the first node. It is nil if none was given.
	Input []value.Item

	// finished and unfinished are by the step's key, and order has the finished steps as they finished.
	finished   map[string]*engine.Step
	unfinished map[string]*progress
	order      []*engine.Step
	// notes has those of each step that has made any, finished or not, oldest step first.
	notes []map[string]any
	// workers names, for each group of steps, the worker that has their files.
	workers map[string]string
	// secrets lists those that the entries hold, if they were read exactly.
	secrets []string
	// endsInFailure is set if the last entry is a failEntry.
	endsInFailure bool
}

// progress is what is known of a step that has not finished, or that has failed.
type progress struct {
	attempts int
	// uncleanStarts counts how often it has been started since it last paused or failed, as opposed to crashing.
	uncleanStarts int
	notes         map[string]any
	// items has the results of its finished input items, and secrets lists those that they hold.
	items   map[int][]value.Item
	secrets []string
}

func newHistory() *History {
	return &History{finished: map[string]*engine.Step{}, unfinished: map[string]*progress{}, workers: map[string]string{}}
}

// Read returns what has been stored of an execution, with its secrets masked.
func Read(ctx context.Context, s *store.Store, id string) (*History, error) {
	return read(ctx, s, id, parseObject)
}

// ReadExact returns what has been stored of an execution, for running it. If that holds a secret,
// it needs the encryption key.
func ReadExact(ctx context.Context, s *store.Store, id string) (*History, error) {
	return read(ctx, s, id, func(line string) (*value.Object, error) { return parseExactEntry(s, id, line) })
}

func read(ctx context.Context, s *store.Store, id string, parse func(line string) (*value.Object, error)) (*History, error) {
	h := newHistory()
	return h, s.Entries(ctx, id, func(entries string) error {
		for line := range strings.Lines(entries) {
			entry, err := parse(line)
			if err != nil {
				return err
			}
			if err := h.apply(entry); err != nil {
				return err
			}
		}
		return nil
	})
}

// firstMember returns an entry's kind, and the value that goes with that.
func firstMember(entry *value.Object) (kind string, subject any) {
	for kind, subject := range entry.All() {
		return kind, subject
	}
	return "", nil
}

func (h *History) apply(entry *value.Object) error {
	h.takeBackFailure() // An entry after a failure means that the execution was resumed.
	secrets := value.Each(entry.Get(secretsMember), value.Text)
	h.secrets = append(h.secrets, secrets...)

	kind, subject := firstMember(entry)
	key, _ := subject.(string)
	switch kind {
	case inputEntry:
		h.Input = value.Each(subject, value.RestoreItem)
	case startEntry:
		step := h.progressOf(key)
		step.attempts = value.Whole(entry.Get("attempt"))
		step.uncleanStarts++
	case noteEntry:
		notes := h.progressOf(key).notes
		if len(notes) == 0 {
			h.notes = append(h.notes, notes)
		}
		notes[value.Text(entry.Get("name"))] = entry.Get("value")
	case itemEntry:
		step := h.progressOf(key)
		step.items[value.Whole(entry.Get("index"))] = value.Each(entry.Get("result"), value.RestoreItem)
		step.secrets = append(step.secrets, secrets...)
	case stepEntry:
		record, _ := subject.(*value.Object)
		return h.addFinished(record, secrets)
	case workerEntry:
		h.workers[key] = value.Text(entry.Get("worker"))
	case pauseEntry, failEntry:
		h.endsInFailure = kind == failEntry
		// A hand-over before a step says nothing of its earlier starts, so those still count.
		if stepHasStopped, _ := subject.(bool); stepHasStopped {
			h.forgetUncleanStarts()
		}
	default:
		return fmt.Errorf("it has an entry of the unknown kind %q", kind)
	}
	return nil
}

func (h *History) forgetUncleanStarts() {
	for _, step := range h.unfinished {
		step.uncleanStarts = 0
	}
}

func (h *History) addFinished(record *value.Object, secrets []string) error {
	step, err := engine.Restore(record, h.finished)
	if err != nil {
		return err
	}
	step.Secrets = secrets
	h.finished[step.Key] = step
	h.order = append(h.order, step)
	if step.Error == "" { // A step that has failed keeps its progress, in case it is resumed.
		delete(h.unfinished, step.Key)
	}
	return nil
}

func (h *History) progressOf(key string) *progress {
	if h.unfinished[key] == nil {
		h.unfinished[key] = &progress{notes: map[string]any{}, items: map[int][]value.Item{}}
	}
	return h.unfinished[key]
}

// takeBackFailure makes the steps unfinished again whose failure has ended the execution, if that is
// how the history ends. They are the last step and, if that ran a sub-workflow, the last step of
// that, and so on down. A failure that the workflow went on after stands.
func (h *History) takeBackFailure() {
	if !h.endsInFailure {
		return
	}
	h.endsInFailure = false
	h.takeBackFailuresBelow("")
}

func (h *History) takeBackFailuresBelow(prefix string) {
	last := h.lastStepBelow(prefix)
	if last == nil {
		return
	}
	// Of parallel steps, several may have failed, and another may have finished after them.
	for _, step := range slices.Clone(h.order) {
		if step.Error == "" || path.Dir(step.Key) != path.Dir(last.Key) {
			continue
		}
		delete(h.finished, step.Key)
		h.order = slices.DeleteFunc(h.order, func(other *engine.Step) bool { return other == step })
		h.progressOf(step.Key).attempts = step.Attempt
		h.takeBackFailuresBelow(step.Key + "/")
	}
}

// lastStepBelow returns the last finished step of the workflow itself, for the prefix "". For the
// prefix "5/", it returns that of the sub-workflows which step 5 has run. Error workflows do not count.
func (h *History) lastStepBelow(prefix string) *engine.Step {
	// Each level adds two parts to a key: which of the step's workflows it is, and which step of that.
	slashes := 0
	if prefix != "" {
		slashes = 1
	}
	for _, step := range slices.Backward(h.order) {
		rest, isBelow := strings.CutPrefix(step.Key, prefix)
		if isBelow && strings.Count(rest, "/") == slashes && !strings.HasPrefix(rest, engine.HandlerKey) {
			return step
		}
	}
	return nil
}

// Steps returns the finished steps of the workflow itself, and not of those that it has run.
func (h *History) Steps() *engine.Memory {
	isNested := func(step *engine.Step) bool { return strings.Contains(step.Key, "/") }
	return &engine.Memory{Steps: slices.DeleteFunc(slices.Clone(h.order), isNested)}
}

// Result returns the items that the workflow's last step gave.
func (h *History) Result() []value.Item {
	for _, step := range slices.Backward(h.Steps().Steps) {
		if !step.Idle() {
			return step.Items()
		}
	}
	return nil
}

// NotesWith returns all the notes of the last step that has made one with a name, or nil.
func (h *History) NotesWith(name string) map[string]any {
	for _, notes := range slices.Backward(h.notes) {
		if notes[name] != nil {
			return notes
		}
	}
	return nil
}
