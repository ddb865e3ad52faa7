package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

// autoBase is the [Options.CompareWith] that stands for the repository's main branch.
const autoBase = "auto"

// mainBranchNames are what main branches are usually called.
const mainBranchNames = "main master trunk develop development dev default mainline"

// targetVariables name the branch that a pull request goes into, in GitHub Actions and in GitLab CI.
const targetVariables = "GITHUB_BASE_REF CI_MERGE_REQUEST_TARGET_BRANCH_NAME"

const (
	howToGiveBase = "name the branch or commit to compare with, as in `--base origin/main`, or in compare_with"
	howToDeepen   = "This clone is shallow: fetch the history and the main branch first, as with " +
		"`git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*'`, or `fetch-depth: 0` in GitHub Actions"
)

// findComparedCommit sets [Source.ComparedWith] to the commit at which Head has parted from another.
// It fails rather than guess, since an empty comparison would look like a change without faults.
func (s *Source) findComparedCommit(ctx context.Context, name string) error {
	switch {
	case name == "":
		return nil
	case !s.isLocal():
		s.ComparedWith = s.mergeBase(ctx, comparedRef)
	case name == autoBase:
		s.ComparedWith = s.mergeBaseWithMain(ctx)
	default:
		// A clone made for CI has the remote's branches, and none of its own.
		s.ComparedWith = s.mergeBase(ctx, name, "origin/"+name)
	}
	if s.ComparedWith != "" {
		return nil
	}
	problem := fmt.Sprintf("%s has no commit %q that shares history with %.12s", s.Repository, name, s.Head)
	if name == autoBase {
		problem = fmt.Sprintf("cannot tell where the change in %s begins; %s", s.Repository, howToGiveBase)
	}
	if s.Shallow != "" {
		return fmt.Errorf("%s. %s", problem, howToDeepen)
	}
	return errors.New(problem)
}

// mergeBase returns where Head has parted from the first of some commits that shares history with it, or "".
func (s *Source) mergeBase(ctx context.Context, names ...string) string {
	user := s.usersGit()
	for _, name := range names {
		other := user.commitOf(ctx, name)
		if other == "" {
			continue
		}
		if base := user.lookup(ctx, "merge-base", other, s.Head); base != "" {
			return base
		}
	}
	return ""
}

// mergeBaseWithMain returns where Head has parted from the main branch, or "".
func (s *Source) mergeBaseWithMain(ctx context.Context) string {
	refs := s.readBranches(ctx)
	for variable := range strings.FieldsSeq(targetVariables) {
		if target := os.Getenv(variable); target != "" && refs.has("origin/"+target) {
			return s.mergeBase(ctx, "origin/"+target)
		}
	}
	for _, name := range refs.mainCandidates() {
		base := s.mergeBase(ctx, name)
		if base != "" && (base != s.Head || s.mayBeOnMain(refs, name)) {
			return base
		}
	}
	return ""
}

// mayBeOnMain decides whether to believe that Head has no commits of its own, because the branch
// name has them all. A clone of one branch has just that branch, whether it is the main one or not.
func (s *Source) mayBeOnMain(refs branches, name string) bool {
	hasUsualName := slices.Contains(refs.usualNames, refs.shortName(name))
	hasUncommittedChanges := s.Base != s.Head
	if s.Shallow != "" {
		return hasUsualName && hasUncommittedChanges
	}
	return hasUsualName || hasUncommittedChanges
}

// branches describes the branches of the user's repository.
type branches struct {
	// local and remote have names such as "main" and "origin/main".
	local, remote []string
	// defaults has the default branch of each remote that has one, with origin's first.
	defaults []string
	// usualNames are those that a main branch may have.
	usualNames []string
}

func (s *Source) readBranches(ctx context.Context) branches {
	user := s.usersGit()
	b := branches{usualNames: strings.Fields(mainBranchNames + " " + user.lookup(ctx, "config", "init.defaultBranch"))}
	for line := range strings.Lines(user.lookup(ctx, "for-each-ref", "--format=%(refname) %(symref)", "refs/heads", "refs/remotes")) {
		ref, target, _ := strings.Cut(strings.TrimSpace(line), " ")
		target = strings.TrimPrefix(target, "refs/remotes/")
		switch {
		case ref == "refs/remotes/origin/HEAD" && target != "":
			b.defaults = slices.Insert(b.defaults, 0, target)
		case strings.HasPrefix(ref, "refs/heads/"):
			b.local = append(b.local, strings.TrimPrefix(ref, "refs/heads/"))
		case target != "":
			b.defaults = append(b.defaults, target)
		default:
			b.remote = append(b.remote, strings.TrimPrefix(ref, "refs/remotes/"))
		}
	}
	return b
}

