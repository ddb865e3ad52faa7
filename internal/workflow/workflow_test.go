package workflow_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/testenv/random"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
	"github.com/nightherd-dev/nightherd/internal/workflow/document"
)

const twoNodes = "nodes: [{name: First, type: noOp}, {name: Second, type: noOp}]\n"

// parse reads a workflow in YAML, with its pins.
func parse(t *testing.T, text string) (*workflow.Workflow, workflow.Problems) {
	t.Helper()
	decoded, err := document.ParseYAML(text)
	if err != nil {
		t.Fatal(err)
	}
	var problems workflow.Problems
	w := workflow.Parse(decoded, &problems)
	w.Pins(&problems)
	return w, problems
}

func parseValid(t *testing.T, text string) *workflow.Workflow {
	t.Helper()
	w, problems := parse(t, text)
	if problems != nil {
		t.Fatalf("%s: %v", text, problems)
	}
	return w
}

func TestShortFormsAreWorkflows(t *testing.T) {
	for text, want := range map[string][]string{
		"type: n8n-nodes-base.set":            {"set"},
		"[{type: set}, {type: set}]":          {"set", "set#2"},
		"[{nodes: [{name: A, type: a}]}]":     {"A"},
		"nodes: [{name: 7, type: something}]": {"7"},
	} {
		w := parseValid(t, text)
		var names []string
		for _, n := range w.Nodes {
			names = append(names, n.Name)
		}
		if !slices.Equal(names, want) || !w.Listed {
			t.Errorf("%s: got %v, listed %t; want %v in listed order", text, names, w.Listed, want)
		}
	}
}

func TestConnectionsBecomeWires(t *testing.T) {
	w := parseValid(t, twoNodes+"connections: {First: {main: [null, [{node: Second, index: 1}]], ai_tool: [[{node: Second}]]}}")
	first, second := w.Nodes[0], w.Nodes[1]
	want := [][]workflow.Wire{nil, {{To: second, Input: 1}}}
	if !slices.EqualFunc(first.Wires, want, slices.Equal) || !slices.Equal(first.Serves, []*workflow.Node{second}) || w.Listed {
		t.Errorf("got %+v, listed %t", first, w.Listed)
	}
}

func TestRetriesStayWithinTheBoundsOfN8n(t *testing.T) {
	for _, c := range []struct {
		settings string
		tries    int
		between  time.Duration
	}{
		{"maxTries: 4", 1, time.Second},
		{"retryOnFail: true", 3, time.Second},
		{"retryOnFail: 'true', maxTries: '1', waitBetweenTries: -5", 2, 0},
		{"retryOnFail: true, maxTries: 99, waitBetweenTries: 60000", 5, 5 * time.Second},
	} {
		n := parseValid(t, "{type: a, "+c.settings+"}").Nodes[0]
		if n.Tries != c.tries || n.BetweenTries != c.between {
			t.Errorf("%s: got %d tries %v apart, want %d and %v", c.settings, n.Tries, n.BetweenTries, c.tries, c.between)
		}
	}
}

func TestASubWorkflowInheritsSettingsOnlyIfItHasNone(t *testing.T) {
	caller := parseValid(t, twoNodes+"settings: {executionOrder: v1, timezone: Asia/Tokyo}")
	if w := parseValid(t, twoNodes).Under(caller); !w.DepthFirst || w.Zone.String() != "Asia/Tokyo" {
		t.Errorf("without settings: got %+v", w)
	}
	if w := parseValid(t, twoNodes+"settings: {timezone: DEFAULT}").Under(caller); w.DepthFirst || w.Zone != time.UTC {
		t.Errorf("with settings: got %+v", w)
	}
}

