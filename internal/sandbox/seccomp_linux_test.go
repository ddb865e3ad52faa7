package sandbox

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestEachLevelRefusesItsSystemCallsAndNoOthers(t *testing.T) {
	t.Parallel()
	refusedAt := func(level Level) []string {
		got := run(t, Spec{Level: level, Args: probing("syscalls")})
		if got.ExitCode != 0 {
			t.Fatal(got)
		}
		return strings.Split(got.stdout, "\n")
	}
	already := refusedAt(None) // by a container's own filter
	for _, level := range sandboxedLevels {
		refused := refusedAt(level)
		for name, c := range probedCalls() {
			want := c.from != "" && level.AtLeast(c.from) || slices.Contains(already, name)
			if got := slices.Contains(refused, name); got != want {
				t.Errorf("%s: %s refused = %v, want %v", level, name, got, want)
			}
		}
	}
}

func TestAStepCannotLeaveASetuidFile(t *testing.T) {
	t.Parallel()
	for level, want := range map[Level]os.FileMode{None: os.ModeSetuid, Minimal: 0} {
		dir := tree(t, map[string]string{"tool": ""})
		run(t, Spec{Level: level, Mounts: writable(dir), Args: sh("chmod 4755 tool")})
		if info, err := os.Stat(dir + "/tool"); err != nil || info.Mode()&os.ModeSetuid != want {
			t.Errorf("%s: the file is %v, %v", level, info.Mode(), err)
		}
	}
}
