// Package schedule works out when rules such as "every weekday at nine" come due.
//
// A rule is about what the clock on the wall shows. When clocks go forward, a time that
// is skipped comes due at the moment of the change. When they go back, a time that is
// shown twice comes due the first time. A rule that fires in every hour follows the real
// hours instead, and so has neither a gap nor an extra run.
package schedule

import (
	"errors"
	"slices"
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"
)

// Rule is a set of times on the wall clock.
type Rule struct {
	// next returns the first of those times after wall, or zero. A wall-clock time is written as
	// if it were UTC, because that zone's clock never changes.
	next func(wall time.Time) time.Time
	// hourly says that the rule is due in every hour, and so follows the real hours.
	hourly bool
}

// Every returns a rule that is due once in count units, at an offset into the unit. Units are
// counted from 1970, so that all servers agree.
func Every(count int, unit, offset time.Duration) Rule {
	period := int64(count) * int64(unit/time.Second)
	offsetSeconds := int64(offset / time.Second)
	next := func(wall time.Time) time.Time {
		periodsPassed := (wall.Unix() - offsetSeconds) / period
		return time.Unix((periodsPassed+1)*period+offsetSeconds, 0).UTC()
	}
	return Rule{next: next, hourly: period <= 3600}
}

const day = 24 * time.Hour

// Weekly returns rules that are due on some days of one week in count. Weeks begin on Sunday.
func Weekly(count int, days []time.Weekday, at time.Duration) []Rule {
	var rules []Rule
	for _, weekday := range days {
		intoWeek := time.Duration(weekday-time.Thursday) * day // 1970 began on a Thursday.
		rules = append(rules, Every(7*count, day, intoWeek+at))
	}
	return rules
}

// Monthly returns a rule that is due on a day of one month in count, unless that month is too short.
func Monthly(count, dayOfMonth int, at time.Duration) Rule {
	const maxTries = 100 // This is enough to reach a 29th of February.
	return Rule{next: func(wall time.Time) time.Time {
		monthsSinceYearZero := wall.Year()*12 + int(wall.Month()) - 1
		month := monthsSinceYearZero / count * count
		for range maxTries {
			// In a month that is too short, time.Date moves on to another day of the next month.
			t := time.Date(0, time.Month(month+1), dayOfMonth, 0, 0, 0, 0, time.UTC).Add(at)
			if t.Day() == dayOfMonth && t.After(wall) {
				return t
			}
			month += count
		}
		return time.Time{}
	}}
}

// Cron reads five fields, or six with the seconds first. As in classic cron, a day is due
// if either its day of the month or its day of the week is. It also reads names such as @daily.
func Cron(expression string) (Rule, error) {
	fields := strings.Fields(expandName(expression))
	setsZone := strings.Contains(expression, "=") // The library would accept TZ=..., but the workflow sets the zone.
	if len(fields) != 5 && len(fields) != 6 || setsZone {
		return Rule{}, errors.New(`expected five fields, as in "30 2 * * 1-5", six with the seconds first, or a name such as @daily`)
	}
	dropLongSteps(fields)
	parser := cron.MustNewParser(cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.DowOrDom)
	parsed, err := parser.WithMaxSearchYears(9).Parse("CRON_TZ=UTC " + strings.Join(fields, " "))
	if err != nil {
		return Rule{}, err
	}
	if parsed.Next(time.Unix(0, 0)).IsZero() {
		return Rule{}, errors.New("there is no such day")
	}
	const allHours = 1<<24 - 1
	spec, ok := parsed.(*cron.SpecSchedule)
	return Rule{next: parsed.Next, hourly: ok && spec.Hour&allHours == allHours}, nil
}

// after returns the first moment after t at which the rule is due in t's zone, or zero.
func (r Rule) after(t time.Time) time.Time {
	// Each pass looks at one period between two changes of the zone's clock. inPeriod is a moment in it.
	inPeriod := t
	for {
		start, end := inPeriod.ZoneBounds()
		offset := zoneOffset(inPeriod)

		// If the period began with the clocks going back, skip the times that are shown a second time.
		repeated := zoneOffset(start.Add(-time.Second)) - offset
		if !r.hourly && !start.IsZero() && t.Before(start.Add(repeated)) {
			t = start.Add(repeated - time.Second)
		}

		wall := r.next(t.UTC().Add(offset))
		if wall.IsZero() {
			return time.Time{}
		}
		due := wall.Add(-offset)
		if end.IsZero() || due.Before(end) {
			return due.In(t.Location())
		}
		// If the period ends with the clocks going forward past that time, it is due at the change.
		if !r.hourly && wall.Before(end.Add(zoneOffset(end))) {
			return end
		}
		t = end.Add(-time.Second)
		inPeriod = end
	}
}

// zoneOffset returns how far t's zone is ahead of UTC at t.
func zoneOffset(t time.Time) time.Duration {
	_, seconds := t.Zone()
	return time.Duration(seconds) * time.Second
}

// Timetable is a set of rules in a time zone. A tick is a moment at which at least one of them is due.
type Timetable struct {
	Rules []Rule
	Zone  *time.Location
	// Grace is how late a tick may be fired. Zero means however late.
	Grace time.Duration
}

// Next returns the first tick after t, or zero if there is none.
func (table Timetable) Next(t time.Time) time.Time {
	var ticks []time.Time
	for _, r := range table.Rules {
		if tick := r.after(t.Truncate(time.Second).In(table.Zone)); !tick.IsZero() {
			ticks = append(ticks, tick)
		}
	}
	if ticks == nil {
		return time.Time{}
	}
	return slices.MinFunc(ticks, time.Time.Compare)
}

// Owed returns the tick to fire now, given the first tick that has not been handled. One firing
// makes up for all the ticks that were missed. Owed returns zero if no tick has come yet, or if
// all that have are later than the grace period allows.
func (table Timetable) Owed(first, now time.Time) time.Time {
	if earliest := now.Add(-table.Grace); table.Grace > 0 && first.Before(earliest) {
		first = table.Next(earliest)
	}
	if first.After(now) {
		return time.Time{}
	}
	return first
}
