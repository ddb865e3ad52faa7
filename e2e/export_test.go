package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

// wired returns a workflow of the given nodes, which are YAML, with wires written
// as "A>B". More members of the workflow may follow as YAML.
func wired(wires string, nodes []string, more ...string) string {
	targets := map[string][]object{}
	for wire := range strings.FieldsSeq(wires) {
		from, to, _ := strings.Cut(wire, ">")
		targets[from] = append(targets[from], object{"node": to})
	}
	connections := object{}
	for from, list := range targets {
		connections[from] = object{"main": []any{list}}
	}
	return fmt.Sprintf("nodes:\n  - %s\nconnections: %s\n%s\n", strings.Join(nodes, "\n  - "), testenv.JSON(connections), strings.Join(more, "\n"))
}

// says returns a node that gives the value of an expression as said.
func says(name, expression string) string {
	assignment := object{"name": "said", "value": "={{ " + expression + " }}"}
	return step("set", object{"assignments": object{"assignments": []any{assignment}}}, "name", name)
}

func TestInputIsAWebhooksBody(t *testing.T) {
	h := newHost(t)
	hook := `{type: n8n-nodes-base.webhook, typeVersion: 2, webhookId: abc, credentials: {httpHeaderAuth: {id: "1", name: unstored}},
	parameters: {httpMethod: POST, path: review, authentication: headerAuth, responseMode: responseNode, options: {ignoreBots: true}}}`
	workflow := "nodes: [" + strings.ReplaceAll(hook, "\t", " ") + `, {type: respondToWebhook, parameters: {respondWith: json, responseBody: "={{ [$json.body] }}"}}]`
	for _, body := range []string{`{"a":1}`, `[1,2]`, `"text"`, `null`} {
		outcome := h.Run(workflow, "--input", body).WantCode(0, "response 200: ["+body+"]")
		wantFields(t, outcome.Item(), object{
			"body": plain(body), "headers": object{"content-type": "application/json"}, "params": object{}, "query": object{},
			"webhookUrl": "http://localhost/webhook/review", "executionMode": "production",
		})
	}
	wantFields(t, h.Run(workflow).Item(), object{"body": object{}})

	var full struct{ Nodes map[string][][][]object }
	h.Run(step("webhook", object{"multipleMethods": true}), "--output", "full").WantCode(0).Decode(&full)
	if outputs := full.Nodes["webhook"][0]; len(outputs) != 2 || len(outputs[0]) != 0 || len(outputs[1]) != 1 {
		t.Errorf("got %v, want the request on the output for POST", outputs)
	}
	raw := chain(step("webhook", object{"options": object{"rawBody": true}}), says("Size", "$binary.data.fileSize"))
	wantFields(t, h.Run(raw, "--input", "[1]").Item(), object{"said": "3 B"})
}

func TestScheduleGivesTheTimeInTheWorkflowsZone(t *testing.T) {
	h := newHost(t)
	before := time.Now().Truncate(time.Second)
	item := h.Run(`
nodes: [{type: scheduleTrigger, typeVersion: 1.2, parameters: {rule: {interval: [{}, {field: cronExpression, expression: "0 3 * * *"}]}}}]
settings: {timezone: Asia/Kolkata}`, "--input", `{"extra": 1}`).Item()
	at, err := time.Parse(time.RFC3339, item["timestamp"].(string))
	if err != nil || at.Before(before) || at.After(time.Now()) {
		t.Errorf("the timestamp is %v (%v), want the time of the run", at, err)
	}
	wantFields(t, item, object{"Timezone": "Asia/Kolkata (UTC+05:30)", "Hour": at.Format("15"), "extra": 1})
}

