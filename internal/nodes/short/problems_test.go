package short_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/nodes"
	"github.com/nightherd-dev/nightherd/internal/nodes/short"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
	"github.com/nightherd-dev/nightherd/internal/workflow/document"
)

func describe(problems workflow.Problems) string {
	var lines []string
	for _, p := range problems {
		lines = append(lines, p.String())
	}
	return strings.Join(lines, "\n")
}

func TestAMistakeIsReportedOnceWithItsLineAndStep(t *testing.T) {
	t.Parallel()
	types := nodes.All(nodes.Services{})
	const check = "- {id: check, verify: make}\n"
	const plan = "- {id: p, agent: Plan., returns: {file: {name: string}}}\n"
	// The steps begin on line 3.
	for steps, want := range map[string]string{
		"- run: echo {{ inputs.pakage }}":   `line 3: step "Run": run: there is no input "pakage"; did you mean "package"?`,
		"- run: echo {{ input.package }}":   `line 3: step "Run": run: unknown name "input"; did you mean "inputs"?`,
		"- run: echo {{ package }}":         `line 3: step "Run": run: unknown name "package"; did you mean "inputs.package"?`,
		"- run: echo ${{ inputs.package }}": `line 3: step "Run": run: write {{ inputs.package }} without the $ before it`,
		"- run: echo {{ inputs.package }":   `line 3: step "Run": run: an expression begins with {{ and has no }} to end it`,
		"- run: echo {{ round }}":           "line 3: step \"Run\": run: `round` can be read only within `repeat` and `attempts`",
		"- rnu: make":                       `line 3: step "Step": rnu: unknown key; did you mean "run"?`,
		"- run: make\n  timeout: 5":         `line 4: step "Run": timeout: unknown key; did you mean "timeout_seconds"?`,
		"- run: make\n  timeout_seconds: x": `line 4: step "Run": timeout_seconds: expected a number, got the text "x"`,
		"- run: make\n  agent: Go.":         "line 4: step \"Run\": agent: a step does one thing, and this one has `run` already",
		"- agent:":                          `line 3: step "Agent": agent: it is required`,
		"- {agent: Go., cli: clade}":        `line 3: step "Agent": cli: the text "clade" is not allowed; did you mean "claude"?`,
		"- {agent: Go., cli: [clade]}":      `line 3: step "Agent": cli: there is no agent "clade"; did you mean "claude"?`,
		"- {run: a, if: 1 +}":               `line 3: step "Run": if: {{ 1 + }}: invalid syntax`,
		"- {id: my-step, run: a}":           `line 3: step "my-step": id: an id has only letters, digits and _`,
		"- make":                            `line 2: steps: step 1 is the text "make"; expected a step`,
		"- publish: Done":                   `line 3: step "Publish": publish: it publishes only a change that has passed`,
		"- uses: slak":                      `line 3: step "slak": uses: unknown node type "slak"; did you mean "slack"?`,
		"- {fail: a}\n- {run: b}":           `line 4: step "Run": it can never run`,
		"- {repeat: 0, run: a}":             `line 3: step "Repeat": repeat: expected a number from 1 to 1000, got 0`,
		"- {attempts: 2, agent: Go.}":       `line 3: step "Attempts": attempts: none of its steps can ask for another attempt`,
		"- {until: x, steps: [{run: a}]}":   "line 3: step \"Steps\": until: it needs `repeat`",

		"- {run: a, if: inputs.package = 'a'}":   `line 3: step "Run": if: = assigns a value; to compare, write ==`,
		"- {agent: claude, prompt: Go.}":         "line 3: step \"Agent\": prompt: the prompt is the value of `agent`",
		"- agent: Fix ${{ inputs.package }}.":    `line 3: step "Agent": agent: the $ before {{ inputs.package }} stays in the text`,
		"- approve: true":                        `line 3: step "Approve": approve: expected a question, got true`,
		"- verify: yes":                          `line 3: step "Verify": verify: "yes" would be run as a shell line`,
		check + "- publish: true":                `line 4: step "Publish": publish: expected the title of the commit, got true`,
		check + "- {run: a, if: '!steps.check'}": `line 4: step "Run": if: steps.check is the step's whole result`,

		plan + "- run: a {{ steps.p.structured.fil }}":               `line 4: step "Run": run: steps.p.structured has no field "fil"`,
		plan + "- agent: '{{ steps.p.structured.file.nam }}'":        `line 4: step "Agent": agent: steps.p.structured.file has no field "nam"`,
		plan + "- agent: '{{ steps.p.file }}'":                       `line 4: step "Agent": agent: steps.p has no field "file"; did you mean "st`,
		"- {id: p, agent: Go.}\n- agent: '{{ steps.p.structured }}'": "line 4: step \"Agent\": agent: \"p\" has no `returns`",

		"- {id: a, run: a}\n- {id: a, run: b}":                  `line 4: step "a": id: another step has the id "a"`,
		"- uses: n8n-nodes-base.limit\n  with:\n    maxItem: 1": `line 5: step "limit": with.maxItem: unknown parameter`,
		check + "- {run: a, if: steps.chek.passed}":             `line 4: step "Run": if: no step has the id "chek"; did you mean "check"?`,
		check + "- {run: a, if: steps.check.passd}":             `line 4: step "Run": if: steps.check has no field "passd"; did`,
		check + "- {run: a, if: '!steps.check.passed'}":         `line 4: step "Run": if: if "check" fails, the run does not get here`,
		"- {run: a, if: steps.check.passed}\n" + check:          `line 3: step "Run": if: "check" has not run by then`,
		"- agent: Go.\n- verify: make {{ inputs.pakage }}":      `line 4: step "Verify": verify: there is no input "pakage"`,
		"- {run: a, from_inputs: [tiemout_seconds]}":            `line 3: step "Run": from_inputs: there is no parameter "tiemout_seconds"`,

		"- {each: [1], steps: [{id: a, run: a}]}\n- run: '{{ steps.a.stdout }}'": `line 4: step "Run": run: "a" runs for each element`,
		"- parallel: [{id: a, run: a}, {run: 'b {{ steps.a.stdout }}'}]":         `line 3: step "Run": run: "a" runs at the same time`,
		"- parallel: [{run: a}, {verify: b}]":                                    `line 3: step "Verify": verify: the files may change`,

		"- run: a\nworkspace:\n  copis: 2": `line 5: step "Workspace": copis: unknown key; did you mean "copies"?`,
		"- run: a\noutput: {}":             `line 4: output: unknown key; did you mean "outputs"?`,
		"- run: a\non: {webhook: in}":      `line 4: step "Webhook": the input "package" has no default, so this trigger must give it`,

		"- run: a\non:\n  inputs: {package: a}\n  schedule: 61 * * * *": `line 6: step "Schedule": schedule: `,
	} {
		_, problems := load(t, "inputs: {package: string}\nsteps:\n"+steps, types)
		if len(problems) != 1 || !strings.HasPrefix(problems[0].String(), want) {
			t.Errorf("for\n%s\ngot\n%s\nwant\n%s", steps, describe(problems), want)
		}
	}
}

