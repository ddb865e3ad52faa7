package forges

import (
	"net/http"
	"slices"
	"strings"
)

// event returns what the payloads of GitLab's webhooks have in common.
func (g gitLab) event(r *repository, kind string, by User, attributes object) object {
	project := object{"id": r.id, "path_with_namespace": r.path}
	return object{"object_kind": kind, "user": g.user(by), "project": project, "object_attributes": attributes}
}

func (g gitLab) hookedIssue(r *repository, i *issue) object {
	return object{
		"iid": i.number, "title": i.latest().title, "description": i.latest().body, "url": g.issueURL(r, i),
		"updated_at": i.updated.Format("2006-01-02 15:04:05 MST"),
	}
}

func (g gitLab) labelled(r *repository, i *issue, by User, label string) (string, object) {
	titled := func(name string) object { return object{"title": name} }
	before := slices.DeleteFunc(slices.Clone(i.labels), func(name string) bool { return name == label })
	attributes := g.hookedIssue(r, i)
	attributes["action"] = "update"
	payload := g.event(r, "issue", by, attributes)
	payload["labels"] = each(i.labels, titled)
	payload["changes"] = object{"labels": object{"previous": each(before, titled), "current": each(i.labels, titled)}}
	return "Issue Hook", payload
}

func (g gitLab) commented(r *repository, i *issue, c comment) (string, object) {
	payload := g.event(r, "note", c.by, object{"id": c.id, "note": c.body, "system": false, "action": "create"})
	payload["issue"] = g.hookedIssue(r, i)
	return "Note Hook", payload
}

func (g gitLab) failed(r *repository, ref, commit string) (string, object) {
	return "Pipeline Hook", g.event(r, "pipeline", Owner, object{
		"id": len(r.exchanges), "status": "failed", "ref": strings.SplitN(ref, "/", 3)[2], "tag": strings.HasPrefix(ref, "refs/tags/"),
		"sha": commit, "url": r.url + "/the-run",
	})
}

func (gitLab) headers(event, _ string) http.Header {
	return http.Header{"X-Gitlab-Event": {event}, "X-Gitlab-Token": {WebhookSecret}}
}
