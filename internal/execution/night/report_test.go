package night

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
)

// addTask adds a task whose execution has ended as e says, with the given fields of a verdict.
func (r *Report) addTask(t *testing.T, title string, e execution.Execution, verdict string, usd float64) {
	t.Helper()
	task := Task{Number: len(r.Tasks) + 1, Title: title}
	e.ID = strings.Repeat(string(rune('0'+task.Number)), 12)
	outcome := result{Execution: e}
	if err := json.Unmarshal([]byte(verdict), &outcome.FixResult); err != nil {
		t.Fatal(err)
	}
	task.describe(outcome, progress{})
	task.TotalCostUSD = &usd
	task.TotalTokens = new(int64(usd * 1000))
	r.Tasks = append(r.Tasks, task)
}

func mixedNight(t *testing.T) Report {
	passed := execution.Execution{Status: execution.Success}
	givenUp := execution.Execution{Status: execution.Error, Step: shipped.GiveUpNode}
	failedWith := func(detail string) execution.Execution {
		return execution.Execution{Status: execution.Error, Detail: detail}
	}

	r := Report{Finished: true, TotalCostUSD: new(4.0), BudgetUSD: 4}
	r.addTask(t, "Parse zones", passed, `{"branch": "n/zones", "proof": "tests", "tests": {"fixed": ["a"], "added": ["b"]},
		"change": {"additions": 12, "deletions": 3}}`, 0.5)
	r.addTask(t, "Tidy", passed, `{"branch": "n/tidy", "proof": "none", "opinion": {"objections": ["It is slow."]}}`, 0.25)
	r.addTask(t, "Export", givenUp, `{"verdict": "blocked", "question": "CSV\nor \u001b[2J`+"`@all`"+`?"}`, 0.25)
	r.addTask(t, strings.Repeat("Long", 20), givenUp, `{"verdict": "failed", "reason": "1 test fails"}`, 1)
	r.addTask(t, "Push", failedWith("the push was refused"), `{"passed": true, "verdict": "passed"}`, 1)
	r.addTask(t, "Slow", failedWith(node.NightIsOver), `{}`, 1)
	for number := 7; number <= 9; number++ {
		task := Task{Number: number}
		task.describeWithoutExecution(progress{Done: true, Reason: "the budget is spent"})
		r.Tasks = append(r.Tasks, task)
	}
	r.Combined = &Combined{Branch: new("n/all"), Proof: "tests", Tasks: []int{1}}
	r.Combined.LeftOut = []LeftOut{{Number: 2, Title: "Tidy", Reason: "it conflicts with task 1"}}
	r.suggestCommands("nightherd fix --tasks t.md")
	return r
}

func TestTheReportGivesEachTaskItsNextCommand(t *testing.T) {
	const want = `2 of 9 tasks passed, for $4.00 of $4.00

Ready to merge
  1  Parse zones                           proved by 2 tests, +12 -3  $0.50  git merge n/zones
  2  Tidy                                  no proof, +0 -0            $0.25  git merge n/tidy
       the reviewer objects: It is slow.

Together
     Task 1                                proved by tests                   git merge n/all
  2  Tidy                                  left out                          nightherd diff 22222222
       it conflicts with task 1

Needs an answer
  3  Export                                                           $0.25  nightherd fix --continue 33333333 'ANSWER'
       CSV or [2J` + "`@all`" + `?

Failed
  4  LongLongLongLongLongLongLongLongLon…                             $1.00  nightherd fix --continue 44444444 'HINT'
       1 test fails

Stopped
  5  Push                                                             $1.00  nightherd resume 55555555
       the push was refused
  6  Slow                                                             $1.00  nightherd fix --tasks t.md
       the night's time is up

Not started
     Tasks 7-9                                                               nightherd fix --tasks t.md
       the budget is spent`
	_, got, _ := strings.Cut(mixedNight(t).Text(), "\n")
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAChangeWithoutItsBranchHasNotPassed(t *testing.T) {
	if task := mixedNight(t).Tasks[4]; task.Passed || task.Verdict != "unfinished" || task.State != Stopped {
		t.Errorf("got %+v", task)
	}
}

func TestAnAgentsWordsStayTextInMarkdown(t *testing.T) {
	const want = "## Needs an answer\n\n- Task 3, `Export`, $0.25\n  - `` CSV or [2J`@all`? ``\n  - Next: `nightherd fix --continue"
	if got := mixedNight(t).Markdown(); !strings.Contains(got, want) {
		t.Errorf("got:\n%s", got)
	}
}

func TestOneTaskCannotSpendTheBudgetOfSeveral(t *testing.T) {
	night := budget.Limit{USD: 40, Tokens: 1000}
	for count, want := range map[int]budget.Limit{1: night, 2: {USD: 20, Tokens: 500}, 4: {USD: 10, Tokens: 250}, 90: {USD: 10, Tokens: 250}} {
		if got := taskBudget(night, count, 0); got != want {
			t.Errorf("one of %d tasks gets %v, want %v", count, got, want)
		}
	}
	if given, none := taskBudget(budget.Limit{}, 9, 3), taskBudget(budget.Limit{}, 9, 0); given.USD != 3 || none != (budget.Limit{}) {
		t.Errorf("without a budget for the night, got %v and %v", given, none)
	}
}

func TestAPassCountsOnlyIfItMetTonightsDemands(t *testing.T) {
	for _, tt := range []struct {
		earlier, now string
		want         bool
	}{
		{`{"agents": ["claude"], "attempts": 1}`, `{"agents": ["codex"], "attempts": 5}`, true},
		{`{"verify": "make test"}`, `{"verify": "make check"}`, false},
		{`{}`, `{"project": {"require_proof": true}}`, false},
		{`{"project": {"require_proof": true, "protect": ["a", "b"]}}`, `{"protect": ["a"]}`, true},
		{`{"protect": ["a"]}`, `{"protect": ["a", "b"]}`, false},
		{`{}`, `{"allow_test_edits": true, "allow_failing": ["t"]}`, true},
		{`{"allow_test_edits": true}`, `{"allow_edits_to": ["t"]}`, false},
		{`{"project": {"allow_failing": ["t"]}}`, `{}`, false},
		{`{}`, `{"pull_request": true}`, false},
		{`{}`, `{"reviewer": "codex"}`, false},
	} {
		earlier, _ := value.AsObject(tt.earlier)
		now, _ := value.AsObject(tt.now)
		if got := isAsStrict(earlier, now); got != tt.want {
			t.Errorf("a pass with %s counts for %s: got %v", tt.earlier, tt.now, got)
		}
	}
}
