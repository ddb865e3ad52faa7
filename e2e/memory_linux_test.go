package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

// newCappedHost returns a host on which nightherd dies if it takes more than 500 MB, or 30 s of CPU time.
// Its executions then have 95 MiB together.
func newCappedHost(t *testing.T) *testenv.Host {
	h := newHost(t)
	h.Wrapper = []string{"prlimit", "--data=500000000", "--cpu=30"}
	return h
}

const doublingCycle = `
nodes:
  - {name: Start, type: manualTrigger}
  - {name: Again, type: noOp, onError: continueRegularOutput}
  - {name: Twice, type: merge, onError: continueRegularOutput}
connections:
  Start: {main: [[{node: Again}]]}
  Again: {main: [[{node: Twice, index: 0}, {node: Twice, index: 1}]]}
  Twice: {main: [[{node: Again}]]}
`

func numbered(count int) string {
	return code(fmt.Sprintf("return Array.from({length: %d}, (_, i) => ({i}))", count))
}

func TestARunawayFailsBeforeItsProcessDoes(t *testing.T) {
	t.Parallel()
	const bothToItself = `{"A": {"main": [[{"node": "B"}, {"node": "B", "index": 1}]]}}`
	pairs := func(parameters object) string {
		items := step("code", object{"jsCode": "return Array.from({length: 900}, () => ({k: 1, text: 'x'.repeat(900)}))"}, "name", "A")
		return fmt.Sprintf(`{"nodes": [%s, %s], "connections": %s}`, items, step("merge", parameters, "name", "B"), bothToItself)
	}
	const wide = "return {list: Array(20000).fill(0), ...Array(20000).fill(0)}"
	split := step("splitOut", object{"fieldToSplitOut": "list", "include": "allOtherFields"})
	const large = "={{ 'x'.repeat(2e6) }}"
	for name, workflow := range map[string]string{
		"a cycle that doubles its items": doublingCycle,
		"a cycle that doubles one item": `
nodes:
  - {name: Start, type: manualTrigger}
  - {name: Nest, type: set, parameters: {assignments: {assignments: [{name: a, value: "={{ $json }}"}, {name: b, value: "={{ $json }}"}]}}}
connections: {Start: {main: [[{node: Nest}]]}, Nest: {main: [[{node: Nest}]]}}`,
		"a field named by a large number": chain(numbered(2000), set(false, "=byId.{{ $json.i + 90000 }}", "x")),
		"every item with every other":     pairs(object{"mode": "combine", "combineBy": "combineAll"}),
		"items that all match":            pairs(object{"mode": "combine", "combineBy": "combineByFields", "fieldsToMatchString": "k"}),
		"a wide item, split":              chain(code(wide), split),
		"code for each item": chain(numbered(1000),
			step("code", object{"mode": "runOnceForEachItem", "jsCode": "return {text: 'x'.repeat(2e6)}"})),
		"the parameters of commands": chain(numbered(1000), step("cliExecute", object{"command": "true", "args": []string{large}})),
		"a text of many texts":       chain(set(false, "a", large), set(false, "b", "="+strings.Repeat("{{ $json.a }}", 1000))),
	} {
		t.Run(name, func(t *testing.T) {
			h := newCappedHost(t)
			h.Write(h.State+"/config.yaml", "memory: {executionMB: 16}")
			h.Run(workflow).WantCode(1, "more than its limit of 16 MiB (memory.executionMB)")
		})
	}
}

func TestTheDefaultLimitsFitTheMemoryThatThereIs(t *testing.T) {
	h := newCappedHost(t)
	h.Run(doublingCycle).WantCode(1, "95 MiB (memory.totalMB)")
}

func TestAliasesOfALongTextAreRefused(t *testing.T) {
	h := newCappedHost(t)
	lines := []string{"nodes:", "- type: set", "  parameters:", "    mode: raw", "    jsonOutput:"}
	lines = append(lines, "      a0: &a0 "+strings.Repeat("x", 100_000))
	for level := 1; level <= 5; level++ {
		aliases := strings.Repeat(fmt.Sprintf("*a%d,", level-1), 9)
		lines = append(lines, fmt.Sprintf("      a%d: &a%[1]d [%s]", level, aliases))
	}
	h.Nightherd("run", h.Write("aliases.yaml", strings.Join(lines, "\n"))).WantCode(2, "aliases.yaml", "alias")
}

func TestASubWorkflowThatCallsItselfForEachItemStopsAtItsFirstLimit(t *testing.T) {
	h := newCappedHost(t)
	for _, carryOn := range []string{"}, onError: continueRegularOutput", ", options: {waitForSubWorkflow: false}}"} {
		self := h.Write("self.yaml", `
nodes:
  - {type: executeWorkflowTrigger, parameters: {inputSource: passthrough}}
  - {type: code, parameters: {jsCode: "return [{}, {}, {}]"}}
  - {type: executeWorkflow, parameters: {source: localFile, workflowPath: self.yaml, mode: each`+carryOn+`}`)
		h.Nightherd("run", self).WantCode(1, "sub-workflows nest more than 50 deep")
	}
}

