package e2e

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

// tokenFor returns the header for a new token.
func tokenFor(h *testenv.Host, name, role string) []string {
	return []string{"Authorization", "Bearer " + strings.TrimSpace(h.Nightherd("tokens", "create", name, "--role", role).WantCode(0).Stdout)}
}

func startThere(s *testenv.Server, request string, headers ...string) string {
	var e struct{ ID string }
	s.API("POST", "/executions", request, headers...).Want(201).Decode(&e)
	return e.ID
}

func TestEveryOperationNeedsATokenOfARoleThatTheDocsName(t *testing.T) {
	h := newHost(t)
	s := h.StartServer()
	if info, err := os.Stat(h.State + "/token"); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the token's file: %v, %v", info, err)
	}
	s.Send("GET", "/healthz", "").Want(200)
	s.Send("GET", "/readyz", "").Want(200)
	for _, path := range []string{"/other", "/metrics", "/api/v1/openapi.json", "/webhook/../api/v1/workflows", "/webhook/%2e%2e/metrics"} {
		if r := s.Send("GET", path, ""); r.Status == 200 {
			t.Errorf("%s needs no token", path)
		}
	}
	var spec struct{ Paths map[string]object }
	s.API("GET", "/openapi.json", "").Want(200, `"openapi":"3.1`).Decode(&spec)
	spec.Paths["/metrics"] = object{"get": nil}
	page, tokens := h.Read(testenv.Root()+"/docs/api.md"), map[string][]string{}
	for _, role := range []string{"admin", "operator", "viewer", "author"} {
		tokens[role] = tokenFor(h, "an-"+role, role)
	}
	for path, methods := range spec.Paths {
		for method := range methods {
			method = strings.ToUpper(method)
			row := regexp.MustCompile("(?m)^\\|.*`" + regexp.QuoteMeta(method+" "+strings.TrimPrefix(path, "/api/v1")) + "`.*\\|(.*)\\|$").FindStringSubmatch(page)
			if row == nil {
				t.Errorf("%s %s is not in the docs", method, path)
				continue
			}
			path := regexp.MustCompile(`\{.*?\}`).ReplaceAllString(path, "x")
			s.Send(method, path, "").Want(401)
			s.Send(method, path, "", "Authorization", "Bearer nh_wrong").Want(401)
			for role, token := range tokens {
				allowed := role == "admin" || strings.Contains(row[1], role) || strings.Contains(row[1], "all")
				if r := s.Send(method, path, "", token...); (r.Status != 403) != allowed || r.Status == 401 || r.Status >= 500 {
					t.Errorf("%s %s as %s: %d %s", method, path, role, r.Status, r.Body)
				}
			}
		}
	}

	h.Nightherd("tokens", "create", "an-admin", "--role", "viewer").WantCode(1, "exists already")
	h.Nightherd("tokens", "revoke", "an-admin").WantCode(0)
	s.API("GET", "/workflows", "", tokens["admin"]...).Want(401)
	wantNoText(t, h.Read(h.State+"/nightherd.db")+h.Read(h.State+"/nightherd.db-wal")+s.Log(), tokens["viewer"][1][len("Bearer "):])

	h.Env = append(h.Env, "NIGHTHERD_TOKEN=from-the-environment")
	s = h.StartServer()
	s.API("GET", "/workflows", "").Want(401)
	s.API("GET", "/workflows", "", "Authorization", "Bearer from-the-environment").Want(200, "[]")
}

