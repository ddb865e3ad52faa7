package trigger

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	cryptorand "crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"math/rand/v2"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/testenv/random"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

func object(t *testing.T, text string) *value.Object {
	t.Helper()
	o, err := value.AsObject(text)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func bind(t *testing.T, typ *node.Type, parameters string) (*workflow.Node, node.Args) {
	t.Helper()
	var problems workflow.Problems
	n := &workflow.Node{Name: "Hook", Parameters: object(t, parameters)}
	binding := node.Bind(typ, n, &problems)
	if problems.Fatal() {
		t.Fatal(problems)
	}
	return n, binding.Constants()
}

// listener is a trigger with one stored credential.
type listener struct {
	*node.Endpoint
	t      *testing.T
	stored *value.Object
	now    time.Time
}

func newListener(t *testing.T, typ *node.Type, parameters string, stored ...any) *listener {
	t.Helper()
	n, args := bind(t, typ, parameters)
	endpoint, err := typ.Listen("flow", n, args)
	if err != nil {
		t.Fatal(err)
	}
	return &listener{endpoint, t, value.NewObject(stored...), time.Now()}
}

func (l *listener) find(string) (*value.Object, error) { return l.stored, nil }

// post sends a body, with headers as names and values, from 192.0.2.1.
func (l *listener) post(body string, headers ...string) node.Delivery {
	l.t.Helper()
	r := httptest.NewRequest(http.MethodPost, "/webhook/x?a=1&b=%20&a=2", nil)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	d, err := l.Receive(l.t.Context(), &node.Request{
		Request: r, Params: &value.Object{}, Time: l.now, Credential: l.find, Content: func() ([]byte, error) { return []byte(body), nil },
	})
	if err != nil {
		l.t.Fatal(err)
	}
	return d
}

// outcome is "started", or the status with which nothing was.
func outcome(d node.Delivery) string {
	if d.Input != nil {
		return "started"
	}
	return fmt.Sprint(d.Response.Status)
}

func want(t *testing.T, what string, got any, want string) {
	t.Helper()
	if _, isText := got.(string); !isText {
		got = value.JSON(got)
	}
	if got != want {
		t.Errorf("%s = %s, want %s", what, got, want)
	}
}

func TestABodyIsReadByItsMediaType(t *testing.T) {
	hook := newListener(t, Webhook(), `{}`)
	for _, c := range [][3]string{
		{"application/json; charset=utf-8", "\uFEFF{\"z\": 9007199254740993,\r\n\"a\": 1}", `{"z":9007199254740993,"a":1}`},
		{"application/cloudevents+json", `[1]`, `[1]`},
		{"application/json", ``, `{}`},
		{"application/x-www-form-urlencoded", `z=a+b&l=1&l=2&l=3&bad=%zz&empty`, `{"z":"a b","l":["1","2","3"],"bad":"%zz","empty":""}`},
		{"text/plain", "caf\xe9", "caf\uFFFD"},
		{"image/png", "\x89PNG", `{}`},
	} {
		want(t, c[0], hook.post(c[1], "Content-Type", c[0]).Input.Get("body"), c[2])
	}
	want(t, "query", hook.post("").Input.Get("query"), `{"a":["1","2"],"b":" "}`)
	want(t, "bad JSON", outcome(hook.post(`{"a":`, "Content-Type", "application/json")), "422")
	want(t, "deep JSON", outcome(hook.post(strings.Repeat("[", 1e6), "Content-Type", "application/json")), "422")
	want(t, "a form cut short", outcome(hook.post("--b\r\n\r\nx", "Content-Type", "multipart/form-data; boundary=b")), "422")
}

func TestTheFilesOfAFormAreKeptApartFromItsFields(t *testing.T) {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	_ = form.WriteField("title", "two files")
	for _, name := range []string{"a.txt", "../../b.txt"} {
		w, _ := form.CreateFormFile("doc[]", name)
		fmt.Fprint(w, "x")
	}
	form.Close()
	input := node.Args{Object: newListener(t, Webhook(), `{}`).post(body.String(), "Content-Type", form.FormDataContentType()).Input}
	want(t, "body", input.Get("body"), `{"title":"two files"}`)
	var files []string
	for _, u := range input.Nested(served).Objects("uploads") {
		files = append(files, u.String("field")+"="+u.String("fileName"))
	}
	want(t, "files", strings.Join(files, " "), "doc0=a.txt doc1=b.txt")
}

func TestAFormGivesBackWhatWasEncoded(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		name, text := random.Text(r), random.Text(r)
		if form := parseForm(url.Values{name: {text}}.Encode()); form.Len() != 1 || form.Get(name) != text {
			t.Fatalf("%q=%q became %s", name, text, value.JSON(form))
		}
	}
}

