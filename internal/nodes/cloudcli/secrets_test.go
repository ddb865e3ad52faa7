package cloudcli

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv/random"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const (
	// planted is part of every secret that the node can recognise only by its field's name or by its format.
	planted = "0fa11ed5ec2e70fa11ed5ec2e7000abc"
	// given is a secret among the node's parameters.
	given = "given-to-the-node"
)

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// secretText returns random text that holds a secret, in one of the forms in which secrets turn up.
func secretText(r *rand.Rand) string {
	own := pick(r, stubPassword, stubKey, stubToken, given)
	queryName := pick(r, "token", "api_key", "access-token", "newGithubToken", "key", "X-Amz-Signature", "client_secret")
	return random.Text(r) + " " + pick(r,
		own, url.QueryEscape(own), value.JSON(own), base64.StdEncoding.EncodeToString([]byte(own)),
		"ghp_"+planted, "github_pat_11"+planted, "ck_"+planted, "sk-ant-"+planted, "eyJhbGciOiJIUzI1NiJ9."+planted+"."+planted,
		"https://me:"+planted+"@host/x", "postgres://me:p@"+planted+"@host", "https://"+planted+"@github.com/a/b",
		"http://host/?a=1&"+queryName+"="+planted+"&b=2",
		"Authorization: Basic "+planted, "authorization: token "+planted, "Bearer "+planted, "X-API-Key: "+planted,
		"export DB_PASSWORD='"+planted+"'", "AWS_SECRET_ACCESS_KEY="+planted, `{"clientSecret": "`+planted+`"}`,
		"-----BEGIN OPENSSH PRIVATE KEY-----\n"+planted+"\n"+planted+"\n-----END OPENSSH PRIVATE KEY-----",
	) + " " + random.Text(r)
}

// secretValue returns a JSON value with a secret somewhere inside.
func secretValue(r *rand.Rand, depth int) any {
	if depth > 0 {
		return pick[any](r,
			[]any{random.Value(r, 1), secretValue(r, depth-1)},
			value.NewObject("other", random.Value(r, 1), "k"+random.Text(r), secretValue(r, depth-1)),
		)
	}
	name := pick(r,
		"password", "Authorization", "apiKey", "x-api-key", "GITHUB_TOKEN", "refresh_token", "secret", "Set-Cookie", "privateKey",
	)
	args := pick(r, []any{"-y", "--api-key", planted}, []any{"--token=" + planted}, []any{"-H", "X-Auth-Token: " + planted})
	return pick[any](r,
		secretText(r),
		value.NewObject(secretText(r), true),
		value.NewObject(name, pick[any](r, planted, []any{planted})),
		value.NewObject(pick(r, "env", "headers", "httpHeaders", "environment"), value.NewObject("ANY", planted)),
		value.NewObject("name", "API_KEY", "value", planted),
		value.NewObject("args", args),
	)
}

func events(list ...*value.Object) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for _, event := range list {
			fmt.Fprintf(w, "data: %s\n\n", value.JSON(event))
		}
	}
}

func TestPropertyNoPlantedSecretComesOut(t *testing.T) {
	t.Parallel()
	s, r := newStub(t), rand.New(rand.NewPCG(5, 5))
	o := value.NewObject
	for range 1000 {
		v, text := secretValue(r, r.IntN(4)), secretText(r)
		// Error messages are masked more aggressively than data, so these forms must be caught there too.
		loose := pick(r, text, "password: "+planted, "wrong apiKey="+planted)
		outputMode := pick(r, finalResult, fullEventLog, itemPerEvent)
		job := fmt.Sprintf(`"projectPath": "/p", "message": "m", "outputMode": %q, "failOnError": %t`, outputMode, pick(r, true, false))
		failedClone := events(o("type", "progress", "message", text), o("type", "error", "message", loose))
		c := pick(r, []struct {
			operation, parameters string
			answer                http.HandlerFunc
		}{
			{"project list", `"skipSync": true`, answers(200, value.JSON([]any{o("x", v)}))},
			{"mcpServer list", `"scope": "user"`, answers(200, value.JSON(o("success", true, "data", o("servers", []any{o("x", v)}))))},
			{"mcpServer list", `"includeSensitive": true`, answers(500, value.JSON(o("error", o("message", loose, "details", v))))},
			{"git getStatus", `"projectId": "p"`, answers(pick(r, 200, 400), value.JSON(o("error", loose, "details", v)))},
			{"plugin call", `"name": "n", "path": "p", "confirm": "execute"`, answers(pick(r, 200, 500), value.JSON(v))},
			{"project clone", `"githubUrl": "u", "parentPath": "/p"`, failedClone},
			{"agent run", job, events(
				o("kind", "tool_use", "toolName", "Bash", "toolInput", o("command", text, "x", v)),
				o("kind", "text", "content", text),
				o("kind", "complete", "x", v),
				o("kind", pick(r, "error", "thinking"), "content", text),
				o("type", pick(r, "done", "cut short")),
			)},
		}...)
		s.answer = c.answer
		onError := pick(r, `"onError": "stopWorkflow"`, `"onError": "continueRegularOutput"`)
		result, reported := s.run(c.operation, c.parameters+`, "query": {"githubToken": "`+given+`"}`, onError)
		if len(s.requests) != 1 {
			t.Fatalf("%s was not sent: %s", c.operation, result)
		}
		for _, secret := range []string{planted, stubPassword[4:], stubKey, stubToken, given} {
			inJSON := strings.Trim(value.JSON(secret), `"`)
			for _, form := range []string{secret, url.QueryEscape(secret), inJSON, base64.StdEncoding.EncodeToString([]byte(secret))} {
				if strings.Contains(result+reported, form) {
					t.Fatalf("%s let %q out:\n%s\n%s", c.operation, form, result, reported)
				}
			}
		}
	}
}

func TestScreenshotsLeaveTheJSONWhereverTheyAre(t *testing.T) {
	t.Parallel()
	s := newStub(t)
	s.answer = answers(200, `{"sessions": [
		{"screenshotDataUrl": "data:image/jpeg;base64,QQ==", "tabs": [{"screenshotDataUrl": "data:image/png;base64,Qg=="}]},
		{"screenshotDataUrl": null}
	]}`)
	got, _ := s.run("browserUse listSessions", "")
	items, _ := value.AsList(got)
	for path, want := range map[string]string{
		"[0].json":                       `{"tabs":[{}]}`,
		"[0].binary.screenshot.fileName": `"screenshot.jpg"`,
		"[0].binary.screenshot2.bytes":   "1",
		"[1]":                            `{"json":{}}`,
	} {
		if v, _ := value.ParsePath(path).Get(items); value.JSON(v) != want {
			t.Errorf("%s is not %s in %s", path, want, got)
		}
	}
}
