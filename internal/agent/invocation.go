package agent

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// errNoSession is for an adapter that can tell beforehand.
var errNoSession = errors.New("there is no such conversation")

// invocation is what an adapter makes of a request.
type invocation struct {
	*Request
	access *access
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

// passInstructions puts the repository's instruction files before the system prompt, for a
// CLI that leaves them out along with the repository's settings.
func (in *invocation) passInstructions(patterns ...string) error {
	instructions, err := readInstructions(in.top, in.Dir, patterns...)
	in.SystemPrompt = strings.TrimSpace(instructions + in.SystemPrompt)
	return err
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
		prompt += "\n\nGive your final answer as one JSON value and nothing else. It must fit this JSON Schema:\n" + in.Schema.text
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
