package document_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/nightherd-dev/nightherd/internal/testenv/random"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow/document"
)

func read(t *testing.T, name, content string) (string, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	v, err := document.ReadFile(path)
	return value.JSON(v), err
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const want = `{"prompt":"größe\nzwei\n","n":1}`
	for name, clean := range map[string]string{
		"a.json": "{\n  \"prompt\": \"größe\\nzwei\\n\",\n  \"n\": 1\n}\n",
		"a.yaml": "prompt: |\n  größe\n  zwei\nn: 1\n",
		"a.YML":  "---\nprompt: |\n  größe\n  zwei\nn: 1\n---\n",
		"json":   want,
		"yaml":   "prompt: \"größe\\nzwei\\n\"\nn: 1",
	} {
		utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
		for form, content := range map[string]string{
			"clean": clean, "BOM": "\uFEFF" + clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "UTF-16": utf16,
		} {
			if got, err := read(t, name, content); got != want || err != nil {
				t.Errorf("%s, %s: got %s, %v", name, form, got, err)
			}
		}
	}
}

func TestYAMLKeepsWhatWasTyped(t *testing.T) {
	got, err := read(t, "a.yaml", "base: &base {a: 1, b: 2}\nown: {<<: *base, b: 3}\nargs: [0755, 1.10, 2026-01-02, no, 0x1F, ~]")
	want := `{"base":{"a":1,"b":2},"own":{"b":3,"a":1},"args":["0755",1.10,"2026-01-02","no","0x1F",null]}`
	if got != want || err != nil {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestACommentThatCannotBeTheRestOfATextIsDropped(t *testing.T) {
	got, err := read(t, "a.yaml", "a: one # 1\nb: 'two' #2\nc: 3 #3\nd: four #four\n#5")
	if want := `{"a":"one","b":"two","c":3,"d":"four"}`; got != want || err != nil {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestJSONMeansTheSameInAYAMLFile(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		// YAML does not allow DEL, and breaks lines at U+2028.
		want := value.JSON(value.MapStrings([]any{random.Value(r, 3)}, strings.NewReplacer("\x7f", "", "\u2028", "").Replace))
		if got, err := read(t, "a.yaml", want); got != want || err != nil {
			t.Fatalf("%s came back as %s, %v", want, got, err)
		}
	}
}

func TestBadFilesNameTheCause(t *testing.T) {
	bomb := []string{"a0: &a0 [x, x, x, x, x, x, x, x, x, x]"}
	for i := 1; i < 12; i++ {
		bomb = append(bomb, fmt.Sprintf("a%d: &a%[1]d [%s]", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 10)))
	}
	for _, tt := range []struct{ name, content, want string }{
		{"a.json", "{\"a\": \"gr\xf6\xdfe\"}", "save it as UTF-8"},
		{"a.json", `{"a": 1,}`, "invalid JSON: line 1"},
		{"a.json", strings.Repeat(" ", document.MaxBytes+1), "limit of 64 MiB"},
		{"a.yaml", "a: 1\na: 2", `line 2: the key "a" appears twice`},
		{"a.yaml", "prompt: {{ $json.x }}", "needs quotes"},
		{"a.yaml", "```yaml\na: 1\n```", "line 1 is a Markdown fence"},
		{"a.yaml", "a:\n\tb: 1", "line 2 is indented with a tab"},
		{"a.yaml", "a:\u00a01\nb: 2", "line 1 has a no-break space"},
		{"a.yaml", "steps:\n- {a: b,\n  c: d}\n- {run: echo {{ a }}}", "a value on line 4 may need quotes"},
		{"a.yaml", "steps:\n- run: a\n- agent: Do this: that", "a value on line 3 may need quotes"},
		{"a.yaml", "steps:\n- agent: Fix issue #12 today\n  cli: codex", "line 2: the text ends before the #"},
		{"a.yaml", "tasks:\n- Fix #12", "line 2: the text ends before the #"},
		{"a.yaml", "a: !important", "put the value in quotes"},
		{"a.yaml", "a: 1\n---\nb: 2", "a second document"},
		{"a.yaml", "a: &a " + strings.Repeat("x", 100_000) + "\nb: [" + strings.Repeat("*a,", 1000) + "]", "more than 64 MiB"},
		{"a.yaml", "a: &a {? " + strings.Repeat("x", 100_000) + "}\nb: [" + strings.Repeat("*a,", 1000) + "]", "more than 64 MiB"},
		{"a.yaml", "a: &a [*a]", "nest more than"},
		{"a.yaml", strings.Repeat("[", 500) + strings.Repeat("]", 500), "nest more than"},
		{"a.yaml", strings.Join(bomb, "\n"), "aliases expand"},
	} {
		if _, err := read(t, tt.name, tt.content); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%.30q: got %v, want %q", tt.content, err, tt.want)
		}
	}
}
