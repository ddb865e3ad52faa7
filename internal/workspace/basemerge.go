package workspace

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
)

// BaseMerge is git's merge of a pull request's base into its branch, which a step is to finish.
//
// The base's tip is then the starting commit, and all the branch's work is the change. So the check
// compares the result with the base as it is now, and no test of the base's can get lost in a conflict.
type BaseMerge struct {
	// Tip is that of the branch, and the first parent of the commit that is published.
	Tip string
	// Tree has the merged files in their stored form, with git's markers around each conflict.
	Tree string
	// Conflicts lists the files that git could not merge, in order.
	Conflicts []string
}

// baseRef holds the base of a repository that was given as a URL.
const baseRef = "refs/base"

// TryMerge returns the merge that workspaces would begin with, and makes none. [FollowUp.MergeBase] must be set.
func TryMerge(ctx context.Context, runner *sandbox.Runner, o Options) (*BaseMerge, error) {
	scratch, err := os.MkdirTemp("", "nightherd-merge-")
	if err != nil {
		return nil, err
	}
	defer RemoveAll(scratch) //nolint:errcheck // It is in the system's temporary folder.
	s := &Source{dir: scratch, token: o.Token}
	err = s.start(ctx, runner, o)
	return s.Merge, err
}

// branchTip returns where the branch stood when the workspaces were made.
func (s *Source) branchTip() string {
	if s.Merge != nil {
		return s.Merge.Tip
	}
	return s.Head
}

// startMerge is [Source.findBase] for a merge.
func (s *Source) startMerge(ctx context.Context, o Options) error {
	tip := s.Head
	base, err := s.findPullBase(ctx, o.FollowUp.PullBase)
	if err != nil {
		return err
	}
	s.Head = base
	if err := s.findBase(ctx, o); err != nil {
		return err
	}
	s.Merge = &BaseMerge{Tip: tip}
	if err := s.mergeWithMarkers(ctx); err != nil {
		return fmt.Errorf("merge %s into %s: %w", o.FollowUp.PullBase, s.Branch, err)
	}
	return nil
}

// findPullBase returns the commit that origin has a branch at. The user's repository has just been fetched into.
func (s *Source) findPullBase(ctx context.Context, branch string) (string, error) {
	user := s.usersGit()
	ref := "refs/remotes/origin/" + branch
	if !s.isLocal() {
		ref = baseRef
		if err := user.fetchRef(ctx, s.Repository, "refs/heads/"+branch, ref); err != nil {
			return "", MarkOutage(err)
		}
	}
	commit := user.commitOf(ctx, ref)
	if commit == "" {
		return "", fmt.Errorf("origin has no branch %q to merge", branch)
	}
	return commit, nil
}

// mergeWithMarkers fills in [Source.Merge]. It has none of the user's configuration, so no attribute can
// name a program. `git merge-tree` would need no working tree, but it came only with git 2.38.
func (s *Source) mergeWithMarkers(ctx context.Context) error {
	r, m := s.repository(), s.Merge
	ancestors := strings.Fields(s.usersGit().lookup(ctx, "merge-base", "--all", m.Tip, s.Base))
	if len(ancestors) == 0 && s.Shallow != "" {
		return fmt.Errorf("they share no history here. %s", howToDeepen)
	}
	if len(ancestors) == 0 {
		return errors.Join(context.Cause(ctx), errors.New("they share no history"))
	}
	if err := s.downloadForMerge(ctx, ancestors); err != nil {
		return err
	}
	index, err := r.newIndex(ctx, m.Tip)
	if err != nil {
		return err
	}
	defer index.remove()
	g := index.use(r.git()).withEnv("GITHEAD_"+m.Tip+"="+s.Branch, "GITHEAD_"+s.Base+"="+s.FollowUp.PullBase)

	// Where a conflict can have no markers, git leaves the branch's file as it finds it in the working tree.
	own, err := g.output(ctx, "diff-tree", "-r", "-z", "--name-only", "--no-renames", "--diff-filter=d", ancestors[0], m.Tip)
	if err != nil {
		return err
	}
	if err := g.runOn(ctx, splitRecords(own), "checkout-index", "--index", "--stdin", "-z"); err != nil {
		return err
	}
	mergeErr := g.run(ctx, slices.Concat([]string{"merge-recursive"}, ancestors, []string{"--", m.Tip, s.Base})...)
	unmerged, err := g.output(ctx, "diff-files", "-z", "--name-only", "--diff-filter=U")
	if err != nil {
		return err
	}
	m.Conflicts = slices.Compact(splitRecords(unmerged))
	if mergeErr != nil && len(m.Conflicts) == 0 {
		return mergeErr
	}
	if err := g.runOn(ctx, m.Conflicts, "update-index", "--add", "--remove", "--replace", "-z", "--stdin"); err != nil {
		return err
	}
	m.Tree, err = g.writeTree(ctx)
	return err
}

