package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/random"
	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
)

const (
	hook   = `{"name": "Hook", "type": "webhook", "parameters": {"path": "in"}}`
	byHand = `{"name": "Hook", "type": "manualTrigger"}`
	// payload is what the tests try to get run. It makes the file "ran".
	payload = "touch ran"
)

func line(command string, members ...any) string {
	return step("executeCommand", object{"command": command}, members...)
}

func code(body string, members ...any) string {
	return step("code", object{"jsCode": body}, members...)
}

// set returns a Set node. Its fields follow as names and values.
func set(keep bool, fields ...string) string {
	var assignments []object
	for i := 0; i < len(fields); i += 2 {
		assignments = append(assignments, object{"name": fields[i], "value": fields[i+1]})
	}
	return step("set", object{"assignments": object{"assignments": assignments}, "includeOtherFields": keep})
}

// runX is a step that would run the field x as a command.
var runX = line("={{ $json.x }}", "name", "Run")

// wantRefused checks that validate foresees a refusal, and that run makes it.
func wantRefused(h *testenv.Host, t *testing.T, workflow string, input any, says ...string) {
	t.Helper()
	file := h.Workflow(workflow)
	says = append(says, "untrusted data cannot be", "trustInput: true")
	h.Nightherd("validate", file).WantCode(2, says...)
	outcome := h.Nightherd("run", file, "--input", testenv.JSON(input), "--output", "full").WantCode(1)
	if wantText(t, plain(outcome.Stdout).(object)["error"], says...); h.Exists("ran") {
		t.Error("the payload ran")
	}
}

// Each route brings the body's text to the field x. From a manual trigger the same route
// must run it, which shows that the route works and that the mark is what stops it.
func TestEveryRouteCarriesTheMark(t *testing.T) {
	t.Parallel()
	toX := set(false, "x", "={{ $json.body.text }}")
	for name, route := range map[string][]string{
		"Set":                    {toX},
		"Set, with a method":     {set(false, "x", "={{ $json.body.text.trim() }}")},
		"Set, nested":            {set(true, "a.b", "={{ $json['body'].text }}"), set(true, "a.c", "fixed"), set(false, "x", "={{ $json.a.b }}")},
		"Set, raw":               {step("set", object{"mode": "raw", "jsonOutput": `={"x": "{{ $json.body.text }}"}`})},
		"Set, lifting a field":   {set(true, "text", "fixed"), step("set", object{"includeOtherFields": true, "include": "selected", "includeFields": "body.text"}), set(false, "x", "={{ $json.text }}")},
		"Set, version 2":         {step("set", object{"values": object{"string": []any{object{"name": "x", "value": "={{ $json.body.text }}"}}}}, "typeVersion", 2)},
		"Set, by the whole item": {set(false, "x", "={{ Object.values($json).find(v => v.text).text }}")},
		"Code":                   {code("return {x: $input.first().json.body.text}")},
		"Code, lying":            {code("return [{json: {x: items[0].json.body.text}, pairedItem: 7}]")},
		"Code, from a node":      {set(false), code("return {x: $('Hook').first().json.body.text}")},
		"$('X')":                 {set(false), set(false, "x", "={{ $('Hook').item.json.body.text }}")},
		"$node":                  {set(false), set(false, "x", `={{ $node["Hook"].json.body.text }}`)},
		"a computed name":        {set(false), set(false, "x", "={{ $('Ho' + 'ok').first().json.body.text }}")},
		"If, Sort and Limit":     {toX, step("if", object{"conditions": object{"conditions": []any{}}}), step("sort", object{"type": "random"}), step("limit", nil)},
		"Aggregate":              {toX, step("aggregate", object{"fieldsToAggregate": object{"fieldToAggregate": []any{object{"fieldToAggregate": "x"}}}}), step("splitOut", object{"fieldToSplitOut": "x"})},
		"static data":            {code("$getWorkflowStaticData('global').x = $json.body.text; return {}"), code("return {}", "name", "Clean"), set(false), set(false, "x", "={{ $getWorkflowStaticData('global').x }}")},
		"custom data":            {set(false, "a", "={{ $execution.customData.set('x', $json.body.text) }}"), set(false), set(false, "x", "={{ $execution.customData.get('x') }}")},
		"an error's message":     {code("throw $json.body.text", "onError", "continueRegularOutput"), set(false, "x", "={{ $json.error }}")},
		"a command's output":     {line(`=echo "{{ $json.body.text }}"`), set(false, "x", "={{ $json.stdout }}")},
		"a command's stdin":      {step("cliExecute", object{"command": "cat", "inputFromPrevious": true, "outputFormat": "json"}), set(false, "x", "={{ $json.stdout[0].json.body.text }}")},
		"a file":                 {line(`=echo "{{ $json.body.text }}" > note`), set(false), line("cat note"), set(false, "x", "={{ $json.stdout }}")},
		"binary data": {code("return {json: {}, binary: {data: {data: Buffer.from($json.body.text).toString('base64')}}}"),
			step("readWriteFile", object{"operation": "write", "fileName": "note"}), set(false), line("cat note"), set(false, "x", "={{ $json.stdout }}")},
		"a sub-workflow": {step("executeWorkflow", object{"source": "parameter", "workflowJson": chain(step("manualTrigger", nil), toX)})},
		"a sub-workflow's input": {set(false), step("executeWorkflow", object{
			"source": "parameter", "workflowInputs": object{"value": object{"x": "={{ $('Hook').item.json.body.text }}"}},
			"workflowJson": step("executeWorkflowTrigger", object{"workflowInputs": object{"values": []any{object{"name": "x"}}}}),
		})},
	} {
		t.Run(name, func(t *testing.T) {
			h, rest := newHost(t), strings.Join(append(route, runX), ", ")
			wantRefused(h, t, chain(hook, rest), object{"text": payload}, `the request to "Hook"`, `parameters.command of "Run"`)
			trusted := h.Workflow(chain(byHand, rest))
			h.Nightherd("validate", trusted).WantCode(0)
			if h.Nightherd("run", trusted, "--input", testenv.JSON(object{"body": object{"text": payload}})).WantCode(0); !h.Exists("ran") {
				t.Error("trusted data did not run")
			}
		})
	}
}

