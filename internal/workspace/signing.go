package workspace

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// signingTimeout leaves the user time to type a passphrase or to touch a key.
const signingTimeout = 2 * time.Minute

// commitToPublish returns a new commit in the user's name, which is signed if theirs are.
//
// The user's own git signs it, with their key and whichever program they have set. All that this
// program gets of a step's is the commit's text.
func (s *Source) commitToPublish(ctx context.Context, r repository, tree, parent, message string, merged ...string) (string, error) {
	if !s.Signs {
		return s.commit(ctx, r, tree, parent, message, merged...)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, signingTimeout, errors.New("there was no signature after two minutes"))
	defer cancel()
	g := s.asUser(s.usersGit()).withObjects(r.objects).withSettings("i18n.commitEncoding=UTF-8")
	commit, err := g.pipe(ctx, commitText(message), append(commitTreeArgs(tree, parent, merged), "--gpg-sign")...)
	if err != nil {
		const advice = "Unlock your key for gpg-agent, or add it with ssh-add. " +
			"To go without, set commit.gpgSign to false in this repository"
		return "", fmt.Errorf("your commits are signed, but git cannot sign one now: %w\n%s", err, advice)
	}
	return commit, nil
}

// CheckSigning fails if the user's commits are signed, and their git cannot sign one now.
func (w *Workspace) CheckSigning(ctx context.Context) error {
	if !w.Signs {
		return nil
	}
	_, err := w.commitToPublish(ctx, w.repository(), w.Head+"^{tree}", w.Head, "A trial of the signing key")
	return err
}
