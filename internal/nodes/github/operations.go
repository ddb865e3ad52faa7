package github

import (
	"net/http"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/outbound"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// operation is one call of the REST API.
type operation struct {
	node.Operation
	method string
	// path is below the repository's, with {name} for a parameter.
	path string
	body func(node.Args) *value.Object
	// filters names the parameter whose fields go in the query.
	filters string
	// format is diff or patch, for an answer that is text.
	format string
}

func describe(resource, name, summary string, params ...node.Param) node.Operation {
	return node.Operation{Resource: resource, Name: name, Summary: summary, Params: params, Default: name == "create" || name == "getIssues"}
}

func text(name, doc string) node.Param {
	return node.Param{Name: name, Kind: node.String, KeepBlank: true, Doc: doc}
}

func required(name, doc string) node.Param {
	return node.Param{Name: name, Kind: node.String, Required: true, Doc: doc}
}

func choice(name, doc string, choices ...string) node.Param {
	return node.Param{Name: name, Kind: node.String, Choices: choices, Doc: doc}
}

func withDefault(p node.Param, v any) node.Param {
	p.Default = v
	return p
}

func number(name, doc string) node.Param {
	return node.Param{Name: name, Kind: node.Integer, Required: true, Min: 1, Max: 1 << 53, Doc: doc}
}

func group(name string, fields ...node.Param) node.Param {
	return node.Param{Name: name, Kind: node.Object, Fields: fields}
}

// names describes a list that n8n saves as [{"label": "bug"}, …].
func names(singular, doc string) node.Param {
	return node.Param{Name: singular + "s", Kind: node.List, Doc: doc, Of: &node.Param{Kind: node.Object, Fields: []node.Param{{Name: singular, Kind: node.String, Doc: "Its name."}}}}
}

func listParams(params ...node.Param) []node.Param {
	return append(params,
		node.Param{Name: "returnAll", Kind: node.Boolean, Default: false, Doc: "Fetch every page."},
		node.Param{Name: "limit", Kind: node.Integer, Min: 1, Max: pageSize * outbound.MaxPages, Default: value.Int(50), Doc: "Otherwise, how many to fetch."},
	)
}

// fields returns a body of the parameters with the given names.
func fields(names ...string) func(node.Args) *value.Object {
	return func(args node.Args) *value.Object { return outbound.Copy(&value.Object{}, args, names...) }
}

// rename sets a field of body from a parameter of another name, unless that is empty.
func rename(body *value.Object, field string, args node.Args, name string) *value.Object {
	if args.String(name) != "" {
		body.Set(field, args.Get(name))
	}
	return body
}

func issueBody(args node.Args) *value.Object {
	body := fields("title", "body", "state", "state_reason")(args)
	for _, singular := range []string{"label", "assignee"} {
		if !args.Has(singular + "s") {
			continue
		}
		list := []any{}
		for _, entry := range args.Objects(singular + "s") {
			if entry.Has(singular) {
				list = append(list, entry.Get(singular))
			}
		}
		body.Set(singular+"s", list)
	}
	return body
}

func issueOperations() []operation {
	issue, body := number("issueNumber", "The issue's number."), text("body", "The text, in Markdown.")
	labels, assignees := names("label", "Its labels."), names("assignee", "Who it is assigned to.")
	return []operation{{
		Operation: describe("issue", "create", "Opens an issue.",
			required("title", "The title."), withDefault(body, ""), withDefault(labels, []any{}), withDefault(assignees, []any{})),
		method: http.MethodPost, path: "issues", body: issueBody,
	}, {
		Operation: describe("issue", "createComment", "Comments on an issue or a pull request.", issue, required("body", "The text, in Markdown.")),
		method:    http.MethodPost, path: "issues/{issueNumber}/comments", body: fields("body"),
	}, {
		Operation: describe("issue", "edit", "Changes the fields of an issue that are given.", issue, group("editFields",
			text("title", "The title."), body, labels, assignees, choice("state", "Its state.", "open", "closed"),
			choice("state_reason", "The reason for that.", "completed", "not_planned", "reopened"),
		)),
		method: http.MethodPatch, path: "issues/{issueNumber}",
		body: func(args node.Args) *value.Object { return issueBody(args.Nested("editFields")) },
	}, {
		Operation: describe("issue", "get", "Gets an issue.", issue),
		method:    http.MethodGet, path: "issues/{issueNumber}",
	}, {
		Operation: describe("issue", "lock", "Locks an issue's conversation, and passes the item on.",
			issue, withDefault(choice("lockReason", "The reason.", "off-topic", "too heated", "resolved", "spam"), "resolved")),
		method: http.MethodPut, path: "issues/{issueNumber}/lock",
		body: func(args node.Args) *value.Object { return value.NewObject("lock_reason", args.Get("lockReason")) },
	}}
}

func pullRequestOperations() []operation {
	const resource, path = "pullRequest", "pulls/{pullRequestNumber}"
	pull, comment := number("pullRequestNumber", "The pull request's number."), required("body", "The text, in Markdown.")
	title, body := required("title", "The title."), text("body", "The description, in Markdown.")
	setState := func(name, summary, state string) operation {
		return operation{
			Operation: describe(resource, name, summary, pull), method: http.MethodPatch, path: path,
			body: func(node.Args) *value.Object { return value.NewObject("state", state) },
		}
	}
	changes := func(name, format string) operation {
		op := operation{Operation: describe(resource, name, "Gets a pull request's changes as a "+format+".", pull), method: http.MethodGet, path: path, format: format}
		op.Fields = []node.Field{{Name: format, Type: "string", Doc: "The changes."}}
		return op
	}
	return []operation{{
		Operation: describe(resource, "create", "Opens a pull request.",
			required("base", "The branch to merge into."), required("head", "The branch with the changes; `owner:branch` for a fork's."), title, withDefault(body, ""),
			node.Param{Name: "draft", Kind: node.Boolean, Default: false, Doc: "Open it as a draft."}),
		method: http.MethodPost, path: "pulls", body: fields("title", "body", "head", "base", "draft"),
	}, {
		Operation: describe(resource, "update", "Changes the fields of a pull request that are given.", pull, group("editFields",
			text("title", "The title."), body, choice("state", "Its state.", "open", "closed"), text("base", "The branch to merge into."),
		)),
		method: http.MethodPatch, path: path,
		body: func(args node.Args) *value.Object {
			return fields("title", "body", "state", "base")(args.Nested("editFields"))
		},
	},
		setState("close", "Closes a pull request.", "closed"),
		setState("reopen", "Opens a closed pull request again.", "open"),
		{Operation: describe(resource, "get", "Gets a pull request.", pull), method: http.MethodGet, path: path},
		changes("getDiff", "diff"),
		changes("getPatch", "patch"),
		{
			Operation: describe(resource, "createComment", "Comments on a pull request.", pull, comment),
			method:    http.MethodPost, path: "issues/{pullRequestNumber}/comments", body: fields("body"),
		}, {
			Operation: describe(resource, "editComment", "Replaces the text of a comment.", number("commentId", "The comment's id."), comment),
			method:    http.MethodPatch, path: "issues/comments/{commentId}", body: fields("body"),
		}, {
			Operation: describe(resource, "merge", "Merges a pull request, or fails.", pull,
				withDefault(choice("mergeMethod", "How.", "merge", "squash", "rebase"), "merge"),
				text("commitTitle", "The commit's first line, in place of GitHub's."), text("commitMessage", "The rest of its message.")),
			method: http.MethodPut, path: path + "/merge",
			body: func(args node.Args) *value.Object {
				body := value.NewObject("merge_method", args.Get("mergeMethod"))
				return rename(rename(body, "commit_title", args, "commitTitle"), "commit_message", args, "commitMessage")
			},
		},
	}
}

func reviewOperations() []operation {
	const path = "pulls/{pullRequestNumber}/reviews"
	pull, review := number("pullRequestNumber", "The pull request's number."), number("reviewId", "The review's id.")
	return []operation{{
		Operation: describe("review", "create", "Reviews a pull request.", pull,
			withDefault(choice("event", "The verdict. `pending` leaves the review unsent.", "approve", "requestChanges", "comment", "pending"), "approve"),
			text("body", "The text, which `requestChanges` and `comment` need."),
			group("additionalFields", text("commitId", "The commit that was reviewed. The default is the latest."))),
		method: http.MethodPost, path: path,
		body: func(args node.Args) *value.Object {
			body := rename(fields("body")(args), "commit_id", args.Nested("additionalFields"), "commitId")
			// A review with no event is a pending one.
			if event := map[string]string{"approve": "APPROVE", "requestChanges": "REQUEST_CHANGES", "comment": "COMMENT"}[args.String("event")]; event != "" {
				body.Set("event", event)
			}
			return body
		},
	}, {
		Operation: describe("review", "get", "Gets a review.", pull, review),
		method:    http.MethodGet, path: path + "/{reviewId}",
	}, {
		Operation: describe("review", "getAll", "Gives an item for each review of a pull request.", listParams(pull)...),
		method:    http.MethodGet, path: path,
	}, {
		Operation: describe("review", "update", "Replaces the text of a review.", pull, review, required("body", "The text, in Markdown.")),
		method:    http.MethodPut, path: path + "/{reviewId}", body: fields("body"),
	}}
}

func repositoryOperations() []operation {
	const issues, pulls = "getRepositoryIssuesFilters", "getRepositoryPullRequestsFilters"
	state, direction := choice("state", "Their state. GitHub's default is `open`.", "open", "closed", "all"), choice("direction", "The direction of the order.", "asc", "desc")
	return []operation{{
		Operation: describe("repository", "getIssues", "Gives an item for each issue. GitHub counts pull requests among them.", listParams(group(issues,
			state, text("labels", "Labels that they all have, with commas between them."), text("assignee", "Who they are assigned to."),
			text("creator", "Who opened them."), text("mentioned", "Who is mentioned in them."), text("since", "The earliest time of their last change, in ISO 8601."),
			choice("sort", "What to order them by.", "created", "updated", "comments"), direction,
		))...),
		method: http.MethodGet, path: "issues", filters: issues,
	}, {
		Operation: describe("repository", "getPullRequests", "Gives an item for each pull request.", listParams(group(pulls,
			state, choice("sort", "What to order them by.", "created", "updated", "popularity", "long-running"), direction,
		))...),
		method: http.MethodGet, path: "pulls", filters: pulls,
	}, {
		Operation: describe("repository", "get", "Gets the repository."),
		method:    http.MethodGet,
	}}
}
