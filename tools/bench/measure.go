package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

// command is a program to time, which must succeed and print want.
type command struct {
	args        []string
	env         []string
	stdin, want string
}

// run runs c once, and returns its stdout and its wall time in milliseconds.
func (b *bench) run(c command) ([]byte, float64) {
	// A file, since n8n exits without flushing a pipe.
	file, err := os.Create(filepath.Join(filepath.Dir(b.dir), "stdout"))
	check(err)
	defer file.Close()
	var stderr bytes.Buffer
	cmd := exec.Command(c.args[0], c.args[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = b.dir, append(os.Environ(), c.env...), strings.NewReader(c.stdin), file, &stderr
	began := time.Now()
	failure := cmd.Run()
	took := time.Since(began)
	stdout, err := os.ReadFile(file.Name())
	if check(err); failure == nil && !bytes.Contains(stdout, []byte(c.want)) {
		failure = fmt.Errorf("it did not print %q", c.want)
	}
	if failure != nil {
		check(fmt.Errorf("%q: %w\n%.2000s%.2000s", c.args, failure, stdout, &stderr))
	}
	return stdout, took.Seconds() * 1000
}

// medians runs the commands in turn, after one round to warm the caches.
func (b *bench) medians(rounds int, commands ...command) []float64 {
	times := make([][]float64, len(commands))
	for range 1 + rounds {
		for i, c := range commands {
			_, took := b.run(c)
			times[i] = append(times[i], took)
		}
	}
	medians := make([]float64, len(commands))
	for i := range times {
		medians[i] = slices.Sorted(slices.Values(times[i][1:]))[rounds/2]
	}
	return medians
}

// workflow returns the command that runs the given nodes in order.
func (b *bench) workflow(want string, nodes ...string) command {
	return b.document(want, "["+strings.Join(nodes, ",")+"]")
}

// document returns the command that runs a workflow, given as JSON.
func (b *bench) document(want, text string) command {
	return command{args: []string{testenv.Binary(), "run", b.save(text)}, want: want}
}

// save writes a workflow to a new file, and returns its path.
func (b *bench) save(text string) string {
	f, err := os.CreateTemp(filepath.Dir(b.dir), "*.json")
	check(err)
	_, err = f.WriteString(text)
	check(errors.Join(err, f.Close()))
	return f.Name()
}

// peakMemory returns the most megabytes that the engine has resident while it runs the
// given nodes in order.
func (b *bench) peakMemory(nodes ...string) float64 {
	stdout, _ := b.run(b.workflow(`"exitCode": 0`, append(nodes, testenv.PeakMemoryStep)...))
	var items []struct{ Stdout float64 }
	check(json.Unmarshal(stdout, &items))
	return items[0].Stdout * 1024 / 1e6
}

func workload(name string) string {
	return filepath.Join(testenv.Root(), "tools", "bench", "workloads", name)
}

func ratio(a, b float64) string { return fmt.Sprintf("%.1f ms / %.1f ms", a, b) }
