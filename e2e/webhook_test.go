package e2e

import (
	"bufio"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	webtoken "github.com/golang-jwt/jwt/v5"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

// hookAt returns a webhook node for POST. Further parameters follow as keys and values.
func hookAt(path string, parameters ...any) string {
	all := object{"httpMethod": "POST", "path": path}
	for i := 0; i < len(parameters); i += 2 {
		all[parameters[i].(string)] = parameters[i+1]
	}
	return step("webhook", all)
}

func replyText(text string) string {
	return step("respondToWebhook", object{"respondWith": "text", "responseBody": text})
}

// serveFolder starts a server on a folder with the given workflows, by their ids.
func serveFolder(h *testenv.Host, workflows map[string]string, flags ...string) *testenv.Server {
	for id, text := range workflows {
		h.Write("flows/"+id+".json", text)
	}
	return h.StartServer(append([]string{"--workflows", "flows"}, flags...)...)
}

// turnstile is an outside service that holds each request until it is opened.
type turnstile struct {
	step    string
	arrived chan struct{}
	open    func()
}

func newTurnstile(t *testing.T, h *testenv.Host) *turnstile {
	opened := make(chan struct{})
	gate := &turnstile{arrived: make(chan struct{}, 100), open: sync.OnceFunc(func() { close(opened) })}
	gate.step = step("httpRequest", object{"url": h.Serve(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		gate.arrived <- struct{}{}
		<-opened
		fmt.Fprint(w, `{"passed": true}`)
	}))})
	t.Cleanup(gate.open)
	return gate
}

func executionsOf(s *testenv.Server, workflow string) (list []object) {
	s.API("GET", "/executions?workflow="+workflow, "").Want(200).Decode(&list)
	return list
}

func TestAWebhookGivesN8nsItemAndResponses(t *testing.T) {
	h := newHost(t)
	h.SetCredential("signer", "jwtAuth", map[string]string{"secret": "a-shared-secret"})
	respond := func(path string, parameters object) string {
		return chain(hookAt(path, "responseMode", "responseNode"), step("respondToWebhook", parameters))
	}
	s := serveFolder(h, map[string]string{
		"received": chain(hookAt("received")),
		"echo":     chain(hookAt("users/:id", "responseMode", "lastNode")),
		"fixed":    chain(hookAt("users/me", "options", object{"responseData": "=Hello, {{ $json.body.name }}"})),
		"only":     chain(hookAt("only", "responseMode", "lastNode", "options", object{"onlyRunIf": "={{ $json.body.go === true }}"})),
		"file":     chain(hookAt("file", "responseMode", "lastNode", "responseData", "firstEntryBinary")),
		"fails":    chain(hookAt("fails", "responseMode", "lastNode"), step("stopAndError", object{"errorMessage": "an inner cause"})),
		"asks":     chain(hookAt("asks", "responseMode", "lastNode"), step("approval", nil)),
		"json":     respond("json", object{"respondWith": "json", "responseBody": `={"n": {{ $json.body.n }} }`, "options": object{"responseCode": 201, "responseHeaders": object{"entries": []object{{"name": "x-note", "value": "={{ $json.body.note }}"}}}}}),
		"redirect": respond("redirect", object{"respondWith": "redirect", "redirectURL": "/elsewhere"}),
		"token":    respond("token", object{"respondWith": "jwt", "payload": `{"sub": "ada"}`}),
	})

	s.AwaitStatus(s.Send("POST", "/webhook/received", "").Want(200, `{"message":"Workflow was started"}`).Execution(), "success")
	var item object
	s.Send("POST", "/webhook/users/a%2Fb?q=1", `{"n": 1}`, "X-Tag", "t").Want(200).Decode(&item)
	wantFields(t, item, object{"params": object{"id": "a/b"}, "query": object{"q": "1"}, "body": object{"n": 1}, "headers.x-tag": "t", "executionMode": "production", "webhookUrl": s.URL + "/webhook/users/:id"})
	if len(item) != 6 {
		t.Errorf("the item has other fields too: %v", item)
	}
	s.Send("POST", "/webhook/users/me", `{"name": "Ada"}`).Want(200, "Hello, Ada")
	s.Send("POST", "/webhook/only", `{"go": true}`).Want(200, `"go":true`)
	s.Send("POST", "/webhook/only", `{}`).Want(200, "does not meet")
	if r := s.Send("POST", "/webhook/file", "\x89PNG\xff", "Content-Type", "image/png").Want(200); r.Body != "\x89PNG\xff" || r.Header.Get("Content-Type") != "image/png" {
		t.Errorf("the file came back as %q with %v", r.Body, r.Header)
	}
	wantNoText(t, s.Send("POST", "/webhook/fails", "").Want(500, "Error in workflow").Body, "an inner cause")
	s.Send("POST", "/webhook/asks", "").Want(202, `"status":"waiting"`)

	r := s.Send("POST", "/webhook/json", `{"n": 7, "note": "a\r\nSet-Cookie: b"}`).Want(201, `{"n":7}`)
	if !strings.HasPrefix(r.Header.Get("X-Note"), "a ") || r.Header.Get("Set-Cookie") != "" || r.Header.Get("Content-Security-Policy") != "sandbox" {
		t.Errorf("headers: %v", r.Header)
	}
	wantText(t, s.Send("POST", "/webhook/redirect", "").Want(307).Header, "/elsewhere")
	var signed struct{ Token string }
	s.Send("POST", "/webhook/token", "").Want(200).Decode(&signed)
	if token, err := webtoken.Parse(signed.Token, func(*webtoken.Token) (any, error) { return []byte("a-shared-secret"), nil }); err != nil || token.Claims.(webtoken.MapClaims)["sub"] != "ada" {
		t.Errorf("the token %q: %v", signed.Token, err)
	}

	s.Send("GET", "/webhook/received", "").Want(404, "only POST")
	s.Send("POST", "/webhook/none", "").Want(404)
	s.Send("POST", "/webhook/received", "{").Want(422, "invalid JSON")
}