// downloadForMerge has a partial clone fetch each version of the files that either side has changed.
func (s *Source) downloadForMerge(ctx context.Context, ancestors []string) error {
	if !s.Partial {
		return nil
	}
	sides := []string{s.Merge.Tip, s.Base}
	var changed []string
	for _, side := range sides {
		listing, err := s.usersGit().output(ctx, "diff-tree", "-r", "-z", "--name-only", "--no-renames", ancestors[0], side)
		if err != nil {
			return err
		}
		changed = append(changed, splitRecords(listing)...)
	}
	for _, commit := range slices.Concat(ancestors, sides) {
		if err := s.download(ctx, commit, setOf(changed)); err != nil {
			return err
		}
	}
	return nil
}

// mergedFiles returns the working form of the merge.
func (s *Source) mergedFiles(ctx context.Context) (string, error) {
	differences, err := s.repository().compare(ctx, s.Base, s.Merge.Tree)
	if err != nil {
		return "", err
	}
	for _, d := range differences {
		// A snapshot does not see submodules, so the commit would undo that change.
		if d.before.mode == submoduleMode || d.after.mode == submoduleMode {
			return "", fmt.Errorf("%s changes the submodule %s; merge by hand", s.Branch, d.after.path)
		}
	}
	tree, err := s.workingFormOf(ctx, s.Merge.Tree)
	if err != nil {
		return "", fmt.Errorf("merge %s into %s: %w", s.FollowUp.PullBase, s.Branch, err)
	}
	return tree, nil
}

// inspectMerge sets [Change.Merged], and adds to [Change.Refusals].
func (w *Workspace) inspectMerge(ctx context.Context, change *Change) error {
	if w.Merge == nil {
		return nil
	}
	touched, err := w.repository().changedPaths(ctx, w.Merge.Tree, change.Tree)
	if err != nil {
		return err
	}
	change.Merged = map[string]bool{}
	for _, f := range change.Files {
		for _, path := range []string{f.Path, f.From} {
			if path != "" && !touched[path] && !slices.Contains(w.Merge.Conflicts, path) {
				change.Merged[path] = true
			}
		}
	}
	return w.refuseMarkers(ctx, change)
}

// refuseMarkers refuses each file that still has a marker of the merge. The check would miss one in a file that it does not read.
func (w *Workspace) refuseMarkers(ctx context.Context, change *Change) error {
	r := w.repository()
	files, err := r.find(ctx, change.Tree, change.paths())
	if err != nil {
		return err
	}
	files = slices.DeleteFunc(files, func(e entry) bool { return !e.isFile() || change.Merged[e.path] })
	objects := make([]string, len(files))
	for i, file := range files {
		objects[i] = file.object
	}
	sides := regexp.QuoteMeta(w.Branch) + "|" + regexp.QuoteMeta(w.FollowUp.PullBase)
	marker, err := regexp.Compile(`(?m)^(<{7,}|>{7,}) (` + sides + `)`)
	if err != nil {
		return err
	}
	return r.streamBlobs(ctx, objects, func(i int, content io.Reader) error {
		if marker.MatchReader(bufio.NewReader(content)) {
			const reason = "still has conflict markers, so its conflict is not resolved"
			change.Refusals = append(change.Refusals, Refusal{Path: files[i].path, Reason: reason})
		}
		return nil
	})
}
