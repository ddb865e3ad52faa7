package durable_test

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/testenv"
)

const threeItems = `[{"n": 0}, {"n": 1}, {"n": 2}]`

func TestAKilledEngineTakesItsStepAlongAndIsResumed(t *testing.T) {
	m := newMachine(t)
	release := m.hold("b")
	cmd := m.start("run", m.Workflow(chain(m.act("a", ""), m.act("b", ""), m.act("c", ""))))
	m.await("b", 1)
	m.Nightherd("resume", m.latest(execution.Running)).WantCode(1, "is still running")
	m.kill(cmd)
	testenv.Await(t, "the step to die", func() bool { return !testenv.Running(m.url + "/b") })
	release()

	id := m.latest(execution.Interrupted)
	m.contains(m.Nightherd("executions", "show", id).Stdout, "is not known", "step:     b")
	result := m.Nightherd("resume", id).Item()
	m.equal(result["stdout"], "c")
	m.equal(m.effects(), object{"a": 1, "b": 2, "c": 1})

	m.equal(m.Nightherd("resume", id).Item(), result)
	m.equal(m.effects(), object{"a": 1, "b": 2, "c": 1})
	m.Nightherd("cancel", id).WantCode(1, "has already ended")
}

func TestAFinishedItemIsNotRepeated(t *testing.T) {
	for _, typ := range []string{"cliExecute", "executeCommand"} {
		t.Run(typ, func(t *testing.T) {
			m := newMachine(t)
			each := m.act("each", "item{{ $json.n }}")
			if typ == "cliExecute" {
				each = newNode("each", typ, object{"command": "curl", "args": []string{m.url + "/item{{ $json.n }}"}})
			}
			m.killAt("item1", "run", m.Workflow(chain(each)), "--input", threeItems)
			m.killAt("item2", "resume", m.latest(execution.Interrupted))
			m.equal(len(m.Nightherd("resume", m.latest(execution.Interrupted)).Items()), 3)
			m.equal(m.effects(), object{"item0": 1, "item1": 2, "item2": 2})
		})
	}
}

func TestAFailedExecutionGoesOnFromTheItemThatFailed(t *testing.T) {
	m := newMachine(t)
	m.fail("item1", true)
	handler := []object{newNode("Start", "manualTrigger", nil), m.act("each", "item{{ $json.n }}"), newNode("Failed", "errorTrigger", nil), m.act("tell", "")}
	m.Run(wired(handler, "Start:0 each", "Failed:0 tell"), "--input", threeItems).WantCode(1, "nightherd resume ")
	m.Nightherd("resume", m.latest(execution.Error)).WantCode(1)
	m.fail("item1", false)

	var full struct {
		Status string
		Nodes  map[string][][][]object
	}
	m.Nightherd("resume", m.latest(execution.Error), "--output", "full").WantCode(0).Decode(&full)
	m.equal([]any{full.Status, len(full.Nodes["each"]), len(full.Nodes["each"][0][0])}, []any{"success", 1, 3})
	m.equal(m.effects(), object{"item0": 1, "item1": 3, "item2": 1, "tell": 2})
}

// The workflow has a loop, a join, a sub-workflow for each item, custom data and ancestry.
func TestACrashAtAnyEffectChangesNothingButThatEffect(t *testing.T) {
	workflow := func(m *machine) string {
		m.Write("sub.json", chain(called, m.act("inner", "inner{{ $json.n }}")))
		return m.Write("flow.json", wired([]object{
			newNode("Start", "manualTrigger", nil),
			code("Mark", `$execution.customData.set("mark", "kept"); return $input.all()`),
			newNode("Loop", "splitInBatches", object{"batchSize": 2}),
			m.act("work", "work{{ $json.n }}"),
			newNode("Sub", "executeWorkflow", object{"source": "localFile", "workflowPath": "sub.json", "mode": "each"}),
			newNode("Join", "merge", nil),
			code("End", `return $input.all().map((item, i) => ({json: {
				effect: item.json.stdout, n: $("Mark").itemMatching(i).json.n, mark: $execution.customData.get("mark"), passes: $("Loop").context.currentRunIndex}}))`),
		}, "Start:0 Mark", "Mark:0 Loop", "Loop:1 work", "work:0 Loop", "Loop:0 Join:0", "Mark:0 Sub", "Sub:0 Join:1", "Join:0 End"))
	}
	for effect := range strings.FieldsSeq("work0 work1 work2 inner0 inner1 inner2") {
		t.Run(effect, func(t *testing.T) {
			m := newMachine(t)
			m.killAt(effect, "run", workflow(m), "--input", threeItems)
			m.Write("flow.json", "the files have changed since")
			m.Write("sub.json", "")
			cmd := m.Command("resume", m.latest(execution.Interrupted))
			cmd.Dir = "/"

			var want []object
			counts := map[string]int{effect: 1}
			for i := range 6 {
				name := fmt.Sprint([]string{"work", "inner"}[i/3], i%3)
				counts[name]++
				want = append(want, object{"effect": name, "n": i % 3, "mark": "kept", "passes": 2})
			}
			m.equal(m.Finish(cmd).Items(), want)
			m.equal(m.effects(), counts)
		})
	}
}

