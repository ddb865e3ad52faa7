package durable_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/journal"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func newLease(id, delivery string) *store.Lease {
	lease := store.NewLease(execution.Execution{ID: id, Workflow: "w\x00\xff"}, &store.Definition{Hash: "h", Content: []byte("{}")}, delivery)
	lease.Owner = "first"
	return lease
}

func logged(texts ...string) (c store.Change) {
	for _, text := range texts {
		c.Events = append(c.Events, execution.Event{Kind: "log", Text: text})
	}
	c.Status, c.Detail = execution.Running, "text that PostgreSQL would refuse: \x00\xff"
	return c
}

func takeOver(ctx context.Context, s *store.Store, id string) (lease *store.Lease, err error) {
	err = s.Write(ctx, func(tx store.Tx) error {
		e, err := tx.LockRow(ctx, id)
		if err == nil {
			err = tx.SetStatus(ctx, &e, execution.Queued, "")
		}
		if err == nil {
			lease, err = tx.Claim(ctx, e, "second", "")
		}
		return err
	})
	return lease, err
}

func TestAWriteCountsOnceAndOnlyUnderItsLease(t *testing.T) {
	m := newMachine(t)
	s, ctx, lease := m.open(), t.Context(), newLease("e", "")
	for _, texts := range [][]string{{"a", "b"}, {}, {"c\x00"}} {
		unaware := *lease // of the commit, as if the connection had been lost
		m.equal(errors.Join(s.Commit(ctx, lease, logged(texts...)), s.Commit(ctx, &unaware, logged(texts...))), nil)
	}
	m.equal(must(s.Renew(ctx, "first", []string{"e", "other"})), []string{"e"})

	next, err := takeOver(ctx, s, "e")
	m.equal(err, nil)
	m.equal(errors.Is(s.Commit(ctx, lease, logged("stale")), store.ErrLeaseLost), true)
	m.equal(len(must(s.Renew(ctx, "first", []string{"e"}))), 0)
	m.equal(s.Commit(ctx, next, logged("d")), nil)

	want := []string{"1 a", "2 b", "3 c\x00", "4 queued", "5 d"}
	for after := range len(want) + 1 {
		got := []string{}
		for _, e := range must(s.Events(ctx, "e", int64(after))) {
			got = append(got, fmt.Sprintf("%d %s%s", e.Number, e.Text, e.Status))
		}
		m.equal(got, want[after:])
	}
}

func TestADeliveryCreatesOneExecution(t *testing.T) {
	m := newMachine(t)
	s, ids := m.open(), make([]string, 20)
	var senders sync.WaitGroup
	for i := range ids {
		senders.Go(func() {
			ids[i] = fmt.Sprint("e", i)
			err := s.Commit(t.Context(), newLease(ids[i], "delivery"), logged())
			if first, ok := errors.AsType[*store.DuplicateError](err); ok {
				ids[i] = first.ID
			} else if err != nil {
				t.Error(err)
			}
		})
	}
	senders.Wait()
	list := must(s.Rows(t.Context(), execution.Filter{}))
	m.equal(len(list), 1)
	m.equal(strings.Join(ids, ""), strings.Repeat(list[0].ID, len(ids)))
}

func TestAFileIsStoredInParts(t *testing.T) {
	m := newMachine(t)
	s := m.open()
	for _, size := range []int{0, 1 << 20, 5<<19 + 1} {
		var got bytes.Buffer
		content, name := bytes.Repeat([]byte{0, 255, 7}, size)[:size], fmt.Sprint(size)
		m.equal(errors.Join(s.PutFile(t.Context(), "e", name, bytes.NewReader(content), false), s.CopyFile(t.Context(), &got, "e", name)), nil)
		m.equal(bytes.Equal(got.Bytes(), content), true)
	}
}

func TestANewerDatabaseIsRefused(t *testing.T) {
	m := newMachine(t)
	db := m.open().DB()
	versions := "goose_db_version"
	if onPostgres {
		versions = "nightherd_migrations"
	}
	must(db.Exec(`INSERT INTO ` + versions + ` (version_id, is_applied) VALUES (9999, TRUE)`))
	m.Run(chain(m.act("a", ""))).WantCode(1, "upgrade nightherd")
	var count int
	m.equal(db.QueryRow(`SELECT COUNT(*) FROM executions`).Scan(&count), nil)
	m.equal([]int{count, m.count("a")}, []int{0, 0})
}

// calmSegment is a segment to which nothing happens.
type calmSegment struct{}

func (calmSegment) Admit(*engine.Step) error { return nil }
func (calmSegment) Proceed() error           { return nil }
func (calmSegment) Abandoned() bool          { return false }
func (calmSegment) Abandon(error)            {}
func (calmSegment) AwaitRoom() bool          { return false }
func (calmSegment) Committed(*node.Response) {}

func (calmSegment) Asked(store.Row, execution.Approval) {}

func TestAStepThatIsDoneAgainChangesStaticDataOnce(t *testing.T) {
	m := newMachine(t)
	s, ctx, lease := m.open(), t.Context(), newLease("e", "")
	for attempt, changes := range []int{1, 2, 3} { // each gets further before it dies
		j := must(journal.Open(ctx, journal.Options{Store: s, Lease: lease, Segment: calmSegment{}, Dir: t.TempDir(), Redactor: &secret.Redactor{}}))
		must(j.StepStarted(ctx, &engine.Step{Key: "1"}))
		for change := range changes {
			state, _, err := j.State(ctx, "w", "global")
			m.equal([]any{attempt, value.Whole(state.Get("n")), err}, []any{attempt, change, nil})
			m.equal(j.UpdateState(ctx, "w", "global", "", func(old *value.Object) (*value.Object, error) {
				return value.NewObject("n", value.Int(value.Whole(old.Get("n"))+1)), nil
			}), nil)
		}
		lease = must(takeOver(ctx, s, "e"))
	}
	state, _, _ := s.State(ctx, "w", "global")
	m.equal(value.JSON(state), `{"n":3}`)
}
