package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// sqliteLockFile stays beside every SQLite file that has been opened.
const sqliteLockFile = "migrate.lock"

// CheckDatabaseIsNotLost fails if the folder has run executions, and their SQLite file has been emptied
// or deleted. Opening it would make a new one, and nobody would learn that those executions are gone.
func (d Dir) CheckDatabaseIsNotLost() error {
	if d.databaseIsURL() {
		return nil
	}
	info, err := os.Stat(d.Database())
	var state string
	switch {
	case err == nil && info.Size() == 0:
		state = "empty"
	// The executions may have been those of another database, unless the folder has had one of its own.
	case errors.Is(err, fs.ErrNotExist) && !d.SharesDatabase() && exists(d.join(sqliteLockFile)):
		state = "missing"
	default:
		return nil
	}
	folders, _ := os.ReadDir(d.Executions()) // There may be none.
	if len(folders) == 0 && !exists(d.Owners()) {
		return nil
	}
	const format = "the database %s is %s, although executions have been stored before; " +
		"restore a backup or, to start afresh, delete the folders %s and %s"
	return fmt.Errorf(format, d.Database(), state, d.Executions(), d.Owners())
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
