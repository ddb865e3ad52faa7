package e2e

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
)

// stepRequest returns what n8n's package sends for a node whose one expression, "=v", gives each of the values in turn.
func stepRequest(node string, credentials object, values ...any) string {
	lines := []string{testenv.JSON(object{"step": object{"workflow": "Test", "node": plain(node), "credentials": credentials}})}
	for _, v := range values {
		lines = append(lines, testenv.JSON(object{"item": object{"json": object{}, "expressions": object{"=v": []object{{"value": v}}}}}))
	}
	return strings.Join(append(lines, `{"end": {}}`), "\n")
}

// stepAnswer groups the lines of an answer by their member.
func stepAnswer(text string) map[string][]any {
	answer := map[string][]any{}
	for line := range strings.Lines(text) {
		if line != "\n" {
			for member, v := range plain(line).(object) {
				answer[member] = append(answer[member], v)
			}
		}
	}
	return answer
}

func runStep(h *testenv.Host, request string) *testenv.Outcome {
	cmd := h.Command("step")
	cmd.Stdin = strings.NewReader(request)
	return h.Finish(cmd)
}

func TestAStepOfN8nsSitsOutALimitAndKeepsNoKey(t *testing.T) {
	h, model := newHost(t), &scripted.Model{Answer: "Done.", Accept: scripted.Only(realKey)}
	limited := false // the items take turns
	url := h.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if len(model.Requests()) == 1 && !limited {
			limited = true
			usageLimit("claudeCode", time.Now().Add(2*time.Second)).ServeHTTP(w, r)
		} else {
			model.ServeHTTP(w, r)
		}
	}))
	node := step("n8n-nodes-nightherd.claudeCode", object{"prompt": "=v", "working_directory": "."}, "credentials", object{"anthropicApi": "Mine"})
	outcome := runStep(h, stepRequest(node, object{"anthropicApi": object{"apiKey": realKey, "url": url, "header": false}}, "The first.", "The second.")).WantCode(0)
	answer := stepAnswer(outcome.Stdout)
	wantFields(t, answer, object{"end[0].status": "success", "item[0].json.output": "Done.", "item[1].json.output": "Done.", "item[1].from": []int{1}})
	if wantText(t, answer["warning"], "usage limit to reset, until"); len(model.Requests()) != 2 {
		t.Errorf("the model answered %d times for two items", len(model.Requests()))
	}
	wantNoText(t, outcome.Stdout+h.Read(h.State+"/nightherd.db")+h.Read(h.State+"/nightherd.db-wal"), realKey)
}

func TestAStepOfN8nsIsRecordedButNotResumed(t *testing.T) {
	h := newHost(t)
	h.SetCredential("Mine", "anthropicApi", map[string]string{"apiKey": realKey})
	node := step("cliExecute", object{"command": "true", "timeout": "=v"})
	end := stepAnswer(runStep(h, stepRequest(node, nil, "soon")).WantCode(0).Stdout)["end"][0].(object)
	wantFields(t, end, object{"status": "error", "error": `parameters.timeout: expected a number, got the text "soon"`})
	wantText(t, h.Nightherd("executions", "show", end["execution"].(string)).Stdout, "n8n: Test")
	h.Nightherd("resume", end["execution"].(string)).WantCode(1, "run it again there")

	for want, node := range map[string]string{
		`unknown node type "executeCommand"`:           step("executeCommand", object{"command": "true"}),
		`credential "Mine": apiKey: it is required`:    step("claudeCode", object{"prompt": "Go.", "working_directory": "."}, "credentials", object{"anthropicApi": "Mine"}),
		"does not say what this expression gave":       step("cliExecute", object{"command": "={{ 'true' }}"}),
		"parameters.options.timeout: it is also set":   step("cliExecute", object{"command": "true", "timeout": 1, "options": object{"timeout": 2}}),
		`parameters.env.values[1].name: the text "A" `: step("cliExecute", object{"command": "true", "env": object{"values": []object{{"name": "A"}, {"name": "A"}}}}),
		"parameters.credentials: unknown parameter":    step("claudeCode", object{"prompt": "Go.", "credentials": object{"anthropicApi": "Mine"}}),
	} {
		wantText(t, stepAnswer(runStep(h, stepRequest(node, nil, 1)).WantCode(0).Stdout)["end"][0].(object)["error"], want)
	}
}

func TestANodeFromN8nsEditorHasOnlyN8nsExpressions(t *testing.T) {
	h := newHost(t)
	parameters := object{"command": "sh", "args": []string{"-c", `printf '%s %s' "$A" "$0"`, "{{ $json.v }}"}, "env": `{"A": "=SUM(1)"}`}
	wantFields(t, h.Run(step("cliExecute", parameters), "--input", `{"v": 1}`).Item(), object{"stdout": "SUM(1) 1"})
	parameters["options"] = object{}
	wantFields(t, h.Run(step("cliExecute", parameters), "--input", `{"v": 1}`).Item(), object{"stdout": "=SUM(1) {{ $json.v }}"})

	parameters["apiKey"] = realKey
	wantNoText(t, h.Run(step("cliExecute", parameters)).WantCode(2, "parameters.apiKey: it is for n8n's form").Stderr, realKey)
}

