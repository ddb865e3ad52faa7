package workspace

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
)

// mergingWorkspace returns a workspace that merges origin's main into its branch work. Each of the two has
// had a script run since the common one. The flags are for the user's clone, which is made before that.
func mergingWorkspace(t *testing.T, common, onBranch, onMain, cloneFlags string) (*Workspace, error) {
	t.Helper()
	origin := newRepository(t, common+commitAll+"git config uploadpack.allowFilter true")
	clone := filepath.Join(t.TempDir(), "clone")
	sh(t, origin, "git clone -q "+cloneFlags+" file://"+origin+" "+clone)
	sh(t, origin, "git switch -qc work; "+onBranch+commitAll+"git switch -q main; "+onMain+commitAll)

	runner := sandbox.NewRunner(sandbox.Policy{})
	t.Cleanup(runner.Close)
	followUp := FollowUp{SameBranch: true, PullBase: "main", AtOrigin: true, MergeBase: true}
	s := &Source{dir: t.TempDir()}
	if err := s.start(t.Context(), runner, Options{Repository: clone, Ref: "refs/heads/work", Fetch: true, FollowUp: followUp}); err != nil {
		return nil, err
	}
	if err := s.makeWorkingBase(t.Context(), s.userHasPointer); err != nil {
		return nil, err
	}
	copies, err := s.checkOutCopies(t.Context(), 1)
	if err != nil {
		return nil, err
	}
	return copies[0], nil
}

func TestAMergeBeginsWithEveryKindOfConflictAndEndsWithBothParents(t *testing.T) {
	const common = `seq 20 > moved; echo 1 > gone; echo 1 > kept; printf '\0001' > binary; echo 1 > text.bat
		echo '*.bat eol=crlf' > .gitattributes; echo 'log merge=union' >> .gitattributes; echo 1 > log`
	const onBranch = `echo ours > value; sed -i s/^1$/one/ moved; echo 2 > gone; rm kept; printf '\0002' > binary
		echo 2 > text.bat; echo ours >> log; echo 7 > own`
	const onMain = `echo theirs > value; git mv moved elsewhere; rm gone; echo 3 > kept; printf '\0003' > binary
		echo 3 > text.bat; echo theirs >> log`
	for _, cloneFlags := range []string{"", "--filter=blob:none"} {
		w, err := mergingWorkspace(t, common, onBranch, onMain, cloneFlags)
		if err != nil {
			t.Fatal(err)
		}
		wantList(t, "the conflicts", w.Merge.Conflicts, "binary gone kept text.bat value")
		wantOutput(t, w.Tree(), "cat value", "<<<<<<< work\nours\n=======\ntheirs\n>>>>>>> main")
		wantOutput(t, w.Tree(), `{ head -1 elsewhere; cat gone kept log; tr -d '\0' < binary; echo; grep -c "$(printf '\r')" text.bat; } | xargs`,
			"one 2 3 1 ours theirs 2 5")

		halfDone := changeBy(t, w, "echo both > value")
		wantList(t, "the refusals", halfDone.Refusals, "text.bat still has conflict markers, so its conflict is not resolved")
		change := changeBy(t, w, `printf '5\r\n' > text.bat; echo 2 > log`)
		wantList(t, "the refusals", change.Refusals, "")
		wantList(t, "what is only merged", slices.Sorted(maps.Keys(change.Merged)), "elsewhere own")
		publish(t, w, change)
		wantOutput(t, w.Repository, `test "$(git log -1 --format=%P result)" = "$(git rev-parse origin/work origin/main | xargs)"
			git show result:value result:text.bat result:own | xargs`, "both 5 7")
	}
}

func TestAMergeThatCouldLoseSomethingIsRefused(t *testing.T) {
	const submodule = "git update-index --add --cacheinfo 160000,1111111111111111111111111111111111111111,library; mkdir library"
	for want, onBranch := range map[string]string{
		"changes the submodule library": submodule,
		"they share no history":         "git switch -q --orphan other; git branch -qD work; git switch -qc work; echo 2 > value",
	} {
		if _, err := mergingWorkspace(t, "echo 1 > a", onBranch, "echo 3 > value", ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
