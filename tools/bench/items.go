package main

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

// itemsWorkload returns the workflow that passes count items through Code, Set and If, and the sum that
// it must print.
func itemsWorkload(count int) (document, sum string) {
	document = strings.Replace(readWorkload("ten-thousand-items.json"), "length:10000", "length:"+strconv.Itoa(count), 1)
	return document, fmt.Sprintf(`"sum": %d`, count*(count-2)/2)
}

func (b *bench) itemsRun(count int) command {
	document, sum := itemsWorkload(count)
	return nightherd("run", b.saveWorkflow(document)).printing(sum)
}

func (b *bench) itemsMemory(count int) float64 {
	document, _ := itemsWorkload(count)
	var workflow struct{ Nodes []json.RawMessage }
	must(json.Unmarshal([]byte(document), &workflow))
	var nodes []string
	for _, node := range workflow.Nodes {
		nodes = append(nodes, string(node))
	}
	return b.peakMemory(nodes...)
}

// items measures how time and memory grow with ten times the items.
func (b *bench) items() {
	const many, few = 100_000, 10_000
	manyMB := b.itemsMemory(many)
	fewMB := b.itemsMemory(few)
	ms := b.medians(5, b.itemsRun(many), b.itemsRun(few))
	b.ratioAtMost("Time for 100,000 items, to 10,000", ms[0], ms[1], 12)
	b.atMost("Memory for 100,000 items, to 10,000", manyMB/fewMB, 12, "×", fmt.Sprintf("%.0f MB / %.0f MB", manyMB, fewMB))
}

// againstN8n times each program's whole command. n8n has imported the workflow beforehand.
func (b *bench) againstN8n() {
	const (
		work  = "n8n's time for 10,000 items, to ours"
		count = 10_000
	)
	if b.n8n == "" {
		b.needsN8n(work)
		return
	}
	document, sum := itemsWorkload(count)
	b.importIntoN8n(b.scratch, "items", document)
	n8nRun := b.n8nCommand(b.scratch, "execute", "--id=items", "--rawOutput").printing(sum)
	ms := b.medians(3, n8nRun, b.itemsRun(count))
	b.atLeast(work, ms[0]/ms[1], 20, "×", describeRatio(ms[0], ms[1]))
}
