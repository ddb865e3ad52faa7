package shipped

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/nodes"
	"github.com/nightherd-dev/nightherd/internal/nodes/short"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

func load(t *testing.T, name string, settings Settings) *engine.Plan {
	t.Helper()
	content, err := Document(name, settings)
	if err != nil {
		t.Fatal(err)
	}
	types := nodes.All(nodes.Services{})
	graph, ofSteps := short.Compile(content, types)
	plan, ofGraph := engine.Load(graph, types)
	if ofSteps != nil || ofGraph != nil {
		t.Fatalf("%s: %v %v", name, ofSteps, ofGraph)
	}
	return plan
}

func TestSettingsReachEveryWorkflow(t *testing.T) {
	for _, name := range Names() {
		w := load(t, name, Settings{BudgetUSD: 2.5, Credentials: map[string]string{"githubApi": "work"}}).Workflow()
		first := w.Nodes[0]
		first.UseDefaultCredentials([]string{"githubApi"})
		if w.Budget.USD != 2.5 || first.Credentials["githubApi"] != "work" || !w.DepthFirst {
			t.Errorf("%s has the budget %v and the credentials %v", name, w.Budget, first.Credentials)
		}
	}
}

func TestTheWorkflowsDeclareEveryInputOfTheirCommands(t *testing.T) {
	check := CheckInput{Project: []byte("{}")}
	fix := FixInput{Issue: "a", Label: "a", SessionID: "a", FollowUp: FollowUp{Base: "a"}, CheckInput: check, Attempts: 1, BestOf: 1}
	for name, input := range map[string]*value.Object{
		Fix:    fix.Item(),
		Verify: VerifyInput{CheckInput: check}.Item(),
		Review: ReviewInput{Reviewers: 1}.Item(),
	} {
		if err := load(t, name, Settings{}).CheckInput([]value.Item{{JSON: input}}); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestTheWorkflowsHaveTheNodesThatTheirResultsComeFrom(t *testing.T) {
	for _, want := range []struct{ workflow, node, typ string }{
		{Fix, StartNode, "inputsTrigger"}, {Fix, FixVerdictNode, "bestOf"}, {Fix, GiveUpNode, "stopAndError"},
		{Verify, StartNode, "inputsTrigger"}, {Verify, VerifyVerdictNode, "verify"}, {Verify, GiveUpNode, "stopAndError"},
		{Review, StartNode, "inputsTrigger"},
	} {
		all := load(t, want.workflow, Settings{}).Workflow().Nodes
		if !slices.ContainsFunc(all, func(n *workflow.Node) bool { return n.Name == want.node && n.Type == want.typ }) {
			t.Errorf("%s has no %s node named %q", want.workflow, want.typ, want.node)
		}
	}
}

func TestTheResultOfAFixHasNullForWhatIsMissing(t *testing.T) {
	item, _ := value.AsObject(`{"verdict": "failed", "summary": "Sums", "after": {"log_file": "a.log", "limit": "memory"}, "stderr": "x"}`)
	result, err := ReadFixResult(item)
	if err != nil || result.Summary != "Sums" || result.LogFile != "a.log" {
		t.Fatalf("got %+v and %v", result, err)
	}
	printed, _ := json.Marshal(result)
	for _, want := range []string{`"branch":null`, `"before":null`, `"total_cost_usd":null`, `"limit":"memory"`} {
		if !strings.Contains(string(printed), want) {
			t.Errorf("%s is missing from %s", want, printed)
		}
	}
}

func TestAFindingCountsForItsSeverityAndThoseBelow(t *testing.T) {
	item, _ := value.AsObject(`{"findings": [{"severity": "medium", "line": 1e30}]}`)
	result, err := ReadReviewResult(item)
	if err != nil {
		t.Fatal(err)
	}
	for least, want := range map[Severity]bool{"high": false, "medium": true, "low": true, "": false} {
		if got := result.HasFinding(least); got != want {
			t.Errorf("with %q, got %v", least, got)
		}
	}
}
