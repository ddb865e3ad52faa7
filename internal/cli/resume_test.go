package cli

import (
	"os"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/node"
)

func TestResumeRepeatsOnlyTheFailedStepInTheFolderWhereItBegan(t *testing.T) {
	s := newSession(t)
	began, err := os.Getwd()
	check(t, err)
	e := s.begin(failWorkflow, exitFailed)

	t.Chdir(t.TempDir())
	r := s.run("resume", e.ID).wantCode(exitFailed, "start Stop", "no luck")
	wantNoText(t, r.stderr, "Pass")
	here, err := os.Getwd()
	check(t, err)
	wantEqual(t, here, began)
}

func TestResumingASuccessOnlyPrintsItsResult(t *testing.T) {
	s := newSession(t)
	e := s.begin(echoWorkflow, 0)
	r := s.run("resume", e.ID).wantCode(0)
	r.wantJSON(`[{}]`)
	wantEqual(t, r.stderr, "")
}

func TestIfDueLeavesAnExecutionAloneUntilItsDecisionHasCome(t *testing.T) {
	s := newSession(t)
	e := s.begin(askWorkflow, exitWaiting)
	wantEqual(t, e.WaitingFor, node.WaitForApproval)
	wantEqual(t, s.run("resume", "--if-due", e.ID).wantCode(0).stdout, "")

	wantEqual(t, s.run("approve", e.ID, "--no-resume").wantCode(0, "Ask: approved by ").stdout, "")
	wantEqual(t, s.executions()[0].Status, execution.Waiting)
	s.run("resume", "--if-due", e.ID).wantCode(0).wantStdout(`"approved": true`)
}

func TestAnExecutionWhoseFolderIsGoneIsLeftToAPerson(t *testing.T) {
	s := newSession(t)
	began, err := os.Getwd()
	check(t, err)
	e := s.begin(sleepWorkflow, exitWaiting)
	t.Chdir(t.TempDir())
	check(t, os.RemoveAll(began))

	s.run("resume", e.ID).wantCode(exitFailed, "go back to the folder that the execution began in")
	wantEqual(t, s.executions()[0].Status, execution.Interrupted)
}

func TestADecisionGoesOnWithALocalExecution(t *testing.T) {
	s := newSession(t)
	e := s.begin(askWorkflow, exitWaiting)
	s.run("approvals").wantCode(0).wantStdout("MESSAGE", "Ship it?")
	s.run("approve", e.ID, "--comment", "fine").wantCode(0, "approved by "+userName()+": fine").wantStdout(`"comment": "fine"`)
	s.run("approvals", "--json").wantCode(0).wantJSON(`[]`)
	s.run("reject", e.ID).wantCode(exitFailed)

	e = s.begin(askWorkflow, exitWaiting)
	s.run("reject", e.ID, "--no-resume").wantCode(0, "Ask: rejected by "+userName()+"\n")
}

func TestCancelEndsAWaitingExecutionButNotOneThatHasEnded(t *testing.T) {
	s := newSession(t)
	s.run("cancel", s.begin(sleepWorkflow, exitWaiting).ID).wantCode(0, "cancelled")
	wantEqual(t, s.executions()[0].Status, execution.Cancelled)
	s.run("cancel", s.begin(echoWorkflow, 0).ID).wantCode(exitFailed, "success")
}

func TestParseAnswer(t *testing.T) {
	for answer, want := range map[string]node.Decision{
		"y":                {Approved: true},
		" Yes, looks good": {Approved: true, Comment: "looks good"},
		"NO.":              {},
		"n  too big ":      {Comment: "too big"},
	} {
		want.By = userName()
		got, understood := parseAnswer(answer)
		wantEqual(t, understood, true)
		wantEqual(t, got, want)
	}
	for _, answer := range []string{"yep", "not yet", "?"} {
		if _, understood := parseAnswer(answer); understood {
			t.Errorf("%q was taken for a decision", answer)
		}
	}
}
