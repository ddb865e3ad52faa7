package e2e

import (
	"io"
	"maps"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
)

// fortyCents is configuration under which each reply of the scripted model costs $0.40.
const fortyCents = "budget:\n  prices: {dear: {input: 0, output: '20000'}}\n"

func manyCommands() []string { return strings.Fields(strings.Repeat("true ", 8)) }

func (a *realAgent) wantCalls(t *testing.T, want int) {
	t.Helper()
	if got := len(a.model.Requests()); got != want {
		t.Errorf("the model was called %d times, want %d", got, want)
	}
}

func (a *realAgent) usage(flags ...string) (rows []object) {
	a.Nightherd(append([]string{"usage", "--json"}, flags...)...).WantCode(0).Decode(&rows)
	return rows
}

func TestAStepsBudgetStopsARunawayTurn(t *testing.T) {
	eachAgent(t, "Done.", manyCommands(), func(t *testing.T, a *realAgent) {
		a.Write(a.State+"/config.yaml", fortyCents)
		workflow := a.step(object{"model": "dear", "budget": object{"usd": 1}}, "retryOnFail", true, "onError", "continueRegularOutput")
		items := a.Run(workflow, "--input", "[{}, {}]").Items()
		wantFields(t, items, object{"[0].error_kind": "budget", "[0].cost_usd": 1.2, "[0].usage.total_tokens": 360})
		wantFields(t, items, object{"[1].error_kind": "budget", "[1].exit_code": nil, "[1].usage": nil})
		wantText(t, items[0]["error"], "the step's budget of $1.00 is spent ($1.20 so far)")
		wantText(t, items[1]["error"], "was not started")
		a.wantCalls(t, 3)
	})
}

func TestTheDailyBudgetHoldsAcrossRunsAndForCommandLines(t *testing.T) {
	a := newAgent(t, "claudeCode", &scripted.Model{Commands: []string{"true"}, Answer: "Done."})
	// A zone in which it is far from midnight.
	zone := map[bool]string{true: "UTC", false: "Etc/GMT-12"}[time.Now().UTC().Hour()%23 != 0]
	a.Write(a.State+"/config.yaml", "budget: {daily: {tokens: 300}, timezone: "+zone+"}")
	a.Env = append(a.Env, "CLAUDE_CODE_OAUTH_TOKEN="+realKey, "ANTHROPIC_BASE_URL="+a.Serve(a.model))
	a.Run(a.step(nil)).Item()
	commandLine := step("executeCommand", object{"command": "claude -p --dangerously-skip-permissions Go. >&2"})
	a.Run(commandLine).WantCode(1, "the daily budget of 300 tokens is spent")
	a.Run(a.step(nil)).WantCode(1, "claude was not started: the daily budget of 300 tokens is spent (360 so far)")
	a.Run(a.step(nil, "continueOnFail", true)).WantCode(1, "claude was not started")
	a.wantCalls(t, 3)
}

func TestAServerReportsTheSameUsageAndToAnAuthorOnlyTheirOwn(t *testing.T) {
	a := newAgent(t, "codex", &scripted.Model{Answer: "Done."})
	a.Run(chain(a.step(object{"model": "dear"}), a.step(object{"model": "gpt-5.4"}))).Item()
	s, laptop := a.StartServer(), testenv.NewHost(t)
	laptop.Env = append(laptop.Env, "NIGHTHERD_TOKEN="+s.Token)
	for _, args := range [][]string{{"usage"}, {"usage", "--json", "--by", "model"}} {
		here := a.Nightherd(args...).Stdout
		there := laptop.Nightherd(append(args, "--server", s.URL)...).WantCode(0).Stdout
		if here != there || !strings.Contains(here, "0.000") {
			t.Errorf("%v here:\n%s\nat the server:\n%s", args, here, there)
		}
	}
	s.API("GET", "/usage?execution=0", "").Want(200, "[]")
	s.API("GET", "/usage", "", tokenFor(a.Host, "ada", "author")...).Want(200, "[]")
}

func TestAnUnknownPriceIsNeverZero(t *testing.T) {
	a := newAgent(t, "codex", &scripted.Model{Answer: "Done."})
	a.Run(a.step(object{"model": "dear", "budget": object{"usd": 5}})).WantCode(1, `the model "dear" has no price`, "budget.prices")
	a.wantCalls(t, 0)

	wantFields(t, a.Run(a.step(object{"model": "dear"})).Item(), object{"cost_usd": nil, "usage.total_tokens": 120})
	wantFields(t, a.Run(a.step(object{"model": "gpt-5.4"})).Item(), object{"cost_usd": 0.00055})
	wantFields(t, a.usage(), object{
		"[0].agent": "codex", "[0].calls": 2, "[0].cost_usd": nil, "[0].priced_usd": 0.00055, "[0].unpriced_calls": 1, "[1]": nil,
	})
	table := strings.Join(strings.Fields(a.Nightherd("usage", "--by", "model").WantCode(0).Stdout), " ")
	wantText(t, table, "MODEL CALLS TOKENS COST dear 1 120 unknown gpt-5.4 1 120 $0.0006 total 2 240 $0.0006+ Calls with no price: 1.")

	// What was spent today cannot be told, until there is a price.
	a.Write(a.State+"/config.yaml", "budget: {daily: {usd: 5}}")
	a.Run(a.step(object{"model": "gpt-5.4"})).WantCode(1, `the model "dear" has no price`)
	a.Write(a.State+"/config.yaml", fortyCents)
	wantFields(t, a.usage("--by", "agent"), object{"[0].cost_usd": 0.40055, "[0].day": nil})
}

