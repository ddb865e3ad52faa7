package isolation

import (
	"fmt"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/sandbox/capture"
)

// WholeOutput returns all that a command wrote to a stream from [capture.NewLarge], trimmed at both
// ends as in n8n. It never returns only a part: output that is too large for an item is an error,
// which names the file that holds it. The error is permanent, because the command has already run.
func WholeOutput(stream string, out capture.Output) (string, error) {
	if out.Cut {
		const message = "the command has run, but its %s of %d bytes is above the limit of %d MiB for an item; all of it is in %s"
		return "", node.Permanent(fmt.Errorf(message, stream, out.Bytes, capture.MaxLarge>>20, out.File))
	}
	return strings.TrimSpace(out.Text), nil
}
