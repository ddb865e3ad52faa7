package agent

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
)

// errNoSession is for an adapter that can tell beforehand.
var errNoSession = errors.New("there is no such conversation")

// invocation is what an adapter makes of a request.
type invocation struct {
	*Request
	sandbox *sandbox.Runner
	access  *access
	// dirAsGiven is the way to Dir, which by now is a real path. The sandbox
	// checks it for links that an earlier step could have planted.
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
	// shared counts the instruction files and skills that the sandbox shows.
	shared int
	// tempDirs are the host folders to remove after the turn.
	tempDirs []string
	// resumable is set when the conversation to continue is known to exist.
	resumable bool
	// began is the folder of its first turn, if that is known.
	began string
	// name is for a CLI that does not say in time which conversation it has.
	name func(id string)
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

// ignore hides settings of the repository that the CLI has no switch for, unless they are
// to be obeyed.
func (in *invocation) ignore(names ...string) {
	for _, name := range names {
		if !in.RepoSettings {
			in.hidden = append(in.hidden, filepath.Join(in.Dir, name), filepath.Join(in.top, name))
		}
	}
}

// tempDir creates a host folder that lasts until [invocation.removeTempDirs].
func (in *invocation) tempDir() (string, error) {
	dir, err := os.MkdirTemp("", "nightherd-agent-")
	if err == nil {
		in.tempDirs = append(in.tempDirs, dir)
	}
	return dir, err
}

func (in *invocation) removeTempDirs() {
	for _, dir := range in.tempDirs {
		_ = os.RemoveAll(dir) // Only this user can read what is left.
	}
}

// placeOf returns a host path as the CLI sees it. The two differ only in a workspace.
func (in *invocation) placeOf(path string) string {
	if in.Workspace == nil || !within(in.Dir, path) {
		return path
	}
	return filepath.Join(in.place, strings.TrimPrefix(path, in.Dir))
}

// nameSession gives a new conversation a random UUID. That moves its folder on the host.
func (in *invocation) nameSession() string {
	var b [16]byte
	_, _ = rand.Read(b[:]) // it never fails
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	id := fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
	in.name(id)
	return id
}

// wholeTask is [task] for a CLI that has no flag for a schema either.
func (in *invocation) wholeTask() string {
	prompt := in.Prompt
	if in.Schema != nil {
		prompt += in.Schema.inWords()
	}
	return task(in.SystemPrompt, prompt)
}

// task returns the prompt, with the system prompt folded in for a CLI that has no
// flag for one. It never starts with "/" or "!", which a CLI would run as its own command.
func task(systemPrompt, prompt string) string {
	if systemPrompt != "" {
		return "System instructions:\n" + systemPrompt + "\n\nTask:\n" + prompt
	}
	for _, r := range prompt {
		if r == '/' || r == '!' {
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
