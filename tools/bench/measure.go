package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

// command is a program to time.
type command struct {
	args []string
	// env is added to the benchmark's own environment.
	env   []string
	stdin string
	// want is a text that the command must print, as proof that it has done its work.
	want string
}

// nightherd returns a command that runs the binary under test.
func nightherd(args ...string) command {
	return command{args: append([]string{testenv.Binary()}, args...)}
}

func git(args ...string) command {
	return command{args: append([]string{"git"}, args...)}
}

func (c command) withEnv(env ...string) command {
	c.env = slices.Concat(c.env, env)
	return c
}

func (c command) printing(want string) command {
	c.want = want
	return c
}

// prepare returns a command as a process that has not been started yet.
func (b *bench) prepare(c command) *exec.Cmd {
	cmd := exec.Command(c.args[0], c.args[1:]...)
	cmd.Dir = b.project
	cmd.Env = append(os.Environ(), c.env...)
	return cmd
}

// run runs a command that must succeed, and returns its stdout and its wall time in milliseconds.
func (b *bench) run(c command) (stdout []byte, ms float64) {
	stdout, ms, err := b.tryRun(c)
	must(err)
	return stdout, ms
}

func (b *bench) tryRun(c command) (stdout []byte, ms float64, _ error) {
	// Stdout is a file, because n8n exits without flushing a pipe.
	stdoutFile, err := os.Create(filepath.Join(b.scratch, "stdout"))
	if err != nil {
		return nil, 0, err
	}
	defer stdoutFile.Close()
	var stderr bytes.Buffer
	cmd := b.prepare(c)
	cmd.Stdin = strings.NewReader(c.stdin)
	cmd.Stdout = stdoutFile
	cmd.Stderr = &stderr

	began := time.Now()
	runErr := cmd.Run()
	ms = millisecondsSince(began)

	stdout, err = os.ReadFile(stdoutFile.Name())
	if err != nil {
		return nil, 0, err
	}
	if runErr == nil && !bytes.Contains(stdout, []byte(c.want)) {
		runErr = fmt.Errorf("it did not print %q", c.want)
	}
	if runErr != nil {
		return nil, 0, fmt.Errorf("%q: %w\n%.2000s%.2000s", c.args, runErr, stdout, &stderr)
	}
	return stdout, ms, nil
}

// medians returns each command's median time in milliseconds. The commands take turns, after one more
// round that warms the caches and is not counted.
func (b *bench) medians(rounds int, commands ...command) []float64 {
	for _, c := range commands {
		b.run(c)
	}
	times := make([][]float64, len(commands))
	for range rounds {
		for i, c := range commands {
			_, ms := b.run(c)
			times[i] = append(times[i], ms)
		}
	}
	medians := make([]float64, len(commands))
	for i := range times {
		medians[i] = median(times[i])
	}
	return medians
}

func median(figures []float64) float64 {
	sorted := slices.Sorted(slices.Values(figures))
	return sorted[len(sorted)/2]
}

func millisecondsSince(t time.Time) float64 { return time.Since(t).Seconds() * 1000 }

func kibibytesToMegabytes(kibibytes float64) float64 { return kibibytes * 1024 / 1e6 }

// chain returns the command that runs the given nodes in order.
func (b *bench) chain(nodes ...string) command {
	return nightherd("run", b.saveWorkflow("["+strings.Join(nodes, ",")+"]"))
}

// saveWorkflow writes a workflow to a new file, and returns its path.
func (b *bench) saveWorkflow(document string) string {
	path := filepath.Join(b.tempDir("workflow"), "workflow.json")
	must(os.WriteFile(path, []byte(document), 0o644))
	return path
}

// tempDir returns a new, empty folder beside the project.
func (b *bench) tempDir(prefix string) string {
	dir, err := os.MkdirTemp(b.scratch, prefix)
	must(err)
	return dir
}

// peakMemory returns the most megabytes that the engine has resident while it runs the given nodes in order.
func (b *bench) peakMemory(nodes ...string) float64 {
	nodes = append(nodes, testenv.PeakMemoryStep)
	stdout, _ := b.run(b.chain(nodes...).printing(`"exitCode": 0`))
	var items []struct{ Stdout float64 }
	must(json.Unmarshal(stdout, &items))
	return kibibytesToMegabytes(items[0].Stdout)
}

func workloadPath(name string) string {
	return filepath.Join(testenv.Root(), "tools", "bench", "workloads", name)
}

func readWorkload(name string) string {
	document, err := os.ReadFile(workloadPath(name))
	must(err)
	return string(document)
}

// n8nCommand returns a command that runs n8n with its data in home. It chooses the faster of n8n's two
// expression engines.
func (b *bench) n8nCommand(home string, args ...string) command {
	args, env := testenv.N8n(b.n8n, home, args...)
	return command{args: args, env: append(env, "N8N_EXPRESSION_ENGINE=legacy")}
}

// importIntoN8n stores a workflow in n8n's database, under the given id.
func (b *bench) importIntoN8n(home, id, document string) {
	withID := strings.Replace(document, "{", fmt.Sprintf(`{"id": %q, `, id), 1)
	b.run(b.n8nCommand(home, "import:workflow", "--input="+b.saveWorkflow(withID)).printing("imported 1"))
}
