package workspace

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
)

// runsFolder has the records and the logs of the check's runs.
const runsFolder = "runs"

// BaselineDir returns the folder for what is made once from a starting commit, such as the runs of the
// check without a change. It is [Options.Shared] if that was given. Other sources then use it at the
// same time, perhaps with other commits, and whatever is in it may have gone by the next step.
func (s *Source) BaselineDir() string { return cmp.Or(s.Shared, s.dir) }

// RunsDir returns the folder for the records of the check's runs on a tree. All copies of a repository share it.
func (s *Source) RunsDir(tree string) string {
	if tree == s.WorkingBase {
		return filepath.Join(s.BaselineDir(), runsFolder)
	}
	return s.path(runsFolder)
}

// ReleaseShared removes what sources have kept in a shared folder. The logs of the check stay.
func ReleaseShared(dir string) error {
	var errs []error
	for _, path := range glob(dir, "*") {
		if filepath.Base(path) != runsFolder {
			errs = append(errs, RemoveAll(path))
		}
	}
	for _, record := range glob(dir, runsFolder+"/*.json") {
		errs = append(errs, os.Remove(record))
	}
	return errors.Join(errs...)
}