func TestAResponseDoesNotWaitForLaterSteps(t *testing.T) {
	h := newHost(t)
	gate := newTurnstile(t, h)
	s := serveFolder(h, map[string]string{
		"early": chain(hookAt("early", "responseMode", "responseNode"), replyText("on it"), gate.step),
		"late":  chain(hookAt("late", "responseMode", "lastNode"), gate.step),
	})
	early := s.Send("POST", "/webhook/early", "").Want(200, "on it").Execution()
	impatient := h.StartServer("--workflows", "flows", "--response-timeout", "3s")
	late := impatient.Send("POST", "/webhook/late", "", "Idempotency-Key", "k").Want(202).Execution()
	gate.open()
	s.AwaitStatus(early, "success")
	if again := s.Send("POST", "/webhook/late", "", "Idempotency-Key", "k").Want(200, "passed"); again.Execution() != late {
		t.Errorf("the repeat has the execution %s, and the first %s", again.Execution(), late)
	}
}

func TestAWebhooksSecretsAreCheckedAndNotKept(t *testing.T) {
	h := newHost(t)
	s := serveFolder(h, map[string]string{
		"locked": chain(hookAt("secret-path", "authentication", "headerAuth", "responseMode", "lastNode")),
		"open":   chain(hookAt("open", "options", object{"allowedOrigins": "https://app.example"})),
	})
	wantText(t, s.Log(), "every request will be refused")
	s.Send("POST", "/webhook/secret-path", "").Want(500)
	h.SetCredential("door", "httpHeaderAuth", map[string]string{"name": "X-Key", "value": "open-sesame-123"})
	s.Send("POST", "/webhook/secret-path", "", "X-Key", "guess").Want(403)
	s.Send("POST", "/webhook/secret-path", "", "X-Key", "open-sesame-123").Want(200, `"x-key":"[redacted]"`)
	if n := len(executionsOf(s, "locked")); n != 1 {
		t.Errorf("%d executions, want 1", n)
	}
	wantNoText(t, s.Log(), "open-sesame-123", "secret-path", s.Token)
	wantNoText(t, h.Read(h.State+"/nightherd.db")+h.Read(h.State+"/nightherd.db-wal"), "open-sesame-123", s.Token)

	s.Send("POST", "/webhook/open", "", "Origin", "https://other.example").Want(403)
	s.Send("POST", "/webhook/open", "", "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "image").Want(403)
	wantText(t, s.Send("POST", "/webhook/open", "", "Origin", "https://app.example").Want(200).Header, "Access-Control-Allow-Origin:[https://app.example]")
	s.Send("OPTIONS", "/webhook/open", "", "Origin", "https://app.example", "Access-Control-Request-Method", "POST").Want(204)
	if n := len(executionsOf(s, "open")); n != 1 {
		t.Errorf("%d executions, want 1", n)
	}
}

func hexMAC(key, text string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(text))
	return fmt.Sprintf("%x", mac.Sum(nil))
}

