package forges

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
)

func (g gitHub) labelled(r *repository, i *issue, by User, label string) (string, object) {
	return "issues-labeled", object{
		"action": "labeled", "label": g.label(label), "issue": g.issue(r, i), "repository": g.repository(r), "sender": g.user(by),
	}
}

func (g gitHub) commented(r *repository, i *issue, c comment) (string, object) {
	return "issue-comment-created", object{
		"action": "created", "comment": g.comment(c), "issue": g.issue(r, i), "repository": g.repository(r), "sender": g.user(c.by),
	}
}

// failed gives a tag's name as the branch, as GitHub does.
func (g gitHub) failed(r *repository, ref, commit string) (string, object) {
	run := object{
		"id": len(r.exchanges), "conclusion": "failure", "head_branch": strings.SplitN(ref, "/", 3)[2], "head_sha": commit,
		"head_repository": object{"full_name": r.path}, "html_url": r.url + "/the-run",
	}
	return "workflow-run-completed", object{"action": "completed", "workflow_run": run, "repository": g.repository(r), "sender": g.user(Owner)}
}

// headers takes the name of an event as GitHub's description has it, which ends with the action.
func (gitHub) headers(event, body string) http.Header {
	mac := hmac.New(sha256.New, []byte(WebhookSecret))
	mac.Write([]byte(body))
	return http.Header{
		"X-Github-Event":      {strings.ReplaceAll(event[:strings.LastIndexByte(event, '-')], "-", "_")},
		"X-Github-Delivery":   {rand.Text()},
		"X-Hub-Signature-256": {fmt.Sprintf("sha256=%x", mac.Sum(nil))},
	}
}
