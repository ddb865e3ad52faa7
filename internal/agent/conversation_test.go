package agent

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/security/budget"
)

func mustOpen(t *testing.T, root, id string) *conversation {
	t.Helper()
	c, err := openConversation(t.Context(), root, id, "/project")
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func mustClose(t *testing.T, c *conversation, id string) {
	t.Helper()
	if err := c.close(id); err != nil {
		t.Fatal(err)
	}
}

func wantEntries(t *testing.T, dir string, want ...string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	var got []string
	for _, entry := range entries {
		got = append(got, entry.Name())
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("the folder holds %q (%v), want %q", got, err, want)
	}
}

func TestEachTurnHasItsOwnShareOfRunningTotals(t *testing.T) {
	root := t.TempDir()
	adapter := &Adapter{cumulativeUsage: true, cumulativeCost: true}
	first := mustOpen(t, root, "")
	first.ownShare(adapter, &turn{usage: &budget.Usage{Output: 10}, cost: new(0.1)})
	mustClose(t, first, "a")

	second := mustOpen(t, root, "a")
	usage, cost := second.ownShare(adapter, &turn{usage: &budget.Usage{Output: 25}, cost: new(0.3)})
	if !second.known || second.before.Dir != "/project" || usage.Output != 15 || *cost != 0.2 {
		t.Errorf("the second turn of %+v has %+v and costs %v", second, usage, *cost)
	}

	// A crash leaves the totals as filing the conversation wrote them.
	second.file("a")
	second.unlock()
	third := mustOpen(t, root, "a")
	defer third.unlock()
	if usage, cost := third.ownShare(adapter, &turn{usage: &budget.Usage{Output: 40}, cost: new(0.5)}); usage != nil || cost != nil {
		t.Errorf("after a crash the share is %v and %v, want it unknown", usage, cost)
	}
}

func TestAnIDFromTheSandboxCannotReplaceOrLeaveAConversation(t *testing.T) {
	root := t.TempDir()
	first := mustOpen(t, root, "")
	if err := os.WriteFile(filepath.Join(first.history(), "kept"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	mustClose(t, first, "a")
	for _, id := range []string{"a", "../outside", "", "-flag"} {
		c := mustOpen(t, root, "")
		if c.file(id) {
			t.Errorf("a new conversation was filed as %q", id)
		}
		mustClose(t, c, id)
	}
	wantEntries(t, root, "a")
	wantEntries(t, filepath.Join(root, "a", "history"), "kept")
}

func TestPruningTakesIdleConversationsAndTheirReferences(t *testing.T) {
	runner := &Runner{conversations: t.TempDir()}
	root := filepath.Join(runner.conversations, Codex().Binary)
	for _, id := range []string{"idle", "busy"} {
		mustClose(t, mustOpen(t, root, ""), id)
		mustClose(t, mustOpen(t, root, id), id+"-fork")
	}
	if err := runner.SetLatest(Codex(), "/", "idle"); err != nil || runner.Latest(Codex(), "/") != "idle" {
		t.Fatalf("the latest conversation was not noted: %v", err)
	}
	busy := mustOpen(t, root, "busy")
	defer busy.unlock()

	if err := PruneConversations(runner.conversations, time.Now().Add(-time.Hour)); err != nil || !runner.Knows(Codex(), "idle-fork") {
		t.Fatalf("a recent conversation was pruned: %v", err)
	}
	if err := PruneConversations(runner.conversations, time.Now().Add(time.Hour)); err != nil {
		t.Fatal(err)
	}
	wantEntries(t, root, "busy", "busy-fork")
}
