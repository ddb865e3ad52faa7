package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

// workspace times a copy of a large repository, from the start of a run to that of the step
// which could use it. That step fails, so that the copy is still there to be looked at.
func (b *bench) workspace() {
	const files, rounds = 50_000, 5
	scratch := filepath.Dir(b.dir)
	repository := filepath.Join(scratch, "large")
	b.largeRepository(repository, files)
	run := b.workflow("", testenv.JSON(map[string]any{"type": "workspace", "parameters": map[string]any{"repository": repository}}),
		`{"name": "Next", "type": "stopAndError", "parameters": {"errorMessage": "ready"}}`)
	var ours, gits []float64
	for round := range rounds {
		state, worktree := fmt.Sprint(scratch, "/state", round), fmt.Sprint(scratch, "/worktree", round)
		syscall.Sync() // so that neither pays for the other's writing
		ours = append(ours, untilLine(run.args, "NIGHTHERD_HOME="+state, "start Next"))
		if found, _ := filepath.Glob(state + "/executions/*/workspaces/*/1/tree/d*/f*"); len(found) != files {
			check(fmt.Errorf("the workspace has %d files", len(found)))
		}
		syscall.Sync()
		_, took := b.run(command{args: []string{"git", "-C", repository, "worktree", "add", "-q", "--detach", worktree}})
		gits = append(gits, took)
	}
	slices.Sort(ours)
	slices.Sort(gits)
	b.atMost("Workspace of 50,000 files, to git worktree add", ours[rounds/2]/gits[rounds/2], 1, "×", ratio(ours[rounds/2], gits[rounds/2]))
}

// untilLine runs a command, and returns the milliseconds until its stderr had a line with the
// given start.
func untilLine(args []string, variable, start string) (took float64) {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env = append(os.Environ(), variable)
	stderr, err := cmd.StderrPipe()
	check(err)
	began := time.Now()
	check(cmd.Start())
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if strings.HasPrefix(lines.Text(), start) {
			took = time.Since(began).Seconds() * 1000
		}
	}
	if err := cmd.Wait(); took == 0 {
		check(fmt.Errorf("%q did not print %q (%w)", args, start, err))
	}
	return took
}

// largeRepository makes one whose files are checked out, a hundred to a folder.
func (b *bench) largeRepository(dir string, files int) {
	b.run(command{args: []string{"git", "init", "-q", "-b", "main", dir}})
	importer := exec.Command("git", "-C", dir, "fast-import", "--quiet")
	pipe, err := importer.StdinPipe()
	check(err)
	check(importer.Start())
	stream := bufio.NewWriter(pipe)
	fmt.Fprint(stream, "commit refs/heads/main\ncommitter bench <bench@localhost> 0 +0000\ndata 0\n")
	for i := range files {
		content := strings.Repeat(fmt.Sprintln("file", i), 100)
		fmt.Fprintf(stream, "M 100644 inline d%d/f%d.txt\ndata %d\n%s", i/100, i, len(content), content)
	}
	check(stream.Flush())
	check(pipe.Close())
	check(importer.Wait())
	b.run(command{args: []string{"git", "-C", dir, "reset", "-q", "--hard"}})
}
