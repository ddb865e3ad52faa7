package workspace

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
)

func TestWithoutOverlaysOnlyCachesInUseAreCopied(t *testing.T) {
	repository := newRepository(t, "mkdir web; touch go.mod web/package.json Cargo.toml tool.py"+commitAll)
	home := t.TempDir()
	sh(t, home, `mkdir modules build registry npm uv m2 other
		echo 1234 > modules/a; echo 123456789 > build/a; echo 123456789 > registry/a; echo 1234 > npm/a
		touch uv/1 uv/2 uv/3 uv/4 uv/5 m2/a`)
	for packages, want := range map[bool]string{
		false: "modules:copy build:empty registry:read-only npm:copy uv:empty m2:read-only other:copy",
		true:  "modules:copy build:empty registry:empty npm:copy uv:empty m2:empty other:copy",
	} {
		s, err := newSource(t, Options{Repository: repository})
		if err != nil {
			t.Fatal(err)
		}
		s.Packages = packages
		s.Tools = tools{Env: map[string]string{"GOMODCACHE": "/modules", "GOCACHE": "/build"}, Folders: []toolFolder{
			{Source: home + "/modules", Destination: "/modules", Kind: packageStore},
			{Source: home + "/build", Destination: "/build", Kind: buildCache},
			{Source: home + "/registry", Destination: sandbox.Home + "/.cargo/registry", Kind: packageStore},
			{Source: home + "/npm", Destination: sandbox.Home + "/.npm/npm", Kind: buildCache},
			{Source: home + "/uv", Destination: sandbox.Home + "/.cache/uv", Kind: buildCache},
			{Source: home + "/m2", Destination: sandbox.Home + "/.m2/m2", Kind: packageStore},
			{Source: home + "/other", Destination: "/other", Kind: buildCache},
		}}
		if err := s.chooseCachesToCopy(t.Context(), copyBudget{bytes: 12, files: 8}); err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, m := range s.hostMounts("/layers") {
			got = append(got, filepath.Base(m.Destination)+":"+treatmentOf(m, home))
		}
		wantList(t, fmt.Sprint("with packages = ", packages), got, want)
		wantList(t, "too large", s.Uncopied, home+"/build "+home+"/registry "+home+"/uv")
	}
}

func treatmentOf(m sandbox.Mount, home string) string {
	entries, err := os.ReadDir(m.Source)
	switch {
	case m.Writable || err != nil:
		return "wrong"
	case m.Changes == "":
		return "read-only"
	case strings.HasPrefix(m.Source, home+"/"):
		return "copy"
	case m.Own && len(entries) == 0:
		return "empty"
	}
	return "wrong"
}
