package proof

import (
	"math"
	"slices"
)

// Candidate is one of several changes for the same task.
type Candidate struct {
	// Verdict is "" if the change could not be judged.
	Verdict Verdict
	Level   Level
	// Interrupted is set if the agent did not finish its turn.
	Interrupted bool
	EditsTests  bool
	// Lines counts those that were added and deleted.
	Lines int
	Cost  Cost
}

// Compare orders candidates so that the best comes first.
func Compare(a, b Candidate) int { return slices.Compare(a.penalties(), b.penalties()) }

// penalties returns the figures that rank a candidate, the weightiest first. Less is better.
func (c Candidate) penalties() []float64 {
	verdict := slices.Index([]Verdict{Passed, Unproved, Unfinished, Blocked, Failed, TestsEdited, Protected, Unchanged}, c.Verdict)
	if verdict < 0 {
		return []float64{math.Inf(1)}
	}
	return []float64{
		float64(verdict),
		oneIf(c.Level != ByTests),
		oneIf(c.Level != ByCheck),
		// Half of the work has fewer lines than all of it, so being cut off counts before size.
		oneIf(c.Interrupted),
		oneIf(c.EditsTests),
		float64(c.Lines),
		orInfinity(c.Cost.USD),
		orInfinity(c.Cost.Tokens),
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func orInfinity(figure *float64) float64 {
	if figure == nil {
		return math.Inf(1)
	}
	return *figure
}
