package cloudcli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"unicode/utf8"

	api "github.com/nightherd-dev/nightherd/internal/cloudcli"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const (
	sessionRoute = "/api/providers/sessions/{sessionId}"
	rowFields    = "sessionId provider projectId sessionTitle lastActivity"
)

func conversationOperations() []operation {
	session := []param{sessionID()}
	return []operation{{
		name: "create", summary: "Starts an empty conversation.",
		route: "POST /api/providers/sessions", gives: "sessionId provider projectPath sessionName",
		params: []param{
			provider(),
			serverPath("projectPath", "The folder that the agent works in. It becomes a project.").required(),
			text("initialMessage", "Only its first four words are used, as the title. It is not sent.").mayBeEmpty(),
		},
	}, {
		name: "list", summary: "Lists the recent conversations of all projects, latest first.",
		route: "GET /api/providers/sessions/recent", take: "conversations", gives: rowFields,
		params: pagingParams(),
		run:    paged("sessionId", "hasMore"),
	}, {
		name: "listRunning", summary: "Lists the conversations that have a turn under way.", doc: "Agent jobs are not among them.",
		route: "GET /api/providers/sessions/running", take: "sessions", gives: "sessionId provider startedAt",
	}, {
		name: "listArchived", summary: "Lists the archived conversations.",
		route: "GET /api/providers/sessions/archived", take: "sessions", gives: rowFields + " projectPath",
	}, {
		name: "get", summary: "Describes a conversation.", doc: "It also takes the provider's own session id.",
		route: "GET " + sessionRoute, gives: "sessionId provider summary isArchived project",
		params: session,
	}, {
		name: "getHistory", summary: "Lists the messages and tool calls of a conversation, oldest first.",
		doc:   "A user's message that can be edited or forked at has a `transcriptAnchorId`. A model's failure reads like an answer here.",
		route: "GET " + sessionRoute + "/messages", take: "messages", gives: "id kind",
		params: []param{
			sessionID(),
			whole("limit", 1, maxEntries, "How many of the latest to give. The default is all."),
			whole("offset", 0, 1<<31, "How many of the latest to pass over."),
		},
		run: after(index, plain),
	}, {
		name: "search", summary: "Searches the titles and messages of all conversations.",
		route: "GET /api/providers/search/sessions", slow: true,
		params: []param{
			text("text", "What to look for: two characters or more.").required().as("q").checked(func(text string) error {
				if utf8.RuneCountInString(text) < 2 {
					return errors.New("expected two characters or more")
				}
				return nil
			}),
			whole("limit", 1, 100, "How many matches to stop at. The server's default is 50."),
		},
		fields: []node.Field{
			{Name: "titleResults", Type: "list", Doc: "The conversations whose title matches."},
			{Name: "projectResults", Type: "list", Doc: "For each project with a match, its `sessions` and their `matches`."},
			{Name: "totalMatches", Type: "number", Doc: "The matches in messages."},
			{Name: "scannedProjects", Type: "number or null", Doc: "How many projects were searched. Null if the server did not say."},
			{Name: "totalProjects", Type: "number or null", Doc: "How many projects there are. Null if the server did not say."},
		},
		run: after(index, search),
	}, {
		name: "getTokenUsage", summary: "Gives the tokens of Claude's last model call, or Codex's total.",
		route: "GET " + sessionRoute + "/token-usage", gives: "used total inputTokens outputTokens",
		params: session,
		run:    after(index, plain),
	}, {
		name: "getProviderSessionId", summary: "Gives the id by which the agent's own CLI knows a conversation.",
		route: "GET " + sessionRoute + "/provider-id", gives: "sessionId",
		params: session,
	}, {
		name: "getModel", summary: "Gives the model and effort that a conversation's next turn will use.",
		route: "GET " + modelRoute + "model", gives: "sessionId provider model",
		params: session,
		run:    ofProvider,
	}, {
		name: "setModel", summary: "Sets the model of a conversation.",
		route: "POST " + modelRoute + "model", gives: "sessionId provider model",
		params: []param{sessionID(), text("model", "The model, as `provider listModels` names it.").required()},
		run:    ofProvider,
	}, {
		name: "setEffort", summary: "Sets how hard the model of a conversation thinks.",
		route: "POST " + modelRoute + "effort", gives: "sessionId provider effort",
		params: []param{sessionID(), text("effort", "One of the model's efforts.").required()},
		run:    ofProvider,
	}, {
		name: "rename", summary: "Changes the title of a conversation.",
		route: "PUT " + sessionRoute, gives: "sessionId summary",
		params: []param{sessionID(), text("title", "Up to 500 characters.").required().as("summary")},
	}, {
		name: "fork", summary: "Copies a Claude or Codex conversation into a new one.",
		route: "POST " + sessionRoute + "/fork", gives: "sessionId provider projectPath sessionName",
		params: []param{
			sessionID(),
			text("title", "The title of the copy.").mayBeEmpty(),
			text("anchorId", "The `transcriptAnchorId` of the last message to copy. The default is all of them.").as("upToAnchorId"),
		},
		run: after(index, plain),
	}, {
		name: "archive", summary: "Hides a conversation from the lists.", doc: "It still takes messages.",
		route: "DELETE " + sessionRoute, fixed: value.NewObject("force", false, "deletedFromDisk", false), gives: "sessionId action",
		params: session,
	}, {
		name: "restore", summary: "Brings an archived conversation back.",
		route: "POST " + sessionRoute + "/restore", gives: "sessionId isArchived",
		params: session,
	}, {
		name: "delete", summary: "Deletes a conversation for good.",
		route: "DELETE " + sessionRoute, fixed: value.NewObject("force", true), gives: "sessionId action deletedFromDisk",
		params: []param{sessionID(), flag("deleteTranscript", "Delete the agent's transcript too.").or(true).as("deletedFromDisk")},
		risk:   "cannot be undone",
		run:    after(index, plain), // or the transcript would stay, and bring it back
	}}
}

