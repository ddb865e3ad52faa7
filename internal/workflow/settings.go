package workflow

import (
	"time"
	_ "time/tzdata" // Some hosts have no time zone files.

	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const (
	// maxTimeoutSeconds keeps a timeout within what a [time.Duration] can hold.
	maxTimeoutSeconds = 1e9
	maxConcurrency    = 1_000_000

	// notSet is what n8n's editor saves for a setting that is left at its default.
	notSet = "DEFAULT"
)

func (w *Workflow) parseSettings(f *fields) {
	w.hasSettings = f.object != nil
	f.fromN8n = w.isExport()
	order := f.choice("executionOrder", "v0", "v1", ListedOrder)
	f.fromN8n = false // n8n has no budget, concurrency or credentials among its settings, so those stay strict.
	w.DepthFirst = order == "v1" || order == ListedOrder
	w.InListedOrder = order == ListedOrder
	if seconds := f.number("executionTimeout", "0"); seconds > 0 { // n8n writes -1 for no timeout.
		w.Timeout = time.Duration(min(seconds, maxTimeoutSeconds) * float64(time.Second))
	}
	w.Zone = parseZone(f)
	w.Budget = parseBudget(f.child("budget"))
	if id := f.text("errorWorkflow"); id != notSet {
		w.ErrorWorkflow = id
	}
	w.Concurrency = parseConcurrency(f.child("concurrency"))
	w.parseDefaultCredentials(f)
	f.ignore(IgnoredInSettings...)
	if w.isExport() {
		// n8n passes over a setting such as "timeout". Only a mistake that could spend money is still refused.
		f.refuseTypos("budget", "credentials")
		return
	}
	f.refuseTypos("budget", "concurrency", "credentials", "errorWorkflow", "executionOrder", "executionTimeout", "timezone")
}

// parseZone reads settings.timezone, which is UTC by default. It refuses "Local", which differs between hosts.
func parseZone(settings *fields) *time.Location {
	name := settings.text("timezone")
	if name == "" || name == notSet {
		return time.UTC
	}
	zone, err := time.LoadLocation(name)
	if err != nil || zone == time.Local {
		settings.errorf("timezone", "unknown time zone %q; name one such as Europe/Berlin", name)
		return time.UTC
	}
	return zone
}

// parseBudget reads settings.budget. It refuses 0, which could mean either no spending or no limit.
func parseBudget(f *fields) budget.Limit {
	amount := func(key string, least, most float64) float64 {
		n := read(f, key, value.AsNumber, "")
		if n != "" && (n.Float() < least || n.Float() > most) {
			f.errorf(key, "expected a number from %s to %s, got %s", value.Float(least), value.Float(most), n)
		}
		return n.Float()
	}
	limit := budget.Limit{
		USD:    amount("usd", budget.MinUSD, budget.MaxUSD),
		Tokens: int64(amount("tokens", 1, budget.MaxTokens)),
	}
	f.refuseUnknown()
	return limit
}

// parseConcurrency reads settings.concurrency.
func parseConcurrency(f *fields) Concurrency {
	if f.object == nil {
		return Concurrency{}
	}
	limit := f.number("limit", "1")
	concurrency := Concurrency{Limit: int(limit), Key: f.text("key")}
	if limit < 1 || limit > maxConcurrency || limit != float64(concurrency.Limit) {
		f.errorf("limit", "expected a whole number from 1 to %d", maxConcurrency)
	}
	f.refuseUnknown()
	return concurrency
}
