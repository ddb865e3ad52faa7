package workspace

import (
	"strings"
	"testing"
)

func TestUntrackedFilesThatAreLeftOutAreInNoCommit(t *testing.T) {
	t.Parallel()
	dir := newRepository(t, `for file in notes old gone a_test.go a_test.go~ test.txt server.pem .env.example; do
			echo "$file of mine" > $file
		done
		git init -q nested`)
	w := newWorkspace(t, Options{Repository: dir, Uncommitted: true})
	wantList(t, "not in the workspace", w.Uncommitted, "nested/ server.pem")
	if !w.IsEmpty(changeBy(t, w, "rm gone")) {
		t.Error("deleting an untracked file counts as a change")
	}
	change := changeBy(t, w, "mv old new")
	stray := w.StrayFiles(change, []string{"test.*", "*_test.*"})
	wantList(t, "the stray files", stray, ".env.example a_test.go~ notes test.txt")
	publish(t, w, change, stray...)
	wantOutput(t, dir, "git log --format= --name-only --no-renames main..result", "new\na_test.go")
}

func TestWithoutUncommittedWorkThereIsNoCommitOfIt(t *testing.T) {
	t.Parallel()
	dir := newRepository(t, "touch notes")
	w := newWorkspace(t, Options{Repository: dir, Uncommitted: true})
	publish(t, w, changeBy(t, w, "echo 2 > value"), "notes")
	wantOutput(t, dir, "git log --format=%s main..result", "The work")
}

func TestUncommittedFilesNeedTheirFilter(t *testing.T) {
	t.Parallel()
	dir := newRepository(t, withCipher+"echo new > kept/new")
	w := newWorkspace(t, Options{Repository: dir, Uncommitted: true})
	publish(t, w, changeBy(t, w, "echo more >> kept/new"))
	wantOutput(t, dir, "git cat-file blob result~:kept/new | base64 -d", "new")

	sh(t, dir, "git config --remove-section filter.cipher; git cat-file blob HEAD:kept/conf > kept/conf")
	wantList(t, "left out", newWorkspace(t, Options{Repository: dir, Uncommitted: true}).Uncommitted, "kept/new")
	sh(t, dir, "git add kept/new")
	_, err := newSource(t, Options{Repository: dir, Uncommitted: true})
	if err == nil || !strings.Contains(err.Error(), "kept/new needs the filter") {
		t.Errorf("got %v", err)
	}
}