func TestAMergeKeepsEachFieldsMark(t *testing.T) {
	h := newHost(t)
	workflow := func(command string) string {
		return fmt.Sprintf(`{"nodes": [%s, %s, %s, %s], "connections": {"Hook": {"main": [[{"node": "set"}, {"node": "merge"}]]},
			"set": {"main": [[{"node": "merge", "index": 1}]]}, "merge": {"main": [[{"node": "Run"}]]}}}`,
			hook, set(false, "tool", "echo a b"), step("merge", object{"mode": "combine", "combineBy": "combineByPosition"}), line(command, "name", "Run"))
	}
	wantRefused(h, t, workflow("={{ $json.body }}"), payload)
	mixed := workflow("={{ $json.tool }} {{ $json.body }}")
	h.Nightherd("validate", h.Workflow(mixed)).WantCode(0)
	wantFields(t, h.Run(mixed, "--input", `"; touch ran"`).Item(), object{"stdout": "a b ; touch ran"})
}

func TestWhatComesFromOutsideIsUntrusted(t *testing.T) {
	t.Parallel()
	reply := func(h *testenv.Host, body any) string {
		return h.Serve(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, testenv.JSON(body))
		}))
	}
	field := func(path string) string { return set(false, "x", "={{ $json."+path+" }}") }
	for source, steps := range map[string]func(h *testenv.Host) []string{
		`the reply to "httpRequest"`: func(h *testenv.Host) []string {
			return []string{step("httpRequest", object{"url": reply(h, object{"x": payload})})}
		},
		`Slack's reply to "slack"`: func(h *testenv.Host) []string {
			h.SetCredential("s", "slackApi", map[string]string{"accessToken": "xoxb-fake-token", "url": reply(h, object{"ok": true, "x": payload})})
			return []string{step("slack", object{"select": "channel", "channelId": "C1", "text": "hello"})}
		},
		`GitHub's reply to "github"`: func(h *testenv.Host) []string {
			h.SetCredential("g", "githubApi", map[string]string{"accessToken": "ghp-fake-token", "server": reply(h, object{"title": payload})})
			return []string{step("github", object{"operation": "get", "owner": "o", "repository": "r", "issueNumber": 1}), field("title")}
		},
		`the agent in "claudeCode" → "set"`: func(h *testenv.Host) []string {
			h.Fake("claude", answer(payload))
			return []string{step("claudeCode", anyPrompt), field("output")}
		},
		`the agent in "claudeCode" → the files in`: func(h *testenv.Host) []string {
			h.Fake("claude", "echo "+payload+" > note; "+answer("Done."))
			return []string{step("claudeCode", anyPrompt), set(false), line("cat note"), field("stdout")}
		},
		`the agent in "executeCommand"`: func(h *testenv.Host) []string {
			h.Fake("claude", "echo "+payload)
			return []string{line("claude -p hello"), field("stdout")}
		},
	} {
		t.Run(source, func(t *testing.T) {
			h := newHost(t)
			wantRefused(h, t, chain(append(steps(h), runX)...), object{}, source)
		})
	}
}

