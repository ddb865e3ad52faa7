package e2e

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

func TestInput(t *testing.T) {
	h := newHost(t)
	h.Write("in.json", "\uFEFF[{\"a\": 1},\r\n{\"json\": 2}]\r\n")
	for flag, want := range map[string]string{
		"{}": "[{}]", "[]": "[]", `{"b": 12345678901234567890, "a": "\u009b"}`: `[{"b":12345678901234567890,"a":"\u009b"}]`,
		"@in.json": `[{"a":1},{"json":2}]`, "-": `[{"piped":true}]`,
	} {
		cmd := h.Command("run", h.Workflow(passOn), "--input", flag)
		cmd.Stdin = strings.NewReader(`{"piped": true}`)
		if got := strings.Join(strings.Fields(h.Finish(cmd).WantCode(0).Stdout), ""); got != want {
			t.Errorf("--input %s: got %s, want %s", flag, got, want)
		}
	}
}

func TestBadUsageAndBadFilesExitTwo(t *testing.T) {
	h := newHost(t)
	good := h.Workflow(passOn)
	for want, args := range map[string][]string{
		"absent.yaml: error: no such file": {"run", "absent.yaml"},
		"item 1 is the number 2":           {"run", good, "--input", "[{}, 2]"},
		"to read a file, write @FILE":      {"run", good, "--input", "in.json"},
		"--output is items or full":        {"run", good, "--output", "all"},
		"unknown flag: --nope":             {"run", good, "--nope"},
		"accepts 1 arg":                    {"run"},
		"Usage: nightherd resume ID":       {"resume"},
		"start one with `nightherd serve`": {"workflows", "list"},
		"`nightherd nodes` lists them":     {"nodes", "nothing-like-it"},
		"Did you mean this?":               {"rnu"},
		`did you mean "claudeCode"`:        {"nodes", "claude"},
		"--type is required":               {"credentials", "set", "work"},
	} {
		if got := h.Nightherd(args...).WantCode(2, want).Stdout; got != "" {
			t.Errorf("%q printed %q", args, got)
		}
	}
	h.Write(h.State+"/config.yaml", "sandbox: {allowUnsandbox: false}")
	h.Nightherd("run", good).WantCode(2, `config.yaml: sandbox.allowUnsandbox: unknown parameter; did you mean "allowUnsandboxed"?`)
}

func TestEveryProblemOfAFileIsReportedTogether(t *testing.T) {
	h := newHost(t)
	h.Write("bad.yaml", `
nodes:
  - {name: A, type: claudeCod}
  - {name: B, type: codex, retryOnFial: true, parameters: {promt: x, sandbox: strikt, timeout_seconds: soon}}
  - {name: C, type: cliExecute, parameters: {command: "{{ $json.a + }}", additionalMounts: [{source: ., destination: here}]}}
connections: {A: {main: [[{node: D}]]}}`)
	atLoad := []string{
		`bad.yaml: error: node "A": type: unknown node type "claudeCod"; did you mean "claudeCode"?`,
		`node "B": retryOnFial: unknown field; did you mean "retryOnFail"?`,
		`node "B": parameters.promt: unknown parameter; did you mean "prompt"?`,
		`node "B": parameters.prompt: it is required`,
		`node "B": parameters.sandbox: the text "strikt" is not allowed; did you mean "strict"?`,
		`node "B": parameters.timeout_seconds: expected a number`,
		`node "C": parameters.additionalMounts[0].destination: expected an absolute path`,
		`there is no node named "D"`,
	}
	h.Nightherd("run", "bad.yaml").WantCode(2, atLoad...)
	h.Nightherd("validate", "bad.yaml").WantCode(2, append(atLoad, `node "C": parameters.command: {{ $json.a + }}: invalid syntax`)...)
}

func TestFullOutputIsPrintedAlsoWhenTheRunFails(t *testing.T) {
	h := newHost(t)
	workflow := chain(step("noOp", nil), step("code", object{"jsCode": "\nthrow new Error('no\\x1b[2J')"}), step("noOp", nil, "name", "Never"))
	if got := h.Run(workflow).WantCode(1, `node "code": no`+"\uFFFD[2J [line 2]").Stdout; got != "" {
		t.Errorf("stdout: %s", got)
	}
	got := plain(h.Run(workflow, "--output", "full").WantCode(1).Stdout).(object)
	wantFields(t, got, object{"status": "error", "error": "node \"code\": no\x1b[2J [line 2]", "nodes": plain(`{"noOp": [[[{}]]], "code": [[]]}`)})
	if id, _ := got["id"].(string); id == "" {
		t.Errorf("id = %v", got["id"])
	}
}

