package queue_test

import (
	"context"
	"errors"
	"log/slog"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/executiontest"
	"github.com/nightherd-dev/nightherd/internal/execution/queue"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
)

func TestAJobArrivesOnlyIfItIsCommittedAndSubscribedTo(t *testing.T) {
	m := executiontest.NewMachine(t, 0)
	ctx := t.Context()
	jobs := make(chan int64, 10)
	q := executiontest.Must(queue.Open(ctx, m.Store, slog.New(slog.DiscardHandler), 1, func(job int64) { jobs <- job }))
	executiontest.Check(q.Start(ctx))
	defer func() { executiontest.Check(q.Stop(context.WithoutCancel(ctx))) }()

	enqueue := func(id string, needs []string, thenFail error) error {
		lease := m.NewLease(id, execution.FromAPI, m.Load(`nodes: [{type: compute}]`))
		insert := func(tx store.Tx, row store.Row) error { return errors.Join(q.Insert(ctx, tx, row), thenFail) }
		return m.Store.Commit(ctx, lease, store.Change{Status: execution.Queued, Needs: needs, InTransaction: insert})
	}
	labels := []string{"gpu", "worker:barn"}
	refusal := errors.New("no")
	if err := enqueue("rolled back", nil, refusal); !errors.Is(err, refusal) {
		t.Fatalf("got %v", err)
	}
	executiontest.Check(enqueue("labelled", labels, nil))
	executiontest.Check(enqueue("plain", nil, nil))
	if job := <-jobs; job != m.Row("plain").Job {
		t.Errorf("the first job is %+v, and the row of the plain one has the job %d", job, m.Row("plain").Job)
	}

	for range 2 { // Subscribing again does no harm.
		executiontest.Check(q.Subscribe(labels, 1))
	}
	if job := <-jobs; job != m.Row("labelled").Job {
		t.Errorf("the second job is %+v", job)
	}
}
