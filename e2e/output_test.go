package e2e

import (
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

// closedPipe returns the writing end of a pipe that nobody reads.
func closedPipe(t *testing.T) *os.File {
	t.Helper()
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	reader.Close()
	t.Cleanup(func() { writer.Close() })
	return writer
}

func TestARunOutlivesAClosedPipe(t *testing.T) {
	h := newHost(t)
	cmd := h.Command("run", h.Workflow(chain(line("true"), line("touch finished"))))
	cmd.Stdout = closedPipe(t)
	cmd.Stderr = cmd.Stdout
	h.Finish(cmd).WantCode(141)
	if !h.Exists("finished") {
		t.Error("the last step did not run")
	}
	wantText(t, h.Nightherd("executions", "list").WantCode(0).Stdout, "success")
}

func TestAListEndsQuietlyAtAClosedPipe(t *testing.T) {
	h := newHost(t)
	cmd := h.Command("nodes")
	cmd.Stdout = closedPipe(t)
	if stderr := h.Finish(cmd).WantCode(141).Stderr; stderr != "" {
		t.Errorf("it printed %q", stderr)
	}
}

func TestAServerAndAWorkerOutliveTheirLogsReader(t *testing.T) {
	for _, args := range [][]string{{"serve", "--listen", "127.0.0.1:0"}, {"worker"}} {
		t.Run(args[0], func(t *testing.T) {
			h := newHost(t)
			h.Nightherd("executions", "list").WantCode(0)
			cmd := h.Command(args...)
			cmd.Stdout = closedPipe(t)
			cmd.Stderr = cmd.Stdout
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			testenv.Await(t, "it to announce itself", func() bool {
				var workers []any
				h.Nightherd("workers", "--json").WantCode(0).Decode(&workers)
				return len(workers) > 0
			})
			if err := cmd.Process.Signal(syscall.SIGTERM); err != nil {
				t.Fatal(err)
			}
			h.Finish(cmd).WantCode(0)
		})
	}
}

// systemd and Node start their children with SIGPIPE ignored.
func TestAStepDoesNotInheritAnIgnoredSIGPIPE(t *testing.T) {
	h := newHost(t)
	for _, sandboxed := range []bool{true, false} {
		workflow := h.Workflow(shell("{ yes; echo $? >&2; } | head -1", object{"sandboxEnabled": sandboxed}))
		cmd := h.Command("run", workflow)
		cmd.Path = "/bin/sh"
		cmd.Args = append([]string{"sh", "-c", `trap '' PIPE; exec "$@"`, "sh"}, cmd.Args...)
		wantFields(t, h.Finish(cmd).Item(), object{"stdout": "y\n", "stderr": "141\n"})
	}
}

func TestExecuteCommandGivesItsWholeOutputOrFails(t *testing.T) {
	h := newHost(t)
	const size = 11 << 20
	item := h.Run(line("echo first; head -c 11M /dev/zero | tr '\\0' x")).Item()
	if stdout := item["stdout"].(string); len(stdout) != len("first\n")+size || !strings.HasPrefix(stdout, "first\n") {
		t.Errorf("got %d bytes, which start with %.10q", len(stdout), stdout)
	}
	h.Run(line("head -c 65M /dev/zero")).WantCode(1, "its stdout of 68157440 bytes is above the limit of 64 MiB")
}

// commandsWithJSON finds, through the help, every command below the given one that has the flag --json.
func commandsWithJSON(h *testenv.Host, path ...string) []string {
	help := h.Nightherd(append(slices.Clone(path), "--help")...).WantCode(0).Stdout
	_, usage, _ := strings.Cut(help, "Usage:")
	commands, flags, _ := strings.Cut(usage, "\nFlags:")
	var found []string
	if strings.Contains(flags, " --json ") {
		found = append(found, strings.Join(path, " "))
	}
	for _, match := range regexp.MustCompile(`(?m)^  ([a-z-]+) +[A-Z][a-z]`).FindAllStringSubmatch(commands, -1) {
		// The many commands below cloudcli always print JSON, and have no flag for it.
		if name := match[1]; name != "cloudcli" && name != "help" {
			found = append(found, commandsWithJSON(h, append(slices.Clone(path), name)...)...)
		}
	}
	return found
}

func wantJSON(t *testing.T, command, stdout string) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(stdout))
	for count := 0; ; count++ {
		var v any
		err := decoder.Decode(&v)
		if errors.Is(err, io.EOF) && count > 0 {
			return
		}
		if err != nil || v == nil {
			t.Errorf("%s --json printed %.300q (%v)", command, stdout, err)
			return
		}
	}
}

