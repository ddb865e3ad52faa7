package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

// addingAgent stands in for Claude Code. For the task "Add N" it adds a file and a test of it, at once.
const addingAgent = `#!/bin/sh
test "$1" = --version && exec echo 9.9.9
read -r _ name
cat > /dev/null
mkdir -p tests
echo made > "$name"
echo "grep -q made $name" > "tests/$name"
echo '{"type": "result", "subtype": "success", "result": "Done.", "session_id": "'"$(cat /proc/sys/kernel/random/uuid)"'"}'
`

// night measures how the cost of `fix --tasks` grows with the number of tasks.
func (b *bench) night() {
	const rounds, few, many = 3, 5, 50
	bin := b.tempDir("bin")
	must(testenv.WriteFile(filepath.Join(bin, "claude"), addingAgent))
	b.runNight(bin, few) // This warms the caches.
	times, memory := map[int][]float64{}, map[int][]float64{}
	for range rounds {
		for _, count := range []int{few, many} {
			ms, megabytes := b.runNight(bin, count)
			times[count] = append(times[count], ms)
			memory[count] = append(memory[count], megabytes)
		}
	}
	b.ratioAtMost("Time for a night of 50 tasks, to 5", median(times[many]), median(times[few]), 11)
	more, less := median(memory[many]), median(memory[few])
	b.atMost("Memory for a night of 50 tasks, to 5", more/less, 2, "×", fmt.Sprintf("%.0f MB / %.0f MB", more, less))
}

// runNight runs a night in a new repository and a new state folder. It returns the time and the engine's peak memory.
func (b *bench) runNight(bin string, count int) (ms, megabytes float64) {
	repository := b.tempDir("night")
	b.makeRepository(repository, 100)
	var list strings.Builder
	for i := range count {
		fmt.Fprintf(&list, "- Add file%d\n", i)
	}
	const check = `for t in tests/*; do test ! -e "$t" || sh "$t" || exit; done`
	fix := nightherd("fix", "-C", repository, "--tasks", "-", "--jobs", "2", "--agent", "claude", "--verify", check)
	cmd := b.prepare(fix.withEnv("PATH="+bin+":"+os.Getenv("PATH"), "XDG_STATE_HOME="+b.tempDir("state")))
	var output bytes.Buffer
	cmd.Stdin = strings.NewReader(list.String())
	cmd.Stdout = &output
	cmd.Stderr = &output

	began := time.Now()
	must(cmd.Start())
	peak := make(chan float64)
	go func() { peak <- watchPeakMemory(cmd.Process.Pid) }()
	err := cmd.Wait()
	ms = millisecondsSince(began)
	if err != nil || !strings.Contains(output.String(), fmt.Sprintf("%d of %d tasks passed", count, count)) {
		must(fmt.Errorf("a night of %d tasks has not passed (%w):\n%.4000s", count, err, &output))
	}
	return ms, <-peak
}

// watchPeakMemory returns the most megabytes that a process has had resident, as last read before it ended.
func watchPeakMemory(pid int) (megabytes float64) {
	for {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)) // A process that has ended has no such line.
		_, line, _ := strings.Cut(string(status), "VmHWM:")
		var kibibytes float64
		if _, err := fmt.Sscan(line, &kibibytes); err != nil {
			return megabytes
		}
		megabytes = kibibytesToMegabytes(kibibytes)
		time.Sleep(5 * time.Millisecond)
	}
}
