package e2e

import (
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

// project mounts the folder that nightherd runs in.
var project = []any{object{"source": ".", "destination": "/project", "readWrite": true}}

func shell(line string, parameters object) string {
	if parameters == nil {
		parameters = object{}
	}
	parameters["command"], parameters["shell"] = line, true
	return step("cliExecute", parameters)
}

func TestCommandDefaults(t *testing.T) {
	item := newHost(t).Run(shell(`pwd; echo "$HOME"; echo warning >&2`, nil)).Item()
	wantFields(t, item, object{
		"exitCode": 0, "stdout": "/workspace\n/home/sandbox\n", "stderr": "warning\n", "killed": false, "killReason": "", "limitHit": "",
		"sandbox.level": "standard", "sandbox.network": "host", "sandbox.limits.memory.max": 512 << 20, "sandbox.limits.processes.max": 50,
	})
	for _, name := range []string{"duration", "cpuTime", "maxMemory"} {
		if n, ok := item[name].(float64); !ok || n < 0 || name == "maxMemory" && n == 0 {
			t.Errorf("%s = %v", name, item[name])
		}
	}
}

func TestAWorkingDirectoryMayStartAtTheCommandsHome(t *testing.T) {
	h := newHost(t)
	wantFields(t, h.Run(shell("pwd", object{"workDir": "~"})).Item(), object{"stdout": "/home/sandbox\n"})
	wantFields(t, h.Run(shell("pwd", object{"workDir": "~/project", "sandboxEnabled": false})).Item(), object{"stdout": h.Project + "\n"})
}

func TestLevelsChooseTheNetworkAndLimitsUnlessTheStepDoes(t *testing.T) {
	h := newHost(t)
	for _, tt := range []struct{ parameters, want object }{
		{object{"sandboxEnabled": false, "isolationLevel": "strict"}, object{"level": "none", "network": "host", "namespaces": []any{}, "limits": object{}}},
		{object{"isolationLevel": "minimal"}, object{"network": "host", "seccomp": "basic", "limits": object{}}},
		{object{"isolationLevel": "minimal", "maxMemoryMB": "64"}, object{"limits.memory.max": 64 << 20, "limits.processes": nil}},
		{object{"isolationLevel": "strict"}, object{"network": "isolated", "seccomp": "full"}},
		{object{"isolationLevel": "strict", "networkAccess": "host"}, object{"network": "host", "seccomp": "full"}},
	} {
		wantFields(t, h.Run(shell("true", tt.parameters)).Item()["sandbox"], tt.want)
	}
}

func TestHowACommandEndsIsData(t *testing.T) {
	h := newHost(t)
	for workflow, want := range map[string]object{
		shell("echo out; exit 3", nil):                                                   {"exitCode": 3, "stdout": "out\n", "killed": false},
		step("cliExecute", object{"command": "no-such"}):                                 {"exitCode": 127, "stderr": "command not found: no-such"},
		shell("echo so far; sleep 600", object{"timeout": 1}):                            {"killed": true, "killReason": "timeout", "stdout": "so far\n"},
		shell("tail /dev/zero", object{"maxMemoryMB": 64}):                               {"killed": true, "killReason": "signal 9", "limitHit": "memory"},
		shell("for i in $(seq 60); do sleep 600 & done; wait", nil):                      {"killed": true, "limitHit": "processes"},
		shell("echo x > file", object{"additionalMounts": []any{object{"source": "."}}}): {"exitCode": 2},
	} {
		wantFields(t, h.Run(workflow).Item(), want)
	}
}

func TestAFailedCommandIsSummedUpByItsErrorAndNotItsAdvice(t *testing.T) {
	newHost(t).Run(step("cliExecute", object{"command": "codex", "args": []string{"--quiet"}})).WantCode(0, "exit code 2: error: unexpected argument '--quiet'")
}

func TestOutputFormats(t *testing.T) {
	h := newHost(t)
	for _, tt := range []struct {
		format, printed string
		want            any
	}{
		{"text", " a\n", " a\n"},
		{"lines", "a\r\n\nb\n", []string{"a", "", "b"}},
		{"lines", "", []string{}},
		{"json", "\uFEFF{\"a\": [1]}\n", object{"a": []int{1}}},
		{"json", "not JSON", "not JSON"},
	} {
		item := h.Run(step("cliExecute", object{"command": "printf", "args": []string{"%s", tt.printed}, "outputFormat": tt.format})).Item()
		if wantFields(t, item, object{"stdout": tt.want}); (item["stdoutParseError"] != nil) != (tt.want == "not JSON") {
			t.Errorf("%q: stdoutParseError = %v", tt.printed, item["stdoutParseError"])
		}
	}
}

func TestACommandRunsForEachItemOrOnceForAll(t *testing.T) {
	h, input := newHost(t), `[{"n": 1}, {"n": 2}]`
	each := h.Run(step("cliExecute", object{"command": "echo", "args": []string{"{{.Id}} {{ $json.n + 1 }}"}}), "--input", input).Items()
	wantFields(t, each, object{"[0].stdout": "{{.Id}} 2\n", "[1].stdout": "{{.Id}} 3\n"})
	once := h.Run(step("cliExecute", object{"command": "cat", "inputFromPrevious": true}), "--input", input).Item()
	wantFields(t, once, object{"stdout": `[{"json":{"n":1}},{"json":{"n":2}}]`})
}

func TestACommandReachesTheServersThatItNames(t *testing.T) {
	h, named, other := newHost(t), &counter{}, &counter{}
	namedURL, otherURL := h.Serve(named), h.Serve(other)
	line, port := "curl -s "+namedURL+" "+otherURL, namedURL[strings.LastIndex(namedURL, ":")+1:]
	h.Run(shell(line, object{"networkAccess": "loopback", "loopbackPorts": []string{port}})).Item()
	item := h.Run(shell(line, object{"networkAccess": "allowlist", "allowHosts": []string{"localhost:" + port}})).Item()
	wantFields(t, item, object{"refusedHosts": []string{strings.TrimPrefix(otherURL, "http://")}})
	h.Run(shell(line, object{"networkAccess": "loopback"})).WantCode(0, "loopback is the same as isolated")
	h.Run(shell(line, object{"allowHosts": []string{"localhost:" + port}})).WantCode(2, `needs networkAccess: "allowlist"`)
	if named.Load() != 2 || other.Load() != 0 {
		t.Errorf("the named server got %d requests, and the other %d", named.Load(), other.Load())
	}
}

func TestCredentialsInExpressions(t *testing.T) {
	h := newHost(t)
	workflow := func(members ...any) string {
		return step("cliExecute", object{"command": "echo", "args": []string{"={{ $credentials.openAiApi.url }}"}}, members...)
	}
	h.Run(workflow()).WantCode(1, "no credential of type openAiApi is stored")
	for _, name := range []string{"one", "two"} {
		h.SetCredential(name, "openAiApi", map[string]string{"apiKey": realKey, "url": "http://" + name + ".example/v1"})
		if name == "one" {
			wantFields(t, h.Run(workflow()).Item(), object{"stdout": "http://one.example/v1\n"})
		}
	}
	h.Run(workflow()).WantCode(1, "there are 2 credentials of type openAiApi")
	wantFields(t, h.Run(workflow("credentials", object{"openAiApi": object{"id": "7", "name": "two"}})).Item(), object{"stdout": "http://two.example/v1\n"})

	// A missing one stops the run before earlier steps are paid for.
	h.Run(chain(shell("touch ran", object{"additionalMounts": project}), workflow("credentials", object{"openAiApi": "twp"}))).WantCode(1, `did you mean "two"`)
	if h.Exists("ran") {
		t.Error("the first step ran")
	}
}

func TestValidateNamesTodaysAgentFlags(t *testing.T) {
	h := newHost(t)
	for line, want := range map[string]string{
		"claude --print --prompt x":               "claude -p PROMPT",
		"codex --quiet --approval-mode full-auto": "codex exec --dangerously-bypass-approvals-and-sandbox",
		"codex task":   "codex exec PROMPT",
		"aider --yes":  "--yes-always",
		"claude -p x":  "",
		"codex exec x": "",
	} {
		words := strings.Fields(line)
		for _, workflow := range []string{shell(line, nil), step("cliExecute", object{"command": words[0], "args": words[1:]})} {
			if got := h.Nightherd("validate", h.Workflow(workflow)).WantCode(0, want).Stderr; want == "" && got != "" {
				t.Errorf("%s: %s", testenv.JSON(line), got)
			}
		}
	}
}
