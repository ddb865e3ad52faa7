package agent

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/sandbox/egress"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// describeFault names a fault's kind, and what follows from it.
func describeFault(f fault) string {
	words := []string{string(f.kind)}
	if f.final() {
		words = append(words, "final")
	}
	if f.limit.Lasting || !f.limit.Reset.IsZero() {
		words = append(words, "waited-for")
	}
	if f.refusesAccount() {
		words = append(words, "held")
	}
	return strings.Join(words, " ")
}

func TestEachErrorReplyIsReadAsItsVendorMeansIt(t *testing.T) {
	usedUp := http.Header{
		"Anthropic-Ratelimit-Unified-Status": {"rejected"},
		"Anthropic-Ratelimit-Unified-Reset":  {fmt.Sprint(time.Now().Add(time.Hour).Unix())},
	}
	extraUsage := usedUp.Clone()
	extraUsage.Set("Anthropic-Ratelimit-Unified-Overage-Status", "allowed_warning")
	const quota = `{"error": {"status": "RESOURCE_EXHAUSTED", "message": "You exceeded your current quota. Quota exceeded for metric: x, `

	for _, c := range []struct {
		status     int
		header     http.Header
		body, want string
	}{
		{429, nil, "Slow down", "rate_limit"},
		{429, nil, "Please try again in 2 hours", "rate_limit final waited-for"},
		{429, nil, "The usage limit has been reached", "rate_limit final waited-for"},
		{429, nil, "Server is temporarily limiting requests (not your usage limit)", "rate_limit"},
		{429, http.Header{"Retry-After": {"3000"}}, "This would exceed your limit for fast mode", "rate_limit"},
		{429, usedUp, "", "rate_limit final waited-for"},
		{429, extraUsage, "", "rate_limit"},
		{400, usedUp, "prompt is too long", ""},
		{429, nil, quota + `limit: 10\nPlease retry in 34.5s."}}`, "rate_limit waited-for"},
		{429, nil, quota + `limit: 0.5\nPlease retry in 34.5s."}}`, "rate_limit waited-for"},
		{429, nil, quota + `limit: 0\nPlease retry in 34.5s."}}`, "credit final"},
		{429, nil, quota + `limit: 0, model: gemini-pro"}}`, "credit final"},
		{429, nil, `{"error": {"type": "usage_not_included", "resets_in_seconds": 600}}`, "credit final"},
		{429, nil, "You exceeded your current quota", "credit final held"},
		{400, nil, "Credit too low", "credit final held"},
		{400, nil, "API key not valid", "auth final held"},
		{403, nil, "OAuth token has been revoked", "auth final held"},
		{429, http.Header{"Cf-Mitigated": {"challenge"}}, "<html>rate limit</html>", "api"},
		{529, nil, "Overloaded", ""},
	} {
		got := describeFault(outcomeFault(egress.Outcome{Status: c.status, Header: c.header, Body: c.body}))
		if got != c.want {
			t.Errorf("%d %v %s: got %q, want %q", c.status, c.header, c.body, got, c.want)
		}
	}
}

// judgeEvents returns the result of a turn in which a CLI has printed some events, and then exited with 1.
func judgeEvents(t *testing.T, a *Adapter, lastCall egress.Outcome, events ...string) *Result {
	t.Helper()
	result := &Result{Auth: authLogin, Process: &sandbox.Result{ExitCode: 1}}
	v := &verdict{adapter: a, request: &Request{}, turn: &turn{}, result: result, lastCall: lastCall}
	for _, text := range events {
		event, err := value.AsObject(text)
		if err != nil {
			t.Fatal(err)
		}
		v.turn.events++
		a.read(event, v.turn)
	}
	v.judge()
	return result
}

func claudeError(status int, text string) string {
	return fmt.Sprintf(`{"type": "result", "subtype": "success", "is_error": true, "api_error_status": %d, "result": %q}`, status, text)
}

