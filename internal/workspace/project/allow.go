package project

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// Allowances is the folder that records which settings the user has allowed. No step can see it.
// The zero value allows nothing.
//
// It has a folder for each place, which names one file of one repository. That has a record for each
// version that was allowed, so that moving between two branches does not ask again.
type Allowances string

// Allow records a file's settings. Those that widen the sandbox are also recorded by themselves, so
// they stay allowed when the rest of the file is edited.
func (a Allowances) Allow(place string, s Settings) error {
	if err := os.MkdirAll(a.folder(place), 0o700); err != nil {
		return err
	}
	for _, part := range []Settings{s, s.Widening()} {
		if err := os.WriteFile(a.record(place, part), []byte("# "+place+"\n"+part.YAML()), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// Revoke forgets every version.
func (a Allowances) Revoke(place string) error { return os.RemoveAll(a.folder(place)) }

// Has reports whether exactly these settings have been allowed: all of a file's, or those that widen the sandbox.
func (a Allowances) Has(place string, s Settings) bool {
	if a == "" {
		return false
	}
	_, err := os.Stat(a.record(place, s))
	return err == nil
}

func (a Allowances) folder(place string) string { return filepath.Join(string(a), digest(place)) }

func (a Allowances) record(place string, s Settings) string {
	return filepath.Join(a.folder(place), digest(value.JSON(s.Keys())))
}

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
