package night

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nightherd-dev/nightherd/internal/node"
)

// simulation runs a schedule on a simulated clock. Each task takes the minutes that it is given.
type simulation struct {
	schedule
	began time.Time
	mu    sync.Mutex
	// starts has an entry such as "2@10" for task 2 starting in minute 10.
	starts []string
	// errs has what a task returns at its next start, at once.
	errs map[int]error
}

func simulate(jobs int, minutes ...int) *simulation {
	s := &simulation{began: time.Now(), errs: map[int]error{}}
	s.jobs = jobs
	s.proceed = func() error { return nil }
	for i := range minutes {
		s.queue = append(s.queue, i)
	}
	s.do = func(ctx context.Context, index int) error {
		s.mu.Lock()
		s.starts = append(s.starts, fmt.Sprintf("%d@%.0f", index, time.Since(s.began).Minutes()))
		err := s.errs[index]
		delete(s.errs, index)
		s.mu.Unlock()
		if err != nil {
			return err
		}
		select {
		case <-time.After(time.Duration(minutes[index]) * time.Minute):
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return s
}

func (s *simulation) minute(n int) time.Time { return s.began.Add(time.Duration(n) * time.Minute) }

func (s *simulation) want(t *testing.T, wantErr error, starts string) {
	t.Helper()
	err := s.run(t.Context())
	slices.Sort(s.starts)
	if got := fmt.Sprint(s.starts); !errors.Is(err, wantErr) || got != starts {
		t.Errorf("got %v after the starts %s; want %v after %s", err, got, wantErr, starts)
	}
}

func TestATaskStartsAsSoonAsThereIsRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { simulate(2, 9, 1, 2, 1, 1).want(t, nil, "[0@0 1@0 2@1 3@3 4@4]") })
}

func TestNoTaskStartsWhileAUsageLimitLasts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := simulate(2, 9, 1, 1)
		s.errs[1] = &node.Pause{Until: s.minute(5)}
		s.want(t, nil, "[0@0 1@0 1@5 2@6]")
	})
}

func TestTheNightWaitsForTheLimitThatEndsLast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := simulate(3, 2, 1, 1, 1)
		later := &node.Pause{Until: s.minute(60)}
		s.errs[1] = later
		s.errs[2] = &node.Pause{Until: s.minute(30)}
		s.want(t, later, "[0@0 1@0 2@0]")
	})
}

func TestALimitBeyondTheEndOfTheNightIsNotWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := simulate(1, 1, 1, 1)
		s.until = s.minute(30)
		s.errs[1] = &node.Pause{Until: s.minute(60)}
		s.want(t, errLimitOutlastsNight, "[0@0 1@1]")
		if !slices.Equal(s.queue, []int{1, 2}) {
			t.Errorf("these are left: %v", s.queue)
		}
	})
}

func TestAnErrorOfTheNightItselfLetsRunningTasksFinish(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := simulate(2, 7, 1, 1)
		outage := errors.New("the database is gone")
		s.errs[1] = outage
		s.want(t, outage, "[0@0 1@0]")
		if !time.Now().Equal(s.minute(7)) {
			t.Errorf("it has ended after %v", time.Since(s.began))
		}
	})
}

func TestAWorkerThatShutsDownHandsTheNightOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := simulate(1, 60, 1)
		handOver := &node.Pause{Reason: node.WaitForWorker}
		s.proceed = func() error {
			if time.Now().After(s.minute(2)) {
				return handOver
			}
			return nil
		}
		s.want(t, handOver, "[0@0]")
		if time.Now().After(s.minute(3)) {
			t.Errorf("it has ended after %v", time.Since(s.began))
		}
	})
}
