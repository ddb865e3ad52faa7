package workspace

import (
	"bytes"
	"io"
	"testing"
)

func TestATextIsFoundInAllThatWouldBePublished(t *testing.T) {
	const key = "sk-test-8Hq2Lm9X"
	search := func(content io.Reader) ([]string, error) {
		data, err := io.ReadAll(content)
		if bytes.Contains(data, []byte(key)) {
			return []string{key}, err
		}
		return nil, err
	}
	lfs := "git lfs install --local --skip-repo" + withAttributes("*.big filter=lfs -text")
	encryption := "git-crypt init" + withAttributes("*.key filter=git-crypt")
	for name, tt := range map[string]struct {
		setup, work string
		leftOut     []string
		want        string
	}{
		"a text file":                 {work: "echo a > a; echo $KEY > b", want: "b"},
		"a binary file":               {work: `printf "\0$KEY\0" > a.db`, want: "a.db"},
		"a link":                      {work: "ln -s $KEY link", want: "link"},
		"a file in Git LFS":           {setup: lfs, work: "echo $KEY > a.big", want: "a.big"},
		"an uncommitted file":         {setup: "echo $KEY > notes", work: "echo 2 > value", want: "notes"},
		"an uncommitted edit, undone": {setup: "echo $KEY > value", work: "echo 2 > value", want: "value"},
		"an untracked file, renamed":  {setup: "echo $KEY > notes", work: "mv notes moved", want: "moved"},
		"a file that is left out":     {setup: "echo $KEY > notes", work: "echo 2 > value", leftOut: []string{"notes"}},
		"an encrypted file":           {setup: encryption, work: "echo $KEY > a.key"},
		"a committed file, renamed":   {setup: "echo $KEY > old" + commitAll, work: "mv old new; echo more >> new"},
		"a committed file in Git LFS": {setup: lfs + "echo $KEY > a.big" + commitAll, work: "echo more >> a.big"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const define = "KEY=" + key + "\n"
			w := newWorkspace(t, Options{Repository: newRepository(t, define+tt.setup), Uncommitted: true})
			got, err := w.FindAdded(t.Context(), changeBy(t, w, define+tt.work), tt.leftOut, search)
			if got != tt.want || err != nil {
				t.Errorf("got %q (%v), want %q", got, err, tt.want)
			}
		})
	}
}
