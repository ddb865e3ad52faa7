package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/nightherd-dev/nightherd/internal/cli/progress"
	"github.com/nightherd-dev/nightherd/internal/execution/definition"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// maxCellLength is how many characters a table shows of one cell.
const maxCellLength = 120

// printNote prints a message to stderr. The message may hold text that an agent has written.
func printNote(message string) {
	fmt.Fprintln(os.Stderr, progress.Clean(message))
}

func printWarning(message string) {
	printNote("warning: " + message)
}

// printProblems prints the errors and warnings of a workflow to stderr.
func printProblems(problems []definition.Problem) {
	for _, problem := range problems {
		severity := "error"
		if problem.Warning {
			severity = "warning"
		}
		printNote(fmt.Sprintf("%s: %s: %s", problem.File, severity, problem.Text))
	}
}

// printLines prints a text to stdout. The text may hold parts that an agent has written.
func printLines(text string) {
	for line := range strings.SplitSeq(text, "\n") {
		fmt.Println(progress.Clean(line))
	}
}

// printList prints a list as JSON, or else as [printTable] does.
func printList[T any](list []T, asJSON bool, header string, cells func(T) []string) error {
	if asJSON {
		return printStruct(list)
	}
	return printTable(list, header, cells)
}

// printTable prints a row for each element of a list. Tabs separate the header's columns. A cell
// shows only the start of its first line.
func printTable[T any](list []T, header string, cells func(T) []string) error {
	table := newTable()
	fmt.Fprintln(table, header)
	for _, element := range list {
		row := cells(element)
		for i, cell := range row {
			firstLine, _, _ := strings.Cut(cell, "\n")
			row[i] = fmt.Sprintf("%.*s", maxCellLength, progress.Clean(firstLine))
		}
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	return table.Flush()
}

// newTable returns a writer that aligns columns on stdout. The caller must flush it.
func newTable() *tabwriter.Writer {
	const padding = 2
	return tabwriter.NewWriter(os.Stdout, 0, 0, padding, ' ', 0)
}

// printStruct prints an ordinary Go value as JSON.
func printStruct(v any) error {
	encoder := json.NewEncoder(controlEscaper{os.Stdout})
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(v)
}

// printJSON prints a JSON value of package value, such as a list of items.
func printJSON(v any) error {
	if err := value.Write(controlEscaper{os.Stdout}, v); err != nil {
		return fmt.Errorf("write the result: %w", err)
	}
	return nil
}

// controlEscaper escapes the C1 control characters, U+0080 to U+009F, which JSON allows in strings
// and terminals obey. The encoders write whole tokens, so no character is split across two writes.
type controlEscaper struct{ out io.Writer }

func (w controlEscaper) Write(p []byte) (int, error) {
	_, err := w.out.Write(escapeControls(p))
	return len(p), err
}

func escapeControls(text []byte) []byte {
	const leadByte = 0xc2 // In UTF-8, every C1 character starts with this byte.
	if bytes.IndexByte(text, leadByte) < 0 {
		return text
	}
	for control := '\u0080'; control <= '\u009f'; control++ {
		if bytes.ContainsRune(text, control) {
			text = bytes.ReplaceAll(text, []byte(string(control)), fmt.Appendf(nil, `\u%04x`, control))
		}
	}
	return text
}

// formatTime returns a time in the local zone, or "" for the zero time.
func formatTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format(time.DateTime)
}

// labelled returns "label: text", or only the label if there is no text.
func labelled(label, text string) string {
	if text == "" {
		return label
	}
	return label + ": " + text
}
