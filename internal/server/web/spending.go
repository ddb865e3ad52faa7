package web

import (
	"time"

	"github.com/nightherd-dev/nightherd/internal/security/budget"
)

const chartDays = 14

// The measures of the chart, in the units of its SVG.
const (
	chartHeight  = 100
	barSpacing   = 20
	minBarHeight = 1
)

// spendingChart is the home page's bar chart of what agents have spent.
type spendingChart struct {
	// Days ends with today.
	Days       []spendingDay
	Today, All cost
	// Zone names the time zone in which a day begins and ends.
	Zone string
	// Limit is the daily budget, and LimitY is where its line is drawn.
	Limit  budget.Limit
	LimitY float64
}

type spendingDay struct {
	budget.Total
	Date time.Time
	// X, Y and Height place the day's bar.
	X, Y, Height float64
}

func (s *Site) chartSpending(r *request) (spendingChart, error) {
	firstDay := time.Now().In(s.Budget.Zone).AddDate(0, 0, 1-chartDays)
	lines, err := s.Budget.Report(r.Context(), chartDays, "")
	if err != nil {
		return spendingChart{}, err
	}
	chart := spendingChart{Zone: firstDay.AddDate(0, 0, chartDays-1).Format("MST")}
	for i := range chartDays {
		day := spendingDay{Date: firstDay.AddDate(0, 0, i)}
		for _, line := range lines {
			if line.Day == s.Budget.Day(day.Date) && r.caller.CanSee(line.Workflow) {
				day.Add(line.Total)
			}
		}
		chart.Days = append(chart.Days, day)
		chart.All.Add(day.Total)
	}
	chart.Today.Total = chart.Days[chartDays-1].Total
	// The budget is for everyone together, so it would mislead beside the share that an author sees.
	if r.caller.Namespace() == "" {
		chart.Limit = s.Budget.Daily
	}
	chart.placeBars()
	return chart, nil
}

// placeBars scales the chart so that the dearest day and the budget both fit.
func (c *spendingChart) placeBars() {
	topUSD := max(c.Limit.USD, budget.MinUSD)
	for _, day := range c.Days {
		topUSD = max(topUSD, day.USD)
	}
	scale := chartHeight / topUSD
	for i := range c.Days {
		day := &c.Days[i]
		day.Height = max(minBarHeight, day.USD*scale)
		day.X = float64(i * barSpacing)
		day.Y = chartHeight - day.Height
	}
	c.LimitY = chartHeight - c.Limit.USD*scale
}
