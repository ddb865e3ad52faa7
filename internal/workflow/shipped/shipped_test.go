package shipped_test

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
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
)

func load(t *testing.T, name string, settings shipped.Settings) *engine.Plan {
	t.Helper()
	content, err := shipped.Document(name, settings)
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
	for _, name := range shipped.Names() {
		w := load(t, name, shipped.Settings{BudgetUSD: 2.5, Credentials: map[string]string{"githubApi": "work"}}).Workflow()
		first := w.Nodes[0]
		first.UseDefaultCredentials([]string{"githubApi"})
		if w.Budget.USD != 2.5 || first.Credentials["githubApi"] != "work" || !w.DepthFirst {
			t.Errorf("%s has the budget %v and the credentials %v", name, w.Budget, first.Credentials)
		}
	}
}

func TestTheWorkflowsDeclareEveryInputOfTheirCommands(t *testing.T) {
	check := shipped.CheckInput{Project: []byte("{}")}
	fix := shipped.FixInput{Issue: "a", Label: "a", SessionID: "a", CheckInput: check, Attempts: 1, BestOf: 1}
	fix.FollowUp.Base = "a"
	for name, input := range map[string]*value.Object{
		shipped.Fix:    fix.Item(),
		shipped.Verify: shipped.VerifyInput{CheckInput: check}.Item(),
		shipped.Night:  shipped.NightInput{Tasks: []shipped.Task{{Text: "a"}}, Fix: value.Box{Value: fix.Item()}, Jobs: 1}.Item(),
		shipped.Review: shipped.ReviewInput{Reviewers: 1}.Item(),
	} {
		if err := load(t, name, shipped.Settings{}).CheckInput([]value.Item{{JSON: input}}); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestTheWorkflowsHaveTheNodesThatTheirResultsComeFrom(t *testing.T) {
	for _, want := range []struct{ workflow, node, typ string }{
		{shipped.Fix, shipped.StartNode, "inputsTrigger"},
		{shipped.Fix, shipped.FixVerdictNode, "bestOf"},
		{shipped.Fix, shipped.GiveUpNode, "stopAndError"},
		{shipped.Verify, shipped.StartNode, "inputsTrigger"},
		{shipped.Verify, shipped.VerifyVerdictNode, "verify"},
		{shipped.Verify, shipped.GiveUpNode, "stopAndError"},
		{shipped.Night, shipped.StartNode, "inputsTrigger"},
		{shipped.Night, shipped.GiveUpNode, "stopAndError"},
		{shipped.Review, shipped.StartNode, "inputsTrigger"},
	} {
		all := load(t, want.workflow, shipped.Settings{}).Workflow().Nodes
		if !slices.ContainsFunc(all, func(n *workflow.Node) bool { return n.Name == want.node && n.Type == want.typ }) {
			t.Errorf("%s has no %s node named %q", want.workflow, want.typ, want.node)
		}
	}
}

func TestTheResultOfAFixHasNullForWhatIsMissing(t *testing.T) {
	item, _ := value.AsObject(`{"verdict": "failed", "summary": "Sums", "after": {"log_file": "a.log", "limit": "memory"}, "stderr": "x"}`)
	result, err := shipped.ReadFixResult(item)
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
	result, err := shipped.ReadReviewResult(item)
	if err != nil {
		t.Fatal(err)
	}
	for least, want := range map[shipped.Severity]bool{"high": false, "medium": true, "low": true, "": false} {
		if got := result.HasFinding(least); got != want {
			t.Errorf("with %q, got %v", least, got)
		}
	}
}
