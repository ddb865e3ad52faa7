package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func TestTheTwoOrdersOfExecution(t *testing.T) {
	const connections = `"Start": {"main": [[{"node": "A"}, {"node": "B"}]]}, "A": {"main": [[{"node": "C"}]]}`
	for order, want := range map[string][]string{"v1": {"A:a", "C:c", "B:b"}, "v0": {"A:a", "B:b", "C:c"}} {
		r := &rig{t: t}
		r.run(graph(order, connections, start, step("A", "shell", "a"), step("B", "shell", "b"), step("C", "shell", "c")))
		r.wantRan(want...)
	}
}

func TestAJoinRunsOnceWithBothInputs(t *testing.T) {
	const connections = `"Start": {"main": [[{"node": "A"}, {"node": "B"}]]},
		"A": {"main": [[{"node": "Join", "index": 1}]]}, "B": {"main": [[{"node": "Join"}]]}`
	result := (&rig{t: t}).run(graph("v1", connections,
		start, step("A", "shell", "a"), step("B", "shell", "b"), `{"name": "Join", "type": "merge"}`))
	if got, want := value.JSON(value.Bare(result.Items)), `[{"text":"b"},{"text":"a"}]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAFailureRunsTheErrorWorkflow(t *testing.T) {
	const connections = `"Start": {"main": [[{"node": "A"}]]}, "Failed": {"main": [[{"node": "Tell"}]]}`
	r := &rig{t: t}
	result := r.run(graph("v1", connections,
		start, step("A", "shell", "{{ $json.missing }}"),
		`{"name": "Failed", "type": "errorTrigger"}`, step("Tell", "prompt", "{{ $json.execution.error.node.name }}")))
	r.wantRan("Tell:A")
	if result.Status != engine.Error {
		t.Errorf("got %+v", result)
	}
}

func TestAResumedExecutionRepeatsNoStepAndFindsItsAncestors(t *testing.T) {
	r := &rig{t: t, files: map[string]string{"sub": chain(start, step("Inner", "shell", "in"), step("Gate", "gate", "on"))}}
	workflow := chain(
		step("First", "shell", "first"), `{"type": "noOp"}`, callSub("stopWorkflow"),
		step("Last", "shell", "{{ $('First').item.json.text }} {{ $json.text }}"),
	)
	if result := r.run(workflow); result.Status != engine.Paused {
		t.Fatalf("got %+v", result)
	}
	r.open = true
	if result := r.run(workflow); result.Status != engine.Success {
		t.Fatalf("got %+v", result)
	}
	r.wantRan("First:first", "Inner:in", "Gate:on", "Last:first on")
}

func TestAResumeIsRefusedIfTheWorkflowHasChanged(t *testing.T) {
	r := &rig{t: t}
	r.run(chain(step("Old", "shell", "a"), step("Gate", "gate", "")))
	if result := r.run(chain(step("New", "shell", "a"))); !strings.Contains(result.Error, `the journal has node "Old" in its place`) {
		t.Errorf("got %+v", result)
	}
}

func TestADamagedRecordIsRefused(t *testing.T) {
	for _, text := range []string{
		`{"key": "2", "sources": [{"key": "1"}]}`,
		`{"key": "2", "outputs": [[0]]}`,
		`{"key": "2", "outputs": [[{"json": {}, "marks": 0}]]}`,
		`{"key": "2", "outputs": [[{}]]}`,
	} {
		record, _ := value.AsObject(text)
		if _, err := engine.Restore(record, nil); fmt.Sprint(err) != "the record of step 2 is damaged" {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
