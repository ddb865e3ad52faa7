// Package nightherd runs coding agents, sandboxed commands and workflows of them from a Go program.
//
// [Open] a [Runner], and then either run one thing, with [Runner.RunAgent] or [Runner.RunCommand],
// or make a [Workflow]: [Runner.Build] takes a [Graph] that is written in Go, and [Runner.Load] a
// file. A [NodeType] puts a Go function into either. [WithEvents] shows what is going on.
//
// Every run is a recorded execution, as under the nightherd command, whose state folder,
// configuration and credentials are used. The command need not be installed. On Linux, bubblewrap
// must be; elsewhere there is no sandbox, and only steps that ask for none will run.
//
// The package prints nothing, handles no signal, and changes neither the environment nor the
// current folder. Its structs will gain fields, so name those that you set.
//
// # Data and expressions
//
// A string is data, and is never evaluated, whatever it holds. Only an [Expr] is an expression.
// Executions are recorded as JSON, so a string that is not UTF-8 is refused.
//
// # Your program is the sandbox's first process
//
// Each step starts the program's own binary again, to supervise it, and this package takes that
// process over during initialisation. So main never runs there, and neither does the
// initialisation of any package that imports this one. That of other packages may, with an empty
// environment and without your files. What it prints is dropped, but if it exits, the step fails.
// To keep a package of yours out of it, give that package the line
//
//	import _ "github.com/nightherd-dev/nightherd"
//
// A binary that is linked dynamically must find its libraries in the system's own folders.
//
// Under cgroup v2, the first step moves the program into a cgroup beneath its own, or else into a
// new systemd scope. Give a service Delegate=yes, so that it stays in its unit.
package nightherd
