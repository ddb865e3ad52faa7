package workspace

import (
	"context"
	"os"
	"path/filepath"
)

// tagsFile holds the tags of the user's repository, in the format of git's packed-refs.
const tagsFile = "tags"

// readTags keeps the tags as they are now, so that `git describe` gives every step the same answer.
func (s *Source) readTags(ctx context.Context) error {
	tags, err := s.usersGit().output(ctx, "for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
	if err != nil || tags == "" {
		return err
	}
	return writeText(s.path(tagsFile), tags+"\n")
}

// addTags gives a step's new repository the tags. Their objects are among those that it borrows.
func (s *Source) addTags(gitDir string) error {
	tags := readText(s.path(tagsFile))
	if tags == "" {
		return nil
	}
	return os.WriteFile(filepath.Join(gitDir, "packed-refs"), []byte(tags), 0o600)
}
