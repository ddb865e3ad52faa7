package e2e

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

func script(body string, members ...any) string {
	return step("code", object{"jsCode": body}, members...)
}

// runCounter is a workflow that counts its runs, with more members at the top.
func runCounter(members string) string {
	return `{` + members + `"nodes": [` + script(`
		const all = $getWorkflowStaticData("global"), own = $getWorkflowStaticData("node");
		all.runs = (all.runs ?? 0) + 1;
		own.runs = (own.runs ?? 0) + 1;
		delete all.once;
		if ($json.fail) throw new Error("told to");
		return {all, own};`, "name", "Count") + `]}`
}

func TestStaticDataStartsFromTheFileAndLasts(t *testing.T) {
	h := newHost(t)
	const initial = `"global": {"runs": 10, "once": 1}, "node:Count": {"runs": 20}`
	for i, staticData := range []string{`{` + initial + `}`, testenv.JSON(`{` + initial + `}`)} { // n8n writes both
		file := h.Write(fmt.Sprint(i, ".json"), runCounter(`"staticData": `+staticData+`, `))
		wantFields(t, h.Nightherd("run", file).Item(), object{"all": object{"runs": 11}, "own.runs": 21})
		h.Nightherd("run", file, "--input", `{"fail": true}`).WantCode(1, "told to")
		wantFields(t, h.Nightherd("run", file, "--pinned").Item(), object{"all.runs": 12})
		wantFields(t, h.Nightherd("run", file).Item(), object{"all": object{"runs": 12}, "own.runs": 22})
	}
}

func TestStaticDataGoesByIDOrElseByFile(t *testing.T) {
	h := newHost(t)
	h.Write("a.json", runCounter(""))
	h.Write("other/a.json", runCounter(""))
	h.Write("b.json", runCounter(`"id": "w1", `))
	h.Write("c.json", runCounter(`"id": "w1", `))
	for _, c := range []struct {
		file string
		runs int
	}{{"a.json", 1}, {"other/a.json", 1}, {h.Project + "/other/../a.json", 2}, {"b.json", 1}, {"c.json", 2}} {
		wantFields(t, h.Nightherd("run", c.file).Item(), object{"all.runs": c.runs})
	}
}

func TestStaticDataHasALimit(t *testing.T) {
	h := newHost(t)
	h.Run(script(`$getWorkflowStaticData("global").big = "x".repeat(17 << 20); return {}`)).WantCode(1, "limit is 16 MiB")
}

func TestRunsSideBySideShareTheirState(t *testing.T) {
	h := newHost(t)
	file := h.Workflow(chain(
		script(`$getWorkflowStaticData("global")[$json.name] = true; return {keys: Object.keys($getWorkflowStaticData("global")).length, key: $json.key}`),
		step("removeDuplicates", object{"operation": "removeItemsSeenInPreviousExecutions", "dedupeValue": "={{ $json.key }}"}),
		step("noOp", object{}, "name", "Once"),
	))
	runs, logs := make([]*exec.Cmd, 6), make([]strings.Builder, 6)
	for i := range runs {
		runs[i] = h.Command("run", file, "--input", fmt.Sprintf(`{"name": "n%d", "key": "same"}`, i))
		runs[i].Stderr = &logs[i]
		if err := runs[i].Start(); err != nil {
			t.Fatal(err)
		}
	}
	passed := 0
	for i, run := range runs {
		if err := run.Wait(); err != nil {
			t.Errorf("%v: %s", err, &logs[i])
		}
		passed += strings.Count(logs[i].String(), "start Once")
	}
	if passed != 1 {
		t.Errorf("the same key passed in %d runs", passed)
	}
	wantFields(t, h.Nightherd("run", file, "--input", `{"name": "n0", "key": "new"}`).Item(), object{"keys": 6})
}

func TestRepeatsAreFoundWhereverTheyStand(t *testing.T) {
	h := newHost(t)
	const input = `[{"v": {"a": 1, "b": [1.0]}}, {"v": null}, {"v": {"a": 2}}, {"v": {"b": [1], "a": 1}}, {"v": null}]`
	items := h.Run(step("removeDuplicates", object{"compare": "selectedFields", "fieldsToCompare": "v"}), "--input", input).Items()
	if got, want := testenv.JSON(items), `[{"v":{"a":1,"b":[1]}},{"v":null},{"v":{"a":2}}]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	h.Run(step("removeDuplicates", object{"operation": "removeItemsSeenInPreviousExecutions"})).WantCode(2, "dedupeValue", "required")
}

func TestVarsAndEnvComeFromTheConfiguration(t *testing.T) {
	h := newHost(t)
	const token = "s3cret-t0ken-value"
	h.Env = append(h.Env, "REGION=eu", "TOKEN="+token, "PIN=1234", "OTHER=not-for-workflows")
	config := h.Write(h.State+"/config.yaml", "vars: {team: core, limit: 10}\nenv:\n  allow: [REGION, UNSET]\n  secret: [TOKEN, PIN]\n")
	raw := func(json string) string { return step("set", object{"mode": "raw", "jsonOutput": json}) }

	wantFields(t, h.Run(raw(`={{ {v: [$vars.team, $vars.limit, typeof $vars.none, $env.REGION, typeof $env.UNSET, $env.TOKEN.length]} }}`)).Item(),
		object{"v": []any{"core", "10", "undefined", "eu", "undefined", len(token)}})

	outcome := h.Run(script(`console.log($env.TOKEN); $getWorkflowStaticData("global").kept = $env.TOKEN; return {token: $env.TOKEN}`))
	wantFields(t, outcome.Item(), object{"token": "[redacted]"})
	wantNoText(t, outcome.Stderr+h.Read(h.State+"/nightherd.db"), token)
	wantNoText(t, h.Run(script(`throw new Error($env.TOKEN)`)).WantCode(1, "[redacted]").Stderr, token)

	for _, reader := range []string{raw(`={{ {v: $env.OTHER} }}`), script(`return {v: $env.OTHER}`)} {
		wantNoText(t, h.Run(reader).WantCode(1, "$env.OTHER is not allowed", "env.allow", config).Stderr, "not-for-workflows")
	}
	h.Run(script(`return {v: $env.PIN}`)).WantCode(1, "too short to be redacted")

	for name, want := range map[string]string{"NIGHTHERD_KEY": "opens every credential", "AWS_*": "the name of one variable"} {
		h.Write(config, "env: {allow: ["+name+"]}")
		h.Run(script("return {}")).WantCode(2, "env.allow[0]", want)
	}
}

func TestASwallowedErrorIsAWarning(t *testing.T) {
	h := newHost(t)
	outcome := h.Run(step("set", object{"assignments": object{"assignments": []any{object{"name": "v", "value": "={{ $json.a.b }}"}}}}))
	wantFields(t, outcome.WantCode(0, "{{ $json.a.b }}", "TypeError", "it gives no value").Item(), object{"v": nil})
}
