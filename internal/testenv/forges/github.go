package forges

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
)

// StartGitHub starts a stand-in for GitHub Enterprise Server, with its files in dir.
func StartGitHub(dir string) *Server {
	s := &Server{Name: "github", credentialType: "githubApi", credentialServer: "/api/v3", issuePath: "issues", owner: Owner.Name}
	return startStandIn(dir, s, gitHub{}, gitHub{}.addRoutes)
}

// gitHub puts the model into GitHub's terms.
type gitHub struct{}

func (g gitHub) addRoutes(m *model, mux *http.ServeMux) {
	rest := api{
		root:           "/api/v3",
		repositoryPath: func(r *http.Request) string { return strings.Trim(r.PathValue("owner")+"/"+r.PathValue("name"), "/") },
		unauthorized:   object{"message": "Bad credentials"},
		forbidden:      object{"message": "Resource not accessible by personal access token"},
		notFound:       object{"message": "Not Found"},
		moved:          g.redirect,
	}
	storage := httptest.NewServer(http.HandlerFunc(m.serveLog))
	m.stop = storage.Close
	routes := map[string]handler{
		"GET ":                                 func(c *call) (int, any) { return http.StatusOK, g.repository(c.repository) },
		"GET /collaborators/{user}/permission": g.permission,
		"GET /issues":                          g.listIssues,
		"GET /issues/{issue}":                  func(c *call) (int, any) { return http.StatusOK, g.issue(c.repository, c.issue) },
		"GET /issues/{issue}/events":           g.listEvents,
		"GET /issues/{issue}/comments":         func(c *call) (int, any) { return c.page(each(c.issue.comments, g.comment)) },
		"POST /issues/{issue}/comments":        g.createComment,
		"GET /pulls":                           g.listPulls,
		"POST /pulls":                          g.createPull,
	}
	maps.Copy(routes, g.pullRoutes(storage))
	for pattern, h := range routes {
		m.route(mux, rest, strings.Replace(pattern, " ", " /repos/{owner}/{name}", 1), h)
	}
	graphQL := rest
	graphQL.root = "/api"
	m.route(mux, graphQL, "POST /graphql", func(c *call) (int, any) { return g.listEdits(m, c) })
}

func (gitHub) redirect(c *call) (int, any) {
	oldPath := c.PathValue("owner") + "/" + c.PathValue("name")
	c.header.Set("Location", strings.Replace(c.RequestURI, oldPath, c.repository.path, 1))
	return http.StatusTemporaryRedirect, object{"message": "Moved Permanently"}
}

func (gitHub) user(u User) object { return object{"id": u.ID, "login": u.Name} }

func (gitHub) label(name string) object { return object{"name": name} }

func (gitHub) repository(r *repository) object {
	return object{"id": r.id, "full_name": r.path, "default_branch": "main", "archived": false}
}

func (g gitHub) issue(r *repository, i *issue) object {
	return object{
		"number": i.number, "html_url": fmt.Sprintf("%s/issues/%d", r.webURL(), i.number), "state": "open", "user": g.user(i.author),
		"title": i.latest().title, "body": i.latest().body, "labels": each(i.labels, g.label), "updated_at": timestamp(i.updated),
	}
}

func (g gitHub) comment(c comment) object {
	return object{"id": c.id, "body": c.body, "user": g.user(c.by), "created_at": timestamp(c.at)}
}

func (g gitHub) pull(r *repository, p *pull) object {
	state := "open"
	if p.closed {
		state = "closed"
	}
	return object{
		"number": p.Number, "html_url": fmt.Sprintf("%s/pull/%d", r.webURL(), p.Number), "state": state, "title": p.Title, "draft": p.Draft,
		"head": object{"ref": p.Branch, "sha": r.commitOf(p), "repo": g.repository(r)}, "base": object{"ref": p.Base, "repo": g.repository(r)},
		"user": g.user(Bot),
	}
}

func (gitHub) permission(c *call) (int, any) {
	if slices.ContainsFunc(c.repository.writers, func(u User) bool { return u.Name == c.PathValue("user") }) {
		return http.StatusOK, object{"permission": "write", "role_name": "write"}
	}
	return http.StatusOK, object{"permission": "read", "role_name": "triage"}
}

func (g gitHub) listIssues(c *call) (int, any) {
	issues := each(c.labelledIssues(), func(i *issue) object { return g.issue(c.repository, i) })
	// GitHub lists pull requests as issues too. This one stands for them.
	labels := []object{g.label(c.URL.Query().Get("labels"))}
	return c.page(append(issues, object{"number": 999, "labels": labels, "pull_request": object{"html_url": c.repository.webURL()}}))
}

func (g gitHub) listEvents(c *call) (int, any) {
	events := each(c.issue.changes, func(change labelChange) object {
		event := "unlabeled"
		if change.added {
			event = "labeled"
		}
		return object{"event": event, "label": g.label(change.label), "actor": g.user(change.by), "created_at": timestamp(change.at)}
	})
	for n, v := range c.issue.versions[1:] {
		if from := c.issue.versions[n].title; from != v.title {
			rename := object{"from": from, "to": v.title}
			events = append(events, object{"event": "renamed", "rename": rename, "actor": g.user(v.by), "created_at": timestamp(v.at)})
		}
	}
	slices.SortStableFunc(events, func(a, b object) int { return cmp.Compare(a["created_at"].(string), b["created_at"].(string)) })
	return c.page(events)
}

// listEdits answers the one query of GraphQL that nightherd makes. The edits are newest first, and include
// the original once there has been one.
func (gitHub) listEdits(m *model, c *call) (int, any) {
	variables := c.body["variables"].(object)
	i := m.repositories[fmt.Sprint(variables["owner"], "/", variables["name"])].issue(int(variables["number"].(float64)))
	versions := slices.CompactFunc(slices.Clone(i.versions), func(a, b version) bool { return a.body == b.body })
	if len(versions) == 1 {
		versions = nil
	}
	slices.Reverse(versions)
	nodes := each(versions, func(v version) object { return object{"editedAt": timestamp(v.at), "deletedAt": nil, "diff": v.body} })
	edits := object{"totalCount": len(nodes), "nodes": nodes}
	return http.StatusOK, object{"data": object{"repository": object{"issue": object{"userContentEdits": edits}}}}
}

func (g gitHub) createComment(c *call) (int, any) {
	return http.StatusCreated, g.comment(c.repository.addComment(c.issue, Bot, c.text("body")))
}

func (g gitHub) listPulls(c *call) (int, any) {
	_, branch, _ := strings.Cut(c.URL.Query().Get("head"), ":")
	return c.page(each(c.pullsFrom(branch), func(p *pull) object { return g.pull(c.repository, p) }))
}

func (g gitHub) createPull(c *call) (int, any) {
	request := PullRequest{Title: c.text("title"), Body: c.text("body"), Branch: c.text("head"), Base: c.text("base")}
	request.Draft = c.body["draft"] == true
	p := c.repository.addPull(request)
	if p == nil {
		problems := []object{{"resource": "PullRequest", "field": "head", "code": "invalid"}}
		return http.StatusUnprocessableEntity, object{"message": "Validation Failed", "errors": problems}
	}
	return http.StatusCreated, g.pull(c.repository, p)
}
