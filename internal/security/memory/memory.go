// Package memory keeps one execution from taking the memory that the others need. It counts the data
// that each of them holds, and refuses more past a limit. It counts estimates, and not allocations, so
// an execution meets its own limit at the same step every time.
package memory

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// MinTotal is the lowest limit for all executions together.
	MinTotal = 16 << 20
	// machineShare says that this limit is a fifth of the machine's memory by default. Storing a step
	// takes several copies of its data for a moment, and garbage takes room until it is collected.
	machineShare = 5
	// smallShare says that an execution with less than a hundredth of that limit is never refused for
	// what the others hold.
	smallShare = 100

	// LargeJournal is the size, in bytes, from which an execution waits for room before it is loaded.
	LargeJournal = 128 << 10
	// journalGrowth is how many times the size of its journal an execution is expected to need. Dense JSON
	// takes half of that as soon as it is read.
	journalGrowth = 32
	// admitEvery is how often a waiting execution looks for room.
	admitEvery = 20 * time.Millisecond
)

// Limits bound what executions hold.
type Limits struct {
	// Items is how many items one step may give.
	Items int
	// Execution is the bytes for one execution with its sub-workflows.
	Execution int64
	// Total is the bytes for all the executions of a process. Zero means a share of the machine's memory.
	Total int64
}

// Pool is the memory of one process. It is safe for concurrent use. A nil pool has no limits.
type Pool struct {
	limits Limits
	// used counts the items, and granted counts the JavaScript runtimes.
	used, granted atomic.Int64
	// These are worked out when they are first needed, which in most runs is never.
	total     func() int64
	admission func() *semaphore.Weighted
}

// NewPool returns an empty pool. machine returns how many bytes the process may use.
func NewPool(limits Limits, machine func() int64) *Pool {
	p := &Pool{limits: limits}
	p.total = sync.OnceValue(func() int64 {
		if limits.Total > 0 {
			return limits.Total
		}
		return max(machine()/machineShare, MinTotal)
	})
	p.admission = sync.OnceValue(func() *semaphore.Weighted { return semaphore.NewWeighted(p.total()) })
	return p
}

// Admit waits for the turn of a stored execution, whose journal has the given size. Large ones run only
// as many at a time as the pool has room for, so that a burst of them is slow and does not fail. The caller ends
// the turn once the execution's account says what it really holds. It may call release more than once.
func (p *Pool) Admit(ctx context.Context, journalBytes int64) (release func(), err error) {
	if p == nil || journalBytes < LargeJournal {
		return func() {}, nil
	}
	// Even the largest leaves room for smaller ones, and they do not wait in line behind it.
	weight := min(journalBytes*journalGrowth, p.total()/4*3)
	hasRoom := func() bool { return p.used.Load()+weight/2 <= p.total() }
	for !hasRoom() || !p.admission().TryAcquire(weight) {
		select {
		case <-time.After(admitEvery):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	return sync.OnceFunc(func() { p.admission().Release(weight) }), nil
}

// Open returns the account of an execution. The caller must release it.
func (p *Pool) Open() *Account {
	if p == nil {
		return nil
	}
	a := &Account{pool: p}
	a.execution = a
	return a
}

// Account counts what an execution holds, or a part of that. It is safe for concurrent use. A nil
// account has no limits.
type Account struct {
	pool *Pool
	// parent is nil for the account of a whole execution.
	parent, execution *Account
	used              atomic.Int64
}

// Part returns an account for what is held only for a while. It counts towards a until it is released.
func (a *Account) Part() *Account {
	if a == nil {
		return nil
	}
	return &Account{pool: a.pool, parent: a, execution: a.execution}
}

// Add counts bytes, even past the limits. It is for data that exists already and must not be lost.
func (a *Account) Add(bytes int64) {
	if a == nil {
		return
	}
	a.pool.used.Add(bytes)
	for account := a; account != nil; account = account.parent {
		account.used.Add(bytes)
	}
}

// Take counts bytes, unless that would pass a limit.
func (a *Account) Take(bytes int64) error {
	a.Add(bytes)
	err := a.Check()
	if err != nil {
		a.Add(-bytes)
	}
	return err
}

// TakeIfLarge is [Account.Take], except that it refuses nothing while this account is small. It is for a
// part of an execution that may have been paid for, or whose failure would save little.
func (a *Account) TakeIfLarge(bytes int64) error {
	const small = 4 << 20
	if a != nil && a.used.Load()+bytes > small {
		return a.Take(bytes)
	}
	a.Add(bytes)
	return nil
}

// Release gives back all that the account has counted. It can be used again.
func (a *Account) Release() {
	if a != nil {
		a.Add(-a.used.Load())
	}
}

// Limit returns how many bytes the execution may hold. Nothing needs to be measured further than that.
func (a *Account) Limit() int64 {
	if a == nil {
		return math.MaxInt64
	}
	return a.pool.limits.Execution
}

// Check fails if the execution is past a limit.
func (a *Account) Check() error {
	if a == nil {
		return nil
	}
	own, all := a.execution.used.Load(), a.pool.used.Load()
	if err := a.CheckSize(own); err != nil {
		return err
	}
	if all <= MinTotal || all <= a.pool.total() {
		return nil
	}
	// The largest executions fail first. The less one holds, the further it may overdraw the pool, by up to
	// a half. Otherwise one that has filled the pool and then waits would make all the others fail.
	if own < a.pool.total()/smallShare || all+own <= a.pool.total()/2*3 {
		return nil
	}
	const format = "the items of all running executions would take more than their limit of %d MiB (memory.totalMB), " +
		"and this one has %d MiB of them"
	return limitError{fmt.Errorf(format, a.pool.total()>>20, own>>20)}
}

// CheckSize fails if the execution could not hold so many bytes, even with nothing else.
func (a *Account) CheckSize(bytes int64) error {
	if a == nil {
		return nil
	}
	if limit := a.pool.limits.Execution; bytes > limit {
		return limitError{fmt.Errorf("the execution's items would take more than its limit of %d MiB (memory.executionMB)", limit>>20)}
	}
	if bytes > MinTotal && bytes > a.pool.total() {
		const format = "the execution's items would take more than the limit for all executions, %d MiB (memory.totalMB)"
		return limitError{fmt.Errorf(format, a.pool.total()>>20)}
	}
	return nil
}

// CheckItems fails if a step may not give so many items.
func (a *Account) CheckItems(count int) error {
	if a == nil || count <= a.pool.limits.Items {
		return nil
	}
	return limitError{fmt.Errorf("the step would give more than its limit of %d items (memory.stepItems)", a.pool.limits.Items)}
}

type limitError struct{ error }

// IsLimit reports whether err says that an execution has met one of these limits.
func IsLimit(err error) bool {
	_, ok := errors.AsType[limitError](err)
	return ok
}