func TestWorkflowsFromTheAPIAreCheckedAndReachEveryServer(t *testing.T) {
	h := newHost(t)
	s, other := h.StartServer(), h.StartServer()
	greet := "name: Say hello\nnodes:\n- " + hookAt("greet", "responseMode", "responseNode") + "\n- " + replyText("hello")
	s.API("POST", "/workflows", greet, "Content-Type", "application/yaml").Want(201, `"id":"say-hello"`, `"path":"/webhook/greet"`)
	s.Send("POST", "/webhook/greet", "").Want(200, "hello")
	testenv.Await(t, "the other server", func() bool { return other.Send("POST", "/webhook/greet", "").Status == 200 })

	s.API("POST", "/workflows", greet).Want(409)
	s.API("PUT", "/workflows/rival", greet).Want(422, "is taken")
	s.API("PUT", "/workflows/say-hello", chain(step("noOpp", nil))).Want(422, "noOpp", "did you mean")
	s.API("PUT", "/workflows/say-hello", "{").Want(422, "invalid JSON")
	s.API("PUT", "/workflows/a%2Fb", passOn).Want(422, "letters")
	s.Send("POST", "/webhook/greet", "").Want(200, "hello")

	s.API("POST", "/workflows/say-hello/deactivate", "").Want(200, `"state":"inactive"`)
	s.Send("POST", "/webhook/greet", "").Want(404)
	s.API("POST", "/workflows/say-hello/activate", "").Want(200)
	s.API("PUT", "/workflows/part", chain(step("noOp", nil))).Want(200)
	s.API("PUT", "/workflows/whole", chain(step("executeWorkflow", object{"workflowId": "part"}))).Want(200)
	s.Kill()

	s = h.StartServer()
	s.Send("POST", "/webhook/greet", "").Want(200, "hello")
	const request = `{"workflow": "whole", "input": [{"z": 9007199254740993, "a": 1}]}`
	id := startThere(s, request, "Idempotency-Key", "k")
	s.API("POST", "/executions", request, "Idempotency-Key", "k").Want(200, id)
	s.AwaitStatus(id, "success")
	s.API("GET", "/executions/"+id, "").Want(200, `"items":[{"z":9007199254740993,"a":1}]`)
	s.API("POST", "/executions", `{"workflow": "whole", "input": 3}`).Want(422, "input")
	s.API("POST", "/executions", `{"workflow": "whole", "inptu": {}}`).Want(422, "inptu")
	s.API("DELETE", "/workflows/say-hello", "").Want(204)
	s.Send("POST", "/webhook/greet", "").Want(404)
	s.Send("GET", "/metrics", "", "Authorization", "Bearer "+s.Token).Want(200,
		`nightherd_workflows{state="active"} 2`, `nightherd_executions{status="error"} 0`, `nightherd_http_requests_total{route="/webhook/",code="404"} 1`, "process_resident_memory_bytes")
}

func TestAnAuthorIsRestrictedAndSeesOnlyTheirOwn(t *testing.T) {
	h := newHost(t)
	h.SetCredential("door", "httpHeaderAuth", map[string]string{"name": "X-Key", "value": "open-sesame-123"})
	s := serveFolder(h, map[string]string{"private": chain(step("approval", object{"message": "the operator's question"}))})
	ada, bob := tokenFor(h, "ada", "author"), tokenFor(h, "bob", "author")
	private := startThere(s, `{"workflow": "private"}`)
	s.AwaitStatus(private, "waiting")

	command := chain(step("executeCommand", object{"command": "true"}))
	s.API("PUT", "/workflows/shell", command).Want(200, `"restricted":false`)
	s.API("PUT", "/workflows/shell", command, ada...).Want(422, "restricted")
	s.API("PUT", "/workflows/ada~shell", command).Want(422, "restricted")
	s.API("PUT", "/workflows/borrow", chain(step("executeWorkflow", object{"workflowId": "shell"})), ada...).Want(422, "no workflow")

	s.API("PUT", "/workflows/fetch", chain(hookAt("fetch"))).Want(200)

	// What only shows when it runs is refused then.
	s.API("PUT", "/workflows/peek", chain(hookAt("peek", "authentication", "headerAuth")), ada...).Want(200, "every request will be refused")
	s.Send("POST", "/webhook/~ada/peek", "", "X-Key", "open-sesame-123").Want(500)
	s.API("PUT", "/workflows/env", chain(step("code", object{"jsCode": `return [{json: {v: globalThis["$e" + "nv"].PATH}}]`})), ada...).Want(200)
	wantText(t, s.AwaitStatus(startThere(s, `{"workflow": "env"}`, ada...), "error")["error"], "restricted")

	s.API("PUT", "/workflows/ask", chain(hookAt("fetch"), step("approval", nil)), ada...).Want(200, `"id":"ada~ask"`, `"restricted":true`, `"/webhook/~ada/fetch"`)
	hers := s.Send("POST", "/webhook/~ada/fetch", "").Want(200).Execution()
	s.AwaitStatus(hers, "waiting")
	for _, path := range []string{"/workflows", "/executions", "/approvals"} {
		wantNoText(t, s.API("GET", path, "", ada...).Want(200, "ada~ask").Body, "private", `"shell"`)
		s.API("GET", path, "", bob...).Want(200, "[]")
	}
	for _, route := range []string{
		"GET /executions/%s", "GET /executions/%s/events", "GET /executions/%s/file?name=x", "POST /executions/%s/cancel", "POST /executions/%s/resume", "POST /approvals/%s/approve",
	} {
		method, path, _ := strings.Cut(route, " ")
		s.API(method, fmt.Sprintf(path, private), "", ada...).Want(404)
		s.API(method, fmt.Sprintf(path, hers), "", bob...).Want(404)
	}
	s.API("POST", "/executions", `{"workflow": "private"}`, ada...).Want(404)
	s.API("PUT", "/workflows/ada~ask", passOn, bob...).Want(404)
	s.API("DELETE", "/workflows/ada~ask", "", bob...).Want(404)
	s.API("POST", "/approvals/"+hers+"/approve", `{"comment": "mine"}`, ada...).Want(200, `"by":"ada"`)
	s.AwaitStatus(hers, "success")
	wantNoText(t, s.API("GET", "/workflows/fetch", "", tokenFor(h, "eve", "viewer")...).Want(200).Body, "/webhook/", `"document"`)
}

