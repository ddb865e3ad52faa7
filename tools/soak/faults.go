package main

import (
	"fmt"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/testenv"
)

// faultTime is how long a freeze or a full disk lasts. By then a process's leases have run out.
const faultTime = store.DefaultLeaseTime + 3*time.Second

// The kinds of fault.
const (
	killWorker       = "a worker killed"
	killServer       = "the server killed"
	freezeWorker     = "a worker frozen"
	restartDatabase  = "the database restarted"
	fillWorkerDisk   = "a worker's disk full"
	fillServerDisk   = "the server's disk full"
	fillDatabaseDisk = "the database's disk full"
)

// faultCycle is gone through again and again, with one fault in each round.
var faultCycle = []string{
	killWorker, killServer, freezeWorker, killWorker, restartDatabase,
	fillWorkerDisk, killWorker, fillServerDisk, killWorker, fillDatabaseDisk,
}

// strike does the fault of a round, and undoes it. The last worker is never killed, and the server only in
// the first quarter, since a leak shows only in a process that lives long.
func (s *soak) strike(round int) {
	fault := faultCycle[round%len(faultCycle)]
	if fault == killServer && s.quarter.Load() > 0 {
		fault = killWorker
	}
	log.Printf("after %d orders: %s", s.ledger.paidCount(), fault)
	s.results.faults[fault]++

	f := s.fleet
	workers := f.machines[1:]
	anyWorker := workers[round%len(workers)]
	switch fault {
	case killWorker:
		killAndRestart(workers[s.results.faults[fault]%(len(workers)-1)])
	case killServer:
		killAndRestart(f.server())
	case freezeWorker:
		anyWorker.signal(syscall.SIGSTOP)
		time.Sleep(faultTime)
		anyWorker.signal(syscall.SIGCONT)
	case restartDatabase:
		f.restartDatabase()
	case fillWorkerDisk:
		whileFull(anyWorker.disk, func() {})
	case fillServerDisk:
		whileFull(f.server().disk, s.wantRefusals)
	case fillDatabaseDisk:
		whileFull(f.databaseDisk, func() {})
		// PostgreSQL stops if it cannot write its log. A service manager would start it again.
		if f.postgres.Client("pg_isready", "-d", f.databaseURL).Run() != nil {
			f.restartDatabase()
		}
	}
	if !await(func() bool { return f.send(http.MethodGet, "/readyz", 0).status == http.StatusOK }) {
		log.Fatalf("the server has not recovered:\n%s", f.server().logTail())
	}
}

func killAndRestart(m *machine) {
	m.signal(syscall.SIGKILL)
	<-m.ended
	m.start()
}

func (f *fleet) restartDatabase() {
	f.postgres.Stop()
	must(f.postgres.Start())
}

// whileFull fills a disk to its last byte, calls check, and makes room again after a while.
func whileFull(disk string, check func()) {
	filler := filepath.Join(disk, "filler")
	must(testenv.FillDisk(filler))
	check()
	time.Sleep(faultTime)
	must(os.Remove(filler))
}

// wantRefusals checks that a server with a full disk says so, and acknowledges nothing.
func (s *soak) wantRefusals() {
	for path, method := range map[string]string{"/readyz": http.MethodGet, "/webhook/order": http.MethodPost} {
		got := s.fleet.send(method, path, -1)
		if got.status != http.StatusServiceUnavailable || !strings.Contains(got.body, "the disk is full") {
			s.results.problems = append(s.results.problems, fmt.Sprintf("with the disk full, %s gave %d %s", path, got.status, got.body))
		}
	}
}
