package workspace

import (
	"fmt"
	"strings"
	"testing"
)

func TestAPullRequestNeedsItsBaseAndPublishesNoOtherCommit(t *testing.T) {
	const (
		remote   = "git clone -q --bare . ../remote; git remote add origin ../remote; git fetch -q\n"
		commit   = "git commit -q --allow-empty -m mine\n"
		theirs   = "git -C ../remote update-ref refs/heads/main $(git -C ../remote commit-tree -p main -m theirs main^{tree})\n"
		unpushed = "commits of yours that origin lacks (1, up to"
	)
	for script, want := range map[string]string{
		"":                                    "<nil>",
		theirs:                                "<nil>",
		commit + "git push -q ../remote main": "<nil>",
		"git checkout -q --detach":            "<nil>",
		"rm -rf ../remote":                    "<nil>",
		"git checkout -qb mai":                "origin has no branch mai",
		commit:                                unpushed,
		theirs + commit:                       unpushed,
		commit + "rm -rf ../remote":           unpushed,
	} {
		s, err := newSource(t, Options{Repository: newRepository(t, remote+script)})
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(s.CheckPullRequest(t.Context(), "origin", s.Branch, Token{})); !strings.Contains(got, want) {
			t.Errorf("after %q: got %s, want %s", script, got, want)
		}
	}
}
