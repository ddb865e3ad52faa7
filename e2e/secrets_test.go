package e2e

import (
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
	"github.com/nightherd-dev/nightherd/internal/testenv/standin"
)

const storedToken = "tok-8Hq2Lm9Xv4"

func storeToken(h *testenv.Host) {
	h.SetCredential("api", "httpBearerAuth", map[string]string{"token": storedToken})
}

// printSecret returns a step that is given a field of a stored credential, and prints it.
func printSecret(typ, field string) string {
	env := object{"SECRET": "{{ $credentials." + typ + "." + field + " }}"}
	return step("cliExecute", object{"command": `printf %s "$SECRET"`, "shell": true, "env": env}, "name", "Print")
}

func TestASecretPassesBetweenStepsUnchanged(t *testing.T) {
	h := newHost(t)
	storeToken(h)
	h.SetCredential("pin", "httpQueryAuth", map[string]string{"name": "pin", "value": "4829103755"})
	outcome := h.Run(chain(
		printSecret("httpBearerAuth", "token"),
		script(`return {[$json.stdout]: 4829103755, text: $json.stdout}`),
		line("=echo {{ Object.keys($json)[0] }} {{ $json[$json.text] + 1 }} > seen"),
	), "--output", "full").WantCode(0)
	if got, want := h.Read("seen"), storedToken+" 4829103756\n"; got != want {
		t.Errorf("the last step saw %q, want %q", got, want)
	}
	wantNoText(t, outcome.Stdout+outcome.Stderr, storedToken, "4829103755")
}

func TestAnOrdinaryWordIsMaskedOnlyInTheOutputOfStepsThatWereGivenIt(t *testing.T) {
	h := newHost(t)
	h.SetCredential("db", "httpBasicAuth", map[string]string{"user": "app", "password": "postgres"})
	given := printSecret("httpBasicAuth", "password")
	wantFields(t, h.Run(chain(given, step("noOp", nil))).Item(), object{"stdout": "[redacted]"})
	notGiven := line("=echo image: postgres, {{ $json.stdout.length }}")
	wantFields(t, h.Run(chain(given, notGiven)).Item(), object{"stdout": "image: postgres, 8"})

	h.Write("sub.json", chain(step("executeWorkflowTrigger", object{"inputSource": "passthrough"}), given))
	sub := step("executeWorkflow", object{"source": "localFile", "workflowPath": "sub.json"})
	wantNoText(t, h.Run(sub, "--output", "full").WantCode(0).Stdout, "postgres")

	failed := h.Run(script(`throw new Error($credentials.httpBasicAuth.password)`)).WantCode(1, "[redacted]")
	wantNoText(t, failed.Stderr, "postgres")
}

func TestADummyKeyLeavesTheCheckThePromptAndTheCommitAlone(t *testing.T) {
	r := newRepo(t)
	r.SetCredential("local", "openAiApi", map[string]string{"apiKey": "ollama", "url": "http://127.0.0.1:9/v1"})
	r.fake(`echo "provider: none" > value`)
	r.Nightherd("fix", "Use ollama", "--verify", "grep -q ollama value", "--attempts", "1").WantCode(1)
	r.wantNoBranch()

	r.fake(`echo "$prompt" | head -1 > value`)
	var result object
	r.Nightherd("fix", "Use ollama", "--verify", "grep -q ollama value", "--output", "json").WantCode(0).Decode(&result)
	r.want("git log -1 --format=%s "+result["branch"].(string), "Use ollama")
}

func TestFixRunsItsCheckExactlyAndPublishesNoSecret(t *testing.T) {
	r := newRepo(t)
	storeToken(r.Host)
	check := `echo ` + storedToken + ` | grep -q '^tok-' && grep -q done value`
	r.fake(`echo "done $prompt" > value`)
	var result object
	outcome := r.Nightherd("fix", "Use "+storedToken, "--verify", check, "--output", "json").WantCode(0)
	outcome.Decode(&result)
	commit := r.sh("git show " + result["branch"].(string))
	wantText(t, commit, "+done Use [redacted]")
	wantNoText(t, commit+outcome.Stdout+outcome.Stderr, storedToken)

	r.sh("git branch -D " + result["branch"].(string))
	r.fake(`echo done ` + storedToken + ` > value`)
	r.Nightherd("fix", "Do it", "--verify", check).WantCode(1, "adds a stored secret to value")
	r.fake(`echo done > value; printf '\0` + storedToken + `' > cache.db`)
	r.Nightherd("fix", "Do it", "--verify", check).WantCode(1, "adds a stored secret to cache.db")
	r.wantNoBranch()
}

