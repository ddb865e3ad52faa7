package suggest_test

import (
	"testing"

	"github.com/nightherd-dev/nightherd/internal/suggest"
)

func TestHint(t *testing.T) {
	known := []string{"timeout_seconds", "prompt", "if"}
	for name, want := range map[string]string{
		"promtp":         `; did you mean "prompt"?`,
		"timeoutSeconds": `; did you mean "timeout_seconds"?`,
		"timeout":        `; did you mean "timeout_seconds"?`,
		"prompts":        `; did you mean "prompt"?`,
		"promptByFile":   "; the choices are timeout_seconds, prompt, if",
		"colour":         "; the choices are timeout_seconds, prompt, if",
	} {
		if got := suggest.Hint(name, known); got != want {
			t.Errorf("Hint(%q) = %q, want %q", name, got, want)
		}
	}
}