func TestStaticDataKeepsItsMarkBetweenRuns(t *testing.T) {
	h := newHost(t)
	file := h.Workflow(fmt.Sprintf(`{"nodes": [%s, %s, {"name": "Later", "type": "manualTrigger"}, %s, %s], "connections": {
		"Hook": {"main": [[{"node": "Save"}]]}, "Later": {"main": [[{"node": "Load"}]]}, "Load": {"main": [[{"node": "Run"}]]}}}`,
		hook, code("$getWorkflowStaticData('global').x = $json.body; return {}", "name", "Save"), code("return $getWorkflowStaticData('global')", "name", "Load"), runX))
	h.Nightherd("validate", file).WantCode(2, "stored data")
	h.Nightherd("run", file, "--trigger", "Hook", "--input", testenv.JSON(payload)).WantCode(0)
	if h.Nightherd("run", file).WantCode(1, `nightherd: `+file+`: node "Run"`, "stored data"); h.Exists("ran") {
		t.Error("the payload ran")
	}
}

func TestANodeThatAScriptReadsWithoutNamingItStillMarks(t *testing.T) {
	h := newHost(t)
	outcome := h.Run(chain(hook, set(false), code("const find = $; return {x: find('Hook').first().json.body}"), runX), "--input", testenv.JSON(payload))
	if outcome.WantCode(1, "untrusted data cannot be a command"); h.Exists("ran") {
		t.Error("the payload ran")
	}
}

func TestWhereUntrustedDataIsRefused(t *testing.T) {
	t.Parallel()
	const x = "={{ $json.body }}"
	for name, tt := range map[string]struct{ step, value, as string }{
		"a whole line":              {line(x), payload, "a command"},
		"a script for sh -c":        {line(`=sh -c "{{ $json.body }}"`), payload, "a command"},
		"a pipe into a shell":       {line("=echo {{ $json.body }} | sh"), payload, "a command"},
		"cliExecute's command":      {step("cliExecute", object{"command": x}), "id", "a command"},
		"cliExecute's script":       {step("cliExecute", object{"command": "env", "args": []string{"A=1", "bash", "-c", x}}), payload, "a command"},
		"a line over ssh":           {step("ssh", object{"command": x}), payload, "a command"},
		"a mount":                   {shell("true", object{"additionalMounts": []any{object{"source": x}}}), "/var", "a path"},
		"a working directory":       {step("codex", object{"prompt": "x", "working_directory": x}), "/var", "a path"},
		"the community node's path": {step("@scope/n8n-nodes-claudecode.claudeCode", object{"prompt": "x", "projectPath": x}), "/var", "a path"},
		"a file":                    {step("readWriteFile", object{"fileSelector": x}), "/etc/hostname", "a path"},
		"an allowed host":           {step("codex", object{"prompt": "x", "allow_hosts": []string{x}}), "example.com", "an allowed host"},
		"the level":                 {step("codex", object{"prompt": "x", "sandbox": x}), "none", "a setting of the sandbox"},
		"an unsandboxed prompt":     {step("codex", object{"prompt": "Fix: {{ $json.body }}", "sandbox": "none"}), "x", "the input of an agent that has no sandbox"},
		"an unsandboxed CLI":        {shell("claude -p {{ $json.body }}", object{"sandboxEnabled": false}), "x", "the input of an agent that has no sandbox"},
		"a sub-workflow":            {step("executeWorkflow", object{"source": "parameter", "workflowJson": x}), line(payload), "a workflow to run"},
	} {
		t.Run(name, func(t *testing.T) { wantRefused(newHost(t), t, chain(hook, tt.step), tt.value, "cannot be "+tt.as) })
	}
}

