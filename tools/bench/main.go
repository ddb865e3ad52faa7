// Command bench measures nightherd against its targets. Times are ratios to another
// command that takes turns with it in the same run, so they carry across machines.
//
// Arguments choose the groups to run; the default is all.
package main

import (
	"fmt"
	"log"
	"os"
	"slices"
	"text/tabwriter"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

type bench struct {
	dir    string // scratch; the commands run here
	table  *tabwriter.Writer
	missed bool
}

func main() {
	testenv.Enter(true)
	log.SetFlags(0)
	check(testenv.CheckAgents())
	b := &bench{dir: os.Getenv("HOME") + "/project", table: tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)}
	check(os.Mkdir(b.dir, 0o755))

	fmt.Fprintln(b.table, "WORK\tMEASURED\tTARGET\t\tFROM")
	for _, group := range []struct {
		name string
		run  func()
	}{{"start", b.start}, {"agents", b.agents}, {"output", b.output}} {
		if len(os.Args) == 1 || slices.Contains(os.Args[1:], group.name) {
			log.Printf("Measuring %s…", group.name)
			group.run()
		}
	}
	if check(b.table.Flush()); b.missed {
		os.Exit(1)
	}
}

// atMost adds a row for a figure with an upper bound.
func (b *bench) atMost(work string, got, target float64, unit, from string) {
	b.row(work, got, fmt.Sprintf("at most %g", target), got <= target, unit, from)
}

func (b *bench) row(work string, got float64, target string, met bool, unit, from string) {
	verdict := "ok"
	if !met {
		verdict, b.missed = "MISSED", true
	}
	fmt.Fprintf(b.table, "%s\t%.2f%s\t%s%s\t%s\t%s\n", work, got, unit, target, unit, verdict, from)
}

func check(err error) {
	if err != nil {
		log.Fatal("bench: ", err)
	}
}
