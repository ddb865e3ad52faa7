// Package durable_test is the store and crash suite. It runs on SQLite, and with the build tag
// postgres on a real PostgreSQL. Side effects are counted outside the database.
package durable_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/testenv"
)

var (
	onPostgres bool
	postgres   *testenv.Postgres
)

func TestMain(m *testing.M) {
	testenv.Enter(true)
	if err := testenv.CapMemory(); err != nil {
		log.Fatal(err)
	}
	if onPostgres {
		var err error
		if postgres, err = testenv.StartPostgres(os.Getenv("HOME") + "/postgres"); err != nil {
			log.Fatal(err)
		}
		defer postgres.Stop()
	}
	m.Run()
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

type object = map[string]any

// machine is a host with a database, and the outside world that its workflows act on.
type machine struct {
	*testenv.Host
	t        *testing.T
	database string
	*world
}

func newMachine(t *testing.T) *machine {
	t.Parallel()
	return newLoneMachine(t)
}

// newLoneMachine is for a test that changes this process's environment.
func newLoneMachine(t *testing.T) *machine {
	m := &machine{Host: testenv.NewHost(t), t: t}
	m.world, m.database = newWorld(m.Host), m.State+"/nightherd.db"
	if onPostgres {
		m.use(must(postgres.NewDatabase()))
	}
	return m
}

func (m *machine) use(url string) {
	m.database, m.Env = url, append(m.Env, "NIGHTHERD_DATABASE="+url, "NIGHTHERD_KEY="+strings.Repeat("1", 64))
}

func (m *machine) open() *store.Store {
	if err := os.MkdirAll(m.State, 0o700); err != nil {
		m.t.Fatal(err)
	}
	s := must(store.Open(m.t.Context(), m.database, store.Options{}))
	m.t.Cleanup(func() { s.Close() })
	return s
}

func (m *machine) start(args ...string) *exec.Cmd {
	cmd := m.Command(args...)
	if err := cmd.Start(); err != nil {
		m.t.Fatal(err)
	}
	return cmd
}

func (m *machine) kill(cmd *exec.Cmd) {
	_ = cmd.Process.Kill()
	m.Finish(cmd)
}

// killAt starts nightherd, and kills it while it is waiting for an effect to be answered.
func (m *machine) killAt(effect string, args ...string) {
	m.t.Helper()
	before, release := m.count(effect), m.hold(effect)
	defer release()
	cmd := m.start(args...)
	ended := make(chan *testenv.Outcome, 1)
	go func() { ended <- m.Finish(cmd) }()
	testenv.Await(m.t, effect, func() bool { return m.count(effect) > before || len(ended) > 0 })
	_ = cmd.Process.Kill()
	(<-ended).WantCode(-1)
}

func (m *machine) await(effect string, count int) {
	m.t.Helper()
	testenv.Await(m.t, effect, func() bool { return m.count(effect) >= count })
}

func (m *machine) list() (list []execution.Execution) {
	m.t.Helper()
	m.Nightherd("executions", "list", "--json").WantCode(0).Decode(&list)
	return list
}

// latest returns the id of the newest execution, which must have the status.
func (m *machine) latest(want execution.Status) string {
	m.t.Helper()
	e := m.list()[0]
	if e.Status != want {
		m.t.Fatalf("the execution is %s (%s), want %s", e.Status, e.Detail, want)
	}
	return e.ID
}

func (m *machine) equal(got, want any) {
	m.t.Helper()
	if !reflect.DeepEqual(plain(got), plain(want)) {
		m.t.Fatalf("got  %.2000s\nwant %.2000s", testenv.JSON(got), testenv.JSON(want))
	}
}

func (m *machine) contains(text string, parts ...string) {
	m.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			m.t.Fatalf("%q is not in:\n%.3000s", part, text)
		}
	}
}

func plain(v any) (p any) {
	if err, ok := v.(error); ok {
		return err.Error()
	}
	_ = json.Unmarshal([]byte(testenv.JSON(v)), &p)
	return p
}

// world is a server that counts requests by their path, and can hold or fail them.
type world struct {
	url string

	mu      sync.Mutex
	counts  map[string]int
	held    map[string]chan struct{}
	failing map[string]bool
}

func newWorld(h *testenv.Host) *world {
	w := &world{counts: map[string]int{}, held: map[string]chan struct{}{}, failing: map[string]bool{}}
	w.url = h.Serve(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		effect := r.URL.Path[1:]
		w.mu.Lock()
		w.counts[effect]++
		held, failing := w.held[effect], w.failing[effect]
		w.mu.Unlock()
		if held != nil {
			select {
			case <-held:
			case <-r.Context().Done():
			}
		}
		if failing {
			out.WriteHeader(http.StatusInternalServerError)
		}
		fmt.Fprint(out, effect)
	}))
	return w
}

func (w *world) count(effect string) int { return w.effects()[effect] }

func (w *world) effects() (counts map[string]int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	_ = json.Unmarshal([]byte(testenv.JSON(w.counts)), &counts)
	return counts
}

func (w *world) hold(effect string) (release func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	held := make(chan struct{})
	w.held[effect] = held
	return sync.OnceFunc(func() { close(held) })
}

func (w *world) fail(effect string, failing bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.failing[effect] = failing
}

// act returns a node that has an effect for each item, one item at a time. The effect's name may
// hold expressions. Further members of the node follow as keys and values.
func (w *world) act(name, effect string, members ...any) object {
	line := "=curl -sSf " + w.url + "/" + cmp.Or(effect, name)
	return newNode(name, "executeCommand", object{"command": line, "executeOnce": false}, members...)
}

func newNode(name, typ string, parameters object, members ...any) object {
	n := object{"name": name, "type": typ, "parameters": parameters}
	for i := 0; i < len(members); i += 2 {
		n[members[i].(string)] = members[i+1]
	}
	return n
}

func code(name, script string) object { return newNode(name, "code", object{"jsCode": script}) }

func chain(nodes ...object) string { return testenv.JSON(object{"name": "test", "nodes": nodes}) }

// wired returns a workflow with wires such as "Loop:1 Work", from an output to a node.
func wired(nodes []object, wires ...string) string {
	connections := map[string]map[string][][]object{}
	for _, wire := range wires {
		var from, to string
		var output, input int
		_, _ = fmt.Sscan(strings.ReplaceAll(wire, ":", " "), &from, &output, &to, &input)
		main := connections[from]["main"]
		for len(main) <= output {
			main = append(main, []object{})
		}
		main[output] = append(main[output], object{"node": to, "index": input})
		connections[from] = map[string][][]object{"main": main}
	}
	return testenv.JSON(object{"name": "test", "nodes": nodes, "connections": connections, "settings": object{"executionOrder": "v1"}})
}

// called is the trigger of a sub-workflow.
var called = newNode("In", "executeWorkflowTrigger", object{"inputSource": "passthrough"})
