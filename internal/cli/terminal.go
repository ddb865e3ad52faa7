package cli

import (
	"os"

	"golang.org/x/term"

	"github.com/nightherd-dev/nightherd/internal/cli/progress"
)

// defaultWidth is for a terminal that does not report its size.
const defaultWidth = 80

func isTerminal(f *os.File) bool {
	return term.IsTerminal(int(f.Fd()))
}

// isInteractive reports whether a person can see a question and answer it.
func isInteractive() bool {
	return isTerminal(os.Stdin) && isTerminal(os.Stderr)
}

// stderrTerminal returns nil unless stderr is a terminal that can redraw a line.
func stderrTerminal() *progress.Terminal {
	if !isTerminal(os.Stderr) || os.Getenv("TERM") == "dumb" {
		return nil
	}
	return &progress.Terminal{Color: os.Getenv("NO_COLOR") == "", Width: stderrWidth}
}

func stderrWidth() int {
	width, _, err := term.GetSize(int(os.Stderr.Fd()))
	if err != nil || width <= 0 {
		return defaultWidth
	}
	return width
}
