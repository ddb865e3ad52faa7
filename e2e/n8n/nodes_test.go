//go:build n8n

package n8n

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func (u user) command(t *testing.T) {
	hidden := u.host.Write(u.host.Home+"/secret.txt", "secret")
	shown := filepath.Dir(u.host.Write("shown/note.txt", "a note"))
	const hostile = `={{ 6 * 7 }} $(echo no); '"`
	workflow := chain([]any{"plain", hostile},
		u.node("Run", "cliExecute", object{
			"command": "=printf '%s|' {{ $json.v }} \"$WHO\"; cat /data/note.txt " + hidden, "shell": true, "isolationLevel": "strict",
			"additionalMounts": object{"values": []object{{"source": shown, "destination": "/data"}}},
			"options":          object{"maxMemoryMB": 64, "env": object{"values": []object{{"name": "WHO", "value": "=item {{ $itemIndex }}"}}}},
		}),
		u.node("Trace", "cliExecute", object{"command": "printf", "args": []string{"%s", "={{ $('Items').item.json.v }}"}}),
	)
	for _, run := range u.bothEngines() {
		r := run(t, workflow)
		r.want("Run", 0, "stdout", "plain|item 0|a note", hostile+"|item 1|a note")
		r.want("Run", 0, "exitCode", 1, 1)
		r.want("Run", 0, "sandbox.network", "isolated", "isolated")
		r.want("Run", 0, "sandbox.limits.memory.max", 64<<20, 64<<20)
		r.want("Trace", 0, "stdout", "plain", hostile)
	}
	if listed := u.host.Nightherd("executions", "list").WantCode(0).Stdout; !strings.Contains(listed, "n8n: Test") {
		t.Errorf("the step is not among this nightherd's executions:\n%s", listed)
	}
}

func (u user) agents(t *testing.T) {
	first, second := u.host.Project+"/first", u.host.Project+"/second"
	u.host.Write(first+"/README", "")
	u.host.Write(second+"/README", "")
	workflow := chain([]any{"Make a file."},
		u.node("Claude", "claudeCode", object{"prompt": "={{ $json.v }}", "working_directory": first}, "anthropicApi"),
		u.node("Codex", "codex", object{"prompt": "=Review this: {{ $json.output }}", "working_directory": second, "options": object{"budget": object{"tokens": 100000}}}, "openAiApi"),
	)
	for _, run := range u.bothEngines() {
		r := run(t, workflow)
		for name, dir := range map[string]string{"Claude": first, "Codex": second} {
			r.want(name, 0, "output", "It is done.")
			r.want(name, 0, "auth", "credential")
			r.want(name, 0, "sandbox.level", "standard")
			if seen := u.host.Read(dir + "/seen.txt"); u.host.Read(dir+"/made.txt") != "made\n" || strings.Contains(seen, modelKey) || strings.Contains(seen, "N8N_") {
				t.Errorf("%s has not made its file, or saw too much:\n%s", name, seen)
			}
			must(t, os.Remove(dir+"/made.txt"))
		}
	}
	if stored := u.host.Read(u.host.State+"/nightherd.db") + u.host.Read(u.host.State+"/nightherd.db-wal"); strings.Contains(stored, modelKey) {
		t.Error("nightherd has stored n8n's key")
	}
}

func (u user) conversation(t *testing.T) {
	content := make([]byte, 20<<20) // more than a server's limit for other requests
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	cloud := func(name, resource, operation string, parameters object) object {
		parameters["resource"], parameters["operation"] = resource, operation
		return u.node(name, "cloudCli", parameters, "cloudCliApi")
	}
	for _, run := range u.bothEngines() {
		project, err := os.MkdirTemp(u.cloudHome, "project-")
		must(t, err)
		u.host.Write(project+"/source.bin", string(content))
		const id = "={{ $('Project').item.json.projectId }}"
		before := u.logins.Load()
		r := run(t, chain([]any{"Say hello."},
			cloud("Project", "project", "create", object{"path": project}),
			cloud("Download", "file", "download", object{"projectId": id, "path": "source.bin"}),
			cloud("Upload", "file", "upload", object{"projectId": id, "options": object{"targetPath": "copies"}}),
			cloud("Send", "conversation", "send", object{"projectPath": project, "message": "={{ $('Items').item.json.v }}"}),
			cloud("Again", "conversation", "send", object{"sessionId": "={{ $json.sessionId }}", "message": "Once more."}),
		))
		r.want("Send", 0, "text", "Hello from CloudCLI.")
		r.want("Again", 0, "sessionId", r.Nodes["Send"][0][0][0]["sessionId"])
		if logins := u.logins.Load() - before; logins != 1 {
			t.Errorf("%d logins, want 1", logins)
		}
		if !slices.ContainsFunc(r.Binary, func(f object) bool {
			return f["fileName"] == "source.bin" && f["id"] == fmt.Sprintf("%x", sha256.Sum256(content))
		}) || u.host.Read(project+"/copies/source.bin") != string(content) {
			t.Errorf("the file has not come through whole: %v", r.Binary)
		}
	}
}

