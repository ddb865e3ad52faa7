// Command bench measures nightherd against its targets. Most times are given as a ratio to another
// command that takes turns with it in the same run, so that they can be compared across machines.
//
// The arguments name the groups to run. With none, it runs them all.
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

// groups lists what can be measured. Each adds its rows to the table.
var groups = []group{
	{"start", (*bench).start},
	{"agents", (*bench).agents},
	{"output", (*bench).output},
	{"items", (*bench).items},
	{"workspace", (*bench).workspace},
	{"fix", (*bench).fix},
	{"night", (*bench).night},
	{"n8n", (*bench).againstN8n},
	{"webhook", (*bench).webhook},
	{"idle", (*bench).idle},
	{"waiting", (*bench).waiting},
	{"workers", (*bench).workers},
	{"stored", (*bench).stored},
	{"web", (*bench).web},
}

type group struct {
	name    string
	measure func(*bench)
}

// bench holds what the groups share.
type bench struct {
	// scratch is the scratch home folder, and project is the folder in it where commands run.
	scratch, project string
	// n8n is the folder where n8n is installed. It is empty if n8n is not installed.
	n8n string
	// rust is the folder where Rust is installed.
	rust string
	*report
}

func main() {
	log.SetFlags(0)
	n8n := flag.String("n8n", "", "the `folder` that tools/n8n/install.sh prints")
	rust := flag.String("rust", "/usr", "the `folder` that rustc --print sysroot prints")
	flag.Parse()
	chosen, err := chooseGroups(flag.Args())
	must(err)

	testenv.Enter(true)
	must(testenv.CheckAgents())
	b := newBench(os.Getenv("HOME"), os.Stdout)
	b.n8n = *n8n
	b.rust = *rust
	for _, g := range chosen {
		log.Printf("Measuring %s…", g.name)
		g.measure(b)
	}
	must(b.table.Flush())
	if b.missed {
		os.Exit(1)
	}
}

func newBench(scratch string, output io.Writer) *bench {
	project := filepath.Join(scratch, "project")
	must(os.Mkdir(project, 0o755))
	return &bench{scratch: scratch, project: project, report: newReport(output)}
}

// chooseGroups returns the groups with the given names, or all of them if no name is given.
func chooseGroups(names []string) ([]group, error) {
	if len(names) == 0 {
		return groups, nil
	}
	var known []string
	for _, g := range groups {
		known = append(known, g.name)
	}
	var chosen []group
	for _, name := range names {
		i := slices.Index(known, name)
		if i < 0 {
			return nil, fmt.Errorf("there is no group %q; there are %s", name, strings.Join(known, ", "))
		}
		chosen = append(chosen, groups[i])
	}
	return chosen, nil
}

// must ends the program if err is not nil. After any failure, the figures could not be trusted.
func must(err error) {
	if err != nil {
		log.Fatal("bench: ", err)
	}
}
