package memory_test

import (
	"context"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/security/memory"
)

const mebibyte = 1 << 20

// newPool returns a pool of 100 MiB, of which an execution may have 60.
func newPool() *memory.Pool {
	return memory.NewPool(memory.Limits{Items: 10, Execution: 60 * mebibyte}, func() int64 { return 500 * mebibyte })
}

func wantRoom(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantLimit(t *testing.T, err error, setting string) {
	t.Helper()
	if !memory.IsLimit(err) || !strings.Contains(err.Error(), setting) {
		t.Fatalf("got %v, want the limit %s", err, setting)
	}
}

func TestAnExecutionsPartsCountUntilTheyAreReleased(t *testing.T) {
	execution := newPool().Open()
	step := execution.Part()
	wantRoom(t, step.Part().Take(50*mebibyte))
	wantLimit(t, execution.Take(11*mebibyte), "memory.executionMB")
	wantRoom(t, execution.Take(10*mebibyte))
	step.Release()
	wantRoom(t, execution.Take(50*mebibyte))

	execution.Add(1)
	wantLimit(t, execution.Check(), "memory.executionMB")
	wantRoom(t, execution.CheckItems(10))
	wantLimit(t, execution.CheckItems(11), "memory.stepItems")
}

func TestAFullPoolRefusesTheLargestExecutionsFirst(t *testing.T) {
	pool := newPool()
	largest, second, third, small := pool.Open(), pool.Open(), pool.Open(), pool.Open()
	wantRoom(t, largest.Take(60*mebibyte))
	wantRoom(t, second.Take(40*mebibyte))
	wantRoom(t, third.Take(20*mebibyte))
	wantLimit(t, largest.Check(), "100 MiB (memory.totalMB)")
	wantLimit(t, third.Take(10*mebibyte), "memory.totalMB")

	third.Add(100 * mebibyte)
	wantRoom(t, small.Take(mebibyte-1))
	wantLimit(t, small.Take(1), "memory.totalMB")
	third.Release()
	small.Release()
	wantRoom(t, largest.Check())
}

func TestALargeExecutionWaitsForAnotherAndASmallerOneDoesNot(t *testing.T) {
	pool := newPool()
	release, err := pool.Admit(t.Context(), 1000*mebibyte) // Even one that can never fit gets to fail by itself.
	wantRoom(t, err)

	impatient, giveUp := context.WithCancel(t.Context())
	giveUp()
	if _, err := pool.Admit(impatient, mebibyte); err == nil {
		t.Error("a second large execution was admitted")
	}
	_, err = pool.Admit(impatient, memory.LargeJournal)
	wantRoom(t, err)
	release()

	running := pool.Open()
	running.Add(90 * mebibyte)
	if _, err := pool.Admit(impatient, mebibyte); err == nil {
		t.Error("a large execution was admitted to a pool that is full")
	}
	running.Release()
	_, err = pool.Admit(impatient, mebibyte)
	wantRoom(t, err)
}
