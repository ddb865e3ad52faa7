package web_test

import (
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/server/servertest"
)

func startAsRoot(t *testing.T) visitor {
	t.Helper()
	return startSite(t).signIn(servertest.RootToken)
}

func TestHomeSortsExecutionsByWhatTheyNeed(t *testing.T) {
	root := startAsRoot(t)
	root.get("/ui/").Want(200, "Nothing needs you", "Nothing is running")

	root.Put("asks", servertest.Ask)
	root.Put("fails", `nodes: [{type: stopAndError, parameters: {errorMessage: "<b>out of pears</b>"}}]`)
	root.Run("asks", "{}", execution.Waiting)
	root.Run("fails", "{}", execution.Error)
	charge := budget.Charge{ID: "1", USD: new(1.25), Day: root.Budget.Day(time.Now())}
	root.Must(root.Store.PutCharge(t.Context(), charge))
	// The execution that asks is listed with its question, and not again as being under way.
	root.get("/ui/").Want(200, "This needs you", "Ship it?", "&lt;b&gt;out of pears", "Nothing is running", `"large">$1.25`)
}

func TestTheListOfExecutionsIsFiltered(t *testing.T) {
	root := startAsRoot(t)
	root.Put("pass", servertest.PassOn)
	id := root.Run("pass", "{}", execution.Success)
	started := root.Await(id, execution.Success).Created
	day := root.Budget.Day(started)

	root.get("/ui/executions?workflow=pass&status=success&from="+day+"&to="+day).Want(200, id)
	dayBefore := root.Budget.Day(started.AddDate(0, 0, -1))
	dayAfter := root.Budget.Day(started.AddDate(0, 0, 1))
	for _, query := range []string{"workflow=other", "status=error", "from=" + dayAfter, "to=" + dayBefore, "before=" + id + "&to=" + day} {
		root.get("/ui/executions?"+query).Want(200, "None matches")
	}
	root.get("/ui/executions?to=tomorrow").Want(400, "To: expected a date")
}

func TestAnExecutionsPageOffersWhatItsStatusAllows(t *testing.T) {
	root := startAsRoot(t)
	root.Put("sleeps", `nodes: [{name: Sleep, type: wait, parameters: {amount: 3, unit: hours}}]`)
	id := root.Run("sleeps", "{}", execution.Waiting)
	page := "/ui/executions/" + id
	root.get(page).Want(200, "through the API", "goes on <time", `id="cancel"`).Without(`id="resume"`, `id="again"`)

	root.post(page+"/cancel", nil).Want(303).WantHeader("Location", page)
	root.get(page).Want(200, "Cancelled", `id="resume"`, `id="again"`).Without(`id="cancel"`)
	if again := root.post(page+"/again", nil).Want(303).Header.Get("Location"); again == page {
		t.Error("running again made no new execution")
	}
	root.post(page+"/explode", nil).Want(404)
}

func TestAnExecutionThatWaitsForAnAccountGivesUpAtItsWakeTime(t *testing.T) {
	root := startAsRoot(t)
	root.Put("sleeps", `nodes: [{name: Sleep, type: wait, parameters: {amount: 3, unit: hours}}]`)
	id := root.Run("sleeps", "{}", execution.Waiting)
	root.Must(root.Store.Write(t.Context(), func(tx store.Tx) error {
		_, err := tx.ExecContext(t.Context(), `UPDATE executions SET waiting_for = $1`, node.WaitForAccount)
		return err
	}))
	root.get("/ui/executions/"+id).Want(200, "gives up <time").Without("goes on")
}

func TestALocalExecutionCannotBeRunAgainFromThePage(t *testing.T) {
	root := startAsRoot(t)
	root.Put("pass", servertest.PassOn)
	page := "/ui/executions/" + root.Run("pass", "{}", execution.Success)
	root.get(page).Want(200, `id="again"`)
	root.Must(root.Store.Write(t.Context(), func(tx store.Tx) error {
		_, err := tx.ExecContext(t.Context(), `UPDATE executions SET origin = $1`, execution.FromCommandLine)
		return err
	}))
	root.get(page).Want(200, "from the command line").Without(`id="again"`)
	root.post(page+"/again", nil).Want(422, "local run")
}

