package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"os/user"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/cli/progress"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/execution/worker"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// attendFlags are those of every command that stays with an execution.
type attendFlags struct {
	output string
	wait   bool
	// Only resume has these.
	here, ifDue bool
}

func (f *attendFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.output, "output", "items", "items for the last node's items, or full for the status and every node's")
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"items", "full"}, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	cmd.Flags().BoolVar(&f.wait, "wait", false, "stay through approvals and long waits, as on a terminal, in place of exiting with 3")
}

func (f *attendFlags) check() error {
	if f.output != "items" && f.output != "full" {
		return badInput(fmt.Errorf("--output is items or full, not %q", f.output))
	}
	return nil
}

// untilSignal returns a context that a signal ends. A second one ends this process, and the
// steps with it.
func untilSignal(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// attend runs a leg, which a signal cancels. With wait or on a terminal, it also sees the
// execution through its waits; a signal during one leaves it waiting.
func attend(ctx context.Context, s *app.Session, wait bool, leg func(context.Context, func(node.Event)) (worker.Outcome, error)) (worker.Outcome, error) {
	ctx, stop := untilSignal(ctx)
	defer stop()
	asker := newAsker()
	for {
		display := progress.New(os.Stderr, terminal())
		o, err := leg(ctx, display.Observe)
		if display.Close(); err != nil {
			return o, err
		} else if o.Err != nil {
			return o, fmt.Errorf("execution %s has stopped: %w", o.ID, o.Err)
		} else if o.Status != store.Waiting || !wait && asker == nil {
			return o, nil
		}
		if due, err := sitOut(ctx, s, &o, asker); !due {
			return o, err
		}
		leg = func(ctx context.Context, observe func(node.Event)) (worker.Outcome, error) {
			next, err := s.Worker.Resume(ctx, o.Execution, observe)
			if errors.Is(err, worker.ErrConflict) { // someone else has been quicker
				return follow(ctx, s, o.ID)
			}
			return next, err
		}
	}
}

// sitOut reports true once a waiting execution is due, or someone has moved it on.
func sitOut(ctx context.Context, s *app.Session, o *worker.Outcome, asker *asker) (bool, error) {
	approvals, err := s.Store.Approvals(ctx, o.ID)
	if err != nil {
		return false, err
	}
	var answers <-chan string
	open := slices.IndexFunc(approvals, func(a store.Approval) bool { return a.Decision == nil })
	if open >= 0 && asker != nil {
		answers = asker.ask(approvals[open])
	} else {
		fmt.Fprintln(os.Stderr, describeWait(o.Execution))
	}
	for ticks := time.Tick(250 * time.Millisecond); ; {
		select {
		case <-ctx.Done():
			return false, nil
		case answer := <-answers:
			word, comment, _ := strings.Cut(strings.TrimSpace(answer), " ")
			approved, understood := map[string]bool{"y": true, "yes": true, "n": false, "no": false}[strings.ToLower(strings.TrimRight(word, ",.:"))]
			if word == "" {
				return false, nil
			} else if !understood {
				fmt.Fprint(os.Stderr, prompt)
			} else if _, err := s.Decide(ctx, approvals[open].ID, node.Decision{Approved: approved, Comment: strings.TrimSpace(comment), By: userName()}); err != nil {
				fmt.Fprintln(os.Stderr, progress.Clean(err.Error()))
			}
		case <-ticks:
		}
		if e, err := s.Store.Execution(context.WithoutCancel(ctx), o.ID); err != nil && !store.Unreachable(err) {
			return false, err
		} else if err == nil && (e.Epoch != o.Epoch || !e.Wake.IsZero() && time.Now().After(e.Wake)) {
			return true, nil
		}
	}
}

const prompt = "Approve? y or n, and a comment if you like; or Enter to decide later: "

// asker puts questions on the terminal. Its reader cannot be stopped, and ends with the process.
type asker struct{ lines func() <-chan string }

// newAsker returns nil unless a person is at the terminal.
func newAsker() *asker {
	if !term.IsTerminal(int(os.Stdin.Fd())) || !term.IsTerminal(int(os.Stderr.Fd())) {
		return nil
	}
	return &asker{sync.OnceValue(func() <-chan string {
		lines := make(chan string)
		go func() {
			defer close(lines)
			for scanner := bufio.NewScanner(os.Stdin); scanner.Scan(); {
				lines <- scanner.Text()
			}
		}()
		return lines
	})}
}

func (a *asker) ask(question store.Approval) <-chan string {
	if question.Details != "" {
		fmt.Fprintf(os.Stderr, "\n    %s\n", progress.Clean(question.Details))
	}
	fmt.Fprintf(os.Stderr, "\n%s\n%s", progress.Clean(question.Node+": "+question.Message), prompt)
	return a.lines()
}

func userName() string {
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return fmt.Sprint("uid ", os.Getuid())
}

func describeWait(e store.Execution) string {
	if e.Status == store.Waiting && strings.HasPrefix(e.Detail, "waiting ") {
		return progress.Clean(fmt.Sprintf("execution %s is %s", e.ID, e.Detail))
	}
	return progress.Clean(fmt.Sprintf("execution %s is %s: %s", e.ID, e.Status, e.Detail))
}

// follow shows an execution that another process is running, until that is over. A signal
// ends only the showing.
func follow(ctx context.Context, b backend, id string) (o worker.Outcome, err error) {
	err = b.Log(ctx, id, 0, true, func(e store.Event) error { return printEvent(os.Stderr, e) })
	if err != nil {
		return o, err
	}
	return outcomeOf(ctx, b, id)
}

func outcomeOf(ctx context.Context, b backend, id string) (o worker.Outcome, err error) {
	r, err := b.Report(ctx, id)
	o.Execution, o.Items = r.Execution, value.Each(r.Items.Value, func(json any) value.Item { return value.Item{JSON: json.(*value.Object)} })
	return o, err
}

// conclude prints how an execution stands, and returns the error that gives the exit code.
func conclude(ctx context.Context, b backend, o worker.Outcome, name, output string) (err error) {
	if output == "full" {
		r, err := b.Report(ctx, o.ID)
		if err != nil {
			return err
		}
		full := value.NewObject("id", r.ID, "status", string(r.Status), "error", nil, "nodes", r.Nodes.Value)
		if r.Error != nil {
			full.Set("error", *r.Error)
		}
		if r.Binary.Value != nil {
			full.Set("binary", r.Binary.Value)
		}
		err = printJSON(full)
		return errors.Join(verdict(o, name), err)
	} else if o.Status == store.Success {
		return printJSON(value.Bare(o.Items))
	}
	return verdict(o, name)
}

// verdict returns nil for a success, and otherwise says what happened and how to go on.
func verdict(o worker.Outcome, name string) error {
	switch {
	case o.Status == store.Success:
		return nil
	case o.Status == store.Cancelled:
		return &exit{exitCancelled, errors.New(o.Detail)}
	case o.Status == store.Error && o.Step == "":
		return fmt.Errorf("%s: %s", name, o.Detail)
	case o.Status == store.Error:
		return fmt.Errorf("%s: %s\nTo go on from that step: nightherd resume %s", name, o.Detail, o.ID)
	case o.Status == store.Interrupted:
		return fmt.Errorf("%s\nTo go on: nightherd resume %s", describeWait(o.Execution), o.ID)
	case strings.HasPrefix(o.Detail, "waiting for approval"):
		return &exit{exitWaiting, fmt.Errorf("%s\nTo decide: nightherd approve %s, or reject", describeWait(o.Execution), o.ID)}
	}
	return &exit{exitWaiting, fmt.Errorf("%s\nA server on this machine will go on with it, or else: nightherd resume %s", describeWait(o.Execution), o.ID)}
}