func TestTheSameDeliveryFiftyTimesIsOneExecution(t *testing.T) {
	h := newHost(t)
	h.SetCredential("forge", "githubApi", map[string]string{"accessToken": "not-used-here", "webhookSecret": "github-secret"})
	h.SetCredential("chat", "slackApi", map[string]string{"accessToken": "not-used-here", "signatureSecret": "slack-secret"})
	gate := newTurnstile(t, h)
	gate.open()
	workflows := map[string]string{
		"plain": chain(hookAt("plain", "responseMode", "lastNode"), gate.step),
		"forge": chain(step("githubTrigger", object{"events": []string{"issues"}}), gate.step),
		"chat":  chain(step("slackTrigger", object{"trigger": []string{"app_mention"}}, "webhookId", "abc"), gate.step),
	}
	servers := []*testenv.Server{serveFolder(h, workflows), serveFolder(h, nil)}
	const issue, mention = `{"action": "opened"}`, `{"event_id": "Ev1", "event": {"type": "app_mention", "text": "hi"}}`
	now := fmt.Sprint(time.Now().Unix())
	deliveries := map[string]func(*testenv.Server) *testenv.Reply{
		"plain": func(s *testenv.Server) *testenv.Reply {
			return s.Send("POST", "/webhook/plain", "", "Idempotency-Key", "k")
		},
		"forge": func(s *testenv.Server) *testenv.Reply {
			return s.Send("POST", "/webhook/forge/github", issue, "X-GitHub-Event", "issues", "X-GitHub-Delivery", "k", "X-Hub-Signature-256", "sha256="+hexMAC("github-secret", issue))
		},
		"chat": func(s *testenv.Server) *testenv.Reply {
			return s.Send("POST", "/webhook/abc/webhook", mention, "X-Slack-Request-Timestamp", now, "X-Slack-Signature", "v0="+hexMAC("slack-secret", "v0:"+now+":"+mention))
		},
	}
	reports := object{}
	for id, deliver := range deliveries {
		replies := make([]*testenv.Reply, 50)
		var senders sync.WaitGroup
		for i := range replies {
			senders.Go(func() { replies[i] = deliver(servers[i%2]) })
		}
		senders.Wait()
		for _, r := range replies {
			if r.Want(200); r.Execution() != replies[0].Execution() || r.Body != replies[0].Body {
				t.Fatalf("%s: one caller got %s of %s, and another %s of %s", id, r.Body, r.Execution(), replies[0].Body, replies[0].Execution())
			}
		}
		reports[id] = servers[0].AwaitStatus(replies[0].Execution(), "success")["nodes"]
	}
	wantFields(t, reports, object{"forge.githubTrigger[0][0][0].body.action": "opened", "chat.slackTrigger[0][0][0]": object{"type": "app_mention", "text": "hi", "plain_text": "hi"}})

	servers[0].Kill()
	restarted := serveFolder(h, nil)
	for id, deliver := range deliveries {
		wantText(t, deliver(restarted).Want(200).Header, "Idempotent-Replayed:[true]")
		if n := len(executionsOf(restarted, id)); n != 1 {
			t.Errorf("%s has %d executions", id, n)
		}
	}
	restarted.Send("POST", "/webhook/forge/github", issue, "X-GitHub-Event", "issues", "X-GitHub-Delivery", "other").Want(401)
	if len(gate.arrived) != 3 {
		t.Errorf("the steps ran %d times, want once for each workflow", len(gate.arrived))
	}
	restarted.Send("POST", "/webhook/plain", "", "Idempotency-Key", "another").Want(200)
	if len(gate.arrived) != 4 {
		t.Error("another key did not run the step")
	}
}

func TestAFullBacklogIsAnswered429AndAnAcknowledgedDeliveryOutlastsAKill(t *testing.T) {
	h := newHost(t)
	gate := newTurnstile(t, h)
	s := serveFolder(h, map[string]string{"one": `{"settings": {"concurrency": {"limit": 1}}, "nodes": [` + hookAt("one") + "," + gate.step + `]}`}, "--backlog", "2")
	s.Send("POST", "/webhook/one", "").Want(200)
	<-gate.arrived
	queued := []string{s.Send("POST", "/webhook/one", "", "Idempotency-Key", "k").Want(200).Execution(), s.Send("POST", "/webhook/one", "").Want(200).Execution()}
	wantText(t, s.Send("POST", "/webhook/one", "").Want(429).Header, "Retry-After")
	s.Send("POST", "/webhook/one", "", "Idempotency-Key", "k").Want(200)

	s.Kill()
	h.Write("flows/one.json", chain(hookAt("one"), step("stopAndError", object{"errorMessage": "this is a later version"})))
	gate.open()
	s = serveFolder(h, nil)
	for _, id := range queued {
		s.AwaitStatus(id, "success")
	}
}

