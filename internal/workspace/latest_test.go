package workspace

import (
	"testing"
)

func TestWithFetchACloneStartsFromWhatOriginHasNow(t *testing.T) {
	dir := newRepository(t, `git clone -q . ../remote; git remote add origin ../remote; git checkout -qb mine
		cd ../remote; echo 2 > value`+commitAll+`git checkout -qb topic; echo 3 > value`+commitAll+`git checkout -q main`)
	tip := func(branch string) string { return sh(t, dir, "git -C ../remote rev-parse "+branch) }
	const usersState = "git for-each-ref refs/heads; git status --short --branch; ls .git/FETCH_HEAD 2> /dev/null || true"
	before := sh(t, dir, usersState)
	for _, tt := range []struct {
		options              Options
		wantHead, wantBranch string
	}{
		{Options{}, tip("main~1"), "mine"},
		{Options{Fetch: true, Ref: tip("topic")}, tip("topic"), ""},
		{Options{Fetch: true}, tip("main"), "main"},
		{Options{Fetch: true, Ref: "topic"}, tip("topic"), "topic"},
	} {
		tt.options.Repository = dir
		s, err := newSource(t, tt.options)
		if err != nil {
			t.Fatal(err)
		}
		if s.Head != tt.wantHead || s.Branch != tt.wantBranch {
			t.Errorf("%+v: got %s on %q, want %s on %q", tt.options, s.Head, s.Branch, tt.wantHead, tt.wantBranch)
		}
	}
	wantOutput(t, dir, usersState, before)

	sh(t, dir, "rm -rf ../remote")
	if _, err := newSource(t, Options{Repository: dir, Fetch: true}); err == nil {
		t.Error("it has started from a stale commit when origin could not be fetched")
	}
	sh(t, dir, "git remote remove origin")
	if _, err := newSource(t, Options{Repository: dir, Fetch: true}); err != nil {
		t.Errorf("with no origin: %v", err)
	}
}
