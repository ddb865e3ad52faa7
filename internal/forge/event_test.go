package forge

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func readEvent(t *testing.T, members string) Event {
	t.Helper()
	payload, err := value.AsObject("{" + members + "}")
	if err != nil {
		t.Fatal(err)
	}
	return ReadEvent(node.Args{Object: payload})
}

// The events that the shipped workflows use are tested in e2e/forges, as the servers send them.
func TestEventsAreReadInTheSameTerms(t *testing.T) {
	const (
		hub = `"repository": {"full_name": "a/b"}, "sender": {"id": 1, "login": "ann"}, `
		lab = `"project": {"path_with_namespace": "a/b"}, "user": {"id": 1, "username": "ann"}, `
	)
	pull := Event{Kind: PullRequestChanged, Number: 7, Title: "T", Branch: "topic", Commit: "c1", FromFork: true}
	for members, want := range map[string]Event{
		hub + `"ref": "refs/heads/a/topic", "after": "c1"`:                        {Kind: Pushed, Branch: "a/topic", Commit: "c1"},
		lab + `"object_kind": "push", "ref": "refs/heads/a/topic", "after": "c1"`: {Kind: Pushed, Branch: "a/topic", Commit: "c1"},

		hub + `"action": "synchronize", "pull_request": {"number": 7, "title": "T", "body": null,
			"head": {"ref": "topic", "sha": "c1", "repo": {"full_name": "c/b"}}}`: pull,
		lab + `"object_kind": "merge_request", "object_attributes": {"action": "update", "oldrev": "c0", "iid": 7, "title": "T",
			"source_branch": "topic", "last_commit": {"id": "c1"}, "source_project_id": 2, "target_project_id": 1}`: pull,

		hub + `"action": "created", "comment": {"body": "C"}, "pull_request": {"number": 7}`: {Kind: Commented, Number: 7, Comment: "C"},
		lab + `"object_kind": "note", "object_attributes": {"note": "C"}, "merge_request": {"iid": 7}`: {
			Kind: Commented, Number: 7, Comment: "C",
		},
		lab + `"object_kind": "issue", "object_attributes": {"action": "open", "iid": 7}, "labels": [{"title": "x"}]`: {
			Kind: IssueLabelled, Number: 7, AddedLabels: []string{"x"},
		},
		hub + `"action": "failure", "run": {"commit_sha": "c1", "repository": {"full_name": "a/b"}}`: {Kind: CIFailed, Commit: "c1"},
	} {
		want.Repository = "a/b"
		want.Sender = User{ID: 1, Name: "ann"}
		if diff := cmp.Diff(want, readEvent(t, members)); diff != "" {
			t.Errorf("%s:\n%s", members, diff)
		}
	}
}

func TestOtherEventsHaveNoKind(t *testing.T) {
	for _, members := range []string{
		`"zen": "Keep it logically awesome."`,
		`"ref": "refs/tags/v1", "after": "c1"`,
		`"ref": "refs/heads/gone", "after": "0000"`,
		`"action": "edited", "comment": {}, "issue": {}`,
		`"action": "created", "comment": {"commit_id": "c1"}`,
		`"action": "labeled", "pull_request": {}`,
		`"action": "unlabeled", "issue": {}`,
		`"action": "completed", "workflow_run": {"conclusion": "cancelled"}`,
		`"context": "ci", "sha": "c1", "state": "pending"`,
		`"object_kind": "pipeline", "object_attributes": {"status": "failed", "tag": true}`,
		`"object_kind": "merge_request", "object_attributes": {"action": "update"}`,
		`"object_kind": "note", "object_attributes": {"action": "update"}, "issue": {}`,
		`"object_kind": "issue", "object_attributes": {"action": "update"}, "labels": [{"title": "x"}]`,
		`"issue": 7, "action": ["label_updated"], "sender": {"id": "x"}`,
	} {
		if got := readEvent(t, members); got.Kind != "" {
			t.Errorf("%s: got %+v", members, got)
		}
	}
}
