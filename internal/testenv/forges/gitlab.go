package forges

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// StartGitLab starts a stand-in for GitLab, with its files in dir. Its repositories are in a subgroup.
func StartGitLab(dir string) *Server {
	s := &Server{Name: "gitlab", credentialType: "gitlabApi", issuePath: "-/issues", owner: "group/subgroup"}
	return startStandIn(dir, s, gitLab{}, gitLab{}.addRoutes)
}

// gitLab puts the model into GitLab's terms.
type gitLab struct{}

func (g gitLab) addRoutes(m *model, mux *http.ServeMux) {
	rest := api{
		root:           "/api/v4",
		repositoryPath: func(r *http.Request) string { return r.PathValue("project") },
		unauthorized:   object{"message": "401 Unauthorized"},
		forbidden: object{
			"error": "insufficient_scope", "error_description": "The request requires higher privileges than provided by the access token.",
		},
		notFound: object{"message": "404 Not found"},
		moved: func(*call) (int, any) {
			return http.StatusMethodNotAllowed, object{"message": "Non GET methods are not allowed for moved projects"}
		},
	}
	routes := map[string]handler{
		"GET ":                    g.getProject,
		"GET /members/all/{user}": g.getMember,
		"GET /issues":             g.listIssues,
		"GET /issues/{issue}":     func(c *call) (int, any) { return http.StatusOK, g.issue(c.repository, c.issue) },
		"GET /issues/{issue}/resource_label_events": g.listLabelEvents,
		"GET /issues/{issue}/notes":                 g.listNotes,
		"POST /issues/{issue}/notes":                g.createNote,
		"GET /merge_requests":                       g.listMergeRequests,
		"POST /merge_requests":                      g.createMergeRequest,
	}
	maps.Copy(routes, g.pullRoutes())
	for pattern, h := range routes {
		m.route(mux, rest, strings.Replace(pattern, " ", " /projects/{project}", 1), h)
	}
}

func (gitLab) user(u User) object { return object{"id": u.ID, "username": u.Name} }

func (gitLab) issueURL(r *repository, i *issue) string {
	return fmt.Sprintf("%s/-/issues/%d", r.webURL(), i.number)
}

func (g gitLab) issue(r *repository, i *issue) object {
	return object{
		"iid": i.number, "web_url": g.issueURL(r, i), "state": "opened", "author": g.user(i.author), "title": i.latest().title,
		"description": i.latest().body, "labels": append([]string{}, i.labels...), "updated_at": timestamp(i.updated),
	}
}

func (g gitLab) note(c comment) object {
	return object{"id": c.id, "body": c.body, "author": g.user(c.by), "system": false, "created_at": timestamp(c.at)}
}

func (g gitLab) mergeRequest(r *repository, p *pull) object {
	state := "opened"
	if p.closed {
		state = "closed"
	}
	if p.merged {
		state = "merged"
	}
	return object{
		"iid": p.Number, "web_url": fmt.Sprintf("%s/-/merge_requests/%d", r.webURL(), p.Number), "state": state, "draft": p.Draft,
		"source_branch": p.Branch, "target_branch": p.Base, "sha": r.commitOf(p), "source_project_id": r.id, "target_project_id": r.id,
		"author": g.user(Bot),
	}
}

func (gitLab) getProject(c *call) (int, any) {
	return http.StatusOK, object{
		"id": c.repository.id, "path_with_namespace": c.repository.path, "default_branch": "main", "archived": false,
		"merge_requests_access_level": "enabled",
	}
}

func (gitLab) getMember(c *call) (int, any) {
	const reporter, developer = 20, 30
	id, _ := strconv.Atoi(c.PathValue("user"))
	switch {
	case slices.ContainsFunc(c.repository.writers, func(u User) bool { return u.ID == id }):
		return http.StatusOK, object{"id": id, "access_level": developer}
	case id == Helper.ID:
		return http.StatusOK, object{"id": id, "access_level": reporter}
	}
	return http.StatusNotFound, object{"message": "404 Not found"}
}

func (g gitLab) listIssues(c *call) (int, any) {
	return c.page(each(c.labelledIssues(), func(i *issue) object { return g.issue(c.repository, i) }))
}

func (g gitLab) listLabelEvents(c *call) (int, any) {
	return c.page(each(c.issue.changes, func(change labelChange) object {
		action := "remove"
		if change.added {
			action = "add"
		}
		return object{"action": action, "label": object{"name": change.label}, "user": g.user(change.by), "created_at": timestamp(change.at)}
	}))
}

// listNotes gives the comments, and GitLab's own notes of edits.
func (g gitLab) listNotes(c *call) (int, any) {
	notes := each(c.issue.comments, g.note)
	addSystemNote := func(v version, text string) {
		note := g.note(comment{id: len(notes), body: text, by: v.by, at: v.at})
		note["system"] = true
		notes = append(notes, note)
	}
	for n, v := range c.issue.versions[1:] {
		before := c.issue.versions[n]
		if before.title != v.title {
			addSystemNote(v, fmt.Sprintf("changed title from **%s** to **%s**", before.title, v.title))
		}
		switch {
		case strings.Count(before.body, "[x]") < strings.Count(v.body, "[x]"):
			addSystemNote(v, "marked the checklist item **…** as completed")
		case before.body != v.body:
			addSystemNote(v, "changed the description")
		}
	}
	return c.page(notes)
}

func (g gitLab) createNote(c *call) (int, any) {
	return http.StatusCreated, g.note(c.repository.addComment(c.issue, Bot, c.text("body")))
}

func (g gitLab) listMergeRequests(c *call) (int, any) {
	return c.page(each(c.pullsFrom(c.URL.Query().Get("source_branch")), func(p *pull) object { return g.mergeRequest(c.repository, p) }))
}

func (g gitLab) createMergeRequest(c *call) (int, any) {
	request := PullRequest{Body: c.text("description"), Branch: c.text("source_branch"), Base: c.text("target_branch")}
	request.Title, request.Draft = strings.CutPrefix(c.text("title"), "Draft: ")
	p := c.repository.addPull(request)
	if p == nil {
		return http.StatusUnprocessableEntity, object{"message": []string{"You can't use same project/branch for source and target"}}
	}
	return http.StatusCreated, g.mergeRequest(c.repository, p)
}
