package web_test

import (
	"net/url"
	"regexp"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/server/auth"
	"github.com/nightherd-dev/nightherd/internal/server/servertest"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
)

func revisionIn(response *servertest.Response) string {
	return regexp.MustCompile(`name="revision" value="(.*?)"`).FindStringSubmatch(response.Body)[1]
}

func TestAnEditDoesNotSilentlyReplaceAnother(t *testing.T) {
	const path = "/ui/workflows/asks/text"
	root := startAsRoot(t)
	root.Put("asks", servertest.Ask)
	form := url.Values{"text": {"# Mine\n" + servertest.PassOn}, "revision": {revisionIn(root.get(path).Want(200, "Ship it?"))}}
	root.Put("asks", servertest.Webhook("theirs"))

	refused := root.post(path, form).Want(409, "has changed or deleted it meanwhile", "# Mine")
	root.get(path).Want(200, "theirs")
	form.Set("revision", revisionIn(refused))
	root.post(path, form).Want(303)
	root.get(path).Want(200, "# Mine")
}

func TestASecretInAWorkflowIsNeitherShownNorSavedAsItsMask(t *testing.T) {
	const token, path = "correct-horse-battery-staple", "/ui/workflows/leaky/text"
	root := startAsRoot(t)
	root.post("/ui/credentials", url.Values{"name": {"shop"}, "type": {"httpBearerAuth"}, "field.token": {token}}).Want(303)
	root.post("/ui/import", url.Values{"id": {"leaky"}, "text": {"steps: [{set: {key: " + token + "}}]"}}).Want(303)
	root.get(path).Want(200, "[redacted]").Without(token)
	root.post(path, url.Values{"text": {`steps: [{set: {key: "[redacted]"}}]`}}).Want(422, "type that in again")

	source, err := root.Store.WorkflowSource(t.Context(), "leaky")
	root.Must(err)
	if source == "" || regexp.MustCompile(token).MatchString(source) {
		t.Errorf("the text is stored as %q", source)
	}
}

func TestAFileIsReadButNeitherEditedNorDeleted(t *testing.T) {
	root := startAsRoot(t)
	root.WriteFile("filed.yaml", "# On the disk\n"+servertest.PassOn)
	for range 2 { // A folder is read once it has settled.
		root.Must(root.Registry.Refresh(t.Context()))
	}
	root.get("/ui/workflows/filed/text").Want(200, "# On the disk", " readonly").Without(`id="save"`)
	root.post("/ui/workflows/filed/text", url.Values{"text": {servertest.Ask}}).Want(409)
	root.post("/ui/workflows/filed/delete", nil).Want(409)
	imported := root.post("/ui/import", url.Values{"id": {"filed"}, "text": {servertest.Ask}})
	imported.Want(409, "give this one another id").Without(`id="replace"`)
}

func TestEditingDismissingAndFollowingUpKeepToTheRoles(t *testing.T) {
	s := startSite(t)
	s.Put("fails", `nodes: [{type: stopAndError, parameters: {errorMessage: out of pears}}]`)
	id := s.Run("fails", "{}", execution.Error)
	page := "/ui/executions/" + id
	viewer, operator := s.signIn(s.Token("viv", auth.Viewer)), s.signIn(s.Token("otto", auth.Operator))
	author := s.signIn(s.Token("ada", auth.Author))

	everything := url.Values{"workflow": {"fails"}, "until": {"9999999999999"}, "comment": {"More."}, "text": {servertest.Ask}}
	for _, path := range []string{
		page + "/dismiss", page + "/follow-up", page + "/pull-request",
		"/ui/dismiss/tick", "/ui/workflows/fails/text", "/ui/workflows/fails/delete",
	} {
		viewer.post(path, everything).Want(403)
		author.post(path, everything).Want(404)
	}
	author.post("/ui/dismiss/failures", everything).Want(303)
	author.get("/ui/executions/" + execution.ShortID(id)).Want(404)
	viewer.get("/ui/").Want(200, "out of pears").Without("Dismiss")
	viewer.get("/ui/workflows/fails/text").Want(403)

	operator.get("/ui/workflows/fails/text").Want(200, " readonly")
	operator.post("/ui/workflows/fails/delete", nil).Want(403)
	operator.post(page+"/follow-up", everything).Want(422, "lacks the input task")
	operator.post(page+"/pull-request", nil).Want(409)
	operator.post("/ui/dismiss/failures", url.Values{"workflow": {"fails"}, "until": {"1"}}).Want(303)
	operator.get("/ui/").Want(200, "out of pears")
}

func TestOnlyAnAdminChoosesTheKeyAndRunningAgainKeepsIt(t *testing.T) {
	root := startAsRoot(t)
	root.post("/ui/credentials", url.Values{"name": {"work"}, "type": {"anthropicApi"}, "field.apiKey": {"sk-of-these-tests"}}).Want(303)
	root.Put("paid", `nodes: [{type: stopAndError, parameters: {errorMessage: stop}}, {type: claudeCode, parameters: {prompt: x}}]`)
	operator := root.signIn(root.Token("otto", auth.Operator))
	root.get("/ui/workflows/paid").Want(200, `name="key.anthropicApi"`)
	operator.get("/ui/workflows/paid").Want(200).Without("key.anthropicApi")

	wantKey := func(started *servertest.Response, want bool) (page string) {
		t.Helper()
		page = started.Want(303).Header.Get("Location")
		e, err := root.Executions.Get(t.Context(), page[len("/ui/executions/"):])
		root.Must(err)
		document, err := root.Executions.Document(t.Context(), e)
		root.Must(err)
		if got := shipped.ReadSettings(document).Credentials["anthropicApi"] == "work"; got != want {
			t.Errorf("the execution has the key: %t, want %t", got, want)
		}
		return page
	}
	chosen := url.Values{"key.anthropicApi": {"work"}}
	wantKey(operator.post("/ui/workflows/paid/run", chosen), false)
	page := wantKey(root.post("/ui/workflows/paid/run", chosen), true)
	wantKey(root.post(page+"/again", nil), true)
}
