package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
)

// FollowUp says how workspaces go on from the work of an earlier execution.
type FollowUp struct {
	// PatchFile has a change that was not published. The copies begin with it.
	PatchFile string
	// SameBranch means that the commit is added to the branch that the workspaces start from.
	SameBranch bool
	// PullBase is then the branch that a pull request goes into, or "" for the main one.
	PullBase string
	// AtOrigin means that the branch is origin's, and the commit is pushed to it. See [Workspace.CheckOriginsBranch].
	AtOrigin bool
	// MergeBase has the copies begin with PullBase merged into the branch. See [BaseMerge].
	MergeBase bool
}

// PullBase returns the branch that a pull request goes into by default, or "" for the main one.
func (s *Source) PullBase() string {
	if s.FollowUp.SameBranch {
		return s.FollowUp.PullBase
	}
	return s.Branch
}

// startOfWork returns the commit after which the work begins that is to be published. A follow-up's
// whole branch counts as that work.
func (s *Source) startOfWork(ctx context.Context) string {
	if !s.FollowUp.SameBranch {
		return s.Head
	}
	if base := s.FollowUp.PullBase; base != "" {
		return cmp.Or(s.mergeBase(ctx, base, "origin/"+base), s.Head)
	}
	return cmp.Or(s.mergeBaseWithMain(ctx), s.Head)
}

// firstFiles returns the tree or commit that the copies begin with, in its working form.
func (s *Source) firstFiles(ctx context.Context) (string, error) {
	if s.FollowUp.SameBranch && s.Branch == "" {
		return "", fmt.Errorf("%.12s is not the tip of a branch, so there is no branch to add a commit to", s.Head)
	}
	patch := s.FollowUp.PatchFile
	if patch == "" && s.Merge != nil {
		return s.mergedFiles(ctx)
	}
	if patch == "" {
		return s.WorkingBase, nil
	}
	tree, err := s.withEarlierChange(ctx, patch)
	if err != nil {
		return "", fmt.Errorf("go on from the change in %s: %w", patch, err)
	}
	return tree, nil
}

// withEarlierChange returns the working form of the starting commit with a patch applied.
func (s *Source) withEarlierChange(ctx context.Context, patch string) (string, error) {
	patch, err := filepath.EvalSymlinks(patch)
	if err != nil {
		return "", err
	}
	// Each source's folder lies at the same depth below the folder of all executions.
	relative, _ := filepath.Rel(s.path("..", "..", ".."), patch)
	isPatch, _ := filepath.Match("[^.]*/"+workspacesFolder+"/*/*/"+patchName, relative)
	if !isPatch {
		return "", errors.New("expected the patch_file of an execution in this state folder")
	}
	stored, err := s.repository().apply(ctx, s.Base, patch)
	if err != nil {
		return "", err
	}
	return s.workingFormOf(ctx, stored)
}

// workingFormOf returns the working form of a tree that has an earlier change to the starting commit.
func (s *Source) workingFormOf(ctx context.Context, stored string) (string, error) {
	r := s.repository()
	differences, err := r.compare(ctx, s.Base, stored)
	if err != nil {
		return "", err
	}
	var entries []entry
	for _, d := range differences {
		entries = append(entries, d.after)
	}
	converted, err := s.convertEarlierFiles(ctx, entries)
	if err != nil {
		return "", err
	}
	return r.edit(ctx, s.WorkingBase, slices.Concat(entries, converted))
}

// convertEarlierFiles returns the working form of those entries that may have one of their own.
func (s *Source) convertEarlierFiles(ctx context.Context, entries []entry) ([]entry, error) {
	if !s.Conversion.Needed {
		return nil, nil
	}
	r := s.repository()
	attrs, err := r.attributes(ctx, s.Base, pathsOf(entries))
	if err != nil {
		return nil, err
	}
	remedy := "start the task again"
	if s.Merge != nil {
		remedy = "merge by hand"
	}
	var toConvert []entry
	for _, e := range entries {
		if !isConvertible(e) || !s.Conversion.mayDiffer(attrs[e.path]) {
			continue
		}
		if s.Conversion.isSmudged(attrs[e.path]) {
			// The filter would run on the host, on what an agent has written.
			return nil, fmt.Errorf("it changes %s, which goes through git's filter %s; %s", e.path, attrs[e.path].filter, remedy)
		}
		toConvert = append(toConvert, e)
	}
	return r.toWorkingForm(ctx, s.Base, toConvert)
}
