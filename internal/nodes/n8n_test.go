package nodes_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/expr/js"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
	"github.com/nightherd-dev/nightherd/internal/workflow/document"
)

// n8n is what an export has in front of the name of a type. The tests' workflows have "~" for it.
const n8n = "n8n-nodes-base."

var (
	limits   = js.Limits{Time: time.Minute, Memory: 64 << 20}
	allTypes = nodes.All(nodes.Services{Code: limits})
)

func load(t *testing.T, yaml, prefix string) (*engine.Plan, workflow.Problems) {
	t.Helper()
	content, err := document.ParseYAML(strings.ReplaceAll(yaml, "~", prefix))
	if err != nil {
		t.Fatal(err)
	}
	return engine.Load(content, allTypes)
}

// runExport returns the nodes that have started, and the items or the error at the end.
func runExport(t *testing.T, yaml string) (started, outcome string) {
	t.Helper()
	plan, problems := load(t, yaml, n8n)
	if problems.Fatal() {
		t.Fatal(problems)
	}
	var names []string
	result := plan.Run(t.Context(), engine.Options{
		Journal:     &engine.Memory{},
		Credentials: credential.Set{},
		Redactor:    &secret.Redactor{},
		Expressions: limits,
		Observe: func(e node.Event) {
			if e.Kind == node.Started {
				names = append(names, e.Node)
			}
		},
	})
	if result.Error != "" {
		return strings.Join(names, " "), result.Error
	}
	return strings.Join(names, " "), value.JSON(value.Bare(result.Items))
}

// branching is a workflow in which Gate leads to Out if it is open, and otherwise to Other.
func branching(open bool, other string) string {
	return fmt.Sprintf(`
nodes:
  - {name: Gate, type: ~if, typeVersion: 1, parameters: {conditions: {boolean: [{value1: %t, value2: true}]}}}
  - {name: Out, type: ~noOp}
  - {name: Other, %s}
connections: {Gate: {main: [[{node: Out}], [{node: Other}]]}}`, open, other)
}

func TestWhatN8nIgnoresIsAWarningOnlyInAnExport(t *testing.T) {
	const wired = `{nodes: [{name: A, type: ~noOp}, {name: B, type: ~noOp}], connections: `
	for yaml, field := range map[string]string{
		`{type: ~limit, parameters: {cwd: /srv}}`:                             "parameters.cwd",
		`{type: ~set, parameters: {options: {timeout: 9}}}`:                   "parameters.options.timeout",
		`{type: ~noOp, description: x}`:                                       "description",
		`{type: ~noOp, position: {x: 1}}`:                                     "position",
		`{type: ~noOp, onError: continue}`:                                    "onError",
		`{type: ~noOp, typeVersion: 1.3}`:                                     "typeVersion",
		`{type: ~noOp, credentials: {sshPassword: {id: "1"}}}`:                "credentials.sshPassword",
		`{nodes: [{type: ~noOp}], settings: {timeout: 300}}`:                  "settings.timeout",
		`{nodes: [{type: ~noOp}], settings: {executionOrder: v2}}`:            "settings.executionOrder",
		wired + `{A: {main: [[{node: B}]]}, Gone: {main: [[{node: B}]]}}}`:    "connections.Gone",
		wired + `{A: {main: [[{node: B}]], error: [[{node: B}]]}}}`:           "connections.A.error",
		wired + `{A: {main: [[{node: B}], [{node: B}]]}}}`:                    "connections",
		wired + `{A: {main: [[{node: B}, {node: B, index: 1}]]}}}`:            "connections",
		wired + `{A: {main: [[{node: B, type: main, index: 0, label: x}]]}}}`: "connections.A.main[0][0].label",
	} {
		for prefix, isWarning := range map[string]bool{n8n: true, "": false} {
			_, problems := load(t, yaml, prefix)
			if len(problems) != 1 || problems[0].Field != field || problems[0].Warning != isWarning {
				t.Errorf("%s with the prefix %q: got %#v", yaml, prefix, problems)
			}
		}
		if _, outcome := runExport(t, yaml); outcome != "[{}]" {
			t.Errorf("%s gave %s", yaml, outcome)
		}
	}
}

