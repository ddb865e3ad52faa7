// Command soak runs many executions on PostgreSQL, with a server and three workers, while it kills and
// freezes those, restarts the database and fills their disks. It exits with 1 if an execution is lost, a
// finished step is repeated, too many need a person, or memory, descriptors or disk keep growing.
//
// docs/benchmarks.md has the method.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

const (
	// ordersPerFault is how many orders a round has, unless the soak is too small to meet every kind of fault.
	ordersPerFault = 250
	senders        = 4
	// patience is how long anything is waited for.
	patience = 3 * time.Minute

	// disksVariable is set once the soak has its small disks.
	disksVariable = "NIGHTHERD_SOAK_DISKS"
	diskBytes     = 512 << 20
)

func main() {
	log.SetFlags(log.Ltime)
	size := flag.Int("size", 10_000, "how many executions to run")
	flag.Parse()
	if *size < len(faultCycle) {
		log.Fatalf("-size is at least %d", len(faultCycle))
	}
	testenv.Enter(true)
	disks := enterSmallDisks()
	must(testenv.CapMemory())
	if !newSoak(disks, *size).run().print(os.Stdout) {
		os.Exit(1)
	}
}

// enterSmallDisks runs this program again with a small file system for each machine, and returns the folder
// that has them.
func enterSmallDisks() string {
	if disks := os.Getenv(disksVariable); disks != "" {
		return disks
	}
	disks := filepath.Join(os.Getenv("HOME"), "disks")
	args := []string{"bwrap", "--dev-bind", "/", "/", "--die-with-parent"}
	for _, name := range append([]string{databaseName}, machineNames...) {
		args = append(args, "--size", fmt.Sprint(diskBytes), "--tmpfs", filepath.Join(disks, name))
	}
	self, err := os.Executable()
	must(err)
	bwrap, err := exec.LookPath("bwrap")
	must(err)
	args = append(append(args, "--", self), os.Args[1:]...)
	must(syscall.Exec(bwrap, args, append(os.Environ(), disksVariable+"="+disks)))
	return ""
}

// soak is one run.
type soak struct {
	size    int
	ledger  *ledger
	fleet   *fleet
	auditor *auditor
	gauges  *gauges
	// quarter is the part of the run that is under way, from 0 to 3.
	quarter atomic.Int64
	results results
}

func newSoak(disks string, size int) *soak {
	s := &soak{size: size, ledger: startLedger(), results: results{size: size, faults: map[string]int{}}}
	s.fleet = startFleet(disks, s.ledger.url)
	s.auditor = newAuditor(s.fleet, s.ledger)
	s.gauges = &gauges{fleet: s.fleet}
	return s
}

func (s *soak) run() results {
	began := time.Now()
	watching, stopWatching := context.WithCancel(context.Background())
	var watchers sync.WaitGroup
	watchers.Go(func() { every(watching, 500*time.Millisecond, s.auditor.look) })
	watchers.Go(func() { every(watching, time.Second, func() { s.gauges.read(int(s.quarter.Load())) }) })

	rounds := max(s.size/ordersPerFault, len(faultCycle))
	for round := range rounds {
		s.quarter.Store(int64(round * quarters / rounds))
		s.playRound(round, round*s.size/rounds, (round+1)*s.size/rounds)
	}
	await(func() bool { return s.auditor.pendingCount() == 0 })
	stopWatching()
	watchers.Wait()

	s.results.audit = s.auditor.finish()
	s.results.trends = s.gauges.trends
	s.results.problems = append(s.results.problems, s.fleet.stop()...)
	s.results.refusedWrites = s.fleet.countInLogs("SQLSTATE 53100")
	s.results.took = time.Since(began)
	return s.results
}

// playRound delivers the orders from first to before end, and a hostile request. A fault strikes when the
// workers have got a third of the way through them.
func (s *soak) playRound(round, first, end int) {
	var sending sync.WaitGroup
	for sender := range senders {
		sending.Go(func() {
			for order := first + sender; order < end; order += senders {
				s.auditor.expect(s.fleet.deliver("order", order), order)
			}
		})
	}
	sending.Go(func() { s.auditor.expect(s.fleet.deliver("hostile", round), hostile) })
	if !await(func() bool { return s.ledger.paidCount() > first+(end-first)/3 }) {
		log.Fatalf("the workers have come to a halt:\n%s", s.fleet.logTails())
	}
	s.strike(round)
	sending.Wait()
}

// every calls f at intervals until ctx ends.
func every(ctx context.Context, interval time.Duration, f func()) {
	for ctx.Err() == nil {
		f()
		time.Sleep(interval)
	}
}

// await reports whether done has come true in time.
func await(done func() bool) bool {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if done() {
			return true
		}
	}
	return false
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