func TestCallersAreCheckedAndTheirProofIsNotStored(t *testing.T) {
	basic := newListener(t, Webhook(), `{"authentication": "basicAuth"}`, "user", "ada", "password", "lovelace")
	want(t, "no login", outcome(basic.post("")), "401")
	want(t, "a wrong password", outcome(basic.post("", "Authorization", "Basic YWRhOg==")), "403")
	want(t, "headers", basic.post("", "Authorization", "Basic YWRhOmxvdmVsYWNl").Input.Get("headers"), `{"host":"example.com","authorization":"[redacted]"}`)

	header := newListener(t, Webhook(), `{"authentication": "headerAuth"}`, "name", "X-Key", "value", "abc")
	want(t, "no header", outcome(header.post("")), "403")
	want(t, "a longer header", outcome(header.post("", "x-key", "abcd")), "403")
	want(t, "headers", header.post("", "x-key", "abc").Input.Get("headers"), `{"host":"example.com","x-key":"[redacted]"}`)

	want(t, "a listed address", outcome(newListener(t, Webhook(), `{"options": {"ipWhitelist": "::1, 192.0.2.0/24"}}`).post("")), "started")
	want(t, "a claimed address", outcome(newListener(t, Webhook(), `{"options": {"ipWhitelist": "192.0.2.10"}}`).post("", "X-Forwarded-For", "192.0.2.10")), "403")
	want(t, "a link preview", outcome(newListener(t, Webhook(), `{"options": {"ignoreBots": true}}`).post("", "User-Agent", "Slackbot 1.0")), "403")
}

func TestATokenMustHaveTheCredentialsAlgorithmAndKey(t *testing.T) {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), cryptorand.Reader)
	der, _ := x509.MarshalPKIXPublicKey(&key.PublicKey)
	public := pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der})
	hook := newListener(t, Webhook(), `{"authentication": "jwtAuth"}`, "algorithm", "ES256", "publicKey", string(public))
	send := func(method jwt.SigningMethod, key any, claims jwt.MapClaims) node.Delivery {
		token, err := jwt.NewWithClaims(method, claims).SignedString(key)
		if err != nil {
			t.Fatal(err)
		}
		return hook.post("", "Authorization", "Bearer "+token)
	}
	want(t, "claims", send(jwt.SigningMethodES256, key, jwt.MapClaims{"id": 9007199254740993}).Input.Get("jwtPayload"), `{"id":9007199254740993}`)
	want(t, "expired", outcome(send(jwt.SigningMethodES256, key, jwt.MapClaims{"exp": 1})), "403")
	want(t, "signed with the public key", outcome(send(jwt.SigningMethodHS256, public, nil)), "403")
	want(t, "unsigned", outcome(send(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, nil)), "403")
	want(t, "no token", outcome(hook.post("")), "401")

	typ, _ := credential.FindType(credential.JWT)
	for _, fields := range []string{`{}`, `{"algorithm": "none", "secret": "x"}`, `{"algorithm": "RS256", "publicKey": "x"}`} {
		if _, err := typ.Check(object(t, fields)); err == nil {
			t.Errorf("the credential %s was accepted", fields)
		}
	}
}

func TestWhatAServerCannotHonourIsRefused(t *testing.T) {
	for parameters, field := range map[string]string{
		`{"responseMode": "streaming"}`:                                    "responseMode",
		`{"authentication": "={{ $vars.how }}"}`:                           "authentication",
		`{"options": {"ipWhitelist": "={{ $vars.who }}"}}`:                 "ipWhitelist",
		`{"options": {"ipWhitelist": "10.0.0"}}`:                           "ipWhitelist",
		`{"options": {"responseCode": {"values": {"responseCode": 101}}}}`: "responseCode",
	} {
		n, args := bind(t, Webhook(), parameters)
		if _, err := listenToWebhook("flow", n, args); err == nil || !strings.Contains(err.Error(), field) {
			t.Errorf("%s: got %v", parameters, err)
		}
	}
}

func TestTheLastNodesItemsBecomeTheResponse(t *testing.T) {
	items := []value.Item{{JSON: object(t, `{"a": {"b": "text"}}`), Binary: value.Binary{{Field: "data", ID: "id", MIMEType: "image/png"}}}, {JSON: &value.Object{}}}
	for parameters, response := range map[string]string{
		`"options": {}`:                      `200 [application/json; charset=utf-8] {"a":{"b":"text"}}`,
		`"responseData": "allEntries"`:       `200 [application/json; charset=utf-8] [{"a":{"b":"text"}},{}]`,
		`"responseData": "firstEntryBinary"`: `200 [image/png] id`,
		`"responseData": "noData", "options": {"responseCode": {"values": {"responseCode": "customCode", "customCode": "299"}}}`: `299 [] `,
		`"options": {"responsePropertyName": "a.b", "responseContentType": "text/csv"}`:                                          `200 [text/csv] text`,
	} {
		r := newListener(t, Webhook(), `{"responseMode": "lastNode", `+parameters+`}`).post("").Conclude(items)
		want(t, parameters, fmt.Sprint(r.Status, r.Header["Content-Type"])+" "+r.Body+r.Blob, response)
	}
}

