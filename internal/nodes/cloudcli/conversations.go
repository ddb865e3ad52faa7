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
	sessionRoute             = "/api/providers/sessions/{sessionId}"
	listedConversationFields = "sessionId provider projectId sessionTitle lastActivity"
)

func conversationOperations() []operation {
	session := []param{sessionID()}
	return []operation{{
		name:         "create",
		summary:      "Starts an empty conversation.",
		route:        "POST /api/providers/sessions",
		outputFields: "sessionId provider projectPath sessionName",
		params: []param{
			provider(),
			serverPath("projectPath", "The folder that the agent works in. It becomes a project.").required(),
			text("initialMessage", "Only its first four words are used, as the title. It is not sent.").mayBeEmpty(),
		},
	}, {
		name:         "list",
		summary:      "Lists the recent conversations of all projects, latest first.",
		route:        "GET /api/providers/sessions/recent",
		resultField:  "conversations",
		outputFields: listedConversationFields,
		params:       pagingParams(),
		run:          paged("sessionId", "hasMore"),
	}, {
		name:         "listRunning",
		summary:      "Lists the conversations that have a turn under way.",
		doc:          "Agent jobs are not among them.",
		route:        "GET /api/providers/sessions/running",
		resultField:  "sessions",
		outputFields: "sessionId provider startedAt",
	}, {
		name:         "listArchived",
		summary:      "Lists the archived conversations.",
		route:        "GET /api/providers/sessions/archived",
		resultField:  "sessions",
		outputFields: listedConversationFields + " projectPath",
	}, {
		name:         "get",
		summary:      "Describes a conversation.",
		doc:          "It also takes the provider's own session id.",
		route:        "GET " + sessionRoute,
		outputFields: "sessionId provider summary isArchived project",
		params:       session,
	}, {
		name:    "getHistory",
		summary: "Lists the messages and tool calls of a conversation, oldest first.",
		doc: "A user's message that can be edited or forked at has a `transcriptAnchorId`. " +
			"A model's failure reads like an answer here.",
		route:        "GET " + sessionRoute + "/messages",
		resultField:  "messages",
		outputFields: "id kind",
		params: []param{
			sessionID(),
			integer("limit", 1, maxEntries, "How many of the latest to give. The default is all."),
			integer("offset", 0, 1<<31, "How many of the latest to pass over."),
		},
		run: inSequence(indexTranscripts, sendRequest),
	}, {
		name:    "search",
		summary: "Searches the titles and messages of all conversations.",
		route:   "GET /api/providers/search/sessions",
		slow:    true,
		params: []param{
			text("text", "What to look for: two characters or more.").required().sentAs("q").checked(checkSearchText),
			integer("limit", 1, 100, "How many matches to stop at. The server's default is 50."),
		},
		fields: []node.Field{
			{Name: "titleResults", Type: "list", Doc: "The conversations whose title matches."},
			{Name: "projectResults", Type: "list", Doc: "For each project with a match, its `sessions` and their `matches`."},
			{Name: "totalMatches", Type: "number", Doc: "The matches in messages."},
			{Name: "scannedProjects", Type: "number or null", Doc: "How many projects were searched. Null if the server did not say."},
			{Name: "totalProjects", Type: "number or null", Doc: "How many projects there are. Null if the server did not say."},
		},
		run: inSequence(indexTranscripts, search),
	}, {
		name:         "getTokenUsage",
		summary:      "Gives the tokens of Claude's last model call, or Codex's total.",
		route:        "GET " + sessionRoute + "/token-usage",
		outputFields: "used total inputTokens outputTokens",
		params:       session,
		run:          inSequence(indexTranscripts, sendRequest),
	}, {
		name:         "getProviderSessionId",
		summary:      "Gives the id by which the agent's own CLI knows a conversation.",
		route:        "GET " + sessionRoute + "/provider-id",
		outputFields: "sessionId",
		params:       session,
	}, {
		name:         "getModel",
		summary:      "Gives the model and effort that a conversation's next turn will use.",
		route:        "GET " + modelRoute + "model",
		outputFields: "sessionId provider model",
		params:       session,
		run:          runOnModelRoute,
	}, {
		name:         "setModel",
		summary:      "Sets the model of a conversation.",
		route:        "POST " + modelRoute + "model",
		outputFields: "sessionId provider model",
		params:       []param{sessionID(), text("model", "The model, as `provider listModels` names it.").required()},
		run:          runOnModelRoute,
	}, {
		name:         "setEffort",
		summary:      "Sets how hard the model of a conversation thinks.",
		route:        "POST " + modelRoute + "effort",
		outputFields: "sessionId provider effort",
		params:       []param{sessionID(), text("effort", "One of the model's efforts.").required()},
		run:          runOnModelRoute,
	}, {
		name:         "rename",
		summary:      "Changes the title of a conversation.",
		route:        "PUT " + sessionRoute,
		outputFields: "sessionId summary",
		params: []param{
			sessionID(),
			text("title", "Up to 500 characters.").required().sentAs("summary"),
		},
	}, {
		name:         "fork",
		summary:      "Copies a Claude or Codex conversation into a new one.",
		route:        "POST " + sessionRoute + "/fork",
		outputFields: "sessionId provider projectPath sessionName",
		params: []param{
			sessionID(),
			text("title", "The title of the copy.").mayBeEmpty(),
			text("anchorId", "The `transcriptAnchorId` of the last message to copy. The default is all of them.").sentAs("upToAnchorId"),
		},
		run: inSequence(indexTranscripts, sendRequest),
	}, {
		name:         "archive",
		summary:      "Hides a conversation from the lists.",
		doc:          "It still takes messages.",
		route:        "DELETE " + sessionRoute,
		fixed:        value.NewObject("force", false, "deletedFromDisk", false),
		outputFields: "sessionId action",
		params:       session,
	}, {
		name:         "restore",
		summary:      "Brings an archived conversation back.",
		route:        "POST " + sessionRoute + "/restore",
		outputFields: "sessionId isArchived",
		params:       session,
	}, {
		name:         "delete",
		summary:      "Deletes a conversation for good.",
		route:        "DELETE " + sessionRoute,
		fixed:        value.NewObject("force", true),
		outputFields: "sessionId action deletedFromDisk",
		params: []param{
			sessionID(),
			boolean("deleteTranscript", "Delete the agent's transcript too.").withDefault(true).sentAs("deletedFromDisk"),
		},
		risk: "cannot be undone",
		// The server deletes only a transcript that it has indexed. One that stayed would bring the conversation back.
		run: inSequence(indexTranscripts, sendRequest),
	}}
}

