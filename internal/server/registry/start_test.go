package registry_test

import (
	"strings"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/server/registry"
	"github.com/nightherd-dev/nightherd/internal/server/servertest"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func wantResult(t *testing.T, report execution.Report, origin execution.Origin, text string) {
	t.Helper()
	if items := value.JSON(report.Items.Value); report.Origin != origin || !strings.Contains(items, text) {
		t.Errorf("got the origin %s and the items %s, want %s and %s", report.Origin, items, origin, text)
	}
}

func TestAKeyStartsOneExecutionForEachOrigin(t *testing.T) {
	for _, key := range []string{"order-7", strings.Repeat("long", 100)} {
		b := servertest.New(t)
		b.Put("orders", servertest.Webhook("orders"))
		route := b.Registry.FindRoute("POST", "orders").Route
		delivery := node.Delivery{Input: value.NewObject("body", "delivered"), Key: key}

		first, err := b.Registry.StartFromWebhook(t.Context(), route, delivery)
		b.Must(err)
		wantResult(t, b.Await(first.ID, execution.Success), execution.FromWebhook, `"body":"delivered"`)

		second, err := b.Registry.StartFromWebhook(t.Context(), route, delivery)
		b.Must(err)
		if !second.Duplicate || second.ID != first.ID {
			t.Errorf("the same delivery again gave %+v, want a duplicate of %s", second, first.ID)
		}

		third, err := b.Registry.StartFromAPI(t.Context(), "orders", registry.StartOptions{Input: "typed", IdempotencyKey: key})
		b.Must(err)
		wantResult(t, b.Await(third.ID, execution.Success), execution.FromAPI, `"body":"typed"`)
	}
}

func TestAStartWithAWrongTriggerOrInputStartsNothing(t *testing.T) {
	b := servertest.New(t)
	b.Put("pass", servertest.PassOn)
	_, err := b.Registry.StartFromAPI(t.Context(), "pass", registry.StartOptions{Trigger: "Nowhere"})
	wantInvalid(t, err, "Nowhere")
	_, err = b.Registry.StartFromAPI(t.Context(), "pass", registry.StartOptions{Input: "text"})
	wantInvalid(t, err, "an object or a list of objects")
	if got := b.CountExecutions(); got != 0 {
		t.Errorf("there are %d executions, want none", got)
	}
}

func TestStartingAgainUsesTheOldInputAndTheNewVersion(t *testing.T) {
	b := servertest.New(t)
	b.Put("job", `nodes: [{name: Pass, type: stopAndError, parameters: {errorMessage: broken}}]`)
	failed := b.Await(b.Run("job", `{"order": 7}`, execution.Error), execution.Error).Execution

	b.Put("job", servertest.PassOn)
	ticket, err := b.Registry.StartAgain(t.Context(), failed)
	b.Must(err)
	wantResult(t, b.Await(ticket.ID, execution.Success), execution.FromAPI, `{"order":7}`)

	failed.Origin = execution.FromCommandLine
	_, err = b.Registry.StartAgain(t.Context(), failed)
	wantInvalid(t, err, "local run")
}

// putDailySchedule stores a workflow that fires each day at 03:00 in UTC.
func putDailySchedule(t *testing.T, b *servertest.Backend) *registry.Schedule {
	t.Helper()
	b.Put("nightly", `
settings: {timezone: UTC}
nodes:
  - {name: Night, type: scheduleTrigger, parameters: {rule: {interval: [{field: cronExpression, expression: "0 3 * * *"}]}}}`)
	return wantState(t, b.Registry, "nightly", registry.Active).Serving.Schedules[0]
}

func january(day, hour int) time.Time {
	return time.Date(2030, time.January, day, hour, 0, 0, 0, time.UTC)
}

func TestEachTickFiresOnceAndMissedTicksAreMadeUpByOne(t *testing.T) {
	b := servertest.New(t)
	schedule := putDailySchedule(t, b)
	other := b.NewRegistry()
	for _, check := range []struct {
		name           string
		server         *registry.Registry
		now, wantNext  time.Time
		wantExecutions int
	}{
		{"a new schedule", b.Registry, january(1, 12), january(2, 3), 0},
		{"before the tick", b.Registry, january(2, 2), january(2, 3), 0},
		{"at the tick", b.Registry, january(2, 3), january(3, 3), 1},
		{"at the same tick on another server", other, january(2, 3), january(3, 3), 1},
		{"just after the last of three missed ticks", other, january(5, 3).Add(time.Minute), january(6, 3), 2},
		{"too long after a missed tick", other, january(6, 23), january(7, 3), 2},
	} {
		next, err := check.server.FireIfDue(t.Context(), schedule, check.now)
		b.Must(err)
		if !next.Equal(check.wantNext) {
			t.Errorf("%s: the next tick is %v, want %v", check.name, next, check.wantNext)
		}
		if got := b.CountExecutions(); got != check.wantExecutions {
			t.Fatalf("%s: there are %d executions, want %d", check.name, got, check.wantExecutions)
		}
	}
	list, err := b.Executions.List(t.Context(), execution.Filter{})
	b.Must(err)
	wantResult(t, b.Await(list[1].ID, execution.Success), execution.FromSchedule, "2030-01-02T03:00:00")
}
