package change

import (
	"testing"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// The engine keeps a step on one worker if it reads that worker's files.
func TestStepsStayWithTheirWorkspace(t *testing.T) {
	args := node.Args{Object: value.NewObject("repository", "https://example.com/a/b", "command", "true")}
	for _, typ := range []*node.Type{Workspace(nil, "", nil), Verify(nil), Publish(nil, nil)} {
		if len(typ.Permissions(args).Reads) == 0 {
			t.Errorf("%s could run on any worker", typ.ShortName())
		}
	}
}
