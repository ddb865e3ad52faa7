package agent

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/sandbox/egress"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// fault is a reason why a turn cannot go on.
type fault struct {
	kind  ErrorKind
	words string
	// advice, if set, replaces the usual remedy for the kind.
	advice string
	// limit is set for KindRateLimit.
	limit Limit
	// notInPlan marks a KindAuth or KindCredit that concerns what was asked for, such as one model.
	// The account may work for other steps, and waiting does not help.
	notInPlan bool
}

// Limit is what is known of a rate or usage limit.
type Limit struct {
	// Reset is when it ends, or zero if the vendor did not say.
	Reset time.Time
	// Lasting marks a plan's usage limit, as opposed to the throttling of a burst of requests.
	Lasting bool
}

// maxCLIWait is the longest wait for a limit that is left to a CLI's own retries.
const maxCLIWait = time.Minute

// final reports whether the CLI's own retries cannot help.
func (f fault) final() bool {
	return f.kind == KindAuth || f.kind == KindCredit || f.limit.Lasting || time.Until(f.limit.Reset) > maxCLIWait
}

// refusesAccount reports whether every step with the same login or key would fail in the same way.
func (f fault) refusesAccount() bool {
	return (f.kind == KindAuth || f.kind == KindCredit) && !f.notInPlan
}

// outcomeFault finds trouble with the account in a model call that has failed.
func outcomeFault(o egress.Outcome) fault {
	if o.Unauthorized {
		return fault{kind: KindAuth, words: o.Err.Error()}
	}
	if isChallenge(o.Header) {
		return challengeFault(o.Header)
	}
	f := accountFault(o.Status, o.Header, o.Body)
	f.words = apiMessage(o.Body)
	return f
}

// isChallenge reports whether a reply is Cloudflare's test for a browser. It looks like a refusal, but
// the request has never reached the API.
func isChallenge(header http.Header) bool { return header.Get("Cf-Mitigated") != "" }

func challengeFault(header http.Header) fault {
	words := "Cloudflare answered in place of the model API, with a challenge that only a browser can pass"
	if ray := header.Get("Cf-Ray"); ray != "" {
		words += " (ray " + ray + ")"
	}
	return fault{kind: KindAPI, words: words, advice: "The login or key is not at fault. Try again later, or from another network"}
}

// accountFault finds trouble with the account in an API's reply or a CLI's words. The kind is empty if it finds none.
//
// The order of the cases matters. The vendors send status 429 for all but the refusal of a key, and Google
// words a rate limit as OpenAI words an empty account.
func accountFault(status int, header http.Header, words string) fault {
	f := fault{words: words}
	switch {
	case saysNotInPlan(words):
		f.kind = KindCredit
		f.notInPlan = true
		f.advice = "The account's plan does not include this, so waiting does not help. Change the plan, the model or the agent"
	case reachedPlanLimit(status, header) || saysUsageLimit(words):
		f.kind = KindRateLimit
		f.limit.Lasting = true
	case status == http.StatusTooManyRequests && mentions(words, "fast mode"):
		f.kind = KindRateLimit
		return f // it has no time to wait for, since Claude Code goes on at standard speed
	case mentions(words, "resource_exhausted", "please retry in", notUsageLimit):
		f.kind = KindRateLimit
	case status == http.StatusPaymentRequired || saysNoCredit(words):
		f.kind = KindCredit
	case status == http.StatusUnauthorized || saysKeyRefused(words):
		f.kind = KindAuth
	case status == http.StatusTooManyRequests || mentions(words, "rate limit", "ratelimiterror", "429 too many"):
		f.kind = KindRateLimit
	}
	if f.kind == KindRateLimit {
		f.limit.Reset = resetTime(header, words, time.Now())
	}
	return f
}

// reachedPlanLimit reports whether Anthropic has refused a call for its plan's usage limit. Its headers are on
// every reply, so an error with another status has another cause.
func reachedPlanLimit(status int, header http.Header) bool {
	return status == http.StatusTooManyRequests && planIsUsedUp(header)
}

// planIsUsedUp reads Anthropic's headers. They say "rejected" even while paid extra usage lets calls through.
func planIsUsedUp(header http.Header) bool {
	hasExtraUsage := strings.HasPrefix(header.Get("Anthropic-Ratelimit-Unified-Overage-Status"), "allowed")
	return header.Get("Anthropic-Ratelimit-Unified-Status") == "rejected" && !hasExtraUsage
}

// notUsageLimit is in Claude Code's message for a server that is throttling requests.
const notUsageLimit = "not your usage limit"

func saysUsageLimit(words string) bool {
	words = strings.ReplaceAll(strings.ToLower(words), notUsageLimit, "")
	return mentions(words, "usage limit", "usage_limit_reached", "hit your limit", "session limit", "weekly limit", "hour limit",
		"daily quota", "exhausted your capacity", "out of extra usage")
}

// zeroQuota matches Google's message for a model of which a plan allows no use at all.
var zeroQuota = lazyRegexp(`(?i)\blimit: 0(?:[^\d.]|\.\D|\.?$)`)

func saysNotInPlan(words string) bool {
	if mentions(words, "usage_not_included", "to use codex with your chatgpt plan") {
		return true
	}
	return mentions(words, "quota") && zeroQuota().MatchString(words)
}

func saysNoCredit(words string) bool {
	return mentions(words, "credit balance", "credit too low", "insufficient_quota", "exceeded your current quota", "quota exceeded",
		"insufficient credit", "out of credits", "you have no quota")
}

func saysKeyRefused(words string) bool {
	return mentions(words, "api key not valid", "api key expired", "api_key_invalid", "token has expired", "token has been revoked",
		"token revoked", "organization has been disabled")
}

// mentions reports whether the words hold any of the phrases, which must be in lower case.
func mentions(words string, phrases ...string) bool {
	lower := strings.ToLower(words)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(lower, phrase) })
}

// apiMessage returns the sentence for people in an API's error reply.
func apiMessage(body string) string {
	reply, _ := value.Parse(body) // a body that is not JSON is the message itself
	return cmp.Or(textAt(reply, "error.message"), textAt(reply, "detail"), strings.TrimSpace(body))
}
