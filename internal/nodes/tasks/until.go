package tasks

import (
	"fmt"
	"strings"
	"time"
)

// ParseUntil reads the end of a night, and returns the zero time for "". A time of day means the next
// time that the clock shows it, in the zone of now. A duration counts from now.
func ParseUntil(text string, now time.Time) (time.Time, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return time.Time{}, nil
	}
	if moment, err := time.Parse(time.RFC3339, text); err == nil {
		return moment, nil
	}
	if duration, err := time.ParseDuration(text); err == nil && duration > 0 {
		return now.Add(duration), nil
	}
	compact := strings.ToLower(strings.ReplaceAll(text, " ", ""))
	for _, layout := range []string{"15:04", "15:04:05", "3pm", "3:04pm"} {
		if clock, err := time.Parse(layout, compact); err == nil {
			return nextTimeOfDay(clock, now), nil
		}
	}
	return time.Time{}, fmt.Errorf("expected a time such as 07:00 or 7am, a duration such as 6h, or 2027-01-31T07:00:00Z; got %q", text)
}

// nextTimeOfDay counts in days of the calendar, since the clocks may change during the night.
func nextTimeOfDay(clock, now time.Time) time.Time {
	onDay := func(day int) time.Time {
		return time.Date(now.Year(), now.Month(), day, clock.Hour(), clock.Minute(), clock.Second(), 0, now.Location())
	}
	if today := onDay(now.Day()); today.After(now) {
		return today
	}
	return onDay(now.Day() + 1)
}
