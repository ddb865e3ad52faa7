package agent

import (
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

// Request is one turn to run.
type Request struct {
	Prompt, SystemPrompt string
	Dir                  string // the working directory, as an absolute path on the host
	Model, Effort        string
	SessionID            string // the conversation to continue, if any
	Schema               *Schema
	ExtraArgs            []string
	Env                  map[string]string
	MCPServers           []MCPServer
	// AllowedTools, if not nil, are the only tools that the agent may use.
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
	// ByHand is set if the turn is not from a server's queue.
	ByHand bool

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
	// OnPart, if set, is given each message, tool call and result for the readable transcript.
	OnPart func(transcript.Part)
	// Event, if set, is given each of the CLI's events.
	Event func(*value.Object)
	// Started, if set, is given the conversation's id as soon as it could be continued.
	Started func(sessionID string)
	// Warn, if set, is told of problems that do not fail the turn.
	Warn func(format string, args ...any)

	// closing is set for the turn that follows when background commands had to be stopped.
	closing bool
	// withoutProjectFlag is set once the CLI has rejected [claudeProjectFlag].
	withoutProjectFlag bool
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
	// Kind is empty if the turn succeeded. Otherwise Problem says what happened.
	Kind    ErrorKind
	Problem string
	Limit   Limit // the limit that was reached, for KindRateLimit
	// AccountRefused is set if every turn with the same login or key would fail, until a person acts.
	AccountRefused bool

	Output     string
	OutputCut  bool // whether Output was too long to keep whole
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

	// Workspace is the id of the turn's workspace, if it had one. Patch is the file that holds the
	// change made there, if there is one.
	Workspace, Patch string

	Stderr     capture.Output
	Transcript string // the file that holds every event
	// Process is nil if the turn was refused before the CLI started.
	Process *sandbox.Result

	// stoppedCommands describes the background commands that were stopped for lack of time.
	stoppedCommands []string
}
