//go:build postgres

package durable_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/testenv"
)

var seed = flag.Uint64("seed", 1, "of the faults")

// checkpoint is the outside world of the fault test. Each effect gets a new receipt, and must show
// that of the step before it.
type checkpoint struct {
	mu       sync.Mutex
	random   *rand.Rand
	receipts int
	shown    map[string][]string // by delivery and step
}

func (l *checkpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	l.mu.Lock()
	l.receipts++
	l.shown[r.URL.Path] = append(l.shown[r.URL.Path], r.URL.Query().Get("after"))
	receipt, work := l.receipts, time.Duration(l.random.IntN(600))*time.Millisecond
	l.mu.Unlock()
	time.Sleep(work)
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"receipt": %d}`, receipt)
}

// fleet is a server and three workers, each with a machine of its own.
type fleet struct {
	*machine
	database *testenv.Postgres
	address  string
	machines [4]*machine
	cmds     [4]*exec.Cmd
}

func (f *fleet) boot(i int) {
	args := []string{"worker", "--name", fmt.Sprint("worker", i), "--label", "pool"}
	if i == 0 {
		args = []string{"serve", "--name", "server", "--listen", f.address, "--workflows", f.Home + "/workflows"}
	}
	f.cmds[i] = f.machines[i].Command(args...)
	f.cmds[i].Stderr = &openLog{}
	f.equal(f.cmds[i].Start(), nil)
}

// openLog is a process's log, which can be read while that runs.
type openLog struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *openLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *openLog) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// strike does one fault, and undoes it. A process that is frozen stays so until its leases are gone.
func (f *fleet) strike(fault string, i int) {
	switch fault {
	case "kill":
		f.kill(f.cmds[i])
		f.boot(i)
	case "freeze":
		_ = f.cmds[i].Process.Signal(syscall.SIGSTOP)
		time.Sleep(store.DefaultLeaseTime + 3*time.Second)
		_ = f.cmds[i].Process.Signal(syscall.SIGCONT)
	case "restart":
		for _, cmd := range f.cmds { // one that finds no database as it starts gives up
			testenv.Await(f.t, "the processes to start", func() bool {
				log := fmt.Sprint(cmd.Stderr)
				return strings.Contains(log, `"listening"`) || strings.Contains(log, `"working"`)
			})
		}
		f.database.Stop()
		f.equal(f.database.Start(), nil)
	}
}

// send delivers until the server has acknowledged, as a sender of webhooks would.
func (f *fleet) send(n int) (id string) {
	client := &http.Client{Timeout: 3 * time.Second}
	for id == "" && f.t.Context().Err() == nil {
		request := must(http.NewRequest(http.MethodPost, "http://"+f.address+"/webhook/go", strings.NewReader(fmt.Sprintf(`{"n": %d}`, n))))
		request.Header = http.Header{"Content-Type": {"application/json"}, "Idempotency-Key": {fmt.Sprint(n)}}
		if response, err := client.Do(request); err == nil {
			if response.Body.Close(); response.StatusCode == http.StatusOK {
				id = response.Header.Get("Nightherd-Execution")
			}
		}
		time.Sleep(100 * time.Millisecond)
	}
	return id
}

func TestTwoHundredExecutionsThroughFaults(t *testing.T) {
	const executions = 200
	random, outside := rand.New(rand.NewPCG(*seed, 0)), &checkpoint{random: rand.New(rand.NewPCG(*seed, 1)), shown: map[string][]string{}}
	f := &fleet{machine: newMachine(t), database: must(testenv.StartPostgres(t.TempDir() + "/postgres")), address: testenv.FreeAddress()}
	defer f.database.Stop()
	f.use(must(f.database.NewDatabase()))

	url := f.Serve(outside)
	effect := func(step, before string) string {
		return "=" + url + "/{{ $('Hook').item.json.body.n }}/" + step + "?after={{ " + before + " }}"
	}
	f.Write(f.Home+"/workflows/test.json", chain(hook,
		newNode("first", "httpRequest", object{"url": effect("first", "0"), "trustInput": true}),
		newNode("command", "cliExecute", object{"command": "curl", "args": []string{effect("command", "$json.receipt")}, "outputFormat": "json", "trustInput": true}, "runsOn", "pool"),
		newNode("nap", "wait", object{"amount": 0.2}),
		newNode("retried", "httpRequest", object{"url": effect("retried", "$json.stdout.receipt"), "trustInput": true}, "runsOn", "pool", "retryOnFail", true),
		newNode("last", "httpRequest", object{"url": effect("last", "$json.receipt"), "trustInput": true})))
	for i := range f.cmds {
		f.machines[i] = f.another()
		f.boot(i)
	}

	// Each fault comes when a further share of the deliveries is under way.
	faults := strings.Fields("kill kill kill kill kill kill freeze freeze restart restart")
	targets := []int{0, 0, 1, 2, 3, 1 + random.IntN(3), 0, 1 + random.IntN(3), 0, 0}
	acknowledged, share := make([]string, executions), executions/len(faults)
	var senders sync.WaitGroup
	for round, i := range random.Perm(len(faults)) {
		for n := round * share; n < (round+1)*share; n++ {
			senders.Go(func() { acknowledged[n] = f.send(n) })
		}
		awaited := fmt.Sprintf("/%d/first", round*share+random.IntN(share))
		for deadline := time.Now().Add(20 * time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
			outside.mu.Lock()
			if len(outside.shown[awaited]) > 0 {
				deadline = time.Time{}
			}
			outside.mu.Unlock()
		}
		time.Sleep(time.Duration(random.IntN(1000)) * time.Millisecond)
		f.strike(faults[i], targets[i])
	}
	senders.Wait()

	// A person resumes what is in doubt.
	resumed := map[string]int{}
	testenv.Await(t, "every execution to succeed", func() bool {
		time.Sleep(500 * time.Millisecond)
		done := true
		for _, e := range f.list() {
			if done = done && e.Status == execution.Success; e.Status == execution.Interrupted {
				resumed[e.ID+e.Step]++
				f.resumeThroughServer(e.ID)
			} else if e.Status.Ended() && e.Status != execution.Success {
				t.Fatalf("%s is %s: %s", e.ID, e.Status, e.Detail)
			}
		}
		return done
	})
	for _, cmd := range f.cmds {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		f.Finish(cmd).WantCode(0)
	}
	f.equal([]any{len(f.list()), testenv.Running(url)}, []any{executions, false})

	repeats := 0
	for n, id := range acknowledged {
		var report execution.Report
		f.Nightherd("executions", "show", id, "--json").WantCode(0).Decode(&report)
		receipt := "0"
		for _, step := range report.Steps {
			shown := outside.shown[fmt.Sprintf("/%d/%s", n, step.Node)]
			if step.Node == "Hook" || step.Node == "nap" {
				continue
			}
			allowed := 1 + resumed[id+step.Node]
			if step.Node == "retried" {
				allowed += 2
			}
			if repeats += len(shown) - 1; len(shown) == 0 || len(shown) > step.Attempt || step.Attempt > allowed {
				t.Errorf("delivery %d: %s had %d effects in %d attempts, of %d allowed", n, step.Node, len(shown), step.Attempt, allowed)
			}
			// Had a finished step been run again, or a thawed worker gone on, there would be two.
			if strings.Join(shown, "") != strings.Repeat(receipt, len(shown)) {
				t.Errorf("delivery %d: %s came after the receipts %v, and %s is the stored one", n, step.Node, shown, receipt)
			}
			receipt = storedReceipt(report, step.Node)
		}
	}
	var stale, takeovers int
	db := f.open().DB()
	f.equal(db.QueryRow(`SELECT COUNT(*) FROM journal a JOIN journal b ON a.execution = b.execution AND a.page < b.page AND a.epoch > b.epoch`).Scan(&stale), nil)
	f.equal(db.QueryRow(`SELECT COUNT(*) FROM journal WHERE events LIKE '%running it is gone%'`).Scan(&takeovers), nil)
	t.Logf("%d takeovers, %d steps resumed, %d effects repeated with leave", takeovers, len(resumed), repeats)
	if stale > 0 || takeovers == 0 {
		t.Errorf("%d writes were from an earlier epoch, and the faults caused %d takeovers", stale, takeovers)
	}
}

func (f *fleet) resumeThroughServer(id string) {
	request := must(http.NewRequest(http.MethodPost, "http://"+f.address+"/api/v1/executions/"+id+"/resume", nil))
	request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(f.Read(f.machines[0].State+"/token")))
	response := must(http.DefaultClient.Do(request))
	response.Body.Close()
	f.equal(response.StatusCode/100, 2)
}

func storedReceipt(report execution.Report, step string) string {
	var nodes map[string][][][]struct {
		Receipt int
		Stdout  struct{ Receipt int }
	}
	_ = json.Unmarshal(must(report.Nodes.MarshalJSON()), &nodes)
	item := nodes[step][0][0][0]
	return fmt.Sprint(item.Receipt + item.Stdout.Receipt)
}
