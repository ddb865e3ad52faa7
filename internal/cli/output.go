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
	"github.com/nightherd-dev/nightherd/internal/value"
)

// printList prints a list as JSON or as a table, unless it came with an error.
func printList[T any](list []T, err error, asJSON bool, header string, cells func(T) []string) error {
	if err != nil {
		return err
	} else if asJSON {
		return printStruct(list)
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, header)
	for _, e := range list {
		row := cells(e)
		for i, cell := range row {
			first, _, _ := strings.Cut(cell, "\n")
			row[i] = fmt.Sprintf("%.120s", progress.Clean(first))
		}
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	return table.Flush()
}

// printStruct is printJSON for what is not a value of package value.
func printStruct(v any) error {
	encoder := json.NewEncoder(escapeC1{os.Stdout})
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(v)
}

func printJSON(v any) error {
	if err := value.Write(escapeC1{os.Stdout}, v); err != nil {
		return fmt.Errorf("write the result: %w", err)
	}
	return nil
}

// escapeC1 escapes the control characters that JSON lets through and terminals
// obey. The encoder writes whole tokens, so none is split across writes.
type escapeC1 struct{ out io.Writer }

func (w escapeC1) Write(p []byte) (int, error) {
	escaped := p
	for c := rune(0x80); c <= 0x9f && bytes.IndexByte(escaped, 0xc2) >= 0; c++ {
		if bytes.ContainsRune(escaped, c) {
			escaped = bytes.ReplaceAll(escaped, []byte(string(c)), fmt.Appendf(nil, `\u%04x`, c))
		}
	}
	_, err := w.out.Write(escaped)
	return len(p), err
}

func clock(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format(time.DateTime)
}

// printLines prints text of which an agent has written a part.
func printLines(text string) {
	for line := range strings.SplitSeq(text, "\n") {
		fmt.Println(progress.Clean(line))
	}
}
