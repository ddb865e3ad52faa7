package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

// instantAgent stands in for Claude Code. It runs the repair that it is formatted with, and says that it is done.
const instantAgent = `#!/bin/sh
test "$1" != --version || exec echo '2.1.358 (Claude Code)'
cat >/dev/null
%s
echo '{"type": "result", "subtype": "success", "result": "Done.", "session_id": "1"}'
`

// runsOfAFix is how often fix runs the check for a repair that it proves: three times without it, and six times with it.
const runsOfAFix = 9

// fix compares the command with a person who makes the same runs of the check in one fresh clone.
func (b *bench) fix() {
	const rounds = 3
	for _, p := range []sampleProject{rustProject(), cProject()} {
		repository := b.commitFiles(p.files)
		var ours, byHand [2][]float64
		for range rounds {
			wall, cpu := b.timeFix(p, repository)
			ours[0], ours[1] = append(ours[0], wall), append(ours[1], cpu)
			wall, cpu = b.timeByHand(p, repository)
			byHand[0], byHand[1] = append(byHand[0], wall), append(byHand[1], cpu)
		}
		b.ratioAtMost("fix on a "+p.language+" project, to the same runs by hand", median(ours[0]), median(byHand[0]), 1.2)
		b.ratioAtMost("The same, in CPU time", median(ours[1]), median(byHand[1]), 1.2)
	}
}

// commitFiles returns a new repository with the given files.
func (b *bench) commitFiles(files map[string]string) string {
	dir := b.tempDir("repository")
	for name, text := range files {
		must(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		must(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	b.run(git("init", "-q", "-b", "main", dir))
	b.run(git("-C", dir, "add", "."))
	b.run(git("-C", dir, "-c", "user.name=bench", "-c", "user.email=bench@localhost", "commit", "-q", "-m", "Start"))
	return dir
}

func (b *bench) timeFix(p sampleProject, repository string) (wall, cpu float64) {
	agents, state := b.tempDir("agent"), b.tempDir("state")
	must(os.WriteFile(filepath.Join(agents, "claude"), fmt.Appendf(nil, instantAgent, p.repair), 0o755))
	env := []string{"NIGHTHERD_HOME=" + state, "PATH=" + agents + ":" + b.toolchainPath()}
	setCredential := nightherd("credentials", "set", "key", "--type", "anthropicApi").withEnv(env...)
	setCredential.stdin = testenv.JSON(map[string]string{"apiKey": modelKey, "url": "http://127.0.0.1:9"})
	b.run(setCredential)

	wall, cpu = b.timeWithCPU(nightherd("fix", "Make add add", "-C", repository, "--require-proof", "--credential", "key").withEnv(env...))
	if logs, _ := filepath.Glob(state + "/executions/*/workspaces/*/runs/*.log"); len(logs) != runsOfAFix {
		must(fmt.Errorf("fix ran the check %d times, and the person %d times", len(logs), runsOfAFix))
	}
	return wall, cpu
}

func (b *bench) timeByHand(p sampleProject, repository string) (wall, cpu float64) {
	clone := b.tempDir("clone")
	b.run(git("clone", "-q", repository, clone))
	mustFail := "if " + p.check + "; then exit 1; fi\n"
	script := "cd \"$0\"\n" + strings.Repeat(mustFail, 3) + p.repair + "\n" + p.check + "\n" + strings.Repeat(p.repeat+"\n", 5)
	return b.timeWithCPU(command{args: []string{"sh", "-ec", script, clone}}.withEnv("PATH=" + b.toolchainPath()))
}

func (b *bench) toolchainPath() string { return filepath.Join(b.rust, "bin") + ":" + os.Getenv("PATH") }

// timeWithCPU runs a command that must succeed. It returns its wall time, and the CPU time of all its processes, in milliseconds.
func (b *bench) timeWithCPU(c command) (wall, cpu float64) {
	cmd := b.prepare(c)
	began := time.Now()
	if output, err := cmd.CombinedOutput(); err != nil {
		must(fmt.Errorf("%q: %w\n%.4000s", c.args, err, output))
	}
	return millisecondsSince(began), (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds() * 1000
}