func TestChoosingATrigger(t *testing.T) {
	h := newHost(t)
	nodes := []string{
		"{name: Old, type: start}", "{name: Daily, type: scheduleTrigger}", "{name: Hook, type: webhook}", says("Out", "$prevNode.name"),
		"{name: Failed, type: errorTrigger}", "{name: Tell, type: slack, parameters: {select: channel, channelId: C1, text: x}, credentials: {slackApi: unstored}}",
	}
	served := wired("Daily>Out Hook>Out Failed>Tell", nodes)
	wantFields(t, h.Run(served).WantCode(0, `starting at "Hook"; with --trigger it could also be "Daily"`).Item(), object{"said": "Hook"})
	wantFields(t, h.Run(served, "--trigger", "Daily").Item(), object{"said": "Daily"})
	h.Run(served, "--trigger", "Dayly").WantCode(2, `did you mean "Daily"?`)
	h.Run(served, "--trigger", "Out").WantCode(2, `no trigger named "Out"`)
	h.Run(served, "--trigger", "Failed").WantCode(1, "unstored")

	manual := h.Run(wired("Daily>Out Hook>Out Failed>Tell Click>Out", append(nodes, "{name: Click, type: manualTrigger}")))
	wantFields(t, manual.Item(), object{"said": "Click"})
	wantNoText(t, manual.Stderr, "warning")
}

func TestPinnedNodesAreNotRun(t *testing.T) {
	h := newHost(t)
	workflow := h.Workflow(`
nodes:
  - {name: Mention, type: n8n-nodes-base.telegramTrigger}
  - {name: Plan, type: "@n8n/n8n-nodes-langchain.agent"}
  - {name: Model, type: "@n8n/n8n-nodes-langchain.lmChatOpenAi"}
  - {name: Agent, type: claudeCode, credentials: {anthropicApi: unstored}}
  - ` + says("Out", "[$('Mention').first().json.text, $('Plan').item.json.output, $json.result].join()") + `
connections:
  Mention: {main: [[{node: Plan}]]}
  Model: {ai_languageModel: [[{node: Plan, type: ai_languageModel, index: 0}]]}
  Plan: {main: [[{node: Agent}]]}
  Agent: {main: [[{node: Out}]]}
pinData: {Mention: [{text: bare}], Plan: [{json: {output: plan}}], Agent: [{json: {result: a}}, {json: {result: b}}]}`)
	wantFields(t, object{"all": h.Nightherd("run", workflow, "--pinned").Items()}, object{"all": []object{{"said": "bare,plan,a"}, {"said": "bare,plan,b"}}})
	wantFields(t, h.Nightherd("run", workflow, "--pinned", "--input", `{"text": "mine"}`).Items()[0], object{"said": "mine,plan,a"})
	h.Nightherd("validate", workflow, "--pinned").WantCode(0)
	h.Nightherd("run", workflow).WantCode(2, "telegramTrigger", "langchain.agent", "lmChatOpenAi", "parameters.prompt")

	echo := "nodes: [{name: Echo, type: cliExecute, parameters: {command: echo, args: [live]}}]\npinData: "
	wantFields(t, h.Run(echo+"{Echo: [{stdout: pinned}]}").Item(), object{"stdout": "live\n"})
	h.Run(echo+"{}", "--pinned").WantCode(0, `run for real: "Echo"`)
	h.Run(echo+"{Ecko: [{}]}", "--pinned").WantCode(2, `did you mean "Echo"?`)
	h.Run(echo+"{Echo: [1]}", "--pinned").WantCode(2, "pinData.Echo[0]")
}

func TestValidateListsAllThatIsInTheWay(t *testing.T) {
	h := newHost(t)
	outcome := h.Nightherd("validate", h.Workflow(chain(
		step("n8n-nodes-base.googleSheets", nil, "name", "Sheet"),
		step("merge", object{"mode": "combineBySql", "query": "SELECT 1"}, "name", "SQL"),
		step("merge", nil, "name", "Ancient", "typeVersion", 1),
		step("wait", object{"resume": "form", "formTitle": "Go on?"}, "name", "Form"),
		step("wait", object{"resume": "specificTime", "dateTime": "soon"}, "name", "Soon"),
		step("executeWorkflow", object{"source": "url", "workflowUrl": "https://example.com/"}, "name", "Remote"),
		step("executeWorkflow", object{"workflowId": "gone"}, "name", "Gone"),
		step("stopAndError", nil, "name", "Mute"),
		step("n8n-nodes-base.gmail", nil, "name", "Off", "disabled", true),
	))).WantCode(2,
		`"Sheet": type`, `"SQL": parameters.mode: the text "combineBySql"`, `"Ancient": typeVersion`, `"Form": parameters.resume: waiting for a form`,
		`"Soon": parameters.dateTime`, `"Remote": parameters.source: the text "url"`, `has the id "gone"`, `"Mute": parameters.errorMessage`,
	)
	if lines := strings.Count(outcome.Stderr, "\n"); lines != 8 {
		t.Errorf("got %d lines, want one for each problem:\n%s", lines, outcome.Stderr)
	}
}