func TestOnlyANodeThatStartsProcessesReportsOnASandbox(t *testing.T) {
	root := startAsRoot(t)
	// In these tests the set node stands for one that starts a process.
	root.Put("reports", `
nodes:
  - name: Process
    type: set
    parameters: {mode: raw, jsonOutput: '{"sandbox": {"level": "strict", "limits": {"memory": {"max": 2097152, "mechanism": "cgroup"}}}}'}
  - {name: Pass, type: noOp}`)
	page := "/ui/executions/" + root.Run("reports", `{"fruit": "pear"}`, execution.Success)
	root.get(page+"/steps/1").Want(200, "pear", "Enforced and used", "<dd>strict</dd>", "2 MiB, by cgroup", `rel="next"`)
	root.get(page+"/steps/2").Want(200, "strict", `rel="prev"`).Without("Enforced and used", "pear")
	root.get(page + "/steps/3").Want(404)
}

func TestEventsComeAsJSONFromANumberOn(t *testing.T) {
	root := startAsRoot(t)
	root.Put("pass", servertest.PassOn)
	path := "/ui/executions/" + root.Run("pass", "{}", execution.Success) + "/events"
	var answer struct {
		Status string
		Pages  []struct {
			Last   json.Number
			Events []execution.Event
		}
	}
	root.Must(json.Unmarshal([]byte(root.get(path).Want(200, `"node":"Pass"`).Body), &answer))
	last := answer.Pages[len(answer.Pages)-1].Last
	root.get(path+"?after="+last.String()).Want(200, `{"status":"success","pages":[]}`)
}

func TestOnlyAPictureIsShownInTheBrowser(t *testing.T) {
	root := startAsRoot(t)
	root.Put("pass", servertest.PassOn)
	id := root.Run("pass", "{}", execution.Success)
	root.Must(os.MkdirAll(root.Dir.Execution(id), 0o700))
	for _, file := range []struct{ name, content, mediaType, disposition string }{
		{"shot.html", "\x89PNG\r\n\x1a\n", "image/png", ""},
		{"page.png", "<html><script></script>", "application/octet-stream", "attachment; filename=page.png"},
		{"empty", "", "application/octet-stream", "attachment; filename=empty"},
	} {
		root.Must(os.WriteFile(filepath.Join(root.Dir.Execution(id), file.name), []byte(file.content), 0o600))
		response := root.get("/ui/executions/"+id+"/file?name="+file.name).Want(200, file.content)
		response.WantHeader("Content-Type", file.mediaType).WantHeader("Content-Disposition", file.disposition)
	}
}

func TestAPatchInAQuestionIsShownAsADiffAndAsText(t *testing.T) {
	root := startAsRoot(t)
	root.Put("asks", `nodes: [{type: approval, parameters: {details: "Look:\ndiff --git a/f b/f\nindex hidden\n@@ -0,0 +1 @@\n+<new>\n"}}]`)
	// The input looks like a verify node's item, but no verify node has given it.
	id := root.Run("asks", `{"change": {"diff": ""}, "after": {"passed": true}}`, execution.Waiting)
	review := root.get("/ui/executions/" + id + "/review")
	review.Want(200, `<p class="add" data-n="1">&lt;new&gt;</p>`, "index hidden").Without("Passed", "Send back")
}

func TestOnlySendingBackKeepsTheCommentOfARejectionThatCanLoop(t *testing.T) {
	root := startAsRoot(t)
	root.Put("asks", `
nodes:
  - {name: Start, type: manualTrigger}
  - {name: Ask, type: approval}
  - {name: Retry, type: filter, parameters: {conditions: {conditions: [{leftValue: false, operator: {type: boolean, operation: "true"}}]}}}
connections:
  Start: {main: [[{node: Ask}]]}
  Ask: {main: [[], [{node: Retry}]]}
  Retry: {main: [[{node: Ask}]]}`)
	for choice, wantComment := range map[string]string{"send-back": "Try\nagain.", "reject": ""} {
		id := root.Run("asks", "{}", execution.Waiting)
		page := "/ui/executions/" + id
		approval := root.Await(id, execution.Waiting).Approvals[0].ID
		root.get(page+"/review").Want(200, "Send back", approval)
		decide := func(choice, comment string) *servertest.Response {
			return root.post(page+"/decide", url.Values{"approval": {approval}, "choice": {choice}, "comment": {comment}})
		}
		decide("send-back", " ").Want(422, "what the agent is to do")
		decide("maybe", "").Want(422)
		decide(choice, "Try\r\nagain.").Want(303)
		decide("approve", "").Want(409)

		approvals, err := root.Executions.ApprovalsOf(t.Context(), id)
		root.Must(err)
		if got := approvals[0].Decision; got.Approved || got.Comment != wantComment || got.By != "root" {
			t.Errorf("%s: the decision is %+v, want a rejection with the comment %q", choice, got, wantComment)
		}
	}
}

