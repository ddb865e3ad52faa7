package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

// itemsWorkload returns the workflow that passes count items through Code, Set and If,
// and the sum that it must come to.
func itemsWorkload(count int) (document, sum string) {
	text, err := os.ReadFile(workload("ten-thousand-items.json"))
	check(err)
	return strings.Replace(string(text), "length:10000", "length:"+strconv.Itoa(count), 1), fmt.Sprintf(`"sum": %d`, count*(count-2)/2)
}

// items measures how time and memory grow with ten times the items.
func (b *bench) items() {
	var runs []command
	var megabytes []float64
	for _, count := range []int{100_000, 10_000} {
		document, sum := itemsWorkload(count)
		runs = append(runs, b.document(sum, document))

		var chain struct{ Nodes []json.RawMessage }
		check(json.Unmarshal([]byte(document), &chain))
		var nodes []string
		for _, n := range chain.Nodes {
			nodes = append(nodes, string(n))
		}
		megabytes = append(megabytes, b.peakMemory(nodes...))
	}
	ms := b.medians(5, runs...)
	b.atMost("Time for 100,000 items, to 10,000", ms[0]/ms[1], 12, "×", ratio(ms[0], ms[1]))
	b.atMost("Memory for 100,000 items, to 10,000", megabytes[0]/megabytes[1], 12, "×", fmt.Sprintf("%.0f MB / %.0f MB", megabytes[0], megabytes[1]))
}

// againstN8n times each program's whole command. n8n has the faster of its two
// expression engines, and has imported the workflow beforehand.
func (b *bench) againstN8n() {
	const work = "n8n's time for 10,000 items, to ours"
	if b.n8n == "" {
		b.unmeasured(work, "tools/n8n/install.sh installs n8n")
		return
	}
	n8n := func(want string, args ...string) command {
		args, env := testenv.N8n(b.n8n, os.Getenv("HOME"), args...)
		return command{args: args, env: append(env, "N8N_EXPRESSION_ENGINE=legacy"), want: want}
	}
	document, sum := itemsWorkload(10_000)
	b.run(n8n("imported 1", "import:workflow", "--input="+b.save(strings.Replace(document, "{", `{"id": "items", `, 1))))
	ms := b.medians(3, n8n(sum, "execute", "--id=items", "--rawOutput"), b.document(sum, document))
	b.atLeast(work, ms[0]/ms[1], 20, "×", ratio(ms[0], ms[1]))
}
