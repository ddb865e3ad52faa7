package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"

	"github.com/nightherd-dev/nightherd/internal/cli/progress"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/service"
	"github.com/nightherd-dev/nightherd/internal/node"
)

const prompt = "Approve? y or n, and a comment if you like; or Enter to decide later: "

// prompter puts an execution's approvals to the person at the terminal.
type prompter struct {
	executions *service.Service
	// lines starts to read stdin when it is first called. That reader cannot be stopped, and ends
	// with the process.
	lines func() <-chan string
}

// newPrompter returns nil unless a person is at the terminal.
func newPrompter(executions *service.Service) *prompter {
	if !term.IsTerminal(int(os.Stdin.Fd())) || !term.IsTerminal(int(os.Stderr.Fd())) {
		return nil
	}
	return &prompter{executions: executions, lines: sync.OnceValue(readStdinLines)}
}

func readStdinLines() <-chan string {
	lines := make(chan string)
	go func() {
		defer close(lines)
		for scanner := bufio.NewScanner(os.Stdin); scanner.Scan(); {
			lines <- scanner.Text()
		}
	}()
	return lines
}

// ask shows a question, and stores the answer. It returns false if the person wants to decide later.
// It gives up asking when ctx ends, as it does when someone else decides.
func (p *prompter) ask(ctx context.Context, question execution.Approval) (stay bool) {
	if question.Details != "" {
		fmt.Fprintf(os.Stderr, "\n    %s\n", progress.Clean(question.Details))
	}
	fmt.Fprintf(os.Stderr, "\n%s\n%s", progress.Clean(question.Node+": "+question.Message), prompt)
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
			fmt.Fprint(os.Stderr, prompt)
			continue
		}
		// The decision ends ctx, and must not be cut short by that.
		_, err := p.executions.Decide(context.WithoutCancel(ctx), question.ID, decision)
		if err == nil {
			return true
		}
		fmt.Fprintln(os.Stderr, progress.Clean(err.Error()))
	}
}

// parseAnswer reads a yes or a no, which a comment may follow.
func parseAnswer(answer string) (d node.Decision, understood bool) {
	word, comment, _ := strings.Cut(strings.TrimSpace(answer), " ")
	word = strings.ToLower(strings.TrimRight(word, ",.:"))
	approved, understood := map[string]bool{"y": true, "yes": true, "n": false, "no": false}[word]
	return node.Decision{Approved: approved, Comment: strings.TrimSpace(comment), By: userName()}, understood
}