func TestInputsThatWouldBeMisreadAreRefused(t *testing.T) {
	t.Parallel()
	_, problems := load(t, `
		inputs:
		  ask: {default: no}
		  language: {type: string, default: no}
		  dry-run: boolean
		steps:
		- {run: a, if: "inputs['dry-run'] && inputs.dry-0"}`, nodes.All(nodes.Services{}))
	wantEqual(t, describe(problems), "line 2: inputs.ask.default: \"no\" is text, and any text counts as true; write false, or add "+
		"`type: string`\nline 6: step \"Run\": if: there is no input \"dry\"; for a name with a hyphen, write inputs['dry-run']")
}

func TestAllMistakesAreReportedTogetherInTheOrderOfTheFile(t *testing.T) {
	t.Parallel()
	_, problems := load(t, `
		inputs:
		  count: {type: integer, default: many}
		  size:
		    type: strng
		steps:
		- {run: a, sandbox: none}
		- run: "{{ steps.b.stdout }}"`, nodes.All(nodes.Services{}))
	var places []string
	for _, p := range problems {
		places = append(places, workflow.Problem{Line: p.Line, Field: p.Field}.String())
	}
	wantEqual(t, strings.Join(places, "|"), "line 2: inputs.count.default: |line 4: inputs.size.type: |line 6: sandbox: |line 7: run: ")
}

