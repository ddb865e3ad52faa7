package testenv

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

// waitLimit is how long anything is waited for. It is long because the machine may be busy.
const waitLimit = 2 * time.Minute

// PeakMemoryStep is a node named Peak, whose stdout is the most memory, in KiB, that the engine has
// had resident. The figure from wait4 would not do, because it starts at the size of the process that
// forked.
const PeakMemoryStep = `{"name": "Peak", "type": "cliExecute", "executeOnce": true, "parameters": {
	"sandboxEnabled": false, "shell": true, "outputFormat": "json",
	"command": "awk '/^VmHWM/ { print $2 }' /proc/$(awk '/^PPid/ { print $2 }' /proc/$PPID/status)/status"}}`

// Await returns once done reports true, and ends the test if that takes minutes. It is for what
// happens in another process, where there is no event to wait for.
func Await(t testing.TB, what string, done func() bool) {
	t.Helper()
	deadline := time.Now().Add(waitLimit)
	for !done() {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(5 * time.Millisecond)
	}
}

// awaitStart polls a server that is starting, and reports whether it became ready in time.
func awaitStart(isReady func() bool) bool {
	deadline := time.Now().Add(waitLimit)
	for time.Now().Before(deadline) {
		if isReady() {
			return true
		}
		time.Sleep(50 * time.Millisecond)
	}
	return false
}

// Running reports whether any process on this machine has marker in its arguments.
func Running(marker string) bool {
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		if hasArgument(dir, marker) {
			return true
		}
	}
	return false
}

// Descendant finds a process below the given one that has marker in its arguments. It returns that
// process's folder in /proc, or "" if there is none.
func Descendant(pid int, marker string) string {
	for _, child := range children(pid) {
		dir := fmt.Sprint("/proc/", child)
		if hasArgument(dir, marker) {
			return dir
		}
		if found := Descendant(child, marker); found != "" {
			return found
		}
	}
	return ""
}

// hasArgument reports false for a process that has ended meanwhile.
func hasArgument(procDir, marker string) bool {
	arguments, _ := os.ReadFile(procDir + "/cmdline")
	return bytes.Contains(arguments, []byte(marker))
}

// children returns the children of all of a process's threads.
func children(pid int) []int {
	var pids []int
	files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, file := range files {
		content, _ := os.ReadFile(file) // The thread may have ended.
		for field := range strings.FieldsSeq(string(content)) {
			child, _ := strconv.Atoi(field)
			pids = append(pids, child)
		}
	}
	return pids
}
