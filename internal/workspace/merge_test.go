package workspace

import (
	"errors"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
)

func TestBranchesMergeAsGitWouldAndRunNothingOfTheUsers(t *testing.T) {
	dir := newRepository(t, `seq 20 > lines; git config merge.mine.driver "touch $PWD/ran"`+commitAll+`
		branch() { git checkout -qb $1 main; eval "$2"; git add -A; git commit -qm $1; }
		branch top 'sed -i 1s/$/a/ lines; echo "lines merge=mine" > .gitattributes; printf "\0" > binary'
		branch near 'sed -i 3s/$/b/ lines; git mv value moved'
		branch clash 'sed -i 1s/$/c/ lines'
		branch edit 'echo 2 > value'
		git checkout -q main`)
	runner := sandbox.NewRunner(sandbox.Policy{})
	t.Cleanup(runner.Close)
	b, err := OpenBranches(t.Context(), runner, dir, "", t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	start, _ := b.Start()
	merge := func(tree, branch string) (string, error) {
		contribution, err := b.ContributionOf(t.Context(), start, b.Tip(t.Context(), branch))
		if err != nil {
			t.Fatal(err)
		}
		return b.Merge(t.Context(), tree, contribution)
	}

	tree := start
	for _, branch := range []string{"top", "near"} {
		if tree, err = merge(tree, branch); err != nil {
			t.Fatalf("%s: %v", branch, err)
		}
	}
	for branch, paths := range map[string]string{"clash": "lines", "edit": ""} {
		_, err := merge(tree, branch)
		conflict, ok := errors.AsType[*ConflictError](err)
		if !ok {
			t.Fatalf("%s: got %v, want a conflict", branch, err)
		}
		wantList(t, branch, conflict.Paths, paths)
	}
	commit, err := b.Add(t.Context(), "all", tree, []string{start, b.Tip(t.Context(), "top")}, "Merge")
	if err != nil || !b.Contains(t.Context(), commit, start) || b.Contains(t.Context(), start, commit) {
		t.Fatalf("got the commit %s, %v", commit, err)
	}
	wantOutput(t, dir, "git show all:lines | head -3; git ls-tree --name-only all", "1a\n2\n3b\n.gitattributes\nbinary\nlines\nmoved")
	wantOutput(t, dir, "git status --porcelain; git fsck --no-dangling", "")
}
