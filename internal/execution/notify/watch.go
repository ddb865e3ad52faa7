package notify

import (
	"context"
	"errors"
	"fmt"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/night"
	"github.com/nightherd-dev/nightherd/internal/execution/service"
	"github.com/nightherd-dev/nightherd/internal/node"
)

// Watcher decides which of the things that happen to executions are worth a notice. It implements [worker.Listener].
type Watcher struct {
	Notifier   *Notifier
	Executions *service.Service
	Nights     night.Reader
}

// Asked tells the user of a new approval.
func (w *Watcher) Asked(ctx context.Context, e execution.Execution, a execution.Approval) error {
	return w.Notifier.Send(ctx, Notice{
		Event:     Approval,
		Execution: e.ID,
		Title:     "Approval needed: " + nameOf(e),
		Message:   fmt.Sprintf("It asks: %.2000s\nTo decide: nightherd approve %s, or reject", a.Message, execution.ShortID(a.ID)),
	})
}

// Stopped tells the user of an execution that cannot go on without them.
func (w *Watcher) Stopped(ctx context.Context, e execution.Execution) error {
	switch {
	case e.Origin == execution.FromN8N:
		return nil // n8n has the step's result.
	case e.Status == execution.Interrupted && e.Night != "" && e.Origin.Local():
		return nil // Its night has been interrupted too, and resumes it.
	case e.Status == execution.Interrupted:
		message := fmt.Sprintf("The reason: %s\nTo go on: nightherd resume %s", e.Detail, execution.ShortID(e.ID))
		return w.Notifier.Send(ctx, Notice{Event: Interrupted, Execution: e.ID, Title: "Interrupted: " + nameOf(e), Message: message})
	case e.WaitingFor == node.WaitForAccount:
		notice := Notice{Event: Account, Execution: e.ID, Title: "An agent's login or key is refused", Message: "Steps are " + e.Detail}
		return w.Notifier.sendOnce(ctx, e.Detail, notice)
	case e.Status == execution.Success:
		return w.tellOfNight(ctx, e)
	case e.Status == execution.Error:
		return errors.Join(w.tellOfNight(ctx, e), w.tellOfQuestion(ctx, e))
	}
	return nil
}

// tellOfNight sends the report of an execution that has ended, if that is a night.
func (w *Watcher) tellOfNight(ctx context.Context, e execution.Execution) error {
	if isNight, err := w.Nights.IsNight(ctx, e); err != nil || !isNight {
		return err
	}
	report, err := w.Nights.Report(ctx, e.ID)
	if err != nil {
		return err
	}
	title := "The night has ended: " + report.Headline()
	return w.Notifier.Send(ctx, Notice{Event: NightEnded, Execution: e.ID, Title: title, Message: report.Text()})
}

// tellOfQuestion sends a notice if an execution has failed because its agent stopped to ask something.
func (w *Watcher) tellOfQuestion(ctx context.Context, e execution.Execution) error {
	report, err := w.Executions.Report(ctx, e.ID)
	if err != nil {
		return err
	}
	question := report.LastItemWith("verdict").String("question")
	if question == "" {
		return nil
	}
	const message = "The agent asks: %.2000s\nTo answer: nightherd fix --continue %s 'ANSWER'"
	return w.Notifier.Send(ctx, Notice{
		Event:     Blocked,
		Execution: e.ID,
		Title:     "Answer needed: " + nameOf(e),
		Message:   fmt.Sprintf(message, question, execution.ShortID(e.ID)),
	})
}

func nameOf(e execution.Execution) string {
	if e.Title == "" {
		return e.Workflow
	}
	return e.Title
}
