package project_test

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workspace/project"
)

func file(text string) project.File { return project.File{Path: project.FileName, Text: text} }

func parse(t *testing.T, text string) project.Settings {
	t.Helper()
	s, err := file(text).Parse()
	if err != nil {
		t.Fatalf("%v\nin:\n%s", err, text)
	}
	return s
}

func combine(t *testing.T, f project.File, allowed bool, given string) project.Project {
	t.Helper()
	keys, _ := value.AsObject(given)
	p, err := project.New(f, func(project.Settings) bool { return allowed }, keys, ".")
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func wantSame(t *testing.T, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAFileAsPeopleSaveItMeansTheSame(t *testing.T) {
	const clean = "setup: |\n  a\n  b\nverify: true\nservices:\n  - {run: db, port: 6380}\nenv: {V: 1.10, E: ''}\ncheck_timeout: 90\n"
	want := project.Settings{
		Setup:        "a\nb\n",
		Verify:       "true",
		Services:     []project.Service{{Run: "db", Port: 6380, TimeoutSeconds: 60}},
		Env:          map[string]string{"V": "1.10", "E": ""},
		CheckTimeout: "90",
	}
	quotedPort := strings.Replace(clean, "6380", `"6380"`, 1)
	for _, text := range []string{clean, "\uFEFF" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), quotedPort, clean + "protect:\n"} {
		wantSame(t, parse(t, text), want)
	}
	wantSame(t, want.Timeout(), 90*time.Second)
	wantSame(t, parse(t, "# Nothing yet.\n"), project.Settings{})
}

func TestMistakesNameTheKey(t *testing.T) {
	for text, want := range map[string]string{
		"verfy: make":                      `.nightherd.yaml: verfy: unknown parameter; did you mean "verify"`,
		"verify: [a, b]":                   "verify: expected",
		"- verify":                         "the top level",
		"a: b\n\tc: d":                     "indented with a tab",
		"protect: ['[']":                   "protect[0]: \"[\" is not a pattern",
		"services: [{port: 2000}]":         "services[0].run: it is required",
		"services: [{run: a, port: 80}]":   "from 1024 to 65535",
		"env: {PATH: bin}":                 "export PATH=",
		"env: {a-b: 1}":                    "not the name of a variable",
		"pass_env: [NIGHTHERD_KEY]":        "nightherd's own variables",
		"pass_env: [https_proxy]":          "allow_hosts",
		"allow_hosts: ['https://a.test/']": "is a URL",
		"check_timeout: soon":              "such as 90s",
		"budget: 100":                      "give --budget",
		`setup: "a\0"`:                     "NUL",

		"ports: [2000]\nservices: [{run: a, port: 2000}]": "ports has the port 2000 too",
		strings.Repeat("#", project.MaxBytes+1):           "limit of 256 KiB",
	} {
		if _, err := file(text).Parse(); !errors.Is(err, project.ErrBadFile) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func TestFlagsOutrankTheFile(t *testing.T) {
	f := file("verify: a\nrequire_proof: true\nprotect: [x]\nenv: {A: 1, B: 1}\npass_env: [C]\nallow_edits_to: [t]\nallow_packages: true")
	const flags = `{"verify": "b", "require_proof": false, "protect": ["y", "x"], "env": {"B": "2", "C": "2"},
		"allow_test_edits": false, "allow_packages": null}`
	wantSame(t, combine(t, f, true, flags).Settings, project.Settings{
		Verify: "b", Protect: []string{"x", "y"}, Env: map[string]string{"A": "1", "B": "2", "C": "2"}, AllowPackages: true,
	})
}

const widening = `include: [.env]
pass_env: [TOKEN]
allow_packages: true
allow_hosts: [a.test]
ports: [5432]
mounts: [~/.ssh]
programs: [/opt/x]
max_memory_mb: 9000
`

func TestKeysThatWidenTheSandboxWaitToBeAllowed(t *testing.T) {
	f := file("verify: a\n" + widening)
	p := combine(t, f, false, `{"allow_hosts": ["mine.test"]}`)
	wantSame(t, p.Settings, project.Settings{Verify: "a", AllowHosts: []string{"mine.test"}})
	wantSame(t, p.Withheld.YAML(), widening)

	p = combine(t, f, true, "{}")
	wantSame(t, p.YAML(), f.Text)
	wantSame(t, p.Withheld, project.Settings{})
	wantSame(t, combine(t, file("include: [.env]"), false, `{"include": [".env"]}`).Withheld, project.Settings{})
}

func TestAnAllowanceIsForOneVersionOfOneFile(t *testing.T) {
	allowances := project.Allowances(t.TempDir())
	written := parse(t, "verify: a\n"+widening)
	if err := allowances.Allow("here", written); err != nil {
		t.Fatal(err)
	}
	edited := parse(t, "# A comment.\nverify: b\n"+widening)
	widened := parse(t, strings.Replace(widening, "a.test", "a.test, b.test", 1))
	wantSame(t, allowances.Has("here", written), true)
	wantSame(t, allowances.Has("here", edited), false)
	wantSame(t, allowances.Has("here", edited.Widening()), true)
	wantSame(t, allowances.Has("here", widened.Widening()), false)
	wantSame(t, allowances.Has("there", written.Widening()), false)
	if err := allowances.Revoke("here"); err != nil {
		t.Fatal(err)
	}
	wantSame(t, allowances.Has("here", written.Widening()), false)
}

func TestTheNearestFileCountsAndItsPatternsStartThere(t *testing.T) {
	top := t.TempDir()
	err := errors.Join(
		os.MkdirAll(top+"/web/src", 0o755),
		os.WriteFile(top+"/.nightherd.yaml", []byte("verify: top"), 0o644),
		os.WriteFile(top+"/web/.nightherd.yaml", []byte("protect: ['*.lock', db/schema, /x]\nallow_edits_to: [test_a]"), 0o644),
	)
	f, findErr := project.Find(top, "web/src")
	if err := errors.Join(err, findErr); err != nil {
		t.Fatal(err)
	}
	p := combine(t, f, false, "{}")
	wantSame(t, p.Folder, "web")
	wantSame(t, p.Protect, []string{"web/**/*.lock", "web/db/schema", "web/x"})
	wantSame(t, p.AllowEditsTo, []string{"test_a"})
}

func TestALinkOrAMisnamedFileIsRefused(t *testing.T) {
	for name, want := range map[string]string{".nightherd.yaml": "not a link", ".nightherd.yml": "rename .nightherd.yml"} {
		top := t.TempDir()
		if err := os.Symlink("elsewhere", filepath.Join(top, name)); err != nil {
			t.Fatal(err)
		}
		if _, err := project.Find(top, "."); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
}

func TestPrintedLinesReadBackAsTheSameSettings(t *testing.T) {
	pieces := []string{"a", "1", "true", "~", " ", ": ", " #", ",", "[", "}", "*", "'", `"`, `\`, "\n", "\x1b", "é", "\u202e", "-", "?"}
	r := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		var chosen []string
		for range 1 + r.IntN(4) {
			chosen = append(chosen, pieces[r.IntN(len(pieces))])
		}
		text := strings.Join(chosen, "")
		if strings.TrimSpace(text) == "" {
			continue
		}
		s := project.Settings{
			Setup:        text,
			AllowFailing: []string{text, "b"},
			Env:          map[string]string{"A": text},
			Services:     []project.Service{{Run: text, TimeoutSeconds: 1}},
		}
		wantSame(t, parse(t, s.YAML()), s)
		if strings.ContainsFunc(s.YAML(), func(c rune) bool { return c > '~' || c < ' ' && c != '\n' }) {
			t.Errorf("%q is not printable", s.YAML())
		}
	}
}

func TestLinesToAddKeepWhatTheKeyHasAlready(t *testing.T) {
	lines := parse(t, "verify: a\ninclude: [x]").YAMLToAdd(project.Settings{Setup: "npm ci", Include: []string{"y"}})
	wantSame(t, lines, "setup: npm ci\ninclude: [x, y]\n")
}
