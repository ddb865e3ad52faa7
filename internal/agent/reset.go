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

// resetPatterns are the ways in which the vendors say when a limit ends.
type resetPatterns struct {
	// unix matches `limit reached|1798646400` and `"resets_at": 1798646400`.
	unix *regexp.Regexp
	// utc matches `regain access on 2027-01-01 at 00:00 UTC`.
	utc *regexp.Regexp
	// duration matches `try again in 5 days 22 hours`, and durationPart each number in it with its unit.
	duration, durationPart *regexp.Regexp
	// clock matches `resets 10pm (America/New_York)` and `try again at Jan 3rd, 2027 7:38 PM`.
	clock *regexp.Regexp
}

var compiledResetPatterns = sync.OnceValue(func() resetPatterns {
	const (
		beforeDuration = `(?:(?:again|retry|resets?) (?:in|after) |"retryDelay":\s*"|resets_in_seconds":\s*)`
		date           = `(?P<month>[a-z]{3})[a-z]* (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?:(?P<year>\d{4}),? )?(?:at )?`
		timeOfDay      = `(?P<hour>\d\d?)(?::(?P<minute>\d\d))?[ \x{202f}]?(?P<half>[ap])m`
		zone           = ` \((?P<zone>[\w/+-]+)\)`
	)
	return resetPatterns{
		unix:         regexp.MustCompile(`(?:limit reached\||"resets_at":\s*)(\d{10})\b`),
		utc:          regexp.MustCompile(`(?i)(?:reset|access|again)[^\d\n]{0,20}(\d{4}-\d\d-\d\d)(?:T| at )(\d\d:\d\d)(:\d\d)?(?:Z| UTC)`),
		duration:     regexp.MustCompile(`(?i)` + beforeDuration + `((?:[\d.]+ ?[a-z]*(?:,? (?:and )?)?)+)`),
		durationPart: regexp.MustCompile(`(?i)(\d+(?:\.\d+)?) ?(ms|[dhms]|)`),
		clock:        regexp.MustCompile(`(?i)(?:again|resets?)(?: at| on)? (?:` + date + `)?` + timeOfDay + `(?:` + zone + `)?`),
	}
})

// resetTime returns when a limit ends, from the API's headers or from the words of the API or the CLI.
// It is zero if none of them says. A time of day without a zone is read in the zone of now.
func resetTime(header http.Header, words string, now time.Time) time.Time {
	for _, at := range []time.Time{planReset(header), resetInWords(words, now), retryAfter(header, now)} {
		if at.Sub(now).Abs() < maxReset {
			return at
		}
	}
	return time.Time{}
}

func planReset(header http.Header) time.Time {
	seconds, err := strconv.ParseInt(header.Get("Anthropic-Ratelimit-Unified-Reset"), 10, 64)
	if err != nil || !planIsUsedUp(header) {
		return time.Time{}
	}
	return time.Unix(seconds, 0)
}

func retryAfter(header http.Header, now time.Time) time.Time {
	text := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 31); err == nil {
		return now.Add(time.Duration(seconds) * time.Second)
	}
	at, _ := http.ParseTime(text) // anything else gives the zero time
	return at
}

func resetInWords(words string, now time.Time) time.Time {
	patterns := compiledResetPatterns()
	if match := patterns.unix.FindStringSubmatch(words); match != nil {
		return time.Unix(int64(number(match[1])), 0)
	}
	if match := patterns.utc.FindStringSubmatch(words); match != nil {
		date, clock, seconds := match[1], match[2], cmp.Or(match[3], ":00")
		at, _ := time.Parse(time.DateTime, date+" "+clock+seconds) // an impossible date gives the zero time
		return at
	}
	if match := patterns.duration.FindStringSubmatch(words); match != nil {
		return now.Add(parseDuration(match[1]))
	}
	if match := patterns.clock.FindStringSubmatch(words); match != nil {
		return parseClock(match, now)
	}
	return time.Time{}
}

// parseDuration reads "2h3m4s" and "5 days 22 hours" alike. A number without a unit is seconds.
func parseDuration(text string) time.Duration {
	secondsPerUnit := map[string]float64{"d": 86400, "h": 3600, "m": 60, "s": 1, "": 1, "ms": 0.001}
	seconds := 0.0
	for _, part := range compiledResetPatterns().durationPart.FindAllStringSubmatch(text, -1) {
		count, _ := strconv.ParseFloat(part[1], 64) // the pattern matches only numbers
		seconds += count * secondsPerUnit[strings.ToLower(part[2])]
	}
	return time.Duration(min(seconds, maxReset.Seconds()) * float64(time.Second))
}

// parseClock returns the next time that fits a match of the clock pattern.
func parseClock(match []string, now time.Time) time.Time {
	field := func(name string) string { return match[compiledResetPatterns().clock.SubexpIndex(name)] }
	if zone, err := time.LoadLocation(field("zone")); err == nil && field("zone") != "" {
		now = now.In(zone)
	}
	year, month, day := now.Date()
	if named, err := time.Parse("Jan", field("month")); err == nil {
		year = cmp.Or(number(field("year")), year)
		month = named.Month()
		day = number(field("day"))
	}
	hour := number(field("hour")) % 12
	if strings.EqualFold(field("half"), "p") {
		hour += 12
	}
	at := time.Date(year, month, day, hour, number(field("minute")), 0, 0, now.Location())

	// The vendors go on naming a time for a while after it has passed. Only one that is well past means the next day or year.
	past := now.Sub(at)
	if field("month") == "" && past > time.Hour {
		return at.AddDate(0, 0, 1)
	}
	if field("year") == "" && past > maxReset {
		return at.AddDate(1, 0, 0)
	}
	return at
}

// number returns 0 for an empty text.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}
