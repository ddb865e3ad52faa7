// Package agent runs one turn of a coding agent's CLI, and judges how it went. A turn is one
// prompt with all the work up to its answer.
//
// [Runner.Turn] takes a turn through these stages:
//
//   - access.go chooses the key or login, and sets up the gateway that keeps it outside the sandbox.
//   - conversation.go opens the folder from which a later step can continue the conversation.
//   - The CLI's [Adapter] writes the command line. share.go adds instructions and skills.
//   - launch.go describes the sandbox, and watch.go runs the CLI in it and reads its events.
//   - verdict.go decides whether the turn succeeded, and if not, why.
//
// An exit code of 0 proves little, since the CLIs give it after denied tools, ignored schemas
// and no output at all. A turn has succeeded only if it ended with a clean final event, and the
// CLI did not then exit with a failure.
//
// A new agent needs a file with its Adapter, such as gemini.go, and a line in adapters.go.
package agent

import (
	"fmt"
	"os/exec"

	"github.com/nightherd-dev/nightherd/internal/node/transcript"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Adapter is all that nightherd knows about one agent CLI.
type Adapter struct {
	// Title is the agent's name for people, and Binary is its command.
	Title, Binary string
	// Node is the short name of the node that runs it.
	Node string
	// Tested is the version that the tests run. It is empty if the adapter was written from
	// documentation alone.
	Tested string
	// Install and SignIn are the commands that set the CLI up. SignIn is empty if it has no login.
	Install, SignIn string
	// Efforts lists its levels of reasoning effort, if it has any.
	Efforts []string
	// MCP is set if it takes MCP servers.
	MCP bool
	// Tools is the name of one of its tools, as an example for the docs. It is empty if the CLI
	// cannot be limited to some of them.
	Tools string
	// SavesPrompts is set if a prompt is known to stay in the conversation although the model
	// never answered it.
	SavesPrompts bool

	// These fields say how the CLI reaches a model.

	// apis are the model APIs that it can use through the gateway.
	apis []api
	// loginVariables are the environment variables, besides a key's, that choose its login or provider.
	loginVariables []string
	// hostConfig returns where it keeps its settings and login on this host. Steps never see these.
	hostConfig func() []string
	// findLogin, if set, returns the host's login for a model, or nil.
	findLogin func(model string) (*login, error)
	// findProvider, if set, reads the user's settings, and then finds the login in place of findLogin.
	findProvider func(*Request) (*provider, error)
	// startsWithoutLogin is set if the CLI may have a way to sign in that nightherd does not know.
	startsWithoutLogin bool

	// These fields say how it is started.

	// command fills in the arguments, variables and files for a turn.
	command func(*invocation) error
	// connectInShell, if set, fills in only the variables and files. It is for a shell line that runs the
	// CLI with arguments of its own.
	connectInShell func(*invocation) error
	// history is the folder, below HOME, in which it stores conversations.
	history string
	// nativeProgram, if set, returns the program that the script at a path does nothing but start, or "".
	nativeProgram func(path string) string

	// These fields say how its output is read.

	// read takes in one event. A CLI that prints only prose has readText instead.
	read     func(event *value.Object, t *turn)
	readText func(text string, t *turn)
	// parts, if set, returns what an event adds to the readable transcript.
	parts func(*value.Object) []transcript.Part
	// toolFault, if set, returns the line of stderr which shows that the CLI could not run its
	// tools. Its events do not show that.
	toolFault func(stderr string) string
	// reportsUsage is set if its events count tokens.
	reportsUsage bool
	// cumulativeUsage and cumulativeCost are set if it reports that figure for the whole
	// conversation, and not for the turn.
	cumulativeUsage, cumulativeCost bool
}

// Find returns the path of the CLI on this host.
func (a *Adapter) Find() (string, error) {
	path, err := exec.LookPath(a.Binary)
	if err != nil {
		return "", fmt.Errorf("'%s' was not found on PATH", a.Binary)
	}
	return path, nil
}
