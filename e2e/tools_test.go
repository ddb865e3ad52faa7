package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
)

// pointAt stores the agent's credential, for a model API that is served here.
func (a *realAgent) pointAt(model http.Handler) {
	field, suffix := "url", ""
	switch a.credential {
	case "openAiApi":
		suffix = "/v1"
	case "googlePalmApi":
		field = "host"
	}
	a.SetCredential("work", a.credential, map[string]string{"apiKey": realKey, field: a.Serve(model) + suffix})
}

func (a *realAgent) lastSent() string {
	requests := a.model.Requests()
	return requests[len(requests)-1].Body
}

func nodeDir(t *testing.T) string {
	t.Helper()
	path, err := exec.LookPath("node")
	if err != nil {
		t.Fatal(err)
	}
	return filepath.Dir(path)
}

// stdioServer is an MCP server with one tool. It writes its argument and a variable to a
// file when it is asked for its tools.
const stdioServer = `require("readline").createInterface({input: process.stdin}).on("line", line => {
	const {id, method, params} = JSON.parse(line), [file, argument] = process.argv.slice(2)
	if (method == "tools/list") require("fs").writeFileSync(file, argument + " " + process.env.BIRD)
	const result = {
		initialize: {protocolVersion: params?.protocolVersion, capabilities: {tools: {}}, serverInfo: {name: "local", version: "1"}},
		"tools/list": {tools: [{name: "count_herons", description: "Counts.", inputSchema: {type: "object", properties: {}}}]},
	}[method]
	if (id !== undefined) console.log(JSON.stringify({jsonrpc: "2.0", id, ...(result ? {result} : {error: {code: -32601, message: "no"}})}))
})`

// httpServer is the same over HTTP. It keeps the header that came with that request.
type httpServer struct{ header atomic.Value }

func (s *httpServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct {
		ID     any
		Method string
		Params struct{ ProtocolVersion string }
	}
	if json.NewDecoder(r.Body).Decode(&request) != nil {
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	} else if request.ID == nil {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	reply := object{"jsonrpc": "2.0", "id": request.ID}
	switch request.Method {
	case "initialize":
		reply["result"] = object{"protocolVersion": request.Params.ProtocolVersion, "capabilities": object{"tools": object{}}, "serverInfo": object{"name": "remote", "version": "1"}}
	case "tools/list":
		s.header.Store(r.Header.Get("X-Bird"))
		reply["result"] = object{"tools": []object{{"name": "count_otters", "description": "Counts.", "inputSchema": object{"type": "object", "properties": object{}}}}}
	default:
		reply["error"] = object{"code": -32601, "message": "no"}
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(reply)
}

func wantServersStarted(t *testing.T, a *realAgent) {
	t.Helper()
	const awkward = `it's "a" \ {file:x} 🐑`
	remote := &httpServer{}
	url := a.Serve(remote)
	a.Run(a.step(object{"allow_hosts": []string{strings.TrimPrefix(url, "http://")}, "mcp_servers": object{
		"local":  object{"command": "node", "args": []string{a.Write("server.js", stdioServer), a.Project + "/listed", awkward}, "env": object{"BIRD": "heron"}},
		"remote": object{"url": url + "/mcp", "headers": object{"X-Bird": "wren"}},
	}})).Item()
	if got, want := fmt.Sprint(a.Read("listed"), " ", remote.header.Load()), awkward+" heron wren"; got != want {
		t.Errorf("the servers got %q, want %q", got, want)
	}
}

func TestAnAgentIsGivenItsMCPServers(t *testing.T) {
	eachAgent(t, "Done.", []string{"true"}, func(t *testing.T, a *realAgent) {
		wantServersStarted(t, a)
		item := a.Run(a.step(object{"mcp_servers": object{"dead": object{"command": "false"}}, "raise_on_error": false})).Item()
		wantFields(t, item, object{"error_kind": "blocked"})
		wantText(t, item["error"], "dead")
	})
}

func TestClaudeCodeIsHeldToItsAllowedTools(t *testing.T) {
	a := newAgent(t, "claudeCode", &scripted.Model{Commands: []string{"touch allowed", "mkdir denied"}, Answer: "Done."})
	a.Run(a.step(object{"allowed_tools": []string{"Read"}})).Item()
	wantText(t, a.sent(), `"name":"Read"`)
	if wantNoText(t, a.sent(), `"name":"Bash"`, `"name":"Write"`); a.Exists("allowed") {
		t.Error("the shell ran")
	}
	item := a.Run(a.step(object{"allowed_tools": []string{"Bash(touch *)"}, "raise_on_error": false})).Item()
	if wantFields(t, item, object{"error_kind": "blocked"}); !a.Exists("allowed") || a.Exists("denied") {
		t.Error("the pattern did not hold")
	}
}

func TestToolsThatCannotBeHadAreRefusedAtLoad(t *testing.T) {
	h := newHost(t)
	server := object{"s": object{"command": "x"}}
	for want, workflow := range map[string]string{
		"allowed_tools: unknown parameter":       step("codex", object{"prompt": "x", "allowed_tools": []string{"shell"}}),
		"mcp_servers: unknown parameter":         step("aider", object{"prompt": "x", "mcp_servers": server}),
		"either a command or a url":              step("codex", object{"prompt": "x", "mcp_servers": object{"s": object{}}}),
		"only letters, digits":                   step("codex", object{"prompt": "x", "mcp_servers": object{"a.b": server["s"]}}),
		"aider takes no MCP servers":             step("codex", object{"prompt": "x", "mcp_servers": server, "fallback": []string{"aider"}}),
		"codex cannot be held to allowed_tools":  step("claudeCode", object{"prompt": "x", "allowed_tools": []string{"Read"}, "fallback": []string{"codex"}}),
		"needs allowed_tools of its own":         step("claudeCode", object{"prompt": "x", "allowed_tools": []string{"Read"}, "fallback": []string{"gemini"}}),
		`did you mean "codex"`:                   step("claudeCode", object{"prompt": "x", "fallback": []string{"codx"}}),
		"fallback[0]: modl: unknown parameter; ": step("claudeCode", object{"prompt": "x", "fallback": []object{{"agent": "codex", "modl": "m"}}}),
	} {
		h.Nightherd("validate", h.Workflow(workflow)).WantCode(2, want)
	}
}