func TestOnlyALimitThatStopsClaudeIsWaitedFor(t *testing.T) {
	limit := func(fields string) string {
		return `{"type": "rate_limit_event", "rate_limit_info": {"resetsAt": 1798646400, ` + fields + `}}`
	}
	rejected := limit(`"status": "rejected"`)
	for name, c := range map[string]struct {
		events  []string
		lasting bool
	}{
		"a limit":     {[]string{rejected, claudeError(429, "Stopped")}, true},
		"extra usage": {[]string{limit(`"status": "rejected", "isUsingOverage": true`), claudeError(500, "Broken")}, false},
		"a past one":  {[]string{rejected, limit(`"status": "allowed"`), claudeError(500, "Broken")}, false},
		"throttling":  {[]string{rejected, claudeError(429, "Server is temporarily limiting requests (not your usage limit)")}, false},
	} {
		got := judgeEvents(t, Claude(), egress.Outcome{}, c.events...)
		if got.Limit.Lasting != c.lasting || got.Limit.Reset.IsZero() == c.lasting {
			t.Errorf("%s: the limit is %+v, with %q", name, got.Limit, got.Problem)
		}
	}
}

func TestAFailureSaysWhatHappened(t *testing.T) {
	challenge := egress.Outcome{Status: 403, Header: http.Header{"Cf-Mitigated": {"challenge"}, "Cf-Ray": {"8f1"}}}
	const silent = `{"type": "result", "subtype": "success", "is_error": true, "errors": []`
	for _, c := range []struct {
		event    string
		lastCall egress.Outcome
		want     string
	}{
		{silent + `}`, egress.Outcome{}, "agent: claude failed: it gave no reason"},
		{silent + `, "terminal_reason": "aborted_streaming"}`, egress.Outcome{}, "it stopped with the reason aborted"},
		{silent + `}`, egress.Outcome{Status: 400, Body: `{"error": {"message": "Too long"}}`}, "answered with status 400: Too long"},
		{`{"type": "result", "subtype": "error_during_execution", "errors": ["One", "Two"]}`, egress.Outcome{}, "claude failed: One; Two"},
		{claudeError(403, "Please run /login"), challenge, "api: claude failed: Cloudflare answered in place of the model API"},
		{claudeError(403, "API Error: 403 Just a moment..."), egress.Outcome{}, "api: claude failed: Cloudflare"},
	} {
		result := judgeEvents(t, Claude(), c.lastCall, c.event)
		if got := fmt.Sprintf("%s: %s", result.Kind, result.Problem); !strings.Contains(got, c.want) {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestOnlyARefusalOfTheWholeAccountHoldsOtherSteps(t *testing.T) {
	for name, c := range map[string]struct {
		event    string
		lastCall egress.Outcome
		want     bool
	}{
		"an expired login":             {claudeError(401, "OAuth token has expired"), egress.Outcome{}, true},
		"no login":                     {claudeError(0, "Not logged in · Please run /login"), egress.Outcome{}, true},
		"one forbidden model":          {claudeError(403, "No access to this model"), egress.Outcome{Status: 403}, false},
		"words after an accepted call": {claudeError(401, "OAuth token has expired"), egress.Outcome{Status: 200}, false},
	} {
		if got := judgeEvents(t, Claude(), c.lastCall, c.event); got.Kind != KindAuth || got.AccountRefused != c.want {
			t.Errorf("%s: the kind is %q, and AccountRefused is %v", name, got.Kind, got.AccountRefused)
		}
	}
}

func TestAntigravityIsBlockedByADeniedActionDespiteItsStatus(t *testing.T) {
	event, _ := value.AsObject(`{"event": "result", "result": {"status": "SUCCESS", "denied_actions": [{"action": "command"}]}}`)
	v := &verdict{adapter: Antigravity(), request: &Request{}, turn: &turn{}, result: &Result{Process: &sandbox.Result{}}}
	antigravityEvent(event, v.turn)
	v.judge()
	if v.result.Kind != KindBlocked {
		t.Errorf("got %q: %s", v.result.Kind, v.result.Problem)
	}
}

func TestAnAnswerThatIsCutEndsInNoPartOfASecret(t *testing.T) {
	request := &Request{Redactor: &secret.Redactor{}}
	request.Redactor.Give("sk-test-8Hq2Lm9X")
	cut := &turn{final: true, text: "The key is sk-test-8Hq" + cutMark}
	v := &verdict{adapter: Antigravity(), request: request, turn: cut, result: &Result{Process: &sandbox.Result{}}}
	v.judge()
	if v.result.Output != "The key is " || !v.result.OutputCut {
		t.Errorf("got %q", v.result.Output)
	}
}
