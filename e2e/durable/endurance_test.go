package durable_test

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/testenv"
)

func (m *machine) makeRepository() {
	m.Write("file", "text")
	git := exec.Command("sh", "-ec", "git init -q; git add .; git -c user.name=a -c user.email=a@example.com commit -qm start")
	git.Dir, git.Env = m.Project, m.Env
	must(git.Output())
}

// checkouts lists the working files that executions have on this machine.
func (m *machine) checkouts() []string {
	trees := must(filepath.Glob(m.State + "/executions/*/workspaces/*/*/tree"))
	return append(trees, must(filepath.Glob(m.State+"/executions/*/tmp"))...)
}

func TestCheckoutsGoWhenAnExecutionSucceedsAfterAnApproval(t *testing.T) {
	m := newMachine(t)
	m.makeRepository()
	line := newNode("Line", "executeCommand", object{"command": "touch /tmp/file"})
	m.Run(chain(newNode("Copy", "workspace", nil), line, newNode("Ask", "approval", nil))).WantCode(3)
	m.equal(len(m.checkouts()), 2)
	m.Nightherd("approve", m.latest(execution.Waiting)).WantCode(0)
	m.equal(len(m.checkouts()), 0)
}

func TestAfterAKillAStepThatStaysInItsSandboxIsRunAgain(t *testing.T) {
	for name, mayWrite := range map[string]bool{"success": false, "interrupted": true} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			line := "until test -e /mnt/go; do sleep 0.05; done # in " + m.Project
			mounts := []object{{"source": m.Project, "destination": "/mnt", "readWrite": mayWrite}}
			parameters := object{"command": line, "shell": true, "networkAccess": "isolated", "additionalMounts": mounts}
			nodes := []object{newNode("Step", "cliExecute", parameters)}
			s := m.serve(nodes)
			id := deliver(s, "{}")
			testenv.Await(t, "the step", func() bool { return testenv.Running(line) })
			s.Kill()
			m.Write("go", "")
			m.serve(nodes).AwaitStatus(id, name)
		})
	}
}

func TestAfterAKillACheckIsRunAgain(t *testing.T) {
	m := newMachine(t)
	m.makeRepository()
	release := m.hold("check")
	nodes := []object{
		newNode("Copy", "workspace", object{"allow_hosts": []string{m.url[len("http://"):]}}),
		newNode("Check", "verify", object{"command": `curl -sSf --noproxy "" ` + m.url + "/check", "baseline": true}),
	}
	s := m.serve(nodes)
	id := deliver(s, "{}")
	m.await("check", 1)
	s.Kill()
	release()
	m.contains(testenv.JSON(m.serve(nodes).AwaitStatus(id, "success")["items"]), `"exit_code":0`)
	m.equal([]int{m.count("check"), len(m.checkouts())}, []int{2, 0})
}

func TestAnExecutionThatKillsItsServerIsSetAsideAlone(t *testing.T) {
	m := newMachine(t)
	lineOf := func(name string) string {
		return "until test -e /mnt/" + name + "; do sleep 0.05; done # in " + m.Project
	}
	ids := map[string]string{}
	for _, name := range []string{"deadly", "harmless"} {
		mounts := []object{{"source": m.Project, "destination": "/mnt"}}
		parameters := object{"command": lineOf(name), "shell": true, "networkAccess": "isolated", "additionalMounts": mounts}
		nodes := []object{newNode("Hook", "webhook", object{"path": name}), newNode("Step", "cliExecute", parameters)}
		m.Write(m.Home+"/workflows/"+name+".json", testenv.JSON(object{"nodes": nodes}))
	}
	s := m.StartServer("--workflows", m.Home+"/workflows")
	for _, name := range []string{"deadly", "harmless"} {
		ids[name] = s.Send(http.MethodGet, "/webhook/"+name, "").Want(http.StatusOK).Execution()
	}
	db := m.open()
	isRunning := func(name string) bool { return testenv.Running(lineOf(name)) }
	awaitsTurn := func(name string) bool {
		return strings.Contains(must(db.Row(t.Context(), ids[name])).Detail, "waits to run apart")
	}
	killAndRestart := func() {
		s.Kill()
		testenv.Await(t, "the steps to die", func() bool { return !isRunning("deadly") && !isRunning("harmless") })
		s = m.StartServer()
	}

	for range 3 {
		testenv.Await(t, "both steps", func() bool { return isRunning("deadly") && isRunning("harmless") })
		killAndRestart()
	}
	// Either may get the next turn. The harmless step ends only in a turn of its own.
	for range 2 {
		testenv.Await(t, "the deadly one's turn", func() bool {
			if isRunning("harmless") && awaitsTurn("deadly") {
				m.Write("harmless", "")
			}
			return isRunning("deadly") && (awaitsTurn("harmless") || must(db.Row(t.Context(), ids["harmless"])).Status.Ended())
		})
		killAndRestart()
	}
	m.Write("harmless", "")
	s.AwaitStatus(ids["harmless"], "success")
	m.contains(testenv.JSON(s.AwaitStatus(ids["deadly"], "interrupted")), "5 processes in a row")
}

