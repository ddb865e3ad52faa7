package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"sync"

	"github.com/nightherd-dev/nightherd/internal/sandbox/egress"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
)

// traffic is the [egress.Meter] of one turn. It charges each model call. At the first fault that
// no retry can mend it refuses all further calls, since most CLIs would keep trying for minutes.
type traffic struct {
	keeper *budget.Keeper
	payer  budget.Payer
	agent  string
	warn   func(format string, args ...any)

	// pulse gets a value whenever the turn shows a sign of life.
	pulse chan struct{}
	// halted is closed when fault is set.
	halted    chan struct{}
	openCalls sync.WaitGroup

	mu     sync.Mutex
	fault  fault
	ended  bool
	calls  int
	tokens int64
	// unanswered is set if the latest call has ended with the model asking for a tool.
	unanswered bool
	// lastPrompt is the size of the latest call's prompt. The next call will find most of it in the cache.
	lastPrompt int64
}

func (r *Runner) newTraffic(a *Adapter, req *Request) *traffic {
	return &traffic{
		keeper: r.keeper,
		payer:  req.Payer,
		agent:  a.Binary,
		warn:   req.warn,
		pulse:  make(chan struct{}, 1),
		halted: make(chan struct{}),
	}
}

// Alive implements [egress.Meter].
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

// halt refuses all further calls. Only the first fault is kept.
func (t *traffic) halt(f fault) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.fault.kind == "" {
		t.fault = f
		close(t.halted)
	}
}

// budgetFault returns the fault for a budget's refusal. A charge that cannot be stored stops the turn
// in the same way, so that nothing is spent uncounted.
func budgetFault(err error) fault {
	if _, refused := errors.AsType[*budget.Refusal](err); !refused {
		err = fmt.Errorf("its spending cannot be counted: %w", err)
	}
	return fault{kind: KindBudget, words: err.Error()}
}

// Begin implements [egress.Meter].
func (t *traffic) Begin(ctx context.Context, model string, prompt int64) (egress.Call, error) {
	t.Alive()
	c, err := t.newCall(ctx, model, prompt)
	if err != nil {
		return nil, err
	}
	if err := c.admit(); err != nil {
		t.halt(budgetFault(err))
		t.openCalls.Done()
		return nil, err
	}
	t.warnIfUnpriced(model)
	return c, nil
}

func (t *traffic) newCall(ctx context.Context, model string, prompt int64) (*call, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.fault.kind != "" || t.ended {
		return nil, errors.New("the turn is over" + quote(t.fault.words))
	}
	t.calls++
	t.unanswered = false
	t.openCalls.Add(1)

	cached := min(prompt, t.lastPrompt)
	return &call{
		traffic:  t,
		ctx:      context.WithoutCancel(ctx),
		id:       rand.Text(),
		number:   t.calls,
		model:    model,
		estimate: budget.Usage{Input: prompt - cached, CacheRead: cached},
		counted:  map[string]int64{},
	}, nil
}

func (t *traffic) warnIfUnpriced(model string) {
	if inDollars, _ := t.keeper.Bounded(t.payer); !inDollars {
		return
	}
	if _, priced := t.keeper.Prices.Find(model); !priced {
		t.warn("%s has no price, so the budget counts it as the dearest model of its family; "+
			"give it one under budget.prices in config.yaml", model)
	}
}

// end waits until every call has been charged. The gateway must have stopped serving.
func (t *traffic) end() (calls int, f fault) {
	t.mu.Lock()
	t.ended = true
	t.mu.Unlock()

	t.openCalls.Wait()

	t.mu.Lock()
	defer t.mu.Unlock()
	return t.calls, t.fault
}

func (t *traffic) tokensSoFar() int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.tokens
}