func TestATokenThatIsTypedIntoAFormIsNotStoredInTheClear(t *testing.T) {
	h := newHost(t)
	node := step("cloudCli", object{"resource": "project", "operation": "clone", "githubUrl": "https://example.com/a", "parentPath": "/a", "options": object{"githubToken": realKey}},
		"credentials", object{"cloudCliApi": "Mine"})
	login := object{"cloudCliApi": object{"baseUrl": h.Serve(http.NotFoundHandler()), "username": "me", "password": "a-password"}}
	wantText(t, runStep(h, stepRequest(node, login, 1)).WantCode(0).Stdout, "no CloudCLI answers")
	stored := h.Read(h.State+"/nightherd.db") + h.Read(h.State+"/nightherd.db-wal")
	wantText(t, stored, "n8n: Test")
	wantNoText(t, stored, realKey, "a-password")
}

func TestARequestThatIsCutOffOrOutOfOrderRunsNothing(t *testing.T) {
	h := newHost(t)
	s := h.StartServer()
	whole := strings.Split(stepRequest(step("cliExecute", object{"command": "touch", "args": []string{h.Project + "/ran"}, "sandboxEnabled": false}), nil, 1), "\n")
	head, item, end, file := whole[0], whole[1], whole[2], `{"file": {"field": "data"}}`
	for want, lines := range map[string][]string{
		`line 3: the request stops before its "end"`: {head, item},
		`line 5: the request stops before its "end"`: {head, item, file, `{"data": "YQ=="}`},
		`line 1: expected "step"`:                    {item, end},
		`line 2: expected an "item"`:                 {head, end},
		`line 3: expected "item", "file" or "end"`:   {head, item, `{"data": "YQ=="}`, end},
		`line 4: illegal base64`:                     {head, item, file, `{"data": "?"}`, end},
		`something follows`:                          {head, item, end, item},
	} {
		runStep(h, strings.Join(lines, "\n")).WantCode(2, want)
		s.API("POST", "/steps", strings.Join(lines, "\n")).Want(422, strings.ReplaceAll(want, `"`, `\"`))
	}
	if left, _ := os.ReadDir(h.State + "/executions"); h.Exists("ran") || len(left) > 0 {
		t.Errorf("it has run, or left %v", left)
	}
	if runStep(h, strings.Join([]string{head, item, file, end}, "\r\n")+"\r\n").WantCode(0); !h.Exists("ran") {
		t.Error("the whole request has not run")
	}
}

func TestAStepEndsWhenN8nHasGone(t *testing.T) {
	h, marker := newHost(t), fmt.Sprint("1000.", time.Now().UnixNano())
	cmd := h.Command("step")
	cmd.Stdin, cmd.Stdout = strings.NewReader(stepRequest(step("cliExecute", object{"command": "sleep", "args": []string{marker}, "timeout": 1000}), nil, 1)), nil
	answer, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		t.Fatal(err)
	}
	testenv.Await(t, "the command", func() bool { return testenv.Running(marker) })
	if _, err := bufio.NewReader(answer).ReadString('\n'); err != nil || answer.Close() != nil {
		t.Fatal(err)
	}
	h.Finish(cmd).WantCode(0)
	if wantText(t, h.Nightherd("executions", "list").Stdout, "cancelled"); testenv.Running(marker) {
		t.Error("the command is still running")
	}
}

func TestAServerThatIsShuttingDownFinishesAStepOfN8nsAndTakesNoOther(t *testing.T) {
	h := newHost(t)
	s := h.StartServer()
	request := stepRequest(step("cliExecute", object{
		"command": "touch begun; until [ -e go ]; do sleep 0.01; done", "shell": true, "timeout": 1000,
		"additionalMounts": object{"values": []object{{"source": h.Project, "readWrite": true}}},
	}), nil, 1, 2)
	replied := make(chan *testenv.Reply)
	go func() { replied <- s.API("POST", "/steps", request) }()
	testenv.Await(t, "the first item", func() bool { return h.Exists("begun") })
	s.Signal(syscall.SIGTERM)
	testenv.Await(t, "the refusal", func() bool {
		return strings.Contains(s.API("POST", "/steps", stepRequest(step("cliExecute", object{"command": "true"}), nil, 1)).Body, "has not begun the step")
	})
	h.Write("go", "")
	wantFields(t, stepAnswer((<-replied).Want(200).Body), object{"end[0].status": "success", "item[1].json.exitCode": 0})
	if code := s.Wait(); code != 0 {
		t.Errorf("exit code = %d", code)
	}
}