func TestALimitByKeyHoldsBackOnlyThatKey(t *testing.T) {
	h := newHost(t)
	gate := newTurnstile(t, h)
	s := serveFolder(h, map[string]string{"repos": `{"settings": {"concurrency": {"limit": 1, "key": "={{ $json.body.repo }}"}}, "nodes": [` + hookAt("repos") + "," + gate.step + `]}`})
	var ids []string
	for _, repo := range []string{"a", "a", "b"} {
		ids = append(ids, s.Send("POST", "/webhook/repos", `{"repo": "`+repo+`"}`).Want(200).Execution())
	}
	<-gate.arrived
	<-gate.arrived
	for i, status := range []string{"running", "queued", "running"} {
		s.API("GET", "/executions/"+ids[i], "").Want(200, `"status":"`+status+`"`)
	}
	gate.open()
	s.AwaitStatus(ids[1], "success")
}

func TestTheLimitsOnRequestsHold(t *testing.T) {
	h := newHost(t)
	s := serveFolder(h, map[string]string{"any": chain(hookAt("any"))}, "--max-body-mb", "1", "--max-connections", "8")
	dial := func() net.Conn {
		conn, err := net.Dial("tcp", strings.TrimPrefix(s.URL, "http://"))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { conn.Close() })
		return conn
	}
	status := func(request string) string {
		conn := dial()
		defer conn.Close()
		go fmt.Fprint(conn, request)
		line, _ := bufio.NewReader(conn).ReadString('\n')
		return line
	}
	const post = "POST /webhook/any HTTP/1.1\r\nHost: x\r\n"
	s.Send("POST", "/webhook/any", strings.Repeat("x", 1<<20), "Content-Type", "text/plain").Want(200)
	wantText(t, status(post+"Content-Length: 1048577\r\n\r\n"), "413")
	wantText(t, status(post+"Transfer-Encoding: chunked\r\n\r\n100001\r\n"+strings.Repeat("x", 1<<20+1)+"\r\n0\r\n\r\n"), "413")
	wantText(t, status(post+"X: "+strings.Repeat("x", 60<<10)+"\r\n\r\n"), "200")
	wantText(t, status(post+"X: "+strings.Repeat("x", 65<<10)+"\r\n\r\n"), "431")

	var idle []net.Conn
	testenv.Await(t, "a connection to be turned away", func() bool {
		idle = append(idle, dial())
		return strings.Contains(status(post+"\r\n"), "503")
	})
	// The server closes connections that send no request.
	if _, err := idle[0].Read(make([]byte, 1)); err == nil {
		t.Error("a connection within the limit was answered")
	}
	testenv.Await(t, "room for a connection", func() bool { return s.Send("GET", "/healthz", "").Status == 200 })
}

func TestLargeBodiesShareABoundedRoom(t *testing.T) {
	h := newHost(t)
	gate := newTurnstile(t, h)
	s := serveFolder(h, map[string]string{"slow": chain(hookAt("slow", "responseMode", "lastNode"), gate.step), "quick": chain(hookAt("quick"))}, "--max-body-mb", "1")
	send := func(path string, size int) *testenv.Reply {
		return s.Send("POST", "/webhook/"+path, strings.Repeat("x", size), "Content-Type", "image/png")
	}
	const fitting = 17 // 16 MiB, and the start of each is free
	answers := make(chan *testenv.Reply, fitting)
	for range fitting {
		go func() { answers <- send("slow", 1<<20) }()
	}
	testenv.Await(t, "the deliveries", func() bool { return len(executionsOf(s, "slow")) == fitting })
	for _, request := range []func() *testenv.Reply{
		func() *testenv.Reply { return send("quick", 200<<10) },
		func() *testenv.Reply { return s.API("PUT", "/workflows/large", passOn+strings.Repeat(" ", 200<<10)) },
	} {
		// A client that is still sending when it is refused may only see its connection close.
		var reply *testenv.Reply
		testenv.Await(t, "a reply", func() bool {
			reply = request()
			return reply.Status != 0
		})
		if reply.Want(503, "too many large requests").Header.Get("Retry-After") == "" {
			t.Error("it does not say when to try again")
		}
	}
	send("quick", 60<<10).Want(200)

	gate.open()
	for range fitting {
		(<-answers).Want(200)
	}
	send("quick", 1<<20).Want(200)
}

