package memory

import "fmt"

// smallGrant is a size up to which a grant is never refused. A runtime with its libraries fits in it.
const smallGrant = 4 << 20

// Grant is the memory that one JavaScript runtime may use. Runtimes are counted apart from items.
// It is for one goroutine at a time. A nil grant has no limit.
type Grant struct {
	pool  *Pool
	bytes int64
}

// NewGrant returns an empty grant. The caller must release it.
func (p *Pool) NewGrant() *Grant {
	if p == nil {
		return nil
	}
	return &Grant{pool: p}
}

// grantLimit is for all grants together. An item takes up to half as much again in JavaScript, so the
// executions that [Pool.Admit] lets in have room to read theirs.
func (p *Pool) grantLimit() int64 { return p.total() / 2 * 3 }

// Resize changes the size of the grant, unless there is no room for it to grow.
func (g *Grant) Resize(bytes int64) error {
	if g == nil {
		return nil
	}
	growth := bytes - g.bytes
	all := g.pool.granted.Add(growth)
	if growth > 0 && bytes > smallGrant && all > g.pool.grantLimit() && bytes >= g.pool.total()/smallShare {
		g.pool.granted.Add(-growth)
		const format = "the JavaScript of all running executions would take more than its limit of %d MiB " +
			"(1.5 times memory.totalMB), and this script needs %d MiB"
		return limitError{fmt.Errorf(format, g.pool.grantLimit()>>20, bytes>>20)}
	}
	g.bytes = bytes
	return nil
}

// Release gives all of the grant back.
func (g *Grant) Release() {
	_ = g.Resize(0) // Only growth can fail.
}
