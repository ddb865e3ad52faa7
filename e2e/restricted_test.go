package e2e

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

func isolated(command string, parameters object) string {
	if parameters == nil {
		parameters = object{}
	}
	parameters["isolationLevel"] = "strict"
	return shell(command, parameters)
}

// restrictedHost has things worth taking, which an ordinary run could have.
func restrictedHost(t *testing.T, grants string) *testenv.Host {
	h := newHost(t)
	h.SetCredential("work", "anthropicApi", map[string]string{"apiKey": realKey})
	h.Env = append(h.Env, "REGION=north", "OTHER=south")
	h.Write(h.State+"/config.yaml", "env: {allow: [REGION, OTHER]}\nrestricted: {"+strings.ReplaceAll(grants, "<project>", h.Project)+"}")
	h.Write("data/file", "content")
	h.Fake("claude", answer("Done."))
	return h
}

func TestRestrictedModeRefusesAtLoad(t *testing.T) {
	t.Parallel()
	for name, tt := range map[string]struct{ step, says string }{
		"claudeCode":         {step("claudeCode", anyPrompt), "the claudeCode node"},
		"codex":              {step("codex", anyPrompt), "the codex node"},
		"antigravity":        {step("antigravity", anyPrompt), "the antigravity node"},
		"the community node": {step("@a/n8n-nodes-claudecode.claudeCode", anyPrompt), "the claudeCode node"},
		"an agent CLI":       {isolated("timeout 9 claude -p x", nil), "this command runs Claude Code"},
		"no sandbox":         {shell("true", object{"sandboxEnabled": false}), "parameters.sandboxEnabled: restricted mode refuses a step with no sandbox"},
		"the host's network": {shell("true", nil), "the host's network"},
		"a host's port":      {isolated("true", object{"networkAccess": "loopback", "loopbackPorts": []int{5432}}), "private addresses (127.0.0.1:5432)"},
		"a private host":     {isolated("true", object{"networkAccess": "allowlist", "allowHosts": []string{"10.0.0.0/8"}}), "private addresses (10.0.0.0/8)"},
		"a mount":            {isolated("true", object{"additionalMounts": []any{object{"source": "data"}}}), "parameters.additionalMounts: restricted mode refuses reading"},
		"a computed mount":   {isolated("true", object{"additionalMounts": []any{object{"source": "{{ $json.dir }}"}}}), "reading the host's files;"},
		"executeCommand":     {line("true"), "the executeCommand node"},
		"ssh":                {step("ssh", object{"command": "true"}), "the ssh node"},
		"cloudCli":           {cloudCLI("project list"), "the cloudCli node: it runs agents"},
		"reading a file":     {step("readWriteFile", object{"fileSelector": "data/*"}), "reading the host's files"},
		"writing a file":     {step("readWriteFile", object{"operation": "write", "fileName": "new"}), "writing the host's files"},
		"$env":               {set(false, "a", "={{ $env.REGION }}"), "$env (REGION)"},
		"$env in Code":       {code("return {a: $env.REGION}"), "parameters.jsCode: restricted mode refuses $env"},
		"$credentials":       {set(false, "a", "={{ $credentials.anthropicApi.apiKey }}"), "refuses credentials"},
		"a named credential": {step("httpRequest", object{"url": "https://example.com"}, "credentials", object{"anthropicApi": "work"}), "credentials (work)"},
		"a default one":      {step("slack", object{"select": "channel", "channelId": "C1", "text": "x"}), "refuses credentials"},
		"a private address":  {step("httpRequest", object{"url": "http://localhost:8080/"}), "private addresses (localhost:8080)"},
		"a sub-workflow":     {step("executeWorkflow", object{"source": "parameter", "workflowJson": chain(byHand, line("true"))}), "the executeCommand node"},
		"a foreign workflow": {step("executeWorkflow", object{"source": "localFile", "workflowPath": "data/file"}), "reading the host's files"},
	} {
		t.Run(name, func(t *testing.T) {
			h := restrictedHost(t, "")
			file := h.Workflow(strings.Replace(tt.step, "{", `{"name": "Theirs", `, 1))
			h.Nightherd("validate", "--restricted", file).WantCode(2, `node "Theirs"`, tt.says)
			// It is refused before anything starts, so nothing is dialled.
			wantNoText(t, h.Nightherd("run", "--restricted", file).WantCode(2, tt.says).Stderr, "start ")
			wantNoText(t, h.Nightherd("validate", file).Stderr, "restricted")
		})
	}
}