func TestAnInterruptedExecutionRunsItsErrorWorkflowOnce(t *testing.T) {
	m := newMachine(t)
	const told = "told/{{ $json.execution.id }}/{{ $json.execution.error.node.name }}/{{ $json.execution.error.message.split(':')[0] }}"
	tell := newNode("Tell", "httpRequest", object{"url": "=" + m.url + "/" + told, "trustInput": true})
	flows := m.Home + "/workflows"
	m.Write(flows+"/alarm.json", testenv.JSON(object{"id": "alarm", "nodes": []object{newNode("Failed", "errorTrigger", nil), tell}}))
	settings := object{"errorWorkflow": "alarm"}
	m.Write(flows+"/main.json", testenv.JSON(object{"settings": settings, "nodes": []object{hook, m.act("pay", "")}}))
	byHand := m.Write(flows+"/by-hand.json", testenv.JSON(object{"settings": settings, "nodes": []object{m.act("ship", "")}}))

	m.killAt("ship", "run", byHand)
	local := m.latest(execution.Interrupted)
	s := m.StartServer("--workflows", flows)
	release := m.hold("pay")
	served := deliver(s, "{}")
	m.await("pay", 1)
	toldOfLocal := "told/" + local + "/ship/the execution was interrupted"
	toldOfServed := "told/" + served + "/pay/the execution was interrupted"
	db := m.open()
	alarmsHaveEnded := func(count int) func() bool {
		return func() bool { return must(db.Counts(t.Context()))[execution.Success] == count }
	}
	testenv.Await(t, "the first alarm", alarmsHaveEnded(1))
	s.Kill()

	// The error workflow is the one that was there when the execution began.
	m.equal(os.Remove(flows+"/alarm.json"), nil)
	s = m.StartServer()
	testenv.Await(t, "the second alarm", alarmsHaveEnded(2))
	s.AwaitStatus(served, "interrupted")
	release()
	s.API(http.MethodPost, "/executions/"+served+"/resume", "")
	s.AwaitStatus(served, "success")
	m.equal(m.effects(), object{"ship": 1, "pay": 2, toldOfLocal: 1, toldOfServed: 1})
}

func TestADrainingWorkerIsListedUntilItHasGone(t *testing.T) {
	m := newMachine(t)
	release, s := m.hold("a"), m.serve([]object{m.act("a", "")}, "--name", "barn")
	deliver(s, "{}")
	m.await("a", 1)
	s.Signal(syscall.SIGTERM)
	db := m.open()
	var first execution.Worker
	testenv.Await(t, "two heartbeats of the draining worker", func() bool {
		now := must(db.Workers(t.Context()))[0]
		if !first.Draining {
			first = now
		}
		return now.Seen.After(first.Seen)
	})
	m.contains(m.Nightherd("workers").Stdout, "barn", "1 (draining)")
	release()
	m.equal([]int{s.Wait(), len(must(db.Workers(t.Context())))}, []int{0, 0})
}

func TestAPlantedLinkIsRefusedAfterAResumeOnAnyMachine(t *testing.T) {
	for name, keepsHistory := range map[string]bool{"the same": true, "another": false} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			m.Write(m.Home+"/private/file", "private")
			read := newNode("Read", "cliExecute", object{
				"command": "cat /in/file", "shell": true, "additionalMounts": []object{{"source": "link", "destination": "/in"}},
			})
			plant := newNode("Plant", "executeCommand", object{"command": "ln -s ../private link"})
			m.Run(chain(plant, newNode("Ask", "approval", nil), read)).WantCode(3)
			if !keepsHistory { // Another machine has the execution's journal, and no record of its own.
				m.equal(os.RemoveAll(m.State+"/writable"), nil)
			}
			m.Nightherd("approve", m.latest(execution.Waiting)).WantCode(1, "leads out of a folder that steps can write")
			if !keepsHistory { // That shows that only the journal has stopped it.
				m.equal(m.Run(chain(read)).Item()["stdout"], "private")
			}
		})
	}
}
