// Command bench measures nightherd against its targets. Times are ratios to another
// command that takes turns with it in the same run, so they carry across machines.
//
// Arguments choose the groups to run; the default is all.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

// groups lists what can be measured. Each adds its rows to the table.
var groups = []group{
	{"start", (*bench).start},
	{"agents", (*bench).agents},
	{"output", (*bench).output},
	{"items", (*bench).items},
	{"workspace", (*bench).workspace},
	{"n8n", (*bench).againstN8n},
	{"webhook", (*bench).webhook},
	{"idle", (*bench).idle},
	{"workers", (*bench).workers},
	{"stored", (*bench).stored},
	{"web", (*bench).web},
}

type group struct {
	name    string
	measure func(*bench)
}

type bench struct {
	dir    string // scratch; the commands run here
	n8n    string // where that is installed, if it is
	table  *tabwriter.Writer
	missed bool
}

func main() {
	log.SetFlags(0)
	b := &bench{table: tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)}
	flag.StringVar(&b.n8n, "n8n", "", "the `folder` that tools/n8n/install.sh prints")
	flag.Parse()
	chosen := choose(flag.Args())

	testenv.Enter(true)
	check(testenv.CheckAgents())
	b.dir = os.Getenv("HOME") + "/project"
	check(os.Mkdir(b.dir, 0o755))

	fmt.Fprintln(b.table, "WORK\tMEASURED\tTARGET\t\tFROM")
	for _, g := range chosen {
		log.Printf("Measuring %s…", g.name)
		g.measure(b)
	}
	if check(b.table.Flush()); b.missed {
		os.Exit(1)
	}
}

func choose(names []string) (chosen []group) {
	if len(names) == 0 {
		return groups
	}
	var known []string
	for _, g := range groups {
		known = append(known, g.name)
	}
	for _, name := range names {
		i := slices.Index(known, name)
		if i < 0 {
			check(fmt.Errorf("there is no group %q; there are %s", name, strings.Join(known, ", ")))
		}
		chosen = append(chosen, groups[i])
	}
	return chosen
}

// atMost adds a row for a figure with an upper bound.
func (b *bench) atMost(work string, got, target float64, unit, from string) {
	b.row(work, got, fmt.Sprintf("at most %g", target), got <= target, unit, from)
}

// atLeast adds a row for a figure with a lower bound.
func (b *bench) atLeast(work string, got, target float64, unit, from string) {
	b.row(work, got, fmt.Sprintf("at least %g", target), got >= target, unit, from)
}

// unmeasured adds a row for work that needs something which is not here.
func (b *bench) unmeasured(work, remedy string) {
	fmt.Fprintf(b.table, "%s\t-\t\tNOT MEASURED\t%s\n", work, remedy)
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