func TestGitHubDeliveriesNeedItsSignature(t *testing.T) {
	hook := newListener(t, GitHub(), `{"events": ["issues"], "owner": {"mode": "url", "value": "https://github.com/Example"}, "repository": "shop"}`,
		"webhookSecret", "It's a Secret to Everybody")
	// GitHub's documentation gives this signature for this body, which is not JSON.
	const documented = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
	want(t, "GitHub's example", outcome(hook.post("Hello, World!", "X-Hub-Signature-256", documented)), "422")
	want(t, "another body", outcome(hook.post("{}", "X-Hub-Signature-256", documented)), "401")
	want(t, "no signature", outcome(hook.post("{}")), "401")

	send := func(event, body string, headers ...string) node.Delivery {
		return hook.post(body, append(headers, "X-GitHub-Event", event, "X-GitHub-Delivery", "d1", "X-Hub-Signature-256", "sha256="+sign("It's a Secret to Everybody", []byte(body)))...)
	}
	const payload = `{"repository":{"full_name":"example/shop"}}`
	want(t, "key", send("issues", payload).Key, "d1")
	want(t, "a form", send("issues", "payload="+url.QueryEscape(payload), "Content-Type", "application/x-www-form-urlencoded").Input.Get("body"), payload)
	want(t, "ping", outcome(send("ping", payload)), "200")
	want(t, "another event", outcome(send("push", payload)), "200")
	want(t, "another repository", outcome(send("issues", strings.Replace(payload, "shop", "blog", 1))), "200")

	if hook.stored = value.NewObject("accessToken", "x"); hook.Ready(hook.find) == nil {
		t.Error("it is ready with no secret")
	}
}

func TestSlackDeliveriesNeedAFreshSignature(t *testing.T) {
	hook := newListener(t, Slack(nil), `{"trigger": ["message"], "channelId": {"mode": "id", "value": "C1"}, "options": {"userIds": ["U9"]}}`, "signatureSecret", "secret")
	hook.now = time.Unix(1700000000, 0)
	// Made with: printf 'v0:1700000000:{"type":"url_verification","challenge":"c"}' | openssl dgst -sha256 -hmac secret
	const challenge, signature = `{"type":"url_verification","challenge":"c"}`, "v0=eb497d351f4242c57e161a27de472be90687773bc2bdb64ca476bb67b3a0a925"
	verify := func(stamp string) node.Delivery {
		return hook.post(challenge, "X-Slack-Request-Timestamp", stamp, "X-Slack-Signature", signature)
	}
	want(t, "the challenge", verify("1700000000").Response.Body, `{"challenge":"c"}`)
	want(t, "another time", outcome(verify("1700000001")), "401")

	send := func(event string) node.Delivery {
		body := `{"event_id": "Ev1", "api_app_id": "A1", "authorizations": [{"user_id": "UBOT", "is_bot": true}], "event": ` + event + `}`
		return hook.post(body, "X-Slack-Request-Timestamp", "1700000000", "X-Slack-Signature", "v0="+sign("secret", []byte("v0:1700000000:"+body)))
	}
	want(t, "key", send(`{"type": "message", "channel": "C1", "user": "U1"}`).Key, "Ev1")
	for _, event := range []string{
		`{"type": "reaction_added", "item": {"channel": "C1"}}`,
		`{"type": "message", "channel": "C2", "user": "U1"}`,
		`{"type": "message", "channel": "C1", "user": "U9"}`,
		`{"type": "message", "channel": "C1", "app_id": "A1"}`,
		`{"type": "message", "channel": "C1", "subtype": "message_changed", "message": {"user": "UBOT"}}`,
		`null`,
	} {
		want(t, event, outcome(send(event)), "200")
	}
	hook.now = hook.now.Add(maxSlackClockSkew + time.Second)
	want(t, "a replay", outcome(verify("1700000000")), "401")
}

func TestSchedulesHaveN8nsDefaults(t *testing.T) {
	for interval, next := range map[string]string{
		`{}`:                   "Fri 2 Jan 00:00:00",
		`{"field": "seconds"}`: "Thu 1 Jan 10:00:30",
		`{"field": "minutes"}`: "Thu 1 Jan 10:05:00",
		`{"field": "hours", "hoursInterval": "4", "triggerAtMinute": 7}`: "Thu 1 Jan 12:07:00",
		`{"field": "weeks", "triggerAtHour": 9}`:                         "Sun 4 Jan 09:00:00",
		`{"field": "months"}`:                                            "Sun 1 Feb 00:00:00",
		`{"field": "cronExpression", "expression": "30 2 * * 1"}`:        "Mon 5 Jan 02:30:00",
	} {
		_, args := bind(t, Schedule(), `{"rule": {"interval": [`+interval+`]}}`)
		table, err := timetable(args)
		if table.Zone = time.UTC; err != nil {
			t.Fatal(err)
		}
		want(t, interval, table.Next(time.Date(2026, 1, 1, 10, 0, 0, 0, time.UTC)).Format("Mon 2 Jan 15:04:05"), next)
	}
}
