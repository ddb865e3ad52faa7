package cli

import (
	"testing"

	"github.com/nightherd-dev/nightherd/internal/execution"
)

func TestAnIDMayBeAbbreviated(t *testing.T) {
	s := newSession(t)
	first := s.begin(echoWorkflow, 0)
	s.run("executions", "show", first.ID[:3]).wantCode(0).wantStdout(first.ID)

	second := s.begin(askWorkflow, exitWaiting)
	s.run("cancel", first.ID[:1]).wantCode(exitUsage, "several ids match", first.ID, second.ID)
	s.run("executions", "show", first.ID[:30]).wantCode(0).wantStdout(first.ID)
	s.run("logs", execution.ShortID(second.ID)).wantCode(0)
	for _, nothing := range []string{"", "%", "_", "%%%%%%%%", first.ID[1:]} {
		s.run("logs", nothing).wantCode(exitUsage, "see `nightherd executions list`")
	}

	var approvals []execution.Approval
	s.run("approvals", "--json").decode(&approvals)
	s.run("approve", execution.ShortID(approvals[0].ID)).wantCode(0)
}

func TestListsShowAnExecutionsTitle(t *testing.T) {
	s := newSession(t)
	s.run("run", s.write("ask.yaml", askWorkflow), "--input", `{"task": "Parse time zones\nAll of them."}`).wantCode(exitWaiting)
	s.run("executions", "list").wantStdout("TITLE", "Parse time zones")
	s.run("approvals").wantStdout("Parse time zones")
	wantEqual(t, s.executions()[0].Title, "Parse time zones")
}