func TestWhatN8nFailsAtTheStepDoesNotBlockAnotherBranch(t *testing.T) {
	for other, want := range map[string]string{
		`type: ~httpRequest, parameters: {url: YOUR_URL}`:        "parameters.url: expected an address",
		`type: ~wait, parameters: {unit: ms}`:                    `parameters.unit: the text "ms" is not allowed`,
		`type: ~executeCommand`:                                  "parameters.command: it is required",
		`type: ~stopAndError`:                                    "parameters.errorMessage: it is required",
		`type: ~merge, parameters: {numberInputs: many}`:         "parameters.numberInputs: expected a number",
		`type: ~github, parameters: {operation: makeEverything}`: `parameters.operation: the text "makeEverything" is not allowed`,
	} {
		_, problems := load(t, branching(true, other), n8n)
		if len(problems) != 1 || !strings.Contains(problems[0].Message, "will fail") {
			t.Errorf("%s: got the problems %v", other, problems)
		}
		if started, outcome := runExport(t, branching(true, other)); started != "Gate Out" || outcome != "[{}]" {
			t.Errorf("%s, not reached: %s gave %s", other, started, outcome)
		}
		if started, outcome := runExport(t, branching(false, other)); started != "Gate Other" || !strings.Contains(outcome, want) {
			t.Errorf("%s, reached: %s gave %s", other, started, outcome)
		}
		if _, problems := load(t, branching(true, other), ""); !problems.Fatal() {
			t.Errorf("%s is not refused under its short name", other)
		}
	}
}

func TestAWireToNoNodeFailsOnlyARunThatTakesIt(t *testing.T) {
	for open, want := range map[bool]string{
		true:  "[{}]",
		false: `node "Gone": a wire leads here, but the workflow has no node of this name`,
	} {
		yaml := strings.Replace(branching(open, "type: ~stickyNote"), "{node: Other}", "{node: Gone}", 1)
		if _, outcome := runExport(t, yaml); outcome != want {
			t.Errorf("got %s, want %s", outcome, want)
		}
	}
}

func TestNoStepIsPaidForWhenAMissingTextIsSureToFailTheRun(t *testing.T) {
	started, outcome := runExport(t, `[{type: ~noOp}, {type: ~executeCommand}]`)
	if started != "" || outcome != `node "executeCommand": parameters.command: it is required` {
		t.Errorf("%q gave %s", started, outcome)
	}
}

func TestAFaultyNodeThatContinuesDoesNotPassForASuccess(t *testing.T) {
	_, outcome := runExport(t, `{type: ~executeCommand, continueOnFail: true}`)
	if outcome != `[{"error":"parameters.command: it is required"}]` {
		t.Errorf("got %s", outcome)
	}
	const fault = "continueOnFail: true, parameters: {combineOperation: x, "
	faultyGate := strings.Replace(branching(true, "type: ~noOp"), "parameters: {", fault, 1)
	if started, _ := runExport(t, faultyGate); started != "Gate Other" {
		t.Errorf("a faulty If led to %s", started)
	}
}

const predefined = "authentication: predefinedCredentialType, nodeCredentialType: "

func TestARequestNeedsOnlyTheCredentialTypeThatN8nWouldUse(t *testing.T) {
	for _, parameters := range []string{"nodeCredentialType: jiraApi", predefined + "httpHeaderAuth", predefined + "httpBearerAuth"} {
		_, problems := load(t, `{type: ~httpRequest, parameters: {url: "http://a", `+parameters+`}}`, n8n)
		if problems.Fatal() || strings.Contains(fmt.Sprint(problems), "will fail") {
			t.Errorf("%s: got %v", parameters, problems)
		}
	}
}

func TestAMisspeltBudgetIsRefusedEvenInAnExport(t *testing.T) {
	for _, settings := range []string{"{bugdet: {usd: 1}}", "{budget: {ust: 1}}"} {
		if _, problems := load(t, "{nodes: [{type: ~noOp}], settings: "+settings+"}", n8n); !problems.Fatal() {
			t.Errorf("%s: got %v", settings, problems)
		}
	}
}

