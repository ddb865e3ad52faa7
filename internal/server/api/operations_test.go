package api_test

import (
	"testing"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/server/auth"
	"github.com/nightherd-dev/nightherd/internal/server/servertest"
)

func TestAWorkflowIsAddedSwitchedAndDeleted(t *testing.T) {
	s := startServer(t)
	named := "name: New orders\n" + servertest.Webhook("orders")
	s.asRoot("POST /workflows?active=false", named).Want(201, `"id":"new-orders"`, `"state":"inactive"`)
	s.asRoot("POST /workflows", named).Want(409)
	s.asRoot("PUT /workflows/new-orders", "nodes: [").Want(422)
	s.send("POST", "/webhook/orders", "").Want(404)

	s.asRoot("POST /workflows/new-orders/activate", "").Want(200, `"state":"active"`, `"path":"/webhook/orders"`)
	s.send("POST", "/webhook/orders", "").Want(200)
	s.asRoot("POST /workflows/new-orders/deactivate", "").Want(200, `"state":"inactive"`)

	s.asRoot("DELETE /workflows/new-orders", "").Want(204)
	s.asRoot("GET /workflows/new-orders", "").Want(404)
}

func TestAViewerIsNotToldAWebhooksPath(t *testing.T) {
	s := startServer(t)
	s.Put("orders", servertest.Webhook("hard-to-guess"))
	viewer := s.Token("viv", auth.Viewer)
	operator := s.Token("otto", auth.Operator)
	for _, route := range []string{"GET /workflows", "GET /workflows/orders"} {
		s.call(viewer, route, "").Want(200, `"node":"Hook"`).Without("hard-to-guess")
		s.call(operator, route, "").Want(200, "hard-to-guess")
	}
}

func TestAnAuthorFindsNothingOutsideTheirNamespace(t *testing.T) {
	s := startServer(t)
	ada := s.Token("ada", auth.Author)
	bob := s.Token("bob", auth.Author)
	s.call(ada, "PUT /workflows/asks", servertest.Ask).Want(200, `"id":"ada~asks"`, `"restricted":true`)
	id := s.Run("ada~asks", "{}", execution.Waiting)

	for _, route := range []string{"GET /workflows", "GET /executions", "GET /executions?workflow=ada~asks", "GET /approvals"} {
		s.call(ada, route, "").Want(200, "ada~asks")
		s.call(bob, route, "").Want(200, "[]").Without("ada~asks")
	}
	for _, route := range []string{
		"GET /workflows/ada~asks",
		"POST /workflows/ada~asks/deactivate",
		"DELETE /workflows/ada~asks",
		"GET /executions/" + id,
		"GET /executions/" + id + "/events",
		"GET /executions/" + id + "/file?name=x",
		"POST /executions/" + id + "/cancel",
		"POST /executions/" + id + "/resume",
		"POST /approvals/" + id + "/approve",
	} {
		s.call(bob, route, "").Want(404)
	}
	s.call(bob, "PUT /workflows/ada~asks", servertest.PassOn).Want(404)
	s.call(bob, "POST /executions", `{"workflow": "ada~asks"}`).Want(404)
	s.call(ada, "POST /approvals/"+id+"/approve", "").Want(200, `"by":"ada"`)
}

func TestAStartWithAKeyThatHasComeBeforeIsAnswered200(t *testing.T) {
	s := startServer(t)
	s.Put("pass", servertest.PassOn)
	s.asRoot("POST /executions", `{"workflow": "pass"}`, "Idempotency-Key", "7").Want(201, `"origin":"api"`)
	s.asRoot("POST /executions", `{"workflow": "pass"}`, "Idempotency-Key", "7").Want(200)
	if got := s.CountExecutions(); got != 1 {
		t.Errorf("there are %d executions, want 1", got)
	}
}

func TestAWaitingExecutionSaysWhatItWaitsFor(t *testing.T) {
	s := startServer(t)
	s.Put("asks", servertest.Ask)
	s.Put("sleeps", `nodes: [{type: wait, parameters: {amount: 2, unit: hours}}]`)
	s.asRoot("GET /executions/"+s.Run("asks", "{}", execution.Waiting), "").Want(200, `"waitingFor":"approval"`)
	sleeping := s.Run("sleeps", "{}", execution.Waiting)
	s.asRoot("GET /executions/"+sleeping, "").Want(200, `"waitingFor":"time"`)
	s.asRoot("POST /executions/"+sleeping+"/cancel", "").Want(200, `"status":"cancelled"`).Without("waitingFor")
}

func TestEventsResumeAfterTheLastOneSeen(t *testing.T) {
	s := startServer(t)
	s.Put("pass", servertest.PassOn)
	route := "GET /executions/" + s.Run("pass", "{}", execution.Success) + "/events"
	s.asRoot(route, "").Want(200, "id: 1\n", "id: 2\n", "event: end").WantHeader("Content-Type", "text/event-stream")
	s.asRoot(route, "", "Last-Event-ID", "1").Want(200, "id: 2\n").Without("id: 1\n")
	s.asRoot(route+"?after=1", "").Want(200, "id: 2\n").Without("id: 1\n")
}

func TestACredentialsFieldsNeverComeBack(t *testing.T) {
	const token = "correct-horse-battery-staple"
	s := startServer(t)
	s.asRoot("PUT /credentials/shop", `{"type": "noSuchType", "fields": {}}`).Want(422, "noSuchType")
	s.asRoot("PUT /credentials/shop", `{"type": "httpBearerAuth", "fields": []}`).Want(422, "token")
	s.asRoot("PUT /credentials/shop", `{"type": "httpBearerAuth", "fields": {"token": "`+token+`"}}`).Want(204)
	s.asRoot("GET /credentials", "").Want(200, `"name":"shop"`).Without(token)
	s.asRoot("PUT /workflows/pasted", `nodes: [{type: approval, parameters: {message: `+token+`}}]`).Want(200, "document").Without(token)
	s.asRoot("DELETE /credentials/shop", "").Want(204)
	s.asRoot("DELETE /credentials/shop", "").Want(404)
}
