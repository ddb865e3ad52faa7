package trigger

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow/schedule"
)

// Schedule describes the node that starts a workflow at set times.
func Schedule() *node.Type {
	number := func(name string, least, most float64, fallback any, doc string) node.Param {
		return node.Param{Name: name, Kind: node.Integer, Min: least, Max: most, Default: fallback, Doc: doc}
	}
	every := func(unit string, fallback int) node.Param {
		return number(unit+"Interval", 1, 1e6, value.Int(fallback), "For `"+unit+"`: how many lie between two runs.")
	}
	weekday := number("", 0, 6, nil, "")
	return &node.Type{
		Name:     "n8n-nodes-base.scheduleTrigger",
		Summary:  "Starts the workflow with the time. `nightherd run` fires it once, at once.",
		Doc:      "[A server](server.md#schedules) follows the rules. The fields of `--input` are laid over the item.",
		Versions: []float64{1, 1.1, 1.2, 1.3, 1.4},
		Role:     node.Trigger,
		Occasion: node.OnSchedule,
		Params: []node.Param{
			{Name: "rule", Kind: node.Object, Fields: []node.Param{
				{Name: "interval", Kind: node.List, Doc: "When to run.", Of: &node.Param{Kind: node.Object, Fields: []node.Param{
					{Name: "field", Kind: node.String, Choices: []string{"seconds", "minutes", "hours", "days", "weeks", "months", "cronExpression"}, Default: "days", Doc: "The kind of rule."},
					every("seconds", 30), every("minutes", 5), every("hours", 1), every("days", 1), every("weeks", 1), every("months", 1),
					number("triggerAtDayOfMonth", 1, 31, value.Int(1), "For `months`: the day."),
					{Name: "triggerAtDay", Kind: node.List, Of: &weekday, Default: []any{value.Int(0)}, Doc: "For `weeks`: the days, with 0 for Sunday."},
					number("triggerAtHour", 0, 23, value.Int(0), "The hour."),
					number("triggerAtMinute", 0, 59, value.Int(0), "The minute."),
					{Name: "expression", Kind: node.String, Doc: "For `cronExpression`: five fields, or six with the seconds first."},
					node.Ignored("notice"),
				}}},
			}},
			{Name: "misfirePolicy", Since: 1.4, Kind: node.String, Choices: []string{"skip", "coalesce", "coalesce_owner"}, Default: "skip", Doc: "For times that were missed: `skip` those beyond the grace, or run once for all."},
			{Name: "misfireGraceSeconds", Since: 1.4, Kind: node.Number, Default: value.Int(0), Doc: "How late a run may be and not count as missed. 0 means ten minutes."},
			node.Ignored("skipDurableScheduler"), node.Ignored("notice"),
		},
		Fields: []node.Field{
			{Name: "timestamp", Type: "string", Doc: "The time, in the workflow's zone."},
			{
				Name: "Readable date, Readable time, Day of week, Year, Month, Day of month, Hour, Minute, Second, Timezone",
				Type: "string, string, string, string, string, string, string, string, string, string", Doc: "Its parts, in English.",
			},
		},
		Check: func(args node.Args, refuse func(field, message string)) {
			for i, interval := range args.Nested("rule").Objects("interval") {
				if _, err := rules(interval); err != nil && !varies(interval.Object) {
					refuse(fmt.Sprintf("rule.interval[%d].expression", i), err.Error())
				}
			}
		},
		Timetable: timetable,
		Flow:      node.Moves,
		Run: func(ctx context.Context, call *node.Call) (node.Outputs, error) {
			items, now := node.Passed(call.Input, 0), DescribeTime(time.Now().In(call.Zone))
			for i := range items {
				items[i].JSON = now.Clone()
				items[i].JSON.Merge(call.Input[i].JSON)
			}
			return node.Outputs{items}, nil
		},
	}
}

// defaultGrace lets a tick outlast a restart of the server.
const defaultGrace = 10 * time.Minute

func timetable(args node.Args) (table schedule.Timetable, err error) {
	if err := constant("parameters", args, "rule", "misfirePolicy", "misfireGraceSeconds"); err != nil {
		return table, err
	}
	if !strings.HasPrefix(args.String("misfirePolicy"), "coalesce") {
		table.Grace = cmp.Or(time.Duration(min(max(0, args.Float("misfireGraceSeconds")), 1e9))*time.Second, defaultGrace)
	}
	if !args.Nested("rule").Has("interval") {
		table.Rules = []schedule.Rule{schedule.Every(1, 24*time.Hour, 0)}
	}
	for _, interval := range args.Nested("rule").Objects("interval") {
		more, err := rules(interval)
		if table.Rules = append(table.Rules, more...); err != nil {
			return table, err
		}
	}
	return table, nil
}

func rules(interval node.Args) ([]schedule.Rule, error) {
	field := interval.String("field")
	count, minute := interval.Int(field+"Interval"), time.Duration(interval.Int("triggerAtMinute"))*time.Minute
	at := time.Duration(interval.Int("triggerAtHour"))*time.Hour + minute
	switch field {
	case "seconds":
		return []schedule.Rule{schedule.Every(count, time.Second, 0)}, nil
	case "minutes":
		return []schedule.Rule{schedule.Every(count, time.Minute, 0)}, nil
	case "hours":
		return []schedule.Rule{schedule.Every(count, time.Hour, minute)}, nil
	case "weeks":
		var days []time.Weekday
		for _, day := range interval.List("triggerAtDay") {
			days = append(days, time.Weekday(value.Numeric(day)))
		}
		return schedule.Weekly(count, days, at), nil
	case "months":
		return []schedule.Rule{schedule.Monthly(count, interval.Int("triggerAtDayOfMonth"), at)}, nil
	case "cronExpression":
		rule, err := schedule.Cron(interval.String("expression"))
		return []schedule.Rule{rule}, err
	}
	return []schedule.Rule{schedule.Every(count, 24*time.Hour, at)}, nil
}

// DescribeTime returns the item of a schedule's tick.
func DescribeTime(t time.Time) *value.Object {
	ordinal := "th"
	if last := t.Day() % 10; last >= 1 && last <= 3 && t.Day()/10 != 1 {
		ordinal = []string{"st", "nd", "rd"}[last-1]
	}
	return value.NewObject(
		"timestamp", t.Format("2006-01-02T15:04:05.000-07:00"),
		"Readable date", t.Format("January 2")+ordinal+t.Format(" 2006, 3:04:05 pm"),
		"Readable time", t.Format("3:04:05 pm"),
		"Day of week", t.Format("Monday"), "Year", t.Format("2006"), "Month", t.Format("January"), "Day of month", t.Format("02"),
		"Hour", t.Format("15"), "Minute", t.Format("04"), "Second", t.Format("05"),
		"Timezone", fmt.Sprintf("%s (UTC%s)", t.Location(), t.Format("-07:00")),
	)
}
