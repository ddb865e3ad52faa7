package main

import (
	"fmt"
	"io"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"text/tabwriter"
	"time"
)

// leastSizeForTrends is the size from which the first quarter fills the room that the retention allows.
const leastSizeForTrends = 10_000

// results is all that a soak has found.
type results struct {
	size   int
	took   time.Duration
	faults map[string]int
	// refusedWrites shows whether the database's full disk has had any effect.
	refusedWrites int
	audit         audit
	trends        []*trend
	// problems lists what has gone wrong apart from the figures.
	problems []string
}

// print writes each figure beside its target, and reports whether all are met.
func (r results) print(w io.Writer) (passed bool) {
	passed = len(r.problems) == 0
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	note := func(name string, figure any) { fmt.Fprintf(table, "%s\t%v\t\n", name, figure) }
	judge := func(name string, figure any, target string, isMet bool) {
		if !isMet {
			passed = false
			target += ": MISSED"
		}
		fmt.Fprintf(table, "%s\t%v\t%s\n", name, figure, target)
	}

	a := r.audit
	note("Time", fmt.Sprintf("%v, with %v of CPU", r.took.Round(time.Second), cpuTime().Round(time.Second)))
	note("Load average", fmt.Sprintf("%s, on %d cores", loadAverage(), runtime.NumCPU()))
	noteCounts(note, "Faults", r.faults)
	note("Logged refusals by PostgreSQL for a full disk", r.refusedWrites)
	judge("Succeeded", a.succeeded, fmt.Sprint("all ", r.size), a.succeeded == r.size)
	judge("Lost", len(a.lost), "none", len(a.lost) == 0)
	judge("With a finished step repeated", len(a.repeats), "none", len(a.repeats) == 0)
	note("Effects repeated by steps that were cut off", a.extraEffects)
	note("Lost their worker", a.lostWorker)
	needed := sum(a.needed)
	judge("Needed a person", fmt.Sprintf("%d (%.2f%%)", needed, 100*float64(needed)/float64(r.size)), "under 1%", needed*100 < r.size)
	for _, reason := range slices.Sorted(maps.Keys(a.needed)) {
		note("  "+reason, a.needed[reason])
	}
	judge("Hostile executions that failed alone", a.hostileStopped, fmt.Sprint("all ", sum(r.faults)), a.hostileStopped == sum(r.faults))
	for _, t := range r.trends {
		byQuarter := fmt.Sprintf("%.0f, %.0f, %.0f, %.0f", t.figure(0), t.figure(1), t.figure(2), t.figure(3))
		if r.size < leastSizeForTrends {
			note(t.name, byQuarter)
			continue
		}
		judge(t.name, byQuarter, fmt.Sprintf("the last at most %g× the second", allowedGrowth), t.isFlat())
	}
	must(table.Flush())
	for _, problem := range slices.Concat(r.problems, a.lost, a.repeats) {
		fmt.Fprintln(w, problem)
	}
	return passed
}

func noteCounts(note func(string, any), name string, counts map[string]int) {
	note(name, sum(counts))
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		note("  "+kind, counts[kind])
	}
}

func sum(counts map[string]int) (total int) {
	for _, count := range counts {
		total += count
	}
	return total
}

// cpuTime returns that of this process and of all that have ended below it.
func cpuTime() (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		must(syscall.Getrusage(who, &usage))
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}

// loadAverage returns the machine's load over the last five minutes.
func loadAverage() string {
	averages, err := os.ReadFile("/proc/loadavg")
	must(err)
	return strings.Fields(string(averages))[1]
}
