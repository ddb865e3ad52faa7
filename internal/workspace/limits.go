package workspace

import (
	"bytes"
	"fmt"
	"io"
	"strings"
)

const (
	// MaxPatch is the size of the largest patch, with files in their working form.
	MaxPatch = 256 << 20
	// MaxDiff is how much of a diff is given to be read.
	MaxDiff = 256 << 10
)

// prefixWriter keeps the start of a stream, and counts the rest.
type prefixWriter struct {
	limit   int
	kept    bytes.Buffer
	dropped int
}

func (w *prefixWriter) Write(p []byte) (int, error) {
	kept := min(len(p), w.limit-w.kept.Len())
	w.kept.Write(p[:kept])
	w.dropped += len(p) - kept
	return len(p), nil
}

// String leaves out the line that the cut goes through. Half a secret in it would not be masked.
func (w *prefixWriter) String() string {
	text := w.kept.String()
	if w.dropped > 0 {
		end := strings.LastIndexByte(text, '\n') + 1
		text = fmt.Sprintf("%s[cut: %d more bytes]\n", text[:end], len(text)-end+w.dropped)
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// IsCut reports whether a [Change.Diff] lacks its end. No line of a diff itself starts with a bracket.
func IsCut(diff string) bool { return strings.Contains("\n"+diff, "\n[cut: ") }

// patchWriter refuses a patch that grows past [MaxPatch].
type patchWriter struct {
	to      io.Writer
	written int
}

func (w *patchWriter) Write(p []byte) (int, error) {
	w.written += len(p)
	if w.written > MaxPatch {
		return 0, fmt.Errorf("the patch is larger than %d MiB; should .gitignore name what a build has left?", MaxPatch>>20)
	}
	return w.to.Write(p)
}