func TestTaintFollowsEachFieldOfEachStep(t *testing.T) {
	t.Parallel()
	types := nodes.All(nodes.Services{})
	const opening = `
		on: {webhook: in, inputs: {theirs: "{{ event.body.x }}"}}
		inputs: {ours: {default: make}, theirs: {default: ""}}
		steps:
		- {id: a, agent: "{{ inputs.theirs }}"}
		- {id: mixed, set: {ours: "{{ inputs.ours }}", theirs: "{{ steps.a.output }}"}}
		- {id: clean, script: "return {x: inputs.ours}"}
		- {id: dirty, script: "return {x: inputs.theirs}"}
		- {id: listed, each: [1], set: {x: "{{ inputs.ours }}"}}
		`
	for expression, isUntrusted := range map[string]bool{
		"inputs.ours": false, "steps.mixed.ours": false, "steps.a.exit_code": false, "steps.a.skipped": false, "steps.clean.x": false,
		"item": false, "index": false, "round": false, "'the steps and inputs of an event'": false, "steps.listed.results[0].x": false,

		"inputs.theirs": true, "steps.mixed.theirs": true, "steps.a.output": true, "event.body": true, "steps.dirty.x": true,
		"inputs['the' + 'irs']": true, "steps.mixed.toJsonString()": true, "word": true,
	} {
		plan, problems := load(t, opening+`
			- each: "[steps.a.output]"
			  as: word
			  steps: [{each: "[inputs.ours]", steps: [{repeat: 2, steps: [{run: "sh -c {{ `+expression+` }}"}, {agent: Go.}]}]}]`, types)
		if problems != nil {
			t.Fatal(problems)
		}
		if refusals := engine.CheckTaint([]*engine.Plan{plan}, nil)[0]; refusals.Fatal() != isUntrusted {
			t.Errorf("%s: got %v", expression, refusals)
		}
	}
}

func TestARunRefusesUntrustedDataAsAScriptAndOnlyThat(t *testing.T) {
	t.Parallel()
	w := &world{}
	got := w.outcome(t, `
		steps:
		- {id: a, agent: Go.}
		- {id: mixed, set: {ours: make, theirs: "{{ steps.a.output }}"}}
		- {each: [ls, pwd], steps: [{run: "sh -c {{ item }} {{ steps.mixed.theirs.length }}"}, {agent: Go.}]}
		- run: sh -c {{ steps.mixed.ours }}
		- {run: "sh -c {{ steps.mixed.theirs }}", continue_on_error: true}`, "{}")
	w.wantLog(t, "workspace .; agent; sh -c ls 8; agent; sh -c pwd 8; agent; sh -c make")
	if !strings.HasPrefix(got, `line 6: step "Run 3": run: untrusted data cannot be a command`) {
		t.Errorf("got %s", got)
	}
}

// Whatever is put in the place of a value, the compiler and the engine's loader must not panic.
func TestNoDocumentBreaksTheCompiler(t *testing.T) {
	t.Parallel()
	types := nodes.All(nodes.Services{})
	original, err := document.ParseYAML(strings.ReplaceAll(upgrade+`
		  - {each: [1], as: n, concurrency: 2, workspace: {copies: 2}, steps: [{verify: true}, {best: true}, {review: a, cli: [codex]}]}
		  - {parallel: [{uses: limit, items: [], with: {}}, {workflow: a, inputs: {}}], on_failure: [{fail: a}], if: a, else: [{stop: a}]}
		  - {attempts: 2, steps: [{agent: a, conversation: a, returns: {a: [string]}}, {script: a}, {run: a, from_inputs: [env]}]}
		  - set: {}
		on: [{schedule: a, inputs: {}}, {webhook: a, steps: [{run: a}]}, {uses: a}]
		on_failure: [{run: a}]
		outputs: {}`, "\t", ""))
	if err != nil {
		t.Fatal(err)
	}
	replacements := []any{nil, true, false, "", "{{", "{{ steps }}", value.Int(-1), []any{}, []any{nil}, &value.Object{}}
	r := rand.New(rand.NewPCG(1, 2))
	var mutate func(v any) any
	mutate = func(v any) any {
		if r.IntN(25) == 0 {
			return replacements[r.IntN(len(replacements))]
		}
		switch v := v.(type) {
		case []any:
			return value.List(v, mutate)
		case *value.Object:
			changed := &value.Object{}
			for key, member := range v.All() {
				if r.IntN(25) > 0 {
					changed.Set(key, mutate(member))
				}
			}
			return changed
		}
		return v
	}
	for range 200 {
		graph, _ := short.Compile(mutate(original), types)
		engine.Load(graph, types)
	}
}
