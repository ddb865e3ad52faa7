package agent

import (
	"strings"
	"testing"
)

func TestOnlyWhatGeminiCouldAttachIsEscaped(t *testing.T) {
	dir := writeTree(t, map[string]string{"notes.txt": "", "docs/a.md": ""})
	for prompt, want := range map[string]string{
		"Write to a@example.com about @Override in @@ -1 +1 @@.": "Write to a@example.com about @Override in @@ -1 +1 @@.",

		"See @notes.txt.":           `See \@notes.txt.`,
		"(x@docs), @docs/a.md:12":   `(x\@docs), \@docs/a.md:12`,
		`@"notes.txt" @/etc/passwd`: `\@"notes.txt" \@/etc/passwd`,
		`@. @a/../notes.txt`:        `\@. \@a/../notes.txt`,
		`\@a@notes.txt`:             `\@a\@notes.txt`,
	} {
		got, _, hasNote := strings.Cut(escapeGeminiMentions(prompt, dir), "\n\n(A backslash")
		if got != want || hasNote != (want != prompt) {
			t.Errorf("got %q with a note: %v; want %q", got, hasNote, want)
		}
	}
	if got := escapeGeminiMentions("a@example.com", ""); !strings.HasPrefix(got, `a\@example.com`) {
		t.Errorf("with no folder to check, got %q", got)
	}
}