func TestPinsMayBeWrappedOrBare(t *testing.T) {
	w := parseValid(t, twoNodes+"pinData: {First: [{json: {a: 1}}, {a: 2}], Second: {a: 3}}")
	pins := w.Pins(&workflow.Problems{})
	got := value.JSON(value.Bare(slices.Concat(pins["First"], pins["Second"])))
	if want := `[{"a":1},{"a":2},{"a":3}]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAProblemNamesItsPlace(t *testing.T) {
	for _, c := range []struct {
		text, want string
		warning    bool
	}{
		{text: "", want: "the file is empty"},
		{text: "[{nodes: []}, {nodes: []}]", want: "the file holds 2 workflows"},
		{text: "[{type: a, name: A}, {type: b, name: A}]", want: `node "A": name: another node has this name`},
		{text: "{type: a, disabledd: true}", want: `node "a": disabledd: unknown field; did you mean "disabled"?`},
		{text: "{type: a, command: ls}", want: `node "a": command: unknown field; a node's own settings go under "parameters"`},
		{text: "{type: a, runsOn: [gpu, 'a b']}", want: `node "a": runsOn: expected a label`},
		{text: "{type: a, position: [1, x]}", want: `node "a": position: expected two numbers`},
		{text: "{type: a, credentials: {t: {id: 1}}}", want: `node "a": credentials.t: expected {"name"`},
		{text: twoNodes + "conections: {}", want: `conections: unknown field; did you mean "connections"?`},
		{text: twoNodes + "novelty: 1", want: "novelty: unknown field; it has no effect", warning: true},
		{text: twoNodes + "connections: {Frist: {}}", want: `connections.Frist: there is no node named "Frist"; did you mean "First"?`},
		{text: twoNodes + "connections: {First: {main: [{node: Second}]}}", want: "connections.First.main[0]: expected a list of targets"},
		{text: twoNodes + "connections: {First: {main: [[{node: X}]]}}", want: "connections.First.main[0][0].node: there is no node"},
		{text: twoNodes + "settings: {timezone: Local}", want: "settings.timezone: unknown time zone"},
		{text: twoNodes + "settings: {budget: {usd: 0}}", want: "settings.budget.usd: expected a number from"},
		{text: twoNodes + "settings: {concurrency: {limit: 1.5}}", want: "settings.concurrency.limit: expected a whole number"},
		{text: twoNodes + "pinData: {Frist: []}", want: `pinData.Frist: there is no such node; did you mean "First"?`},
		{text: twoNodes + "pinData: {Deleted: []}", want: "pinData.Deleted: there is no such node", warning: true},
		{text: twoNodes + "pinData: {First: [1]}", want: "pinData.First[0]: expected an item"},
	} {
		_, problems := parse(t, c.text)
		if len(problems) != 1 || !strings.HasPrefix(problems[0].String(), c.want) || problems.Fatal() == c.warning {
			t.Errorf("%s:\n got %v, fatal %t\nwant %s", c.text, problems, problems.Fatal(), c.want)
		}
	}
}

// Whatever value stands in a workflow, parsing does not panic, and a workflow with no nodes is refused.
func TestAnyValueInAnyPlaceIsReadOrRefused(t *testing.T) {
	places := []string{
		"nodes", "nodes[0]", "nodes[0].position", "nodes[0].credentials", "nodes[0].runsOn", "nodes[0].maxTries",
		"connections", "connections.First", "connections.First.main", "connections.First.main[0][0]", "connections.First.ai_tool",
		"settings", "settings.budget.usd", "settings.concurrency", "settings.timezone", "pinData", "pinData.First",
	}
	r := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		root := value.NewObject("nodes", []any{value.NewObject("name", "First", "type", "noOp")})
		value.ParsePath(places[r.IntN(len(places))]).Set(root, random.Value(r, 3))
		var problems workflow.Problems
		w := workflow.Parse(root, &problems)
		w.Pins(&problems)
		if len(w.Nodes) == 0 && !problems.Fatal() || w.Zone == nil {
			t.Fatalf("%s gave %+v", value.JSON(root), w)
		}
	}
}
