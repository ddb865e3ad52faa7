package web

import (
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// viewOf returns an execution with a step for each line, which has a node's type and then its items as JSON.
func viewOf(t *testing.T, lines ...string) *executionView {
	t.Helper()
	e := &executionView{
		Execution:      execution.Execution{ID: "id", Status: execution.Success},
		workflow:       &workflow.Workflow{},
		reportsSandbox: func(nodeType string) bool { return nodeType == "agent" || nodeType == "verify" },
	}
	for _, line := range lines {
		nodeType, text, _ := strings.Cut(line, " ")
		list, err := value.Parse("[" + text + "]")
		if err != nil {
			t.Fatal(err)
		}
		items := value.Each(list, func(json any) value.Item { return value.Item{JSON: json.(*value.Object)} })
		e.workflow.Nodes = append(e.workflow.Nodes, &workflow.Node{Name: nodeType, Type: nodeType})
		e.steps = append(e.steps, &engine.Step{Node: nodeType, Outputs: node.Outputs{items}})
	}
	return e
}

func TestAStepHasATickOnlyIfItsOwnWorkHasSucceeded(t *testing.T) {
	for line, want := range map[string]string{
		`agent {"exit_code": 0, "error_kind": null}`:           succeeded,
		`agent {"exit_code": null, "error_kind": "timeout"}`:   failed,
		`agent {"exitCode": 2}`:                                failed,
		`agent {"exit_code": 0}, {"exit_code": 1}`:             partlyFailed,
		`verify {"verdict": "passed", "error": "cut off"}`:     succeeded,
		`verify {"verdict": "blocked"}`:                        "blocked",
		`verify {"verdict": "blocked"}, {"verdict": "failed"}`: failed,
		`verify {"before": {"passed": false}}`:                 failsBefore,
		`approval {"approval": {"approved": false}}`:           "rejected",
		`set {"verdict": "failed", "exit_code": 1}`:            succeeded,
	} {
		e := viewOf(t, line)
		if got := e.outcomeOf(e.steps[0]); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestAPatchsFileIsUsedOnlyUntilTheWorkspaceIsWorkedInAgain(t *testing.T) {
	const verdict = `verify {"workspace": "w-1", "patch_file": "/state/id/w-1.patch", "change": {"diff": "x\nBinary files differ"}}`
	for later, want := range map[string]string{
		`approval {"workspace": "w-1"}`: "w-1.patch",
		`agent {"workspace": "w-2"}`:    "w-1.patch",
		`agent {"workspace": "w-1"}`:    "",
	} {
		e := viewOf(t, verdict, later)
		j := e.judgements()[0]
		if got := e.patchOf(j).file; got != want || (e.patchLink(j) == "") != (want == "") {
			t.Errorf("before %s: got the file %q and the link %q, want %q", later, got, e.patchLink(j), want)
		}
	}
}

func TestRivalsStayInTheReviewAfterTheBestIsSentBack(t *testing.T) {
	e := viewOf(t,
		`verify {"workspace": "other-1", "change": {}}`,
		`verify {"workspace": "w-1", "change": {}}, {"workspace": "w-2", "change": {"tree": "a"}, "attempts": 1, "total_cost_usd": 2}`,
		`bestOf {"workspace": "w-2", "candidates": [{"workspace": "w-2"}, {"workspace": "w-1"}]}`,
		`approval {"approval": {"approved": false}}`,
		`verify {"workspace": "w-2", "change": {"tree": "a"}, "attempts": 1, "transcript_file": "second"}`,
	)
	candidates := e.candidates("")
	if len(candidates) != 2 || candidates[1].Workspace != "w-1" {
		t.Fatalf("got %d candidates, want w-2 and w-1", len(candidates))
	}
	best := candidates[0]
	if !best.Chosen || best.Attempts != 2 || best.Cost.String() != "$2.00 or more" || best.Revision == nil || !best.Revision.Unchanged {
		t.Errorf("the best is %+v", best)
	}
}

func TestACostSaysHowFarItCanBeTrusted(t *testing.T) {
	for want, c := range map[string]cost{
		"$1.50":              {Total: budget.Total{USD: 1.5}},
		"about $1.50 so far": {Total: budget.Total{USD: 1.5, Estimated: 1}, Running: true},
		"$1.50 or more":      {Total: budget.Total{USD: 1.5, Unpriced: 1}},
	} {
		if got := c.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestEachKindOfTestIsShownWithItsOutput(t *testing.T) {
	for _, list := range emptyTestLists() {
		item := value.NewObject("tests", value.NewObject(list.Kind, []any{"adds"}, "output", value.NewObject("adds", "got <1>")))
		var html strings.Builder
		if err := templates().ExecuteTemplate(&html, "verdict", &candidate{Proof: readProof(node.Args{Object: item})}); err != nil {
			t.Fatal(err)
		}
		if got := html.String(); !strings.Contains(got, capitalize(list.Kind)) || !strings.Contains(got, "got &lt;1&gt;") {
			t.Errorf("a %s test is shown as:\n%s", list.Kind, got)
		}
	}
}
