package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/testenv"
)

// startWebhookThen starts a server whose webhook responds as the workload's does, and then runs a node.
func (b *bench) startWebhookThen(node string, env ...string) *server {
	workflow := b.saveWorkflow(`[
		{"type": "webhook", "parameters": {"path": "bench", "httpMethod": "POST", "responseMode": "responseNode"}},
		{"type": "respondToWebhook", "parameters": {"respondWith": "json", "responseBody": "={{ {v: $json.body.n * 2} }}"}},
		` + node + `]`)
	return b.startNightherd(filepath.Dir(workflow), env...)
}

// awaitNewest returns the id of the newest execution, once that has the given status.
func (s *server) awaitNewest(status execution.Status) string {
	deadline := time.Now().Add(time.Minute)
	for {
		var newest []execution.Execution
		s.callAPI(http.MethodGet, "/executions?limit=1", "", &newest)
		if len(newest) == 1 && newest[0].Status == status {
			return newest[0].ID
		}
		if time.Now().After(deadline) {
			must(fmt.Errorf("no execution became %s", status))
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// workers measures a sandboxed step on a worker that shares only PostgreSQL with the server.
func (b *bench) workers() {
	postgres, err := testenv.StartPostgres(b.scratch + "/postgres")
	must(err)
	defer postgres.Stop()
	databaseURL, err := postgres.NewDatabase()
	must(err)
	sharedEnv := []string{"NIGHTHERD_DATABASE=" + databaseURL, "NIGHTHERD_KEY=" + strings.Repeat("1", 64)}

	// The step is a request that is never answered. Its connection shows when the step began and ended.
	stepBegan := make(chan struct{}, 1)
	stepEnded := make(chan time.Time, 1)
	observer := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		stepBegan <- struct{}{}
		<-r.Context().Done()
		stepEnded <- time.Now()
	}))
	defer observer.Close()
	step := `{"type": "cliExecute", "runsOn": "far", "parameters": {"command": "curl", "args": ["` + observer.URL + `"]}}`

	s := b.startWebhookThen(step, sharedEnv...)
	defer s.stop()
	workerEnv := append([]string{"NIGHTHERD_HOME=" + b.scratch + "/far"}, sharedEnv...)
	worker := b.prepare(nightherd("worker", "--name", "far", "--label", "far").withEnv(workerEnv...))
	must(worker.Start())

	var slowest time.Duration
	for range 10 {
		<-stepBegan
		id := s.awaitNewest(execution.Running)
		cancelled := time.Now()
		b.run(nightherd("cancel", id).withEnv(s.env...))
		ended := <-stepEnded
		slowest = max(slowest, ended.Sub(cancelled))
		must(s.callWebhook(1))
	}
	b.atMost("From `cancel` until a remote step is gone", slowest.Seconds(), 1, " s", "the slowest of 10")

	<-stepBegan
	killed := time.Now()
	kill(worker)
	s.awaitNewest(execution.Interrupted)
	b.atMost("Until a dead worker is noticed", time.Since(killed).Seconds(), 15, " s", "killed as its lease was new")
}

// stored measures a server that has many executions waiting, and a listing among many that have ended.
func (b *bench) stored() {
	s := b.startWebhookThen(`{"type": "approval"}`)
	defer s.stop()
	// The first thousands grow the heap and SQLite's caches to their working size.
	before := s.memoryAfterAdding(5_000)
	after := s.memoryAfterAdding(10_000)
	from := fmt.Sprintf("%.1f MB with 5,000, and %.1f MB with 15,000", before, after)
	b.atMost("Resident memory that 10,000 more waiting add", after-before, 2, " MB", from)

	list := nightherd("executions", "list", "--json", "--limit", "100").printing("success")
	amongFew := list.withEnv("NIGHTHERD_HOME=" + b.stateWithHistory(1_000))
	amongMany := list.withEnv("NIGHTHERD_HOME=" + b.stateWithHistory(100_000))
	ms := b.medians(21, amongFew, amongMany)
	b.ratioAtMost("Listing 100 of 100,000 stored, to of 1,000", ms[1], ms[0], 1.5)
}

// memoryAfterAdding starts executions, and returns the server's megabytes once it has come to rest.
func (s *server) memoryAfterAdding(executions int) float64 {
	const connections = 10
	var callers sync.WaitGroup
	for range connections {
		callers.Go(func() {
			for range executions / connections {
				must(s.callWebhook(1))
			}
		})
	}
	callers.Wait()
	time.Sleep(10 * time.Second)
	return s.residentMegabytes()
}

// copyExecution adds a number of copies of the only execution, each with an id of its own.
const copyExecution = `
	CREATE TEMP TABLE copies AS
		WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d)
		SELECT e.* FROM executions e, n;
	UPDATE copies SET id = substr(id, 1, 24) || printf('%%012d', rowid);
	INSERT INTO executions SELECT * FROM copies`

// stateWithHistory returns a new state folder that holds many executions which have ended.
func (b *bench) stateWithHistory(executions int) string {
	dir := b.tempDir("history")
	b.run(nightherd("run", workloadPath("three-nodes.json")).withEnv("NIGHTHERD_HOME=" + dir))
	database, err := store.Open(context.Background(), dir+"/nightherd.db", store.Options{})
	must(err)
	defer database.Close()
	_, err = database.DB().Exec(fmt.Sprintf(copyExecution, executions-1))
	must(err)
	return dir
}
