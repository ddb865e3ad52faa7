package cloudcli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"

	api "github.com/nightherd-dev/nightherd/internal/cloudcli"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const projectFields = "projectId path displayName"

func projectOperations() []operation {
	return []operation{{
		name:         "list",
		summary:      "Lists the active projects.",
		route:        "GET /api/projects",
		outputFields: projectFields + " isStarred sessions",
		params: []param{
			integer("sessionsLimit", 1, 200, "How many of its latest sessions each holds. The server's default is 20."),
			boolean("skipSync", "Do not look for new transcripts first, which is quicker.").notForwarded(),
		},
		run: listProjects,
	}, {
		name:         "listArchived",
		summary:      "Lists the archived projects.",
		route:        "GET /api/projects/archived",
		resultField:  "projects",
		outputFields: projectFields,
	}, {
		name:         "listSessions",
		summary:      "Lists the conversations of a project, latest first.",
		route:        "GET /api/projects/{projectId}/sessions",
		resultField:  "sessions",
		outputFields: "id provider summary lastActivity",
		params:       append([]param{projectID()}, pagingParams()...),
		run:          paged("id", "sessionMeta", "hasMore"),
	}, {
		name:         "create",
		summary:      "Makes a folder a project, creating the folder if need be.",
		route:        "POST /api/projects/create-project",
		resultField:  "project",
		outputFields: projectFields,
		params: []param{
			serverPath("path", "The folder, inside the server's `WORKSPACES_ROOT` and outside system folders such as `/tmp`.").required(),
			text("displayName", "Its name. The default is the folder's.").sentAs("customName").mayBeEmpty(),
		},
	}, {
		name:         "clone",
		summary:      "Clones a GitHub repository as a new project.",
		doc:          "The server keeps a token given here in the clone's remote URL.",
		route:        "GET /api/projects/clone-progress",
		effect:       api.Changes,
		outputFields: projectFields,
		slow:         true,
		params: []param{
			text("githubUrl", "The repository.").required().guarded(asCode),
			serverPath("parentPath", "The folder to put the clone's folder in.").required().sentAs("path"),
			text("githubToken", "A token, for a private repository.").sentAs("newGithubToken").mayBeEmpty(),
			integer("githubTokenId", 1, 1<<31, "The id of a token that is stored on the server instead."),
		},
		run: cloneProject,
	}, {
		name:         "rename",
		summary:      "Changes the name that a project is shown by.",
		route:        "PUT /api/projects/{projectId}/rename",
		outputFields: projectFields,
		params:       []param{projectID(), text("displayName", "The new name.").required()},
		run:          renameProject,
	}, {
		name:         "favorite",
		summary:      "Stars a project, or takes its star away.",
		route:        "POST /api/projects/{projectId}/toggle-star",
		outputFields: "projectId isStarred",
		params:       []param{projectID(), boolean("favorite", "Whether it is to have a star.").withDefault(true).notForwarded()},
		run:          setFavorite,
	}, {
		name:         "archive",
		summary:      "Hides a project from the active list.",
		route:        "DELETE /api/projects/{projectId}",
		fixed:        value.NewObject("force", false),
		outputFields: "success",
		params:       []param{projectID()},
	}, {
		name:         "restore",
		summary:      "Brings an archived project back.",
		route:        "POST /api/projects/{projectId}/restore",
		outputFields: "projectId isArchived",
		params:       []param{projectID()},
	}, {
		name:         "delete",
		summary:      "Deletes a project for good. Its folder stays.",
		route:        "DELETE /api/projects/{projectId}",
		fixed:        value.NewObject("force", true),
		outputFields: "success",
		params:       []param{projectID()},
		risk:         "deletes the project's conversations and their transcripts",
	}, {
		name:         "getTaskMasterStatus",
		summary:      "Says whether a project is set up for TaskMaster.",
		route:        "GET /api/projects/{projectId}/taskmaster",
		outputFields: "projectId projectPath taskmaster",
		params:       []param{projectID()},
	}}
}

func listProjects(ctx context.Context, s *step) ([]value.Item, error) {
	r := s.request()
	if s.args.Bool("skipSync") {
		r.Query.Set("skipSync", "1")
	}
	return s.fetchItems(ctx, r)
}

// renameProject reads the project back after renaming it, because the server reports success for any id.
func renameProject(ctx context.Context, s *step) ([]value.Item, error) {
	if _, err := sendRequest(ctx, s); err != nil {
		return nil, err
	}
	project, err := findProject(ctx, s)
	if err != nil {
		return nil, err
	}
	return singleItem(project), nil
}

func cloneProject(ctx context.Context, s *step) ([]value.Item, error) {
	var lastEvent *value.Object
	err := s.client.Events(ctx, s.request(), func(_ string, event *value.Object) bool {
		lastEvent = event
		eventType := api.Text(event, "type")
		if eventType == "progress" {
			s.progress(api.Text(event, "message"), 0)
		}
		return eventType == "complete" || eventType == "error"
	})
	if err != nil {
		return nil, err
	}
	if api.Text(lastEvent, "type") == "error" {
		return nil, errors.New("clone: " + cmp.Or(api.Text(lastEvent, "message"), "the server gave no reason"))
	}
	return s.items(api.At(lastEvent, "project"))
}

// findProject returns the step's project, active or archived.
func findProject(ctx context.Context, s *step) (*value.Object, error) {
	for _, path := range []string{"/api/projects", "/api/projects/archived"} {
		reply, err := s.get(ctx, path, url.Values{"skipSync": {"1"}, "sessionsLimit": {"1"}})
		if err != nil {
			return nil, err
		}
		for _, project := range slices.Concat(api.List(reply), api.List(reply, "projects")) {
			if api.Text(project, "projectId") == s.args.String("projectId") {
				found := project.(*value.Object)
				found.Delete("sessions")
				found.Delete("sessionMeta")
				return found, nil
			}
		}
	}
	return nil, fmt.Errorf("parameters.projectId: there is no project %q", s.args.String("projectId"))
}

// setFavorite sets or clears a project's star. The server can only toggle it, so the star is read first.
func setFavorite(ctx context.Context, s *step) ([]value.Item, error) {
	project, err := findProject(ctx, s)
	if err != nil {
		return nil, err
	}
	starred := api.At(project, "isStarred") == true
	if starred != s.args.Bool("favorite") {
		reply, err := s.client.JSON(ctx, s.request())
		if err != nil {
			return nil, err
		}
		starred = api.At(reply, "isStarred") == true
	}
	if starred != s.args.Bool("favorite") {
		return nil, errors.New("someone else changed the project's star at the same moment")
	}
	return singleItem(value.NewObject("projectId", s.args.String("projectId"), "isStarred", starred)), nil
}
