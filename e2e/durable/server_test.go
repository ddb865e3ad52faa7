package durable_test

import (
	"net/http"
	"os"
	"path"
	"strconv"
	"syscall"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/testenv"
)

var hook = newNode("Hook", "webhook", object{"path": "go", "httpMethod": "POST"})

// serve starts a server with one workflow: a webhook, and then the nodes.
func (m *machine) serve(nodes []object, flags ...string) *testenv.Server {
	m.Write(m.Home+"/workflows/test.json", chain(append([]object{hook}, nodes...)...))
	return m.StartServer(append(flags, "--workflows", m.Home+"/workflows")...)
}

func deliver(s *testenv.Server, body string) (id string) {
	return s.Send(http.MethodPost, "/webhook/go", body).Want(http.StatusOK).Execution()
}

func TestAServerLeavesARunInProgressAlone(t *testing.T) {
	m := newMachine(t)
	release := m.hold("a")
	run := m.later("run", m.Workflow(chain(m.act("a", ""), m.act("b", ""))))
	m.await("a", 1)
	id := m.latest(execution.Running)

	// By the time that this has been woken, the server has swept.
	s := m.serve([]object{newNode("Ask", "approval", object{"timeoutSeconds": 1})})
	s.AwaitStatus(deliver(s, "{}"), "success")
	s.Signal(syscall.SIGTERM)
	m.equal(s.Wait(), 0)

	release()
	run().WantCode(0)
	m.equal(m.effects(), object{"a": 1, "b": 1})
	m.equal(must(m.open().Row(t.Context(), id)).Epoch, 0)
}

func TestAfterARestartOnlyWhatIsInDoubtWaitsForAPerson(t *testing.T) {
	for name, retry := range map[string]bool{"in doubt": false, "opted in": true} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			nodes := []object{m.act("a", ""), m.act("b", "", "retryOnFail", retry, "maxTries", 2), m.act("c", "")}
			release, s := m.hold("b"), m.serve(nodes)
			id, starts := deliver(s, "{}"), map[bool]int{false: 1, true: 2}[retry]
			for start := range starts {
				m.await("b", start+1)
				s.Kill()
				s = m.serve(nodes[:1]) // an execution keeps its version
			}
			s.AwaitStatus(id, "interrupted")
			m.equal(m.effects(), object{"a": 1, "b": starts})

			release()
			m.equal(m.Nightherd("resume", id).Item()["stdout"], "c")
			m.equal(m.effects(), object{"a": 1, "b": starts + 1, "c": 1})
		})
	}
}

func TestWaitsAndApprovalsOutlastARestart(t *testing.T) {
	m := newMachine(t)
	nodes := []object{newNode("Ask", "approval", nil), m.act("a", ""), newNode("Nap", "wait", object{"amount": 3}), m.act("b", "")}
	s := m.serve(nodes)
	id := deliver(s, "{}")
	s.AwaitStatus(id, "waiting")
	s.Kill()
	m.Nightherd("approve", id).WantCode(0)
	m.equal(m.effects(), object{}) // it is a server's to go on with

	s = m.serve(nodes)
	testenv.Await(t, "the wait", func() bool { e := m.list()[0]; return e.Step == "Nap" || e.Status.Ended() })
	s.Kill()
	m.serve(nodes).AwaitStatus(id, "success")
	m.equal(m.effects(), object{"a": 1, "b": 1})
}

func TestAServerGoesOnWithARunByHandThatIsDue(t *testing.T) {
	m := newMachine(t)
	m.Run(chain(newNode("Ask", "approval", nil), newNode("Touch", "executeCommand", object{"command": "touch here"}))).WantCode(3)
	id, project := m.latest(execution.Waiting), m.Project
	m.Project = t.TempDir()
	m.Run(chain(newNode("Ask", "approval", nil))).WantCode(3)
	homeless := m.latest(execution.Waiting)
	m.equal(os.Remove(m.Project), nil)

	address := testenv.FreeAddress()
	m.Project, m.Env = t.TempDir(), append(m.Env, "NIGHTHERD_SERVER=http://"+address)
	s := m.serve(nil, "--listen", address)
	m.Nightherd("approve", id).WantCode(0)
	m.Nightherd("approve", homeless).WantCode(0)
	s.AwaitStatus(id, "success")
	m.equal(m.Exists(project+"/here"), true)
	m.contains(s.AwaitStatus(homeless, "interrupted")["detail"].(string), "go back to the folder")
}

