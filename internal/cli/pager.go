package cli

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"unicode"
)

// page shows a text through the pager that the user has chosen for git.
func page(ctx context.Context, text string) error {
	choice, err := exec.CommandContext(ctx, "git", "var", "GIT_PAGER").Output()
	if err != nil {
		return fmt.Errorf("ask git for your pager: %w", err)
	}
	pager := exec.CommandContext(ctx, "/bin/sh", "-c", strings.TrimSpace(string(choice)))
	// These are git's options for less: show colours, and leave at once if all fits on one screen. The user's come later, and win.
	pager.Env = append([]string{"LESS=FRX"}, os.Environ()...)
	pager.Stdin = strings.NewReader(text)
	pager.Stdout = os.Stdout
	pager.Stderr = os.Stderr

	// Ctrl-C is meant for the pager.
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	defer signal.Stop(interrupts)
	if err := pager.Run(); err != nil {
		return fmt.Errorf("the pager %s: %w", pager.Args[2], err)
	}
	return nil
}

// formatDiff prepares a diff for a terminal. A character that could hide a part of the change is spelt out.
func formatDiff(diff string, inColor bool) string {
	colors := map[byte]string{'d': "\x1b[1m", '@': "\x1b[36m", '+': "\x1b[32m", '-': "\x1b[31m"}
	var text strings.Builder
	for line := range strings.Lines(diff) {
		color := colors[line[0]]
		line = spellOutControls(strings.TrimSuffix(line, "\n"))
		if inColor && color != "" {
			line = color + line + "\x1b[m"
		}
		text.WriteString(line + "\n")
	}
	return text.String()
}

func spellOutControls(line string) string {
	var text strings.Builder
	for _, r := range line {
		switch {
		case r == '\r':
			text.WriteString("^M")
		case r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)):
			fmt.Fprintf(&text, "<U+%04X>", r)
		default:
			text.WriteRune(r)
		}
	}
	return text.String()
}
