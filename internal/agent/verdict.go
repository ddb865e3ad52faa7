package agent

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/sandbox/egress"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// ErrorKind says why a turn failed, for a workflow to branch on.
type ErrorKind string

// The kinds of failure.
const (
	KindTimeout         ErrorKind = "timeout"
	KindStalled         ErrorKind = "stalled"
	KindBudget          ErrorKind = "budget"
	KindResourceLimit   ErrorKind = "resource_limit"
	KindAuth            ErrorKind = "auth"
	KindCredit          ErrorKind = "credit"
	KindRateLimit       ErrorKind = "rate_limit"
	KindAPI             ErrorKind = "api"
	KindBlocked         ErrorKind = "blocked"
	KindNoAnswer        ErrorKind = "no_answer"
	KindSchema          ErrorKind = "schema"
	KindSession         ErrorKind = "session"
	KindVersionMismatch ErrorKind = "version_mismatch"
	KindAgent           ErrorKind = "agent"
)

// Permanent reports whether running the turn again cannot help.
func (k ErrorKind) Permanent() bool {
	return slices.Contains([]ErrorKind{KindAuth, KindCredit, KindBudget, KindSession, KindVersionMismatch}, k)
}

// maxQuote is how much of a CLI's own words an error message carries.
const maxQuote = 2000

// verdict decides how a turn went.
type verdict struct {
	adapter  *Adapter
	request  *Request
	turn     *turn
	result   *Result
	stray    string
	lastCall egress.Outcome
	// fault is what closed the gateway, or kept the CLI from starting.
	fault fault
}

// judge completes the result.
func (v *verdict) judge() {
	t, r, p := v.turn, v.result, v.result.Process
	if p == nil {
		v.blame(v.adapter.Binary+" was not started", v.fault)
		return
	}
	r.Output, r.OutputCut = strings.CutSuffix(t.text, cutMark)
	r.Lingered = t.final && (p.Stopped || p.TimedOut)
	toolFault := ""
	if v.adapter.toolFault != nil {
		toolFault = v.adapter.toolFault(r.Stderr.Text)
	}

	switch name := v.adapter.Binary; {
	case v.fault.kind != "" && (!t.final || t.failed || p.ExitCode != 0):
		r.Lingered = false
		v.blame(name+" was stopped", v.fault)
	case t.stalled && !t.final:
		v.fail(KindStalled, "%s stalled: it printed nothing and had nothing from its model for %v%s", name, v.request.IdleTimeout, quote(t.activity))
	case p.Limit != "" && (p.Signal != 0 || !t.final || t.failed):
		v.fail(KindResourceLimit, "%s ran into its limit on %s", name, p.Limit)
	case p.TimedOut && !t.final:
		v.fail(KindTimeout, "%s timed out after %v%s", name, v.request.Timeout, quote(v.complaint()))
	case t.failed:
		v.explain(name+" failed", t.message)
	case p.ExitCode != 0 && !r.Lingered:
		v.explain(fmt.Sprintf("%s exited with code %d", name, p.ExitCode), v.complaint())
	case !t.final:
		v.fail(KindNoAnswer, "%s gave no answer: it exited without a final event%s", name, quote(v.complaint()))
	case len(t.denied) > 0:
		slices.Sort(t.denied)
		v.fail(KindBlocked, "%s was blocked: it was denied the use of %s", name, strings.Join(slices.Compact(t.denied), ", "))
	case toolFault != "":
		v.fail(KindBlocked, "%s was blocked: its tools could not run%s", name, quote(toolFault))
	case v.request.Schema != nil:
		v.checkAnswer()
	}
	if r.Kind != "" && r.Output == "" {
		r.Output = strings.TrimSpace(v.stray)
	}
}

func (v *verdict) fail(kind ErrorKind, format string, args ...any) {
	v.result.Kind, v.result.Problem = kind, fmt.Sprintf(format, args...)
}

// complaint returns what the CLI had to say, outside a final event.
func (v *verdict) complaint() string {
	return cmp.Or(strings.TrimSpace(v.result.Stderr.Text), strings.TrimSpace(v.stray), v.turn.message, v.turn.text)
}

// quote returns the end of text, where the reason usually is, after a colon.
func quote(text string) string {
	if len(text) > maxQuote {
		text = "…" + strings.ToValidUTF8(text[len(text)-maxQuote:], "")
	}
	if text == "" {
		return ""
	}
	return ": " + text
}

