package change

import (
	"strings"
	"testing"
)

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
		if got := tt.given.withoutAnswer(answer+"\n", "Notice"); got != tt.want {
			t.Errorf("%q became %q, want %q", tt.given, got, tt.want)
		}
	}
	given := message{"Fix it", "The evidence"}
	if got := given.withoutAnswer("", "Notice"); got != given {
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
