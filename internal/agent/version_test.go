package agent

import "testing"

func TestTheVersionIsFoundInWhatEachCLIPrints(t *testing.T) {
	for printed, want := range map[string]string{
		"2.1.358 (Claude Code)\n":       "2.1.358",
		"codex-cli 0.177.3\n":           "0.177.3",
		"GitHub Copilot CLI 1.0.102.\n": "1.0.102",
		"v1.2\n":                        "1.2",
		"v not found. See 404\n":        "",
	} {
		if got := findVersion(printed); got != want {
			t.Errorf("%q gave %q, want %q", printed, got, want)
		}
	}
}