func (u user) failures(t *testing.T) {
	failing := func(onError string) object {
		n := u.node("Agent", "claudeCode", object{"prompt": "Go.", "working_directory": "={{ $json.v }}"}, "anthropicApi")
		n["onError"] = onError
		return n
	}
	values := []any{u.host.Project, "/nowhere"}
	const message = "parameters.working_directory: the folder /nowhere does not exist"
	asked := len(u.model.Requests())
	if r := u.run(t, chain(values, failing("stopWorkflow")), "error"); r.Error != "item 1: "+message || len(u.model.Requests()) != asked {
		t.Errorf("got %q after %d requests to the model", r.Error, len(u.model.Requests())-asked)
	}
	r := u.run(t, chain(values, failing("continueRegularOutput")), "success")
	r.want("Agent", 0, "error", nil, message)
	r = u.run(t, chain(values, failing("continueErrorOutput")), "success")
	r.want("Agent", 0, "output", "It is done.")
	r.want("Agent", 1, "v", "/nowhere")

	slow := u.node("Agent", "claudeCode", object{"prompt": "Go.", "working_directory": u.host.Project, "timeout_seconds": 0.05}, "anthropicApi")
	slow["onError"] = "continueErrorOutput"
	r = u.run(t, chain([]any{1}, slow), "success")
	r.want("Agent", 1, "details.error_kind", "timeout")

	unconfirmed := u.node("Delete", "cloudCli", object{"resource": "project", "operation": "delete", "projectId": "p"}, "cloudCliApi")
	if r := u.run(t, chain([]any{1}, unconfirmed), "error"); !strings.Contains(r.Error, "nothing was done") {
		t.Errorf("got %q", r.Error)
	}
}

func (u user) cancellation(t *testing.T) {
	marker := fmt.Sprint("1000.", rand.Uint32())
	saved, err := u.Save(t.Context(), chain([]any{1}, u.node("Sleep", "cliExecute", object{"command": "sleep", "args": []string{marker}, "timeout": 1000})))
	must(t, err)
	id, err := u.Begin(t.Context(), saved)
	must(t, err)
	testenv.Await(t, "the command", func() bool { return testenv.Running(marker) })
	_, err = u.Call(t.Context(), http.MethodPost, "/executions/"+id+"/stop", nil)
	must(t, err)
	testenv.Await(t, "its end", func() bool {
		return !testenv.Running(marker) && strings.Contains(u.host.Nightherd("executions", "list").Stdout, "cancelled")
	})
}

func (w *world) credentialTests(t *testing.T) {
	for typ, secret := range map[string]string{"nightherdApi": "token", "cloudCliApi": "password"} {
		for want, text := range map[string]string{"OK": w.credentials[typ][secret], "Error": "a wrong one"} {
			data, _ := value.Parse(testenv.JSON(w.credentials[typ]))
			data.(*value.Object).Set(secret, text)
			tried := value.NewObject("name", typ, "type", typ, "data", data)
			saved, err := w.Call(t.Context(), http.MethodPost, "/credentials", tried)
			must(t, err)
			tried.Set("id", saved.Get("id"))
			if got, err := w.Call(t.Context(), http.MethodPost, "/credentials/test", value.NewObject("credentials", tried)); err != nil || got.Get("status") != want {
				t.Errorf("%s: got %s, %v; want %s", typ, value.JSON(got), err, want)
			}
		}
	}
}