func TestARunByHandIsResumedAndFollowedThroughAServer(t *testing.T) {
	m := newMachine(t)
	m.fail("a", true)
	m.Run(chain(m.act("a", ""))).WantCode(1)
	m.fail("a", false)
	s := m.serve(nil)
	m.equal(m.Nightherd("resume", m.latest(execution.Error), "--server", s.URL).Item()["stdout"], "a")
}

func TestAServerThatIsStoppedSeesARunByHandToItsEnd(t *testing.T) {
	m := newMachine(t)
	m.Run(chain(newNode("Ask", "approval", nil), m.act("a", ""), m.act("b", ""))).WantCode(3)
	id, release, s := m.latest(execution.Waiting), m.hold("a"), m.serve(nil)
	m.Nightherd("approve", id, "--no-resume").WantCode(0)
	m.await("a", 1)

	// Ctrl-C goes to a whole process group.
	resumer := must(strconv.Atoi(path.Base(testenv.Descendant(s.Cmd.Process.Pid, "--if-due"))))
	m.equal(must(syscall.Getpgid(resumer)), resumer)
	s.Signal(syscall.SIGINT)
	s.AwaitLog("draining")
	s.Send(http.MethodGet, "/healthz", "").Want(http.StatusOK)
	release()
	m.equal(s.Wait(), 0)
	m.equal(m.effects(), object{"a": 1, "b": 1})
	m.latest(execution.Success)
}

func TestTheBacklogCountsStepsThatWaitForAWorker(t *testing.T) {
	m := newMachine(t)
	s := m.serve([]object{m.act("a", "", "runsOn", "gpu")}, "--backlog", "2")
	for range 2 {
		s.AwaitStatus(deliver(s, "{}"), "queued")
	}
	s.Send(http.MethodPost, "/webhook/go", "{}").Want(http.StatusTooManyRequests)
	m.equal(len(m.list()), 2)
}

func TestADrainEndsBetweenItemsOrElseLeavesADoubt(t *testing.T) {
	m := newMachine(t)
	nodes := []object{code("Items", `return [{json: {n: 0}}, {json: {n: 1}}]`), m.act("each", "item{{ $json.n }}")}
	release, s := m.hold("item0"), m.serve(nodes)
	m.hold("item1")
	id := deliver(s, "{}")
	m.await("item0", 1)
	s.Signal(syscall.SIGTERM)
	s.AwaitLog("draining")
	release()
	m.equal(s.Wait(), 0)
	m.equal(m.effects(), object{"item0": 1})
	m.contains(m.list()[0].Detail, "no worker is running")

	s = m.serve(nodes, "--drain", "0s")
	m.await("item1", 1)
	s.Signal(syscall.SIGTERM)
	m.equal([]any{s.Wait(), testenv.Running(m.url), m.latest(execution.Interrupted)}, []any{0, false, id})
	m.equal(m.effects(), object{"item0": 1, "item1": 1})
}

func TestAStepThatNoWorkerCanRunSaysSoAndWaitsForOne(t *testing.T) {
	m := newMachine(t)
	s := m.serve([]object{m.act("Train", "", "runsOn", "gpu")})
	id := deliver(s, "{}")
	m.contains(s.AwaitStatus(id, "queued")["detail"].(string), `no worker can run node "Train"`, "gpu")

	defer m.kill(m.start("worker", "--name", "big", "--label", "gpu"))
	m.equal(s.AwaitStatus(id, "success")["worker"], "big")
	m.contains(m.Nightherd("workers").Stdout, "big", "gpu claude codex")
}

func TestAJobThatItsWorkerDroppedIsQueuedAgain(t *testing.T) {
	m := newMachine(t)
	s := m.serve([]object{m.act("a", "", "runsOn", "pool")})
	id := deliver(s, "{}")
	s.AwaitStatus(id, "queued")
	must(m.open().DB().Exec(`UPDATE river_job SET state = 'running', attempted_at = '2020-01-01 00:00:00'`))
	defer m.kill(m.start("worker", "--label", "pool"))
	s.AwaitStatus(id, "success")
	m.equal(m.effects(), object{"a": 1})
}
