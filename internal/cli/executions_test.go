package cli

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/execution"
)

func TestTheListCanBeFilteredAndSaysWhenItIsCut(t *testing.T) {
	s := newSession(t)
	succeeded := s.begin(echoWorkflow, 0)
	failed := s.begin(failWorkflow, exitFailed)

	r := s.run("executions", "list", "--status", "error").wantCode(0)
	r.wantStdout("STATUS", failed.ID, "no luck")
	wantNoText(t, r.stdout, succeeded.ID)
	wantEqual(t, r.stderr, "")

	r = s.run("executions", "list", "--limit", "1").wantCode(0, "These are the newest 1")
	wantNoText(t, r.stdout, succeeded.ID)
}

func TestShowPrintsTheFieldsThatAreSetTheStepsAndTheApprovals(t *testing.T) {
	s := newSession(t)
	failed := s.begin(failWorkflow, exitFailed)
	r := s.run("executions", "show", failed.ID).wantCode(0)
	r.wantStdout("id:       "+failed.ID, "status:   error", "step:     Stop", "\nPass ")
	wantNoText(t, r.stdout, "due:")

	waiting := s.begin(askWorkflow, exitWaiting)
	s.run("executions", "show", waiting.ID).wantCode(0).wantStdout(", open\n    Ship it?\n    Two files")
	s.run("executions", "show", waiting.ID, "--json").wantCode(0).wantStdout(`"origin": "cli"`, `"waitingFor": "approval"`)
}

func TestAnUnknownIDOrFileGetsOneHint(t *testing.T) {
	s := newSession(t)
	for _, command := range []string{"logs", "resume", "cancel", "approve"} {
		s.run(command, "nothing").wantCode(exitUsage, "see `nightherd executions list`")
	}
	r := s.run("executions", "file", s.begin(echoWorkflow, 0).ID, "nothing").wantCode(exitUsage, "the paths are in ")
	wantNoText(t, r.stderr, "executions list")
}

func TestLogsPrintsALineForEachEvent(t *testing.T) {
	s := newSession(t)
	e := s.begin(echoWorkflow, 0)
	text := s.run("logs", e.ID, "--follow").wantCode(0).stdout
	wantText(t, text, "started  Pass: items in: 1\n", "finished Pass: items out: 1, after ", "status   success\n")

	var last execution.Event
	for line := range strings.Lines(s.run("logs", e.ID, "--json").wantCode(0).stdout) {
		check(t, json.Unmarshal([]byte(line), &last))
	}
	wantEqual(t, last.Status, execution.Success)
	wantEqual(t, int(last.Number), strings.Count(text, "\n"))
}

func TestABackupHoldsTheExecutions(t *testing.T) {
	s := newSession(t)
	e := s.begin(echoWorkflow, 0)
	backup := filepath.Join(t.TempDir(), "backup")
	s.run("backup", backup).wantCode(0, "keep it as safe as the credentials")
	t.Setenv("NIGHTHERD_HOME", backup)
	wantEqual(t, s.executions()[0].ID, e.ID)
}
