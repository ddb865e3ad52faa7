package agent

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// diagnose finds the cause of a failure. It goes by the API's reply if the gateway or the CLI saw one,
// and otherwise by the CLI's words.
func (v *verdict) diagnose(words string) fault {
	t, last := v.turn, v.lastCall
	status := cmp.Or(t.status, last.Status)
	f := accountFault(status, last.Header, words+"\n"+last.Body)
	f.words = cmp.Or(words, v.unexplained(status))

	switch {
	case t.kind != "":
		return fault{kind: t.kind, words: f.words}
	case t.events == 0 && saysBadArguments(words):
		return fault{kind: KindVersionMismatch, words: words}
	case last.Err != nil:
		return fault{kind: KindAPI, words: "the model API cannot be reached: " + last.Err.Error()}
	case isChallenge(last.Header) || f.kind == "" && saysChallenge(words):
		return challengeFault(last.Header)
	case v.endedAtUsageLimit(f):
		return fault{kind: KindRateLimit, words: f.words, limit: Limit{Reset: t.reset, Lasting: true}}
	case f.kind != "":
		return f
	case saysNotSignedIn(words) && status != http.StatusForbidden:
		f.kind = KindAuth
	case status == http.StatusForbidden: // the API knows the key, and does not allow it this request
		f.kind = KindAuth
		f.notInPlan = true
	case status >= http.StatusBadRequest || mentions(words, "connectionerror"):
		f.kind = KindAPI
	case v.request.SessionID != "" && saysNoSession(words):
		f.kind = KindSession
	case mentions(words, "required mcp servers failed"):
		f.kind = KindBlocked
	default:
		f.kind = KindAgent
	}
	return f
}

// unexplained stands in for the words of a CLI that has failed without any.
func (v *verdict) unexplained(status int) string {
	if status >= http.StatusBadRequest {
		return fmt.Sprintf("the model API answered with status %d%s", status, quote(apiMessage(v.lastCall.Body)))
	}
	if v.turn.failed {
		return "it gave no reason; its transcript is in " + v.result.Transcript
	}
	return ""
}

// endedAtUsageLimit reports whether an event has announced a usage limit, and nothing points to another cause.
func (v *verdict) endedAtUsageLimit(other fault) bool {
	if v.turn.reset.IsZero() || mentions(other.words, notUsageLimit) {
		return false
	}
	return other.kind == "" || other.kind == KindRateLimit
}

func saysBadArguments(words string) bool {
	return mentions(words, "unknown option", "unknown flag", "unknown argument", "unexpected argument", "unrecognized",
		"flag provided but not defined", "flags provided but not defined")
}

// saysChallenge is for a CLI that does not use the gateway, and so can only quote the page that it was sent.
func saysChallenge(words string) bool {
	return mentions(words, "cf-mitigated", "403 just a moment...", "<title>just a moment...", "/cdn-cgi/challenge-platform/")
}

func saysNotSignedIn(words string) bool {
	return mentions(words, "not logged in", "/login", "invalid api key", "401 unauthorized", "authentication", "sign in again",
		"missing environment variable: `codex_api_key`")
}

func saysNoSession(words string) bool {
	return mentions(words, "no conversation found", "no rollout found", "session not found", "no session", "no previous sessions",
		"invalid session identifier")
}

// failWith fails the turn for a fault, and says what can be done about it.
func (v *verdict) failWith(what string, f fault) {
	r := v.result
	v.fail(f.kind, "%s%s", what, quote(f.words))
	if advice := v.advice(f); advice != "" {
		r.Problem = strings.TrimRight(r.Problem, ". \n") + ". " + advice
	}
	r.Limit = f.limit

	// A CLI's words can be those of a tool or of the model. They count for nothing if the API has just accepted the account.
	accepted := v.fault.kind == "" && v.lastCall.Status >= http.StatusOK && v.lastCall.Status < http.StatusMultipleChoices
	r.AccountRefused = f.refusesAccount() && !accepted
}

func (v *verdict) advice(f fault) string {
	switch {
	case f.advice != "":
		return f.advice
	case f.kind == KindAuth:
		return v.authAdvice()
	case f.kind == KindCredit:
		return "Add credit to the account, or name another agent in fallback"
	case f.kind == KindSession:
		return "A sandboxed step resumes only conversations that sandboxed steps had with this NIGHTHERD_HOME"
	case f.kind == KindRateLimit && !f.limit.Reset.IsZero():
		return "The limit resets at " + f.limit.Reset.Format(time.RFC3339)
	default:
		return ""
	}
}

func (v *verdict) authAdvice() string {
	a := v.adapter
	switch {
	case v.result.Auth == "credential":
		return "Check the credential's apiKey and url, and store it again with `nightherd credentials set`"
	case v.result.Auth == "env":
		return "Check " + a.KeyVariable(v.request.Model)
	case v.result.Auth == authProvider:
		return "Check the provider and the key that `nightherd doctor` names"
	case v.result.Auth == "token" && a.connectInShell != nil:
		return "Make a new CLAUDE_CODE_OAUTH_TOKEN with `claude setup-token`"
	case v.result.Auth != "none":
		return fmt.Sprintf("Sign in with `%s`", a.SignIn)
	}
	ways := a.WaysIn()
	return strings.ToUpper(ways[:1]) + ways[1:]
}

// mismatch returns the message for a CLI, of the given version, that has rejected its arguments.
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
