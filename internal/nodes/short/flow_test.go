package short_test

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/node"
)

func TestStepsRunAsTheyAreWritten(t *testing.T) {
	t.Parallel()
	for name, tt := range map[string]struct{ steps, input, wantLog, want string }{
		"a skipped step has nulls": {
			steps: `
			- {id: a, run: one, if: "false"}
			- {id: b, run: "two[{{ steps.a.stdout }}]"}
			- set: {a: "{{ steps.a }}", out: "{{ steps.a.stdout }}", b: "{{ steps.b.skipped }}"}`,
			wantLog: "two[]", want: `[{"a":{"skipped":true},"out":null,"b":false}]`,
		},
		"else": {
			steps: `
			- {if: "${{ 1 > 2 }}", steps: [{id: a, run: one}], else: [{id: b, run: two}]}
			- set: {skipped: "{{ [steps.a.skipped, steps.b.skipped] }}"}`,
			wantLog: "two", want: `[{"skipped":[true,false]}]`,
		},
		"a failed line ends the run": {
			steps: `
			- run: one
			- run: "false"
			- run: three`,
			wantLog: "one; false", want: `line 4: step "Run 2": false has failed`,
		},
		"continue_on_error": {
			steps: `
			- {id: a, run: "false", continue_on_error: true}
			- {run: "got {{ steps.a.exit_code }}", if: "!steps.a.passed"}`,
			wantLog: "false; got 1",
		},
		"on_failure runs, and the run still fails": {
			steps: `
			- steps: [{run: "false"}, {run: never}]
			  on_failure: [{run: "tell {{ error.length }}"}]
			- run: never`,
			wantLog: "false; tell 16", want: `line 3: step "Steps": false has failed`,
		},
		"a group goes on after an error": {
			steps: `
			- {id: g, continue_on_error: true, steps: [{script: "throw new Error('oops')"}, {run: never}]}
			- set: {passed: "{{ steps.g.passed }}", oops: "{{ steps.g.error.includes('oops') }}"}`,
			want: `[{"passed":false,"oops":true}]`,
		},
		"stop and fail": {
			steps: `
			- {stop: nothing to do, if: "true"}
			- fail: never`,
			want: `[{"stopped":"nothing to do"}]`,
		},
		"repeat without until": {
			steps:   `- {repeat: 3, run: "round {{ round }}"}`,
			wantLog: "round 1; round 2; round 3",
		},
		"until": {
			steps: `
			- id: loop
			  repeat: 5
			  until: steps.a.passed
			  steps: [{id: a, run: "{{ round > 1 }} after [{{ steps.a.exit_code }}]"}]
			- set: {round: "{{ steps.loop.round }}"}`,
			wantLog: "false after []; true after [1]", want: `[{"round":2}]`,
		},
		"until never holds": {
			steps:   `- {repeat: 2, until: "steps.a.stdout === 'two'", id: a, run: one}`,
			wantLog: "one; one", want: `line 3: step "Repeat": its condition is still false after round 2, which is the last`,
		},
		"a step that is skipped in this round has no result from the last": {
			steps: `
			- repeat: 2
			  steps:
			  - {id: a, run: one, if: round === 1}
			  - run: "[{{ steps.a.stdout }}]"`,
			wantLog: "one; [one]; []",
		},
		"an inner loop starts afresh": {
			steps:   `- {repeat: 2, steps: [{repeat: 2, run: "{{ round }}"}, {run: "outer {{ round }}"}]}`,
			wantLog: "1; 2; outer 1; 1; 2; outer 2",
		},
		"attempts start again at the first failure": {
			steps:   `- {attempts: 3, steps: [{run: "{{ round > 1 }}"}, {run: last}]}`,
			wantLog: "false; true; last",
		},
		"each": {
			steps: `
			- id: all
			  each: [a, b]
			  as: word
			  steps: [{id: first, run: "{{ index }}{{ word }}"}, {set: {got: "{{ steps.first.stdout }}"}}]
			- {id: none, each: [], run: never}
			- set: {all: "{{ steps.all.results }}", none: "{{ steps.none.results }}"}`,
			wantLog: "0a; 1b", want: `[{"all":[{"got":"0a"},{"got":"1b"}],"none":[]}]`,
		},
		"each within each, some at a time": {
			steps: `
			- each: "[[1, 2], [], [3]]"
			  as: row
			  concurrency: 3
			  steps: [{each: row, steps: [{stop: even, if: item === 2}, {set: {n: "{{ item * row.length }}"}}]}]`,
			want: `[{"results":[{"results":[{"n":2},{"stopped":"even"}]},{"results":[]},{"results":[{"n":3}]}]}]`,
		},
		"each goes on after a failure if it is told to": {
			steps: `
			- {id: all, each: [a, "false", c], run: "{{ item }}", continue_on_error: true}
			- set: {passed: "{{ steps.all.results.map((item) => item.passed) }}"}`,
			wantLog: "a; false; c", want: `[{"passed":[true,false,true]}]`,
		},
		"each stops at a failure, also if that is handled further out": {
			steps:   `- {steps: [{each: [a, "false", c], run: "{{ item }}"}], on_failure: [{run: tell}]}`,
			wantLog: "a; false; tell", want: `line 3: step "Steps": false has failed`,
		},
		"a node that gives several items or none": {
			steps: `
			- {id: some, uses: code, with: {jsCode: "return [{n: 1}, {n: 2}]"}}
			- {id: none, uses: code, with: {jsCode: "return []"}}
			- {id: sum, uses: aggregate, items: steps.some.items, with: {aggregate: aggregateAllItemData}}
			- run: once
			- set: {got: "{{ [steps.some.n, steps.some.items.length,
			    steps.none.n, steps.none.skipped, steps.none.items, steps.sum.data] }}"}`,
			wantLog: "once", want: `[{"got":[1,2,null,false,[],[{"n":1},{"n":2}]]}]`,
		},
		"the last node gives all its items": {
			steps: `- {uses: code, with: {jsCode: "return [{n: 1}, {n: 2}]"}}`,
			want:  `[{"n":1},{"n":2}]`,
		},
		"a script has the variables": {
			steps: `
			- {id: a, run: one}
			- each: [ab]
			  script: "const steps2 = [item.length]; return {got: [steps.a.stdout, steps.a.passed, ...steps2]}"`,
			wantLog: "one", want: `[{"results":[{"got":["one",true,2]}]}]`,
		},
		"braces": {
			steps:   `- run: "=a {{.Path}} {{ JSON.stringify({a: {b: '}}'}}) }} {{ '{{' }} b"`,
			wantLog: `=a {{.Path}} {"a":{"b":"}}"}} {{ b`,
		},
		"an expression that throws fails an n8n node too": {
			steps: `- {uses: limit, with: {maxItems: "{{ null.length }}"}}`,
			want:  `line 3: step "limit": with.maxItems: {{ null.length }}: TypeError: cannot read property 'length' of null`,
		},
		"several first items keep their own results": {
			steps: `
			- {id: a, set: {n: "{{ $itemIndex }}"}}
			- {run: odd, if: steps.a.n === 1}
			- set: {n: "{{ steps.a.n }}"}`,
			input: `[{}, {}]`, wantLog: "odd", want: `[{"n":0},{"n":1}]`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := &world{}
			got := w.outcome(t, "workspace: false\nsteps:\n"+strings.TrimPrefix(tt.steps, "\n"), cmp.Or(tt.input, "{}"))
			w.wantLog(t, tt.wantLog)
			if tt.want != "" || !strings.HasPrefix(got, "[") {
				wantEqual(t, got, tt.want)
			}
		})
	}
}

