package n8n

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// cannedAPI takes n8n's place. It checks this package's own logic; `make check-n8n` checks the
// package against the real n8n.
type cannedAPI struct {
	// answers holds the bodies to answer with, in order, by path. Any other request gets a 404.
	answers map[string][]string
	// received holds the body of the last request, by path.
	received map[string]string
}

func (api *cannedAPI) RoundTrip(r *http.Request) (*http.Response, error) {
	path := r.URL.Path
	if r.Body != nil {
		body, _ := io.ReadAll(r.Body)
		api.received[path] = string(body)
	}
	w := httptest.NewRecorder()
	if len(api.answers[path]) == 0 {
		http.NotFound(w, r)
		return w.Result(), nil
	}
	fmt.Fprint(w, api.answers[path][0])
	api.answers[path] = api.answers[path][1:]
	return w.Result(), nil
}

func newCannedServer(answers map[string][]string) (*Server, *cannedAPI) {
	api := &cannedAPI{answers: answers, received: map[string]string{}}
	return &Server{client: http.Client{Transport: api}, credentialIDs: map[string]string{}}, api
}

func parse(t *testing.T, text string) *value.Object {
	t.Helper()
	parsed, err := value.AsObject(text)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestExecuteStartsAtTheManualTriggerAndWaitsForTheEnd(t *testing.T) {
	const nodes = `[{"name": "Log in", "credentials": {"ssh": {}}}, {"name": "Start", "type": "n8n-nodes-base.manualTrigger"}]`
	// The stored data is flat, and has a cycle.
	const flat = `[{"resultData": "1"}, {"lastNodeExecuted": "2", "root": "0"}, "Log in"]`
	synctest.Test(t, func(t *testing.T) {
		server, api := newCannedServer(map[string][]string{
			"/rest/credentials":      {`{"data": {"id": "c1"}}`},
			"/rest/workflows":        {`{"data": {"id": "w1", "nodes": ` + nodes + `}}`},
			"/rest/workflows/w1/run": {`{"data": {"executionId": "e1"}}`},
			"/rest/executions/e1": {
				`{"data": {"status": "new"}}`,
				`{"data": {"status": "running"}}`,
				`{"data": {"status": "success", "data": ` + value.JSON(flat) + `}}`,
			},
		})
		if err := server.AddCredentials(t.Context(), map[string]map[string]string{"ssh": {"port": "22"}}); err != nil {
			t.Fatal(err)
		}
		e, err := server.Execute(t.Context(), parse(t, `{"nodes": `+nodes+`}`))
		if err != nil {
			t.Fatal(err)
		}
		if last := get(e.Result, "root", "resultData", "lastNodeExecuted"); e.Status != "success" || last != "Log in" {
			t.Errorf("got the status %v and the last node %v", e.Status, last)
		}
		for path, want := range map[string]string{
			"/rest/credentials":      `"data":{"port":22}`,
			"/rest/workflows":        `"credentials":{"ssh":{"id":"c1","name":"ssh"}}`,
			"/rest/workflows/w1/run": `{"triggerToStartFrom":{"name":"Start"}}`,
		} {
			if got := api.received[path]; !strings.Contains(got, want) {
				t.Errorf("%s received %s, want %s", path, got, want)
			}
		}
	})
}

func TestAFailedRequestEndsTheWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, _ := newCannedServer(nil)
		if _, err := server.Await(t.Context(), "e1"); err == nil || !strings.Contains(err.Error(), "404") {
			t.Errorf("got %v, want the status 404", err)
		}
	})
}

const resultData = `{"lastNodeExecuted": "A", "error": {"message": "It broke"}, "runData": {
	"A": [
		{"executionIndex": 0, "data": {"main": [null, [{"json": {"error": {"message": "m", "stack": "s", "timestamp": 1}}}]]}},
		{"executionIndex": 2}],
	"B": [{"executionIndex": 1, "data": {"main": [[{"json": {}, "binary": {
		"inline": {"data": "aGk=", "fileName": "a.txt", "fileType": "", "directory": "/d"},
		"stored": {"id": "f1"}}}]]}}]}}`

func TestFullHasOnlyWhatIsTheSameOnEveryRun(t *testing.T) {
	server, _ := newCannedServer(map[string][]string{"/rest/binary-data": {"hi"}})
	full, err := server.Full(t.Context(), &Execution{Status: "error", Result: parse(t, resultData)})
	if err != nil {
		t.Fatal(err)
	}
	want := parse(t, fmt.Sprintf(`{
		"status": "error",
		"nodes": {"A": [[[], [{"error": {"message": "m"}}]], []], "B": [[[{}]]]},
		"binary": [
			{"node": "B", "run": 0, "output": 0, "item": 0, "field": "inline", "fileName": "a.txt", "id": "%[1]x"},
			{"node": "B", "run": 0, "output": 0, "item": 0, "field": "stored", "id": "%[1]x"}]}`, sha256.Sum256([]byte("hi"))))
	if value.JSON(full) != value.JSON(want) {
		t.Errorf("\n got %s\nwant %s", value.JSON(full), value.JSON(want))
	}
}

func TestDetailListsTheRunsInTheirOrder(t *testing.T) {
	e := &Execution{Result: parse(t, resultData)}
	if got, want := value.JSON(e.Detail()), `{"lastNode":"A","order":["A","B","A"],"error":"It broke"}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
