package durable_test

import (
	"testing"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/execution/journal"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// runHistory runs a removeDuplicates node on an item for each value. Its history holds five.
func (m *machine) runHistory(operation string, values []string, flags ...string) *testenv.Outcome {
	parameters := object{"operation": operation, "dedupeValue": "={{ $json.v }}", "options": object{"scope": "workflow", "historySize": 5}}
	var input []object
	for _, v := range values {
		input = append(input, object{"v": v})
	}
	workflow := testenv.JSON(object{"id": "w", "nodes": []object{newNode("Seen", "removeDuplicates", parameters)}})
	return m.Run(workflow, append(flags, "--input", testenv.JSON(input), "--output", "full")...)
}

// newAmong returns the values that the history takes for new.
func (m *machine) newAmong(values []string, flags ...string) (found string) {
	var result struct {
		Nodes map[string][][][]struct{ V string }
	}
	m.runHistory("removeItemsSeenInPreviousExecutions", values, flags...).WantCode(0).Decode(&result)
	for _, item := range result.Nodes["Seen"][0][0] {
		found += item.V
	}
	return found
}

func TestAHistoryOfFormat11KeepsItsValuesAndItsLimit(t *testing.T) {
	m := newMachine(t)
	// These are the hashes of a and b.
	const stored = `{"logic":"removeItemsWithAlreadySeenKeyValues","keys":["ypeBEsobvcr6wjGzmiPcTQ","PiPoFgA5WUoziU9lZOGxNA"]}`
	must(m.open().DB().Exec(`INSERT INTO states (workflow, key, data, updated_at) VALUES ('id:w', 'seen', $1, 0)`, stored))
	m.equal(m.newAmong([]string{"a", "c"}), "c")
	m.equal(m.newAmong([]string{"b", "d"}, "--pinned"), "d")
	m.equal(m.newAmong([]string{"b", "d"}), "d")
	m.runHistory("removeItemsSeenInPreviousExecutions", []string{"e", "f"}).WantCode(1, "4 remembered values and 2 items")
	m.equal(m.newAmong([]string{"e"}), "e")

	m.runHistory("clearDeduplicationHistory", []string{"any"}).WantCode(0)
	m.equal(m.newAmong([]string{"a", "c", "e"}), "ace")
}

func TestAStepThatIsDoneAgainDoesNotFindItsOwnValuesSeen(t *testing.T) {
	m := newMachine(t)
	s, ctx, lease := m.open(), t.Context(), newLease("e", "")
	addOwn := func(key string) (known any) {
		options := journal.Options{Store: s, Lease: lease, Segment: calmSegment{}, Dir: t.TempDir(), Redactor: &secret.Redactor{}}
		j := must(journal.Open(ctx, options))
		must(j.StepStarted(ctx, &engine.Step{Key: key}))
		m.equal(j.UpdateSeenHistory(ctx, "w", "seen", []string{"own"}, func(old *value.Object) (*value.Object, error) {
			known = old.Get("keys")
			return value.NewObject("keys", []any{"own"}), nil
		}), nil)
		lease = must(takeOver(ctx, s, "e"))
		return known
	}
	m.equal([]any{addOwn("1"), addOwn("1"), addOwn("2")}, []any{nil, nil, []any{"own"}})
}
