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

const (
	// defaultGrace is how late a run may start. It is long enough for a restart of the server.
	defaultGrace = 10 * time.Minute
	// maxGraceSeconds keeps a huge grace from overflowing a [time.Duration].
	maxGraceSeconds = 1e9
)

// Schedule describes the node that starts a workflow at set times.
func Schedule() *node.Type {
	return &node.Type{
		Name:     "n8n-nodes-base.scheduleTrigger",
		Summary:  "Starts the workflow with the time. `nightherd run` fires it once, at once.",
		Doc:      "[A server](server.md#schedules) follows the rules. The fields of `--input` are laid over the item.",
		Versions: []float64{1, 1.1, 1.2, 1.3, 1.4},
		Role:     node.Trigger,
		Occasion: node.OnSchedule,
		Params:   scheduleParams(),
		Fields: []node.Field{
			{Name: "timestamp", Type: "string", Doc: "The time, in the workflow's zone."},
			{Name: "Readable date", Type: "string", Doc: "The date and time in English, as in `March 1st 2026, 9:05:00 pm`."},
			{Name: "Readable time", Type: "string", Doc: "The time, as in `9:05:00 pm`."},
			{Name: "Day of week", Type: "string", Doc: "Its English name."},
			{Name: "Year", Type: "string", Doc: "Four digits."},
			{Name: "Month", Type: "string", Doc: "Its English name."},
			{Name: "Day of month", Type: "string", Doc: "Two digits."},
			{Name: "Hour", Type: "string", Doc: "Two digits, from `00` to `23`."},
			{Name: "Minute", Type: "string", Doc: "Two digits."},
			{Name: "Second", Type: "string", Doc: "Two digits."},
			{Name: "Timezone", Type: "string", Doc: "The zone and its offset, as in `Europe/Berlin (UTC+01:00)`."},
		},
		Check:     checkIntervals,
		Timetable: timetable,
		Flow:      node.Moves,
		Run:       runSchedule,
	}
}

func scheduleParams() []node.Param {
	misfirePolicy := choiceParam("misfirePolicy", "For times that were missed: `skip` those beyond the grace, or run once for all.",
		"skip", "coalesce", "coalesce_owner")
	misfirePolicy.Since = 1.4
	return []node.Param{
		{Name: "rule", Kind: node.Object, Fields: []node.Param{
			{Name: "interval", Kind: node.List, Doc: "When to run.", Of: &node.Param{Kind: node.Object, Fields: intervalParams()}},
		}},
		misfirePolicy,
		{
			Name: "misfireGraceSeconds", Since: 1.4, Kind: node.Number, Default: value.Int(0),
			Doc: "How late a run may be and not count as missed. 0 means ten minutes.",
		},
		node.Ignored("skipDurableScheduler"),
		node.Ignored("notice"),
	}
}

func intervalParams() []node.Param {
	integer := func(name string, least, most float64, fallback int, doc string) node.Param {
		return node.Param{Name: name, Kind: node.Integer, Min: least, Max: most, Default: value.Int(fallback), Doc: doc}
	}
	every := func(unit string, fallback int) node.Param {
		return integer(unit+"Interval", 1, 1e6, fallback, "For `"+unit+"`: how many lie between two runs.")
	}
	kinds := []string{"seconds", "minutes", "hours", "days", "weeks", "months", "cronExpression"}
	weekday := node.Param{Kind: node.Integer, Min: 0, Max: 6}
	return []node.Param{
		{Name: "field", Kind: node.String, Choices: kinds, Default: "days", Doc: "The kind of rule."},
		every("seconds", 30),
		every("minutes", 5),
		every("hours", 1),
		every("days", 1),
		every("weeks", 1),
		every("months", 1),
		integer("triggerAtDayOfMonth", 1, 31, 1, "For `months`: the day."),
		{
			Name: "triggerAtDay", Kind: node.List, Of: &weekday, Default: []any{value.Int(0)},
			Doc: "For `weeks`: the days, with 0 for Sunday.",
		},
		integer("triggerAtHour", 0, 23, 0, "The hour."),
		integer("triggerAtMinute", 0, 59, 0, "The minute."),
		textParam("expression", "For `cronExpression`: five fields, or six with the seconds first."),
		node.Ignored("notice"),
	}
}

