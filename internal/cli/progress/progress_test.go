package progress_test

import (
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode"

	"github.com/nightherd-dev/nightherd/internal/cli/progress"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/testenv/random"
)

func show(t *testing.T, terminal *progress.Terminal) string {
	var out strings.Builder
	synctest.Test(t, func(*testing.T) {
		d := progress.New(&out, terminal)
		d.Observe(node.Event{Kind: node.Started, Node: "Fix", Items: 1})
		d.Observe(node.Event{Kind: node.Activity, Node: "Fix", Text: "Bash: go test \x1b]52;c;eA==\a./...", Tokens: 120})
		time.Sleep(1550 * time.Millisecond)
		d.Observe(node.Event{Kind: node.Finished, Node: "Fix", Items: 1, Duration: 2 * time.Second})
		d.Close()
	})
	return out.String()
}

func TestAPipeGetsPlainLines(t *testing.T) {
	want := "start Fix: 1 item\n      Fix: Bash: go test \uFFFD]52;c;eA==\uFFFD./...\ndone  Fix: 1 item in 2.0s, 120 tokens\n"
	if got := show(t, nil); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAQuietDisplayLeavesOutStepsThatHaveNothingToSay(t *testing.T) {
	var out strings.Builder
	d := progress.New(&out, nil)
	for _, event := range []node.Event{
		{Kind: node.Started, Node: "Agent", Items: 1},
		{Kind: node.Activity, Node: "Agent", Tokens: 120},
		{Kind: node.Finished, Node: "Agent", Items: 1, Duration: time.Second},
		{Kind: node.Started, Node: "Verify", Items: 1},
		{Kind: node.Log, Node: "Verify", Text: "it failed"},
		{Kind: node.Finished, Node: "Verify", Items: 1},
		{Kind: node.Started, Node: "Give up", Items: 1},
		{Kind: node.Failed, Node: "Give up"},
	} {
		d.ObserveQuietly(event)
	}
	d.Close()
	if want := "done  Agent: 1 item in 1.0s, 120 tokens\nlog   Verify: it failed\n"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}

func TestATerminalGetsALiveLineThatFits(t *testing.T) {
	for _, color := range []bool{false, true} {
		got := show(t, &progress.Terminal{Color: color, Width: func() int { return 43 }})
		if !strings.Contains(got, " Fix: 1.5s, 120 tokens  Bash: go test\r\x1b[K") || strings.Contains(got, "\x1b[32m") != color {
			t.Errorf("with colour %v: got %q", color, got)
		}
	}
}

func TestCleanLeavesNothingThatATerminalObeys(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		text := random.Text(r) + "\u009b\u202e\xff" + random.Text(r)
		got := strings.ReplaceAll(progress.Clean(text), "\n    ", "")
		if strings.ContainsFunc(got, unicode.IsControl) || strings.ContainsAny(got, "\u202e\u2028") {
			t.Fatalf("Clean(%q) = %q", text, got)
		}
	}
}