func TestLaterStepsGetTheExactOutputOfACheck(t *testing.T) {
	r := newRepo(t)
	storeToken(r.Host)
	outcome := r.Run(chain(
		step("workspace", object{}),
		step("verify", object{"command": "echo " + storedToken, "baseline": true}),
		step("code", object{"jsCode": "const run = $input.first().json.before; return [{...run, length: run.output.trim().length}]"}),
	))
	item := outcome.Item()
	wantFields(t, item, object{"length": len(storedToken), "output": "[redacted]\n"})
	wantNoText(t, outcome.Stderr+r.Read(item["log_file"].(string)), storedToken)
	r.want("grep -rl "+storedToken+" "+r.State+"/executions || true", "")
}

func TestNoSecretReachesTheModel(t *testing.T) {
	a := newAgent(t, "claudeCode", &scripted.Model{Answer: "Done."})
	storeToken(a.Host)
	a.SetCredential("db", "httpBasicAuth", map[string]string{"user": "app", "password": "changeme"})
	prompt := "A: {{ $('Print').item.json.stdout.toUpperCase() }} B: {{ $json.password }} C: " + storedToken + " D: changeme"
	a.Run(chain(
		printSecret("httpBearerAuth", "token"),
		script(`return {password: $credentials.httpBasicAuth.password}`),
		a.step(object{"prompt": prompt, "system_prompt": "E: {{ $credentials.httpBearerAuth.token }}"}),
	)).WantCode(0, "parameters.prompt is sent with [redacted] in place of a secret")
	wantText(t, a.sent(), "A: [REDACTED] B: [redacted] C: [redacted] D: changeme", "E: [redacted]")
}

func TestALineThatStartsAnAgentGetsMaskedData(t *testing.T) {
	h := newHost(t)
	storeToken(h)
	h.Fake("claude", `echo "$2 $OWN" > seen`)
	h.Run(chain(
		printSecret("httpBearerAuth", "token"),
		line(`=OWN={{ $credentials.httpBearerAuth.token }} claude -p "{{ $json.stdout }}"`),
	)).WantCode(0)
	if got, want := h.Read("seen"), "[redacted] "+storedToken+"\n"; got != want {
		t.Errorf("the agent saw %q, want %q", got, want)
	}
}

func TestNoSecretReachesAChatOrAnIssue(t *testing.T) {
	h, slack := slackHost(t)
	github := standin.NewGitHub()
	h.SetCredential("code", "githubApi", map[string]string{"accessToken": standin.Secret, "server": h.Serve(github) + "/api/v3/"})
	storeToken(h)
	const text = "=It is {{ $('Print').item.json.stdout }}."
	h.Run(chain(
		printSecret("httpBearerAuth", "token"),
		step("slack", object{"channelId": "C0", "text": text}),
		step("github", object{"owner": "herd", "repository": "busy", "operation": "create", "title": "Found", "body": text}),
	)).WantCode(0)
	wantFields(t, slack.Calls()[0].Body, object{"text": "It is [redacted]."})
	wantFields(t, github.Calls()[0].Body, object{"body": "It is [redacted]."})
}

func TestTheSecretsOfOneStepRequestTouchNoOther(t *testing.T) {
	h := newHost(t)
	s := h.StartServer()
	h.Fake("claude", `echo "$KEY"; `+answer("$KEY"))
	agent := step("n8n-nodes-nightherd.claudeCode", object{"prompt": "x", "working_directory": ".", "env": object{"KEY": "=v"}},
		"credentials", object{"anthropicApi": "Mine"})
	credentials := object{"anthropicApi": object{"apiKey": storedToken}}
	own := stepAnswer(s.API("POST", "/steps", stepRequest(agent, credentials, storedToken)).Want(200).Body)
	wantFields(t, own, object{"item[0].json.output": "[redacted]"})
	transcript := own["item"][0].(object)["json"].(object)["transcript_file"].(string)
	wantNoText(t, h.Read(transcript)+h.Read(h.State+"/nightherd.db")+h.Read(h.State+"/nightherd.db-wal")+s.Log(), storedToken, "sealed:")

	echo := step("cliExecute", object{"command": "echo", "args": []string{"=v"}})
	other := stepAnswer(s.API("POST", "/steps", stepRequest(echo, nil, storedToken)).Want(200).Body)
	wantFields(t, other, object{"item[0].json.stdout": storedToken + "\n"})
}
