package e2e

import (
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

// Each step is refused after a webhook. After a manual trigger it must run the body, which shows
// that the step is a real way to run code.
func TestUntrustedDataIsRefusedAsAnInterpretersScript(t *testing.T) {
	t.Parallel()
	const (
		body      = "={{ $json.body }}"
		inPerl    = `system("touch ran")`
		expansion = "$(touch ran)"
	)
	command := func(program string, parameters object) string {
		parameters["command"] = program
		parameters["additionalMounts"] = project
		return step("cliExecute", parameters)
	}
	for name, tt := range map[string]struct{ step, value string }{
		"in a line":         {line("=timeout 5 perl -e '{{ $json.body }}'"), inPerl},
		"through a pipe":    {line("=echo '{{ $json.body }}' | perl"), inPerl},
		"with no shell":     {command("env", object{"args": []string{"awk", body}}), "BEGIN { " + inPerl + " }"},
		"as a shell's args": {command("perl -e", object{"shell": true, "args": []string{body}}), inPerl},
		"on stdin":          {command("sh", object{"inputFromPrevious": true}), expansion},
		"in a variable":     {command(`perl -e "$CODE"`, object{"shell": true, "env": object{"CODE": body}}), inPerl},
		"in BASH_ENV":       {command("bash", object{"args": []string{"-c", ":"}, "env": object{"BASH_ENV": body}}), expansion},
		"as all of env": {
			command("bash", object{"args": []string{"-c", ":"}, "env": "={{ ({BASH_ENV: $json.body}) }}"}), expansion,
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t)
			wantRefused(h, t, chain(hook, tt.step), tt.value)
			h.Run(chain(byHand, tt.step), "--input", testenv.JSON(object{"body": tt.value})).WantCode(0)
			if !h.Exists("ran") {
				t.Error("trusted data did not run")
			}
		})
	}
}

func TestUntrustedDataIsRefusedAsCodeOverSSHAndForAnAgent(t *testing.T) {
	h := newHost(t)
	wantRefused(h, t, chain(hook, step("ssh", object{"command": "=python3 -c '{{ $json.body }}'"})), "x", "a command")
	agent := step("codex", object{"prompt": "x", "env": object{"NODE_OPTIONS": "={{ $json.body }}"}})
	wantRefused(h, t, chain(hook, agent), "x", "the variable NODE_OPTIONS")
}

func TestAnInterpreterMayHaveUntrustedDataAsAnArgument(t *testing.T) {
	h := newHost(t)
	workflow := chain(hook, step("cliExecute", object{"command": "perl", "args": []string{"-e", "print @ARGV", "={{ $json.body }}"}}))
	wantFields(t, h.Run(workflow, "--input", `"a b"`).Item(), object{"stdout": "a b"})
	h.Run(workflow, "--input", `"-e;die"`).WantCode(1, "untrusted data cannot be a command")
}