func TestANewVersionOfAKnownModelIsHeldToABudget(t *testing.T) {
	a := newAgent(t, "codex", &scripted.Model{Commands: manyCommands()})
	// As gpt-6-astra, a call costs $0.002.
	newModel := a.step(object{"model": "gpt-99-astra", "budget": object{"usd": 0.003}, "raise_on_error": false})
	outcome := a.Run(newModel).WantCode(0, "the dearest model of its family")
	wantFields(t, outcome.Item(), object{"error_kind": "budget", "cost_usd": nil})
	a.wantCalls(t, 2)
}

func TestATurnOutsideTheGatewayIsCountedAfterwardsOrRefused(t *testing.T) {
	h := newHost(t)
	h.Fake("agy", `echo >> ran; echo '{"event":"result","result":{"status":"SUCCESS","response":"Done.","usage":{"output_tokens":20}}}'`)
	h.Write(h.State+"/config.yaml", fortyCents)
	h.Run(step("antigravity", object{"prompt": "x", "budget": object{"usd": 1}})).WantCode(1, "set model")
	priced := step("antigravity", object{"prompt": "x", "model": "dear", "budget": object{"usd": 1}})
	h.Run(priced, "--input", "[{}, {}, {}, {}]").WantCode(1, "cannot stop it midway", "item 3", "$1.20 so far")
	if got := h.Read("ran"); got != "\n\n\n" {
		t.Errorf("it ran %d times", len(got))
	}
	h.Fake("copilot", "echo >> ran")
	h.Env = append(h.Env, "COPILOT_GITHUB_TOKEN="+realKey)
	h.Run(step("copilot", object{"prompt": "x", "budget": object{"tokens": 1000}})).WantCode(1, "does not say what it spends")
}

func TestBadBudgetsAreRefused(t *testing.T) {
	h := newHost(t)
	for budget, want := range map[string]string{
		"{usd: 0}":    "settings.budget.usd: expected a number from 0.0001",
		"{usd: lots}": "settings.budget.usd",
		"{token: 5}":  `did you mean "tokens"`,
		"5":           "settings.budget",
	} {
		h.Nightherd("validate", h.Workflow("{nodes: [{type: noOp}], settings: {budget: "+budget+"}}")).WantCode(2, want)
	}
	h.Nightherd("usage", "--by", "agnet").WantCode(2, `did you mean "agent"`)
	if got := h.Nightherd("usage", "--json").WantCode(0).Stdout; strings.TrimSpace(got) != "[]" {
		t.Errorf("with nothing spent: %q", got)
	}
	h.Write(h.State+"/config.yaml", "budget: {prices: {m: {input: 1}}}")
	h.Nightherd("usage").WantCode(2, "budget.prices.m.output: it is required")
}

func TestACallsExtrasCostWhatClaudeCodeItselfSays(t *testing.T) {
	a := newAgent(t, "claudeCode", &scripted.Model{Answer: "Done."})
	const extras = `"speed":"fast","inference_geo":"us","server_tool_use":{"web_search_requests":3},"iterations":[` +
		`{"type":"message","input_tokens":100,"output_tokens":20},` +
		`{"type":"advisor_message","model":"claude-fable-5-1","input_tokens":5000,"output_tokens":700,` +
		`"cache_read_input_tokens":0,"cache_creation_input_tokens":0}],`
	a.pointAt(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply := httptest.NewRecorder()
		a.model.ServeHTTP(reply, r)
		maps.Copy(w.Header(), reply.Header())
		_, _ = io.WriteString(w, strings.ReplaceAll(reply.Body.String(), `"usage":{`, `"usage":{`+extras))
	}))
	item := a.Run(a.step(object{"model": "claude-opus-5-6"})).Item()

	events := strings.Split(strings.TrimSpace(a.Read(item["transcript_file"].(string))), "\n")
	claudes := plain(events[len(events)-1]).(object)["total_cost_usd"].(float64)
	// The call's $0.0008 twice over, the advisor's $0.085, a tenth more on both, and three searches.
	const want = (2*0.0008+0.085)*1.1 + 0.03
	if ours := item["cost_usd"].(float64); math.Abs(ours-want) > 1e-9 || math.Abs(claudes-want) > 1e-9 {
		t.Errorf("nightherd counts $%v and Claude Code $%v, want $%v", ours, claudes, want)
	}
}
