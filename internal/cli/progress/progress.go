// Package progress shows a running execution to a person, and makes untrusted text safe for a terminal.
package progress

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/nightherd-dev/nightherd/internal/node"
)

const (
	redrawEvery = 100 * time.Millisecond
	// labelWidth is the width of the word that starts each line, such as "start" or "done".
	labelWidth = 5
	// eraseLine moves the cursor to the start of its line, and clears the line.
	eraseLine = "\r\x1b[K"
)

// color is an ANSI code.
type color int

const (
	dim    color = 2
	red    color = 31
	green  color = 32
	yellow color = 33
)

// Terminal describes the terminal that a display writes to.
type Terminal struct {
	Color bool
	// Width returns the number of columns, which changes when the window is resized.
	Width func() int
}

// Display writes a line for each event that matters. On a terminal, it also keeps a status line
// about the running step up to date, below the others. It is safe for concurrent use.
type Display struct {
	out io.Writer
	// terminal is nil for a pipe or a file.
	terminal  *Terminal
	closed    chan struct{}
	redrawing sync.WaitGroup

	mu sync.Mutex
	// steps are those that are running, in the order in which they started. There are several while
	// one runs a sub-workflow, or if they are parallel.
	steps []*step
	// statusShown means that the status line is on the screen.
	statusShown bool
}

// step is what a display knows of a running step.
type step struct {
	name         string
	inputItems   int
	started      time.Time
	activity     string
	tokensByItem map[int]int64
}

// New returns a display, which the caller must close. The terminal is nil for a pipe or a file.
func New(out io.Writer, terminal *Terminal) *Display {
	d := &Display{out: out, terminal: terminal, closed: make(chan struct{})}
	if terminal != nil {
		d.redrawing.Go(d.redrawUntilClosed)
	}
	return d
}

// Close removes the status line, and leaves the cursor on an empty line.
func (d *Display) Close() {
	close(d.closed)
	d.redrawing.Wait()
	d.eraseStatus()
}

// Observe shows an event.
func (d *Display) Observe(event node.Event) {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch event.Kind {
	case node.Started:
		d.startStep(event)
	case node.Activity:
		d.noteActivity(event)
	case node.Log:
		d.printLine(dim, "log", event.Node, event.Text)
	case node.Warning:
		d.printLine(yellow, "warn", event.Node, event.Text)
	case node.Finished:
		text := count(int64(event.Items), "item") + " in " + formatDuration(event.Duration) + d.find(event.Node).tokenSuffix()
		d.endStep(green, "done", event.Node, text)
	case node.Paused:
		d.endStep(yellow, "pause", event.Node, event.Text)
	case node.Failed:
		d.endStep(red, "fail", event.Node, "after "+formatDuration(event.Duration)+d.find(event.Node).tokenSuffix())
	}
}

// ObserveQuietly is [Display.Observe] without the lines for the start and the end of a step. Only a
// step that has used tokens gets a line for its end.
func (d *Display) ObserveQuietly(event node.Event) {
	if !d.trackSilently(event) {
		d.Observe(event)
	}
}

// trackSilently takes note of an event that needs no line in a quiet display, and reports whether it was one.
func (d *Display) trackSilently(event node.Event) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	hasEnded := event.Kind == node.Finished || event.Kind == node.Failed
	switch {
	case event.Kind == node.Started:
		d.pushStep(event)
	case hasEnded && d.find(event.Node).tokenSuffix() == "":
		d.forget(event.Node)
	default:
		return false
	}
	return true
}

func (d *Display) pushStep(event node.Event) {
	d.steps = append(d.steps, &step{name: event.Node, inputItems: event.Items, started: time.Now(), tokensByItem: map[int]int64{}})
}

// find returns the running step of a node. For one whose start was not reported, it returns a step that is not shown.
func (d *Display) find(name string) *step {
	for _, s := range d.steps {
		if s.name == name {
			return s
		}
	}
	return &step{tokensByItem: map[int]int64{}}
}

func (d *Display) forget(name string) {
	d.steps = slices.DeleteFunc(d.steps, func(s *step) bool { return s.name == name })
}

func (d *Display) startStep(event node.Event) {
	d.pushStep(event)
	// On a terminal, the status line says that the step is running.
	if d.terminal == nil {
		d.printLine(dim, "start", event.Node, count(int64(event.Items), "item"))
	}
}

func (d *Display) noteActivity(event node.Event) {
	s := d.find(event.Node)
	s.tokensByItem[event.Item] = event.Tokens
	if event.Text == "" {
		return
	}
	activity := event.Text
	if s.inputItems > 1 {
		activity = fmt.Sprintf("item %d: %s", event.Item, activity)
	}
	if activity == s.activity {
		return
	}
	s.activity = activity
	// On a terminal, the status line shows the activity.
	if d.terminal == nil {
		d.printLine(dim, "", event.Node, activity)
	}
}

func (d *Display) endStep(c color, label, name, text string) {
	d.printLine(c, label, name, text)
	d.forget(name)
}

// printLine prints a line that stays on the screen.
func (d *Display) printLine(c color, label, name, text string) {
	d.eraseStatus()
	fmt.Fprintf(d.out, "%s %s\n", d.formatLabel(c, label), Clean(name+": "+text))
}

func (d *Display) formatLabel(c color, label string) string {
	padded := fmt.Sprintf("%-*s", labelWidth, label)
	if d.terminal == nil || !d.terminal.Color {
		return padded
	}
	return fmt.Sprintf("\x1b[%dm%s\x1b[0m", c, padded)
}

func (d *Display) eraseStatus() {
	if d.statusShown {
		fmt.Fprint(d.out, eraseLine)
		d.statusShown = false
	}
}

func (d *Display) redrawUntilClosed() {
	ticks := time.Tick(redrawEvery)
	for {
		select {
		case <-ticks:
			d.redrawStatus()
		case <-d.closed:
			return
		}
	}
}

func (d *Display) redrawStatus() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.steps) == 0 {
		return
	}
	s := d.steps[len(d.steps)-1]
	status := fmt.Sprintf("%s: %s%s  %s", s.name, formatDuration(time.Since(s.started)), s.tokenSuffix(), s.activity)
	status = Clean(strings.ReplaceAll(status, "\n", " "))
	// A line that wraps cannot be erased, so leave room for the label, its space and the cursor.
	status = truncate(status, d.terminal.Width()-labelWidth-2)
	fmt.Fprintf(d.out, "%s%s %s", eraseLine, d.formatLabel(dim, "run"), status)
	d.statusShown = true
}

// truncate cuts a text so that it takes at most the given number of columns.
func truncate(text string, columns int) string {
	for i, r := range text {
		columns -= maxColumns(r)
		if columns < 0 {
			return text[:i]
		}
	}
	return text
}

// maxColumns returns how wide a character may be. The alphabets that UTF-8 encodes in one or two
// bytes take one column, and any other character might take two.
func maxColumns(r rune) int {
	if utf8.RuneLen(r) <= 2 {
		return 1
	}
	return 2
}

// tokenSuffix returns a text such as ", 120 tokens", or "" if the step has used none.
func (s *step) tokenSuffix() string {
	var total int64
	for _, tokens := range s.tokensByItem {
		total += tokens
	}
	if total == 0 {
		return ""
	}
	return ", " + count(total, "token")
}

// count returns a text such as "1 item" or "2 items".
func count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func formatDuration(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%dms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.1fs", d.Seconds())
	default:
		return d.Round(time.Second).String()
	}
}