func TestParallelStepsAreAtWorkTogether(t *testing.T) {
	t.Parallel()
	// No line can end before all three have begun.
	var begun sync.WaitGroup
	begun.Add(3)
	w := &world{onRun: func(command string) {
		if command != "later" {
			begun.Done()
			begun.Wait()
		}
	}}
	wantEqual(t, w.outcome(t, `
		workspace: false
		steps:
		- parallel:
		  - {id: a, run: a}
		  - {id: b, run: b, if: "true"}
		  - steps: [{id: n, set: {n: c}}, {id: c, run: "{{ steps.n.n }}"}, {run: later}]
		  - {id: d, run: d, if: "false"}
		- set: {got: "{{ [steps.a.stdout, steps.b.stdout, steps.c.stdout, steps.d.skipped] }}"}`, "{}"), `[{"got":["a","b","c",true]}]`)
}

func TestAParallelStepThatPausesLetsTheOthersFinish(t *testing.T) {
	t.Parallel()
	types := (&world{}).types()
	isPausing := make(chan struct{})
	var cutOff error
	types.Find("run").Run = func(ctx context.Context, call *node.Call) (node.Outputs, error) {
		if call.Node.Name == "pauses" {
			close(isPausing)
			return nil, &node.Pause{Detail: "later"}
		}
		// This step has its turn again only once the other has given that up.
		call.WhileOthersRun(func() { <-isPausing })
		cutOff = ctx.Err()
		return node.PassOn(ctx, call)
	}
	plan, _ := load(t, "{workspace: false, steps: [{parallel: [{id: works, run: a}, {id: pauses, run: b}]}]}", types)
	result := plan.Run(t.Context(), options(&engine.Memory{}))
	if result.Status != engine.Paused || cutOff != nil || result.Last.Node != "works" {
		t.Errorf("the run is %s after %s, and the other step has seen %v", result.Status, result.Last.Node, cutOff)
	}
}

