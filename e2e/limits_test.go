package e2e

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
)

// refusal is an error reply of a model API.
type refusal struct {
	status int
	header map[string]string
	body   string
}

func (r refusal) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	for name, v := range r.header {
		w.Header().Set(name, v)
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(r.status)
	_, _ = io.WriteString(w, r.body)
}

func apiError(status int, typ, message string) refusal {
	return refusal{status, nil, fmt.Sprintf(`{"type": "error", "error": {"type": %q, "message": %q}}`, typ, message)}
}

// usageLimit is how an agent's vendor says that a plan's limit has been reached.
func usageLimit(typ string, reset time.Time) refusal {
	if typ == "codex" {
		const body = `{"error": {"type": "usage_limit_reached", "message": "The usage limit has been reached", "resets_at": %d}}`
		return refusal{http.StatusTooManyRequests, nil, fmt.Sprintf(body, reset.Unix())}
	}
	limit := apiError(http.StatusTooManyRequests, "rate_limit_error", "This request would exceed your account's rate limit.")
	limit.header = map[string]string{
		"Anthropic-Ratelimit-Unified-Status": "rejected",
		"Anthropic-Ratelimit-Unified-Reset":  fmt.Sprint(reset.Unix()),
	}
	return limit
}

func noCredit(typ string) refusal {
	if typ == "codex" {
		return apiError(http.StatusTooManyRequests, "insufficient_quota", "You exceeded your current quota.")
	}
	return apiError(http.StatusBadRequest, "invalid_request_error", "Your credit balance is too low.")
}

// intercept puts something before the agent's model. It is given each call's number, from 1,
// and returns nil to let the model answer. The result counts the calls.
func (a *realAgent) intercept(instead func(call int64) http.Handler) *atomic.Int64 {
	var calls atomic.Int64
	a.pointAt(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if handler := instead(calls.Add(1)); handler != nil {
			handler.ServeHTTP(w, r)
		} else {
			a.model.ServeHTTP(w, r)
		}
	}))
	return &calls
}

// silence takes a request and never answers.
func silence(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}

func TestNoCreditFailsAtOnceWithTheRemedy(t *testing.T) {
	eachAgent(t, "", nil, func(t *testing.T, a *realAgent) {
		calls := a.intercept(func(int64) http.Handler { return noCredit(a.typ) })
		outcome := a.Run(a.step(nil, "retryOnFail", true, "onError", "continueRegularOutput"))
		wantFields(t, outcome.Item(), object{"error_kind": "credit", "usage": nil})
		if wantText(t, outcome.Item()["error"], "Add credit"); calls.Load() != 1 {
			t.Errorf("the API was called %d times", calls.Load())
		}
	})
}

func TestAnExpiredLoginIsOneFailureThatNamesTheCommand(t *testing.T) {
	eachAgent(t, "", nil, func(t *testing.T, a *realAgent) {
		var calls atomic.Int64
		url := a.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			calls.Add(1)
			apiError(http.StatusUnauthorized, "authentication_error", "OAuth token has expired.").ServeHTTP(w, r)
		}))
		a.Env = append(a.Env, "ANTHROPIC_BASE_URL="+url, "OPENAI_BASE_URL="+url)
		a.Write(a.Home+"/.claude/.credentials.json", `{"claudeAiOauth": {"accessToken": "`+realKey+`"}}`)
		a.Write(a.Home+"/.codex/auth.json", `{"OPENAI_API_KEY": "`+realKey+`"}`)
		command := map[string]string{"claudeCode": "claude auth login", "codex": "codex login"}[a.typ]
		outcome := a.Run(a.step(object{"auth": "login", "fallback": []string{a.typ}}, "retryOnFail", true))
		outcome.WantCode(1, "OAuth token has expired. Sign in with `"+command+"`")
		if calls.Load() != 1 || strings.Count(outcome.Stderr, command) != 1 || len(a.model.Requests()) != 0 {
			t.Errorf("%d calls, and:\n%s", calls.Load(), outcome.Stderr)
		}
	})
}

func TestALimitOrNoCreditMovesToTheNextAgent(t *testing.T) {
	t.Parallel()
	stops := map[string]refusal{"limit": usageLimit("claudeCode", time.Now().Add(time.Hour)), "credit": noCredit("claudeCode")}
	for name, stop := range stops {
		t.Run(name, func(t *testing.T) {
			a := newAgent(t, "claudeCode", &scripted.Model{Commands: []string{"echo claude >> log", "echo never >> log"}})
			calls := a.intercept(func(call int64) http.Handler { return map[bool]http.Handler{true: stop}[call > 1] })
			spare := &scripted.Model{Commands: []string{"echo codex >> log"}, Answer: "Finished."}
			a.SetCredential("spare", "openAiApi", map[string]string{"apiKey": realKey, "url": a.Serve(spare) + "/v1"})
			run := func(parameters object) object {
				parameters["fallback"] = []any{"cursor", object{"agent": "codex", "model": "gpt-5.3-codex"}}
				return a.Run(step("claudeCode", parameters, "credentials", object{"anthropicApi": "work", "openAiApi": "spare"})).Item()
			}

			first := run(object{"prompt": "Remember the heron.", "model": "claude-opus-4-6"})
			wantFields(t, first, object{"agent": "codex", "output": "Finished.", "error_kind": nil, "usage.total_tokens": 360})
			wantText(t, spare.Requests()[0].Body, "Another agent was stopped partway", "Remember the heron.", `"model":"gpt-5.3-codex"`)

			// The conversation is Codex's now.
			second := run(object{"prompt": "Which bird?", "session_id": first["session_id"]})
			wantFields(t, second, object{"agent": "codex", "session_id": first["session_id"]})
			if got := a.Read("log"); got != "claude\ncodex\ncodex\n" || calls.Load() != 2 {
				t.Errorf("the log is %q after %d calls to the first agent's API", got, calls.Load())
			}
		})
	}
}