func TestManyLargeBodiesAtOnceAllSucceed(t *testing.T) {
	h := newCappedHost(t)
	h.Write("flows/in.yaml", `
nodes:
  - {type: webhook, parameters: {httpMethod: POST, path: in, responseMode: lastNode}}
  - {type: set, parameters: {assignments: {assignments: [{name: last, value: "={{ $json.body[399999] }}"}]}}}`)
	s := h.StartServer("--workflows", "flows")
	// No JSON takes more memory for its length.
	body := "[" + strings.Repeat("{},", 399_999) + "7]"
	var requests sync.WaitGroup
	for range 16 {
		requests.Go(func() {
			reply := s.Send(http.MethodPost, "/webhook/in", body, "Content-Type", "application/json")
			if reply.Body != `{"last":7}` {
				t.Errorf("got %+v", reply)
			}
		})
	}
	requests.Wait()
	if t.Failed() {
		t.Logf("%.3000s", s.Log())
	}
}

func TestLargeDataInManyExecutionsAtOnceLeavesTheServerUp(t *testing.T) {
	const elements, noRoom = 1_500_000, "(memory.totalMB)"
	dense := "[[" + strings.Repeat("{},", elements) + "{}]]"
	shop := newHost(t).Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/json":
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, dense)
		case "/page":
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `[%s{"page": %q}]`, strings.Repeat("{},", 50_000), r.URL.RawQuery)
		default:
			fmt.Fprint(w, strings.Repeat("x", 40<<20))
		}
	}))
	asFile := object{"response": object{"response": object{"responseFormat": "file"}}}
	const readAndCatch = "try { await this.helpers.getBinaryDataBuffer(0, 'data') } catch {} return {}"
	byPage := object{"parameters": object{"parameters": []object{{"name": "page", "value": "={{ $pageCount }}"}}}}
	paged := object{"pagination": object{"pagination": byPage}}
	shell := func(line, format string) string {
		return step("cliExecute", object{"command": line, "shell": true, "outputFormat": format})
	}
	for name, c := range map[string]struct {
		steps []string
		// logged is what the server says of an execution that has failed, if any is to.
		logged string
	}{
		"JSON in a response": {[]string{step("httpRequest", object{"url": shop + "/json"})}, noRoom},
		"pages without end":  {[]string{step("httpRequest", object{"url": shop + "/page", "options": paged})}, noRoom},
		"text in a response": {[]string{step("httpRequest", object{"url": shop})}, noRoom},
		"JSON from a command": {
			[]string{shell(fmt.Sprintf(`echo [[; yes {}, | head -n %d | tr -d '\n'; echo {}]]`, elements), "json")}, "output is only in",
		},
		"bytes that JSON escapes": {[]string{shell("head -c 5000000 /dev/zero", "text")}, ""},
		"JSON from a script":      {[]string{code("return {list: Array(4500).fill(Array(1000).fill(0))}")}, noRoom},
		"JSON in a parameter": {
			[]string{step("set", object{"mode": "raw", "jsonOutput": `={{ '{"a": [' + '{},'.repeat(15e5) + '1] }' }}`})}, noRoom,
		},
		"a file in a script": {
			[]string{step("httpRequest", object{"url": shop, "options": asFile}), code(readAndCatch)},
			noRoom,
		},
		"HTML":          {[]string{step("markdown", object{"html": "={{ '<b>a</b>'.repeat(7e5) }}"})}, noRoom},
		"printed lines": {[]string{code("for (let i = 0; i < 60; i++) console.log('x'.repeat(9e5)); return {}")}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			h := newCappedHost(t)
			hook := step("webhook", object{"httpMethod": "POST", "path": "in", "responseMode": "lastNode"})
			h.Write("flows/in.json", chain(slices.Concat([]string{hook}, c.steps, []string{set(false, "done", "yes")})...))
			s := h.StartServer("--workflows", "flows")
			var requests sync.WaitGroup
			for range 6 {
				requests.Go(func() { s.Send(http.MethodPost, "/webhook/in", "{}") })
			}
			requests.Wait()
			s.Send(http.MethodGet, "/readyz", "").Want(http.StatusOK)
			s.AwaitLog(c.logged)
		})
	}
}