// modelRoute has * where the conversation's provider goes.
const modelRoute = "/api/providers/*/sessions/{sessionId}/active-"

// ofProvider runs an operation on modelRoute, which succeeds for any session id.
func ofProvider(ctx context.Context, s *step) ([]value.Item, error) {
	c, err := findConversation(ctx, s)
	if err != nil {
		return nil, err
	}
	r := s.request()
	r.Path = c.modelPath(path.Base(s.path))
	return s.ask(ctx, r)
}

// conversation is a session as the server knows it.
type conversation struct{ id, provider, projectPath string }

func (c conversation) modelPath(end string) string {
	return "/api/providers/" + url.PathEscape(c.provider) + "/sessions/" + url.PathEscape(c.id) + "/" + end
}

// findConversation looks up the step's session, by either of its ids. The chat
// socket takes only the server's own, and does not say when it knows neither.
func findConversation(ctx context.Context, s *step) (conversation, error) {
	found, err := s.get(ctx, sessionRoute, nil)
	if notFound(err) { // one that an Agent job began may not be indexed yet
		if err = index(ctx, s); err == nil {
			found, err = s.get(ctx, sessionRoute, nil)
		}
	}
	if notFound(err) {
		err = fmt.Errorf("parameters.sessionId: there is no conversation %q", s.args.String("sessionId"))
	}
	return conversation{api.Text(found, "sessionId"), api.Text(found, "provider"), api.Text(found, "project", "path")}, err
}

func notFound(err error) bool {
	refused, ok := errors.AsType[*api.ServerError](err)
	return ok && refused.Status == http.StatusNotFound
}

func search(ctx context.Context, s *step) ([]value.Item, error) {
	titles, projects := []any{}, []any{}
	totals := value.NewObject("totalMatches", value.Int(0), "scannedProjects", nil, "totalProjects", nil)
	var failure error
	err := s.client.Events(ctx, s.request(), func(name string, event *value.Object) bool {
		titles = append(titles, api.List(event, "titleResults")...)
		if project := event.Get("projectResult"); project != nil {
			projects = append(projects, project)
		}
		for total := range totals.All() {
			if n, given := event.Get(total).(value.Number); given {
				totals.Set(total, n)
			}
		}
		if name == "error" {
			failure = fmt.Errorf("search: %s", cmp.Or(api.Text(event, "error"), "the server gave no reason"))
		}
		return name == "done" || name == "error"
	})
	result := value.NewObject("titleResults", titles, "projectResults", projects)
	result.Merge(totals)
	return one(result), cmp.Or(err, failure)
}