func TestEveryCommandWithAJSONFlagPrintsJSON(t *testing.T) {
	h := newHost(t)
	h.Write("value", "wrong\n")
	git(t, h, "init", "-q", "-b", "main")
	git(t, h, "add", ".")
	git(t, h, "commit", "-q", "-m", "first")
	git(t, h, "checkout", "-q", "-b", "feature")
	h.Write("more", "text\n")
	git(t, h, "add", ".")
	git(t, h, "commit", "-q", "-m", "second")
	h.Fake("claude", `echo right > value
		echo '{"type":"result","subtype":"success","is_error":false,"result":"Done.","structured_output":{"findings":[]}}'`)
	h.SetCredential("key", "openAiApi", map[string]string{"apiKey": realKey})
	h.Nightherd("tokens", "create", "reader", "--role", "viewer").WantCode(0)
	server := h.StartServer()
	h.Env = append(h.Env, "NIGHTHERD_TOKEN="+server.Token)
	h.Nightherd("workflows", "put", h.Workflow(passOn), "--server", server.URL).WantCode(0)
	h.Run(step("approval", object{"message": "Go on?"})).WantCode(3)
	var executions []struct{ ID string }
	h.Nightherd("executions", "list", "--json").WantCode(0).Decode(&executions)

	arguments := map[string][]string{
		"approvals":        nil,
		"check":            {"--verify", "true"},
		"credentials list": nil,
		"executions list":  nil,
		"executions show":  {executions[0].ID},
		"fix":              {"--tasks", h.Write(h.Home+"/tasks.md", "- Mend it."), "--agent", "claude", "--verify", "grep -qx right value"},
		"logs":             {executions[0].ID},
		"nodes":            nil,
		"report":           nil,
		"review":           {"--agent", "claude"},
		"tokens list":      nil,
		"usage":            nil,
		"verify":           {"--verify", "test -e more"},
		"workers":          nil,
		"workflows list":   {"--server", server.URL},
		"workflows show":   {"workflow", "--server", server.URL},
	}
	covered := slices.Sorted(maps.Keys(arguments))
	// follow needs a pull request, so the suite for forges reads its JSON.
	all := slices.DeleteFunc(commandsWithJSON(h), func(command string) bool { return command == "follow" })
	slices.Sort(all)
	if !slices.Equal(all, covered) {
		t.Errorf("the commands with --json are %q, but this test covers %q", all, covered)
	}
	for _, command := range covered {
		args := slices.Concat(strings.Fields(command), arguments[command], []string{"--json"})
		wantJSON(t, command, h.Nightherd(args...).WantCode(0).Stdout)
	}
}

func TestEachFieldOfANodeHasItsOwnEntry(t *testing.T) {
	type described struct {
		Fields     []struct{ Name string }
		Operations []described
	}
	var types []described
	newHost(t).Nightherd("nodes", "--json").WantCode(0).Decode(&types)
	for _, typ := range types {
		for _, part := range append(typ.Operations, typ) {
			for _, field := range part.Fields {
				if strings.Contains(field.Name, ",") {
					t.Errorf("%q names several fields", field.Name)
				}
			}
		}
	}
}