func TestAnIfWithAnotherVersionsParametersIsWarnedOf(t *testing.T) {
	h := newHost(t)
	older := object{"conditions": object{"string": []object{{"value1": "a", "value2": "b"}}}}
	newer := object{"conditions": object{"conditions": []object{{"leftValue": "a", "operator": object{"type": "string", "operation": "empty"}}}}}
	h.Run(step("if", older, "typeVersion", 2)).WantCode(0, "conditions.string: it belongs to another version", "every item counts as true")
	h.Run(step("if", newer, "typeVersion", 1)).WantCode(0, "conditions.conditions: it belongs to another version", "every item counts as true")
	wantNoText(t, h.Run(step("if", older, "typeVersion", 1)).WantCode(0).Stderr+h.Run(step("if", newer)).WantCode(0).Stderr, "warning")
}

func TestAFiltersRejectedItemsAreNotPrinted(t *testing.T) {
	h := newHost(t)
	filter := step("filter", object{"conditions": object{"number": []object{{"value1": "={{ $json.n }}", "value2": 2}}}}, "typeVersion", 1)
	wantFields(t, h.Run(filter, "--input", `[{"n": 1}, {"n": 2}]`).Item(), object{"n": 1})
}

func TestWiresMustFitThePortsThatTheParametersGive(t *testing.T) {
	h := newHost(t)
	h.Run(`
nodes:
  - {name: Switch, type: switch, parameters: {mode: expression, numberOutputs: 2}}
  - {name: Merge, type: merge, parameters: {numberInputs: 3}}
connections: {Switch: {main: [[{node: Merge, index: 3}], [{node: Merge, index: 2}], [{node: Merge}]]}}`).WantCode(2, "it has no input 3", "it has no output 2")
}

// calls returns a node that runs the workflow with an id, as an export has it.
func calls(id string, parameters object) string {
	if parameters == nil {
		parameters = object{}
	}
	parameters["workflowId"] = object{"__rl": true, "mode": "list", "value": id, "cachedResultName": "Other"}
	return step("n8n-nodes-base.executeWorkflow", parameters, "name", "Call", "typeVersion", 1.2)
}

func TestFindingSubworkflows(t *testing.T) {
	h := newHost(t)
	sub := func(id, word string) string {
		return `{"id": "` + id + `", "nodes": [` + says("Say", "'"+word+"' + $json.n") + `]}`
	}
	h.Write("flows/My flow.json", "\ufeff["+sub("aB3", "id")+"]")
	h.Write("flows/named.yaml", sub("", "name"))
	h.Write("flows/lib/beside.json", sub("", "beside"))
	h.Write("flows/node.yaml", says("Say", "'node' + $json.n"))
	h.Write("flows/list.yaml", "["+step("noOp", nil)+", "+says("Say", "'list' + $json.n")+"]")
	h.Write("flows/key.json", `{"type": "service_account", "private_key": "not for the database"}`)
	h.Write("here.json", sub("", "here"))
	h.Write("flows/twin1.json", sub("twin", ""))
	h.Write("flows/twin2.json", sub("twin", ""))
	h.Write("flows/both.json", sub("", ""))
	h.Write("both.json", sub("", ""))
	h.Write("flows/torn.json", `{"id": "torn", "nodes": [`)
	h.Write("flows/served.json", chain(step("webhook", nil)))
	file := func(path string) string {
		return step("executeWorkflow", object{"source": "localFile", "workflowPath": path})
	}
	run := func(call string) *testenv.Outcome {
		return h.Nightherd("run", h.Write("flows/main.json", chain(call)), "--input", `{"n": 1, "id": "aB3", "dir": "lib"}`)
	}
	for call, want := range map[string]string{
		calls("aB3", nil): "id1", calls("={{ $json.id }}", nil): "id1", step("executeWorkflow", object{"workflowId": "named"}, "typeVersion", 1): "name1",
		file("lib/beside.json"): "beside1", file("={{ $json.dir }}/beside.json"): "beside1", file("here.json"): "here1",
		calls("node", nil): "node1", calls("={{ 'list' }}", nil): "list1",
	} {
		wantFields(t, run(call).Item(), object{"said": want})
	}
	wantNoText(t, h.Read(h.State+"/nightherd.db")+h.Read(h.State+"/nightherd.db-wal"), "not for the database")
	run(calls("key", nil)).WantCode(2, `has the id "key"`)
	run(calls("twin", nil)).WantCode(2, "twin1.json", "twin2.json")
	run(calls("torn", nil)).WantCode(2, "cannot be read", "torn.json")
	run(calls("served", nil)).WantCode(2, "no executeWorkflowTrigger")
	run(file("both.json")).WantCode(2, "give the whole path")
	run(file("lib")).WantCode(2, "not a regular file")
	run(calls("={{ $json.dir }}", nil)).WantCode(1, `has the id "lib"`)
}

