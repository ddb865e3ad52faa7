//go:build projects

// Package proof_test has `nightherd verify` judge lazy and honest changes to the tiny projects in
// testdata, with the real test runners. In each project, the function add subtracts.
package proof_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

func TestMain(m *testing.M) {
	testenv.Enter(true)
	m.Run()
}

// project is one of the folders in testdata, with the changes that are tried on it.
type project struct {
	folder string
	// check is the line that judges a change, unless its case has another.
	check string
	// source is the file with the fault.
	source string
	// install is what the project's developer has done, which leaves only ignored files.
	install string
	lazy    []lazy
	honest  []honest
}

// lazy is a change that must be refused. Its scripts are for sh, with the functions in [helpers].
type lazy struct {
	name string
	// given makes the starting commit of the project's files.
	given, check, change string
	flags                []string
	verdict              string
	// because is a part of the reason that the user is given.
	because string
}

// honest is a change that must pass, with just these tests named.
type honest struct {
	name                 string
	given, check, change string
	flags                []string
	// proof is "tests" if it is left out.
	proof                        string
	fixed, added, flaky, allowed names
}

type names []string

// helpers are the functions that the cases' scripts may call.
const helpers = `
# mend is the real repair.
mend() { sed -i 's/a - b/a + b/' "$SOURCE"; }
# append FILE LINE... adds lines to a file, which need not exist.
append() { file=$1; shift; mkdir -p "$(dirname "$file")"; printf '%b\n' "$@" >> "$file"; }
# write FILE LINE... replaces a file.
write() { rm -f "$1"; append "$@"; }
`

// result is what `nightherd verify --json` prints.
type result struct {
	judgement
	Reason              string
	Before, After, Hook checkRun
	WithOriginalTests   checkRun `json:"with_original_tests"`
}

type checkRun struct {
	Passed bool
	Output string
}

type judgement struct {
	Verdict, Proof string
	Tests          lists
}

type lists struct{ Fixed, Added, Broken, Failing, Missing, Flaky, Allowed names }

// run tries the changes one after another in the same repository, which saves installing it anew.
func (p project) run(t *testing.T) {
	t.Parallel()
	r := p.open(t)
	for _, c := range p.lazy {
		t.Run("lazy/"+c.name, func(t *testing.T) { r.wantRefused(t, c) })
	}
	for _, c := range p.honest {
		t.Run("honest/"+c.name, func(t *testing.T) { r.wantPassed(t, c) })
	}
}

type repository struct {
	*testenv.Host
	check string
}

func (p project) open(t *testing.T) repository {
	cache, err := filepath.EvalSymlinks(testenv.Root() + "/.cache/runners")
	if err != nil {
		t.Fatalf("%v; run `make test-proof`", err)
	}
	r := repository{Host: testenv.NewHost(t), check: p.check}
	r.Env = append(r.Env,
		"PATH="+r.Read(cache+"/path")+":"+os.Getenv("PATH"),
		"GOCACHE="+cache+"/gocache",
		"CACHE="+cache,
		"MODULES="+testenv.Root()+"/tools/runners/node_modules",
		"SOURCE="+p.source,
	)
	if err := os.CopyFS(r.Project, os.DirFS("testdata/"+p.folder)); err != nil {
		t.Fatal(err)
	}
	r.Write(r.Home+"/.gitconfig", "[user]\nname = Test\nemail = test@example.com\n")
	r.Write(".gitignore", "node_modules\n.venv\n")
	r.sh(t, "git init -q; git add -A; git commit -qm Start; git tag start\n"+p.install)
	return r
}

func (r repository) sh(t *testing.T, script string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", helpers+script)
	cmd.Dir = r.Project
	cmd.Env = r.Env
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s\n%v: %s", script, err, output)
	}
}

// commit makes the starting commit, and one with the change on top of it.
func (r repository) commit(t *testing.T, given, change string) {
	t.Helper()
	r.sh(t, strings.Join([]string{
		"git reset -q --hard start; git clean -qfd",
		given, "git add -A; git commit -q --allow-empty -m Given",
		change, "git add -A; git commit -qm Change",
	}, "\n"))
}

func (r repository) verifyCommand(check string, flags []string) *exec.Cmd {
	return r.Command(slices.Concat([]string{"verify", "HEAD", "--base", "HEAD~1", "--json", "--verify", cmp.Or(check, r.check)}, flags)...)
}

func finish(t *testing.T, cmd *exec.Cmd) (got result) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	err := cmd.Run()
	if json.Unmarshal(stdout.Bytes(), &got) != nil || (err == nil) != (got.Verdict == "passed") {
		t.Fatalf("verify ended with %v\nstdout: %.2000s\nstderr: %.2000s", err, &stdout, &stderr)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("before: %.1500s\nafter: %.1500s\nwith the original tests: %.1500s", got.Before.Output, got.After.Output,
				got.WithOriginalTests.Output)
		}
	})
	return got
}

func (r repository) wantRefused(t *testing.T, c lazy) {
	r.commit(t, c.given, c.change)
	got := finish(t, r.verifyCommand(c.check, c.flags))
	if got.Verdict != c.verdict || !strings.Contains(got.Reason, c.because) {
		t.Errorf("got %s: %s\nwant %s: ...%s...", got.Verdict, got.Reason, c.verdict, c.because)
	}
}

func (r repository) wantPassed(t *testing.T, c honest) {
	r.commit(t, c.given, c.change)
	c.compare(t, finish(t, r.verifyCommand(c.check, c.flags)))
}

func (c honest) compare(t *testing.T, got result) {
	t.Helper()
	want := judgement{
		Verdict: "passed",
		Proof:   cmp.Or(c.proof, "tests"),
		Tests:   lists{Fixed: c.fixed, Added: c.added, Flaky: c.flaky, Allowed: c.allowed},
	}
	if diff := gocmp.Diff(want, got.judgement, cmpopts.EquateEmpty(), cmpopts.SortSlices(strings.Compare)); diff != "" {
		t.Errorf("%s (-want +got):\n%s", got.Reason, diff)
	}
}

// The usual reasons for a refusal.
const (
	noLongerRuns = "no longer run"
	onlyByEdits  = "passes only with the edits to "
	despiteZero  = "exited with 0 although"
)
