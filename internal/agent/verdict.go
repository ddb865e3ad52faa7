package agent

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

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

// verdict holds the evidence from which a turn is judged.
type verdict struct {
	adapter *Adapter
	request *Request
	turn    *turn
	result  *Result
	// stray is what the CLI printed on stdout that was no event.
	stray string
	// lastCall is the outcome of the latest model call through the gateway.
	lastCall egress.Outcome
	// fault is what closed the gateway, or kept the CLI from starting.
	fault fault
}

// judge decides whether the turn has succeeded, and completes the result. The first case that applies is the verdict.
func (v *verdict) judge() {
	t, r, p := v.turn, v.result, v.result.Process
	name := v.adapter.Binary
	if p == nil {
		v.failWith(name+" was not started", v.fault)
		return
	}
	r.Output, r.OutputCut = strings.CutSuffix(t.text, cutMark)
	if r.OutputCut {
		r.Output = string(v.request.Redactor.TrimCut([]byte(r.Output)))
	}
	r.Lingered = t.final && (p.Stopped || p.TimedOut)
	endedCleanly := t.final && !t.failed

	switch {
	case v.fault.kind != "" && (!endedCleanly || p.ExitCode != 0):
		r.Lingered = false
		v.failWith(name+" was stopped", v.fault)
	case t.stalled && !t.final:
		v.fail(KindStalled, "%s stalled: it printed nothing and had nothing from its model for %v%s",
			name, v.request.IdleTimeout, quote(t.activity))
	case p.Limit != "" && (!endedCleanly || p.Signal != 0):
		v.fail(KindResourceLimit, "%s ran into its limit on %s", name, p.Limit)
	case p.TimedOut && !t.final:
		v.fail(KindTimeout, "%s timed out after %v%s", name, v.request.Timeout, quote(v.complaint()))
	case t.failed:
		v.failWith(name+" failed", v.diagnose(cmp.Or(strings.TrimSpace(t.message), v.complaint())))
	case p.ExitCode != 0 && !r.Lingered:
		v.failWith(fmt.Sprintf("%s exited with code %d", name, p.ExitCode), v.diagnose(v.complaint()))
	case !t.final:
		v.fail(KindNoAnswer, "%s gave no answer: it exited without a final event%s", name, quote(v.complaint()))
	case len(t.denied) > 0:
		slices.Sort(t.denied)
		v.fail(KindBlocked, "%s was blocked: it was denied the use of %s", name, strings.Join(slices.Compact(t.denied), ", "))
	case v.toolFault() != "":
		v.fail(KindBlocked, "%s was blocked: its tools could not run%s", name, quote(v.toolFault()))
	case v.request.Schema != nil:
		v.checkAnswer()
	}
	if r.Kind != "" && r.Output == "" {
		r.Output = strings.TrimSpace(v.stray)
	}
}

func (v *verdict) fail(kind ErrorKind, format string, args ...any) {
	v.result.Kind = kind
	v.result.Problem = fmt.Sprintf(format, args...)
}

// toolFault returns the line of stderr which shows that the CLI could not run its tools, or "".
func (v *verdict) toolFault() string {
	if v.adapter.toolFault == nil {
		return ""
	}
	return v.adapter.toolFault(v.result.Stderr.Text)
}

// complaint returns what the CLI had to say outside a final event.
func (v *verdict) complaint() string {
	return cmp.Or(strings.TrimSpace(v.result.Stderr.Text), strings.TrimSpace(v.stray), v.turn.message, v.turn.text)
}

// quote returns a colon and the end of the text, where the reason usually is. It returns "" for no text.
func quote(text string) string {
	if text == "" {
		return ""
	}
	if len(text) > maxQuote {
		// The word that the cut goes through is left out. It may be a secret, and half of one would
		// not be masked.
		inWord := func(r rune) bool { return !unicode.IsSpace(r) && !strings.ContainsRune(`"',;`, r) }
		text = "…" + strings.TrimLeftFunc(text[len(text)-maxQuote:], inWord)
	}
	return ": " + text
}

// checkAnswer validates the answer against the request's schema, since no CLI can be relied on to.
func (v *verdict) checkAnswer() {
	name := v.adapter.Binary
	answer := v.turn.structured
	if answer == nil {
		parsed, err := value.Parse(unfenced(v.result.Output))
		if err != nil {
			v.fail(KindSchema, "%s did not answer with the JSON that output_schema asks for%s", name, quote(v.result.Output))
			return
		}
		answer = v.request.Schema.withoutPlaceholders(parsed)
	}
	if strings.Contains(value.JSON(answer), cutMark) {
		v.fail(KindSchema, "the answer of %s holds a text of more than %d MiB", name, maxText>>20)
		return
	}
	if err := v.request.Schema.validate(answer); err != nil {
		v.fail(KindSchema, "the answer of %s does not fit output_schema%s", name, quote(err.Error()))
		return
	}
	v.result.Structured = answer
}

// unfenced returns the content of an answer that is one Markdown code block, or else the answer.
func unfenced(answer string) string {
	opening, rest, _ := strings.Cut(strings.TrimSpace(answer), "\n")
	content, closed := strings.CutSuffix(rest, "```")
	if closed && strings.HasPrefix(opening, "```") {
		return content
	}
	return answer
}
