package agents

import (
	"context"
	"fmt"
	"time"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// itemState is what the work on an item keeps in the step's checkpoint, to go on after a pause or a crash.
// Its key and the names of its JSON fields are stored, so they must not change.
type itemState struct {
	checkpoint node.Checkpoint
	key        string

	// candidate is the index of the candidate to begin with.
	candidate int
	// begun is set once any agent has worked on the item.
	begun bool
	// sessions has the id of each CLI's unfinished conversation, by the CLI's name.
	sessions *value.Object
	// reminded has those of the sessions in which the task has been repeated already.
	reminded *value.Object

	pauses int
	// waitingSince is when the first pause began, or zero.
	waitingSince time.Time
	// holds has the holds that the item has joined: when each was opened, in Unix milliseconds, by its account.
	holds *value.Object
}

func loadItemState(call *node.Call, item int) itemState {
	key := fmt.Sprint("agent.", item)
	object, _ := call.Checkpoint.Noted(key).(*value.Object)
	noted := node.Args{Object: object}
	state := itemState{
		checkpoint: call.Checkpoint,
		key:        key,
		candidate:  noted.Int("current"),
		begun:      noted.Bool("begun"),
		sessions:   noted.Nested("sessions").Clone(),
		reminded:   noted.Nested("reminded").Clone(),
		pauses:     noted.Int("pauses"),
		holds:      noted.Nested("holds").Clone(),
	}
	if state.pauses > 0 {
		state.waitingSince = time.UnixMilli(int64(noted.Float("since")))
	}
	return state
}

func (s *itemState) save(ctx context.Context) error {
	return s.checkpoint.Note(ctx, s.key, value.NewObject(
		"current", value.Int(s.candidate),
		"begun", s.begun,
		"sessions", s.sessions.Clone(),
		"reminded", s.reminded.Clone(),
		"pauses", value.Int(s.pauses),
		"since", value.Int(s.waitingSince.UnixMilli()),
		"holds", s.holds.Clone(),
	))
}

// session returns the id of the conversation that a CLI has left unfinished, or "".
func (s *itemState) session(a *agent.Adapter) string { return value.Text(s.sessions.Get(a.Binary)) }

// reset forgets everything, so that the next try starts afresh.
func (s *itemState) reset() {
	*s = itemState{checkpoint: s.checkpoint, key: s.key, sessions: &value.Object{}, reminded: &value.Object{}, holds: &value.Object{}}
}
