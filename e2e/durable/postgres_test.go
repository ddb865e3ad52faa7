//go:build postgres

package durable_test

import (
	"bytes"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/testenv"
)

func init() { onPostgres = true }

// another returns a machine that shares only the database and the world.
func (m *machine) another() *machine {
	other := &machine{Host: testenv.NewHost(m.t), t: m.t, world: m.world}
	other.use(m.database)
	return other
}

// work starts a worker, and returns once the others know of it.
func (m *machine) work(name string, flags ...string) *exec.Cmd {
	cmd := m.start(append([]string{"worker", "--name", name}, flags...)...)
	m.t.Cleanup(func() { _ = cmd.Wait() }) // the test's end kills it
	testenv.Await(m.t, name, func() bool { return strings.Contains(m.Nightherd("workers").Stdout, name+" ") })
	return cmd
}

func TestAThawedWorkerCanWriteNothing(t *testing.T) {
	m := newMachine(t)
	request := func(name string) object {
		return newNode(name, "httpRequest", object{"url": m.url + "/" + name}, "runsOn", "pool", "retryOnFail", true)
	}
	s := m.serve([]object{request("a"), request("b"), request("c")})
	frozen, release := m.another().work("frozen", "--label", "pool"), m.hold("b")
	id := deliver(s, "{}")
	m.await("b", 1)
	freeze(t, frozen.Process)
	release() // its answer is there when it thaws

	m.another().work("spare", "--label", "pool")
	before := s.AwaitStatus(id, "success")
	log := m.Nightherd("logs", id).Stdout
	_ = frozen.Process.Signal(syscall.SIGCONT)
	_ = frozen.Process.Signal(syscall.SIGTERM)
	m.Finish(frozen).WantCode(0, "has taken over the execution")

	m.equal(m.effects(), object{"a": 1, "b": 2, "c": 1})
	m.equal([]any{s.AwaitStatus(id, "success"), m.Nightherd("logs", id).Stdout}, []any{before, log})
}

func TestStepsThatShareFilesStayTogetherAndTheirOutputIsEverywhere(t *testing.T) {
	m := newMachine(t)
	line := func(name, command string) object {
		return newNode(name, "executeCommand", object{"command": command}, "runsOn", "pool")
	}
	s := m.serve([]object{
		line("Write", "echo checkout > file"),
		newNode("Elsewhere", "noOp", nil, "runsOn", "worker:server"),
		line("Read", "cat file"),
		newNode("Loud", "cliExecute", object{"command": "yes 1234567 | head -c 11000000", "shell": true}, "runsOn", "pool"),
		newNode("Load", "readWriteFile", object{"fileSelector": "file"}, "runsOn", "pool"),
		newNode("Save", "readWriteFile", object{"operation": "write", "fileName": "brought"}, "runsOn", "worker:server"),
	}, "--name", "server")
	for _, name := range []string{"one", "two", "three"} {
		m.another().work(name, "--label", "pool")
	}
	for range 2 {
		id := deliver(s, "{}")
		report := testenv.JSON(s.AwaitStatus(id, "success"))
		m.equal(m.Read("brought"), "checkout\n")
		name := regexp.MustCompile(id + `/(step[^"]*stdout[^"]*)`).FindStringSubmatch(report)[1]
		m.equal(len(m.Nightherd("executions", "file", id, name).WantCode(0).Stdout), 11000000)
		workers := regexp.MustCompile(`worker:(one|two|three)`).FindAllString(m.Nightherd("logs", id).Stdout, -1)
		m.equal(len(workers), 1)
	}
}

func TestCancelReachesAnotherMachine(t *testing.T) {
	m := newMachine(t)
	s := m.serve([]object{m.act("a", "", "runsOn", "pool")})
	m.another().work("far", "--label", "pool")
	m.hold("a")
	id := deliver(s, "{}")
	m.await("a", 1)
	s.API(http.MethodPost, "/executions/"+id+"/cancel", "").Want(http.StatusOK, `"cancelled"`)
	m.equal(testenv.Running(m.url), false)
}

func TestARunByHandIsNoOtherMachinesToGoOnWith(t *testing.T) {
	m := newMachine(t)
	m.Run(chain(newNode("Ask", "approval", nil), m.act("a", ""))).WantCode(3)
	must(m.open().DB().Exec(`UPDATE executions SET host = 'laptop'`))
	m.Nightherd("approve", m.latest(execution.Waiting)).WantCode(0)
	m.equal(m.effects(), object{})
	m.Nightherd("resume", m.latest(execution.Waiting), "--here").WantCode(0)
}

func TestADumpIsRestoredAsTheDocsSay(t *testing.T) {
	m := newMachine(t)
	m.Run(chain(m.act("a", ""), newNode("Ask", "approval", nil), m.act("b", ""))).WantCode(3)
	dump := must(postgres.Client("pg_dump", m.database).Output())
	hold := regexp.MustCompile("(?s)```sql\n(.*?)```").FindStringSubmatch(m.Read(testenv.Root() + "/docs/operations.md"))[1]

	m.use(must(postgres.NewDatabase()))
	restore := postgres.Client("psql", "-v", "ON_ERROR_STOP=1", m.database)
	restore.Stdin = bytes.NewReader(append(dump, "SET search_path = public;"+hold...))
	must(restore.Output())
	id := m.latest(execution.Interrupted)
	m.Nightherd("resume", id).WantCode(3)
	m.Nightherd("approve", id).WantCode(0)
	m.equal(m.effects(), object{"a": 1, "b": 1})
}

func TestSystemdAcceptsTheUnit(t *testing.T) {
	unit := must(os.ReadFile(testenv.Root() + "/packaging/nightherd@.service"))
	verify := exec.Command("systemd-analyze", "verify", testenv.NewHost(t).Write("nightherd@worker.service", string(unit)))
	if out, err := verify.CombinedOutput(); err != nil || bytes.Contains(out, []byte("nightherd")) {
		t.Errorf("%v\n%s", err, out)
	}
}
