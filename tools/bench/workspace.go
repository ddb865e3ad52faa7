package main

import (
	"bufio"
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

// workspace times a copy of a large repository, from the start of a run to the start of the first step
// that could use it. That step fails on purpose, so that the copy is kept and its files can be counted.
func (b *bench) workspace() {
	const files, rounds = 50_000, 5
	repository := b.tempDir("large")
	b.makeRepository(repository, files)
	run := b.chain(
		testenv.JSON(map[string]any{"type": "workspace", "parameters": map[string]any{"repository": repository}}),
		`{"name": "Next", "type": "stopAndError", "parameters": {"errorMessage": "ready"}}`,
	)
	var ourTimes, gitTimes []float64
	for round := range rounds {
		state := fmt.Sprint(b.scratch, "/state", round)
		syscall.Sync() // This keeps each program from paying for the other's writes.
		ourTimes = append(ourTimes, b.timeUntilLine(run.withEnv("NIGHTHERD_HOME="+state), "start Next"))
		copied, _ := filepath.Glob(state + "/executions/*/workspaces/*/1/tree/d*/f*")
		if len(copied) != files {
			must(fmt.Errorf("the workspace has %d files", len(copied)))
		}

		worktree := fmt.Sprint(b.scratch, "/worktree", round)
		syscall.Sync()
		_, ms := b.run(git("-C", repository, "worktree", "add", "-q", "--detach", worktree))
		gitTimes = append(gitTimes, ms)
	}
	b.ratioAtMost("Workspace of 50,000 files, to git worktree add", median(ourTimes), median(gitTimes), 1)
}

// timeUntilLine runs a command, which may fail. It returns the milliseconds until the command's stderr
// had a line with the given prefix.
func (b *bench) timeUntilLine(c command, prefix string) (ms float64) {
	cmd := b.prepare(c)
	stderr, err := cmd.StderrPipe()
	must(err)
	began := time.Now()
	must(cmd.Start())
	lines := bufio.NewScanner(stderr)
	for lines.Scan() {
		if strings.HasPrefix(lines.Text(), prefix) {
			ms = millisecondsSince(began)
		}
	}
	err = cmd.Wait()
	if ms == 0 {
		must(fmt.Errorf("%q did not print %q (%w)", c.args, prefix, err))
	}
	return ms
}

// makeRepository creates a repository with one commit, whose files are checked out, a hundred to a folder.
func (b *bench) makeRepository(dir string, files int) {
	b.run(git("init", "-q", "-b", "main", dir))
	importer := b.prepare(git("-C", dir, "fast-import", "--quiet"))
	stdin, err := importer.StdinPipe()
	must(err)
	must(importer.Start())
	stream := bufio.NewWriter(stdin)
	fmt.Fprint(stream, "commit refs/heads/main\ncommitter bench <bench@localhost> 0 +0000\ndata 0\n")
	for i := range files {
		content := strings.Repeat(fmt.Sprintln("file", i), 100)
		fmt.Fprintf(stream, "M 100644 inline d%d/f%d.txt\ndata %d\n%s", i/100, i, len(content), content)
	}
	must(stream.Flush())
	must(stdin.Close())
	must(importer.Wait())
	b.run(git("-C", dir, "reset", "-q", "--hard"))
}