func TestManyHungryScriptsAtOnceFailAlone(t *testing.T) {
	h := newCappedHost(t)
	hook := func(path string) string {
		return step("webhook", object{"httpMethod": "POST", "path": path, "responseMode": "lastNode"})
	}
	const hold = "const kept = new Uint8Array(6e7).fill(1); await new Promise((go) => setTimeout(go, 1000)); return {size: kept.length}"
	h.Write("flows/hungry.json", chain(hook("hungry"), code(hold)))
	h.Write("flows/modest.json", chain(hook("modest"), code("return {sum: 1 + 2}")))
	s := h.StartServer("--workflows", "flows")
	var requests sync.WaitGroup
	for range 16 {
		requests.Go(func() { s.Send(http.MethodPost, "/webhook/hungry", "{}") })
		requests.Go(func() {
			if reply := s.Send(http.MethodPost, "/webhook/modest", "{}"); reply.Body != `{"sum":3}` {
				t.Errorf("the modest workflow gave %+v", reply)
			}
		})
	}
	requests.Wait()
	s.AwaitLog("the JavaScript of all running executions would take more than its limit of 143 MiB")
	s.Send(http.MethodPost, "/webhook/hungry", "{}").Want(http.StatusOK, "60000000")
}

// Each of these takes a second or two, and would pass its limit on CPU time if its time were quadratic.
func TestWorkGrowsOnlyAsFastAsTheData(t *testing.T) {
	t.Parallel()
	const inner = `{"nodes": [{"type": "executeWorkflowTrigger", "parameters": {"inputSource": "passthrough"}},
		{"type": "aggregate", "parameters": {"aggregate": "aggregateAllItemData"}},
		{"type": "splitOut", "parameters": {"fieldToSplitOut": "data"}}]}`
	for name, workflow := range map[string]string{
		"the first item in a loop": `
nodes:
  - {name: All, type: code, parameters: {jsCode: "return Array.from({length: 20000}, (_, i) => ({i}))"}}
  - {name: Loop, type: splitInBatches, parameters: {batchSize: 10}}
  - {name: Read, type: set, executeOnce: true, parameters: {mode: raw, jsonOutput: "={{ $('All').first().json }}"}}
  - {name: End, type: limit}
connections: {All: {main: [[{node: Loop}]]}, Loop: {main: [[{node: End}], [{node: Read}]]}, Read: {main: [[{node: Loop}]]}}`,
		"an ancestor in a cycle": `
nodes:
  - {name: Start, type: code, parameters: {jsCode: "return {passes: 10000}"}}
  - name: Again
    type: filter
    parameters:
      conditions:
        conditions: [{leftValue: "={{ $runIndex < $('Start').item.json.passes }}", operator: {type: boolean, operation: "true"}}]
  - {name: Pass, type: noOp}
connections: {Start: {main: [[{node: Again}]]}, Again: {main: [[{node: Pass}]]}, Pass: {main: [[{node: Again}]]}}`,
		"static data that grows": `
nodes:
  - {name: All, type: code, parameters: {jsCode: "return Array.from({length: 1000}, (_, i) => ({i}))"}}
  - {name: Loop, type: splitInBatches, parameters: {batchSize: 1}}
  - name: Add
    type: code
    parameters: {jsCode: "($getWorkflowStaticData('global').list ??= []).push('x'.repeat(2000)); return {}"}
connections: {All: {main: [[{node: Loop}]]}, Loop: {main: [[], [{node: Add}]]}, Add: {main: [[{node: Loop}]]}}`,
		"a long history of seen values in a loop": `
nodes:
  - {name: Many, type: code, parameters: {jsCode: "return Array.from({length: 30000}, (_, i) => ({i}))"}}
  - name: Old
    type: removeDuplicates
    parameters: &seen
      {operation: removeItemsSeenInPreviousExecutions, dedupeValue: "={{ $json.i }}", options: {scope: workflow, historySize: 50000}}
  - {name: Few, type: limit, parameters: {maxItems: 1000}}
  - {name: Loop, type: splitInBatches, parameters: {batchSize: 1}}
  - {name: New, type: removeDuplicates, parameters: *seen}
connections:
  Many: {main: [[{node: Old}]]}
  Old: {main: [[{node: Few}]]}
  Few: {main: [[{node: Loop}]]}
  Loop: {main: [[], [{node: New}]]}
  New: {main: [[], [{node: Loop}]]}`,
		"a list within its own each": `
steps:
  - {id: all, script: "return {list: Array.from({length: 3000}, (_, i) => ({i, text: 'x'.repeat(100)}))}"}
  - each: steps.all.list
    steps: [{set: {last: "{{ steps.all.list.length - 1 === index }}"}}]`,
		"a list in a script of its own each": `
steps:
  - {id: all, script: "return {list: Array.from({length: 500}, (_, i) => ({i, text: 'x'.repeat(2000)}))}"}
  - each: steps.all.list
    steps: [{script: "return {before: steps.all.list[index - 1]?.i}"}]`,
		"items that all descend from all": chain(
			numbered(10_000), step("executeWorkflow", object{"source": "parameter", "workflowJson": inner}), step("limit", object{})),
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t)
			h.Wrapper = []string{"prlimit", "--data=500000000", "--cpu=15"}
			h.Run(workflow).WantCode(0)
		})
	}
}