func TestSIGTERMLetsStepsFinishAndKeepsWhatIsDeliveredMeanwhile(t *testing.T) {
	h := newHost(t)
	gate := newTurnstile(t, h)
	s := serveFolder(h, map[string]string{"slow": chain(hookAt("slow", "responseMode", "lastNode"), gate.step), "quick": chain(hookAt("quick"))})
	s.Send("GET", "/readyz", "").Want(200)
	answered := make(chan *testenv.Reply)
	go func() { answered <- s.Send("POST", "/webhook/slow", "") }()
	<-gate.arrived
	s.Signal(syscall.SIGTERM)
	s.AwaitLog("draining")
	s.Send("GET", "/readyz", "").Want(503)
	s.Send("GET", "/healthz", "").Want(200)
	meanwhile := s.Send("POST", "/webhook/quick", "").Want(200).Execution()
	gate.open()
	(<-answered).Want(200, "passed")
	if code := s.Wait(); code != 0 {
		t.Fatalf("exit code %d:\n%s", code, s.Log())
	}
	for line := range strings.Lines(s.Log()) {
		wantText(t, plain(line), "level:", "msg:")
	}
	serveFolder(h, nil).AwaitStatus(meanwhile, "success")
}

func TestTheFolderIsFollowedAndABrokenEditKeepsTheLastGoodVersion(t *testing.T) {
	h := newHost(t)
	says := func(path, text string) string {
		return chain(hookAt(path, "responseMode", "responseNode"), replyText(text))
	}
	caller := chain(hookAt("caller", "responseMode", "lastNode"), step("executeWorkflow", object{"workflowId": "part"}))
	part := func(text string) string {
		return chain(step("set", object{"mode": "raw", "jsonOutput": testenv.JSON(object{"from": text})}))
	}
	s := serveFolder(h, map[string]string{"greet": says("greet", "one"), "caller": caller, "part": part("old"), "junk": "{"})
	awaitBody := func(path, text string) {
		t.Helper()
		testenv.Await(t, text, func() bool { return strings.Contains(s.Send("POST", "/webhook/"+path, "").Body, text) })
	}
	s.API("GET", "/workflows/junk", "").Want(200, `"state":"broken"`, "invalid JSON")
	s.Send("POST", "/webhook/caller", "").Want(200, "old")
	h.Write("flows/part.json", part("new"))
	awaitBody("caller", "new")

	h.Write("flows/greet.json", "\uFEFF"+says("greet", "two")+"\r\n")
	awaitBody("greet", "two")
	h.Write("flows/greet.json", strings.Replace(says("greet", "three"), "respondWith", "respondWiht", 1))
	s.AwaitLog("the last good version of a workflow stays in service")
	s.Send("POST", "/webhook/greet", "").Want(200, "two")
	s.API("GET", "/workflows/greet", "").Want(200, `"state":"stale"`, "respondWiht")

	h.Write("flows/a-rival.yaml", says("greet", "rival"))
	s.AwaitLog("/webhook/greet is taken")
	s.Send("POST", "/webhook/greet", "").Want(200, "two")
	s.API("DELETE", "/workflows/greet", "").Want(409, "folder")
	if err := os.Remove(h.Project + "/flows/greet.json"); err != nil {
		t.Fatal(err)
	}
	awaitBody("greet", "rival")
}

func TestAnEditThatCouldNotBeCheckedIsTriedAgain(t *testing.T) {
	h := newHost(t)
	s := serveFolder(h, map[string]string{"old": chain(hookAt("old"))})
	h.Env = append(h.Env, "NIGHTHERD_KEY="+strings.Repeat("1", 64))
	h.SetCredential("foreign", "httpBearerAuth", map[string]string{"token": "under-another-key"})
	h.Write("flows/new.json", chain(hookAt("new")))
	s.AwaitLog("cannot check it for now")
	h.Nightherd("credentials", "delete", "foreign").WantCode(0)
	testenv.Await(t, "the workflow", func() bool { return s.Send("POST", "/webhook/new", "").Status == 200 })
}

