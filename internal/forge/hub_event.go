package forge

import (
	"cmp"
	"slices"
	"time"

	"github.com/nightherd-dev/nightherd/internal/node"
)

// readHubEvent reads a payload of GitHub, Gitea or Forgejo.
func readHubEvent(payload node.Args) Event {
	sender := payload.Nested("sender")
	e := Event{
		Repository: payload.Nested("repository").String("full_name"),
		Sender:     User{ID: int64(sender.Int("id")), Name: sender.String("login")},
	}
	switch {
	case payload.Has("workflow_run"):
		return e.withWorkflowRun(payload)
	case payload.Has("run"):
		return e.withForgejoRun(payload)
	case payload.Has("context") && payload.Has("sha"):
		return e.withStatus(payload)
	case payload.Has("comment"):
		return e.withHubComment(payload)
	case payload.Has("pull_request"):
		return e.withHubPull(payload)
	case payload.Has("issue"):
		return e.withHubLabels(payload)
	}
	return e.withPush(payload)
}

func (e Event) withWorkflowRun(payload node.Args) Event {
	run := payload.Nested("workflow_run")
	if payload.String("action") == "completed" && run.String("conclusion") == "failure" {
		e.Kind = CIFailed
	}
	e.Branch = run.String("head_branch")
	e.Commit = run.String("head_sha")
	e.URL = run.String("html_url")
	e.FromFork = cmp.Or(run.Nested("head_repository").String("full_name"), e.Repository) != e.Repository
	return e
}

func (e Event) withForgejoRun(payload node.Args) Event {
	run := payload.Nested("run")
	if payload.String("action") == "failure" {
		e.Kind = CIFailed
	}
	e.Repository = run.Nested("repository").String("full_name")
	e.Commit = run.String("commit_sha")
	e.URL = run.String("html_url")
	e.FromFork = run.Bool("is_fork_pull_request")
	return e
}

// withStatus reads the status that a CI service has given a commit.
func (e Event) withStatus(payload node.Args) Event {
	if state := payload.String("state"); state == "failure" || state == "error" {
		e.Kind = CIFailed
	}
	e.Commit = payload.String("sha")
	e.URL = payload.String("target_url")
	return e
}

func (e Event) withHubThread(thread node.Args) Event {
	e.Number = thread.Int("number")
	e.Title = thread.String("title")
	e.Body = thread.String("body")
	e.URL = thread.String("html_url")
	return e
}

func (e Event) withHubComment(payload node.Args) Event {
	thread := cmp.Or(payload.Nested("issue").Object, payload.Nested("pull_request").Object)
	if payload.String("action") == "created" && thread != nil {
		e.Kind = Commented
	}
	e.Comment = payload.Nested("comment").String("body")
	return e.withHubThread(node.Args{Object: thread})
}

func (e Event) withHubPull(payload node.Args) Event {
	if slices.Contains([]string{"opened", "reopened", "synchronize", "synchronized"}, payload.String("action")) {
		e.Kind = PullRequestChanged
	}
	pull := payload.Nested("pull_request")
	head := pull.Nested("head")
	e.Branch = head.String("ref")
	e.Commit = head.String("sha")
	e.FromFork = head.Nested("repo").String("full_name") != e.Repository
	return e.withHubThread(pull)
}

func (e Event) withHubLabels(payload node.Args) Event {
	issue := payload.Nested("issue")
	switch payload.String("action") {
	case "labeled":
		e.AddedLabels = []string{payload.Nested("label").String("name")}
	case "label_updated":
		changedAt, err := time.Parse(time.RFC3339, issue.String("updated_at"))
		if err != nil {
			return e
		}
		e.AddedLabels = fieldOfEach(issue.Objects("labels"), "name")
		e.LabelsChangedAt = changedAt
	default:
		return e
	}
	e.Kind = IssueLabelled
	return e.withHubThread(issue)
}
