package agent

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"sync"

	"github.com/nightherd-dev/nightherd/internal/sandbox/egress"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
)

// traffic is the meter at one turn's gateway. It charges each call, and closes for good at
// the first fault that no retry can mend: most CLIs would keep trying for minutes.
type traffic struct {
	keeper *budget.Keeper
	payer  budget.Payer
	agent  string
	warn   func(format string, args ...any)
	// pulse gets a value when something happens, and halted is closed with the fault.
	pulse, halted chan struct{}
	open          sync.WaitGroup // calls

	mu     sync.Mutex
	fault  fault
	ended  bool
	calls  int
	tokens int64
	// unanswered is set if the latest call has ended, with the model asking for a tool.
	unanswered bool
	prompt     int64 // of the latest call, which the next will mostly find in the cache
}

func (r *Runner) newTraffic(a *Adapter, req *Request) *traffic {
	return &traffic{keeper: r.keeper, payer: req.Payer, agent: a.Binary, warn: req.warn, pulse: make(chan struct{}, 1), halted: make(chan struct{})}
}

func (t *traffic) Alive() {
	select {
	case t.pulse <- struct{}{}:
	default:
	}
}

// Write takes a CLI's output as a sign of life.
func (t *traffic) Write(p []byte) (int, error) {
	t.Alive()
	return len(p), nil
}

func (t *traffic) halt(f fault) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.fault.kind == "" {
		t.fault = f
		close(t.halted)
	}
}

// budgetFault also stands for books that cannot be kept: nothing is spent uncounted.
func budgetFault(err error) fault {
	if _, refused := errors.AsType[*budget.Refusal](err); !refused {
		err = fmt.Errorf("its spending cannot be counted: %w", err)
	}
	return fault{kind: KindBudget, words: err.Error()}
}

func (t *traffic) Begin(ctx context.Context, model string, prompt int64) (egress.Call, error) {
	t.Alive()
	t.mu.Lock()
	f, ended, cached, number := t.fault, t.ended, min(prompt, t.prompt), t.calls+1
	if f.kind == "" && !ended {
		t.calls, t.unanswered = t.calls+1, false
		t.open.Add(1)
	}
	t.mu.Unlock()
	if f.kind != "" || ended {
		return nil, errors.New("the turn is over" + quote(f.words))
	}

	c := &call{traffic: t, ctx: context.WithoutCancel(ctx), id: rand.Text(), number: number, model: model, estimate: budget.Usage{Input: prompt - cached, CacheRead: cached}}
	err := t.keeper.Admit(c.ctx, t.payer, model)
	if err == nil {
		err = c.record(budget.Charge{Usage: c.estimate, Estimated: true})
	}
	if err != nil {
		t.halt(budgetFault(err))
		t.open.Done()
		return nil, err
	}
	if usd, _ := t.keeper.Bounded(t.payer); usd {
		if _, priced := t.keeper.Prices.Find(model); !priced {
			t.warn("%s has no price, so the budget counts it as the dearest model of its family; give it one under budget.prices in config.yaml", model)
		}
	}
	return c, nil
}

// end waits until every call has been charged. The gateway must have stopped serving.
func (t *traffic) end() (calls int, f fault) {
	t.mu.Lock()
	t.ended = true
	t.mu.Unlock()
	t.open.Wait()
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.calls, t.fault
}

func (t *traffic) tokensSoFar() int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.tokens
}

// call is one model call. It is charged even if its step has been cancelled meanwhile.
type call struct {
	*traffic
	ctx       context.Context
	id, model string
	number    int
	estimate  budget.Usage
	counted   int64
}

func (c *call) Estimate() budget.Usage { return c.estimate }

func (c *call) record(charge budget.Charge) error {
	charge.ID, charge.Agent, charge.Model, charge.Payer = c.id, c.agent, c.model, c.payer
	return c.keeper.Record(c.ctx, charge)
}

func (c *call) Used(charge budget.Charge) {
	c.mu.Lock()
	c.tokens, c.prompt, c.counted = c.tokens+charge.Total()-c.counted, charge.Prompt(), charge.Total()
	c.mu.Unlock()
	if err := c.record(charge); err != nil {
		c.halt(budgetFault(err))
	}
}

func (c *call) End(o egress.Outcome) {
	defer c.open.Done()
	if o.Err == nil && o.Status < http.StatusMultipleChoices {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.unanswered = c.unanswered || o.AsksForTool && c.number == c.calls
		return
	}
	if f := accountFault(o.Status, o.Header, o.Body); o.Unauthorized {
		c.halt(fault{kind: KindAuth, words: o.Err.Error()})
	} else if f.final() && !o.Superseded {
		f.words = apiMessage(o.Body)
		c.halt(f)
	}
	if err := c.keeper.Void(c.ctx, c.id); err != nil { // the API charges for no error
		c.halt(budgetFault(err))
	}
}

// chargeTurn records what a CLI says of a turn that the gateway did not see. One that says
// nothing is recorded too, as a call without a price.
func (r *Runner) chargeTurn(ctx context.Context, a *Adapter, req *Request, model string, usage *budget.Usage, cost *float64) {
	charge := budget.Charge{ID: rand.Text(), Agent: a.Binary, Model: model, Payer: req.Payer, USD: cost, Estimated: usage == nil}
	if usage != nil {
		charge.Usage = *usage
	}
	if err := r.keeper.Record(context.WithoutCancel(ctx), charge); err != nil {
		req.warn("what the agent has spent cannot be recorded: %v", err)
	}
}

// admitUnmetered is asked before a turn that goes to its model itself, and so is counted
// only afterwards, from what the CLI says.
func (r *Runner) admitUnmetered(ctx context.Context, a *Adapter, req *Request) fault {
	usd, tokens := r.keeper.Bounded(req.Payer)
	var models []string
	switch {
	case !usd && !tokens:
		return fault{}
	case !a.reportsUsage:
		return fault{kind: KindBudget, words: "no budget can hold for it on its own login, since it does not say what it spends; name a credential"}
	case usd && !a.cumulativeCost && req.Model == "":
		return fault{kind: KindBudget, words: "a budget in dollars needs to know its model, since it does not pass nightherd's gateway; set model"}
	case !a.cumulativeCost:
		models = []string{req.Model}
	}
	if err := r.keeper.Admit(ctx, req.Payer, models...); err != nil {
		return budgetFault(err)
	}
	req.warn("%s does not pass nightherd's gateway here, so a budget is checked before its turn and cannot stop it midway", a.Binary)
	return fault{}
}