// modelRoute is the start of the routes for a conversation's model and effort. The * stands for
// its provider, which has to be looked up first.
const modelRoute = "/api/providers/*/sessions/{sessionId}/active-"

// runOnModelRoute looks the conversation up, and sends the request to its provider's route. The
// lookup also catches a wrong id, for which the route itself would report success.
func runOnModelRoute(ctx context.Context, s *step) ([]value.Item, error) {
	c, err := findConversation(ctx, s)
	if err != nil {
		return nil, err
	}
	r := s.request()
	r.Path = c.modelPath(path.Base(s.path))
	return s.fetchItems(ctx, r)
}

// conversation is what the server knows of a conversation, which it calls a session.
type conversation struct{ id, provider, projectPath string }

func (c conversation) modelPath(end string) string {
	return "/api/providers/" + url.PathEscape(c.provider) + "/sessions/" + url.PathEscape(c.id) + "/" + end
}

// findConversation looks up the step's conversation, by either CloudCLI's id or the agent's own.
// The chat socket accepts only CloudCLI's id, and does not report one that it does not know.
func findConversation(ctx context.Context, s *step) (conversation, error) {
	found, err := s.get(ctx, sessionRoute, nil)
	if isNotFound(err) {
		// A conversation that an Agent job started may not have been indexed yet.
		if err := indexTranscripts(ctx, s); err != nil {
			return conversation{}, err
		}
		found, err = s.get(ctx, sessionRoute, nil)
	}
	if isNotFound(err) {
		return conversation{}, fmt.Errorf("parameters.sessionId: there is no conversation %q", s.args.String("sessionId"))
	}
	if err != nil {
		return conversation{}, err
	}
	return conversation{
		id:          api.Text(found, "sessionId"),
		provider:    api.Text(found, "provider"),
		projectPath: api.Text(found, "project", "path"),
	}, nil
}

// indexTranscripts makes the server read the agents' new transcripts now, which it does whenever it
// lists the projects. On its own it does so only every few seconds, and until then the first turn
// of a conversation seems not to exist.
func indexTranscripts(ctx context.Context, s *step) error {
	_, err := s.get(ctx, "/api/projects", url.Values{"sessionsLimit": {"1"}})
	return err
}

func isNotFound(err error) bool {
	refused, ok := errors.AsType[*api.ServerError](err)
	return ok && refused.Status == http.StatusNotFound
}

func checkSearchText(text string) error {
	if utf8.RuneCountInString(text) < 2 {
		return errors.New("expected two characters or more")
	}
	return nil
}

// search collects the results that the server streams into one item.
func search(ctx context.Context, s *step) ([]value.Item, error) {
	titles, projects := []any{}, []any{}
	totals := value.NewObject("totalMatches", value.Int(0), "scannedProjects", nil, "totalProjects", nil)
	var errorEvent *value.Object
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
			errorEvent = event
		}
		return name == "done" || name == "error"
	})
	if err != nil {
		return nil, err
	}
	if errorEvent != nil {
		return nil, fmt.Errorf("search: %s", cmp.Or(api.Text(errorEvent, "error"), "the server gave no reason"))
	}
	result := value.NewObject("titleResults", titles, "projectResults", projects)
	result.Merge(totals)
	return singleItem(result), nil
}
