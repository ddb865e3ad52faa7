package schedule

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

func zone(t *testing.T, name string) *time.Location {
	t.Helper()
	z, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return z
}

func cronRule(t *testing.T, expression string) []Rule {
	t.Helper()
	r, err := Cron(expression)
	if err != nil {
		t.Fatal(err)
	}
	return []Rule{r}
}

func TestTicks(t *testing.T) {
	const layout = "2006-01-02T15:04:05Z07"
	for name, c := range map[string]struct {
		rules      []Rule
		zone, from string
		want       string
	}{
		"a skipped time fires at the change": {
			rules: cronRule(t, "30 2 * * *"),
			zone:  "Europe/Berlin",
			from:  "2026-03-28T12:00:00+01",
			want:  "2026-03-29T03:00:00+02 2026-03-30T02:30:00+02",
		},
		"skipped times fire as one": {
			rules: cronRule(t, "0,30 2,3 * * *"),
			zone:  "Europe/Berlin",
			from:  "2026-03-28T12:00:00+01",
			want:  "2026-03-29T03:00:00+02 2026-03-29T03:30:00+02",
		},
		"a repeated time fires once": {
			rules: cronRule(t, "30 2 * * *"),
			zone:  "Europe/Berlin",
			from:  "2026-10-24T12:00:00+02",
			want:  "2026-10-25T02:30:00+02 2026-10-26T02:30:00+01",
		},
		"a start in the repeated hour": {
			rules: cronRule(t, "30 2 * * *"),
			zone:  "Europe/Berlin",
			from:  "2026-10-25T02:10:00+01",
			want:  "2026-10-26T02:30:00+01",
		},
		"every hour, as clocks go back": {
			rules: cronRule(t, "30 * * * *"),
			zone:  "Europe/Berlin",
			from:  "2026-10-25T02:00:00+02",
			want:  "2026-10-25T02:30:00+02 2026-10-25T02:30:00+01 2026-10-25T03:30:00+01",
		},
		"every hour, as clocks go forward": {
			rules: []Rule{Every(1, time.Hour, 30*time.Minute)},
			zone:  "Europe/Berlin",
			from:  "2026-03-29T01:00:00+01",
			want:  "2026-03-29T01:30:00+01 2026-03-29T03:30:00+02",
		},
		"a midnight that does not exist": {
			rules: []Rule{Every(1, day, 0)},
			zone:  "America/Santiago",
			from:  "2026-09-05T12:00:00-04",
			want:  "2026-09-06T01:00:00-03 2026-09-07T00:00:00-03",
		},
		"an interval that divides no minute": {
			rules: []Rule{Every(45, time.Second, 0)},
			zone:  "UTC",
			from:  "2026-01-01T00:00:00Z",
			want:  "2026-01-01T00:00:45Z 2026-01-01T00:01:30Z",
		},
		"two days of every other week": {
			rules: Weekly(2, []time.Weekday{time.Friday, time.Sunday}, 9*time.Hour),
			zone:  "UTC",
			from:  "2026-01-03T00:00:00Z",
			want:  "2026-01-11T09:00:00Z 2026-01-16T09:00:00Z 2026-01-25T09:00:00Z",
		},
		"months that are too short": {
			rules: []Rule{Monthly(1, 31, time.Hour)},
			zone:  "UTC",
			from:  "2026-01-31T01:00:00Z",
			want:  "2026-03-31T01:00:00Z 2026-05-31T01:00:00Z",
		},
		"quarters": {
			rules: []Rule{Monthly(3, 1, 0)},
			zone:  "Asia/Tokyo",
			from:  "2026-02-01T00:00:00+09",
			want:  "2026-04-01T00:00:00+09 2026-07-01T00:00:00+09",
		},
		"a day of the month or of the week": {
			rules: cronRule(t, "0 0 13 * 5"),
			zone:  "UTC",
			from:  "2026-01-08T00:00:00Z",
			want:  "2026-01-09T00:00:00Z 2026-01-13T00:00:00Z",
		},
		"two rules that meet make one tick": {
			rules: []Rule{Every(20, time.Second, 0), Every(1, time.Minute, 0)},
			zone:  "UTC",
			from:  "2026-01-01T00:00:50Z",
			want:  "2026-01-01T00:01:00Z 2026-01-01T00:01:20Z",
		},
		"seconds first, and Sunday as a name": {
			rules: cronRule(t, " 15 0  6 * * sun"),
			zone:  "UTC",
			from:  "2026-01-01T00:00:00Z",
			want:  "2026-01-04T06:00:15Z",
		},
	} {
		at, err := time.Parse(layout, c.from)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for range strings.FieldsSeq(c.want) {
			at = Timetable{Rules: c.rules, Zone: zone(t, c.zone)}.Next(at)
			got = append(got, at.Format(layout))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s:\n got %v\nwant [%s]", name, got, c.want)
		}
	}
}

