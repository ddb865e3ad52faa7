// Package agent runs one turn of a coding agent's CLI and judges it. Each CLI has
// an [Adapter], in one file, that knows its flags, its events and its login.
//
// An exit code of 0 proves little: the CLIs give it after denied tools, ignored
// schemas and no output at all. A turn has succeeded only if it ended with a clean
// final event and did not then exit with a failure.
package agent

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/nightherd-dev/nightherd/internal/capture"
	"github.com/nightherd-dev/nightherd/internal/egress"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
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
	// Install and SignIn are the commands that set the CLI up.
	Install, SignIn string
	// Credential is the type of credential that it can use, if any.
	Credential string
	Efforts    []string

	api api
	// history is the folder, below HOME, that a resumed turn needs.
	history string
	// hostConfig returns where the CLI keeps its settings and login on this host.
	hostConfig func() []string
	// findLogin returns the host's login, or nil.
	findLogin func() (*login, error)
	// command fills in how to run a turn.
	command func(*invocation) error
	// lend, if set, fills in the variables and files that lead the CLI to the gateway
	// when someone else writes its arguments.
	lend func(*invocation)
	// read takes one event into account.
	read func(event *value.Object, t *turn)
	// toolFault, if set, returns the line of stderr that shows that the CLI could
	// not run its tools, which its events do not.
	toolFault func(stderr string) string
	// What the CLI reports for the whole conversation, not for the turn.
	cumulativeUsage, cumulativeCost bool
}

// Adapters lists every adapter.
func Adapters() []*Adapter { return []*Adapter{Claude(), Codex(), Antigravity()} }

// Find returns the path of the CLI on this host.
func (a *Adapter) Find() (string, error) {
	path, err := exec.LookPath(a.Binary)
	if err != nil {
		return "", fmt.Errorf("'%s' was not found on PATH", a.Binary)
	}
	return path, nil
}

// KeyVariable names the variable that [Request.KeyFromEnv] would read.
func (a *Adapter) KeyVariable() string {
	i := slices.IndexFunc(a.api.keyVariables, func(name string) bool { return os.Getenv(name) != "" })
	return a.api.keyVariables[max(0, i)]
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

	// Key, if set, is used in place of the host's login.
	Key *Key
	// KeyFromEnv takes the key from nightherd's environment.
	KeyFromEnv bool

	Level      sandbox.Level
	Timeout    time.Duration
	Limits     sandbox.Limits
	Mounts     []sandbox.Mount
	AllowHosts egress.Rules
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
	// Event, if set, is given each of the CLI's events.
	Event func(*value.Object)
}

// Key is an API key, and the API's address if it is not the vendor's.
type Key struct{ Secret, URL string }

// Usage counts tokens. Input leaves out those read from or written to a cache.
type Usage struct{ Input, CacheRead, CacheWrite, Output int64 }

// Total returns the sum of all four counts.
func (u Usage) Total() int64 { return u.Input + u.CacheRead + u.CacheWrite + u.Output }

// Result is how a turn went.
type Result struct {
	// Kind is empty if it succeeded. Otherwise Problem says what happened.
	Kind    ErrorKind
	Problem string

	Output     string
	OutputCut  bool
	Structured any
	SessionID  string
	Usage      *Usage   // this turn's own; nil if unknown
	Cost       *float64 // likewise, in dollars

	// Auth says what paid: "credential", "env", "token", "login" or "none".
	Auth string
	// Lingered is set if the CLI had to be stopped after its final event.
	Lingered bool

	// Workspace is the id of the turn's, and Patch the file with the change in it, if any.
	Workspace, Patch string

	Stderr     capture.Output
	Transcript string // the file that holds every event
	Process    *sandbox.Result
}

// invocation is what an adapter makes of a request.
type invocation struct {
	*Request
	access *access
	// dirAsGiven is the way to Dir, which by now is a real path. The sandbox
	// checks it for links that an earlier step could have planted.
	dirAsGiven string
	// top is the root of the repository that Dir is in, or else Dir.
	top string
	// gateway is the base URL that the CLI is to use, or empty for its own.
	gateway     string
	placeholder string
	// filesDir is where files for the CLI go, as it sees them.
	filesDir string

	args   []string
	env    map[string]string
	stdin  string
	files  map[string][]byte
	hidden []string // parts of the repository to keep from the CLI
	// resumable is set when the conversation to continue is known to exist.
	resumable bool
}

func (in *invocation) add(args ...string) { in.args = append(in.args, args...) }

// option adds a flag if it has a value.
func (in *invocation) option(flag, v string) {
	if v != "" {
		in.add(flag, v)
	}
}

// file returns the path at which the CLI will find content.
func (in *invocation) file(name, content string) string {
	path := filepath.Join(in.filesDir, name)
	in.files[path] = []byte(content)
	return path
}

// task returns the prompt, with the system prompt folded in for a CLI that has no
// flag for one. It never starts with "/", which a CLI would run as its own command.
func task(systemPrompt, prompt string) string {
	if systemPrompt != "" {
		return "System instructions:\n" + systemPrompt + "\n\nTask:\n" + prompt
	}
	for _, r := range prompt {
		if r == '/' {
			return "Task:\n" + prompt
		} else if r > ' ' {
			break
		}
	}
	return prompt
}

// homePath returns a place in the host's home folder, unless variable moves it.
func homePath(variable, name string) string {
	if path, err := filepath.Abs(os.Getenv(variable)); err == nil && os.Getenv(variable) != "" {
		return path
	}
	home, _ := os.UserHomeDir() // with none, nothing is found there
	return filepath.Join("/", home, name)
}
