// Package config is the state folder, in which nightherd keeps its database, its keys and the files of
// executions, and the file config.yaml in that folder. No step can see either.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value/blob"
)

// The environment variables that take the place of something in the folder.
const (
	// DatabaseVariable may hold the URL of PostgreSQL, or the path of another SQLite file.
	DatabaseVariable = "NIGHTHERD_DATABASE"
	// KeyVariable may hold the encryption key.
	KeyVariable = "NIGHTHERD_KEY"
	// TokenVariable may hold a server's own token, or the one that a command shows to a server.
	TokenVariable = "NIGHTHERD_TOKEN"
)

const databaseFile = "nightherd.db"

// Dir is the absolute path of the state folder.
type Dir string

// FindDir returns $NIGHTHERD_HOME, or else nightherd's folder in the XDG state folder. It may not exist yet.
func FindDir() (Dir, error) {
	if dir := os.Getenv("NIGHTHERD_HOME"); dir != "" {
		abs, err := filepath.Abs(dir)
		return Dir(abs), err
	}
	return defaultDir()
}

// defaultDir returns the folder that is used when NIGHTHERD_HOME is not set.
func defaultDir() (Dir, error) {
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return Dir(filepath.Join(state, "nightherd")), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("%w; set NIGHTHERD_HOME to a folder for nightherd's state", err)
	}
	abs, err := filepath.Abs(filepath.Join(home, ".local", "state", "nightherd"))
	return Dir(abs), err
}

// Create makes the folder, for its owner alone.
func (d Dir) Create() error {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return fmt.Errorf("create the state folder (NIGHTHERD_HOME): %w", err)
	}
	return nil
}

func (d Dir) join(name string) string { return filepath.Join(string(d), name) }

// Executions returns the folder that has a folder for each execution.
func (d Dir) Executions() string { return d.join("executions") }

// Execution returns the folder for the files of one execution.
func (d Dir) Execution(id string) string { return filepath.Join(d.Executions(), id) }

// Blobs returns the store for the binary data of one execution.
func (d Dir) Blobs(id string) blob.Store {
	return blob.Store(filepath.Join(d.Execution(id), blob.Folder))
}

// Conversations returns the folder for agents' conversations.
func (d Dir) Conversations() string { return d.join("conversations") }

// Allowed returns the folder that records which projects' settings the user has allowed.
func (d Dir) Allowed() string { return d.join("allowed") }

// Owners returns the folder in which each process that runs executions holds a lock.
func (d Dir) Owners() string { return d.join("owners") }

// PruneStamp returns a file that is as old as the last pruning.
func (d Dir) PruneStamp() string { return d.join("pruned") }

// Database returns the URL or the path of the database.
func (d Dir) Database() string { return cmp.Or(os.Getenv(DatabaseVariable), d.join(databaseFile)) }

func (d Dir) databaseIsURL() bool { return strings.Contains(d.Database(), "://") }

// UsedSuffix ends the name of an empty file beside each SQLite file that has been in use. It tells one that
// has been lost from one that is yet to be made.
const UsedSuffix = "-used"

// HasDatabase reports whether there may be a database. It is false only for a file that is missing and has no such mark.
func (d Dir) HasDatabase() bool {
	if d.databaseIsURL() {
		return true
	}
	_, err := os.Stat(d.Database())
	_, markErr := os.Stat(d.Database() + UsedSuffix)
	return !errors.Is(err, fs.ErrNotExist) || markErr == nil
}

// HasRunExecutions reports whether the folder has traces of any execution.
func (d Dir) HasRunExecutions() bool {
	_, err := os.Stat(d.Owners())
	folders, _ := os.ReadDir(d.Executions()) // There may be none.
	return err == nil || len(folders) > 0
}

// OtherFiles lists what the folder holds besides the executions' folders and the database's content.
func (d Dir) OtherFiles() []string {
	var paths []string
	entries, _ := os.ReadDir(string(d)) // There may be none.
	for _, entry := range entries {
		if path := d.join(entry.Name()); path != d.Executions() && path != d.Database() && path != d.Database()+"-wal" {
			paths = append(paths, path)
		}
	}
	return paths
}

// SharesDatabase reports whether the database lies outside the folder. Processes with other folders,
// and so with other keys, may then use it too.
func (d Dir) SharesDatabase() bool { return d.Database() != d.join(databaseFile) }

func (d Dir) keyFile() string { return d.join("key") }

// Key returns the key for secrets: $NIGHTHERD_KEY, or else the key file. With create, a missing file is made.
func (d Dir) Key(create bool) (*secret.Key, error) {
	if text := os.Getenv(KeyVariable); text != "" {
		key, err := secret.ParseKey(text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", KeyVariable, err)
		}
		return key, nil
	}
	if create {
		if err := secret.CreateKey(d.keyFile()); err != nil {
			return nil, fmt.Errorf("create the encryption key: %w", err)
		}
	}
	return secret.LoadKey(d.keyFile())
}