func TestOnlyTheFailureThatEndedAnExecutionIsTriedAgain(t *testing.T) {
	m := newMachine(t)
	m.Write("sub.json", chain(called, m.act("first", "first{{ $json.n }}"), m.act("second", "second{{ $('In').item.json.n }}")))
	sub := object{"source": "localFile", "workflowPath": "sub.json", "mode": "each"}
	m.fail("second0", true)
	m.killAt("first1", "run", m.Write("a.json", chain(newNode("Sub", "executeWorkflow", sub, "onError", "continueRegularOutput"))), "--input", `[{"n": 0}, {"n": 1}]`)
	m.contains(m.Nightherd("resume", m.latest(execution.Interrupted)).Items()[0]["error"].(string), `node "second"`)
	m.equal(m.effects(), object{"first0": 1, "second0": 1, "first1": 2, "second1": 1})

	m.fail("second3", true)
	m.Nightherd("run", m.Write("b.json", chain(newNode("Sub", "executeWorkflow", sub))), "--input", `[{"n": 2}, {"n": 3}]`).WantCode(1)
	m.fail("second3", false)
	m.Nightherd("resume", m.latest(execution.Error)).WantCode(0)
	m.equal([]int{m.count("first2"), m.count("second2"), m.count("first3"), m.count("second3")}, []int{1, 1, 1, 2})
}

func TestUntrustedDataIsStillSoAfterAResume(t *testing.T) {
	m := newMachine(t)
	flow := chain(newNode("Hook", "webhook", object{"path": "x"}), newNode("Pass", "noOp", nil), newNode("Ask", "approval", nil),
		newNode("Run", "cliExecute", object{"command": "={{ $json.body.program }}"}))
	m.Run(flow, "--input", `{"program": "true"}`).WantCode(3)
	m.Nightherd("approve", m.latest(execution.Waiting)).WantCode(1, "untrusted data cannot be", `"Hook"`)
}

func TestBinaryDataOutlastsACrash(t *testing.T) {
	m := newMachine(t)
	m.Write("in.bin", "\x00\xff content")
	m.killAt("pause", "run", m.Workflow(chain(newNode("Read", "readWriteFile", object{"fileSelector": "in.bin"}), m.act("pause", ""),
		code("Back", `return $("Read").all()`), newNode("Write", "readWriteFile", object{"operation": "write", "fileName": "out.bin"}))))
	if err := os.Remove(m.Project + "/in.bin"); err != nil {
		t.Fatal(err)
	}
	id := m.latest(execution.Interrupted)
	if onPostgres { // as on another machine
		_ = os.RemoveAll(m.State + "/executions")
	}
	var report struct{ Binary []struct{ ID string } }
	m.Nightherd("executions", "show", id, "--json").WantCode(0).Decode(&report)
	m.equal(m.Nightherd("executions", "file", id, "binary/"+report.Binary[0].ID).Stdout == "\x00\xff content", true)
	m.Nightherd("executions", "file", id, "../../nightherd.db").WantCode(2, "not found")
	m.Nightherd("resume", id).WantCode(0)
	m.equal(m.Read("out.bin") == "\x00\xff content", true)
}

func TestCancelStopsARunInAnotherProcess(t *testing.T) {
	m := newMachine(t)
	release := m.hold("b")
	cmd := m.start("run", m.Workflow(chain(m.act("a", ""), m.act("b", ""))))
	m.await("b", 1)
	id := m.latest(execution.Running)
	following := m.start("logs", id, "-f")
	m.Nightherd("cancel", id).WantCode(0)
	m.equal(testenv.Running(m.url+"/b"), false)
	m.Finish(cmd).WantCode(130)
	m.contains(m.Finish(following).WantCode(0).Stdout, "finished a:", "failed   b", "cancelled")

	release()
	m.Nightherd("resume", m.latest(execution.Cancelled)).WantCode(0)
	m.equal(m.effects(), object{"a": 1, "b": 2})
}

func TestAnItemThatACancelCutShortIsNotFinished(t *testing.T) {
	m := newMachine(t)
	release := m.hold("item1")
	run := m.later("run", m.Workflow(chain(newNode("each", "cliExecute", object{"command": "curl", "args": []string{m.url + "/item{{ $json.n }}"}}))), "--input", threeItems)
	m.await("item1", 1)
	m.Nightherd("cancel", m.latest(execution.Running)).WantCode(0)
	run().WantCode(130)
	release()
	m.equal(m.Nightherd("resume", m.latest(execution.Cancelled)).Items()[1]["stdout"], "item1")
	m.equal(m.effects(), object{"item0": 1, "item1": 2, "item2": 1})
}

