package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/nightherd-dev/nightherd/internal/cli/progress"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/service"
	"github.com/nightherd-dev/nightherd/internal/node"
)

const approvalPrompt = "Approve? y or n, and a comment if you like; or Enter to decide later: "

// prompter puts an execution's approvals to the person at the terminal.
type prompter struct {
	executions *service.Service
	// lines starts to read stdin when it is first called. That reader cannot be stopped, and ends
	// with the process.
	lines func() <-chan string
}

func newPrompter(executions *service.Service) *prompter {
	return &prompter{executions: executions, lines: sync.OnceValue(readStdinLines)}
}

func readStdinLines() <-chan string {
	lines := make(chan string)
	scanner := bufio.NewScanner(os.Stdin)
	go func() {
		defer close(lines)
		for scanner.Scan() {
			lines <- scanner.Text()
		}
	}()
	return lines
}

// onWait is the [service.Options.OnWait] of a command on a terminal.
func (p *prompter) onWait(ctx context.Context, e execution.Execution, question *execution.Approval) (stay bool) {
	if question == nil {
		return announceWait(ctx, e, nil)
	}
	return p.ask(ctx, *question)
}

// ask shows a question, and stores the answer. It returns false if the person wants to decide later.
// It gives up asking when ctx ends, which happens when someone else decides.
func (p *prompter) ask(ctx context.Context, question execution.Approval) (stay bool) {
	if question.Details != "" {
		fmt.Fprintf(os.Stderr, "\n    %s\n", progress.Clean(question.Details))
	}
	fmt.Fprintf(os.Stderr, "\n%s\n%s", progress.Clean(question.Node+": "+question.Message), approvalPrompt)
	for {
		var answer string
		select {
		case answer = <-p.lines():
		case <-ctx.Done():
			return true
		}
		if strings.TrimSpace(answer) == "" {
			return false
		}
		decision, understood := parseAnswer(answer)
		if !understood {
			fmt.Fprint(os.Stderr, approvalPrompt)
			continue
		}
		// The decision ends ctx, and must not be cut short by that.
		_, err := p.executions.Decide(context.WithoutCancel(ctx), question.ID, decision)
		if err == nil {
			return true
		}
		printNote(err.Error())
	}
}

// parseAnswer reads a yes or a no, which a comment may follow.
func parseAnswer(answer string) (decision node.Decision, understood bool) {
	word, comment, _ := strings.Cut(strings.TrimSpace(answer), " ")
	switch strings.ToLower(strings.TrimRight(word, ",.:")) {
	case "y", "yes":
		decision.Approved = true
	case "n", "no":
		decision.Approved = false
	default:
		return node.Decision{}, false
	}
	decision.Comment = strings.TrimSpace(comment)
	decision.By = userName()
	return decision, true
}
