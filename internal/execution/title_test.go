package execution_test

import (
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func TestATitleIsTheFirstLineOfTheTaskWithoutItsSecrets(t *testing.T) {
	const key = "sk-test-0123456789abcdefghij"
	redactor := &secret.Redactor{}
	redactor.Add(key)
	long := strings.Repeat("é", 90)
	for input, want := range map[string]string{
		`{"task": "\r\n Parse\ttime  zones \r\nAll of them."}`: "Parse time zones",
		`{"task": "the task", "title": "the title"}`:           "the title",
		`{"task": " ", "issue": "https://example.com/7"}`:      "https://example.com/7",
		`{"title": 7, "other": "x"}`:                           "",
		`{"task": "` + long + long + `"}`:                      strings.Repeat("é", 99) + "…",
		`{"task": "` + long + key + `"}`:                       long + "[redacted]",
	} {
		item, err := value.AsObject(input)
		if err != nil {
			t.Fatal(err)
		}
		if got := execution.TitleOf([]value.Item{{JSON: item}}, redactor); got != want {
			t.Errorf("%s: got %q, want %q", input, got, want)
		}
	}
}
