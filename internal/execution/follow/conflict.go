package follow

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/forge"
	"github.com/nightherd-dev/nightherd/internal/proof"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// conflictKind begins the key of a conflict.
const conflictKind = "conflict"

const conflictTask = `Merge %[1]s into %[2]s

The pull request for this branch conflicts with its base, %[1]s. The files are git's merge of the two. HEAD is now the tip of
%[1]s, so "git diff HEAD" shows all the work of the pull request, whose last commit is %.12[3]s. Resolve the conflicts so
that both sides keep their purpose and their tests, remove git's markers, and change nothing else. A file without markers was
deleted, renamed or binary on one side. The conflicts are in:

%[4]s`

// findConflict has git decide, since what a forge says of conflicts may be out of date or mean something else.
func (s *sight) findConflict(ctx context.Context) (*work, error) {
	if !s.pull.MayConflict {
		return nil, nil
	}
	base, err := s.forge.BranchTip(ctx, s.pull.Base)
	if err != nil {
		return nil, err
	}
	commits := s.head + " " + base
	if s.record.Compared.Commits == commits {
		s.status.Conflict = s.record.Compared.Conflict
		return nil, nil
	}
	merge, err := s.tryMerge(ctx)
	if err != nil {
		return nil, err
	}
	// A conflict that the agent has not resolved is not paid for again each time that the base moves.
	key := digestKey(conflictKind, merge.Tip, merge.Conflicts)
	if len(merge.Conflicts) == 0 || s.record.isHandled(key) {
		s.status.Conflict = len(merge.Conflicts) > 0
		s.record.Compared = comparison{Commits: commits, Conflict: s.status.Conflict}
		return nil, s.save(ctx)
	}
	subject := fmt.Sprintf("the conflict with %s in %s", codeSpan(s.pull.Base), codeSpan(proof.Abridge(merge.Conflicts)))
	return &work{
		round:      round{Keys: []string{key}, Subject: subject},
		task:       fmt.Sprintf(conflictTask, s.pull.Base, s.pull.Branch, merge.Tip, quoted(strings.Join(merge.Conflicts, "\n"))),
		mergesBase: true,
	}, nil
}

// forgetConflicts gives a conflict another round. A comment may have told the agent how to resolve it.
func (r *record) forgetConflicts() {
	r.Handled = slices.DeleteFunc(r.Handled, func(key string) bool { return strings.HasPrefix(key, conflictKind) })
	r.Compared = comparison{}
}

func (s *sight) tryMerge(ctx context.Context) (merge *workspace.BaseMerge, err error) {
	o := workspace.Options{
		Repository: s.earlier.Input.Repository,
		Ref:        "refs/heads/" + s.pull.Branch,
		Fetch:      true,
		FollowUp:   workspace.FollowUp{SameBranch: true, PullBase: s.pull.Base, AtOrigin: true, MergeBase: true},
	}
	url := o.Repository
	if !workspace.IsURL(url) {
		if url, err = workspace.RemoteURL(ctx, o.Repository, "origin"); err != nil {
			return nil, err
		}
	}
	if o.Token, err = s.connector.GitToken(ctx, url); err != nil {
		return nil, err
	}
	err = forge.Retry(ctx, s.connector.Warn, func() (err error) {
		merge, err = workspace.TryMerge(ctx, s.Sandbox, o)
		return err
	})
	return merge, err
}