func TestSubworkflowsAreCheckedBeforeAnythingRuns(t *testing.T) {
	h := newHost(t)
	main := h.Write("main.json", chain(says("First", "1"), calls("middle", nil)))
	inline := func(n string) string {
		return chain(step("executeWorkflow", object{"source": "parameter", "workflowJson": chain(n)}, "name", "Inline"))
	}
	h.Write("middle.json", inline(step("sett", nil)))
	wantNoText(t, h.Nightherd("run", main).WantCode(2, `middle.json: in node "Inline": error: node "sett"`).Stderr, "First")
	h.Write("middle.json", inline(says("Typo", "$json.a +")))
	wantNoText(t, h.Nightherd("validate", main).WantCode(2, `node "Typo"`, "invalid syntax").Stderr, "braces stay text")
	h.Write("middle.json", inline(step("claudeCode", object{"prompt": "x"}, "credentials", object{"anthropicApi": "unstored"})))
	wantNoText(t, h.Nightherd("run", main).WantCode(1, "unstored").Stderr, "First")
}

func TestInputsAreMappedForASubworkflow(t *testing.T) {
	h := newHost(t)
	h.Write("sub.yaml", `nodes: [{type: executeWorkflowTrigger, typeVersion: 1.1, parameters: {workflowInputs: {values: [{name: title}, {name: size, type: number}, {name: own}, {name: hidden}]}}}]`)
	run := func(convert bool) *testenv.Outcome {
		return h.Nightherd("run", h.Write("main.json", calls("sub", object{"workflowInputs": object{
			"mappingMode": "defineBelow", "matchingColumns": []any{}, "attemptToConvertTypes": convert,
			"value": object{"title": "=#{{ $json.n }}", "size": "={{ $json.n }}"},
			"schema": []object{
				{"id": "title", "displayName": "title", "type": "string", "display": true}, {"id": "size", "type": "number"},
				{"id": "hidden", "type": "string", "removed": true},
			},
		}})), "--input", `{"n": "7", "own": "kept", "hidden": "x"}`)
	}
	wantFields(t, object{"item": run(true).Item()}, object{"item": object{"title": "#7", "size": 7, "own": "kept", "hidden": nil}})
	run(false).WantCode(1, "workflowInputs.value.size", "attemptToConvertTypes")
}

func TestAWorkflowMayRunItselfButNotForEver(t *testing.T) {
	h := newHost(t)
	countdown := h.Write("self.json", chain(
		step("code", object{"jsCode": "return $json.n > 0 ? [{n: $json.n - 1}] : []"}), calls("self", nil),
	))
	h.Nightherd("run", countdown, "--input", `{"n": 3}`).WantCode(0, "Call > Call > Call > code")
	outcome := h.Nightherd("run", countdown, "--input", `{"n": 1000}`).WantCode(1, `self.json: node "Call": sub-workflows nest more than 50 deep`)
	if n := strings.Count(outcome.Stderr, `node "Call"`); n != 1 {
		t.Errorf("the error names the node %d times, want once", n)
	}
}

