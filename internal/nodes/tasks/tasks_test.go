package tasks

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
)

func texts(t *testing.T, list string) []string {
	t.Helper()
	tasks, err := ReadList(strings.NewReader(list))
	if err != nil {
		t.Fatalf("%q: %v", list, err)
	}
	got := []string{}
	for _, task := range tasks {
		got = append(got, task.Text)
	}
	return got
}

func TestEachItemAtTheTopIsATask(t *testing.T) {
	for name, tt := range map[string]struct {
		list string
		want []string
	}{
		"any marker": {
			"- a\n* b\n+ c\n1. d\n2) e\n(3) f\n• g\n-\th\n-\u00a0i",
			[]string{"a", "b", "c", "d", "e", "f", "g", "h", "i"},
		},
		"no space or no bullet": {"-one\n2.two\n[ ] three\n-[ ] four", []string{"one", "two", "three", "four"}},
		"letters":               {"a) one\nb. two", []string{"one", "two"}},
		"letters in a task":     {"1. one\na) part\n2. two", []string{"one\na) part", "two"}},
		"aligned numbers":       {" 9. nine\n10. ten\n 1. one", []string{"nine", "ten", "one"}},
		"an indented list":      {"    - a\n      more\n    - b", []string{"a\nmore", "b"}},
		"boxes":                 {"- [x] done\n  - its part\n- [ ] open\n- [X] done\n- [] too\n1. [✓] done", []string{"open", "too"}},
		"a link is no box":      {"- [x](http://example.com) is wrong", []string{"[x](http://example.com) is wrong"}},
		"struck out":            {"- ~~gone~~\n- ~~a~~ or ~~b~~", []string{"~~a~~ or ~~b~~"}},
		"all done":              {"- [x] done", []string{}},
		"empty items":           {"-\n- [ ]\n-\n  later", []string{"later"}},
		"headings and prose":    {"# Tonight\nSome words.\n\n- a\n## More\n- b\n\nA note.\n\nTitle\n-----\n- c", []string{"a", "b", "c"}},
		"rules":                 {"- a\n* * *\n- b\n---\n- - -\n- c", []string{"a", "b", "c"}},
		"further lines":         {"- a\nlazy\n  indented\n\n  again\n\n- b", []string{"a\nlazy\nindented\n\nagain", "b"}},
		"parts":                 {"1. a\n  - x\n     - y\n\t- [x] z\n2. b", []string{"a\n- x\n  - y\n- [x] z", "b"}},
		"not markers":           {"- a\n--flag\n**bold**\n3.5 times\n-1\n#12 too", []string{"a\n--flag\n**bold**\n3.5 times\n-1\n#12 too"}},
		"code in an item":       {"- a\n  ```go\n  - x\n  \t# y\n  ```\n- b", []string{"a\n```go\n- x\n\t# y\n```", "b"}},
		"code at the margin":    {"- a:\n\n````\n- x\n```\n  y\n````\n- b", []string{"a:\n\n````\n- x\n```\n  y\n````", "b"}},
		"code outside":          {"~~~\n- x\n~~~\n- a", []string{"a"}},
		"comments":              {"<!--\n- x\n-->\n- a\n<!-- - y -->\n- b", []string{"a", "b"}},
		"front matter":          {"---\ntags:\n- x\n---\n- a", []string{"a"}},
		"rules, not front":      {"---\n- a\n---\n- b", []string{"a", "b"}},
	} {
		utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(tt.list)
		for _, saved := range []string{
			tt.list,
			"\uFEFF" + strings.ReplaceAll(tt.list, "\n", "\r\n") + "\r\n",
			strings.ReplaceAll(tt.list, "\n", "\r"),
			strings.ReplaceAll(tt.list, "\n", "  \n"),
			utf16,
		} {
			if diff := cmp.Diff(tt.want, texts(t, saved)); diff != "" {
				t.Errorf("%s, as %q (-want +got):\n%s", name, saved, diff)
			}
		}
	}
}

func TestATaskThatBeginsWithAnIssueIsThatIssue(t *testing.T) {
	const url = "https://git.example.com/a/b/-/issues/7"
	for line, want := range map[string]shipped.Task{
		url:                        {Issue: url},
		"[ ] <" + url + ">":        {Issue: url},
		"[Slow](" + url + ")":      {Issue: url, Title: "Slow"},
		url + ": only the parser":  {Issue: url, Text: "only the parser"},
		url + "#note_1\n  a hint":  {Issue: url + "#note_1", Text: "a hint"},
		"Unlike " + url + ", do x": {Text: "Unlike " + url + ", do x"},
		url + "x":                  {Text: url + "x"},
	} {
		if got, err := ReadList(strings.NewReader("- " + line)); err != nil || got[0] != want {
			t.Errorf("%q: got %+v, %v", line, got, err)
		}
	}
}

func TestAListThatCouldLoseTasksIsRefused(t *testing.T) {
	for list, want := range map[string]string{
		"":                                  "it has no list",
		"Fix the parser\nSpeed it up":       "it has no list",
		"- a\n```\n- b":                     "line 2: this code block has no closing ```",
		"- a\n\n<!-- later\n- b":            "line 3: this comment has no closing -->",
		"- a\n- caf\xe9":                    "line 2 is not text in UTF-8",
		strings.Repeat("- a\n", MaxTasks+1): "the limit is 1000",
		strings.Repeat("a", maxListBytes+1): "larger than the limit",
	} {
		if _, err := ReadList(strings.NewReader(list)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.30q: got %v, want %q", list, err, want)
		}
	}
}

func TestAnyTextUnderAnItemComesBackWhole(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	markers := []string{"- ", "* ", "12. ", "3) "}
	pieces := []string{"word", "- part", "  deeper", "# no heading", "1. step", "", "---", "[x] ticked", "é\t✓"}
	for range 300 {
		var list strings.Builder
		var want []string
		for range 1 + random.IntN(4) {
			marker := markers[random.IntN(len(markers))]
			lines := []string{"Do it"}
			for range random.IntN(5) {
				lines = append(lines, pieces[random.IntN(len(pieces))])
			}
			list.WriteString(marker + strings.Join(lines, "\n"+strings.Repeat(" ", len(marker))) + "\n")
			want = append(want, strings.TrimSpace(strings.Join(lines, "\n")))
		}
		if diff := cmp.Diff(want, texts(t, list.String())); diff != "" {
			t.Fatalf("%q (-want +got):\n%s", &list, diff)
		}
	}
}

func TestUntilIsTheNextSuchTime(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	// The clocks go forward in this night.
	now := time.Date(2027, time.March, 27, 22, 0, 0, 0, berlin)
	for text, want := range map[string]string{
		"07:00":                "2027-03-28T07:00:00+02:00",
		"7:00":                 "2027-03-28T07:00:00+02:00",
		"7 AM":                 "2027-03-28T07:00:00+02:00",
		"11:30pm":              "2027-03-27T23:30:00+01:00",
		"22:00":                "2027-03-28T22:00:00+02:00",
		"22:00:30":             "2027-03-27T22:00:30+01:00",
		"6h":                   "2027-03-28T05:00:00+02:00",
		"2027-04-01T07:00:00Z": "2027-04-01T07:00:00Z",
		"":                     "0001-01-01T00:00:00Z",
	} {
		if got, err := ParseUntil(text, now); err != nil || got.Format(time.RFC3339) != want {
			t.Errorf("%q: got %v, %v; want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"7", "25:00", "-1h", "0", "morning"} {
		if got, err := ParseUntil(text, now); err == nil {
			t.Errorf("%q gave %v", text, got)
		}
	}
}
