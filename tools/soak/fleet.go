package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/testenv"
)

const (
	databaseName = "database"
	// retentionMB holds about 2,000 executions, so pruning is at work for most of a full soak.
	retentionMB = 24
	// executionMB is lower than the default, so that the hostile workflow does not take most of the CPU time.
	executionMB = 32
	token       = "the-token-of-the-soak-0123456789abcdef"
)

// machineNames has the server first, and then the workers.
var machineNames = []string{"server", "worker-1", "worker-2", "worker-3"}

// machine is a nightherd process with a disk and a state folder of its own.
type machine struct {
	name, disk, logFile string
	args, env           []string
	// process is replaced at each start, while the gauges read it.
	process atomic.Pointer[os.Process]
	ended   chan error
}

func (m *machine) stateDir() string { return filepath.Join(m.disk, "state") }

func (m *machine) log() string {
	content, _ := os.ReadFile(m.logFile) // There is none before the first start.
	return string(content)
}

// start returns once the process is at work.
func (m *machine) start() {
	logged := len(m.log())
	output, err := os.OpenFile(m.logFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	must(err)
	cmd := exec.Command(testenv.Binary(), m.args...)
	cmd.Dir, cmd.Env, cmd.Stderr = m.disk, m.env, output
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} // The soak may end at any error.
	must(cmd.Start())
	must(output.Close())
	m.process.Store(cmd.Process)
	ended := make(chan error, 1)
	m.ended = ended
	go func() { ended <- cmd.Wait() }()

	isAtWork := func() bool {
		news := m.log()[logged:]
		return strings.Contains(news, `"msg":"listening"`) || strings.Contains(news, `"msg":"working"`)
	}
	if !await(func() bool { return isAtWork() || len(ended) > 0 }) || !isAtWork() {
		log.Fatalf("%s has not started:\n%s", m.name, m.log()[logged:])
	}
}

// signal ends the soak if the process has died by itself.
func (m *machine) signal(signal syscall.Signal) {
	if err := m.process.Load().Signal(signal); err != nil {
		log.Fatalf("%s has died:\n%s", m.name, m.logTail())
	}
}

func (m *machine) logTail() string {
	text := m.log()
	return text[max(0, len(text)-3000):]
}

// fleet is the database, the server and the workers.
type fleet struct {
	postgres     *testenv.Postgres
	databaseDisk string
	databaseURL  string
	// store is the soak's own way into the database. It only reads.
	store    *store.Store
	machines []*machine
	url      string
	client   *http.Client
}

func startFleet(disks, ledgerURL string) *fleet {
	address := testenv.FreeAddress()
	f := &fleet{databaseDisk: filepath.Join(disks, databaseName), url: "http://" + address, client: &http.Client{Timeout: 5 * time.Second}}
	f.startDatabase()
	config := fmt.Sprintf("vars: {ledger: %q}\nretention: {maxMB: %d}\nmemory: {executionMB: %d}\n", ledgerURL, retentionMB, executionMB)
	for i, name := range machineNames {
		m := &machine{name: name, disk: filepath.Join(disks, name), logFile: filepath.Join(os.Getenv("HOME"), name+".log")}
		m.args = []string{"worker", "--name", name, "--label", "pool"}
		if i == 0 {
			m.args = []string{"serve", "--name", name, "--listen", address, "--workflows", testenv.Root() + "/tools/soak/workflows"}
		}
		m.env = append(os.Environ(),
			"NIGHTHERD_HOME="+m.stateDir(),
			"NIGHTHERD_DATABASE="+f.databaseURL,
			"NIGHTHERD_KEY="+strings.Repeat("1", 64),
			"NIGHTHERD_TOKEN="+token,
		)
		must(os.Mkdir(m.stateDir(), 0o700))
		must(os.WriteFile(filepath.Join(m.stateDir(), "config.yaml"), []byte(config), 0o600))
		m.start()
		f.machines = append(f.machines, m)
	}
	return f
}

func (f *fleet) startDatabase() {
	var err error
	f.postgres, err = testenv.StartPostgres(filepath.Join(f.databaseDisk, "data"))
	must(err)
	f.databaseURL, err = f.postgres.NewDatabase()
	must(err)
	// The soak is minutes long and its disks are small, so PostgreSQL must clear up sooner than it would.
	must(f.postgres.Client("psql", f.databaseURL,
		"-c", "ALTER SYSTEM SET max_wal_size = '96MB'",
		"-c", "ALTER SYSTEM SET autovacuum_naptime = '5s'",
		"-c", "SELECT pg_reload_conf()").Run())
	f.store, err = store.Open(context.Background(), f.databaseURL, store.Options{})
	must(err)
}

func (f *fleet) server() *machine { return f.machines[0] }

// reply is the server's answer. Its status is 0 if there was none.
type reply struct {
	status          int
	body, execution string
}

// send makes a request of the server. A webhook takes n for its body, and as its delivery's key.
func (f *fleet) send(method, path string, n int) reply {
	request, err := http.NewRequest(method, f.url+path, strings.NewReader(fmt.Sprintf(`{"n": %d}`, n)))
	must(err)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Idempotency-Key", fmt.Sprint(n))
	if strings.HasPrefix(path, "/api/") {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := f.client.Do(request)
	if err != nil {
		return reply{body: err.Error()}
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body) // The status and the header have arrived.
	return reply{response.StatusCode, string(body), response.Header.Get("Nightherd-Execution")}
}

// deliver posts to a webhook until that is acknowledged, as a sender of webhooks would. It returns the execution's id.
func (f *fleet) deliver(path string, n int) string {
	var last reply
	isAcknowledged := func() bool {
		last = f.send(http.MethodPost, "/webhook/"+path, n)
		if last.status != http.StatusOK {
			time.Sleep(200 * time.Millisecond)
		}
		return last.status == http.StatusOK
	}
	if !await(isAcknowledged) {
		log.Fatalf("the server takes no deliveries: %d %s\n%s", last.status, last.body, f.server().logTail())
	}
	return last.execution
}

func (f *fleet) logTails() string {
	var tails strings.Builder
	for _, m := range f.machines {
		fmt.Fprintf(&tails, "%s:\n%s\n", m.name, m.logTail())
	}
	return tails.String()
}

func (f *fleet) countInLogs(text string) (count int) {
	for _, m := range f.machines {
		count += strings.Count(m.log(), text)
	}
	return count
}

// stop drains every process, and lists those that have not ended in good order.
func (f *fleet) stop() (problems []string) {
	for _, m := range f.machines {
		m.signal(syscall.SIGTERM)
		if err := <-m.ended; err != nil {
			problems = append(problems, fmt.Sprintf("%s has ended with %v:\n%s", m.name, err, m.logTail()))
		}
	}
	must(f.store.Close())
	f.postgres.Stop()
	return problems
}