func TestADailyRuleFiresOnceOnEveryDayWhereverItIsAskedFrom(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, name := range []string{"Europe/Berlin", "America/New_York", "America/Santiago", "Australia/Lord_Howe", "Asia/Kathmandu"} {
		for range 8 {
			table := Timetable{Rules: []Rule{Every(1, day, time.Duration(r.IntN(16))*15*time.Minute)}, Zone: zone(t, name)}
			last := table.Next(time.Date(2026, 1, 1, 12, 0, 0, 0, table.Zone))
			for range 360 {
				tick := table.Next(last)
				between := last.Add(time.Duration(r.Int64N(int64(tick.Sub(last)))))
				if tick.YearDay() != last.YearDay()+1 || !table.Next(between).Equal(tick) {
					t.Fatalf("%s: after %v comes %v, and after %v comes %v", name, last, tick, between, table.Next(between))
				}
				last = tick
			}
		}
	}
}

func TestMissedTicksAreOwedAsOne(t *testing.T) {
	first := time.Date(2026, 1, 1, 3, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		grace, late time.Duration
		want        time.Time
	}{
		{time.Minute, -time.Second, time.Time{}},
		{time.Minute, 0, first},
		{time.Minute, time.Hour, time.Time{}},
		{time.Minute, 2*day + time.Second, first.Add(2 * day)},
		{0, 9 * day, first},
	} {
		table := Timetable{Rules: cronRule(t, "0 3 * * *"), Zone: time.UTC, Grace: c.grace}
		if got := table.Owed(first, first.Add(c.late)); !got.Equal(c.want) {
			t.Errorf("%v late with a grace of %v: got %v, want %v", c.late, c.grace, got, c.want)
		}
	}
}

func TestBadCronExpressionsAreRefused(t *testing.T) {
	invalid := []string{
		"", "@often", "@every 1h", "61/70 * * * *",
		"* * * *", "61 * * * *", "0 0 30 2 *", "TZ=UTC * * * * *", "*/0 * * * *", "a b c d e",
	}
	for _, expression := range invalid {
		if _, err := Cron(expression); err == nil {
			t.Errorf("%q was accepted", expression)
		}
	}
}

// The right-hand sides are what n8n's cron library makes of the left-hand ones.
func TestCronExpressionsThatMeanTheSame(t *testing.T) {
	for written, plain := range map[string]string{
		"@daily":            "0 0 * * *",
		" @Weekly":          "0 0 * * 0",
		"@weekends":         "0 0 * * 0,6",
		"*/60 * * * *":      "0 * * * *",
		"*/60 */60 * * * *": "0 0 * * * *",
		"0 */24 * * *":      "0 0 * * *",
		"0 0 */45 */12 *":   "0 0 1 1 *",
		"5/70,9 * * * *":    "5,9 * * * *",
		"10-20/30 * * * *":  "10 * * * *",
		"*/59 * * * *":      "0,59 * * * *",
		"0 0 * * 5-7":       "0 0 * * 0,5,6",
		"0 0 * * */7":       "0 0 * * 0",
	} {
		got, want := Timetable{Rules: cronRule(t, written), Zone: time.UTC}, Timetable{Rules: cronRule(t, plain), Zone: time.UTC}
		at := time.Date(2026, 1, 1, 0, 0, 1, 0, time.UTC)
		for range 5 {
			if next := got.Next(at); !next.Equal(want.Next(at)) {
				t.Errorf("%q: after %v came %v, want %v", written, at, next, want.Next(at))
			}
			at = want.Next(at)
		}
	}
}
