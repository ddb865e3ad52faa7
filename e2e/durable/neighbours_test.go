//go:build postgres

package durable_test

// These tests are about what else may be in or before a PostgreSQL database.

import (
	"database/sql"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/journal"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// sql runs statements with psql, and returns what they print.
func (m *machine) sql(statements string) string {
	m.t.Helper()
	output, err := postgres.Client("psql", "-Atq", "-c", statements, m.database).CombinedOutput()
	if err != nil {
		m.t.Fatalf("%v: %s", err, output)
	}
	return strings.TrimSpace(string(output))
}

func TestServersAndWorkersRunBehindPgBouncer(t *testing.T) {
	m := newMachine(t)
	m.use(postgres.StartPgBouncer(t, m.database))

	// More processes than the pooler has sessions come to create the tables at once.
	var starts []func() *testenv.Outcome
	for range 6 {
		starts = append(starts, m.later("executions", "list"))
	}
	for _, finish := range starts {
		finish().WantCode(0)
	}

	file := object{"response": object{"response": object{"responseFormat": "file"}}}
	s := m.serve([]object{
		code("Count", `const all = $getWorkflowStaticData("global"); all.runs = (all.runs ?? 0) + 1; return {}`),
		newNode("Fetch", "httpRequest", object{"url": m.url + "/a", "options": file}, "runsOn", "pool"),
		newNode("Ask", "approval", object{"timeoutSeconds": 1}),
	})
	worker := m.another().work("far", "--label", "pool")
	var ids []string
	for range 12 {
		ids = append(ids, deliver(s, "{}"))
	}
	for _, id := range ids {
		s.AwaitStatus(id, "success")
	}
	m.kill(worker)
	m.Nightherd("executions", "prune").WantCode(0)
	m.equal(m.effects(), object{"a": len(ids)})
	if log := s.Log() + fmt.Sprint(worker.Stderr); strings.Contains(log, "SQLSTATE") {
		t.Errorf("the database has refused something:\n%s", log)
	}

	// A transaction has its limit, and no session keeps anything for the next client.
	var limit string
	readLimit := func(tx store.Tx) error { return tx.QueryRow(`SHOW idle_in_transaction_session_timeout`).Scan(&limit) }
	m.equal([]any{m.open().Write(t.Context(), readLimit), limit}, []any{nil, "4s"})
	s.Kill()
	for range 4 {
		m.equal(m.sql(`SELECT current_setting('idle_in_transaction_session_timeout'),
			(SELECT COUNT(*) FROM pg_prepared_statements), (SELECT COUNT(*) FROM pg_listening_channels()),
			(SELECT COUNT(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid())`), "0|0|0|0")
	}
}

const otherVersions = `CREATE TABLE goose_db_version (id SERIAL, version_id BIGINT, is_applied BOOLEAN, tstamp TIMESTAMP);
	INSERT INTO goose_db_version (version_id, is_applied) VALUES (0, TRUE), (3, TRUE), (20260101120000, TRUE)`

func TestAnotherProgramsMigrationsAreLeftAlone(t *testing.T) {
	m := newMachine(t)
	m.sql(otherVersions)
	m.Run(chain(m.act("a", ""))).WantCode(0)
	m.equal(m.sql(`SELECT string_agg(version_id::text, ' ' ORDER BY id) FROM goose_db_version`), "0 3 20260101120000")
}

func TestAnOlderDatabaseGivesUpGoosesTable(t *testing.T) {
	m := newMachine(t)
	m.restoreFormat5()
	m.sql(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (20260101120000, TRUE)`)
	m.equal(len(m.list()), 6)
	m.equal(m.sql(`SELECT string_agg(version_id::text, ' ' ORDER BY id) FROM goose_db_version`), "0 20260101120000")
}

func TestASchemaWithAnyOfOurNamesIsRefusedUntouched(t *testing.T) {
	m := newMachine(t)
	m.serve(nil).Kill()
	tables := strings.Fields(m.sql(`SELECT tablename FROM pg_tables WHERE schemaname = 'public'
		AND tablename <> 'nightherd_migrations' AND (tablename NOT LIKE 'river%' OR tablename = 'river_job') ORDER BY 1`))

	m.use(must(postgres.NewDatabase()))
	m.sql("CREATE TABLE " + strings.Join(tables, " (); CREATE TABLE ") + " (); CREATE SCHEMA own")
	m.Run("type: noOp").WantCode(1, "("+strings.Join(tables, ", ")+")", "a schema of its own")
	m.equal(m.sql(`SELECT COUNT(*) FROM pg_tables WHERE schemaname = 'public'`), fmt.Sprint(len(tables)))

	m.use(m.database + "&search_path=own")
	s := m.serve([]object{m.act("a", "", "runsOn", "pool")}, "--label", "pool")
	s.AwaitStatus(deliver(s, "{}"), "success")
}

func TestWhatAStepNeedsOutlastsTooManyConnections(t *testing.T) {
	m := newMachine(t)
	admin := must(sql.Open("pgx", m.database))
	defer admin.Close()
	m.sql(`CREATE ROLE limited LOGIN; GRANT ALL ON SCHEMA public TO limited`)
	m.use(strings.Replace(m.database, "//test@", "//limited@", 1))
	db, ctx, redactor := m.open(), t.Context(), &secret.Redactor{}
	j := must(journal.Open(ctx, journal.Options{Store: db, Lease: newLease("e", ""), Segment: calmSegment{}, Redactor: redactor}))
	checkpoint := must(j.StepStarted(ctx, &engine.Step{Key: "1", Redactor: redactor}))
	m.Write("binary/b", "content")

	must(admin.Exec(`ALTER ROLE limited CONNECTION LIMIT 0`))
	must(admin.Exec(`SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE usename = 'limited'`))
	errs := make(chan error, 6)
	go func() { errs <- db.PutCharge(ctx, budget.Charge{ID: "c"}) }()
	go func() {
		_, err := db.Charges(ctx, budget.Scope{})
		errs <- err
	}()
	go func() { errs <- j.Flush(ctx, nil) }()
	go func() {
		errs <- journal.NewFiles(db, "e", m.Project).ShareBinary(ctx, []value.Item{{Binary: []value.File{{ID: "b"}}}}, redactor)
	}()
	go func() {
		_, _, err := j.State(ctx, "w", "global")
		errs <- err
	}()
	go func() {
		if _, err := checkpoint.Ask(ctx, "", node.Question{}); !node.IsPause(err) {
			errs <- fmt.Errorf("the question gave %w", err)
			return
		}
		errs <- nil
	}()
	// Each of those is refused long before this has been refused so often.
	for refusals := 0; refusals < 20; {
		if err := db.Ping(ctx); strings.Contains(err.Error(), "53300") {
			refusals++
		}
	}
	m.equal(len(errs), 0)
	must(admin.Exec(`ALTER ROLE limited CONNECTION LIMIT -1`))
	for range cap(errs) {
		m.equal(<-errs, nil)
	}
	m.equal(must(db.Files(ctx, "e")), []string{"binary/b"})
}

// cutter passes connections on to the database, and cuts one in place of passing on a chosen request.
type cutter struct {
	// requestsLeft counts down to that request.
	requestsLeft atomic.Int64
}

func (c *cutter) serve(listener net.Listener, database string) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go c.relay(client, must(net.Dial("tcp", database)))
	}
}

func (c *cutter) relay(client, server net.Conn) {
	defer client.Close()
	defer server.Close()
	go func() { _, _ = io.Copy(client, server) }()
	buffer := make([]byte, 1<<16)
	for {
		n, err := client.Read(buffer)
		if err != nil || c.requestsLeft.Add(-1) == 0 {
			return
		}
		_, _ = server.Write(buffer[:n]) // The client learns of a failure as the connection ends.
	}
}

func TestAConnectionThatIsCutAtAnyPointIsAnOutage(t *testing.T) {
	m := newMachine(t)
	listener, c := must(net.Listen("tcp", "127.0.0.1:0")), &cutter{}
	defer listener.Close()
	address := must(url.Parse(m.database)).Host
	go c.serve(listener, address)
	m.use(strings.Replace(m.database, address, listener.Addr().String(), 1))
	db, outages := m.open(), 0
	for point := int64(1); c.requestsLeft.Load() <= 0; point++ {
		m.equal(db.Ping(t.Context()), nil)
		// As the queue does, this goes past the store's own queries.
		change := logged("a")
		change.InTransaction = func(tx store.Tx, _ store.Row) error {
			_, err := tx.Exec(`SELECT 1`)
			return err
		}
		c.requestsLeft.Store(point)
		err := db.Commit(t.Context(), newLease(fmt.Sprint(point), ""), change)
		if err != nil && !store.Unreachable(err) {
			t.Errorf("a cut at request %d gave %v", point, err)
		}
		if err != nil {
			outages++
		}
	}
	m.equal(outages >= 5, true)
}

func TestAWorkerRemovesWhatAnotherMachineHasEndedOrDeleted(t *testing.T) {
	m := newMachine(t)
	m.makeRepository()
	m.Run(chain(newNode("Copy", "workspace", nil), newNode("Ask", "approval", nil))).WantCode(3)
	id, other := m.latest(execution.Waiting), m.another()
	other.Nightherd("approve", id).WantCode(0)
	m.equal(len(m.checkouts()), 1)
	m.Nightherd("executions", "prune").WantCode(0)
	m.equal(len(m.checkouts()), 0)

	// This one is deleted before its own machine has pruned even once.
	m.Run(chain(newNode("Read", "readWriteFile", object{"fileSelector": "file"}))).WantCode(0)
	unseen := m.State + "/executions/" + m.latest(execution.Success)
	m.equal(m.Exists(unseen), true)
	unknown := m.Write(m.State+"/executions/of another database/file", "")
	other.Write(other.State+"/config.yaml", "retention: {days: 0}")
	other.Nightherd("executions", "prune").WantCode(0)
	m.Nightherd("executions", "prune").WantCode(0)
	m.equal([]bool{m.Exists(m.State + "/executions/" + id), m.Exists(unseen), m.Exists(unknown)}, []bool{false, false, true})
}
