package e2e

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
)

// queueOf returns a workflow that runs one step for each request to its webhook, one at a time.
func queueOf(path, agentStep string) string {
	webhook := step("webhook", object{"httpMethod": "POST", "path": path})
	settings := `{"concurrency": {"limit": 1}, "errorWorkflow": "alert"}`
	return `{"name": "` + path + `", "settings": ` + settings + `, "nodes": [` + webhook + `, ` + agentStep + `]}`
}

// countAlerts writes the error workflow of [queueOf], and returns the messages that it has sent so far.
func countAlerts(h *testenv.Host) func() []string {
	receiver := &scripted.Model{} // it records whatever it is sent
	request := step("httpRequest", object{
		"method": "POST", "url": h.Serve(receiver), "sendBody": true, "contentType": "raw", "rawContentType": "text/plain",
		"body": "={{ $json.execution.error.message }}",
	}, "onError", "continueRegularOutput")
	h.Write("flows/alert.json", `{"id": "alert", "nodes": [`+step("errorTrigger", object{})+`, `+request+`]}`)
	return func() (messages []string) {
		for _, r := range receiver.Requests() {
			messages = append(messages, r.Body)
		}
		return messages
	}
}

func TestARefusedKeyHoldsItsStepsThroughARestartUntilANewOneIsStored(t *testing.T) {
	a := newAgent(t, "claudeCode", &scripted.Model{Answer: "Done."})
	var refused atomic.Int64
	url := a.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Api-Key") == realKey {
			a.model.ServeHTTP(w, r)
			return
		}
		refused.Add(1)
		noCredit(a.typ).ServeHTTP(w, r)
	}))
	a.SetCredential("empty", "anthropicApi", map[string]string{"apiKey": "sk-test-an-empty-account", "url": url})
	emptyStep := step("claudeCode", object{"prompt": "Do it."}, "credentials", object{"anthropicApi": "empty"})
	a.Write("flows/held.json", queueOf("held", emptyStep))
	a.Write("flows/other.json", queueOf("other", a.step(nil)))
	alerts := countAlerts(a.Host)

	server := a.StartServer("--workflows", "flows")
	var ids []string
	for range 3 {
		ids = append(ids, server.Send(http.MethodPost, "/webhook/held", "{}").Want(http.StatusOK).Execution())
	}
	for _, id := range ids {
		wantText(t, server.AwaitStatus(id, "waiting")["detail"], `waiting for the credential "empty" to work again`, "Add credit")
	}
	if refused.Load() != 1 {
		t.Errorf("the vendor refused %d calls for three executions", refused.Load())
	}
	wantText(t, a.Nightherd("executions", "list").WantCode(0).Stdout, `waiting for the credential "empty"`)
	visit(server, server.Token).get("/ui/").Want(http.StatusOK, "to work again")
	server.AwaitStatus(server.Send(http.MethodPost, "/webhook/other", "{}").Execution(), "success")
	a.Run(emptyStep).WantCode(1, "Add credit")

	server.Kill()
	server = a.StartServer("--workflows", "flows")
	server.AwaitLog("steps are held until a login or key works again")
	a.SetCredential("empty", "anthropicApi", map[string]string{"apiKey": realKey, "url": url})
	for _, id := range ids {
		server.AwaitStatus(id, "success")
	}
	if got := alerts(); len(got) != 1 || !strings.Contains(got[0], "Steps are on hold") {
		t.Errorf("the error workflow sent %q", got)
	}
}

func TestAnExpiredLoginHoldsItsStepsUntilAPersonSignsIn(t *testing.T) {
	a := newAgent(t, "codex", &scripted.Model{Answer: "Done."})
	a.Env = append(a.Env, "OPENAI_BASE_URL="+a.Serve(a.model)+"/v1")
	a.Write(a.Home+"/.codex/auth.json", `{"OPENAI_API_KEY": "sk-test-a-revoked-key"}`)
	a.Write("flows/held.json", queueOf("held", step("codex", object{"prompt": "Do it."})))
	a.Write("flows/impatient.json", queueOf("impatient", step("codex", object{"prompt": "Do it.", "limit_wait_seconds": 0})))
	countAlerts(a.Host)

	server := a.StartServer("--workflows", "flows")
	id := server.Send(http.MethodPost, "/webhook/held", "{}").Execution()
	wantText(t, server.AwaitStatus(id, "waiting")["detail"], "waiting for Codex's login", "codex login")
	server.AwaitStatus(server.Send(http.MethodPost, "/webhook/impatient", "{}").Execution(), "error")

	a.Write(a.Home+"/.codex/auth.json", `{"OPENAI_API_KEY": "`+realKey+`"}`)
	server.AwaitStatus(id, "success")
}
