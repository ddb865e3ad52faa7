package command

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/sandbox/capture"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// cliArgs returns the parameters of CLI Execute, with their defaults.
func cliArgs(t *testing.T, json string) node.Args {
	t.Helper()
	parsed, err := value.Parse(json)
	if err != nil {
		t.Fatal(err)
	}
	return node.Conform(cliParams(), parsed, func(field string, err error) { t.Fatalf("%s: %v", field, err) })
}

func TestOnlyWhatWouldRunIsGuardedAsACommand(t *testing.T) {
	for parameters, want := range map[string][]string{
		`{"command": "ls", "args": ["a", "b"], "env": {"A": "1"}, "inputFromPrevious": true}`: {"command"},
		`{"command": "python3", "args": ["-c", "code", "data"]}`:                              {"args[0]", "args[1]", "command"},
		`{"command": "node", "inputFromPrevious": true}`:                                      {node.Kept, "command"},
		`{"command": "eval \"$A\"; ls \"$B\"", "shell": true, "env": {"A": "1", "B": "2"}}`:   {"env.A"},
	} {
		guards := cliPermissions(cliArgs(t, parameters)).Guards
		maps.DeleteFunc(guards, func(_ string, g node.Guard) bool { return g != isolation.AsCommand })
		if got := slices.Sorted(maps.Keys(guards)); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", parameters, got, want)
		}
	}
}

func TestTheLevelChoosesTheNetworkUnlessTheStepDoes(t *testing.T) {
	for parameters, want := range map[string]sandbox.Network{
		`{"command": "ls"}`:                                                      sandbox.Host,
		`{"command": "ls", "isolationLevel": "strict"}`:                          sandbox.Isolated,
		`{"command": "ls", "isolationLevel": "strict", "networkAccess": "host"}`: sandbox.Host,
		`{"command": "ls", "isolationLevel": "strict", "sandboxEnabled": false}`: sandbox.Host,
	} {
		args := cliArgs(t, parameters)
		if spec, err := newSpec(args, args); err != nil || spec.Network != want {
			t.Errorf("%s: got %s (%v), want %s", parameters, spec.Network, err, want)
		}
	}
}

func TestWhichEnvFilesALineNames(t *testing.T) {
	for line, want := range map[string][]string{
		"claude -p x":                       nil,
		"cat .env":                          nil, // Nothing is hidden from it.
		". ./.env; codex":                   {".env"},
		"claude --file=a/.env < /srv/.env2": {"/srv/.env2", "a/.env"},
		"claude --file ~/a/.env":            {sandbox.Home + "/a/.env"},
	} {
		args := cliArgs(t, `{"shell": true, "command": `+value.JSON(line)+`}`)
		spec, err := newSpec(args, args)
		if got := slices.Compact(spec.NamedFiles); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q (%v), want %q", line, got, err, want)
		}
	}
}

func TestOutputIsParsedByItsFormat(t *testing.T) {
	for _, tt := range []struct{ format, printed, want string }{
		{"text", " a\n", `" a\n"`},
		{"lines", "a\r\n\nb\n", `["a","","b"]`},
		{"json", "\uFEFF{\"a\": [1]}\n", `{"a":[1]}`},
	} {
		if got, err := parseOutput(nil, capture.Output{Text: tt.printed}, tt.format); err != nil || value.JSON(got) != tt.want {
			t.Errorf("%s of %q: got %s (%v), want %s", tt.format, tt.printed, value.JSON(got), err, tt.want)
		}
	}
	if got, err := parseOutput(nil, capture.Output{Text: "12", Cut: true}, "json"); err == nil {
		t.Errorf("the start of a larger output was taken for %v", got)
	}
}

func TestTheErrorIsPreferredToTheAdviceAfterIt(t *testing.T) {
	for stderr, want := range map[string]string{"a\nb\n": "b", "a\nfatal: b\nhint: c\n": "fatal: b", "": ""} {
		if got := errorLine(stderr); got != want {
			t.Errorf("%q: got %q, want %q", stderr, got, want)
		}
	}
}

func TestAMissingMountIsNamed(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "file"), nil, 0o644); err != nil {
		t.Fatal(err)
	}
	result := &sandbox.Result{Enforced: sandbox.Enforced{Level: sandbox.Standard}}
	for stderr, want := range map[string]string{
		"cat: " + dir + "/file: No such file":  dir + "/file",
		"cannot create '../new': No such file": dir,
		"cat: " + dir + "/a/b: No such file":   "",
		"cat: /dev/null: it is only a mention": "",
	} {
		got, _, _ := strings.Cut(explainMissingMount(result, dir+"/project", stderr), " is not mounted")
		if got != want {
			t.Errorf("%q: got %q, want %q", stderr, got, want)
		}
	}
}

func TestAMountFromTheHomeFolderIsAlsoBelowTheSandboxes(t *testing.T) {
	t.Setenv("HOME", "/home/me")
	mounts := []sandbox.Mount{{Source: "/home/me/a", Destination: "/home/me/a", Writable: true}, {Source: "/srv", Destination: "/srv"}}
	want := append(slices.Clone(mounts), sandbox.Mount{Source: "/home/me/a", Destination: sandbox.Home + "/a", Writable: true})
	if diff := cmp.Diff(want, withHomeAliases(mounts)); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyACommandThatStaysInItsSandboxIsRepeatable(t *testing.T) {
	const isolated = `"networkAccess": "isolated", `
	for typ, cases := range map[*node.Type]map[string]bool{
		CLIExecute(Runners{}): {
			`"command": "make"`:                                                                               false,
			`"command": "make", "isolationLevel": "strict"`:                                                   true,
			`"command": "make", "networkAccess": "{{ $json.mode }}"`:                                          false,
			`"command": "make", "sandboxEnabled": false`:                                                      false,
			isolated + `"command": "make", "args": ["{{ $json.target }}"]`:                                    true,
			isolated + `"command": "make {{ $json.target }}", "shell": true`:                                  true,
			isolated + `"command": "make", "isolationLevel": "{{ $json.level }}"`:                             false,
			isolated + `"command": "make", "sandboxEnabled": "{{ $json.boxed }}"`:                             false,
			isolated + `"command": "make", "additionalMounts": [{"source": "."}]`:                             true,
			isolated + `"command": "make", "additionalMounts": "{{ $json.mounts }}"`:                          false,
			isolated + `"command": "ls", "additionalMounts": [{"source": ".", "readWrite": "{{ $json.w }}"}]`: false,
			isolated + `"command": "claude"`:                                                                  false,
			isolated + `"command": "{{ $json.program }}"`:                                                     false,
			isolated + `"command": "ls; {{ $json.program }}", "shell": true`:                                  false,
			isolated + `"command": "env", "args": ["{{ $json.program }}"]`:                                    false,
		},
		Run(nil): {
			`"command": "make"`: true,
			`"command": "make", "workspace": "{{ $json.workspace }}"`:           false,
			`"command": "make", "allow_hosts": ["example.com"]`:                 false,
			`"command": "make", "mounts": [{"source": ".", "readWrite": true}]`: false,
		},
	} {
		for parameters, want := range cases {
			document, _ := value.Parse("{" + parameters + "}")
			var problems workflow.Problems
			binding := node.Bind(typ, &workflow.Node{Name: "Step", Parameters: document.(*value.Object)}, &problems)
			if problems.Fatal() {
				t.Fatalf("%s: %v", parameters, problems)
			}
			if got := binding.Repeatable(); got != want {
				t.Errorf("%s: got %t", parameters, got)
			}
		}
	}
}