// explain finds the cause of a failure: from the API's status if the gateway or
// the CLI saw one, and otherwise from the CLI's words.
func (v *verdict) explain(what, words string) {
	status := cmp.Or(v.turn.status, v.lastCall.Status)
	f := accountFault(status, v.lastCall.Header, words+"\n"+v.lastCall.Body)
	switch f.words = words; {
	case v.turn.kind != "":
		f.kind = v.turn.kind
	case v.turn.events == 0 && mentions(words, "unknown option", "unknown flag", "unknown argument", "unexpected argument", "unrecognized", "flag provided but not defined", "flags provided but not defined"):
		f.kind = KindVersionMismatch
	case v.lastCall.Err != nil:
		f.kind, f.words = KindAPI, "the model API cannot be reached: "+v.lastCall.Err.Error()
	case !v.turn.reset.IsZero() && (f.kind == "" || f.kind == KindRateLimit):
		f.kind, f.limit = KindRateLimit, Limit{Reset: v.turn.reset, Lasting: true}
	case f.kind != "":
	case status == http.StatusForbidden ||
		mentions(words, "not logged in", "/login", "invalid api key", "401 unauthorized", "authentication", "sign in again", "missing environment variable: `codex_api_key`"):
		f.kind = KindAuth
	case status >= http.StatusBadRequest || mentions(words, "connectionerror"):
		f.kind = KindAPI
	case v.request.SessionID != "" && mentions(words, "no conversation found", "no rollout found", "session not found", "no session", "no previous sessions", "invalid session identifier"):
		f.kind = KindSession
	case mentions(words, "required mcp servers failed"):
		f.kind = KindBlocked
	default:
		f.kind = KindAgent
	}
	v.blame(what, f)
}

// blame fails the turn, and says what can be done about it.
func (v *verdict) blame(what string, f fault) {
	advice := ""
	switch f.kind {
	case KindAuth:
		advice = v.authAdvice()
	case KindCredit:
		advice = "Add credit to the account, or name another agent in fallback"
	case KindSession:
		advice = "A sandboxed step resumes only conversations that sandboxed steps had with this NIGHTHERD_HOME"
	case KindRateLimit:
		if v.result.Limit = f.limit; !f.limit.Reset.IsZero() {
			advice = "The limit resets at " + f.limit.Reset.Format(time.RFC3339)
		}
	}
	if v.fail(f.kind, "%s%s", what, quote(f.words)); advice != "" {
		v.result.Problem = strings.TrimRight(v.result.Problem, ". \n") + ". " + advice
	}
}

func (v *verdict) authAdvice() string {
	switch a := v.adapter; {
	case v.result.Auth == "credential":
		return "Check the credential's apiKey and url, and store it again with `nightherd credentials set`"
	case v.result.Auth == "env":
		return "Check " + a.KeyVariable(v.request.Model)
	case v.result.Auth == "token" && a.lend != nil:
		return "Make a new CLAUDE_CODE_OAUTH_TOKEN with `claude setup-token`"
	case v.result.Auth != "none":
		return fmt.Sprintf("Sign in with `%s`", a.SignIn)
	}
	ways := v.adapter.WaysIn()
	return strings.ToUpper(ways[:1]) + ways[1:]
}

func (v *verdict) mismatch(version string) string {
	a := v.adapter
	text := fmt.Sprintf("version mismatch: %s %s rejected its arguments%s", a.Binary, version, quote(v.complaint()))
	if a.Tested != "" {
		text += "\nnightherd is tested with version " + a.Tested
	}
	if len(v.request.ExtraArgs) > 0 {
		text += "; check extra_args too"
	}
	return text
}

// unfenced returns the content of an answer that is one block of code, or else the answer.
func unfenced(answer string) string {
	opening, rest, _ := strings.Cut(strings.TrimSpace(answer), "\n")
	if content, closed := strings.CutSuffix(rest, "```"); closed && strings.HasPrefix(opening, "```") {
		return content
	}
	return answer
}

// checkAnswer validates the answer itself, since no CLI can be relied on to.
func (v *verdict) checkAnswer() {
	answer := v.turn.structured
	if answer == nil {
		var err error
		if answer, err = value.Parse(unfenced(v.result.Output)); err != nil {
			v.fail(KindSchema, "%s did not answer with the JSON that output_schema asks for%s", v.adapter.Binary, quote(v.result.Output))
			return
		}
	}
	if strings.Contains(value.JSON(answer), cutMark) {
		v.fail(KindSchema, "the answer of %s holds a text of more than %d MiB", v.adapter.Binary, maxText>>20)
	} else if err := v.request.Schema.validate(answer); err != nil {
		v.fail(KindSchema, "the answer of %s does not fit output_schema%s", v.adapter.Binary, quote(err.Error()))
	} else {
		v.result.Structured = answer
	}
}
