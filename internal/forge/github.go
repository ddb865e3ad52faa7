package forge

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// gitHub is github.com or GitHub Enterprise.
type gitHub struct{ hub }

func (g gitHub) CanWrite(ctx context.Context, user User) (bool, error) {
	return g.permission(ctx, user)
}

type gitHubEvent struct {
	Event  string    `json:"event"`
	Actor  hubUser   `json:"actor"`
	At     time.Time `json:"created_at"`
	Label  hubLabel  `json:"label"`
	Rename struct {
		From string `json:"from"`
	} `json:"rename"`
}

func (g gitHub) events(ctx context.Context, number int) ([]gitHubEvent, error) {
	return list[gitHubEvent](ctx, g.rest, fmt.Sprintf("/issues/%d/events", number), nil)
}

func (g gitHub) LabelEvents(ctx context.Context, number int) ([]LabelEvent, error) {
	events, err := g.events(ctx, number)
	var changes []LabelEvent
	for _, e := range events {
		if e.Event == "labeled" || e.Event == "unlabeled" {
			changes = append(changes, LabelEvent{Label: e.Label.Name, Added: e.Event == "labeled", By: e.Actor.user(), At: e.At})
		}
	}
	return changes, err
}

func (g gitHub) IssueAt(ctx context.Context, issue Issue, at time.Time) (Issue, error) {
	events, err := g.events(ctx, issue.Number)
	if err != nil {
		return Issue{}, err
	}
	firstRename := slices.IndexFunc(events, func(e gitHubEvent) bool { return e.Event == "renamed" && !e.At.Before(at) })
	if firstRename >= 0 {
		issue.Title = events[firstRename].Rename.From
	}
	revisions, err := g.revisions(ctx, issue.Number)
	if err != nil {
		return Issue{}, err
	}
	revision, outdated := revisionAt(revisions, at, func(r gitHubRevision) time.Time { return r.EditedAt })
	if !outdated {
		return issue, nil
	}
	if revision.DeletedAt != nil {
		return Issue{}, ErrEdited
	}
	issue.Body = revision.Text
	return issue, nil
}

// revisionsQuery asks for the history of an issue's body, which the REST API does not have.
const revisionsQuery = `query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    issue(number: $number) { userContentEdits(first: 100) { totalCount nodes { editedAt deletedAt diff } } }
  }
}`

type gitHubRevision struct {
	EditedAt  time.Time  `json:"editedAt"`
	DeletedAt *time.Time `json:"deletedAt"`
	// Text is the whole body, in spite of the field's name.
	Text string `json:"diff"`
}

// revisions lists the versions of an issue's body, oldest first. One that was never edited has none.
func (g gitHub) revisions(ctx context.Context, number int) ([]gitHubRevision, error) {
	var answer struct {
		Data struct {
			Repository struct {
				Issue *struct {
					Edits struct {
						TotalCount int              `json:"totalCount"`
						Nodes      []gitHubRevision `json:"nodes"`
					} `json:"userContentEdits"`
				} `json:"issue"`
			} `json:"repository"`
		} `json:"data"`
	}
	owner, name, _ := strings.Cut(g.path, "/")
	variables := value.NewObject("owner", owner, "name", name, "number", value.Int(number))
	address := strings.TrimSuffix(g.server.API.String(), "/v3") + "/graphql"
	reply, err := g.read(ctx, http.MethodPost, address, value.NewObject("query", revisionsQuery, "variables", variables), &answer)
	if err != nil {
		return nil, err
	}
	issue := answer.Data.Repository.Issue
	if problems := reply.Field("errors"); problems != nil || issue == nil {
		return nil, fmt.Errorf("GitHub does not give the edits of issue %d: %s", number, value.JSON(problems))
	}
	if issue.Edits.TotalCount > len(issue.Edits.Nodes) {
		return nil, ErrEdited
	}
	slices.Reverse(issue.Edits.Nodes)
	slices.SortStableFunc(issue.Edits.Nodes, func(a, b gitHubRevision) int { return a.EditedAt.Compare(b.EditedAt) })
	return issue.Edits.Nodes, nil
}

func (g gitHub) PullRequests(ctx context.Context, branch string) ([]PullRequest, error) {
	repository, err := g.Repository(ctx)
	if err != nil {
		return nil, err
	}
	owner, _, _ := strings.Cut(repository.Path, "/")
	answer, err := list[hubPull](ctx, g.rest, "/pulls", url.Values{"head": {owner + ":" + branch}, "state": {"all"}})
	answer = slices.DeleteFunc(answer, func(p hubPull) bool { return p.Head.Ref != branch })
	return convert(answer, hubPull.pullRequest), err
}

func (g gitHub) CreatePullRequest(ctx context.Context, p NewPullRequest) (PullRequest, error) {
	return g.createPull(ctx, value.NewObject("title", p.Title, "body", p.Body, "head", p.Branch, "base", p.Base, "draft", p.Draft))
}

func (g gitHub) ProbePullRequest(ctx context.Context, base string) error {
	// No branch can have a name that ends in ".lock".
	body := value.NewObject("title", probeTitle, "head", "nightherd.lock", "base", base)
	return g.probe(ctx, "/pulls", body, http.StatusUnprocessableEntity)
}
