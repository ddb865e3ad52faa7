package workspace

import (
	"os"
	"path/filepath"
	"testing"
)

func TestTwoVersionsAreMixedFileByFile(t *testing.T) {
	t.Parallel()
	dir := newRepository(t, `mkdir tests; seq 20 > tests/old; echo true > ci.sh; printf 'a\0b' > binary`+commitAll)
	w := newWorkspace(t, Options{Repository: dir})
	change := changeBy(t, w, `echo 2 > value; mv tests/old moved; touch conftest.py; echo : > ci.sh`)
	tree, err := w.Mix(t.Context(), change.WorkingTree, w.WorkingBase, []Replacement{
		{Path: "moved"}, {Path: "tests/old"}, {Path: "conftest.py"}, {Path: "ci.sh", Text: new("false\n")},
	})
	if err != nil {
		t.Fatal(err)
	}
	files, err := w.repository().changedFiles(t.Context(), w.Base, tree)
	if err != nil {
		t.Fatal(err)
	}
	wantList(t, "what differs", (&Change{Files: files}).paths(), "ci.sh value")

	texts, err := w.Texts(t.Context(), tree, []string{"value"})
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{"value": "2\n", "ci.sh": "false\n", "binary": "", "moved": ""} {
		if got, ok, err := texts.Read(t.Context(), path); got != want || ok != (want != "") || err != nil {
			t.Errorf("%s: got %q, %v, %v; want %q", path, got, ok, err, want)
		}
	}
}

func TestOnlyTheChangeThatHasPassedIsProved(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, Options{Repository: newRepository(t, "touch notes"), Uncommitted: true})
	passed := changeBy(t, w, "echo 2 > value")
	if err := w.SetProved(passed, Proof{LeftOut: []string{"notes"}}); err != nil {
		t.Fatal(err)
	}
	if _, proved := w.Proved(changeBy(t, w, "echo 3 > value")); proved {
		t.Error("a later change counts as proved")
	}
	proof, proved := w.Proved(changeBy(t, w, "echo 2 > value"))
	wantList(t, "left out", proof.LeftOut, "notes")
	if !proved {
		t.Error("the same files do not count as proved")
	}
}

func TestReleaseKeepsPatchesAndLogs(t *testing.T) {
	t.Parallel()
	execution := filepath.Join(t.TempDir(), "[odd]")
	files := map[string]string{"1/" + patchName: "a patch", "2/" + patchName: ""}
	for _, name := range []string{"baseline.log", "git/HEAD", "modules/files/a", "1/tree/a", "1/layers/0/a", "1/index", "1/objects/a"} {
		files[name] = "text"
	}
	source := filepath.Join(execution, workspacesFolder, "abcdefgh")
	if err := writeTexts(source, files); err != nil {
		t.Fatal(err)
	}
	if err := os.Chmod(source+"/1/layers/0", 0o500); err != nil {
		t.Fatal(err)
	}
	if err := Release(execution); err != nil {
		t.Fatal(err)
	}
	wantOutput(t, source, "find . -type f | sort", "./1/change.patch\n./2/change.patch\n./baseline.log")
	wantList(t, "the patches", Patches(execution), source+"/1/"+patchName)
}

func TestIgnoredFilesAreSortedIntoShownAndLeftOut(t *testing.T) {
	t.Parallel()
	dir := newRepository(t, `printf 'node_modules\n.env\nbuild\n' > .gitignore`+commitAll+
		"mkdir node_modules build; touch node_modules/a .env build/old build/schema draft")
	o := Options{Repository: dir, Include: []string{"build/schema"}}
	w := newWorkspace(t, o)
	if err := w.readStatus(t.Context(), o); err != nil {
		t.Fatal(err)
	}
	wantList(t, "shown", w.Shown, "build/schema node_modules")
	wantList(t, "ignored", w.Ignored, ".env build/")
	wantList(t, "uncommitted", w.Uncommitted, "draft")
}
