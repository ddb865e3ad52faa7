package shipped

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

func parse(t *testing.T, name string, settings Settings) *workflow.Workflow {
	t.Helper()
	content, err := Document(name, settings)
	if err != nil {
		t.Fatal(err)
	}
	var problems workflow.Problems
	w := workflow.Parse(content, &problems)
	if problems != nil {
		t.Fatalf("%s: %v", name, problems)
	}
	return w
}

func TestSettingsReachEveryWorkflow(t *testing.T) {
	for _, name := range Names() {
		w := parse(t, name, Settings{BudgetUSD: 2.5, Credentials: map[string]string{"githubApi": "work"}})
		first := w.Nodes[0]
		first.UseDefaultCredentials([]string{"githubApi"})
		if w.Budget.USD != 2.5 || first.Credentials["githubApi"] != "work" || !w.DepthFirst {
			t.Errorf("%s has the budget %v and the credentials %v", name, w.Budget, first.Credentials)
		}
	}
}

func TestTheWorkflowsReadAndDocumentEveryInput(t *testing.T) {
	check := CheckInput{Project: []byte("{}")}
	for name, input := range map[string]*value.Object{
		Fix:    FixInput{Issue: &Issue{}, CheckInput: check}.Item(),
		Verify: VerifyInput{CheckInput: check}.Item(),
		Review: ReviewInput{}.Item(),
	} {
		text, _ := Text(name)
		comment, nodes, _ := strings.Cut(text, "\nnodes:")
		for field := range input.All() {
			if !strings.Contains(comment, field) || !regexp.MustCompile(`json\.`+field+`\b`).MatchString(nodes) {
				t.Errorf("%s.yaml does not read or does not document the input %s", name, field)
			}
		}
	}
}

func TestFixHasTheNodesThatItsResultComesFrom(t *testing.T) {
	nodes := parse(t, Fix, Settings{}).Nodes
	for name, typ := range map[string]string{FixVerdictNode: "bestOf", GiveUpNode: "stopAndError"} {
		if !slices.ContainsFunc(nodes, func(n *workflow.Node) bool { return n.Name == name && n.Type == typ }) {
			t.Errorf("there is no %s node named %q", typ, name)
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
