package agent

import (
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/testenv/random"
)

func TestAResetIsReadInEachVendorsWording(t *testing.T) {
	now := time.Date(2026, 12, 30, 14, 0, 0, 0, time.UTC)
	for _, c := range []struct{ want, words string }{
		{"2026-12-30T16:00:00Z", "Claude AI usage limit reached|1798646400"},
		{"2026-12-31T03:00:00Z", "You've hit your limit · resets 10pm (America/New_York)"},
		{"2026-12-30T18:00:00Z", "Claude usage limit reached. Your limit will reset at 1pm (Etc/GMT+5)."},
		{"2026-12-30T23:40:00Z", "You've hit your session limit · resets 7:40am (Asia/Shanghai)"},
		{"2027-01-02T00:00:00Z", "You've hit your weekly limit · resets Jan 2, 12am (UTC)"},
		{"2026-12-30T13:30:00Z", "You've hit your limit · resets 1:30pm (UTC)"},
		{"2027-01-01T00:00:00Z", "your specified API usage limits. You will regain access on 2027-01-01 at 00:00 UTC."},
		{"2027-01-05T12:11:00Z", "You've hit your usage limit. Upgrade or try again in 5 days 22 hours 11 minutes."},
		{"2026-12-31T09:05:00Z", "You've hit your usage limit. Try again at 9:05 AM."},
		{"2027-01-03T19:38:00Z", "You've hit your usage limit. Try again at Jan 3rd, 2027 7:38 PM."},
		{"2026-12-30T14:10:00Z", `{"error":{"type":"usage_limit_reached","resets_in_seconds":600}}`},
		{"2026-12-30T16:03:04Z", "You have exhausted your capacity on this model. Your quota will reset after 2h3m4s."},
		{"2026-12-30T14:00:34Z", `{"error":{"status":"RESOURCE_EXHAUSTED","details":[{"retryDelay": "34s"}]}}`},
		{"2026-12-30T14:00:01Z", "Rate limit reached. Please try again in 1500ms."},
		{"2027-01-04T02:00:00Z", "You've reached your weekly rate limit. Your limit will reset on January 4, 2027 at 2:00 AM"},
		{"", "You've hit your usage limit. Wait for limits to reset (every 5h and every week)."},
		{"", "usage limit reached|9999999999"},
		{"", "try again in 999999999999999999999 days"},
	} {
		got := ""
		if at := resetTime(nil, c.words, now); !at.IsZero() {
			got = at.UTC().Format(time.RFC3339)
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.words, got, c.want)
		}
	}
	if got := resetTime(http.Header{"Retry-After": {"90"}}, "", now); got.Sub(now) != 90*time.Second {
		t.Errorf("Retry-After gave %v", got)
	}
}

func TestNoWordsGiveAResetThatIsFarAway(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	now := time.Now()
	pieces := []string{
		"resets ", "try again in ", "again at ", "Jan ", "99", "1", ":", ".", " ", "pm", "h", " days", "(UTC)", "(../x)", ", 9999 ",
	}
	for range 5000 {
		var b strings.Builder
		for range r.IntN(9) {
			b.WriteString(pieces[r.IntN(len(pieces))])
		}
		words := b.String() + random.Text(r)
		if at := resetTime(nil, words, now); !at.IsZero() && at.Sub(now).Abs() > maxReset {
			t.Fatalf("%q gave %v", words, at)
		}
	}
}
