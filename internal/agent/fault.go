package agent

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// fault is a reason why a turn cannot go on.
type fault struct {
	kind  ErrorKind
	words string
	limit Limit // for KindRateLimit
}

// Limit is what is known of a rate or usage limit.
type Limit struct {
	// Reset is when it ends, or zero if the vendor did not say.
	Reset time.Time
	// Lasting marks the limit of a plan, as opposed to a burst of requests.
	Lasting bool
}

func mentions(words string, signs ...string) bool {
	lower := strings.ToLower(words)
	return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(lower, sign) })
}

// accountFault finds trouble with the account in an API's reply or a CLI's words. The kind
// is empty if it finds none.
func accountFault(status int, header http.Header, words string) fault {
	f := fault{words: words}
	lasting := header.Get("Anthropic-Ratelimit-Unified-Status") == "rejected" || mentions(words,
		"usage limit", "usage_limit_reached", "hit your limit", "session limit", "weekly limit", "hour limit", "daily quota", "exhausted your capacity", "out of extra usage")
	switch {
	// Google words its rate limits as OpenAI does an empty account.
	case lasting || mentions(words, "resource_exhausted", "please retry in"):
		f.kind = KindRateLimit
	case status == http.StatusPaymentRequired || mentions(words,
		"credit balance", "credit too low", "insufficient_quota", "exceeded your current quota", "quota exceeded", "insufficient credit", "out of credits", "you have no quota"):
		f.kind = KindCredit
	case status == http.StatusUnauthorized || mentions(words, "api key not valid", "api_key_invalid", "token has expired", "token has been revoked"):
		f.kind = KindAuth
	case status == http.StatusTooManyRequests || mentions(words, "rate limit", "ratelimiterror", "429 too many"):
		f.kind = KindRateLimit
	}
	if f.kind == KindRateLimit {
		f.limit = Limit{Reset: resetTime(header, words, time.Now()), Lasting: lasting}
	}
	return f
}

// maxCLIWait is the longest wait for a limit that is left to a CLI's own retries.
const maxCLIWait = time.Minute

// final reports whether the CLI's own retries cannot help.
func (f fault) final() bool {
	return f.kind == KindAuth || f.kind == KindCredit || f.limit.Lasting || time.Until(f.limit.Reset) > maxCLIWait
}

// apiMessage returns the sentence for people in an API's error reply.
func apiMessage(body string) string {
	reply, _ := value.Parse(body)
	return cmp.Or(textAt(reply, "error.message"), textAt(reply, "detail"), strings.TrimSpace(body))
}
