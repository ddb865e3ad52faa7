package workspace

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// variedCommit makes a commit with every kind of entry, whose files are all below one folder.
func variedCommit(t *testing.T, format string, files int) (g git, commit string) {
	dir := filepath.Join(t.TempDir(), "git")
	if err := initRepository(t.Context(), dir, format); err != nil {
		t.Fatal(err)
	}
	g = bareGit(dir)
	var stream strings.Builder
	add := func(mode, name, content string) {
		fmt.Fprintf(&stream, "M %s inline %q\ndata %d\n%s\n", mode, name, len(content), content)
	}
	stream.WriteString("commit refs/heads/main\ncommitter test <test@localhost> 0 +0000\ndata 0\n")
	add("100644", "src/.gitattributes", "*.bat eol=crlf\n")
	add("100755", "src/a b\n*.sh", "true\n")
	add("120000", "src/link", "/nowhere")
	for i := range files {
		add("100644", fmt.Sprintf("src/deep/%d/%d.%s", i%7, i, []string{"txt", "bat"}[i%2]), fmt.Sprintln(i))
	}
	empty, _ := g.output(t.Context(), "hash-object", "--stdin")
	fmt.Fprintf(&stream, "M 160000 %s src/module\n", strings.Repeat("1", len(empty)))
	if _, err := g.pipe(t.Context(), stream.String(), "fast-import", "--quiet"); err != nil {
		t.Fatal(err)
	}
	return g, g.commitOf(t.Context(), "main")
}

func filesBelow(t *testing.T, dir string) map[string]string {
	found := map[string]string{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		target, _ := os.Readlink(filepath.Join(dir, name))
		found[name] = entry.Type().String() + target
		if err == nil && entry.Type().IsRegular() {
			found[name] = info.Mode().String() + readText(filepath.Join(dir, name))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

// wantAsOneGit checks the files against those of a single git, and that the index knows them.
func wantAsOneGit(t *testing.T, g git, commit, dir, index string) {
	t.Helper()
	plain := t.TempDir()
	single := g.withEnv("GIT_WORK_TREE="+plain, "GIT_INDEX_FILE="+index+".plain")
	if err := single.run(t.Context(), "read-tree", "--reset", "-u", commit); err != nil {
		t.Fatal(err)
	}
	got := filesBelow(t, dir)
	if diff := cmp.Diff(filesBelow(t, plain), got); diff != "" || !strings.HasSuffix(got["src/deep/1/1.bat"], "1\r\n") {
		t.Errorf("1.bat is %q; -want +got:\n%s", got["src/deep/1/1.bat"], diff)
	}
	g = g.withEnv("GIT_WORK_TREE="+dir, "GIT_INDEX_FILE="+index)
	for _, command := range []string{"diff-files --name-only", "diff-index --cached " + commit, "fsck --cache --no-dangling"} {
		if out, err := g.output(t.Context(), strings.Fields(command)...); out != "" || err != nil {
			t.Errorf("git %s: %.200q, %v", command, out, err)
		}
	}
}

func TestSeveralGitsCheckOutAsOneDoes(t *testing.T) {
	for _, format := range []string{"sha1", "sha256"} {
		g, commit := variedCommit(t, format, 100)
		for _, shards := range []int{2, 3, maxShards} {
			dir, index := t.TempDir(), filepath.Join(t.TempDir(), "index")
			in := g.withEnv("GIT_WORK_TREE="+dir, "GIT_INDEX_FILE="+index)
			if err := in.run(t.Context(), "read-tree", commit); err != nil {
				t.Fatal(err)
			}
			files := splitRecords(in.lookup(t.Context(), "ls-files", "-z"))
			if err := in.checkOutShards(t.Context(), dir, index, files, shards, len(commit)/2); err != nil {
				t.Fatal(err)
			}
			wantAsOneGit(t, g, commit, dir, index)
		}
	}
}

func TestACheckoutSurvivesALinkInAFoldersPlace(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	for _, files := range []int{10, 2 * minShardFiles} {
		g, commit := variedCommit(t, "sha1", files)
		dir, elsewhere, index := t.TempDir(), t.TempDir(), filepath.Join(t.TempDir(), "index")
		if err := os.MkdirAll(dir+"/src/deep", 0o755); err != nil {
			t.Fatal(err)
		}
		// Two names that differ only in case can leave such a link.
		if err := os.Symlink(elsewhere, dir+"/src/deep/1"); err != nil {
			t.Fatal(err)
		}
		if err := g.checkOut(t.Context(), commit, dir, index, nil); err != nil {
			t.Fatal(err)
		}
		wantAsOneGit(t, g, commit, dir, index)
		if written, _ := os.ReadDir(elsewhere); len(written) > 0 {
			t.Errorf("of %d files, %d were written through the link", files, len(written))
		}
	}
}