func checkIntervals(args node.Args, refuse func(field, message string)) {
	for i, interval := range args.Nested("rule").Objects("interval") {
		if hasExpression(interval.Object) {
			continue
		}
		if _, err := intervalRules(interval); err != nil {
			refuse(fmt.Sprintf("rule.interval[%d].expression", i), err.Error())
		}
	}
}

// runSchedule describes the present time. A server's input describes the time that was due, and replaces it.
func runSchedule(_ context.Context, call *node.Call) (node.Outputs, error) {
	now := DescribeTime(time.Now().In(call.Zone))
	items := node.Passed(call.Input, 0)
	for i := range items {
		items[i].JSON = now.Clone()
		items[i].JSON.Merge(call.Input[i].JSON)
	}
	return node.Outputs{items}, nil
}

func timetable(args node.Args) (schedule.Timetable, error) {
	var table schedule.Timetable
	if err := requireConstant("parameters", args, "rule", "misfirePolicy", "misfireGraceSeconds"); err != nil {
		return table, err
	}
	if !strings.HasPrefix(args.String("misfirePolicy"), "coalesce") {
		seconds := min(max(0, args.Float("misfireGraceSeconds")), maxGraceSeconds)
		table.Grace = cmp.Or(time.Duration(seconds)*time.Second, defaultGrace)
	}
	rule := args.Nested("rule")
	if !rule.Has("interval") {
		table.Rules = []schedule.Rule{schedule.Every(1, 24*time.Hour, 0)}
	}
	for _, interval := range rule.Objects("interval") {
		rules, err := intervalRules(interval)
		if err != nil {
			return table, err
		}
		table.Rules = append(table.Rules, rules...)
	}
	return table, nil
}

// intervalRules translates one of n8n's intervals. A weekly one becomes a rule for each of its days.
func intervalRules(interval node.Args) ([]schedule.Rule, error) {
	unit := interval.String("field")
	count := interval.Int(unit + "Interval")
	minute := time.Duration(interval.Int("triggerAtMinute")) * time.Minute
	timeOfDay := time.Duration(interval.Int("triggerAtHour"))*time.Hour + minute
	switch unit {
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
		return schedule.Weekly(count, days, timeOfDay), nil
	case "months":
		return []schedule.Rule{schedule.Monthly(count, interval.Int("triggerAtDayOfMonth"), timeOfDay)}, nil
	case "cronExpression":
		rule, err := schedule.Cron(interval.String("expression"))
		return []schedule.Rule{rule}, err
	}
	return []schedule.Rule{schedule.Every(count, 24*time.Hour, timeOfDay)}, nil
}

// DescribeTime returns the item that a schedule gives when it fires at the given time.
func DescribeTime(t time.Time) *value.Object {
	return value.NewObject(
		"timestamp", t.Format("2006-01-02T15:04:05.000-07:00"),
		"Readable date", t.Format("January 2")+ordinalSuffix(t.Day())+t.Format(" 2006, 3:04:05 pm"),
		"Readable time", t.Format("3:04:05 pm"),
		"Day of week", t.Format("Monday"),
		"Year", t.Format("2006"),
		"Month", t.Format("January"),
		"Day of month", t.Format("02"),
		"Hour", t.Format("15"),
		"Minute", t.Format("04"),
		"Second", t.Format("05"),
		"Timezone", fmt.Sprintf("%s (UTC%s)", t.Location(), t.Format("-07:00")),
	)
}

func ordinalSuffix(dayOfMonth int) string {
	switch dayOfMonth {
	case 1, 21, 31:
		return "st"
	case 2, 22:
		return "nd"
	case 3, 23:
		return "rd"
	}
	return "th"
}
