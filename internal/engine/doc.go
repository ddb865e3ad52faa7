// Package engine runs workflows. It decides in which order nodes run, where their items go, and what
// a failure does. It knows no node type, and nothing of storage.
//
// [Load] checks a workflow against the node types and returns a [Plan]. [Plan.Run] then takes one
// [Step] after the other, and tells a [Journal] of each. A step is one run of one node.
//
// An execution may be spread over several segments. A segment is the steps that one process takes
// in a row, until the execution ends, pauses or crashes. Each segment runs the plan from its start,
// and takes the steps that are already finished from the journal.
//
// The files, in the order of an execution:
//
//   - load.go, check.go and taintcheck.go check a workflow before it runs, and start.go finds its
//     first node.
//   - run.go has the main loop, and order.go chooses the next step.
//   - step.go takes one step, and call.go applies the settings that every node has, such as onError.
//   - limits.go counts its items against the limits on memory.
//   - scope.go and state.go are what a step's expressions can see.
//   - tainttrack.go follows untrusted data by the rules in taintrules.go, and secrets.go masks secrets.
//   - subworkflow.go and errorworkflow.go run further workflows.
//   - record.go, restore.go and replay.go store a step and bring it back.
package engine
