package config

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
)

// ServerVariable names the server that commands ask in place of this machine's database.
const ServerVariable = "NIGHTHERD_SERVER"

// TokenFile returns where a server keeps its own token if the variable is not set.
func (d Dir) TokenFile() string { return d.join("token") }

// Token returns $NIGHTHERD_TOKEN, or else the content of the token file. If the file is missing and
// ifMissing is not empty, the file is made with that token.
func (d Dir) Token(ifMissing string) (string, error) {
	if token := strings.TrimSpace(os.Getenv(TokenVariable)); token != "" {
		return token, nil
	}
	content, err := os.ReadFile(d.TokenFile())
	if errors.Is(err, fs.ErrNotExist) && ifMissing != "" {
		content, err = d.createTokenFile(ifMissing)
	}
	if err != nil {
		return "", err
	}
	token := strings.TrimSpace(strings.TrimPrefix(string(content), "\uFEFF"))
	if token == "" {
		return "", fmt.Errorf("%s is empty; delete it to have a new token made", d.TokenFile())
	}
	return token, nil
}

// createTokenFile returns the content of the file, which another server may have been quicker to make.
// A hard link is made only where there is no file, so both servers read the same token, whole.
func (d Dir) createTokenFile(token string) ([]byte, error) {
	temp := d.join("token-" + rand.Text())
	defer os.Remove(temp)
	if err := os.WriteFile(temp, []byte(token+"\n"), 0o600); err != nil {
		return nil, err
	}
	_ = os.Link(temp, d.TokenFile()) // Reading tells whether there is a file now.
	return os.ReadFile(d.TokenFile())
}
