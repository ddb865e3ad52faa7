package proof

import (
	"fmt"
	"math"
)

// Cost is what some turns of an agent have used. A figure that is not known is nil.
type Cost struct {
	USD, Tokens *float64
}

// NoCost is the cost of no turn at all, from which a sum starts.
func NoCost() Cost { return Cost{USD: new(0.0), Tokens: new(0.0)} }

// Plus returns the sum of two costs. A figure that is unknown in one is unknown in the sum.
func (c Cost) Plus(other Cost) Cost {
	return Cost{USD: sum(c.USD, other.USD), Tokens: sum(c.Tokens, other.Tokens)}
}

func sum(a, b *float64) *float64 {
	if a == nil || b == nil {
		return nil
	}
	return new(math.Round((*a+*b)*1e9) / 1e9)
}

func (c Cost) String() string {
	var text string
	switch {
	case c.USD == nil:
		text = "unknown"
	case *c.USD >= 0.1:
		text = fmt.Sprintf("$%.2f", *c.USD)
	default:
		text = fmt.Sprintf("$%.4f", *c.USD)
	}
	if c.Tokens != nil {
		text += fmt.Sprintf(" (%.0f tokens)", *c.Tokens)
	}
	return text
}
