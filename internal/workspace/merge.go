package workspace

import (
	"context"
	"os"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
)

// Branches reads the branches of a repository on this machine, and merges them. It checks nothing out,
// and what it adds to the repository is only objects, until [Branches.Add].
type Branches struct {
	source *Source
	// merging has none of the user's configuration, so no attribute in a change can name a program.
	merging repository
}

// OpenBranches opens the repository that a folder is in, to start from ref, or from HEAD if that is "".
// It keeps its own files in scratch, which the caller must remove.
func OpenBranches(ctx context.Context, runner *sandbox.Runner, folder, ref, scratch string) (*Branches, error) {
	if err := os.MkdirAll(scratch, 0o700); err != nil {
		return nil, err
	}
	s := &Source{dir: scratch}
	o := Options{Repository: folder, Ref: ref}
	if err := s.openLocal(ctx, runner, o); err != nil {
		return nil, err
	}
	if err := s.findBase(ctx, o); err != nil {
		return nil, err
	}
	usersObjects := s.Objects[1:]
	return &Branches{source: s, merging: repository{gitDir: s.path("git"), objects: usersObjects}}, nil
}

// Start returns the commit that was asked for, and the branch that it is on, if any.
func (b *Branches) Start() (commit, branch string) { return b.source.Head, b.source.Branch }

// Tip returns the commit that a branch is at, or "" if there is no such branch.
func (b *Branches) Tip(ctx context.Context, branch string) string {
	return b.source.usersGit().commitOf(ctx, "refs/heads/"+branch)
}

// Contains reports whether a commit is another, or comes after it. It is false if either is unknown.
func (b *Branches) Contains(ctx context.Context, commit, earlier string) bool {
	if commit == "" || earlier == "" {
		return false
	}
	return commit == earlier || b.source.usersGit().run(ctx, "merge-base", "--is-ancestor", "--end-of-options", earlier, commit) == nil
}

// TreeOf returns the files of a commit.
func (b *Branches) TreeOf(ctx context.Context, commit string) (string, error) {
	return b.merging.git().treeOf(ctx, commit)
}

// Contribution is what a commit has done since its history has left that of another.
type Contribution struct {
	from, to string
	// Paths lists the files that it touches.
	Paths []string
}

// ContributionOf returns what merging a commit into start would bring.
func (b *Branches) ContributionOf(ctx context.Context, start, commit string) (Contribution, error) {
	from, err := b.source.usersGit().output(ctx, "merge-base", start, commit)
	if err != nil {
		return Contribution{}, err
	}
	listing, err := b.merging.git().output(ctx, "diff-tree", "-r", "-z", "--name-only", "--no-renames", from, commit)
	return Contribution{from: from, to: commit, Paths: splitRecords(listing)}, err
}

// ConflictError is the error for a contribution that does not fit.
type ConflictError struct {
	// Paths is empty if git does not say where, as for a file that the other side has removed.
	Paths []string
}

func (e *ConflictError) Error() string { return "there is a conflict" }

// Merge returns a tree with a contribution merged into it, or fails with a [*ConflictError].
func (b *Branches) Merge(ctx context.Context, tree string, c Contribution) (string, error) {
	if len(c.Paths) == 0 {
		return tree, nil
	}
	index, err := b.merging.newIndex(ctx, tree)
	if err != nil {
		return "", err
	}
	defer index.remove()
	g := index.use(b.merging.git())
	patch := index.dir + "/patch"
	if err := g.run(ctx, "diff-tree", "-r", "--find-renames", "--binary", "--full-index", "--output="+patch, c.from, c.to); err != nil {
		return "", err
	}
	if g.run(ctx, "apply", "--cached", "--3way", "--whitespace=nowarn", patch) == nil {
		return g.output(ctx, "write-tree", "--missing-ok")
	}
	unmerged, err := g.output(ctx, "diff-files", "-z", "--name-only", "--diff-filter=U")
	if err != nil {
		return "", err
	}
	return "", &ConflictError{Paths: splitRecords(unmerged)}
}

// CommitForTrial returns a commit of a tree on top of start, which is on no branch.
func (b *Branches) CommitForTrial(ctx context.Context, tree, start string) (string, error) {
	return b.source.commit(ctx, b.merging, tree, start, "A trial of several changes together")
}

// Add makes a new branch, at a commit of a tree that merges the other parents into the first.
func (b *Branches) Add(ctx context.Context, branch, tree string, parents []string, message string) (commit string, err error) {
	commit, err = b.source.commitToPublish(ctx, b.merging, tree, parents[0], message, parents[1:]...)
	if err != nil {
		return "", err
	}
	return commit, b.source.usersGit().run(ctx, "update-ref", "-m", "nightherd", "refs/heads/"+branch, commit, "")
}
