package github

import (
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/forge"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// withMarker adds nightherd's marker to the text of a comment or a review, if that would otherwise start the
// very workflow that writes it. In every other workflow the text is sent as it is, as n8n sends it.
func withMarker(call *node.Call, op operation, args node.Args) node.Args {
	writesComment := strings.HasSuffix(op.name, "Comment") || op.resource == "review"
	if !writesComment || args.String("body") == "" || call.Workflow == nil || !slices.ContainsFunc(call.Workflow.Nodes, waitsForComments) {
		return args
	}
	marked := args.Clone()
	marked.Set("body", forge.Marked(args.String("body"), call.Execution))
	return node.Args{Object: marked}
}

func waitsForComments(n *workflow.Node) bool {
	if !strings.HasSuffix(n.Type, "githubTrigger") && !strings.HasSuffix(n.Type, "forgeTrigger") {
		return false
	}
	events := value.JSON([]any{n.Parameters.Get("events"), n.Parameters.Get("event")})
	return strings.Contains(events, "comment") || strings.Contains(events, "review") || strings.Contains(events, "*")
}