func TestWhatN8nWouldHonourIsRefusedByName(t *testing.T) {
	for other, want := range map[string]string{
		`type: ~gmail`: "gmail",
		`type: ~code, parameters: {language: python, pythonCode: pass}`:                   "python",
		`type: ~slack, parameters: {resource: star}`:                                      "star",
		`type: ~slack, parameters: {operation: sendAndWait}`:                              "sendAndWait",
		`type: ~slack, typeVersion: 1`:                                                    "version 1",
		`type: ~httpRequest, parameters: {url: "http://a", ` + predefined + `jiraApi}`:    "jiraApi",
		`type: ~httpRequest, parameters: {url: "http://a", provideSslCertificates: true}`: "provideSslCertificates",
		`type: ~set, parameters: {assignments: {assignments: [{name: a, type: binary}]}}`: "binary",
		`type: n8n-nodes-claudecode.claudeCode, parameters: {prompt: a, sessionId: b}`:    "sessionId",
	} {
		_, problems := load(t, branching(true, other), n8n)
		if !slices.ContainsFunc(problems, func(p workflow.Problem) bool { return !p.Warning && strings.Contains(p.String(), want) }) {
			t.Errorf("%s: got %v", other, problems)
		}
	}
}

func TestANodeThatCanNeverRunBlocksNothing(t *testing.T) {
	const stray = `{nodes: [{name: Start, type: ~manualTrigger}, {name: Out, type: ~noOp}, {name: Mail, type: ~gmail}], connections: `
	if started, _ := runExport(t, stray+`{Start: {main: [[{node: Out}]]}}}`); started != "Start Out" {
		t.Errorf("got %s", started)
	}
	// With a wire from it, it may be a trigger, which n8n would honour.
	if _, problems := load(t, stray+`{Start: {main: [[{node: Out}]]}, Mail: {main: [[{node: Out}]]}}}`, n8n); !problems.Fatal() {
		t.Errorf("got %v", problems)
	}
}

func TestAServerIsToldOfAFaultyTrigger(t *testing.T) {
	plan, _ := load(t, `{type: ~webhook, parameters: {authentication: secret}}`, n8n)
	trigger := plan.Triggers()[0]
	if endpoint, err := trigger.Type.Listen("id", trigger.Node, trigger.Args); err == nil {
		t.Errorf("it listens with %v", endpoint)
	}
}

// places returns the node and the field of each problem.
func places(problems workflow.Problems) (list []string) {
	for _, p := range problems {
		list = append(list, p.Node+" "+p.Field)
	}
	return list
}

func TestNoProblemHidesAnother(t *testing.T) {
	plan, problems := load(t, `
nodes:
  - {name: Hook, type: webhook}
  - {name: Stop, type: stopAndError, parameters: {message: x}}
  - {name: Run, type: executeCommand, parameters: {command: "={{ $json.body.line }}"}}
  - {name: Alone, type: noOp}
connections: {Hook: {main: [[{node: Stop}]]}, Stop: {main: [[{node: Run}]]}}`, "")
	problems = append(problems, engine.CheckTaint([]*engine.Plan{plan}, nil)[0]...)
	got := places(problems)
	want := []string{"Stop parameters.message", "Stop parameters.errorMessage", "Alone ", "Run parameters.command"}
	if !slices.Equal(got, want) {
		t.Errorf("got %v", problems)
	}
}

// A type's checks run even when some of its parameters are wrong, so none may panic or repeat them.
func TestEveryTypeSurvivesAWrongValueInEachParameter(t *testing.T) {
	wrong := []any{nil, "x", value.Int(-1), []any{nil}, value.NewObject("x", nil)}
	for _, typ := range allTypes {
		for _, p := range typ.Params {
			for _, v := range wrong {
				_, problems := engine.Load(value.NewObject("type", typ.Name, "parameters", value.NewObject(p.Name, v)), allTypes)
				problems = slices.DeleteFunc(problems, func(p workflow.Problem) bool { return strings.Contains(p.Message, "no effect") })
				if distinct := slices.Compact(slices.Sorted(slices.Values(places(problems)))); len(distinct) < len(problems) {
					t.Errorf("%s with %s = %s reports a problem twice: %v", typ.Name, p.Name, value.JSON(v), problems)
				}
			}
		}
	}
}

func TestAnUnquotedNumberKeepsItsDigitsInATextField(t *testing.T) {
	for _, yaml := range []string{
		`{type: set, parameters: {assignments: {assignments: [{name: a, type: string, value: 1.10}]}}}`,
		`{type: ~set, typeVersion: 3.2, parameters: {fields: {values: [{name: a, stringValue: 1.10}]}}}`,
	} {
		if _, outcome := runExport(t, yaml); outcome != `[{"a":"1.10"}]` {
			t.Errorf("%s gave %s", yaml, outcome)
		}
	}
}