func TestALimitThatIsNotWaitedForSaysWhenItEnds(t *testing.T) {
	eachAgent(t, "", nil, func(t *testing.T, a *realAgent) {
		reset := time.Now().Add(3 * time.Hour)
		a.Env = append(a.Env, "TZ=UTC")
		a.intercept(func(int64) http.Handler { return usageLimit(a.typ, reset) })
		item := a.Run(a.step(object{"limit_wait_seconds": 3600, "raise_on_error": false})).Item()
		wantFields(t, item, object{"error_kind": "rate_limit"})
		wantText(t, item["error"], "The limit resets at "+reset.UTC().Format(time.RFC3339))
	})
}

// Each of these would exit with 3, for an execution that waits, if it were taken for a usage limit.
func TestWhatOnlyLooksLikeAUsageLimitIsNotWaitedFor(t *testing.T) {
	t.Parallel()
	noRetry := map[string]string{"X-Should-Retry": "false"}
	challenge := map[string]string{"X-Should-Retry": "false", "Cf-Mitigated": "challenge"}
	for _, c := range []struct {
		typ, kind, says string
		reply           refusal
	}{
		{"claudeCode", "rate_limit", "Slow down", refusal{429, noRetry, `{"error": {"type": "rate_limit_error", "message": "Slow down"}}`}},
		{"claudeCode", "api", "Cloudflare", refusal{403, challenge, "<html><title>Just a moment...</title></html>"}},
		{"codex", "credit", "does not include", refusal{429, nil, `{"error": {"type": "usage_not_included", "resets_in_seconds": 600}}`}},
	} {
		t.Run(c.kind, func(t *testing.T) {
			a := newAgent(t, c.typ, &scripted.Model{})
			url := a.Serve(c.reply)
			a.pointAt(c.reply)
			a.Env = append(a.Env, "ANTHROPIC_BASE_URL="+url, "CLAUDE_CODE_OAUTH_TOKEN="+realKey)
			auth := map[string]string{"claudeCode": "login", "codex": "auto"}[c.typ] // Claude Code speaks of limits only to a subscriber
			item := a.Run(a.step(object{"auth": auth, "raise_on_error": false})).Item()
			wantFields(t, item, object{"error_kind": c.kind})
			wantText(t, item["error"], c.says)
		})
	}
}

func TestAConversationKeepsItsTaskThroughRefusedTurnsWithoutRepeatingIt(t *testing.T) {
	eachAgent(t, "Done.", nil, func(t *testing.T, a *realAgent) {
		a.intercept(func(call int64) http.Handler {
			if call > 2 {
				return nil
			}
			return usageLimit(a.typ, time.Now().Add(time.Hour))
		})
		a.Run(a.step(object{"prompt": "Count the herons."})).WantCode(3)
		var executions []struct{ ID string }
		a.Nightherd("executions", "list", "--json").Decode(&executions)
		a.Nightherd("resume", executions[0].ID).WantCode(3)
		a.Nightherd("resume", executions[0].ID).WantCode(0)
		if sent := a.lastSent(); strings.Count(sent, "Count the herons.") != 2 || !strings.Contains(sent, "Go on with the task above.") {
			t.Errorf("the model was given the task %d times", strings.Count(sent, "Count the herons."))
		}
	})
}

func TestAStalledAgentIsStopped(t *testing.T) {
	h := newHost(t)
	const runsMake = `{"type":"assistant","message":{"content":[{"type":"tool_use","name":"Bash","input":{"command":"make"}}]}}`
	h.Fake("claude", "echo '"+runsMake+"'; sleep 600")
	item := h.Run(step("claudeCode", object{"prompt": "x", "idle_timeout_seconds": 0.3, "raise_on_error": false})).Item()
	wantFields(t, item, object{"error_kind": "stalled", "timed_out": false})
	wantText(t, item["error"], "for 300ms")
}

func TestAReplyThatIsStillComingIsNoStall(t *testing.T) {
	h := newHost(t)
	slowModel := h.Serve(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for range 70 {
			_, _ = io.WriteString(w, "data: {}\n\n")
			_ = http.NewResponseController(w).Flush()
			time.Sleep(100 * time.Millisecond)
		}
	}))
	h.Env = append(h.Env, "ANTHROPIC_API_KEY="+realKey, "ANTHROPIC_BASE_URL="+slowModel)
	h.Fake("claude", `curl -s -o /dev/null -H "X-Api-Key: $ANTHROPIC_API_KEY" -d '{}' $ANTHROPIC_BASE_URL/v1/messages && `+answer("Done."))
	item := h.Run(step("claudeCode", object{"prompt": "x", "auth": "env", "idle_timeout_seconds": 5})).Item()
	wantFields(t, item, object{"output": "Done."})
}
