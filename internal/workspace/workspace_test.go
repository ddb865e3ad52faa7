package workspace

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
)

func TestPatternsFitAsInGitignore(t *testing.T) {
	for pattern, names := range map[string]map[string]bool{
		"*.lock":    {"a.lock": true, "x/y/a.lock": true, "a.lock/in": true, "a.locks": false},
		".github":   {".github/workflows/ci.yml": true, "x/.github": true, "github": false},
		"deploy/":   {"deploy/a": true, "x/deploy/a": true, "deployed": false},
		"/go.mod":   {"go.mod": true, "x/go.mod": false},
		"./docs/**": {"docs/a/b.md": true, "x/docs/a": false},
		"src/*.go":  {"src/a.go": true, "src/x/a.go": false},
	} {
		for name, want := range names {
			if got := Matches([]string{pattern}, name); got != want || CheckPattern(pattern) != nil {
				t.Errorf("%s fits %s = %v", pattern, name, got)
			}
		}
	}
	for _, pattern := range []string{"", ".", "/", "!a", "["} {
		if CheckPattern(pattern) == nil {
			t.Errorf("%q is taken for a pattern", pattern)
		}
	}
}

func TestAddress(t *testing.T) {
	for repository, want := range map[string][2]string{
		"https://example.com/a/b.git":     {"example.com", "a/b"},
		"ssh://git@example.com:22/a/b/":   {"example.com", "a/b"},
		"git@example.com:a/b.git":         {"example.com", "a/b"},
		"/srv/a:b":                        {"", ""},
		"http://127.0.0.1:8080/a/b.git.x": {"127.0.0.1", "a/b.git.x"},
	} {
		if host, path := Address(repository); [2]string{host, path} != want {
			t.Errorf("Address(%q) = %q, %q", repository, host, path)
		}
	}
}

func TestWritesToTheHostsFoldersGoToALayer(t *testing.T) {
	want := []string{"tree", "node_modules"}
	for _, overlays := range []bool{true, false} {
		s := &Source{Repository: t.TempDir(), Place: "/project", Shown: []string{"node_modules"}, Overlays: overlays, dir: "/state"}
		if err := os.Mkdir(filepath.Join(s.Repository, "node_modules"), 0o755); err != nil {
			t.Fatal(err)
		}
		var spec sandbox.Spec
		s.mount(&spec, "/state/tree", "/state/layers", nil, true)
		var takesWrites []string
		for _, m := range spec.Mounts {
			if m.Own && m.Writable || !m.Writable && m.Changes != "" {
				takesWrites = append(takesWrites, filepath.Base(m.Source))
			}
		}
		writesToHost := slices.ContainsFunc(spec.Mounts, func(m sandbox.Mount) bool { return m.Writable && !m.Own })
		if !slices.Equal(want, takesWrites) || len(spec.Mounts) != 2 || writesToHost {
			t.Errorf("with overlays = %v, the mounts are %+v", overlays, spec.Mounts)
		}
	}
}
