package home

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
)

// TokenVariable may hold a server's own token, or the one that a command shows to a server.
const TokenVariable = "NIGHTHERD_TOKEN"

// TokenFile returns where a server keeps its own token if the variable is not set.
func (d Dir) TokenFile() string { return d.join("token") }

// Token returns $NIGHTHERD_TOKEN, or else the content of the token file. Unless fresh is
// empty, a missing file is made with that.
func (d Dir) Token(fresh string) (string, error) {
	if token := strings.TrimSpace(os.Getenv(TokenVariable)); token != "" {
		return token, nil
	}
	content, err := os.ReadFile(d.TokenFile())
	if errors.Is(err, fs.ErrNotExist) && fresh != "" {
		// A link is made only where there is none, so of two servers both read the same, whole.
		temp := d.join("token-" + fmt.Sprint(os.Getpid()))
		defer os.Remove(temp)
		if err = os.WriteFile(temp, []byte(fresh+"\n"), 0o600); err == nil {
			_ = os.Link(temp, d.TokenFile()) // reading says whether there is one now
			content, err = os.ReadFile(d.TokenFile())
		}
	}
	token := strings.TrimSpace(strings.TrimPrefix(string(content), "\uFEFF"))
	if err == nil && token == "" {
		err = fmt.Errorf("%s is empty; delete it to have a new token made", d.TokenFile())
	}
	return token, err
}