func TestAnImportedWorkflowIsOffUntilItIsSwitchedOn(t *testing.T) {
	root := startAsRoot(t)
	root.get("/ui/import?shipped=fix").Want(200, "name: fix")
	root.post("/ui/import", url.Values{"text": {"nodes: ["}}).Want(422, "nodes: [</textarea>")
	root.post("/ui/import", url.Values{"text": {`nodes: [{name: Odd, type: noSuchType}]`}}).Want(422, `id="findings"`, `class="node bad"`)

	form := url.Values{"text": {"name: Orders\n" + servertest.Webhook("orders")}}
	root.post("/ui/import", form).Want(303).WantHeader("Location", "/ui/workflows/orders")
	root.get("/ui/workflows").Want(200, "Inactive", "POST /webhook/orders")
	root.post("/ui/workflows/orders/switch", url.Values{"active": {"true"}}).Want(303)

	root.post("/ui/import", form).Want(409)
	form.Set("replace", "another")
	root.post("/ui/import", form).Want(409, "“Orders” has the id orders")
	form.Set("replace", "orders")
	root.post("/ui/import", form).Want(303)
	root.get("/ui/workflows/orders").Want(200, "Switch its triggers off", "the way that untrusted data may take")
}

func TestARunFormThatFailsKeepsWhatWasTyped(t *testing.T) {
	root := startAsRoot(t)
	root.Put("pass", servertest.PassOn)
	root.post("/ui/workflows/pass/run", url.Values{"input": {"[unclosed"}}).Want(422, "Input: ", ">[unclosed</textarea>")
	root.post("/ui/workflows/pass/run", url.Values{"input": {"just text"}}).Want(422, "list of objects", ">just text</textarea>")
	page := root.post("/ui/workflows/pass/run", url.Values{"input": {"fruit: pear"}}).Want(303).Header.Get("Location")
	root.Await(strings.TrimPrefix(page, "/ui/executions/"), execution.Success)
	root.get(page+"/steps/1").Want(200, "pear")
}

func TestACredentialsFieldsAreNeverShown(t *testing.T) {
	const token = "correct-horse-battery-staple"
	root := startAsRoot(t)
	form := url.Values{"type": {"httpBearerAuth"}, "field.token": {token}}
	root.post("/ui/credentials", form).Want(422, `name="field.token"`).Without(token)
	form.Set("name", "shop")
	root.post("/ui/credentials", form).Want(303)
	root.get("/ui/credentials?type=httpBearerAuth&name=shop").Want(200, "<b>shop</b>").Without(token)
	root.post("/ui/credentials/delete", url.Values{"name": {"shop"}}).Want(303)
	root.post("/ui/credentials/delete", url.Values{"name": {"shop"}}).Want(404)
}

func TestTheDoctorRunsOnlyWhenAsked(t *testing.T) {
	root := startAsRoot(t)
	root.get("/ui/doctor").Want(200).Without("It is missing.")
	root.post("/ui/doctor", nil).Want(303)
	root.get("/ui/doctor").Want(200, "Failed", "It is missing.", "To fix: install it")
}

func TestTheWorkersPageListsThisServer(t *testing.T) {
	startAsRoot(t).get("/ui/workers").Want(200, "<b>barn</b>", "Idle")
}

func TestHomeOpensEvenIfAWorkflowOnlyHasTheNameOfTheNight(t *testing.T) {
	root := startAsRoot(t)
	root.Put("night", servertest.PassOn)
	root.Run("night", "{}", execution.Success)
	root.get("/ui/").Want(200, "Nothing needs you")
	root.Run("night", "tasks: many", execution.Success)
	root.get("/ui/").Want(200, "The last night cannot be shown", `id="done"`)
}

func TestSleepersHideNoExecutionThatIsOverdue(t *testing.T) {
	root := startAsRoot(t)
	root.Put("sleeps", `nodes: [{name: Sleep, type: wait, parameters: {amount: 3, unit: hours}}]`)
	var last string
	for range 4 {
		last = root.Run("sleeps", "{}", execution.Waiting)
	}
	root.get("/ui/").Want(200, "Nothing needs you", "1 more of sleeps")
	// No server here wakes an execution of another machine.
	_, err := root.Store.DB().ExecContext(t.Context(), `UPDATE executions SET wake_at = 1, host = 'elsewhere' WHERE id = $1`, last)
	root.Must(err)
	root.get("/ui/").Want(200, "This needs you", `id="stuck"`, last).Without("more of sleeps")
}
