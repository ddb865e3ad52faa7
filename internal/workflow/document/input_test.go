package document_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow/document"
)

func TestInputFiles(t *testing.T) {
	const warning = ` 1.10 is read as text, since as a number it would become 1.1; write 1.1 for the number, or "1.10"`
	for _, c := range []struct{ name, text, want string }{
		{"a.jsonl", `{"a": 1}`, `[{"a":1}] `},
		{"a.ndjson", "\uFEFF{\"a\": 1}\r\n\r\n{\"a\": 2}\r\n", `[{"a":1},{"a":2}] `},
		{"a.json", "{\"a\": 1}\n{\"a\": 2}", `[{"a":1},{"a":2}] `},
		{"a", "\n{\"a\": 1}\n{\"a\": 2}\n", `[{"a":1},{"a":2}] `},
		{"a.json", "{\"a\": 1.10}\n\n", `{"a":1.10} `},
		{"a.json", "{\n\"a\": 1\n}", `{"a":1} `},
		{"a.jsonl", "{}\n\n{\"a\": }\n", `invalid JSON Lines: line 3, column 7: missing value after object name`},
		{"a.yaml", "a: [1.10, 1.5, 10, 12345678901234567890]", `{"a":["1.10",1.5,10,12345678901234567890]}` + warning},
		{"a.txt", "a: 1.10", `{"a":"1.10"}` + warning},
	} {
		path := filepath.Join(t.TempDir(), c.name)
		if err := os.WriteFile(path, []byte(c.text), 0o600); err != nil {
			t.Fatal(err)
		}
		content, warnings, err := document.ReadInputFile(path)
		got := value.JSON(content) + " " + strings.Join(warnings, "\n")
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%s with %q\n got %s\nwant %s", c.name, c.text, got, c.want)
		}
	}
}
