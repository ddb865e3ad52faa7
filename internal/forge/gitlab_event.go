package forge

import (
	"cmp"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/node"
)

func readGitLabEvent(payload node.Args) Event {
	user := payload.Nested("user")
	e := Event{
		Repository: payload.Nested("project").String("path_with_namespace"),
		// The event for a push names its user in another way.
		Sender: User{ID: int64(user.Int("id")), Name: cmp.Or(user.String("username"), payload.String("user_username"))},
	}
	switch payload.String("object_kind") {
	case "issue":
		return e.withGitLabLabels(payload)
	case "pipeline":
		return e.withPipeline(payload)
	case "note":
		return e.withNote(payload)
	case "merge_request":
		return e.withMergeRequest(payload.Nested("object_attributes"))
	case "push":
		return e.withPush(payload)
	}
	return e
}

func (e Event) withGitLabThread(thread node.Args) Event {
	e.Number = thread.Int("iid")
	e.Title = thread.String("title")
	e.Body = thread.String("description")
	e.URL = thread.String("url")
	return e
}

func (e Event) withGitLabLabels(payload node.Args) Event {
	issue := payload.Nested("object_attributes")
	change := payload.Nested("changes").Nested("labels")
	before := fieldOfEach(change.Objects("previous"), "title")
	after := fieldOfEach(change.Objects("current"), "title")
	if issue.String("action") == "open" {
		after = fieldOfEach(payload.Objects("labels"), "title")
	}
	e.AddedLabels = slices.DeleteFunc(after, func(label string) bool { return slices.Contains(before, label) })
	if len(e.AddedLabels) > 0 {
		e.Kind = IssueLabelled
	}
	return e.withGitLabThread(issue)
}

func (e Event) withPipeline(payload node.Args) Event {
	pipeline := payload.Nested("object_attributes")
	if pipeline.String("status") == "failed" && !pipeline.Bool("tag") {
		e.Kind = CIFailed
	}
	e.Branch = pipeline.String("ref")
	e.Commit = pipeline.String("sha")
	e.URL = pipeline.String("url")
	e.FromFork = crossesProjects(payload.Nested("merge_request"))
	return e
}

func (e Event) withNote(payload node.Args) Event {
	note := payload.Nested("object_attributes")
	thread := cmp.Or(payload.Nested("issue").Object, payload.Nested("merge_request").Object)
	if note.String("action") != "update" && !note.Bool("system") && thread != nil {
		e.Kind = Commented
	}
	e = e.withGitLabThread(node.Args{Object: thread})
	e.Comment = note.String("note")
	e.URL = cmp.Or(e.URL, note.String("url"))
	return e
}

func (e Event) withMergeRequest(request node.Args) Event {
	// An update has "oldrev" only if there are new commits.
	if action := request.String("action"); action == "open" || action == "reopen" || action == "update" && request.Has("oldrev") {
		e.Kind = PullRequestChanged
	}
	e.Branch = request.String("source_branch")
	e.Commit = request.Nested("last_commit").String("id")
	e.FromFork = crossesProjects(request)
	return e.withGitLabThread(request)
}

func crossesProjects(request node.Args) bool {
	return request.Int("source_project_id") != request.Int("target_project_id")
}
