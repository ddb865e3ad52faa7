package isolation

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/sandbox/capture"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func TestDefaultLimitsBeginAtTheStandardLevel(t *testing.T) {
	manyProcesses := node.Args{Object: value.NewObject("max_processes", value.Int(2000))}
	for _, tt := range []struct {
		args  node.Args
		level sandbox.Level
		want  sandbox.Limits
	}{
		{node.Args{}, sandbox.Minimal, sandbox.Limits{}},
		{manyProcesses, sandbox.Minimal, sandbox.Limits{Processes: 2000}},
		{node.Args{}, sandbox.Standard, sandbox.Limits{Memory: 4 << 30, Processes: 512, Threads: 4096}},
		{manyProcesses, sandbox.Strict, sandbox.Limits{Memory: 4 << 30, Processes: 2000, Threads: 8000}},
	} {
		if got := AgentLimits().Read(tt.args, tt.level); got != tt.want {
			t.Errorf("%s: got %+v, want %+v", tt.level, got, tt.want)
		}
	}
}

func TestAMountKeepsItsPathUnlessItHasADestination(t *testing.T) {
	t.Setenv("HOME", "/home/me")
	list := []any{value.NewObject("source", "~/a"), value.NewObject("source", "/b", "destination", "/c/", "readWrite", true)}
	got, err := Mounts(node.Args{Object: value.NewObject("mounts", list)}, "mounts")
	want := []sandbox.Mount{{Source: "/home/me/a", Destination: "/home/me/a"}, {Source: "/b", Destination: "/c", Writable: true}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v (%v), want %+v", got, err, want)
	}
}

func TestTheHomeFolderIsRecognizedThroughALink(t *testing.T) {
	root := t.TempDir()
	t.Setenv("HOME", root+"/home")
	if err := os.Mkdir(root+"/home", 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink("home", root+"/link"); err != nil {
		t.Fatal(err)
	}
	for dir, want := range map[string]bool{root: true, "~": true, root + "/link": true, "~/project": false, root + "/home2": false} {
		if got := HoldsHome(dir); got != want {
			t.Errorf("%s: got %v, want %v", dir, got, want)
		}
	}
}

func TestALinePastesOnlyTrustedValues(t *testing.T) {
	script, err := Line(expr.Parts{{Value: "ls -l ", Evaluated: true}, {Value: "; rm x", Evaluated: true, Untrusted: true}})
	if err != nil || script.Line != `ls -l "${NIGHTHERD_VALUE_1?}"` || script.Env["NIGHTHERD_VALUE_1"] != "; rm x" {
		t.Errorf("got %+v (%v)", script, err)
	}
}

func TestALineIsGuardedOnlyIfItsValueWouldNotStayData(t *testing.T) {
	for start, want := range map[string]string{"echo ": "", "ruby -e ": "a command", "echo 'open ": "kept as data here"} {
		var p node.Permissions
		GuardLine(&p, "command", expr.Parts{{Value: start}, {Value: "x", Evaluated: true, Untrusted: true}})
		if got, _, _ := strings.Cut(p.Guards["command"].As, ":"); got != want {
			t.Errorf("%q: got %q, want %q", start, got, want)
		}
	}
}

func TestOnlyVariablesThatChooseCodeAreGuarded(t *testing.T) {
	var p node.Permissions
	GuardEnv(&p, node.Args{Object: value.NewObject("env", value.NewObject("TITLE", "a", "LD_PRELOAD", "b"))})
	for field, want := range map[string]bool{"env.TITLE": false, "env.LD_PRELOAD": true, "env": true} {
		guarded := false
		for parameter := range p.Guards {
			guarded = guarded || node.Use{Field: "parameters." + field}.Overlaps(parameter)
		}
		if guarded != want {
			t.Errorf("%s: got %v, want %v", field, guarded, want)
		}
	}
}

func TestOutputIsWholeOrAnError(t *testing.T) {
	if got, err := WholeOutput("stdout", capture.Output{Text: " a\n"}); got != "a" || err != nil {
		t.Errorf("got %q (%v)", got, err)
	}
	_, err := WholeOutput("stdout", capture.Output{Text: "a", Cut: true, File: "/kept"})
	if !node.IsPermanent(err) || !strings.Contains(err.Error(), "64 MiB for an item; all of it is in /kept") {
		t.Errorf("got %v", err)
	}
}
