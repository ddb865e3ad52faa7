package cli

import (
	"testing"

	"github.com/nightherd-dev/nightherd/internal/execution"
)

func TestRunPrintsItemsToStdoutAndProgressToStderr(t *testing.T) {
	s := newSession(t)
	file := s.write("echo.yaml", echoWorkflow)
	s.run("run", file).wantCode(0, "start Pass: 1 item", "done  Pass: 1 item").wantJSON(`[{}]`)

	e := s.executions()[0]
	wantEqual(t, e.Origin, execution.FromCommandLine)
	s.run("run", file, "--output", "full").wantCode(0).wantStdout(`"status": "success"`, `"error": null`, `"Pass": [`)
}

func TestTheInputComesFromTheFlagAFileOrStdin(t *testing.T) {
	s := newSession(t)
	file := s.write("echo.yaml", echoWorkflow)
	const items = `[{"n": 1}, {"n": 2}]`
	s.run("run", file, "--input", items).wantCode(0).wantJSON(items)
	s.run("run", file, "--input", "@"+s.write("input.json", items)).wantCode(0).wantJSON(items)
	s.pipe(items, "run", file, "--input", "-").wantCode(0).wantJSON(items)
}

func TestBadInputNamesItsSourceAndStartsNothing(t *testing.T) {
	s := newSession(t)
	file := s.write("echo.yaml", echoWorkflow)
	s.run("run", file, "--input", "input.json").wantCode(exitUsage, "--input: ", "to read a file, write @FILE")
	s.run("run", file, "--input", "@missing.json").wantCode(exitUsage, "missing.json: ")
	s.pipe("[1]", "run", file, "--input", "-").wantCode(exitUsage, "stdin: item 0 is ")
	wantNoText(t, s.run("run", file, "--input", "{oops").wantCode(exitUsage).stderr, "@FILE")
	wantEqual(t, len(s.executions()), 0)
}

func TestTheTriggerCanBeChosen(t *testing.T) {
	s := newSession(t)
	file := s.write("two.yaml", `
nodes:
  - {name: Manual, type: manualTrigger}
  - {name: Hook, type: webhook, parameters: {path: hook}}
  - {name: Pass, type: noOp}
connections:
  Manual: {main: [[{node: Pass, type: main, index: 0}]]}
  Hook: {main: [[{node: Pass, type: main, index: 0}]]}
`)
	s.run("run", file, "--input", `{"n": 1}`).wantCode(0).wantJSON(`[{"n": 1}]`)
	s.run("run", file, "--input", `{"n": 1}`, "--trigger", "Hook").wantCode(0).wantStdout(`"body": {`)
	s.run("run", file, "--trigger", "Nothing").wantCode(exitUsage, "--trigger: ")
}

func TestAFailedRunExitsWith1AndSaysHowToGoOn(t *testing.T) {
	s := newSession(t)
	file := s.write("fail.yaml", failWorkflow)
	r := s.run("run", file).wantCode(exitFailed, "nightherd: fail.yaml: ", "no luck")
	wantText(t, r.stderr, "To go on from that step: nightherd resume "+s.executions()[0].ID)
	wantEqual(t, r.stdout, "")

	s.run("run", file, "--output", "full").wantCode(exitFailed).wantStdout(`"status": "error"`, "no luck", `"Pass": [`)
}

func TestAWaitingRunExitsWith3AndItsAdviceFollowsTheReason(t *testing.T) {
	s := newSession(t)
	file := s.write("ask.yaml", askWorkflow)
	s.run("run", file).wantCode(exitWaiting, "is waiting for approval: Ship it?", "To decide: nightherd approve")
	s.run("run", s.write("sleep.yaml", sleepWorkflow)).wantCode(exitWaiting, "is waiting until ", "or else: nightherd resume")
}

func TestValidateChecksEveryFileAndRunRefusesABadOne(t *testing.T) {
	s := newSession(t)
	good := s.write("good.yaml", echoWorkflow)
	bad := s.write("bad.yaml", `{nodes: [{type: noop2}]}`)
	s.run("validate", good).wantCode(0)
	wantEqual(t, s.run("validate", bad, good).wantCode(exitUsage, "bad.yaml: error: ").stdout, "good.yaml: ok\n")
	wantNoText(t, s.run("run", bad).wantCode(exitUsage, "bad.yaml: error: ").stderr, "nightherd:")
}
