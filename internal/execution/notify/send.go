package notify

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/nightherd-dev/nightherd/internal/node/outbound"
	"github.com/nightherd-dev/nightherd/internal/nodes/slack"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
)

const (
	// sendTimeout bounds each way of sending, with all its tries.
	sendTimeout  = 30 * time.Second
	webhookTries = 3
)

// Send masks a notice, and sends it in each way that the user has set. One that fails does not stop the others.
func (n *Notifier) Send(ctx context.Context, notice Notice) error {
	redactor, err := n.vault.CurrentRedactor(ctx)
	if err != nil {
		return fmt.Errorf("notify: %w", err)
	}
	notice.Title = plainText(redactor.Text(notice.Title))
	notice.Message = plainText(redactor.Text(notice.Message))

	try := func(setting, target string, send func(context.Context, Notice) error) error {
		if target == "" {
			return nil
		}
		ctx, cancel := context.WithTimeout(ctx, sendTimeout)
		defer cancel()
		if err := send(ctx, notice); err != nil {
			return fmt.Errorf("notify.%s: %s", setting, redactor.Text(err.Error()))
		}
		return nil
	}
	return errors.Join(
		try("command", n.settings.Command, n.runCommand),
		try("webhook", n.settings.Webhook, n.postToWebhook),
		try("slack", n.settings.SlackChannel, n.postToSlack),
	)
}

// runCommand runs the user's own shell line. The notice reaches it only as data.
func (n *Notifier) runCommand(ctx context.Context, notice Notice) error {
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", n.settings.Command)
	// The current folder may be a repository, which could supply what the line runs.
	cmd.Dir = os.Getenv("HOME")
	cmd.Env = append(os.Environ(),
		"NIGHTHERD_EVENT="+string(notice.Event),
		"NIGHTHERD_EXECUTION="+notice.Execution,
		"NIGHTHERD_TITLE="+notice.Title,
		"NIGHTHERD_MESSAGE="+notice.Message,
	)
	cmd.Stdin = strings.NewReader(notice.text() + "\n")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
	output, err := cmd.CombinedOutput()
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return fmt.Errorf("%w: %.300s", err, strings.TrimSpace(string(output)))
	}
	return nil
}

// postToWebhook tries again after an outage, since a notice that comes twice is better than none.
func (n *Notifier) postToWebhook(ctx context.Context, notice Notice) error {
	for try := 1; ; try++ {
		mayPass, err := n.post(ctx, notice)
		if err == nil || !mayPass || try == webhookTries {
			return err
		}
		if outbound.Sleep(ctx, time.Duration(try)*n.retryDelay) != nil {
			return err
		}
	}
}

// post sends the notice as plain text, which is what ntfy takes. It also reports whether a failure may be a passing one.
func (n *Notifier) post(ctx context.Context, notice Notice) (mayPass bool, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, n.settings.Webhook, strings.NewReader(notice.text()))
	if err != nil {
		return false, withoutAddress(err)
	}
	request.Header.Set("Content-Type", "text/plain; charset=utf-8")
	request.Header.Set("Title", "nightherd")
	request.Header.Set("X-Nightherd-Event", string(notice.Event))
	request.Header.Set("X-Nightherd-Execution", notice.Execution)
	// Following a redirect would turn the request into a GET, which would then seem to have worked.
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return true, withoutAddress(err)
	}
	defer response.Body.Close()
	if response.StatusCode < http.StatusMultipleChoices {
		return false, nil
	}
	mayPass = response.StatusCode >= http.StatusInternalServerError || response.StatusCode == http.StatusTooManyRequests
	return mayPass, fmt.Errorf("%s answered %s", request.URL.Host, response.Status)
}

// withoutAddress leaves the webhook's URL out of an error, because its path is often a secret.
func withoutAddress(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}

func (n *Notifier) postToSlack(ctx context.Context, notice Notice) error {
	stored, err := n.vault.Read(ctx)
	if err != nil {
		return err
	}
	fields, err := stored.Find(credential.Slack, n.settings.SlackCredential)
	if err != nil {
		return err
	}
	return slack.PostText(ctx, fields, n.settings.SlackChannel, notice.text())
}
