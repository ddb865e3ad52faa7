// Package progress shows a running execution to a person.
package progress

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/nightherd-dev/nightherd/internal/node"
)

const redrawEvery = 100 * time.Millisecond

// Terminal describes the terminal that a display writes to.
type Terminal struct {
	Color bool
	Width func() int
}

// Display writes a line for each event that matters. On a terminal it also keeps
// a last line, about the running step, up to date. It is safe for concurrent use.
type Display struct {
	out      io.Writer
	terminal *Terminal
	stop     chan struct{}
	ticking  sync.WaitGroup

	mu   sync.Mutex
	step *step // nil between steps
	live bool  // the last line is on the screen
}

type step struct {
	name, activity string
	items          int
	started        time.Time
	tokens         map[int]int64 // by item
	caller         *step         // which runs this one's workflow
}

// New returns a display, which the caller must close. terminal is nil for a pipe
// or a file.
func New(out io.Writer, terminal *Terminal) *Display {
	d := &Display{out: out, terminal: terminal, stop: make(chan struct{})}
	if terminal != nil {
		d.ticking.Go(d.tick)
	}
	return d
}

// Close leaves the cursor on an empty line.
func (d *Display) Close() {
	close(d.stop)
	d.ticking.Wait()
	d.erase()
}

func (d *Display) tick() {
	for ticks := time.Tick(redrawEvery); ; {
		select {
		case <-ticks:
			d.redraw()
		case <-d.stop:
			return
		}
	}
}

// The colours, as ANSI codes.
const (
	dim    = 2
	red    = 31
	green  = 32
	yellow = 33
)

// Observe takes an event.
func (d *Display) Observe(e node.Event) {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch e.Kind {
	case node.Started:
		d.step = &step{name: e.Node, items: e.Items, started: time.Now(), tokens: map[int]int64{}, caller: d.step}
		if d.terminal == nil {
			d.line(dim, "start", e.Node, count(int64(e.Items), "item"))
		}
	case node.Activity:
		d.step.tokens[e.Item] = e.Tokens
		if d.step.items > 1 && e.Text != "" {
			e.Text = fmt.Sprintf("item %d: %s", e.Item, e.Text)
		}
		if e.Text != "" && e.Text != d.step.activity {
			if d.step.activity = e.Text; d.terminal == nil {
				d.line(dim, "", e.Node, e.Text)
			}
		}
	case node.Log:
		d.line(dim, "log", e.Node, e.Text)
	case node.Warning:
		d.line(yellow, "warn", e.Node, e.Text)
	case node.Finished:
		d.line(green, "done", e.Node, count(int64(e.Items), "item")+" in "+elapsed(e.Duration)+d.step.tokenText())
		d.step = d.step.caller
	case node.Paused:
		d.line(yellow, "pause", e.Node, e.Text)
		d.step = d.step.caller
	case node.Failed:
		d.line(red, "fail", e.Node, "after "+elapsed(e.Duration)+d.step.tokenText())
		d.step = d.step.caller
	}
}

func (d *Display) line(color int, word, name, text string) {
	d.erase()
	fmt.Fprintf(d.out, "%s %s\n", d.paint(color, fmt.Sprintf("%-5s", word)), Clean(name+": "+text))
}

func (d *Display) paint(color int, text string) string {
	if d.terminal == nil || !d.terminal.Color {
		return text
	}
	return fmt.Sprintf("\x1b[%dm%s\x1b[0m", color, text)
}

func (d *Display) erase() {
	if d.live {
		fmt.Fprint(d.out, "\r\x1b[K")
		d.live = false
	}
}

func (d *Display) redraw() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if s := d.step; s != nil {
		text := fmt.Sprintf("%s: %s%s  %s", s.name, elapsed(time.Since(s.started)), s.tokenText(), s.activity)
		text = fit(Clean(strings.ReplaceAll(text, "\n", " ")), d.terminal.Width()-len("run   ")-1)
		fmt.Fprintf(d.out, "\r\x1b[K%s %s", d.paint(dim, "run  "), text)
		d.live = true
	}
}

// fit cuts text so that it cannot wrap. Any character beyond the alphabets might
// take two cells.
func fit(text string, cells int) string {
	for i, r := range text {
		if cells -= min(2, max(1, utf8.RuneLen(r)-1)); cells < 0 {
			return text[:i]
		}
	}
	return text
}

func (s *step) tokenText() string {
	var total int64
	for _, n := range s.tokens {
		total += n
	}
	if total == 0 {
		return ""
	}
	return ", " + count(total, "token")
}

func count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func elapsed(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%dms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}