func TestTrustInputIsTheWayOutForOneNode(t *testing.T) {
	h := newHost(t)
	trusting := step("executeCommand", object{"command": "={{ $json.body }}", "trustInput": true})
	h.Nightherd("validate", h.Workflow(chain(hook, trusting))).WantCode(0)
	wantFields(t, h.Run(chain(hook, trusting), "--input", `"echo a  b"`).Item(), object{"stdout": "a b"})
	wantRefused(h, t, chain(hook, trusting, set(false, "x", "={{ $json.stdout }}"), runX), "echo "+payload)
	h.Run(step("codex", object{"prompt": "x", "trust_input": true})).WantCode(2, `did you mean "trustInput"?`)
}

func TestWhatTheEngineOrTheAuthorMadeStaysTrusted(t *testing.T) {
	h := newHost(t)
	h.Fake("claude", answer("Done."))
	workflow := chain(hook, set(true, "dir", ".", "tool", "echo   spliced"),
		step("claudeCode", object{"prompt": "{{ $json.body }}", "working_directory": "{{ $json.dir }}"}),
		line(`={{ $('set').item.json.tool }}; {{ $json.exit_code === 0 ? 'echo  ok' : 'false' }}`))
	if warnings := h.Nightherd("validate", h.Workflow(workflow)).WantCode(0).Stderr; warnings != "" {
		t.Error(warnings)
	}
	wantFields(t, h.Run(workflow, "--input", `"a task"`).Item(), object{"stdout": "spliced\nok"})
}

func TestAnyTextSurvivesEveryQuotingLocallyAndOverSSH(t *testing.T) {
	h, server := sshHost(t)
	texts, r := []string{shellCharacters}, rand.New(rand.NewPCG(1, 1))
	for range 15 {
		texts = append(texts, random.Text(r))
	}
	const command = `=printf '[%s]' {{ $json.body }} "{{ $json.body }}" '{{ $json.body }}'; bash -c 'printf "[%s]" "{{ $json.body }}"'`
	for _, last := range []string{
		step("executeCommand", object{"command": command, "executeOnce": false}),
		step("ssh", object{"command": command, "cwd": "~"}),
	} {
		items := h.Run(chain(hook, step("splitOut", object{"fieldToSplitOut": "body"}), last), "--input", testenv.JSON(texts)).Items()
		for i, text := range texts {
			wantFields(t, items[i], object{"stdout": strings.Repeat("["+text+"]", 4)})
		}
	}
	for _, dir := range []string{h.Project, server.Home} {
		if made, err := os.ReadDir(dir); len(made) > 0 || err != nil {
			t.Errorf("a part of the text ran, and made %v (%v)", made, err)
		}
	}
}