func TestNoStepCanWriteToTheFolderOrReadTheToken(t *testing.T) {
	h := newHost(t)
	line := "echo x > beside; echo x > flows/new.json; echo x > flows/write.json; mv flows moved; cat " + h.State + "/token; true"
	document := chain(hookAt("write", "responseMode", "lastNode"), step("executeCommand", object{"command": line}))
	s := serveFolder(h, map[string]string{"write": document})
	wantNoText(t, s.Send("POST", "/webhook/write", "").Want(200).Body, s.Token)
	if !h.Exists("beside") || h.Exists("flows/new.json") || h.Read("flows/write.json") != document {
		t.Errorf("beside the folder: %v; a new file in it: %v; the workflow: %s", h.Exists("beside"), h.Exists("flows/new.json"), h.Read("flows/write.json"))
	}
}

func TestAServedFailureRunsTheErrorWorkflow(t *testing.T) {
	h := newHost(t)
	told := make(chan string, 1)
	url := h.Serve(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { told <- r.URL.Query().Get("m") }))
	s := serveFolder(h, map[string]string{
		"fails": `{"settings": {"errorWorkflow": "alarm"}, "nodes": [` + hookAt("fails") + "," + step("stopAndError", object{"errorMessage": "broke"}) + `]}`,
		"alarm": chain(step("errorTrigger", nil), step("httpRequest", object{"url": url, "sendQuery": true, "queryParameters": object{"parameters": []object{
			{"name": "m", "value": "={{ $json.execution.mode }} {{ $json.execution.error.message }}"},
		}}})),
	})
	s.AwaitStatus(s.Send("POST", "/webhook/fails", "").Want(200).Execution(), "error")
	if len(told) == 0 || <-told != "webhook broke" {
		t.Error("the error workflow was not told of the failure")
	}
}

func TestEachTickFiresOnceAcrossServersAndKills(t *testing.T) {
	h := newHost(t)
	ticker := `{"settings": {"timezone": "Asia/Kathmandu"}, "nodes": [` + step("scheduleTrigger", object{"rule": object{"interval": []object{{"field": "seconds", "secondsInterval": 1}}}}) + `]}`
	first, second := serveFolder(h, map[string]string{"ticker": ticker}), serveFolder(h, nil)
	awaitMore := func(s *testenv.Server) {
		had := len(executionsOf(s, "ticker"))
		testenv.Await(t, "more ticks", func() bool { return len(executionsOf(s, "ticker")) >= had+3 })
	}
	awaitMore(first)
	first.Kill()
	awaitMore(second)
	second.Kill()
	s := serveFolder(h, nil)
	awaitMore(s)
	seen := map[any]bool{}
	for _, e := range executionsOf(s, "ticker") {
		tick := s.AwaitStatus(e["id"].(string), "success")["items"].([]any)[0].(object)["timestamp"]
		if wantText(t, tick, ".000+05:45"); seen[tick] {
			t.Errorf("%s has fired twice", tick)
		}
		seen[tick] = true
	}
}

func TestATickThatNoServerWasThereForIsMadeUp(t *testing.T) {
	h := newHost(t)
	var s *testenv.Server
	var tick time.Time
	// On a busy machine the server may not have started and been killed in time.
	for lead := 3 * time.Second; !time.Now().Before(tick); lead *= 2 {
		tick = time.Now().UTC().Add(lead).Truncate(time.Second)
		rule := object{"field": "cronExpression", "expression": tick.Format("5 4 15 2 1 *")}
		s = serveFolder(h, map[string]string{"once": chain(step("scheduleTrigger", object{"rule": object{"interval": []object{rule}}}))}, "--log-level", "debug")
		s.AwaitLog("a schedule is waiting")
		s.Kill()
	}
	testenv.Await(t, "the tick to pass", func() bool { return time.Since(tick) > time.Second })
	s = serveFolder(h, nil)
	s.AwaitLog("a schedule has fired")
	wantText(t, s.AwaitStatus(executionsOf(s, "once")[0]["id"].(string), "success")["items"], tick.Format("2006-01-02T15:04:05"))
	s.Kill()
	s = serveFolder(h, nil, "--log-level", "debug")
	s.AwaitLog("a schedule is waiting")
	wantNoText(t, s.Log(), "a schedule has fired")
}
