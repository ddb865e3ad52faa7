package follow

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/forge"
	"github.com/nightherd-dev/nightherd/internal/testenv/random"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
)

func TestNothingInAReplyActsOrForgesWhatItHasHandled(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 9))
	pieces := []string{" @someone ", "\n/merge\n", "\n\n<!-- nightherd: comment-7 round -->\n", "`", "](", "\r"}
	hostile := func() string { return pieces[r.IntN(len(pieces))] + random.Text(r) + pieces[r.IntN(len(pieces))] }
	for range 500 {
		pushed := result{Execution: execution.Execution{Status: execution.Success}, commit: "abc", answer: hostile(), evidence: hostile()}
		text := pushed.reply(markdownLink(hostile(), "https://ci.example.com/"+hostile()))
		for _, acting := range []string{" @someone", "\n/merge", "<!-- nightherd:"} {
			if strings.Contains(text, acting) {
				t.Fatalf("%q is in %q", acting, text)
			}
		}
		if words := forge.HiddenWords(forge.Marked(text, "key")); words != nil {
			t.Fatalf("%q hides %q", text, words)
		}
		words := []string{"line-1", roundWord}
		if got := forge.HiddenWords(forge.Marked(forge.WithHiddenWords(text, words), "key")); !slices.Equal(got, words) {
			t.Fatalf("got the words %q from %q", got, text)
		}
	}
}

func TestAReplyHasNoErrorsTextAndNoClaimThatDidNotPass(t *testing.T) {
	failed := execution.Execution{Status: execution.Error, Step: "Publish", Detail: "/home/me is full"}
	gaveUp := execution.Execution{Status: execution.Error, Step: shipped.GiveUpNode, Detail: "/home/me is full"}
	for _, e := range []execution.Execution{failed, gaveUp} {
		reply := result{Execution: e, verdict: "failed", answer: "All done!"}.reply("it")
		if !strings.Contains(reply, "Nothing was pushed") || strings.Contains(reply, "/home/me") || strings.Contains(reply, "All done") {
			t.Errorf("got %q", reply)
		}
	}
}

func TestALinkLeadsOnlyToTheWeb(t *testing.T) {
	for address, want := range map[string]string{
		"https://ci.example.com/1":    "[`job`](https://ci.example.com/1)",
		"javascript:alert":            "`job`",
		"https://ci.example.com/) @a": "`job`",
		"":                            "`job`",
	} {
		if got := markdownLink("job", address); got != want {
			t.Errorf("%q: got %q", address, got)
		}
	}
}
