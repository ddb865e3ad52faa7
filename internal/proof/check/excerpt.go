package check

import (
	"fmt"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/security/secret"
)

// keptOutput is how much of each end of a check's output is given to be read.
const keptOutput = 6 << 10

// excerpt keeps both ends of long output, because a compiler's errors are at the start, and a test
// runner's at the end. It is exact, since it goes into an item.
type excerpt struct {
	start, end []byte
	size       int
}

func (e *excerpt) Write(p []byte) (int, error) {
	e.size += len(p)
	room := min(len(p), keptOutput-len(e.start))
	e.start = append(e.start, p[:room]...)
	e.end = append(e.end, p[room:]...)
	e.end = e.end[max(0, len(e.end)-keptOutput):]
	return len(p), nil
}

// text returns the excerpt, without the part of a secret that the cut has left.
func (e *excerpt) text(redactor *secret.Redactor) string {
	text := string(e.start) + string(e.end)
	if cut := e.size - len(text); cut > 0 {
		mark := fmt.Sprintf("\n[cut: %d bytes]\n", cut)
		text = redactor.TrimCuts(string(e.start)+mark+string(e.end), mark)
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}
