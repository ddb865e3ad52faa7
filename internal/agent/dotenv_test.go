package agent

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestADotenvFileIsReadAsPeopleWriteIt(t *testing.T) {
	t.Setenv("OUTER", "outer")
	const file = "# A=comment\r\nA=first\r\nexport A = bare#word # note\r\nB=\"two words\" # note\n" +
		"C='$A'\nD=${A}/$OUTER\nE= # none\nnot a setting\n"
	want := map[string]string{"A": "bare#word", "B": "two words", "C": "$A", "D": "bare#word/outer", "E": ""}
	if diff := cmp.Diff(want, parseDotenv(file)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
