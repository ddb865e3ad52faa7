package cli

import (
	"context"
	"fmt"

	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/execution/notify"
)

// sendTestNotice tries the setting notify, so that a mistake in it does not show only in the morning.
func sendTestNotice(ctx context.Context) error {
	a, err := app.New(ctx, app.Options{})
	if err != nil {
		return err
	}
	defer a.Close()
	notifier := notify.New(a.Config.Notify, a.Vault)
	if !notifier.Enabled() {
		return badInput(fmt.Errorf("notify is not set in %s/config.yaml; it takes a command, a webhook or a Slack channel", a.Dir))
	}
	notice := notify.Notice{Event: notify.Test, Title: "A test from nightherd", Message: "This is how you are told that something needs you."}
	if err := notifier.Send(ctx, notice); err != nil {
		return err
	}
	printNote("A test notice has been sent.")
	return nil
}
