package github

import (
	"net/http"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const pullPath = "pulls/{pullRequestNumber}"

func pullNumber() node.Param { return identifier("pullRequestNumber", "The pull request's number.") }

func issueOperations() []operation {
	issue := identifier("issueNumber", "The issue's number.")
	body := optionalText("body", markdownDoc)
	labels := nameList("label", "Its labels.")
	assignees := nameList("assignee", "Who it is assigned to.")
	return []operation{{
		resource: "issue", name: "create", isDefault: true,
		summary: "Opens an issue.",
		params: []node.Param{
			requiredText("title", "The title."),
			withDefault(body, ""),
			withDefault(labels, []any{}),
			withDefault(assignees, []any{}),
		},
		method: http.MethodPost, path: "issues",
		body: issueBody,
	}, {
		resource: "issue", name: "createComment",
		summary: "Comments on an issue or a pull request.",
		params:  []node.Param{issue, requiredText("body", markdownDoc)},
		method:  http.MethodPost, path: "issues/{issueNumber}/comments",
		body: bodyOf("body"),
	}, {
		resource: "issue", name: "edit",
		summary: "Changes the fields of an issue that are given.",
		params: []node.Param{issue, group("editFields",
			optionalText("title", "The title."),
			body,
			labels,
			assignees,
			choice("state", "Its state.", "open", "closed"),
			choice("state_reason", "The reason for that.", "completed", "not_planned", "reopened"),
		)},
		method: http.MethodPatch, path: "issues/{issueNumber}",
		body: func(args node.Args) *value.Object { return issueBody(args.Nested("editFields")) },
	}, {
		resource: "issue", name: "get",
		summary: "Gets an issue.",
		params:  []node.Param{issue},
		method:  http.MethodGet, path: "issues/{issueNumber}",
	}, {
		resource: "issue", name: "lock",
		summary: "Locks an issue's conversation, and passes the item on.",
		params: []node.Param{
			issue,
			withDefault(choice("lockReason", "The reason.", "off-topic", "too heated", "resolved", "spam"), "resolved"),
		},
		method: http.MethodPut, path: "issues/{issueNumber}/lock",
		body: func(args node.Args) *value.Object { return value.NewObject("lock_reason", args.Get("lockReason")) },
	}}
}

func issueBody(args node.Args) *value.Object {
	body := pick(args, "title", "body", "state", "state_reason")
	if args.Has("labels") {
		body.Set("labels", pluck(args.Objects("labels"), "label"))
	}
	if args.Has("assignees") {
		body.Set("assignees", pluck(args.Objects("assignees"), "assignee"))
	}
	return body
}

// pluck turns n8n's [{"label": "bug"}] into GitHub's ["bug"].
func pluck(entries []node.Args, field string) []any {
	names := []any{}
	for _, entry := range entries {
		if entry.Has(field) {
			names = append(names, entry.Get(field))
		}
	}
	return names
}

func pullRequestOperations() []operation {
	description := optionalText("body", "The description, in Markdown.")
	return []operation{
		{
			resource: "pullRequest", name: "create", isDefault: true,
			summary: "Opens a pull request.",
			params: []node.Param{
				requiredText("base", "The branch to merge into."),
				requiredText("head", "The branch with the changes; `owner:branch` for a fork's."),
				requiredText("title", "The title."),
				withDefault(description, ""),
				{Name: "draft", Kind: node.Boolean, Default: false, Doc: "Open it as a draft."},
			},
			method: http.MethodPost, path: "pulls",
			body: bodyOf("title", "body", "head", "base", "draft"),
		},
		{
			resource: "pullRequest", name: "update",
			summary: "Changes the fields of a pull request that are given.",
			params: []node.Param{pullNumber(), group("editFields",
				optionalText("title", "The title."),
				description,
				choice("state", "Its state.", "open", "closed"),
				optionalText("base", "The branch to merge into."),
			)},
			method: http.MethodPatch, path: pullPath,
			body: func(args node.Args) *value.Object {
				return pick(args.Nested("editFields"), "title", "body", "state", "base")
			},
		},
		setPullState("close", "Closes a pull request.", "closed"),
		setPullState("reopen", "Opens a closed pull request again.", "open"),
		{
			resource: "pullRequest", name: "get",
			summary: "Gets a pull request.",
			params:  []node.Param{pullNumber()},
			method:  http.MethodGet, path: pullPath,
		},
		getPullChanges("getDiff", "diff"),
		getPullChanges("getPatch", "patch"),
		{
			resource: "pullRequest", name: "createComment",
			summary: "Comments on a pull request.",
			params:  []node.Param{pullNumber(), requiredText("body", markdownDoc)},
			method:  http.MethodPost, path: "issues/{pullRequestNumber}/comments",
			body: bodyOf("body"),
		},
		{
			resource: "pullRequest", name: "editComment",
			summary: "Replaces the text of a comment.",
			params:  []node.Param{identifier("commentId", "The comment's id."), requiredText("body", markdownDoc)},
			method:  http.MethodPatch, path: "issues/comments/{commentId}",
			body: bodyOf("body"),
		},
		{
			resource: "pullRequest", name: "merge",
			summary: "Merges a pull request, or fails.",
			params: []node.Param{
				pullNumber(),
				withDefault(choice("mergeMethod", "How.", "merge", "squash", "rebase"), "merge"),
				optionalText("commitTitle", "The commit's first line, in place of GitHub's."),
				optionalText("commitMessage", "The rest of its message."),
			},
			method: http.MethodPut, path: pullPath + "/merge",
			body: mergeBody,
		},
	}
}

func setPullState(name, summary, state string) operation {
	return operation{
		resource: "pullRequest", name: name,
		summary: summary,
		params:  []node.Param{pullNumber()},
		method:  http.MethodPatch, path: pullPath,
		body: func(node.Args) *value.Object { return value.NewObject("state", state) },
	}
}

func getPullChanges(name, format string) operation {
	return operation{
		resource: "pullRequest", name: name,
		summary: "Gets a pull request's changes as a " + format + ".",
		params:  []node.Param{pullNumber()},
		method:  http.MethodGet, path: pullPath,
		textFormat: format,
	}
}

func mergeBody(args node.Args) *value.Object {
	body := value.NewObject("merge_method", args.Get("mergeMethod"))
	setUnlessEmpty(body, "commit_title", args.String("commitTitle"))
	setUnlessEmpty(body, "commit_message", args.String("commitMessage"))
	return body
}

func reviewOperations() []operation {
	review := identifier("reviewId", "The review's id.")
	event := choice("event", "The verdict. `pending` leaves the review unsent.", "approve", "requestChanges", "comment", "pending")
	return []operation{{
		resource: "review", name: "create", isDefault: true,
		summary: "Reviews a pull request.",
		params: []node.Param{
			pullNumber(),
			withDefault(event, "approve"),
			optionalText("body", "The text, which `requestChanges` and `comment` need."),
			group("additionalFields", optionalText("commitId", "The commit that was reviewed. The default is the latest.")),
		},
		method: http.MethodPost, path: pullPath + "/reviews",
		body: reviewBody,
	}, {
		resource: "review", name: "get",
		summary: "Gets a review.",
		params:  []node.Param{pullNumber(), review},
		method:  http.MethodGet, path: pullPath + "/reviews/{reviewId}",
	}, {
		resource: "review", name: "getAll",
		summary: "Gives an item for each review of a pull request.",
		params:  withPaging(pullNumber()),
		method:  http.MethodGet, path: pullPath + "/reviews",
	}, {
		resource: "review", name: "update",
		summary: "Replaces the text of a review.",
		params:  []node.Param{pullNumber(), review, requiredText("body", markdownDoc)},
		method:  http.MethodPut, path: pullPath + "/reviews/{reviewId}",
		body: bodyOf("body"),
	}}
}

func reviewBody(args node.Args) *value.Object {
	// "pending" is not among the events, because GitHub takes a review with no event for a pending one.
	events := map[string]string{"approve": "APPROVE", "requestChanges": "REQUEST_CHANGES", "comment": "COMMENT"}
	body := pick(args, "body")
	setUnlessEmpty(body, "commit_id", args.Nested("additionalFields").String("commitId"))
	setUnlessEmpty(body, "event", events[args.String("event")])
	return body
}

func repositoryOperations() []operation {
	const (
		issueFilters = "getRepositoryIssuesFilters"
		pullFilters  = "getRepositoryPullRequestsFilters"
	)
	state := choice("state", "Their state. GitHub's default is `open`.", "open", "closed", "all")
	direction := choice("direction", "The direction of the order.", "asc", "desc")
	return []operation{{
		resource: "repository", name: "getIssues", isDefault: true,
		summary: "Gives an item for each issue. GitHub counts pull requests among them.",
		params: withPaging(group(issueFilters,
			state,
			optionalText("labels", "Labels that they all have, with commas between them."),
			optionalText("assignee", "Who they are assigned to."),
			optionalText("creator", "Who opened them."),
			optionalText("mentioned", "Who is mentioned in them."),
			optionalText("since", "The earliest time of their last change, in ISO 8601."),
			choice("sort", "What to order them by.", "created", "updated", "comments"),
			direction,
		)),
		method: http.MethodGet, path: "issues",
		filters: issueFilters,
	}, {
		resource: "repository", name: "getPullRequests",
		summary: "Gives an item for each pull request.",
		params: withPaging(group(pullFilters,
			state,
			choice("sort", "What to order them by.", "created", "updated", "popularity", "long-running"),
			direction,
		)),
		method: http.MethodGet, path: "pulls",
		filters: pullFilters,
	}, {
		resource: "repository", name: "get",
		summary: "Gets the repository.",
		method:  http.MethodGet,
	}}
}
