package agent

import (
	"cmp"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// maxReset is the furthest reset that is believed. No vendor's window is longer than a month.
const maxReset = 35 * 24 * time.Hour

// The ways in which the vendors say when a limit ends.
var resetForms = sync.OnceValue(func() (f struct{ stamp, iso, span, unit, clock *regexp.Regexp }) {
	f.stamp = regexp.MustCompile(`(?:limit reached\||"resets_at":\s*)(\d{10})\b`)
	f.iso = regexp.MustCompile(`(?i)(?:reset|access|again)[^\d\n]{0,20}(\d{4}-\d\d-\d\d)(?:T| at )(\d\d:\d\d)(:\d\d)?(?:Z| UTC)`)
	f.span = regexp.MustCompile(`(?i)(?:(?:again|retry|resets?) (?:in|after) |"retryDelay":\s*"|resets_in_seconds":\s*)((?:[\d.]+ ?[a-z]*(?:,? (?:and )?)?)+)`)
	f.unit = regexp.MustCompile(`(?i)(\d+(?:\.\d+)?) ?(ms|[dhms]|)`)
	f.clock = regexp.MustCompile(`(?i)(?:again|resets?)(?: at| on)? (?:([a-z]{3})[a-z]* (\d\d?)(?:st|nd|rd|th)?,? (?:(\d{4}),? )?(?:at )?)?(\d\d?)(?::(\d\d))?[ \x{202f}]?([ap])m(?: \(([\w/+-]+)\))?`)
	return f
})

// resetTime returns when a limit ends, from the API's headers or from its or the CLI's
// words. It is zero if neither says. A time of day without a zone is in that of now.
func resetTime(header http.Header, words string, now time.Time) time.Time {
	var headed time.Time
	if seconds, err := strconv.ParseInt(header.Get("Anthropic-Ratelimit-Unified-Reset"), 10, 64); err == nil && header.Get("Anthropic-Ratelimit-Unified-Status") == "rejected" {
		headed = time.Unix(seconds, 0)
	}
	for _, at := range []time.Time{headed, resetInWords(words, now), retryAfter(header.Get("Retry-After"), now)} {
		if at.Sub(now).Abs() < maxReset {
			return at
		}
	}
	return time.Time{}
}

func retryAfter(text string, now time.Time) time.Time {
	if seconds, err := strconv.ParseUint(text, 10, 31); err == nil {
		return now.Add(time.Duration(seconds) * time.Second)
	}
	at, _ := http.ParseTime(text)
	return at
}

func resetInWords(words string, now time.Time) time.Time {
	f := resetForms()
	if m := f.stamp.FindStringSubmatch(words); m != nil {
		return time.Unix(int64(number(m[1])), 0)
	}
	if m := f.iso.FindStringSubmatch(words); m != nil {
		at, _ := time.Parse(time.DateTime, m[1]+" "+m[2]+cmp.Or(m[3], ":00"))
		return at
	}
	if m := f.span.FindStringSubmatch(words); m != nil {
		seconds := 0.0
		for _, part := range f.unit.FindAllStringSubmatch(m[1], -1) {
			count, _ := strconv.ParseFloat(part[1], 64)
			seconds += count * map[string]float64{"d": 86400, "h": 3600, "m": 60, "s": 1, "": 1, "ms": 0.001}[strings.ToLower(part[2])]
		}
		return now.Add(time.Duration(min(seconds, maxReset.Seconds()) * float64(time.Second)))
	}
	if m := f.clock.FindStringSubmatch(words); m != nil {
		return nextOnTheClock(m[1:], now)
	}
	return time.Time{}
}

// nextOnTheClock reads a month, day, year, hour, minute, "a" or "p", and zone, of which
// only the hour and the letter must be there.
func nextOnTheClock(m []string, now time.Time) time.Time {
	if zone, err := time.LoadLocation(m[6]); err == nil && m[6] != "" {
		now = now.In(zone)
	}
	year, month, day := now.Date()
	if named, err := time.Parse("Jan", m[0]); err == nil {
		year, month, day = cmp.Or(number(m[2]), year), named.Month(), number(m[1])
	}
	hour := number(m[3]) % 12
	if strings.EqualFold(m[5], "p") {
		hour += 12
	}
	at := time.Date(year, month, day, hour, number(m[4]), 0, 0, now.Location())
	// The vendors go on naming a time for a while after it has passed.
	switch past := now.Sub(at); {
	case m[0] == "" && past > time.Hour:
		return at.AddDate(0, 0, 1)
	case m[2] == "" && past > maxReset:
		return at.AddDate(1, 0, 0)
	}
	return at
}

func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}
