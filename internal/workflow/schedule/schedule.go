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
	// next returns the first of them after wall, or zero. Both are written as UTC, whose
	// clock never changes.
	next   func(wall time.Time) time.Time
	hourly bool
}

// Every comes due once in count units, at an offset into the unit. Units are counted from
// 1970, so that all servers agree.
func Every(count int, unit, offset time.Duration) Rule {
	period, shift := int64(count)*int64(unit/time.Second), int64(offset/time.Second)
	return Rule{hourly: period <= 3600, next: func(wall time.Time) time.Time {
		return time.Unix((wall.Unix()-shift)/period*period+period+shift, 0).UTC()
	}}
}

const day = 24 * time.Hour

// Weekly comes due on some days of one week in count. Weeks begin on Sunday.
func Weekly(count int, days []time.Weekday, at time.Duration) []Rule {
	var rules []Rule
	for _, weekday := range days {
		rules = append(rules, Every(7*count, day, time.Duration(weekday-time.Thursday)*day+at)) // 1970 began on a Thursday
	}
	return rules
}

// Monthly comes due on a day of one month in count, unless that month is too short.
func Monthly(count, dayOfMonth int, at time.Duration) Rule {
	return Rule{next: func(wall time.Time) time.Time {
		month := (wall.Year()*12 + int(wall.Month()) - 1) / count * count
		for range 100 { // enough for the 29th of February
			if t := time.Date(0, time.Month(month+1), dayOfMonth, 0, 0, 0, 0, time.UTC).Add(at); t.Day() == dayOfMonth && t.After(wall) {
				return t
			}
			month += count
		}
		return time.Time{}
	}}
}

// Cron reads five fields, or six with the seconds first. As in classic cron, a day is due
// if either its day of the month or its day of the week is.
func Cron(expression string) (Rule, error) {
	fields := strings.Fields(expression)
	if len(fields) != 5 && len(fields) != 6 || strings.Contains(expression, "=") {
		return Rule{}, errors.New(`expected five fields, as in "30 2 * * 1-5", or six with the seconds first`)
	}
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
	// Each pass looks at one stretch of time in which the zone's clock runs evenly.
	for inside := t; ; {
		start, end := inside.ZoneBounds()
		if repeated := offset(start.Add(-time.Second)) - offset(inside); !r.hourly && !start.IsZero() && t.Before(start.Add(repeated)) {
			t = start.Add(repeated - time.Second)
		}
		wall := r.next(t.UTC().Add(offset(inside)))
		switch due := wall.Add(-offset(inside)); {
		case wall.IsZero():
			return wall
		case end.IsZero() || due.Before(end):
			return due.In(t.Location())
		case !r.hourly && wall.Before(end.Add(offset(end))):
			return end
		}
		t, inside = end.Add(-time.Second), end
	}
}

func offset(t time.Time) time.Duration {
	_, seconds := t.Zone()
	return time.Duration(seconds) * time.Second
}

// Timetable is some rules in a time zone. A moment at which several are due is one tick.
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

// Owed returns the tick to fire now, given the first that has not been dealt with. It
// stands for all that have passed since, and is zero if they are all too late.
func (table Timetable) Owed(first, now time.Time) time.Time {
	if earliest := now.Add(-table.Grace); table.Grace > 0 && first.Before(earliest) {
		first = table.Next(earliest)
	}
	if first.After(now) {
		return time.Time{}
	}
	return first
}
