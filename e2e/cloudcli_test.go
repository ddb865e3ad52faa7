package e2e

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

// echoingCloudCLI stores a credential for a server that answers each request with a
// description of it. The real one is tested by `make test-cloudcli`.
func echoingCloudCLI(h *testenv.Host, name string) {
	url := h.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.URL.Path == "/api/auth/login" && !strings.Contains(string(body), `" spaced password "`):
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/api/agent":
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprint(w, "data: {\"kind\": \"error\", \"content\": \"no credit\", \"sessionId\": \"s1\"}\n\ndata: {\"type\": \"done\"}\n\n")
			return
		}
		echo := object{"status": "ok", "version": "1.37.3", "token": "a-login-token", "name": name, "uri": r.RequestURI, "sent": string(body)}
		fmt.Fprint(w, testenv.JSON(object{"success": true, "data": echo}))
	}))
	h.SetCredential(name, "cloudCliApi", map[string]string{"baseUrl": url, "username": "me", "password": " spaced password "})
}

func TestCloudCLIFlagsBecomeParameters(t *testing.T) {
	h := newHost(t)
	echoingCloudCLI(h, "only")
	h.Write("commit.yaml", "projectId: 1\nmessage: loses\nfiles: [c]\n")
	for _, c := range []struct {
		args []string
		sent string
	}{
		{[]string{"git", "commit", "--project-id", "p", "--message", "={{ $json }}", "--files", "a,b", "--files", "c"}, `{"project":"p","message":"={{ $json }}","files":["a,b","c"]}`},
		{[]string{"git", "commit", "--params", "commit.yaml", "--message", "wins"}, `{"project":"1","message":"wins","files":["c"]}`},
		{[]string{"git", "deleteBranch", "--projectId", "p", "--branch", "b", "--force", "--confirm", "execute", "--body", `{"x": 1}`}, `{"x":1,"project":"p","branch":"b","force":true}`},
		{[]string{"file", "write", "--project-id", "p", "--path", "a", "--content", ""}, `{"filePath":"a","content":""}`},
	} {
		if got := h.Nightherd(append([]string{"cloudcli"}, c.args...)...).Item()["sent"]; got != c.sent {
			t.Errorf("%q sent %s, want %s", c.args, got, c.sent)
		}
	}
	wantText(t, h.Nightherd("cloudcli", "file", "download", "--project-id", "p", "--path", "a b", "--save", "-").WantCode(0).Stdout, `{"data":`, "path=a+b")
}

func TestCloudCLIMistakesNameTheFlag(t *testing.T) {
	h := newHost(t)
	cloudcli := func(line string) *testenv.Outcome { return h.Nightherd(strings.Split("cloudcli "+line, " ")...) }
	cloudcli("project list").WantCode(2, "nightherd credentials set NAME --type cloudCliApi")
	echoingCloudCLI(h, "first")
	for line, want := range map[string]string{
		"projcet list":                             `did you mean "project"?`,
		"project lst --limit 1":                    `did you mean "list"?`,
		"project archive":                          "nightherd: --project-id: it is required",
		"project archive --project-id=":            "--project-id: it is empty",
		"project archive --path x":                 "unknown flag: --path",
		"project create --path /a --path /b":       "--path is given twice",
		"conversation list --limit many":           "--limit: expected a number",
		"file download --project-id p --path a":    "--save: it is required",
		"attachment upload --file missing":         "--file: open missing",
		"mcp-server save --name n --env JUST_NAME": "--env: expected name=value",
	} {
		cloudcli(line).WantCode(2, want)
	}
	cloudcli("project delete --project-id p").WantCode(1, "--confirm: nothing was done")

	const job = "agent run --project-path /p --message m"
	cloudcli(job).WantCode(0, "status error: no credit")
	wantText(t, cloudcli(job+" --fail-on-error").WantCode(1, "status error: no credit").Stdout, `"sessionId": "s1"`)

	echoingCloudCLI(h, "second")
	cloudcli("task-master get-mcp-status").WantCode(2, "(first, second); choose one with --credential")
	wantFields(t, cloudcli("task-master get-mcp-status --credential second").Item(), object{"name": "second"})
}

func TestCloudCLIHasHelpAndCompletion(t *testing.T) {
	h := newHost(t)
	for line, want := range map[string]string{
		"--help":                                 "cloudcli",
		"help cloudcli git":                      "revert-local-commit",
		"cloudcli project delete --help":         "It needs confirm",
		"__complete cloudcli sch":                "scheduled-message",
		"__complete cloudcli browser fill":       "fill-form",
		"__complete cloudcli agent run --create": "--create-pull-request",
		"__complete cloudcli conversation send --approval-policy a": "abort\napprove\n",
		"nodes cloudCli": "browser pressKey",
	} {
		wantText(t, h.Nightherd(strings.Fields(line)...).WantCode(0).Stdout, want)
	}
}
