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
		name: "list", summary: "Lists the active projects.",
		route: "GET /api/projects", gives: projectFields + " isStarred sessions",
		params: []param{
			whole("sessionsLimit", 1, 200, "How many of its latest sessions each holds. The server's default is 20."),
			flag("skipSync", "Do not look for new transcripts first, which is quicker.").own(),
		},
		run: func(ctx context.Context, s *step) ([]value.Item, error) {
			r := s.request()
			if s.args.Bool("skipSync") {
				r.Query.Set("skipSync", "1")
			}
			return s.ask(ctx, r)
		},
	}, {
		name: "listArchived", summary: "Lists the archived projects.",
		route: "GET /api/projects/archived", take: "projects", gives: projectFields,
	}, {
		name: "listSessions", summary: "Lists the conversations of a project, latest first.",
		route: "GET /api/projects/{projectId}/sessions", take: "sessions", gives: "id provider summary lastActivity",
		params: append([]param{projectID()}, pagingParams()...),
		run:    paged("id", "sessionMeta", "hasMore"),
	}, {
		name: "create", summary: "Makes a folder a project, creating the folder if need be.",
		route: "POST /api/projects/create-project", take: "project", gives: projectFields,
		params: []param{
			serverPath("path", "The folder, inside the server's `WORKSPACES_ROOT` and outside system folders such as `/tmp`.").required(),
			text("displayName", "Its name. The default is the folder's.").as("customName").mayBeEmpty(),
		},
	}, {
		name: "clone", summary: "Clones a GitHub repository as a new project.",
		doc:   "The server keeps a token given here in the clone's remote URL.",
		route: "GET /api/projects/clone-progress", effect: api.Changes, gives: projectFields, slow: true,
		params: []param{
			text("githubUrl", "The repository.").required().guarded(asCode),
			serverPath("parentPath", "The folder to put the clone's folder in.").required().as("path"),
			text("githubToken", "A token, for a private repository.").as("newGithubToken").mayBeEmpty(),
			whole("githubTokenId", 1, 1<<31, "The id of a token that is stored on the server instead."),
		},
		run: clone,
	}, {
		name: "rename", summary: "Changes the name that a project is shown by.",
		route: "PUT /api/projects/{projectId}/rename", gives: projectFields,
		params: []param{projectID(), text("displayName", "The new name.").required()},
		run: func(ctx context.Context, s *step) ([]value.Item, error) {
			if _, err := plain(ctx, s); err != nil {
				return nil, err
			}
			project, err := findProject(ctx, s) // the server reports success for any id
			return one(project), err
		},
	}, {
		name: "favorite", summary: "Stars a project, or takes its star away.",
		route: "POST /api/projects/{projectId}/toggle-star", gives: "projectId isStarred",
		params: []param{projectID(), flag("favorite", "Whether it is to have a star.").or(true).own()},
		run:    favorite,
	}, {
		name: "archive", summary: "Hides a project from the active list.",
		route: "DELETE /api/projects/{projectId}", fixed: value.NewObject("force", false), gives: "success",
		params: []param{projectID()},
	}, {
		name: "restore", summary: "Brings an archived project back.",
		route: "POST /api/projects/{projectId}/restore", gives: "projectId isArchived",
		params: []param{projectID()},
	}, {
		name: "delete", summary: "Deletes a project for good. Its folder stays.",
		route: "DELETE /api/projects/{projectId}", fixed: value.NewObject("force", true), gives: "success",
		params: []param{projectID()},
		risk:   "deletes the project's conversations and their transcripts",
	}, {
		name: "getTaskMasterStatus", summary: "Says whether a project is set up for TaskMaster.",
		route: "GET /api/projects/{projectId}/taskmaster", gives: "projectId projectPath taskmaster",
		params: []param{projectID()},
	}}
}

func clone(ctx context.Context, s *step) ([]value.Item, error) {
	var end *value.Object
	err := s.client.Events(ctx, s.request(), func(_ string, event *value.Object) bool {
		if end = event; api.Text(event, "type") == "progress" {
			s.progress(api.Text(event, "message"), 0)
		}
		return api.Text(event, "type") == "complete" || api.Text(event, "type") == "error"
	})
	if err != nil {
		return nil, err
	}
	if api.Text(end, "type") == "error" {
		return nil, errors.New("clone: " + cmp.Or(api.Text(end, "message"), "the server gave no reason"))
	}
	return s.items(api.At(end, "project"))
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

// favorite sets a state, where the server only has a toggle.
func favorite(ctx context.Context, s *step) ([]value.Item, error) {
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
	return one(value.NewObject("projectId", s.args.String("projectId"), "isStarred", starred)), nil
}

// index has the server read new transcripts now. It otherwise does so every few
// seconds, and until then a conversation's first turn seems not to exist.
func index(ctx context.Context, s *step) error {
	_, err := s.get(ctx, "/api/projects", url.Values{"sessionsLimit": {"1"}})
	return err
}
