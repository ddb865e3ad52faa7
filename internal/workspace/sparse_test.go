package workspace

import (
	"path/filepath"
	"strings"
	"testing"
)

// newClone returns a clone, made with the given options, of a repository whose last commit has changed app/a and other/o.
func newClone(t *testing.T, options, script string) string {
	t.Helper()
	origin := newRepository(t, `git config uploadpack.allowFilter true; mkdir -p app other/deep
		echo '*.txt eol=crlf' > .gitattributes; echo a1 > app/a; echo o1 > other/o; echo d > other/deep/d.txt`+commitAll+
		`git tag -a -m First v1; echo a2 > app/a; echo o2 > other/o`+commitAll)
	sh(t, origin, "git clone -q "+options+" file://$PWD ../clone; cd ../clone; "+script)
	return filepath.Join(origin, "..", "clone")
}

func TestAWorkspaceIsAsSparseAsTheUsersCheckout(t *testing.T) {
	for name, tt := range map[string]struct{ options, script string }{
		"whole objects":  {"--sparse", "git sparse-checkout set app"},
		"blobless":       {"--sparse --filter=blob:none", "git sparse-checkout set app"},
		"treeless":       {"--sparse --filter=tree:0", "git sparse-checkout set app"},
		"a sparse index": {"--sparse --filter=blob:none", "git sparse-checkout set --sparse-index app"},
		"patterns":       {"--sparse --filter=blob:none", "git sparse-checkout set --no-cone '/*' '!/other'"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// The origin is out of reach, so nothing can be downloaded.
			dir := newClone(t, tt.options, tt.script+"; echo 2 > value; mv ../project ../away")
			w := newWorkspace(t, Options{Repository: dir, Uncommitted: true})
			wantOutput(t, w.Tree(), "find . -type f | sort", "./.gitattributes\n./app/a\n./value")

			text := "a3\n"
			tree, err := w.Mix(t.Context(), w.WorkingBase, w.WorkingBase, []Replacement{{Path: "app/a", Text: &text}})
			if err != nil {
				t.Fatal(err)
			}
			change, err := w.changeOf(t.Context(), tree)
			if err != nil {
				t.Fatal(err)
			}
			publish(t, w, change)
			wantOutput(t, dir, "git diff-tree -r --name-status main result", "M\tapp/a\nM\tvalue")
		})
	}
}

func TestAPartialCloneDownloadsWhatAnotherCommitNeeds(t *testing.T) {
	for _, filter := range []string{"blob:none", "tree:0"} {
		dir := newClone(t, "--sparse --filter="+filter, "git sparse-checkout set app")
		w := newWorkspace(t, Options{Repository: dir, Ref: "v1"})
		wantOutput(t, w.Tree(), "cat app/a; ls", "a1\napp\nvalue")

		w = newWorkspace(t, Options{Repository: dir})
		w.ComparedWith = sh(t, dir, "git rev-parse v1^{}")
		if err := w.downloadCompared(t.Context()); err != nil {
			t.Fatal(err)
		}
		comparison, err := w.Comparison(t.Context())
		if err != nil || !strings.Contains(comparison.Diff, "-o1\n+o2\n") {
			t.Errorf("with %s the comparison is %+v (%v)", filter, comparison.Change, err)
		}
	}

	dir := newClone(t, "--filter=blob:none", "mv ../project ../away")
	if _, err := newSource(t, Options{Repository: dir, Ref: "v1"}); err == nil || !strings.Contains(err.Error(), "is a partial clone") {
		t.Errorf("without the origin: %v", err)
	}
}

func TestAFolderStandsForItsAbsentFiles(t *testing.T) {
	records := []string{"H a/kept", "S a/b/c", "S a/b/d/e", "S a/file", "H top", "S x/y/z"}
	wantList(t, "the absent paths", outermostAbsent(records), "a/b a/file x")
}
