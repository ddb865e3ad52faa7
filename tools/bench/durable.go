package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/testenv"
)

// serving starts a server whose webhook responds as the workload's does, and then runs a node.
// It returns the server's environment too.
func (b *bench) serving(node string, env ...string) (*hooked, []string) {
	dir, err := os.MkdirTemp(filepath.Dir(b.dir), "server")
	check(err)
	check(os.WriteFile(dir+"/flow.json", []byte(`[
		{"type": "webhook", "parameters": {"path": "bench", "httpMethod": "POST", "responseMode": "responseNode"}},
		{"type": "respondToWebhook", "parameters": {"respondWith": "json", "responseBody": "={{ {v: $json.body.n * 2} }}"}}, `+node+`]`), 0o644))
	env = append(env, "NIGHTHERD_HOME="+dir+"/state", "NIGHTHERD_TOKEN="+benchToken)
	return b.listen(command{args: []string{testenv.Binary(), "serve", "--workflows", dir}, env: env}, "http://127.0.0.1:5757"), env
}

// await returns the newest execution once it has a status.
func (h *hooked) await(status execution.Status) execution.Execution {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		var list []execution.Execution
		answer, err := h.fetch(http.MethodGet, "/api/v1/executions?limit=1", "")
		check(err)
		if check(json.Unmarshal([]byte(answer), &list)); len(list) == 1 && list[0].Status == status {
			return list[0]
		}
	}
	check(fmt.Errorf("no execution became %s", status))
	return execution.Execution{}
}

// workers measures a sandboxed step on a worker that shares only PostgreSQL with the server.
func (b *bench) workers() {
	postgres, err := testenv.StartPostgres(filepath.Dir(b.dir) + "/postgres")
	check(err)
	defer postgres.Stop()
	url, err := postgres.NewDatabase()
	check(err)
	began, ended := make(chan struct{}, 1), make(chan time.Time, 1)
	outside := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		began <- struct{}{}
		<-r.Context().Done()
		ended <- time.Now()
	}))
	defer outside.Close()

	shared := []string{"NIGHTHERD_DATABASE=" + url, "NIGHTHERD_KEY=" + strings.Repeat("1", 64)}
	server, env := b.serving(`{"type": "cliExecute", "runsOn": "far", "parameters": {"command": "curl", "args": ["`+outside.URL+`"]}}`, shared...)
	defer server.stop()
	worker := exec.Command(testenv.Binary(), "worker", "--name", "far", "--label", "far")
	worker.Dir, worker.Env = b.dir, append(os.Environ(), append(shared, "NIGHTHERD_HOME="+filepath.Dir(b.dir)+"/far")...)
	check(worker.Start())

	var slowest time.Duration
	for range 10 {
		<-began
		id, asked := server.await(execution.Running).ID, time.Now()
		b.run(command{args: []string{testenv.Binary(), "cancel", id}, env: env})
		slowest = max(slowest, (<-ended).Sub(asked))
		check(server.post(1))
	}
	b.atMost("From `cancel` until a remote step is gone", slowest.Seconds(), 1, " s", "the slowest of 10")

	<-began
	killed := time.Now()
	check(worker.Process.Kill())
	_ = worker.Wait() // it has been killed
	server.await(execution.Interrupted)
	b.atMost("Until a dead worker is noticed", time.Since(killed).Seconds(), 15, " s", "killed as its lease was new")
}

// stored measures a server that has many executions waiting, and a listing among many that have ended.
func (b *bench) stored() {
	const waiting, ended = 10_000, 100_000
	server, _ := b.serving(`{"type": "approval"}`)
	defer server.stop()
	fill := func(count int) float64 {
		var callers sync.WaitGroup
		for range 10 {
			callers.Go(func() {
				for range count / 10 {
					check(server.post(1))
				}
			})
		}
		callers.Wait()
		time.Sleep(10 * time.Second)
		return server.resident()
	}
	// The first thousands grow the heap and SQLite's caches to their working size.
	before, after := fill(waiting/2), fill(waiting)
	b.atMost("Resident memory that 10,000 more waiting add", after-before, 2, " MB", fmt.Sprintf("%.1f MB with 5,000, and %.1f MB with 15,000", before, after))

	list := func(count int) command {
		return command{args: []string{testenv.Binary(), "executions", "list", "--json", "--limit", "100"}, env: b.history(count), want: "success"}
	}
	ms := b.medians(21, list(1000), list(ended))
	b.atMost("Listing 100 of 100,000 stored, to of 1,000", ms[1]/ms[0], 1.5, "×", ratio(ms[1], ms[0]))
}

// history returns the environment for a new state folder that has many executions.
func (b *bench) history(count int) []string {
	dir, err := os.MkdirTemp(filepath.Dir(b.dir), "history")
	check(err)
	env := []string{"NIGHTHERD_HOME=" + dir}
	b.run(command{args: []string{testenv.Binary(), "run", workload("three-nodes.json")}, env: env})
	s, err := store.Open(context.Background(), dir+"/nightherd.db", store.Options{})
	check(err)
	defer s.Close()
	_, err = s.DB().Exec(`
		CREATE TEMP TABLE copies AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ` + fmt.Sprint(count-1) + `) SELECT e.* FROM executions e, n;
		UPDATE copies SET id = substr(id, 1, 24) || printf('%012d', rowid);
		INSERT INTO executions SELECT * FROM copies`)
	check(err)
	return env
}