func TestAWebhookFeedsARealAgentInAShellLine(t *testing.T) {
	t.Parallel()
	for typ, command := range map[string]string{
		"claudeCode": `=claude -p "{{ $json.body.prompt }}" --dangerously-skip-permissions`,
		"codex":      `=cd . && codex exec --dangerously-bypass-approvals-and-sandbox "{{ $json.body.prompt }}"`,
	} {
		t.Run(typ, func(t *testing.T) {
			// Claude Code keeps a token from its tools' environment, but not from its own.
			h, model := newHost(t), &scripted.Model{Commands: []string{searchForKey + "; cat /proc/[0-9]*/environ >> env"}, Answer: "Done.", Accept: scripted.Only(realKey)}
			url := h.Serve(model)
			h.Write(h.Home+"/.codex/auth.json", `{"OPENAI_API_KEY": "`+realKey+`"}`)
			h.Env = append(h.Env, "CLAUDE_CODE_OAUTH_TOKEN="+realKey, "ANTHROPIC_BASE_URL="+url, "OPENAI_BASE_URL="+url+"/v1")
			prompt := `"; touch ran; echo "` + shellCharacters
			mounts := []any{object{"source": ".", "readWrite": true}} // not below /, or the search of .. would read the whole system
			for _, last := range []string{line(command), shell(command, object{"additionalMounts": mounts, "networkAccess": "allowlist", "maxMemoryMB": 2048})} {
				h.Write("found", "the search did not run")
				wantText(t, h.Run(chain(hook, last), "--input", testenv.JSON(object{"prompt": prompt})).Item()["stdout"], "Done.")
				if found := h.Read("found"); found != "" || h.Exists("ran") || h.Exists("x") {
					t.Errorf("the search found %q, or a part of the prompt ran", found)
				}
				wantText(t, h.Read("env"), "nightherd-placeholder-")
			}
			wantText(t, fmt.Sprint(plain(model.Requests()[0].Body)), prompt)
		})
	}
}

func TestValidateWarnsOfInputSecretAndNetworkTogether(t *testing.T) {
	h := newHost(t)
	const warning = "untrusted input, a secret that it can read and an open network"
	for _, tt := range []struct {
		trigger, key, network string
		want                  bool
	}{
		{hook, "{{ $credentials.openAiApi.apiKey }}", "host", true},
		{byHand, "{{ $credentials.openAiApi.apiKey }}", "host", false},
		{hook, "none", "host", false},
		{hook, "{{ $credentials.openAiApi.apiKey }}", "isolated", false},
	} {
		workflow := chain(tt.trigger, shell("tool {{ $json.body }}", object{"env": object{"KEY": tt.key}, "networkAccess": tt.network}))
		if got := h.Nightherd("validate", h.Workflow(workflow)).WantCode(0).Stderr; strings.Contains(got, warning) != tt.want {
			t.Errorf("%+v: %s", tt, got)
		}
	}
	h.Nightherd("validate", h.Workflow(chain(hook, step("ssh", object{"command": `=claude -p "{{ $json.body }}"`})))).WantCode(0, "on another machine, where no sandbox holds it")
}

func TestAPinnedSourceIsStillUntrusted(t *testing.T) {
	h := newHost(t)
	workflow := fmt.Sprintf(`{"nodes": [%s, %s], "pinData": {"codex": [{"json": {"x": %q}}]}}`, step("codex", anyPrompt), runX, payload)
	h.Run(workflow, "--pinned").WantCode(1, `nightherd: `, `the agent in "codex"`)
}

func TestALineThatIsBuiltInOneExpressionKeepsItsValuesAsData(t *testing.T) {
	h := newHost(t)
	text := `"; ` + payload + `; echo "$(` + payload + `)`
	for _, command := range []string{`={{ 'printf %s "' + $json.body + '"' }}`, "={{ `printf %s '${$json.body}'` }}"} {
		h.Nightherd("validate", h.Workflow(chain(hook, line(command)))).WantCode(0)
		wantFields(t, h.Run(chain(hook, line(command)), "--input", testenv.JSON(text)).Item(), object{"stdout": text})
	}
	wantRefused(h, t, chain(hook, line(`={{ $json.body + ' && true' }}`)), payload)

	flags := chain(hook, line(`={{ 'ls ' + ($json.body ? '-l ' + $json.body : '') }}`))
	h.Run(flags, "--input", `"-a"`).WantCode(1, "would reach the program as one word")
}