// call is one model call, and implements [egress.Call].
type call struct {
	*traffic
	// ctx is never cancelled, so that the call is charged even if its step has been.
	ctx       context.Context
	id, model string
	number    int
	estimate  budget.Usage
	// counted has the tokens that have been added to the turn's so far, by the id of their charge.
	counted map[string]int64
}

// admit asks the budgets, and stores the estimate.
func (c *call) admit() error {
	if err := c.keeper.Admit(c.ctx, c.payer, c.model); err != nil {
		return err
	}
	return c.keeper.Record(c.ctx, c.identify(budget.Charge{Usage: c.estimate, Estimated: true}))
}

// identify fills in whose charge it is. An advisor has a charge of its own, at the price of its own model.
func (c *call) identify(charge budget.Charge) budget.Charge {
	charge.ID = c.id
	if charge.Advisor {
		charge.ID += " advisor " + charge.Model
	}
	charge.Model = cmp.Or(charge.Model, c.model)
	charge.Agent = c.agent
	charge.Payer = c.payer
	return charge
}

func (c *call) Estimate() budget.Usage { return c.estimate }

func (c *call) Used(charge budget.Charge) {
	charge = c.identify(charge)

	c.mu.Lock()
	c.tokens += charge.Total() - c.counted[charge.ID]
	c.counted[charge.ID] = charge.Total()
	if !charge.Advisor {
		c.lastPrompt = charge.Prompt()
	}
	c.mu.Unlock()

	if err := c.keeper.Record(c.ctx, charge); err != nil {
		c.halt(budgetFault(err))
	}
}

func (c *call) End(o egress.Outcome) {
	defer c.openCalls.Done()
	if o.Err != nil || o.Status >= http.StatusMultipleChoices {
		c.fail(o)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if o.AsksForTool && c.number == c.calls {
		c.unanswered = true
	}
}

// fail halts the turn if no retry can help. It takes the estimate back, since the APIs do not charge for an error.
func (c *call) fail(o egress.Outcome) {
	if f := outcomeFault(o); f.final() {
		c.halt(f)
	}
	if err := c.keeper.Void(c.ctx, c.id); err != nil {
		c.halt(budgetFault(err))
	}
}

// chargeTurn records what a CLI reports for a turn that did not pass the gateway. If it reports
// nothing, the turn is recorded as one call without a price.
func (r *Runner) chargeTurn(ctx context.Context, a *Adapter, req *Request, model string, usage *budget.Usage, cost *float64) {
	charge := budget.Charge{ID: rand.Text(), Agent: a.Binary, Model: model, Payer: req.Payer, USD: cost, Estimated: usage == nil}
	if usage != nil {
		charge.Usage = *usage
	}
	if err := r.keeper.Record(context.WithoutCancel(ctx), charge); err != nil {
		req.warn("what the agent has spent cannot be recorded: %v", err)
	}
}

// admitUnmetered checks the budgets before a turn that does not pass the gateway. Such a turn is counted
// only afterwards, from what the CLI reports.
func (r *Runner) admitUnmetered(ctx context.Context, a *Adapter, req *Request) fault {
	inDollars, inTokens := r.keeper.Bounded(req.Payer)
	if !inDollars && !inTokens {
		return fault{}
	}
	if !a.reportsUsage {
		const words = "no budget can hold for it on its own login, since it does not say what it spends; name a credential"
		return fault{kind: KindBudget, words: words}
	}

	// A CLI that reports its cost needs no price for its model.
	var needPrice []string
	if !a.cumulativeCost {
		if inDollars && req.Model == "" {
			const words = "a budget in dollars needs to know its model, since it does not pass nightherd's gateway; set model"
			return fault{kind: KindBudget, words: words}
		}
		needPrice = []string{req.Model}
	}
	if err := r.keeper.Admit(ctx, req.Payer, needPrice...); err != nil {
		return budgetFault(err)
	}
	req.warn("%s does not pass nightherd's gateway here, so a budget is checked before its turn and cannot stop it midway", a.Binary)
	return fault{}
}