func TestCredentialsCommands(t *testing.T) {
	h := newHost(t)
	set := func(fields string) *testenv.Outcome {
		cmd := h.Command("credentials", "set", "work", "--type", "anthropicApi")
		cmd.Stdin = strings.NewReader(fields)
		return h.Finish(cmd)
	}
	for fields, want := range map[string]string{
		realKey:                          "expected a JSON object",
		`{"api_key": "` + realKey + `"}`: `did you mean "apiKey"`,
		`{"apiKey": "` + realKey + `", "url": "http://localhost/v1"}`: "leave out the /v1",
	} {
		wantNoText(t, set(fields).WantCode(2, want).Stderr, realKey)
	}
	set(`{"apiKey": "` + realKey + `"}`).WantCode(0)
	wantFields(t, plain(h.Nightherd("credentials", "list", "--json").Stdout), object{"[0].name": "work", "[0].type": "anthropicApi"})
	wantText(t, h.Nightherd("credentials", "list", "--json").Stdout, `"updatedAt"`, `"updated"`)
	h.Nightherd("credentials", "lst").WantCode(2, `did you mean "list"`)
	wantText(t, h.Nightherd("credentials", "list").Stdout, "work  anthropicApi")
	for _, name := range []string{"", "/key", "/nightherd.db"} {
		if info, err := os.Stat(h.State + name); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is %v, %v; want it private", name, info, err)
		}
	}

	h.Env = append(h.Env, "NIGHTHERD_KEY="+strings.Repeat("0", 64))
	h.Run(passOn).WantCode(1, "stored with another encryption key")
	h.Nightherd("credentials", "delete", "work").WantCode(0)
	h.Nightherd("credentials", "delete", "work").WantCode(1, `no credential is named "work"`)
	h.Run(passOn).WantCode(0)
}

func TestDescribingCommands(t *testing.T) {
	h := newHost(t)
	h.Write(h.Home+"/.codex/auth.json", `{"OPENAI_API_KEY": "`+realKey+`"}`)
	for want, args := range map[string][]string{
		"n8n-nodes-base.cliExecute":             {"nodes"},
		"timeout_seconds (number, default 600)": {"nodes", "codex"},
		"Untested":                              {"nodes", "antigravity"},
		`"choices"`:                             {"nodes", "n8n-nodes-base.cliExecute", "--json"},
		"nightherd ":                            {"version"},
		"__start_nightherd":                     {"completion", "bash"},
		"claudeCode\n":                          {"__complete", "nodes", ""},
	} {
		wantText(t, h.Nightherd(args...).WantCode(0).Stdout, want)
	}
	report := h.Nightherd("doctor").WantCode(0).Stdout
	wantText(t, report, "ok    sandbox  bubblewrap", "limits   by ", "ok    claude   2.", "to fix: sign in with `claude auth login`", "ok    codex    login in", "not installed: gemini, copilot, opencode, cn, agy")
	// The pinned versions are the ones that the adapters call tested.
	wantNoText(t, report, realKey, "is tested with")
}

// terminal is a pseudo-terminal, and all that it has shown.
type terminal struct {
	keyboard *os.File
	closed   chan struct{}

	mu     sync.Mutex
	screen strings.Builder
}

// startOnTerminal starts cmd with a terminal as its stdin and stderr.
func startOnTerminal(t *testing.T, cmd *exec.Cmd) *terminal {
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { master.Close() })
	number, err := unlockTerminal(int(master.Fd()))
	if err != nil {
		t.Fatal(err)
	}
	slave, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer slave.Close()
	if cmd.Stdin, cmd.Stderr = slave, slave; cmd.Start() != nil {
		t.Fatal("it did not start")
	}
	term := &terminal{keyboard: master, closed: make(chan struct{})}
	go func() {
		defer close(term.closed)
		_, _ = io.Copy(term, master) // it ends with EIO
	}()
	return term
}

func unlockTerminal(master int) (int, error) {
	if err := unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0); err != nil {
		return 0, err
	}
	return unix.IoctlGetInt(master, unix.TIOCGPTN)
}

func (term *terminal) Write(p []byte) (int, error) {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.screen.Write(p)
}

func (term *terminal) await(t *testing.T, text string) {
	testenv.Await(t, text, func() bool {
		term.mu.Lock()
		defer term.mu.Unlock()
		return strings.Contains(term.screen.String(), text)
	})
}

func (term *terminal) final() string {
	<-term.closed
	return term.screen.String()
}

func TestAKeyIsTypedUnseen(t *testing.T) {
	h := newHost(t)
	cmd := h.Command("credentials", "set", "work", "--type", "openAiApi")
	term := startOnTerminal(t, cmd)
	term.await(t, "API key: ")
	fmt.Fprint(term.keyboard, realKey+"\r\r")
	h.Finish(cmd).WantCode(0)
	wantNoText(t, term.final(), realKey)
	wantFields(t, h.Run(shell("echo {{ $credentials.openAiApi.apiKey.length }}", nil)).Item(), object{"stdout": fmt.Sprintln(len(realKey))})
}

func TestProgressIsLiveOnATerminal(t *testing.T) {
	for _, noColor := range []string{"", "1"} {
		t.Run("NO_COLOR="+noColor, func(t *testing.T) {
			h := newHost(t)
			h.Env = append(h.Env, "NO_COLOR="+noColor)
			h.Fake("claude", `printf '%s\n' '{"type":"assistant","message":{"id":"1","usage":{"input_tokens":42},"content":[{"type":"tool_use","name":"Bash","input":{"command":"make \u001b[2J"}}]}}'
				until test -e seen; do sleep 0.01; done; `+answer("Done."))
			cmd := h.Command("run", h.Workflow(step("claudeCode", anyPrompt, "name", "Fix")))
			term := startOnTerminal(t, cmd)
			term.await(t, "42 tokens  Bash: make \uFFFD[2J")
			h.Write("seen", "")
			wantFields(t, h.Finish(cmd).Item(), object{"output": "Done."})
			if screen := term.final(); strings.Contains(screen, "\x1b[32m") != (noColor == "") || strings.Contains(screen, "\x1b[2J") {
				t.Errorf("the terminal got %q", screen)
			}
		})
	}
}
