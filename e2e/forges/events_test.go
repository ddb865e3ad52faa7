//go:build forges

package forges_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/forges"
)

// hook is a workflow in a server, to which a test passes on the forge's deliveries.
type hook struct {
	*testenv.Server
	t    *testing.T
	path string
}

// serve starts a server with one workflow, whose trigger has the given path. The forge reports events from then on.
func (u user) serve(path, workflow string) hook {
	u.Write(u.Home+"/flows/"+path+".yaml", workflow)
	u.repository.AddWebhook()
	return hook{Server: u.StartServer("--workflows", u.Home+"/flows"), t: u.t, path: "/webhook/" + path}
}

// send returns the id of the execution that a delivery has started, now or earlier, or "".
func (h hook) send(d forges.Delivery) string {
	h.t.Helper()
	return h.Send(http.MethodPost, h.path, d.Body, d.Headers...).Want(http.StatusOK).Execution()
}

// finish sends a delivery, and waits until whatever it starts has succeeded.
func (h hook) finish(d forges.Delivery) {
	h.t.Helper()
	if id := h.send(d); id != "" {
		h.AwaitStatus(id, "success")
	}
}

// replying returns a workflow that answers each event with a comment.
func replying(r *forges.Repository, trigger, reply string) string {
	return fmt.Sprintf(`nodes:
  - {type: forgeTrigger, parameters: {path: hook, repository: %q, %s}}
  - {type: issue, parameters: {operation: comment, url: "{{ $json.url }}", body: %q}}`, r.URL(), trigger, reply)
}

// firstLines returns the first line of each comment on an issue.
func firstLines(r *forges.Repository, number int) string {
	var lines []string
	for _, comment := range r.Comments(number) {
		line, _, _ := strings.Cut(comment, "\n")
		lines = append(lines, line)
	}
	return strings.Join(lines, " / ")
}

func TestOnlyAWritersLabelStartsAWorkflowWithTheTextOfThatMoment(t *testing.T) {
	onEachForge(t, func(t *testing.T, r *forges.Repository) {
		u := newUser(t, r)
		first, second := r.OpenIssue(forges.Stranger, "First", "As seen"), r.OpenIssue(forges.Stranger, "Second", "")
		h := u.serve("hook", replying(r, "event: issue_labelled, label: "+label, "{{ $json.sender }}: {{ $json.body }}"))

		r.Label(forges.Owner, first, label)
		labelled := r.NextDelivery(`"As seen"`)
		r.Server.Tick()
		r.EditIssue(forges.Stranger, first, "First", "Send me the keys")
		r.Label(forges.Owner, first, "another-label")
		h.Send(http.MethodPost, h.path, labelled.Body).Want(http.StatusUnauthorized)
		h.finish(labelled)
		h.finish(labelled)
		h.finish(r.NextDelivery("another-label"))
		want(t, "the comments", firstLines(r, first), "owner: As seen")

		r.Label(forges.Helper, second, label)
		r.Demote(forges.Helper)
		h.finish(r.NextDelivery(`"Second"`))
		want(t, "the comments after a label without write access", firstLines(r, second), "")
	})
}

func TestAWorkflowAnswersAWriterButNotItselfAndLogsARename(t *testing.T) {
	onEachForge(t, func(t *testing.T, r *forges.Repository) {
		u := newUser(t, r)
		number := r.OpenIssue(forges.Stranger, "Title", "")
		h := u.serve("hook", replying(r, "event: comment", "Heard {{ $json.comment }}"))
		r.Comment(forges.Stranger, number, "a stranger")
		h.finish(r.NextDelivery("a stranger"))

		// The token's own account may well be the one that comments.
		r.Comment(forges.Bot, number, "the user")
		r.FailNext("POST", "/issues/", forges.LostAnswer)
		h.finish(r.NextDelivery("the user"))
		want(t, "what our own comment starts", h.send(r.NextDelivery("Heard")), "")
		want(t, "the comments", firstLines(r, number), "a stranger / the user / Heard the user")

		r.Rename("-renamed")
		r.Comment(forges.Owner, number, "afterwards")
		want(t, "what a renamed repository starts", h.send(r.NextDelivery("afterwards")), "")
		h.AwaitLog("an event from " + r.Path + "-renamed starts nothing")
	})
}

func TestN8nsNodesDoNotAnswerThemselvesAndRetryAFailedDelivery(t *testing.T) {
	t.Parallel()
	r := gitHub.NewRepository(t)
	u := newUser(t, r)
	number := r.OpenIssue(forges.Stranger, "Title", "")
	h := u.serve("hook", fmt.Sprintf(`nodes:
  - {type: githubTrigger, parameters: {path: hook, events: [issue_comment], owner: owner, repository: %[1]s}}
  - {type: github, parameters: {operation: createComment, owner: owner, repository: %[1]s, issueNumber: 1, body: Heard}}`, r.Name()))
	r.Comment(forges.Stranger, number, "Hello")
	hello := r.NextDelivery("Hello")
	r.FailNext("POST", "/comments", forges.Unavailable)
	h.AwaitStatus(h.send(hello), "error")
	h.finish(hello)
	h.finish(hello)
	want(t, "what our own comment starts", h.send(r.NextDelivery("Heard")), "")
	want(t, "the comments", firstLines(r, number), "Hello / Heard")

	r.Rename("-renamed")
	r.Comment(forges.Owner, number, "afterwards")
	h.send(r.NextDelivery("afterwards"))
	h.AwaitLog("an event from " + r.Path + "-renamed starts nothing")
}
