package execution

import "time"

// OverdueAfter is how long an execution may wait beyond its time before that means that nothing is going to wake it.
const OverdueAfter = time.Minute

// Scope says which executions an overview is about. A field that is left empty chooses all.
type Scope struct {
	// Namespace is as in a [Filter].
	Namespace string
	// ExceptNight is the id of a night that is left out, with its tasks.
	ExceptNight string
}

// Group stands for the executions of one workflow that have the same status, and wait for the same thing.
type Group struct {
	Count int
	// First has at least one of them, and at most a few.
	First []Execution
}
