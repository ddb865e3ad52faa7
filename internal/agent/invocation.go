package agent

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
)

// errNoSession is returned by an adapter that can tell, without starting the CLI, that a
// conversation cannot be continued.
var errNoSession = errors.New("there is no such conversation")

// invocation is how a CLI is to be started for a request. The runner fills in where it runs and
// how it reaches its model, and the adapter adds its arguments, variables and files.
type invocation struct {
	*Request
	sandbox *sandbox.Runner
	access  *access
	// dirAsGiven is Dir before its symbolic links were resolved. The sandbox checks it for links
	// that an earlier step could have planted.
	dirAsGiven string
	// top is the root of the repository that Dir is in, or else Dir.
	top string
	// place is Dir as the CLI sees it.
	place string
	// gateway is the base URL that the CLI is to use, or empty for its own.
	gateway     string
	placeholder string
	// filesDir is where files for the CLI go, and history the conversation's own folder,
	// as it sees them.
	filesDir, history string

	args   []string
	env    map[string]string
	stdin  string
	files  map[string][]byte
	hidden []string // parts of the repository to keep from the CLI
	// mounts are the folders that the CLI needs besides those that the request names.
	mounts []sandbox.Mount
	// programs are the host's programs that the CLI runs as its own tools.
	programs []string
	// shared counts the instruction files and skills that the sandbox shows.
	shared int
	// cleanUps undo what was set up on the host for the turn.
	cleanUps []func()
	// resumable is set when the conversation to continue is known to exist.
	resumable bool
	// firstDir is the folder of the conversation's first turn, if that is known.
	firstDir string
	// setSessionID tells the runner the conversation's id. An adapter calls it if the CLI does not
	// print the id at its start.
	setSessionID func(id string)
	// askVersion runs the CLI to learn its version. It returns "" if that fails.
	askVersion func() string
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

// ignore hides files of the repository's settings from a CLI that has no switch to leave them
// out. It does nothing if the step asks for those settings.
func (in *invocation) ignore(names ...string) {
	if in.RepoSettings {
		return
	}
	for _, name := range names {
		in.hidden = append(in.hidden, filepath.Join(in.Dir, name), filepath.Join(in.top, name))
	}
}

// tempDir creates a host folder that lasts until the CLI has ended.
func (in *invocation) tempDir() (string, error) {
	dir, err := os.MkdirTemp("", "nightherd-agent-")
	if err != nil {
		return "", err
	}
	in.onCleanUp(func() { _ = os.RemoveAll(dir) }) // Only this user can read what is left.
	return dir, nil
}

// onCleanUp has a function called when the CLI has ended, or has failed to start.
func (in *invocation) onCleanUp(f func()) { in.cleanUps = append(in.cleanUps, f) }

func (in *invocation) cleanUp() {
	for _, f := range slices.Backward(in.cleanUps) {
		f()
	}
}

// placeOf returns a host path as the CLI sees it. The two differ only in a workspace.
func (in *invocation) placeOf(path string) string {
	if in.Workspace == nil || !within(in.Dir, path) {
		return path
	}
	return filepath.Join(in.place, strings.TrimPrefix(path, in.Dir))
}

// nameSession gives a new conversation a random UUID. That also moves its folder on the host.
func (in *invocation) nameSession() string {
	var b [16]byte
	_, _ = rand.Read(b[:])  // It never fails.
	b[6] = b[6]&0x0f | 0x40 // version 4
	b[8] = b[8]&0x3f | 0x80 // the usual variant
	id := fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
	in.setSessionID(id)
	return id
}

// wholeTask returns the system prompt, the prompt and the schema as one text, for a CLI that
// has no flags for them.
func (in *invocation) wholeTask() string {
	prompt := in.Prompt
	if in.Schema != nil {
		prompt += in.Schema.inWords()
	}
	return task(in.SystemPrompt, prompt)
}

// task returns the prompt, with the system prompt before it for a CLI that has no flag for one.
// The result never starts with "/" or "!", which a CLI would run as one of its own commands.
func task(systemPrompt, prompt string) string {
	if systemPrompt != "" {
		return "System instructions:\n" + systemPrompt + "\n\nTask:\n" + prompt
	}
	start := strings.TrimLeftFunc(prompt, func(r rune) bool { return r <= ' ' })
	if strings.HasPrefix(start, "/") || strings.HasPrefix(start, "!") {
		return "Task:\n" + prompt
	}
	return prompt
}

// homePath returns a path in the host's home folder, unless an environment variable moves it.
func homePath(variable, name string) string {
	if moved := os.Getenv(variable); moved != "" {
		if path, err := filepath.Abs(moved); err == nil {
			return path
		}
	}
	home, _ := os.UserHomeDir() // Without a home folder, nothing will be found at this path.
	return filepath.Join("/", home, name)
}
