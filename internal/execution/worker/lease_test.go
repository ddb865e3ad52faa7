package worker_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/executiontest"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/execution/worker"
	"github.com/nightherd-dev/nightherd/internal/filelock"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/testenv"
)

const shortLease = 100 * time.Millisecond

// leaveBehind stores an execution as a process that is gone has left it.
func (m machine) leaveBehind(id, owner string, origin execution.Origin, c store.Change) {
	lease := m.NewLease(id, origin, m.Load(twoEffects))
	lease.Owner = owner
	if err := m.Store.Commit(m.t.Context(), lease, c); err != nil {
		m.t.Fatal(err)
	}
}

// newNeighbour stands for another process on this machine, which lives until die is called.
func (m machine) newNeighbour() (owner string, die func()) {
	owner = uuid.NewString()
	if err := os.MkdirAll(m.Dir.Owners(), 0o700); err != nil {
		m.t.Fatal(err)
	}
	return owner, executiontest.Must(filelock.Create(filepath.Join(m.Dir.Owners(), owner)))
}

func (m machine) recoverAndWant(want map[string]execution.Status) {
	m.t.Helper()
	if err := m.newWorker().Recover(m.t.Context()); err != nil {
		m.t.Fatal(err)
	}
	for id, status := range want {
		if row := m.Row(id); row.Status != status {
			m.t.Errorf("%q is %s (%s), want %s", id, row.Status, row.Detail, status)
		}
	}
}

func TestALeaseIsRenewedWhileAStepRuns(t *testing.T) {
	m := newMachine(t, shortLease)
	leaseUntil := func() (ms int64) {
		_ = m.Store.DB().QueryRow(`SELECT lease_until FROM executions`).Scan(&ms) // Zero fails the test.
		return ms
	}
	m.On("A", func(context.Context, *node.Call) error {
		// A step that runs for three leases needs renewals, since it commits nothing meanwhile.
		enough := leaseUntil() + 3*shortLease.Milliseconds()
		testenv.Await(t, "the renewals", func() bool { return leaseUntil() > enough })
		return nil
	})
	if outcome := executiontest.Must(m.run(m.newWorker(), "e", twoEffects)); outcome.Status != execution.Success {
		t.Errorf("got %+v", outcome)
	}
}

func TestAWorkerThatHasLostItsLeaseStopsAndRecordsNothing(t *testing.T) {
	m := newMachine(t, shortLease)
	m.On("A", func(ctx context.Context, _ *node.Call) error {
		err := m.Store.Write(t.Context(), func(tx store.Tx) error {
			row := executiontest.Must(tx.LockRow(t.Context(), "e"))
			return tx.SetStatus(t.Context(), &row, execution.Interrupted, "taken away")
		})
		<-ctx.Done()
		return errors.Join(err, context.Cause(ctx))
	})
	if _, err := m.run(m.newWorker(), "e", twoEffects); !errors.Is(err, store.ErrLeaseLost) {
		t.Errorf("got %v, want a lost lease", err)
	}
	if row := m.Row("e"); row.Detail != "taken away" {
		t.Errorf("the execution is %s: %s", row.Status, row.Detail)
	}
	m.WantRuns(map[string]int{"B": 0})
}

func TestAfterALeaseRunsOutOnlyWhatIsSafeGoesOn(t *testing.T) {
	m := newMachine(t, shortLease)
	m.leaveBehind("safe", "elsewhere", execution.FromWebhook, store.Change{Status: execution.Running})
	m.leaveBehind("in doubt", "elsewhere", execution.FromWebhook, store.Change{Status: execution.Running, InDoubt: true})
	m.leaveBehind("deadly", "elsewhere", execution.FromWebhook, store.Change{Status: execution.Running})
	m.leaveBehind("cancelled", "elsewhere", execution.FromWebhook, store.Change{Status: execution.Running})
	executiontest.Must(m.Store.DB().Exec(`UPDATE executions SET takeovers = 4 WHERE id = 'deadly'`))
	executiontest.Must(m.newWorker().Cancel(t.Context(), "cancelled"))
	testenv.Await(t, "the leases to run out", func() bool { return m.Row("cancelled").LeaseExpired })

	m.recoverAndWant(map[string]execution.Status{
		"safe":      execution.Queued,
		"in doubt":  execution.Interrupted,
		"deadly":    execution.Interrupted,
		"cancelled": execution.Cancelled,
	})
	if detail := m.Row("deadly").Detail; !strings.Contains(detail, "5 processes in a row") {
		t.Errorf("the detail is %q", detail)
	}
}

func TestALeaseThatHasNotRunOutIsRespected(t *testing.T) {
	m := newMachine(t, time.Hour)
	m.leaveBehind("e", "elsewhere", execution.FromWebhook, store.Change{Status: execution.Running})
	m.recoverAndWant(map[string]execution.Status{"e": execution.Running})
}

func TestASweepTakesOverFromADeadNeighbour(t *testing.T) {
	m := newMachine(t, time.Hour)
	owner, die := m.newNeighbour()
	m.leaveBehind("e", owner, execution.FromWebhook, store.Change{Status: execution.Running})
	m.serve(worker.ServeConfig{})
	die()
	m.AwaitStatus("e", execution.Success)
}

func TestANeighbourKeepsItsExecutionsForAsLongAsItLives(t *testing.T) {
	m := newMachine(t, time.Millisecond)
	owner, die := m.newNeighbour()
	m.leaveBehind("waiting step", owner, execution.FromN8N, store.Change{Status: execution.Waiting})
	m.leaveBehind("waiting run", owner, execution.FromCommandLine, store.Change{Status: execution.Waiting})
	m.leaveBehind("suspended", owner, execution.FromCommandLine, store.Change{Status: execution.Running})
	testenv.Await(t, "the lease to run out", func() bool { return m.Row("suspended").LeaseExpired })
	m.recoverAndWant(map[string]execution.Status{"suspended": execution.Running, "waiting step": execution.Waiting})

	die()
	m.recoverAndWant(map[string]execution.Status{
		"suspended":    execution.Interrupted,
		"waiting step": execution.Interrupted,
		"waiting run":  execution.Waiting,
	})
	if _, err := os.Stat(filepath.Join(m.Dir.Owners(), owner)); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the dead owner's file is still there: %v", err)
	}
}
