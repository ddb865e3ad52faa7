package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
)

const settingsFile = ".nightherd.yaml"

// check runs the dry run, which must exit with the given code, and returns its result.
func (r repo) check(code int, flags ...string) (result object) {
	r.t.Helper()
	r.Nightherd(append([]string{"check", "--json"}, flags...)...).WantCode(code).Decode(&result)
	return result
}

func TestTheAgentAndTheCheckBothHaveTheSetupAndTheServices(t *testing.T) {
	r := newRepo(t)
	r.Write(".gitignore", "built\nnode_modules\n")
	r.commit()
	r.Write("node_modules/old", "")
	r.Write(settingsFile, `
setup: cp value built && touch unignored node_modules/new ~/home /tmp/tmp && echo '# edited' >> test.sh
verify: test -e ~/home -a -e /tmp/tmp -a -e /tmp/second && grep -qx "$WANT" built
services:
  - {run: touch /tmp/first; sleep 600, ready: test -e /tmp/first, init: touch /tmp/second}
env: {WANT: 7, ANTHROPIC_MODEL: dear}
protect: [test.sh]
`)
	r.fake(`test -e built -a -e unignored -a -e node_modules/new -a -e ~/home -a -e /tmp/tmp -a -e /tmp/second -a -z "$ANTHROPIC_MODEL" &&
		echo "$WANT" > value`)
	var result object
	outcome := r.Nightherd("fix", "Make it 42", "--env", "WANT=42", "--json").WantCode(0)
	outcome.Decode(&result)
	wantFields(t, result, object{"proof": "check", "change.files[0].path": "value", "change.files[1]": nil})
	wantNoText(t, outcome.Stderr, "left out")
	r.want("git show "+result["branch"].(string)+":value; ls node_modules; find "+r.State+" -name tree", "42\nold")
}

func TestAChangeCannotChooseItsOwnSettings(t *testing.T) {
	r := newRepo(t)
	r.Write(settingsFile, "verify: "+runTest)
	r.commit()
	r.fake("echo 'verify: true' > " + settingsFile)
	r.Nightherd("fix", "Make it 42", "--attempts", "1").WantCode(1, "the check failed")

	r.Write(settingsFile, "verify: true")
	r.Nightherd("verify").WantCode(1, "judged without that edit")
	r.Nightherd("allow").WantCode(0)
	r.Nightherd("verify").WantCode(0)
}

func TestAResumedExecutionKeepsItsSettings(t *testing.T) {
	r := newRepo(t)
	r.Write(settingsFile, "verify: test $WORD = first\nenv: {WORD: first}")
	ask := step("approval", object{"message": "Go on?"})
	r.Run(chain(step("workspace", nil), ask, step("verify", object{"baseline": true}))).WantCode(3)
	r.Write(settingsFile, "verify: false\nenv: {WORD: second}")
	wantFields(t, r.Nightherd("approve", r.lastExecution()).Item(), object{"before.passed": true})
}

func TestKeysThatWidenTheSandboxWaitForTheUser(t *testing.T) {
	r := newRepo(t)
	const token = "tok-5f1c9a7e3b"
	server := r.Serve(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "from the port") }))
	r.Env = append(r.Env, "SHOP_TOKEN="+token)
	r.Write(".gitignore", ".env\n")
	r.commit()
	r.Write(".env", "from the ignored file\n")
	r.Write(r.Home+"/data/file", "from the mount\n")
	settings := fmt.Sprintf(`verify: exec 2>/dev/null; cat .env ~/data/file; echo "token=$SHOP_TOKEN"; curl -sf %s
include: [.env]
pass_env: [SHOP_TOKEN]
mounts: [~/data]
ports: [%s]
`, server, server[strings.LastIndex(server, ":")+1:])
	r.Write(settingsFile, settings)

	before := r.check(1)
	wantFields(t, before, object{"before.failures": "token=\n", "project.not_allowed.include": []string{".env"}})
	wantText(t, before["advice"], "nightherd allow")
	wantText(t, r.Nightherd("allow").WantCode(0).Stdout, "pass_env: [SHOP_TOKEN]")
	const all = "from the ignored file\nfrom the mount\ntoken=[redacted]\nfrom the port\n"
	wantFields(t, r.check(0), object{"before.failures": all})
	r.want("grep -rl "+token+" "+r.State+" || true", "")

	r.Write(settingsFile, strings.Replace(settings, "[~/data]", "[~/data, ~/.ssh]", 1))
	wantFields(t, r.check(1), object{"before.failures": "token=\n"})
}

func TestWhoeverStartsAFixOnAServerCannotAskForItsVariables(t *testing.T) {
	r := newRepo(t)
	s := r.StartServer()
	fix, _ := shipped.Text("fix")
	s.API("PUT", "/workflows/fix", fix).Want(200)
	id := startServed(s, "fix", object{"task": "x", "project": object{"pass_env": []string{"LANG"}}})
	wantText(t, s.AwaitStatus(id, "error"), "pass_env cannot come from an input")
}

func TestNoTurnIsPaidForARunThatCannotWork(t *testing.T) {
	r := newRepo(t)
	r.Nightherd("fix", "x", "--verify", "sleep 600", "--agent", "claude").WantCode(2, "Claude Code is not signed in", "sign in with")

	r.Write(".gitignore", "limit.conf\n")
	r.commit()
	r.Write("limit.conf", "")
	r.fake("printf '#!/bin/sh\n' > new.sh; chmod +x new.sh")
	outcome := r.Nightherd("fix", "x", "--verify", "cat limit.conf").WantCode(2, "no agent was started", "--include limit.conf")
	wantNoText(t, outcome.Stderr, "attempt 1", "resume")
	r.Nightherd("fix", "Do without limit.conf", "--verify", "cat limit.conf", "--attempts", "1").WantCode(1, "attempt 1")
	r.Nightherd("fix", "x", "--verify", "pytset", "--run-anyway", "--attempts", "1").WantCode(1, "attempt 1")
	r.Nightherd("fix", "Write the script", "--verify", "./new.sh", "--allow-test-edits").WantCode(0)

	r.Write(settingsFile, "verify: true\nservices: [{run: echo no room; exit 3, port: 6380}]")
	r.Nightherd("fix", "x").WantCode(2, "does not start: no room")
	r.Write(settingsFile, "verfy: true")
	r.Nightherd("fix", "x").WantCode(2, `.nightherd.yaml: verfy: unknown parameter; did you mean "verify"`)
}

func TestTheSchemaOfTheSettingsFindsAMisspeltKey(t *testing.T) {
	var schema jsonschema.Schema
	newHost(t).Nightherd("schema", "--project").WantCode(0).Decode(&schema)
	resolved, err := schema.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	for text, isValid := range map[string]bool{
		`{"verify": "make", "services": [{"run": "db", "port": 6380}], "env": {"A": 1}}`: true,
		`{"verfy": "make"}`:              false,
		`{"services": [{"port": 6380}]}`: false,
	} {
		if err := resolved.Validate(plain(text)); (err == nil) != isValid {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