func TestAnItemThatFailedAndWasPassedOverIsFinished(t *testing.T) {
	m := newMachine(t)
	m.fail("item0", true)
	m.killAt("item1", "run", m.Workflow(chain(m.act("each", "item{{ $json.n }}", "onError", "continueRegularOutput"))), "--input", threeItems)
	m.contains(m.Nightherd("resume", m.latest(execution.Interrupted)).Items()[0]["error"].(string), "500")
	m.equal(m.effects(), object{"item0": 1, "item1": 2, "item2": 1})
}

func TestAnExecutionThatTimedOutHasItsTimeAgain(t *testing.T) {
	m := newMachine(t)
	m.fail("a", true)
	m.Run(testenv.JSON(object{"nodes": []object{m.act("a", "")}, "settings": object{"executionTimeout": 600}})).WantCode(1)
	must(m.open().DB().Exec(`UPDATE executions SET used_ms = 600000`))
	m.fail("a", false)
	m.Nightherd("resume", m.latest(execution.Error)).WantCode(0)
}

func TestTheLinesOfAnExecutionShareTmpAcrossSegments(t *testing.T) {
	m := newMachine(t)
	m.Write("sub.json", chain(called, newNode("Write", "executeCommand", object{"command": "echo kept > /tmp/out"})))
	m.Nightherd("run", m.Write("flow.json", chain(newNode("Sub", "executeWorkflow", object{"source": "localFile", "workflowPath": "sub.json"}),
		newNode("Ask", "approval", nil), newNode("Read", "executeCommand", object{"command": "cat /tmp/out"})))).WantCode(3)
	m.equal(m.Nightherd("approve", m.latest(execution.Waiting)).Item()["stdout"], "kept")
}

func TestASuspendedRunIsLeftAlone(t *testing.T) {
	m := newMachine(t)
	release := m.hold("a")
	cmd := m.start("run", m.Workflow(chain(m.act("a", ""))))
	m.await("a", 1)
	freeze(t, cmd.Process)
	must(m.open().DB().Exec(`UPDATE executions SET lease_until = 0`))
	m.Nightherd("resume", m.latest(execution.Running)).WantCode(1, "is still running")
	_ = cmd.Process.Signal(syscall.SIGCONT)
	release()
	m.Finish(cmd).WantCode(0)
}

func TestOfSeveralResumesOneRuns(t *testing.T) {
	m := newMachine(t)
	m.killAt("a", "run", m.Workflow(chain(m.act("a", ""), m.act("b", ""))))
	id := m.latest(execution.Interrupted)
	for _, cmd := range []func() *testenv.Outcome{m.later("resume", id), m.later("resume", id), m.later("resume", id), m.later("resume", id)} {
		cmd()
	}
	m.latest(execution.Success)
	m.equal(m.effects(), object{"a": 2, "b": 1})
}

// later starts nightherd, and returns what waits for it.
func (m *machine) later(args ...string) func() *testenv.Outcome {
	cmd := m.start(args...)
	return func() *testenv.Outcome { return m.Finish(cmd) }
}

func TestNoSecretIsStoredInTheClear(t *testing.T) {
	const key = "sk-test-0123456789abcdef"
	m := newMachine(t)
	m.SetCredential("work", "openAiApi", map[string]string{"apiKey": key})
	flow := chain(
		newNode("Echo", "cliExecute", object{"command": "echo", "args": []string{"={{ $json.given }}"}}),
		code("Log", `console.log("`+key+`"); return [{json: {}}]`),
		newNode("Ask", "approval", object{"message": key, "details": key}),
		code("Length", `return [{json: {length: "`+key+`".length}}]`))
	m.Run(flow, "--input", testenv.JSON([]object{{"given": key}, {"given": key}})).WantCode(3)
	m.equal(m.Nightherd("approve", m.latest(execution.Waiting)).Item(), object{"length": len(key)})

	db := m.open().DB()
	for _, query := range []string{"events || entries FROM journal", "detail || memo FROM executions", "message || details FROM approvals", "content FROM definitions"} {
		rows := must(db.Query("SELECT " + query))
		for rows.Next() {
			var text string
			if err := rows.Scan(&text); err != nil || strings.Contains(text, key) {
				t.Errorf("%s: %v: %s", query, err, text)
			}
		}
		m.equal(rows.Err(), nil)
	}
}

func TestAnUnknownIDIsBadUsage(t *testing.T) {
	m := newMachine(t)
	m.equal(m.list(), []any{})
	for _, command := range []string{"executions show", "logs", "cancel", "resume", "approve", "reject"} {
		m.Nightherd(append(strings.Fields(command), "no'such\x1b")...).WantCode(2, "not found", "executions list")
	}
	m.Nightherd("executions", "list", "--status", "runninng").WantCode(2, `"running"`)
}

// freeze stops a child process. It waits until every thread has stopped, which the signal alone does not.
func freeze(t *testing.T, process *os.Process) {
	t.Helper()
	if err := process.Signal(syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	if _, err := syscall.Wait4(process.Pid, nil, syscall.WUNTRACED, nil); err != nil {
		t.Fatal(err)
	}
}