func TestRestrictedModeRefusesWhatOnlyARunReveals(t *testing.T) {
	t.Parallel()
	for name, tt := range map[string]struct{ step, says string }{
		"the level":         {shell("true", object{"isolationLevel": "={{ 'no' + 'ne' }}"}), "a step with no sandbox"},
		"a weaker level":    {shell("true", object{"isolationLevel": "={{ 'standard' }}"}), "the host's network"},
		"the network":       {isolated("true", object{"networkAccess": "={{ 'host' }}"}), "the host's network"},
		"a list of mounts":  {isolated("true", object{"additionalMounts": "={{ [{source: 'data'}] }}"}), "reading the host's files"},
		"$env":              {code("return {a: globalThis['$e' + 'nv'].REGION}"), "$env (REGION)"},
		"a credential":      {code("return {a: __ask('credential', 'anthropicApi')}"), "refuses credentials"},
		"an address":        {step("httpRequest", object{"url": "={{ $json.url }}"}), "private addresses"},
		"a built workflow":  {step("executeWorkflow", object{"source": "parameter", "workflowJson": "={{ $json.workflow }}"}), "the executeCommand node"},
		"a workflow's path": {step("executeWorkflow", object{"source": "localFile", "workflowPath": "={{ $json.path }}"}), "reading the host's files"},
	} {
		t.Run(name, func(t *testing.T) {
			h, server := restrictedHost(t, ""), &counter{}
			input := testenv.JSON(object{"url": h.Serve(server), "workflow": chain(byHand, line(payload)), "path": h.Write("other.json", byHand)})
			if h.Run(tt.step, "--restricted", "--input", input).WantCode(1, "restricted mode refuses", tt.says); server.Load() > 0 || h.Exists("ran") {
				t.Error("it reached the host all the same")
			}
			wantNoText(t, h.Run(tt.step, "--input", input).Stderr, "restricted")
		})
	}
}

func TestRestrictedModeRunsWhatIsHarmless(t *testing.T) {
	h := restrictedHost(t, "")
	h.Fake("private-tool", "echo private")
	file := h.Workflow(chain(
		code("console.log('logged'); await new Promise(r => setTimeout(r, 1)); return [1, 2].map(n => ({n, at: DateTime.fromISO('2026-01-01T00:00Z').setZone('Asia/Tokyo').hour}))"),
		step("executeWorkflow", object{"source": "localFile", "workflowPath": "beside.json"}),
		isolated("echo {{ $json.text.toUpperCase() }}; private-tool", nil),
	))
	h.Write(strings.Replace(file, "workflow.yaml", "beside.json", 1), chain(byHand, set(false, "text", "=é{{ $json.n / 2 }}-{{ $json.at }}")))
	wantFields(t, h.Nightherd("run", "--restricted", file).WantCode(0, "logged").Items(), object{"[0].stdout": "É0.5-9\n", "[1].exitCode": 127})
	wantFields(t, h.Nightherd("run", file).Items(), object{"[1].stdout": "É1-9\nprivate\n"})

	h.Write(h.State+"/config.yaml", "code: {timeoutSeconds: 0.2, maxMemoryMB: 16}")
	for body, want := range map[string]string{"for (;;);": "longer than its limit", "const a = []; for (;;) a.push('x'.repeat(1e6) + a.length)": "16 MiB", "\nnull.x": "[line 2]"} {
		h.Run(code(body), "--restricted").WantCode(1, want)
	}
}