func TestTheFailuresOfParallelStepsBecomeOneFeedback(t *testing.T) {
	t.Parallel()
	w := &world{}
	w.outcome(t, `
		steps:
		- attempts: 2
		  steps:
		  - agent: Work.
		  - parallel: [{run: "a {{ round > 1 }}"}, {run: "b {{ round > 1 }}"}, {run: c}]`, "{}")
	if len(w.agents) != 2 {
		t.Fatal(w.log)
	}
	wantEqual(t, w.agents[1].String("follow_up"), "mend a false\n\nmend b false")
}

func TestInputsAreTyped(t *testing.T) {
	t.Parallel()
	const text = `
		inputs:
		  package: string
		  count: {type: integer, default: 2, min: 1}
		  ask: {default: true}
		  level: {choices: [low, high], required: false}
		  suffix: {default: x}
		steps: [{set: "{{ inputs }}"}]`
	for input, want := range map[string]string{
		`{"package": "a"}`: `[{"package":"a","count":2,"ask":true,"level":null,"suffix":"x"}]`,
		`{"package": 1.10, "count": "3", "ask": "false", "level": "low", "suffix": ""}`: `[{"package":"1.10","count":3,"ask":false,` +
			`"level":"low","suffix":""}]`,
		`{"pakage": "a"}`:                  "there is no input \"pakage\"; did you mean \"package\"?\ninput package: it is required",
		`{"package": "a", "ask": "maybe"}`: `input ask: expected true or false, got the text "maybe"`,
		`{"package": true}`:                `input package: expected text, got true; if that is meant, put it in quotes`,
		`{"package": "a", "count": 0}`:     `input count: expected at least 1, got 0`,
		`{"package": "a", "level": "lo"}`:  `input level: the text "lo" is not allowed; did you mean "low"?`,
		`[{"package": "a"}, {}]`:           `item 1: input package: it is required`,
	} {
		wantEqual(t, (&world{}).outcome(t, text, input), want)
	}
}

func TestATriggerGivesItsEvent(t *testing.T) {
	t.Parallel()
	const text = `
		on: {webhook: in, if: event.body.go}
		steps: [{set: {got: "{{ event.body.n }}"}}]
		outputs: {n: "{{ event.body.n + 1 }}"}`
	wantEqual(t, (&world{}).outcome(t, text, `{"go": true, "n": 1}`), `[{"n":2}]`)
	if got := (&world{}).outcome(t, text, `{"n": 1}`); !strings.HasPrefix(got, `[{"`) || strings.Contains(got, `"n":2`) {
		t.Errorf("an event that does not meet the condition gave %s", got)
	}
}

func TestAnErrorIsShownEvenIfOnFailureFailsToo(t *testing.T) {
	t.Parallel()
	w := &world{}
	got := w.outcome(t, `{steps: [{script: "throw new Error('the cause')"}], on_failure: [{run: "false"}]}`, "{}")
	wantEqual(t, got, `line 1: step "Run": false has failed`)
	if len(w.warnings) != 1 || !strings.HasPrefix(w.warnings[0], "Script: ") || !strings.Contains(w.warnings[0], "the cause") {
		t.Errorf("got the warnings %q", w.warnings)
	}
}
