package web_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/execution"
)

func TestAWorkflowsInputsAreTheFieldsOfItsForm(t *testing.T) {
	root := startAsRoot(t)
	root.Put("typed", `
inputs:
  task: {description: What <b>to</b> do.}
  ask: {default: true}
  count: {type: integer, default: 3}
  level: {choices: [low, high], required: false}
  names: {default: [a, b], of: string}
  extra: {type: object, required: false}
  suffix: {default: x}
steps:
  - fail: "{{ JSON.stringify(inputs) }}"`)
	root.get("/ui/workflows/typed").Want(200, "<b>task</b> (required) What &lt;b&gt;to&lt;/b&gt; do.", `name="input.ask" value="true" checked`,
		"3</textarea>", "<option>high</option>", "a\nb</textarea>", "More inputs")

	const run = "/ui/workflows/typed/run"
	form := url.Values{"fields": {"true"}, "input.count": {"many"}, "input.names": {" c \r\n\r\nd"}, "input.extra": {"n: 1"}}
	root.post(run, form).Want(422, "input task: it is required", "input count: expected a number", "many</textarea>").Without(" checked")

	form.Set("input.task", "One\r\nTwo")
	form.Set("input.count", "")
	id := strings.TrimPrefix(root.post(run, form).Want(303).Header.Get("Location"), "/ui/executions/")
	const want = `{"task":"One\nTwo","ask":false,"count":3,"level":null,"names":["c","d"],"extra":{"n":1},"suffix":""}`
	if got := root.Await(id, execution.Error).Detail; !strings.HasSuffix(got, want) {
		t.Errorf("the workflow got %s", got)
	}
}

func TestAnImportNamesTheLineOfAMistake(t *testing.T) {
	form := url.Values{"text": {"steps:\n  - run: a\n  - {id: b, run: '{{ steps.c.stdout }}'}"}}
	startAsRoot(t).post("/ui/import", form).Want(422, "Line 3", "<b>b</b>", "No step has the id")
}
