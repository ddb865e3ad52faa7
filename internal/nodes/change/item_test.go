package change

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/proof"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

func object(t *testing.T, text string) *value.Object {
	t.Helper()
	o, err := value.AsObject(text)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func TestAnyErrorOfAnAgentInterruptsItsTurn(t *testing.T) {
	for item, want := range map[string]*proof.Interruption{
		`{"output": "Done.", "error_kind": null}`:     nil,
		`{"error_kind": "timeout", "error": "Late."}`: {Kind: "timeout", Message: "Late."},
		`{"error_kind": "api"}`:                       {Kind: "api"},
		`{"error": "It broke."}`:                      {Message: "It broke."},
	} {
		if diff := cmp.Diff(want, readTurn(object(t, item)).interruption); diff != "" {
			t.Errorf("%s: %s", item, diff)
		}
	}
}

func TestAnAttemptIsKeptForTheNextRound(t *testing.T) {
	after := &proof.Run{
		ExitCode: 137, Limit: "memory", Duration: 1234 * time.Millisecond,
		Output: "Killed", LogFile: "after.log", RefusedHosts: []string{"example.com:443"}, Sandbox: "standard",
	}
	failed := judgement{change: &workspace.Change{Tree: "abc"}, Attempt: proof.Attempt{
		Evidence: proof.Evidence{Changed: true, After: after}, Number: 1, Limit: 2, Cost: proof.Cost{Tokens: new(7.0)},
	}}
	w := &workspace.Workspace{Source: &workspace.Source{}, ID: "w-1"}
	call := &node.Call{State: &value.Object{}}
	outputs := route(call, []value.Item{
		{JSON: judgementFields(w, failed), From: []int{0}},
		{JSON: object(t, `{"workspace": "w-2", "feedback": null}`), From: []int{1}},
	})
	if len(outputs[0]) != 0 || len(outputs[1]) != 1 {
		t.Errorf("%d items are done and %d go back, want 0 and 1", len(outputs[0]), len(outputs[1]))
	}
	want := previousAttempt{number: 1, tree: "abc", cost: failed.Cost}
	got := readPreviousAttempt(object(t, value.JSON(call.State)), "w-1")
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(previousAttempt{})); diff != "" {
		t.Error(diff)
	}
}
