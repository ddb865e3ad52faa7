package cloudcli

import (
	"context"
	"sync"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// Asker has a person decide a request for permission. A denial may come with a reason for the
// agent. It must return when ctx ends.
type Asker func(ctx context.Context, id, tool string, input any) (approved bool, reason string, _ error)

// asking is the requests of one run that have been put to a person. The run is followed
// meanwhile, since it may end or withdraw them.
type asking struct {
	ask      Asker
	ctx      context.Context
	end      context.CancelFunc
	running  sync.WaitGroup
	rulings  chan ruling
	open     map[string]question
	answered map[string]*value.Object // the frames, in case one is lost
}

type question struct {
	request  any
	withdraw context.CancelFunc
}

type ruling struct {
	id       string
	approved bool
	reason   string
	err      error
}

func (a *asking) begin(ctx context.Context, ask Asker) (end func()) {
	a.ctx, a.end = context.WithCancel(ctx)
	a.ask, a.rulings, a.open, a.answered = ask, make(chan ruling), map[string]question{}, map[string]*value.Object{}
	return func() {
		a.end()
		a.running.Wait()
	}
}

func (f *follower) putToPerson(request any) {
	a, id := &f.asking, Text(request, "requestId")
	if frame := a.answered[id]; frame != nil {
		f.socket.send(frame)
		return
	} else if _, asked := a.open[id]; asked {
		return
	}
	ctx, withdraw := context.WithCancel(a.ctx)
	a.open[id] = question{request, withdraw}
	a.running.Go(func() {
		r := ruling{id: id}
		r.approved, r.reason, r.err = a.ask(ctx, id, Text(request, "toolName"), At(request, "input"))
		select {
		case a.rulings <- r:
		case <-ctx.Done():
		}
	})
}

// rule passes a decision on. If none could be had, that is a denial.
func (f *follower) rule(r ruling) {
	q, open := f.asking.open[r.id]
	if !open || f.asking.ctx.Err() != nil {
		return
	}
	q.withdraw()
	delete(f.asking.open, r.id)
	frame := f.answer(q.request, map[bool]Approval{true: Approve, false: Deny}[r.approved && r.err == nil])
	if !r.approved && r.err == nil {
		frame.Set("message", "A person has denied this. "+r.reason)
	}
	f.asking.answered[r.id] = frame
	f.socket.send(frame)
}

// withdrawn ends a question that the server no longer waits for.
func (f *follower) withdrawn(id string) {
	if q, open := f.asking.open[id]; open {
		q.withdraw()
		delete(f.asking.open, id)
		f.permission(q.request, "withdrawn")
	}
}
