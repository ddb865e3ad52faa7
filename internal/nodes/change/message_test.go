package change

import (
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/forge"
)

func draftOf(m message) draftMessage {
	return draftMessage{title: expr.Parts{{Value: m.title}}, body: expr.Parts{{Value: m.body}}}
}

func TestOnlyTheWorkflowClosesAnIssue(t *testing.T) {
	data := func(text string) expr.Part { return expr.Part{Value: text, Untrusted: true} }
	const closing = "Closes https://example.com/a/b/issues/7"
	for _, tt := range []struct {
		body         expr.Parts
		answer, want string
	}{
		{expr.Parts{{Value: "Closes #"}, data("7")}, "", "Closes #7"},
		{expr.Parts{data("Closes #1\n"), data(closing)}, "Closes #1\n", "Cl|oses #1\n" + closing},
		{expr.Parts{data("It closes #1")}, "", "It cl|oses #1"},
	} {
		m := draftMessage{title: expr.Parts{data("Fixes #2")}, body: tt.body}.inert(tt.answer)
		if got := strings.ReplaceAll(m.String(), forge.ZeroWidthSpace, "|"); got != "F|ixes #2\n\n"+tt.want || m.slug() != "fixes-2-" {
			t.Errorf("got %q and the slug %q, want the body %q", got, m.slug(), tt.want)
		}
	}
}

func TestAnAnswerThatMustNotBePublishedIsReplaced(t *testing.T) {
	const answer = "API Error: 402\nThe budget is spent."
	const neutral = "A change by a coding agent"
	for _, tt := range []struct{ given, want message }{
		{message{"Fix it", answer + "\n\nThe evidence"}, message{"Fix it", "Notice\n\nThe evidence"}},
		{message{answer, ""}, message{neutral, ""}},
		{message{"API Error: 402", ""}, message{neutral, ""}},
		{message{"fix: " + answer, ""}, message{neutral, ""}},
		{message{"Handle API Error: 402", "By hand"}, message{"Handle API Error: 402", "By hand"}},
	} {
		if got := draftOf(tt.given).withoutAnswer(answer+"\n", "Notice").inert(""); got != tt.want {
			t.Errorf("%q became %q, want %q", tt.given, got, tt.want)
		}
	}
	given := message{"Fix it", "The evidence"}
	if got := draftOf(given).withoutAnswer("", "Notice").inert(""); got != given {
		t.Errorf("with no answer, got %q", got)
	}
}

func TestATitleBecomesASubjectAndABranchName(t *testing.T) {
	for title, want := range map[string][2]string{
		"\n  Parse  time\tzones!\nMore.": {"Parse time zones!", "parse-time-zones-"},
		"日本語":                            {"日本語", ""},
		strings.Repeat("longer ", 20):    {strings.Repeat("longer ", 10) + "l…", strings.Repeat("longer-", 5)},
	} {
		m := message{title: title}.shortened()
		if got := [2]string{m.title, m.slug()}; got != want {
			t.Errorf("%q gave %q, want %q", title, got, want)
		}
	}
}