func (b branches) has(name string) bool {
	return slices.Contains(b.local, name) || slices.Contains(b.remote, name)
}

// shortName returns a branch's name without its remote.
func (b branches) shortName(name string) string {
	if slices.Contains(b.local, name) {
		return name
	}
	_, short, _ := strings.Cut(name, "/")
	return short
}

// mainCandidates returns the branches that could be the main one, the likeliest first.
func (b branches) mainCandidates() []string {
	var names []string
	if len(b.defaults) > 0 && strings.HasPrefix(b.defaults[0], "origin/") {
		names = append(names, b.defaults[0])
	}
	names = append(names, "origin/main", "origin/master", "main", "master")
	names = append(names, b.defaults...)
	for _, name := range b.usualNames {
		names = append(names, "origin/"+name, "upstream/"+name, name)
	}
	if len(b.local) == 1 && len(b.remote) == 0 {
		names = append(names, b.local[0])
	}
	return slices.DeleteFunc(names, func(name string) bool { return !b.has(name) })
}

// Comparison is how the starting commit differs from [Source.ComparedWith].
type Comparison struct {
	*Change
	// WorkingCommit has the files of the compared commit in their working form. It is what a
	// step must give to `git diff` in a workspace.
	WorkingCommit string
}

// Comparison describes the change since [Source.ComparedWith]. It must be called on the source
// that [Create] returned, which may have to download files.
func (s *Source) Comparison(ctx context.Context) (Comparison, error) {
	r := s.repository()
	if !s.Conversion.Needed {
		change, err := r.describe(ctx, s.ComparedWith, s.Base)
		return Comparison{change, s.ComparedWith}, err
	}
	old, filtered, err := s.comparedFiles(ctx)
	if err != nil {
		return Comparison{}, fmt.Errorf("check out the files of %.12s: %w", s.ComparedWith, err)
	}
	change, err := s.describeFiltered(ctx, old, filtered)
	if err != nil {
		return Comparison{}, err
	}
	tree, err := r.edit(ctx, s.WorkingBase, old)
	if err != nil {
		return Comparison{}, err
	}
	commit, err := s.commit(ctx, r, tree, s.ComparedWith, workingFormMessage)
	return Comparison{change, commit}, err
}

// comparedFiles returns the working form of each entry of the compared commit that has changed
// since, and the paths among those that go through a filter in either commit.
func (s *Source) comparedFiles(ctx context.Context) (old []entry, filtered []string, err error) {
	r := s.repository()
	differences, err := r.compare(ctx, s.ComparedWith, s.Base)
	if err != nil {
		return nil, nil, err
	}
	var entries []entry
	for _, d := range differences {
		entries = append(entries, d.before)
	}
	before, err := r.attributes(ctx, s.ComparedWith, pathsOf(entries))
	if err != nil {
		return nil, nil, err
	}
	after, err := r.attributes(ctx, s.Base, pathsOf(entries))
	if err != nil {
		return nil, nil, err
	}
	var toConvert []entry
	for _, e := range entries {
		if s.Conversion.isSmudged(before[e.path]) || s.Conversion.isSmudged(after[e.path]) {
			filtered = append(filtered, e.path)
		}
		if isConvertible(e) && s.Conversion.mayDiffer(before[e.path]) && !s.userHasPointer(e.path, before[e.path]) {
			toConvert = append(toConvert, e)
		} else {
			old = append(old, e)
		}
	}
	// An old version that Git LFS cannot download is shown as its pointer.
	smudging := r.convertingGit().withEnv("GIT_LFS_SKIP_DOWNLOAD_ERRORS=1")
	converted, err := r.convert(ctx, s.ComparedWith, toConvert, smudging, r.git())
	return append(old, converted...), filtered, err
}

// describeFiltered describes the change with the filtered paths in their working form.
func (s *Source) describeFiltered(ctx context.Context, old []entry, filtered []string) (*Change, error) {
	r := s.repository()
	isFiltered := setOf(filtered)
	from, err := r.edit(ctx, s.ComparedWith, slices.DeleteFunc(slices.Clone(old), func(e entry) bool { return !isFiltered[e.path] }))
	if err != nil {
		return nil, err
	}
	current, err := r.find(ctx, s.WorkingBase, filtered)
	if err != nil {
		return nil, err
	}
	to, err := r.edit(ctx, s.Base, current)
	if err != nil {
		return nil, err
	}
	return r.describe(ctx, from, to)
}
