package journal

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// An entry is a line of JSON: an object whose first key is its kind. This is a stored format.
const (
	inputEntry  = "input"  // the first items, if any were given
	startEntry  = "start"  // the key of a step that reaches outside
	noteEntry   = "note"   // the key of a step, with a name and a value
	itemEntry   = "item"   // the key of a step, with an index and its result
	stepEntry   = "step"   // the record of a finished step
	anchorEntry = "anchor" // a group of steps, with the worker that has their files
	pauseEntry  = "pause"  // a leg ended with nothing in doubt
	failEntry   = "fail"   // the execution failed or was cancelled, so another leg is a retry
)

// Past is what an execution's journal holds.
type Past struct {
	// Input is for the first node. It is nil if none was given.
	Input []value.Item

	finished map[string]*engine.Step
	order    []*engine.Step // as they finished
	open     map[string]*progress
	anchors  map[string]string
	secrets  []string // that the entries hold, if they were read exactly
	failed   bool     // the last entry says so
}

// progress is what is known of a step that has not finished, or that failed.
type progress struct {
	attempts int
	begun    int // since a leg last ended in good order
	notes    map[string]any
	items    map[int][]value.Item
	secrets  []string // that those items hold
}

func newPast() *Past {
	return &Past{finished: map[string]*engine.Step{}, open: map[string]*progress{}, anchors: map[string]string{}}
}

// Read returns what has been stored of an execution, with its secrets masked.
func Read(ctx context.Context, s *store.Store, id string) (*Past, error) {
	return read(ctx, s, id, parseEntry)
}

// ReadExact returns what has been stored of an execution, for running it. That needs the encryption
// key if it holds a secret.
func ReadExact(ctx context.Context, s *store.Store, id string) (*Past, error) {
	return read(ctx, s, id, func(line string) (*value.Object, error) {
		masked, err := parseEntry(line)
		if err != nil {
			return nil, err
		}
		return unseal(s, id, masked)
	})
}

func read(ctx context.Context, s *store.Store, id string, parse func(line string) (*value.Object, error)) (*Past, error) {
	p := newPast()
	return p, s.Entries(ctx, id, func(entries string) error {
		for line := range strings.Lines(entries) {
			entry, err := parse(line)
			if err != nil {
				return err
			}
			if err := p.add(entry); err != nil {
				return err
			}
		}
		return nil
	})
}

func (p *Past) add(entry *value.Object) error {
	if p.failed {
		p.reopen()
	}
	secrets := value.Each(entry.Get(secretsMember), value.Text)
	p.secrets = append(p.secrets, secrets...)
	for kind, v := range entry.All() {
		key, _ := v.(string)
		switch kind {
		case inputEntry:
			p.Input = value.Each(v, value.RestoreItem)
		case startEntry:
			p.progress(key).attempts, p.progress(key).begun = value.Whole(entry.Get("attempt")), p.progress(key).begun+1
		case noteEntry:
			p.progress(key).notes[value.Text(entry.Get("name"))] = entry.Get("value")
		case itemEntry:
			p.progress(key).items[value.Whole(entry.Get("index"))] = value.Each(entry.Get("result"), value.RestoreItem)
			p.progress(key).secrets = append(p.progress(key).secrets, secrets...)
		case stepEntry:
			record, _ := v.(*value.Object)
			step, err := engine.Restore(record, p.finished)
			if err != nil {
				return err
			}
			step.Secrets = secrets
			if p.finished[step.Key], p.order = step, append(p.order, step); step.Error == "" {
				delete(p.open, step.Key)
			}
		case anchorEntry:
			p.anchors[key] = value.Text(entry.Get("worker"))
		case pauseEntry, failEntry:
			for step := range maps.Values(p.open) {
				step.begun = 0
			}
			p.failed = kind == failEntry
		default:
			return fmt.Errorf("it has an entry of the unknown kind %q", kind)
		}
		break
	}
	return nil
}

func (p *Past) progress(key string) *progress {
	if p.open[key] == nil {
		p.open[key] = &progress{notes: map[string]any{}, items: map[int][]value.Item{}}
	}
	return p.open[key]
}

// reopen takes back the failure that ended the execution: that of its last step, and of the
// step of a sub-workflow that caused it. A failure that the workflow went on after stands.
func (p *Past) reopen() {
	p.failed = false
	for prefix, depth := "", 0; ; depth += 2 {
		var last *engine.Step
		for _, step := range slices.Backward(p.order) {
			if rest, below := strings.CutPrefix(step.Key, prefix); below && strings.Count(step.Key, "/") == depth && !strings.HasPrefix(rest, engine.HandlerKey) {
				last = step
				break
			}
		}
		if last == nil || last.Error == "" {
			return
		}
		delete(p.finished, last.Key)
		p.order = slices.DeleteFunc(p.order, func(step *engine.Step) bool { return step == last })
		p.progress(last.Key).attempts, prefix = last.Attempt, last.Key+"/"
	}
}

// Steps returns the finished steps of the workflow itself, and not of those that it ran.
func (p *Past) Steps() *engine.Memory {
	return &engine.Memory{Steps: slices.DeleteFunc(slices.Clone(p.order), func(step *engine.Step) bool { return strings.Contains(step.Key, "/") })}
}

// Items returns what the workflow's last step gave.
func (p *Past) Items() []value.Item {
	for _, step := range slices.Backward(p.Steps().Steps) {
		if !step.Idle() {
			return step.Items()
		}
	}
	return nil
}