func TestCredentialsGoInAndNeverComeOut(t *testing.T) {
	h := newHost(t)
	s := h.StartServer()
	s.API("PUT", "/credentials/door", `{"type": "httpHeaderAuth", "fields": {"name": "X-Key", "value": "open-sesame-123"}}`).Want(204)
	s.API("PUT", "/credentials/bad", `{"type": "httpHeaderAuth", "fields": {"value": "x"}}`).Want(422, "name: it is required")
	s.API("GET", "/credentials/door", "").Want(405)
	s.API("PUT", "/workflows/locked", chain(hookAt("locked", "authentication", "headerAuth"), replyText("open-sesame-123"))).Want(200)
	s.Send("POST", "/webhook/locked", "", "X-Key", "open-sesame-123").Want(200)
	wantNoText(t, s.API("GET", "/credentials", "").Want(200, "door").Body+s.API("GET", "/workflows/locked", "").Want(200).Body, "open-sesame-123")
	wantNoText(t, h.Read(h.State+"/nightherd.db")+h.Read(h.State+"/nightherd.db-wal"), "open-sesame-123")
	s.API("DELETE", "/credentials/door", "").Want(204)
	s.Send("POST", "/webhook/locked", "", "X-Key", "open-sesame-123").Want(500)
}

func eventIDs(stream string) (ids []string) {
	for _, match := range regexp.MustCompile(`(?m)^id: (\d+)$`).FindAllStringSubmatch(stream, -1) {
		ids = append(ids, match[1])
	}
	return ids
}

