package change

// This file gets a commit's message past the user's commit-msg hook.

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/proof/check"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

const (
	// hookTimeout is for the publish node, if the project's settings name no time.
	hookTimeout = 30 * time.Minute
	// bodyWidth is the strictest of the usual limits for a line of a commit's message.
	bodyWidth = 72
)

// commitMessage returns the message as the user's commit-msg hook takes it and leaves it.
func (p *publisher) commitMessage(ctx context.Context, change *workspace.Change, text message) (string, error) {
	w := p.workspace
	if !w.HasHook(workspace.CommitMsg) {
		return text.String(), nil
	}
	runner := check.NewRunner(p.runner, p.call.Redactor, w, check.Check{
		Level:   sandbox.Standard,
		Timeout: cmp.Or(w.Project.Timeout(), hookTimeout),
		Limits:  isolation.AgentLimits().Read(node.Args{Object: &value.Object{}}, sandbox.Standard),
		Hidden:  agent.HostConfigs(),
		Spared:  agent.Worktrees,
	})
	defer runner.Close()
	form, edited, err := acceptedMessage(ctx, runner, change.WorkingTree, text)
	if err != nil {
		return "", fmt.Errorf("%w\nThe change is in %s", err, w.PatchFile())
	}
	if form.body == "" && text.body != "" {
		p.call.Warn("your commit-msg hook has refused the description, so the commit has only its first line")
	}
	// The hook may have run the change's code, which could have written anything into the message.
	secrets, err := w.Secrets(ctx, change)
	if err != nil {
		return "", err
	}
	return truncate(secrets.Mask(p.call.Redactor.Text(edited)), 2*maxBody), nil
}

// acceptedMessage returns the first form of a message that the commit-msg hook accepts, and what the hook has made of it.
func acceptedMessage(ctx context.Context, runner *check.Runner, tree string, m message) (form message, edited string, err error) {
	var first *check.Outcome
	for _, form := range m.forms() {
		outcome, err := runner.RunHook(ctx, check.HookRequest{Name: workspace.CommitMsg, Tree: tree, Message: form.String()})
		if err != nil {
			return form, "", err
		}
		if outcome.Passed() {
			return form, cmp.Or(strings.TrimSpace(string(outcome.HookResult)), form.String()), nil
		}
		first = cmp.Or(first, outcome)
	}
	const advice = "Begin the task with a line that it accepts. " + withoutHooks
	return m, "", fmt.Errorf("your commit-msg hook refuses the title %q:\n%s\n%s", m.title, lastLines(first), advice)
}

// forms returns the message, and then the forms of it that a stricter hook may take. Those have the title
// in the style of Conventional Commits, shorter lines, or no body.
func (m message) forms() []message {
	titles := []string{m.title}
	if !regexp.MustCompile(`^\w+(\(.*\))?!?: `).MatchString(m.title) {
		first, size := utf8.DecodeRuneInString(m.title)
		titles = append(titles, truncate("fix: "+string(unicode.ToLower(first))+strings.TrimRight(m.title[size:], "."), maxSubject))
	}
	var forms []message
	for _, body := range slices.Compact([]string{m.body, wrapped(m.body, bodyWidth), ""}) {
		for _, title := range titles {
			forms = append(forms, message{title: title, body: body})
		}
	}
	return forms
}

// wrapped breaks long lines at spaces, and keeps their indentation.
func wrapped(text string, width int) string {
	var lines []string
	for line := range strings.SplitSeq(text, "\n") {
		indent := line[:len(line)-len(strings.TrimLeft(line, " "))]
		for len(line) > width && len(indent) < width {
			end := strings.LastIndexByte(line[:width+1], ' ')
			if end <= len(indent) {
				break
			}
			lines = append(lines, strings.TrimRight(line[:end], " "))
			line = indent + strings.TrimLeft(line[end:], " ")
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}
