package follow

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution/followup"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
)

// The limits for all the rounds of one pull request together, unless the user sets others.
const (
	DefaultRounds    = 10
	DefaultBudgetUSD = 20
)

// recordOwner stands for a workflow's name in the table of states. No workflow's key starts with a line break.
const recordOwner = "\nfollow"

// record is what is remembered of a pull request. It outlasts the executions that the retention deletes.
// Its JSON form is stored.
type record struct {
	// These are the fields of a [followup.Earlier].
	Input       json.RawMessage   `json:"input"`
	Credentials map[string]string `json:"credentials"`
	BudgetUSD   float64           `json:"budget_usd"`
	SessionID   string            `json:"session_id"`

	MaxRounds int `json:"max_rounds"`
	// Rounds counts those in which an agent has had a turn, and SpentUSD is what they have cost.
	Rounds   int     `json:"rounds"`
	SpentUSD float64 `json:"spent_usd"`
	// HasPrices is set once the agent's calls are known to be counted in dollars.
	HasPrices bool `json:"has_prices"`

	// Handled has the key of each comment, failure and conflict that needs nothing more.
	Handled []string `json:"handled"`
	// Round is the one that is under way, or nil.
	Round *round `json:"round"`
	// Errors counts the tries since a round last came to a verdict.
	Errors int `json:"errors"`

	Compared comparison `json:"compared"`
	Red      red        `json:"red"`
}

// comparison is the last trial of a merge that has needed no round.
type comparison struct {
	// Commits has the tips of the branch and of its base.
	Commits  string `json:"commits"`
	Conflict bool   `json:"conflict"`
}

// round is some work for the agent.
type round struct {
	Execution string `json:"execution"`
	// Keys are those of what it handles. Subject names that in a reply, in Markdown that is safe to post.
	Keys    []string `json:"keys"`
	Subject string   `json:"subject"`
	// AnswersComments is not set for a failure or a conflict.
	AnswersComments bool `json:"answers_comments"`
	// IsOver is set before the reply, so that a round which has been given up is not resumed after a crash.
	IsOver bool `json:"is_over"`
}

// red is what is known of the last commit for which CI has failed.
type red struct {
	Commit string    `json:"commit"`
	Since  time.Time `json:"since"`
	// Trial is the execution of verify that runs the check on it here.
	Trial string `json:"trial"`
	// FirstTries has, by the job's name, the ids of the failures that nothing has explained. Two runs may each
	// have a job of that name.
	FirstTries map[string][]int64 `json:"first_tries"`
}

func (r *record) maxRounds() int { return cmp.Or(r.MaxRounds, DefaultRounds) }

// budgetUSD returns 0 if there is no limit. The default would stop an agent whose model has no price from working at all.
func (r *record) budgetUSD() float64 {
	if r.BudgetUSD == 0 && r.HasPrices {
		return DefaultBudgetUSD
	}
	return r.BudgetUSD
}

func (r *record) isHandled(key string) bool { return slices.Contains(r.Handled, key) }

func (r *record) markHandled(keys ...string) {
	for _, key := range keys {
		if !r.isHandled(key) {
			r.Handled = append(r.Handled, key)
		}
	}
}

// digestKey returns the key for something that has no id of its own.
func digestKey(kind string, parts ...any) string {
	return fmt.Sprintf("%s-%.8x", kind, sha256.Sum256(fmt.Appendf(nil, "%#v", parts)))
}

// load leaves the follower as it is if there is no record.
func (f *Follower) load(ctx context.Context) error {
	stored, _, err := f.Store.State(ctx, recordOwner, f.link.Key())
	if err != nil || stored == nil {
		return err
	}
	if err := json.Unmarshal([]byte(value.JSON(stored)), &f.record); err != nil {
		return fmt.Errorf("read what is stored of the pull request: %w", err)
	}
	item, err := value.AsObject(string(f.record.Input))
	if err != nil {
		return fmt.Errorf("read what is stored of the pull request: %w", err)
	}
	input, err := shipped.ReadFixInput(item)
	settings := shipped.Settings{BudgetUSD: f.record.BudgetUSD, Credentials: f.record.Credentials}
	f.earlier = &followup.Earlier{Input: input, Settings: settings, SessionID: f.record.SessionID}
	return err
}

// save stores the record. That is worth doing even if ctx has just ended.
func (f *Follower) save(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	f.record.Input = json.RawMessage(value.JSON(f.earlier.Input.Item()))
	f.record.Credentials = f.earlier.Settings.Credentials
	f.record.BudgetUSD = f.earlier.Settings.BudgetUSD
	f.record.SessionID = f.earlier.SessionID
	text, err := json.Marshal(f.record)
	if err != nil {
		return err
	}
	change := store.StateChange{
		Workflow: recordOwner,
		Key:      f.link.Key(),
		Update:   func(*value.Object) (*value.Object, error) { return value.AsObject(string(text)) },
		Redactor: f.Redactor,
	}
	return f.Store.Write(ctx, func(tx store.Tx) error { return tx.UpdateState(ctx, change) })
}
