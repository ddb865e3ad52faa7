// Package agent runs one turn of a coding agent's CLI and judges it. Each CLI has
// an [Adapter], in one file, that knows its flags, its events and its login.
//
// An exit code of 0 proves little: the CLIs give it after denied tools, ignored
// schemas and no output at all. A turn has succeeded only if it ended with a clean
// final event and did not then exit with a failure.
package agent

import (
	"fmt"
	"os/exec"
	"time"

	"github.com/nightherd-dev/nightherd/internal/node/transcript"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/sandbox/capture"
	"github.com/nightherd-dev/nightherd/internal/sandbox/egress"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// Adapter describes one agent CLI.
type Adapter struct {
	Title, Binary string
	// Node is the short name of the node that runs it.
	Node string
	// Tested is the version that the tests run. Empty means none: the adapter
	// was written from documentation.
	Tested string
	// Install and SignIn are the commands that set the CLI up. It may have no login.
	Install, SignIn string
	Efforts         []string
	// MCP is set if it takes MCP servers. Tools, if it can be held to some tools, is the
	// name of one.
	MCP   bool
	Tools string
	// SavesPrompts is set if a prompt is known to stay in the conversation although the model never answered it.
	SavesPrompts bool

	// apis are those that it can use through the gateway.
	apis []api
	// loginVariables are those, besides a key's, with which it can be given its access.
	loginVariables []string
	// history is the folder, below HOME, that a resumed turn needs.
	history string
	// hostConfig returns where the CLI keeps its settings and login on this host.
	hostConfig func() []string
	// findLogin, if set, returns the host's login for a model, or nil.
	findLogin func(model string) (*login, error)
	// findProvider, if set, reads the user's settings, and then finds the login in place of findLogin.
	findProvider func(*Request) (*provider, error)
	// startsWithoutLogin is set if the CLI may have a way to sign in that nightherd does not know.
	startsWithoutLogin bool
	// launched, if set, returns the program that the CLI at a path does nothing but start, or "".
	launched func(path string) string
	// command fills in how to run a turn.
	command func(*invocation) error
	// lend, if set, fills in the variables and files that lead the CLI to the gateway
	// when someone else writes its arguments.
	lend func(*invocation) error
	// read takes one event into account. A CLI that prints only prose has readText instead.
	read func(event *value.Object, t *turn)
	// parts, if set, returns what an event adds to the conversation.
	parts    func(*value.Object) []transcript.Part
	readText func(text string, t *turn)
	// toolFault, if set, returns the line of stderr that shows that the CLI could
	// not run its tools, which its events do not.
	toolFault func(stderr string) string
	// reportsUsage is set if its events count tokens.
	reportsUsage bool
	// What the CLI reports for the whole conversation, not for the turn.
	cumulativeUsage, cumulativeCost bool
}

// Adapters lists every adapter.
func Adapters() []*Adapter {
	return []*Adapter{Claude(), Codex(), Gemini(), Copilot(), OpenCode(), Continue(), Antigravity(), Aider(), Cursor()}
}

// Named returns the adapter with the given node or binary, or nil.
func Named(name string) *Adapter {
	for _, a := range Adapters() {
		if a.Node == name || a.Binary == name {
			return a
		}
	}
	return nil
}

// Find returns the path of the CLI on this host.
func (a *Adapter) Find() (string, error) {
	path, err := exec.LookPath(a.Binary)
	if err != nil {
		return "", fmt.Errorf("'%s' was not found on PATH", a.Binary)
	}
	return path, nil
}

// Request is one turn to run.
type Request struct {
	Prompt, SystemPrompt string
	Dir                  string // on the host; absolute
	Model, Effort        string
	SessionID            string // of the conversation to continue
	Schema               *Schema
	ExtraArgs            []string
	Env                  map[string]string
	MCPServers           []MCPServer
	// AllowedTools, if not nil, are the only ones that it may use.
	AllowedTools []string

	// Redactor is the step's. It masks the transcript, and knows the secrets that only this
	// execution has. It must descend from the runner's, which learns the host's logins.
	Redactor *secret.Redactor

	// Key, if set, is used in place of the host's login.
	Key *Key
	// KeyFromEnv takes the key from nightherd's environment.
	KeyFromEnv bool
	// Direct lets the CLI talk to its vendor itself, with the access token of the host's login.
	Direct bool
	Payer  budget.Payer

	Level   sandbox.Level
	Timeout time.Duration
	// IdleTimeout, if not zero, ends a turn that has printed nothing and had nothing from
	// its model for so long.
	IdleTimeout time.Duration
	Limits      sandbox.Limits
	Mounts      []sandbox.Mount
	AllowHosts  egress.Rules
	// GitWritable lets the agent change the repository's .git.
	GitWritable bool
	// AskPermission leaves the CLI's own approvals on. Nobody answers, so a tool that
	// needs one is denied. Only Claude Code has it.
	AskPermission bool
	// RepoSettings obeys the repository's agent settings, hooks and MCP servers.
	RepoSettings bool

	// Workspace, if set, is where the agent works, with Dir as its tree. See [Runner.Turn].
	Workspace *workspace.Workspace

	// OutputDir is where the transcript goes.
	OutputDir string
	// Progress is told what the agent is doing, and its tokens so far.
	Progress func(activity string, tokens int64)
	// Tell, if set, is given each part of the conversation.
	Tell func(transcript.Part)
	// Event, if set, is given each of the CLI's events.
	Event func(*value.Object)
	// Started, if set, is given the conversation's id as soon as it could be continued.
	Started func(sessionID string)
	// Warn, if set, is told what does not fail the turn.
	Warn func(format string, args ...any)

	// closing is set for the turn that follows when background commands had to be stopped.
	closing bool
}

func (r *Request) warn(format string, args ...any) {
	if r.Warn != nil {
		r.Warn(format, args...)
	}
}

// Key is an API key, the type of its credential, and the API's address if it is not the
// vendor's.
type Key struct{ Secret, Type, URL string }

// Result is how a turn went.
type Result struct {
	// Kind is empty if it succeeded. Otherwise Problem says what happened.
	Kind    ErrorKind
	Problem string
	Limit   Limit // for KindRateLimit
	// AccountRefused is set if every turn with the same login or key would fail, until a person acts.
	AccountRefused bool

	Output     string
	OutputCut  bool
	Structured any
	SessionID  string
	// Usage and Cost, in dollars, are what the payer's item has spent in all its turns. Each
	// is nil if it is unknown.
	Usage *budget.Usage
	Cost  *float64

	// Auth says what paid: "credential", "env", "token", "login", "provider", "direct" or "none".
	Auth string
	// Lingered is set if the CLI had to be stopped after its final event.
	Lingered bool

	// Workspace is the id of the turn's, and Patch the file with the change in it, if any.
	Workspace, Patch string

	Stderr     capture.Output
	Transcript string // the file that holds every event
	// Process is nil if the turn was refused before the CLI started.
	Process *sandbox.Result

	// stoppedCommands describes the background commands that were stopped for lack of time.
	stoppedCommands []string
}
