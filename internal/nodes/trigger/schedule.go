package trigger

import (
	"context"
	"fmt"
	"time"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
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
		Doc:      "The rules are checked but not followed. The fields of `--input` are laid over the item.",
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
			{Name: "misfirePolicy", Since: 1.4, Kind: node.String, Choices: []string{"skip", "coalesce", "coalesce_owner"}, Default: "skip", Doc: "What to do about times that were missed."},
			{Name: "misfireGraceSeconds", Since: 1.4, Kind: node.Number, Default: value.Int(0), Doc: "How late a run may be and not count as missed."},
			node.Ignored("skipDurableScheduler"), node.Ignored("notice"),
		},
		Fields: []node.Field{
			{Name: "timestamp", Type: "string", Doc: "The time, in the workflow's zone."},
			{
				Name: "Readable date, Readable time, Day of week, Year, Month, Day of month, Hour, Minute, Second, Timezone",
				Type: "string, string, string, string, string, string, string, string, string, string", Doc: "Its parts, in English.",
			},
		},
		Flow: node.Moves,
		Run: func(ctx context.Context, call *node.Call) (node.Outputs, error) {
			items, now := node.Passed(call.Input, 0), describeTime(time.Now().In(call.Zone))
			for i := range items {
				items[i].JSON = now.Clone()
				items[i].JSON.Merge(call.Input[i].JSON)
			}
			return node.Outputs{items}, nil
		},
	}
}

func describeTime(t time.Time) *value.Object {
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
