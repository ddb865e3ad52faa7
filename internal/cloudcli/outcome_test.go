package cloudcli

import (
	"strings"
	"testing"
)

func TestOnlyAnExitWithoutAReasonIsBlamedOnRoot(t *testing.T) {
	for problem, blamed := range map[string]bool{
		"Claude Code process exited with code 1":                      true,
		"Claude Code process exited with code 1.\n":                   true,
		"Claude Code process exited with code 137":                    false,
		"Claude Code process exited with code 1. stderr: no such key": false,
		"Codex Exec exited with code 1":                               false,
	} {
		if got := withLikelyCause(problem); strings.Contains(got, "CloudCLI runs as root") != blamed {
			t.Errorf("%q became %q", problem, got)
		}
	}
}