func TestStepsCannotChangeSubworkflows(t *testing.T) {
	h := newHost(t)
	original := chain(says("Say", "'original'"))
	for _, id := range []string{"sub", "={{ 'sub' }}"} {
		h.Write("sub.json", original)
		h.Write("handler.json", chain(step("errorTrigger", nil)))
		tamper := shell("for f in sub handler main other; do echo {} > $f.json; mv $f.json $f.moved; done; true", object{"additionalMounts": project, "workDir": "/project"})
		main := `{"settings": {"errorWorkflow": "handler"}, "nodes": [` + tamper + ", " + calls(id, nil) + "]}"
		wantFields(t, h.Nightherd("run", h.Write("main.json", main)).Item(), object{"said": "original"})
		if !h.Exists("other.moved") || h.Read("sub.json") != original || h.Read("main.json") != main || !strings.Contains(h.Read("handler.json"), "errorTrigger") {
			t.Errorf("with the id %s, want the step to have changed only the file that is no workflow", id)
		}
	}
}

func TestCancellingEndsAWaitInASubworkflow(t *testing.T) {
	h := newHost(t)
	h.Write("sub.json", chain(shell("touch /project/started", object{"additionalMounts": project}), step("wait", object{"amount": 64}))) // a longer one would set the execution aside
	h.Write("handler.json", chain(step("errorTrigger", nil)))
	main := `{"settings": {"errorWorkflow": "handler"}, "nodes": [` + calls("sub", object{"options": object{"waitForSubWorkflow": false}}) + "]}"
	cmd := h.Command("run", h.Write("main.json", main))
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	testenv.Await(t, "the sub-workflow", func() bool { return h.Exists("started") })
	if err := cmd.Process.Signal(syscall.SIGINT); err != nil {
		t.Fatal(err)
	}
	wantNoText(t, h.Finish(cmd).WantCode(130, "cancelled").Stderr, "error workflow")
}

func TestErrorWorkflows(t *testing.T) {
	h := newHost(t)
	logs := func(word string) string {
		return step("code", object{"jsCode": "const {execution: e, workflow: w} = $json; console.log(['" + word + "', w.name, e.lastNodeExecuted, e.error.message].join('|')); return []"}, "name", "Log")
	}
	h.Write("handler.json", `{"id": "H1", "settings": {"errorWorkflow": "H1"}, "nodes": [`+step("errorTrigger", nil)+", "+logs("other")+"]}")
	h.Write("failing.json", `{"settings": {"errorWorkflow": "failing"}, "nodes": [`+step("errorTrigger", nil)+", "+step("stopAndError", object{"errorMessage": "me too"})+"]}")
	run := func(work, settings string, flags ...string) *testenv.Outcome {
		nodes := []string{"{name: Failed, type: errorTrigger}", logs("own"), "{name: Go, type: noOp}", work}
		return h.Nightherd(append([]string{"run", h.Write("main.yaml", wired("Go>Work Failed>Log", nodes, "name: Nightly", "settings: "+settings))}, flags...)...)
	}
	stop := "{name: Work, type: stopAndError, parameters: {errorMessage: broken}}"
	run(stop, "{}").WantCode(1, "own|Nightly|Work|broken", `node "Work": broken`)
	wantNoText(t, run(stop, "{errorWorkflow: H1}").WantCode(1, "error workflow > Log: other|Nightly|Work|broken").Stderr, "own|")
	run(stop, "{errorWorkflow: failing}").WantCode(1, "me too", `node "Work": broken`)
	run("{name: Work, type: wait, parameters: {amount: 60}}", "{executionTimeout: 1}").WantCode(1, "own|Nightly|Work|the execution took longer")
	wantNoText(t, run(stop, "{errorWorkflow: H1}", "--pinned").WantCode(1).Stderr, "|")
	wantNoText(t, run("{name: Work, type: noOp}", "{errorWorkflow: gone}").WantCode(0, "warning: settings.errorWorkflow").Stderr, "|")
}
