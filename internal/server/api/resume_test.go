package api_test

import (
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func TestARequestToTheResumeURLEndsAWait(t *testing.T) {
	s := startServer(t)
	s.Put("waits", afterWebhook("responseNode",
		`{type: respondToWebhook, parameters: {respondWith: text, responseBody: "={{ $execution.resumeUrl }}"}}, `+
			`{type: wait, parameters: {resume: webhook, httpMethod: POST, responseCode: 202, `+
			`options: {webhookSuffix: done, ignoreBots: true}}}`))
	started := s.send("POST", "/webhook/in", "").Want(200)
	id := executionOf(started)
	s.Await(id, execution.Waiting)
	path := strings.TrimPrefix(started.Body, "http://127.0.0.1:5757")

	s.send("POST", execution.ResumePrefix+id+"/done", "").Want(404)
	s.send("POST", strings.Replace(path, execution.ResumePrefix, execution.ResumePrefix+"AAAA", 1)+"/done", "").Want(404)
	s.send("POST", path, "").Want(404)
	s.send("GET", path+"/done", "").Want(404)
	s.send("POST", path+"/done", "", "User-Agent", "Slackbot-LinkExpanding").Want(403)
	s.send("POST", path+"/done&a=1?b=2", `{"fruit": "pear"}`, "Content-Type", "application/json").Want(202)

	items := value.JSON(s.Await(id, execution.Success).Items.Value)
	if !strings.Contains(items, `"query":{"a":"1","b":"2"},"body":{"fruit":"pear"}`) {
		t.Errorf("got %s", items)
	}
	s.send("POST", path+"/done", "").Want(409)
}

func TestTheRequestThatEndsAWaitIsUntrusted(t *testing.T) {
	s := startServer(t)
	const openFile = `{type: readWriteFile, parameters: {fileSelector: "={{ $json.query.file }}"}}`
	s.Put("waits", "nodes: [{type: manualTrigger}, {type: wait, parameters: {resume: webhook}}, "+openFile+"]")
	id := s.Run("waits", "{}", execution.Waiting)
	token, err := s.Store.ResumeToken(t.Context(), id)
	s.Must(err)
	s.send("GET", execution.ResumePrefix+token+"?file=a", "").Want(200)
	if report := s.Await(id, execution.Error); !strings.Contains(*report.Error, `the request to "wait"`) {
		t.Errorf("got %s", *report.Error)
	}
}

func TestAWaitForARequestMayHaveALimit(t *testing.T) {
	s := startServer(t)
	s.Put("waits", "nodes: [{type: manualTrigger}, {type: wait, parameters: {resume: webhook, limitWaitTime: true, resumeAmount: 0}}]")
	id := s.Run("waits", `{"a": 1}`, execution.Success)
	if items := value.JSON(s.Await(id, execution.Success).Items.Value); items != `[{"a":1}]` {
		t.Errorf("got %s", items)
	}
}
