package main

import (
	"bufio"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// workspace times a copy of a large repository. Its run is made to fail after the workspace
// node, since one that succeeds goes on to remove the copy.
func (b *bench) workspace() {
	const files, rounds = 50_000, 5
	scratch := filepath.Dir(b.dir)
	repository, copies := filepath.Join(scratch, "large"), filepath.Join(scratch, "copies")
	b.largeRepository(repository, files)
	file := b.workflow("", testenv.JSON(map[string]any{"type": "workspace", "parameters": map[string]any{"repository": repository}}),
		`{"type": "stopAndError", "parameters": {"errorMessage": "ready"}}`).args[2]
	last := fmt.Sprintf("d%d/f%d.txt", (files-1)/100, files-1)
	commands := []command{
		{args: []string{"sh", "-c", `"$0" run "$1" 2>&1; cat "$NIGHTHERD_HOME"/executions/*/workspaces/*/1/tree/$2`, testenv.Binary(), file, last}, env: []string{"NIGHTHERD_HOME=" + copies}},
		{args: []string{"sh", "-c", `git -C "$0" worktree add -q -f --detach "$1"; cat "$1/$2"`, repository, copies, last}},
	}
	times := make([][]float64, len(commands))
	for range 1 + rounds {
		for i, c := range commands {
			syscall.Sync() // so that neither pays for the other's writing
			c.want = fmt.Sprint("file ", files-1)
			_, took := b.run(c)
			times[i] = append(times[i], took)
			check(workspace.RemoveAll(copies))
		}
	}
	ours, gits := slices.Sorted(slices.Values(times[0][1:]))[rounds/2], slices.Sorted(slices.Values(times[1][1:]))[rounds/2]
	b.atMost("Workspace of 50,000 files, to git worktree add", ours/gits, 1, "×", ratio(ours, gits))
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
