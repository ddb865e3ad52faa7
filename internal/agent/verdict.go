package agent

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/egress"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// ErrorKind says why a turn failed, for a workflow to branch on.
type ErrorKind string

// The kinds of failure.
const (
	KindTimeout         ErrorKind = "timeout"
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
	return slices.Contains([]ErrorKind{KindAuth, KindCredit, KindSession, KindVersionMismatch}, k)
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
}

// judge completes the result.
func (v *verdict) judge() {
	t, r, p := v.turn, v.result, v.result.Process
	r.Output, r.OutputCut = strings.CutSuffix(t.text, cutMark)
	r.Lingered = t.final && (p.Stopped || p.TimedOut)
	toolFault := ""
	if v.adapter.toolFault != nil {
		toolFault = v.adapter.toolFault(r.Stderr.Text)
	}

	switch name := v.adapter.Binary; {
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
	status, lower := cmp.Or(v.turn.status, v.lastCall.Status), strings.ToLower(words)
	mentions := func(signs ...string) bool {
		return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(lower, sign) })
	}
	kind, advice := KindAgent, ""
	switch {
	case v.turn.kind != "":
		kind = v.turn.kind
	case v.turn.events == 0 && mentions("unknown option", "unknown flag", "unknown argument", "unexpected argument", "unrecognized", "flag provided but not defined", "flags provided but not defined"):
		kind = KindVersionMismatch
	case v.lastCall.Unauthorized:
		kind, words, advice = KindAuth, v.lastCall.Err.Error(), v.authAdvice()
	case v.lastCall.Err != nil:
		kind, words = KindAPI, "the model API cannot be reached: "+v.lastCall.Err.Error()
	case mentions("credit balance", "credit too low", "insufficient_quota", "exceeded your current quota", "quota exceeded"):
		kind = KindCredit
	case status == http.StatusUnauthorized || status == http.StatusForbidden ||
		mentions("not logged in", "/login", "invalid api key", "401 unauthorized", "authentication", "missing environment variable: `codex_api_key`"):
		kind, advice = KindAuth, v.authAdvice()
	case status == http.StatusTooManyRequests || mentions("rate limit", "usage limit", "429 too many", "resource_exhausted"):
		kind = KindRateLimit
	case status >= http.StatusBadRequest:
		kind = KindAPI
	case v.request.SessionID != "" && mentions("no conversation found", "no rollout found", "session not found"):
		kind, advice = KindSession, "A sandboxed step resumes only conversations that sandboxed steps had with this NIGHTHERD_HOME"
	}
	v.fail(kind, "%s%s", what, quote(words))
	if advice != "" {
		v.result.Problem = strings.TrimRight(v.result.Problem, ". \n") + ". " + advice
	}
}

func (v *verdict) authAdvice() string {
	a := v.adapter
	switch {
	case v.result.Auth == "credential":
		return "Check the credential's apiKey and url, and store it again with `nightherd credentials set`"
	case v.result.Auth == "env":
		return "Check " + strings.Join(a.api.keyVariables, " or ")
	case v.result.Auth == "token":
		return "Make a new CLAUDE_CODE_OAUTH_TOKEN with `claude setup-token`"
	case v.result.Auth == "login" || a.Credential == "":
		return fmt.Sprintf("Sign in with `%s`", a.SignIn)
	}
	return fmt.Sprintf("Sign in with `%s`, name a credential of type %s on the node, or set auth: \"env\" to use %s", a.SignIn, a.Credential, a.api.keyVariables[0])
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

// checkAnswer validates the answer itself, since no CLI can be relied on to.
func (v *verdict) checkAnswer() {
	answer := v.turn.structured
	if answer == nil {
		var err error
		if answer, err = value.Parse(v.result.Output); err != nil {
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