func TestRestrictedJavaScriptRunsInASandboxedChild(t *testing.T) {
	h := restrictedHost(t, "")
	file := h.Workflow(code("await new Promise(r => setTimeout(r, 200000)); return {}"))
	cmd := h.Command("run", "--restricted", file)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	var child string
	testenv.Await(t, "the child", func() bool {
		child = testenv.Descendant(cmd.Process.Pid, "__nightherd-javascript")
		return child != ""
	})
	ours, _ := os.Readlink("/proc/self/ns/net")
	theirs, err := os.Readlink(child + "/ns/net")
	if status := h.Read(child + "/status"); err != nil || ours == theirs || !strings.Contains(status, "Seccomp:\t2") || h.Exists(child+"/root"+h.Home) {
		t.Errorf("it is not confined: %v\n%s", err, status)
	}
	if err := cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	if h.Finish(cmd).WantCode(130); h.Exists(child) {
		t.Error("it outlived the run")
	}

	h.Fake("bwrap", "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1")
	h.Run(code("return {}"), "--restricted").WantCode(1, "the sandbox cannot start")
	h.Run(code("return {}")).WantCode(0)
}

func TestAPolicyGrantsWhatItNamesAndNoMore(t *testing.T) {
	h := restrictedHost(t, "nodes: [claudeCode], read: [<project>/data], write: [<project>/out], credentials: [work], env: [REGION]")
	h.Write("out/file", "")
	if err := os.Symlink(h.Home, h.Project+"/data/home"); err != nil {
		t.Fatal(err)
	}
	mount := func(source string, write bool) string {
		return isolated("cat file", object{"additionalMounts": []any{object{"source": source, "readWrite": write}}})
	}
	for workflow, code := range map[string]int{
		step("claudeCode", object{"prompt": "x", "working_directory": "out"}, "credentials", object{"anthropicApi": "work"}): 0,
		step("claudeCode", object{"prompt": "x", "working_directory": "data"}):                                               2,
		step("claudeCode", object{"prompt": "x", "working_directory": "out", "sandbox": "none"}):                             2,
		step("codex", object{"prompt": "x", "working_directory": "out"}):                                                     2,

		mount("data", false): 0, mount("data", true): 2, mount("data/home", false): 2, mount("data/..", false): 2,
		mount("{{ $json.a ?? 'data' }}", false): 0, mount("{{ $json.a ?? '.' }}", false): 1,
		step("readWriteFile", object{"fileSelector": "data/*/bin/claude"}): 1,
		set(false, "a", "={{ $env.REGION }}"):                              0,
		set(false, "a", "={{ $env.OTHER }}"):                               2,
		set(false, "a", "={{ $env['OT' + 'HER'] }}"):                       1,
	} {
		h.Run(workflow, "--restricted").WantCode(code)
	}
}

func TestAGrantedAddressCannotRedirectToAnother(t *testing.T) {
	h, other := newHost(t), &counter{}
	granted := h.Serve(http.RedirectHandler(h.Serve(other), http.StatusFound))
	h.Write(h.State+"/config.yaml", "restricted: {addresses: ['"+strings.TrimPrefix(granted, "http://")+"']}")
	if h.Run(step("httpRequest", object{"url": granted}), "--restricted").WantCode(1, "restricted mode refuses private addresses"); other.Load() > 0 {
		t.Error("the other server got a request")
	}
	if h.Run(step("httpRequest", object{"url": granted})); other.Load() != 1 {
		t.Error("the redirect leads nowhere")
	}
}

func TestARestrictedWorkflowCannotBorrowAnothersStaticData(t *testing.T) {
	h := newHost(t)
	workflow := `{"id": "same", "nodes": [` + code("const data = $getWorkflowStaticData('global'); data.runs = (data.runs ?? 0) + 1; return data") + `]}`
	got := []any{h.Run(workflow).Item(), h.Run(workflow, "--restricted").Item(), h.Run(workflow).Item()}
	wantFields(t, got, object{"[0].runs": 1, "[1].runs": 1, "[2].runs": 2})
}

func TestARestrictedExecutionCannotRunForEver(t *testing.T) {
	h := newHost(t)
	h.Write(h.State+"/config.yaml", "restricted: {executionSeconds: 0.2}")
	flow := h.Workflow(step("wait", object{"amount": 1, "unit": "seconds"}))
	h.Nightherd("run", flow).WantCode(0)
	h.Nightherd("run", "--restricted", flow).WantCode(1, "restricted.executionSeconds")
}
