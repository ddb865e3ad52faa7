package workspace

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// workspaceIn makes a workspace where the execution with an id has its own.
func workspaceIn(t *testing.T, executions, id string, o Options) (*Workspace, error) {
	t.Helper()
	dir := filepath.Join(executions, id, workspacesFolder, "abcdefgh")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	s, err := newSourceIn(t, dir, o)
	if err != nil {
		t.Fatal(err)
	}
	copies, err := s.checkOutCopies(t.Context(), 1)
	if err != nil {
		return nil, err
	}
	return copies[0], nil
}

func TestAFollowUpBeginsWithTheEarlierChange(t *testing.T) {
	dir := newRepository(t, "echo 1 > gone; echo 1 > text.bat"+withAttributes("*.bat eol=crlf"))
	executions := t.TempDir()
	earlier, _ := workspaceIn(t, executions, "first", Options{Repository: dir})
	changeBy(t, earlier, `echo 2 > value; rm gone; printf '2\r\n' > text.bat; printf '\0\377' > binary`)

	w, err := workspaceIn(t, executions, "second", Options{Repository: dir, FollowUp: FollowUp{PatchFile: earlier.PatchFile()}})
	if err != nil {
		t.Fatal(err)
	}
	wantOutput(t, w.Tree(), "diff -r . "+earlier.Tree()+" && echo same", "same")
	publish(t, w, changeBy(t, w, "echo 3 > more"))
	wantOutput(t, dir, "git diff --name-only main result | xargs; git show result:text.bat | wc -c", "binary gone more text.bat value\n2")

	sh(t, dir, "cp "+earlier.PatchFile()+" .; echo 9 > value"+commitAll)
	for patch, want := range map[string]string{
		earlier.PatchFile():           "does not apply",
		filepath.Join(dir, patchName): "expected the patch_file",
	} {
		_, err := workspaceIn(t, executions, want, Options{Repository: dir, FollowUp: FollowUp{PatchFile: patch}})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", patch, err, want)
		}
	}
}

func TestAFollowUpAdvancesItsBranchAndLosesNothingOfTheUsers(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile, after string
		busy             bool
	}{
		"left alone":  {after: "test $(cat value) = 1"},
		"checked out": {meanwhile: "git switch -q work; echo mine > other", after: `test "$(git status -s)" = "?? other"; test -e new`},
		"in a worktree": {
			meanwhile: "git worktree add -q ../beside work",
			after:     `test -z "$(git -C ../beside status -s)"; test -e ../beside/new`,
		},
		"moved":  {meanwhile: "git switch -q work; echo mine > other" + commitAll, after: "test ! -e new", busy: true},
		"edited": {meanwhile: "git switch -q work; echo mine > value", after: "grep -q mine value", busy: true},
		"an ignored file is in the way": {
			meanwhile: "git switch -q work; echo new > .git/info/exclude; echo mine > new",
			after:     "grep -q mine new",
			busy:      true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := newRepository(t, "git branch work")
			w, _ := workspaceIn(t, t.TempDir(), "the-id", Options{Repository: dir, Ref: "work", FollowUp: FollowUp{SameBranch: true}})
			commit, err := w.Commit(t.Context(), changeBy(t, w, "echo 2 > value; echo 2 > new"), nil, "More")
			if err != nil {
				t.Fatal(err)
			}
			sh(t, dir, c.meanwhile)
			for range 2 { // A resumed step does it again.
				if err := w.AdvanceBranch(t.Context(), commit); errors.Is(err, ErrBranchBusy) != c.busy || !c.busy && err != nil {
					t.Fatal(err)
				}
			}
			sh(t, dir, c.after)
			moved := BranchTip(t.Context(), dir, "work") == commit
			recorded := BranchExecution(t.Context(), dir, "work") == "the-id"
			if moved == c.busy || recorded == c.busy {
				t.Errorf("moved = %v, recorded = %v", moved, recorded)
			}
		})
	}
}