func TestEventsArriveLiveAndResumeWithoutLoss(t *testing.T) {
	h := newHost(t)
	gate := newTurnstile(t, h)
	s := serveFolder(h, map[string]string{"slow": chain(step("noOp", nil), gate.step, step("noOp", nil))})
	id := startThere(s, `{"workflow": "slow"}`)
	request, _ := http.NewRequest(http.MethodGet, s.URL+"/api/v1/executions/"+id+"/events", nil)
	request.Header.Set("Authorization", "Bearer "+s.Token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	var live string
	for lines := bufio.NewScanner(response.Body); !strings.Contains(live, "noOp") && lines.Scan(); {
		live += lines.Text() + "\n"
	}
	response.Body.Close()
	gate.open()

	seen := eventIDs(live)
	rest := s.API("GET", "/executions/"+id+"/events", "", "Last-Event-ID", seen[len(seen)-1]).Want(200, `"status":"success"`, "event: end")
	whole := s.API("GET", "/executions/"+id+"/events", "").Want(200)
	if got := slices.Concat(seen, eventIDs(rest.Body)); len(got) < 6 || !slices.Equal(got, eventIDs(whole.Body)) || got[len(got)-1] != fmt.Sprint(len(got)) {
		t.Errorf("the events were %v, of:\n%s", got, whole.Body)
	}
	wantText(t, whole.Header, "text/event-stream")
}

func TestTheCommandsWorkAgainstAServer(t *testing.T) {
	h := newHost(t)
	gate := newTurnstile(t, h)
	s := h.StartServer()
	laptop := testenv.NewHost(t)
	laptop.Nightherd("executions", "list", "--server", s.URL).WantCode(2, "NIGHTHERD_TOKEN")
	laptop.Env = append(laptop.Env, "NIGHTHERD_SERVER="+s.URL, "NIGHTHERD_TOKEN=wrong")
	laptop.Nightherd("executions", "list").WantCode(1, "NIGHTHERD_TOKEN")
	laptop.Env = append(laptop.Env, "NIGHTHERD_TOKEN="+strings.TrimSpace(h.Nightherd("tokens", "create", "ada", "--role", "admin", "--server", s.URL).WantCode(0).Stdout))
	do := func(args ...string) string { t.Helper(); return laptop.Nightherd(args...).WantCode(0).Stdout }

	laptop.Nightherd("workflows", "put", laptop.Write("bad.yaml", "type: noOpp")).WantCode(2, "bad.yaml", "noOpp")
	do("workflows", "put", laptop.Write("ask.yaml", chain(step("approval", object{"message": "Ship it?"}))))
	do("workflows", "put", laptop.Write("slow.yaml", chain(hookAt("slow"), gate.step)))
	wantText(t, do("workflows", "list"), "ask", "POST /webhook/slow")
	laptop.SetCredential("door", "httpBearerAuth", map[string]string{"token": "open-sesame-123"})
	wantText(t, do("credentials", "list")+h.Nightherd("credentials", "list").Stdout, "door")
	wantText(t, do("tokens", "list"), "ada")
	wantText(t, do("workers"), "worker:")

	nightly := laptop.Write("nightly.yaml", step("scheduleTrigger", nil))
	wantText(t, do("workflows", "put", nightly), "next at 2")
	wantNoText(t, do("workflows", "put", nightly, "--inactive"), "next at")

	laptop.Nightherd("start", "ask", "--input", `{"n": 1}`).WantCode(3, "nightherd approve")
	var open []struct{ Execution, Message string }
	laptop.Nightherd("approvals", "--json").WantCode(0).Decode(&open)
	do("approve", open[0].Execution, "--comment", "go")
	s.AwaitStatus(open[0].Execution, "success")
	laptop.Nightherd("reject", open[0].Execution).WantCode(1, "no longer open")
	wantFields(t, laptop.Nightherd("resume", open[0].Execution).Item(), object{"n": 1, "approval.by": "ada", "approval.comment": "go"})

	id := strings.TrimSpace(do("start", "slow", "--detach"))
	<-gate.arrived
	do("cancel", id)
	wantText(t, do("executions", "show", id), "cancelled")
	gate.open()
	wantText(t, do("resume", id), "passed")
	wantText(t, do("logs", id, "-f"), "cancelled", "success")
	var listed []object
	if laptop.Nightherd("executions", "list", "--json", "--limit", "0").WantCode(0).Decode(&listed); len(listed) != 2 || listed[0]["id"] != id {
		t.Errorf("executions: %v", listed)
	}
	upload := s.AwaitStatus(s.Send("POST", "/webhook/slow", "\x00content", "Content-Type", "image/png").Want(200).Execution(), "success")
	wantText(t, do("executions", "file", upload["id"].(string), "binary/"+upload["binary"].([]any)[0].(object)["id"].(string)), "\x00content")
	laptop.Nightherd("executions", "file", id, "../../token").WantCode(2)
	laptop.Nightherd("logs", "none").WantCode(2, "not found")
	do("workflows", "delete", "slow")
	if laptop.Exists(laptop.State) {
		t.Error("the commands have kept state on their own machine")
	}
}

func TestFollowingALogOutlastsARestartOfTheServer(t *testing.T) {
	h := newHost(t)
	gate := newTurnstile(t, h)
	s := serveFolder(h, map[string]string{"slow": chain(strings.Replace(gate.step, "{", `{"retryOnFail": true,`, 1))})
	id := startThere(s, `{"workflow": "slow"}`)
	<-gate.arrived
	cmd := h.Command("logs", id, "-f", "--json", "--server", s.URL)
	out, err := os.Create(h.Project + "/followed")
	if cmd.Stdout = out; err != nil || cmd.Start() != nil {
		t.Fatal("cannot start to follow the log", err)
	}
	defer out.Close()
	testenv.Await(t, "the first event", func() bool { return h.Read("followed") != "" })
	s.Kill()
	gate.open()
	serveFolder(h, nil, "--listen", strings.TrimPrefix(s.URL, "http://"))
	h.Finish(cmd).WantCode(0)
	if whole := h.Nightherd("logs", id, "--json").WantCode(0).Stdout; h.Read("followed") != whole || !strings.Contains(whole, "success") {
		t.Errorf("followed:\n%s\nstored:\n%s", h.Read("followed"), whole)
	}
}
