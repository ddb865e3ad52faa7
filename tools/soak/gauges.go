package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
)

const (
	quarters = 4
	// allowedGrowth is by what factor the last quarter's figure may exceed the second's. The first
	// quarter is for warming up, and for filling the room that the retention allows.
	allowedGrowth = 1.25
	mebibyte      = 1 << 20
)

// trend is the readings of one gauge, for each quarter of the run.
type trend struct {
	name string
	// summarise gives the figure of a quarter.
	summarise func([]float64) float64
	readings  [quarters][]float64
}

// figure returns 0 for a quarter that has no readings.
func (t *trend) figure(quarter int) float64 {
	if len(t.readings[quarter]) == 0 {
		return 0
	}
	return t.summarise(t.readings[quarter])
}

func (t *trend) isFlat() bool {
	last := t.figure(quarters - 1)
	return last > 0 && last <= allowedGrowth*t.figure(1)
}

// gauges reads what must not keep growing.
type gauges struct {
	fleet  *fleet
	trends []*trend
}

func (g *gauges) note(quarter int, name string, summarise func([]float64) float64, reading float64) {
	index := slices.IndexFunc(g.trends, func(t *trend) bool { return t.name == name })
	if index < 0 {
		index = len(g.trends)
		g.trends = append(g.trends, &trend{name: name, summarise: summarise})
	}
	readings := &g.trends[index].readings[quarter]
	*readings = append(*readings, reading)
}

// read takes one reading of each gauge that can be read. Memory swings with the work in hand, and a leak
// raises its floor. The disk's use swings with pruning, and a leak raises its peak. Descriptors swing both
// ways, since a restart of the database closes most of them for a moment.
func (g *gauges) read(quarter int) {
	least, most := slices.Min[[]float64], slices.Max[[]float64]
	machines := g.fleet.machines
	for _, m := range []*machine{g.fleet.server(), machines[len(machines)-1]} {
		proc := fmt.Sprint("/proc/", m.process.Load().Pid)
		if pages := residentPages(proc); pages > 0 {
			g.note(quarter, m.name+": least resident memory, MiB", least, float64(pages*os.Getpagesize())/mebibyte)
		}
		if descriptors, _ := os.ReadDir(proc + "/fd"); len(descriptors) > 0 {
			g.note(quarter, m.name+": median descriptors", median, float64(len(descriptors)))
		}
	}

	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	var folders []string
	for _, m := range machines {
		folders = append(folders, m.stateDir())
	}
	g.note(quarter, "state folders: largest size, MiB", most, float64(sandbox.DiskUsage(ctx, folders...))/mebibyte)
	var bytes float64
	if g.fleet.store.DB().QueryRowContext(ctx, `SELECT pg_database_size(current_database())`).Scan(&bytes) == nil {
		g.note(quarter, "database: largest size, MiB", most, bytes/mebibyte)
	}
}

func median(readings []float64) float64 {
	return slices.Sorted(slices.Values(readings))[len(readings)/2]
}

// residentPages returns 0 for a process that has ended.
func residentPages(proc string) (resident int) {
	statm, _ := os.ReadFile(proc + "/statm")
	var size int
	_, _ = fmt.Sscan(string(statm), &size, &resident)
	return resident
}
