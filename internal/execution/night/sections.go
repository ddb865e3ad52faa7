package night

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/proof"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
)

// section is a part of a report for people, whichever form that is printed in.
type section struct {
	heading string
	rows    []row
}

// row is about one task, or about several that are alike.
type row struct {
	number, title string
	// facts are short, such as the proof and the size. remark is a question or a reason, and may be long.
	facts, remark string
	cost, next    string
}

// Headline says in one line how many tasks have passed, and what the night has cost.
func (r Report) Headline() string {
	text := fmt.Sprintf("%d of %s passed, for %s", r.Count(Passed, Merged), count(len(r.Tasks), "task"), dollars(r.TotalCostUSD))
	if r.BudgetUSD > 0 {
		text += " of " + budget.Dollars(r.BudgetUSD)
	}
	return text
}

// heading names the night.
func (r Report) heading() string {
	began := r.Night.Created.Local().Format("Mon 2 Jan 15:04")
	return fmt.Sprintf("Night %s, %s, in %s", execution.ShortID(r.Night.ID), began, r.Repository)
}

// status says what has become of a night that is not finished.
func (r Report) status() string {
	switch {
	case r.Night.Status.Active():
		return "It is still running"
	case r.Night.Status == execution.Waiting && !r.Night.Wake.IsZero():
		return fmt.Sprintf("It is %s, until %s", r.Night.Detail, r.Night.Wake.Local().Format("Mon 15:04"))
	}
	return "It has stopped short: " + r.Night.Detail
}

// sections returns those that have rows.
func (r Report) sections() []section {
	all := []section{
		{"Ready to merge", rowsOf(r.tasksIn(Passed))},
		{"Together", r.combinedRows()},
		{"Needs an answer", rowsOf(r.tasksIn(Blocked))},
		{"Failed", foldedRows(r.tasksIn(Failed))},
		{"Stopped", foldedRows(r.tasksIn(Stopped))},
		{"Running", rowsOf(r.tasksIn(Running))},
		{"Not started", foldedRows(r.tasksIn(NotStarted, Pending))},
		{"Merged already", foldedRows(r.tasksIn(Merged))},
	}
	var sections []section
	for _, s := range all {
		if len(s.rows) > 0 {
			sections = append(sections, s)
		}
	}
	return sections
}

func rowsOf(tasks []Task) []row {
	var rows []row
	for _, t := range tasks {
		rows = append(rows, t.row())
	}
	return rows
}

// foldedRows has one row for the tasks that have cost nothing, and have the same reason. A login that
// has expired, or a budget that is spent, would otherwise fill the screen.
func foldedRows(tasks []Task) []row {
	var rows []row
	alike := map[string][]int{}
	firstRow := map[string]int{}
	for _, t := range tasks {
		line := t.row()
		if line.cost != "" && t.State != Merged {
			rows = append(rows, line)
			continue
		}
		reason := line.remark
		alike[reason] = append(alike[reason], t.Number)
		if len(alike[reason]) == 1 {
			firstRow[reason] = len(rows)
			rows = append(rows, line)
			continue
		}
		first := &rows[firstRow[reason]]
		*first = row{title: taskNumbers(alike[reason]), remark: reason, next: first.next}
	}
	return rows
}

// taskNumbers writes rising numbers as in "Tasks 1-3, 7".
func taskNumbers(numbers []int) string {
	if len(numbers) == 1 {
		return fmt.Sprint("Task ", numbers[0])
	}
	var parts []string
	for len(numbers) > 0 {
		last := 0
		for last+1 < len(numbers) && numbers[last+1] == numbers[last]+1 {
			last++
		}
		part := fmt.Sprint(numbers[0])
		if last > 0 {
			part += fmt.Sprint("-", numbers[last])
		}
		parts = append(parts, part)
		numbers = numbers[last+1:]
	}
	return "Tasks " + strings.Join(parts, ", ")
}

func (t Task) row() row {
	line := row{number: fmt.Sprint(t.Number), title: t.Title, remark: t.Reason, next: t.Next}
	if !t.hasCostNothing() {
		line.cost = dollars(t.TotalCostUSD)
	}
	switch {
	case t.State == Merged:
		return row{number: line.number, title: line.title}
	case t.State == Passed && t.Execution != "":
		line.facts = t.ProofText() + ", " + t.SizeText()
		line.remark = t.caveats()
	case t.Question != nil:
		line.remark = *t.Question
	}
	if t.Earlier {
		line.cost = "earlier"
	}
	return line
}

// ProofText says in a few words what shows that the task's change works.
func (t Task) ProofText() string {
	if proof.Level(t.Proof) == proof.ByTests {
		return "proved by " + count(len(testsOf(t.Judgement).proving()), "test")
	}
	return proofText(t.Proof)
}

func proofText(level string) string {
	switch proof.Level(level) {
	case proof.ByTests:
		return "proved by tests"
	case proof.ByCheck:
		return "proved by the check"
	}
	return "no proof"
}

// SizeText gives the lines that the task's change adds and removes, as in "+12 -3".
func (t Task) SizeText() string {
	var lines struct{ Additions, Deletions int }
	_ = json.Unmarshal(t.Change, &lines) // Without a verdict there is no change.
	return fmt.Sprintf("+%d -%d", lines.Additions, lines.Deletions)
}

// caveats returns what a person should know before merging a change that has passed, or "".
func (t Task) caveats() string {
	var opinion struct {
		Objections []string `json:"objections"`
		ErrorKind  string   `json:"error_kind"`
	}
	_ = json.Unmarshal(t.Opinion, &opinion) // Without a reviewer there is none.
	var remarks []string
	if t.PullRequest != nil {
		remarks = append(remarks, t.PullRequest.URL)
	}
	if strings.Contains(t.Reason, proof.CutOff) {
		remarks = append(remarks, "the agent "+proof.CutOff)
	}
	if len(opinion.Objections) > 0 {
		remarks = append(remarks, "the reviewer objects: "+strings.Join(opinion.Objections, " "))
	}
	if opinion.ErrorKind != "" {
		remarks = append(remarks, "the reviewer failed")
	}
	return strings.Join(remarks, "; ")
}

func (r Report) combinedRows() []row {
	c := r.Combined
	if c == nil {
		return nil
	}
	rows := []row{{title: "There is no combined branch", remark: c.Reason}}
	if c.Branch != nil {
		rows[0] = row{title: taskNumbers(c.Tasks), facts: proofText(c.Proof), next: mergeCommand(*c.Branch)}
	}
	for _, left := range c.LeftOut {
		next := "nightherd diff " + cmp.Or(execution.ShortID(r.Tasks[left.Number-1].Execution), left.Branch)
		rows = append(rows, row{number: fmt.Sprint(left.Number), title: left.Title, facts: "left out", remark: left.Reason, next: next})
	}
	return rows
}

func dollars(usd *float64) string {
	if usd == nil {
		return "$?"
	}
	return budget.Dollars(*usd)
}

// count returns a text such as "1 task" or "2 tasks".
func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
