package cloudcli

import (
	api "github.com/nightherd-dev/nightherd/internal/cloudcli"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/policy"
)

// Each of these guards names a way in which untrusted data must not be used. They are needed
// because nightherd's sandbox does not contain what runs on a CloudCLI server.
var (
	asPath        = node.Guard{As: "a path on the server", Instead: "Use a fixed path, or choose among fixed ones with a Switch"}
	asCode        = node.Guard{As: "code for the server to run, or where it gets that", Instead: "Write it in the workflow"}
	asSetting     = node.Guard{As: "a setting of what the server may do", Instead: "Set it in the workflow"}
	asExtraFields = node.Guard{As: "the further fields of a request", Instead: "Use the operation's own parameters"}
	asPrompt      = node.Guard{
		As:      "the input of an agent that has no sandbox and asks for no approval",
		Instead: "Give it to a sandboxed agent node instead",
	}
)

// permissions says what the chosen operation needs, and which of its parameters refuse untrusted data.
func (all operationIndex) permissions(args node.Args) node.Permissions {
	op := all.chosen(args)
	permissions := node.Permissions{
		Source:   "CloudCLI's reply to",
		Needs:    []policy.Need{policy.Node("cloudCli", "it runs agents and changes files on a server, with a stored login")},
		Outbound: []string{"message", "initialMessage", "prompt", "title", "description", "details", "command", "branchName"},
	}
	if op.setsStatus {
		permissions.Own = []string{statusField(args)}
	}
	// The content of a file is data, which must stay as it is. Any other content is for an agent to read.
	if args.String("resource") != "file" {
		permissions.Outbound = append(permissions.Outbound, "content")
	}
	permissions.Guard(asSetting, "confirm")
	// The extra fields can stand in for any parameter, and can set options that the node has no parameter for.
	if !op.passThrough {
		permissions.Guard(asExtraFields, "query", "body")
	}
	for _, p := range op.params {
		if p.guard != nil {
			permissions.Guard(*p.guard, p.Name)
		}
	}
	if op.permissions != nil {
		op.permissions(&permissions, args)
	}
	return permissions
}

// statusField names the field of an item that holds the status of the run.
func statusField(args node.Args) string {
	if args.String("outputMode") == itemPerEvent {
		return "runStatus"
	}
	return "status"
}

// turnPermissions lets a message hold untrusted data only if the agent has to ask before it acts.
func turnPermissions(permissions *node.Permissions, args node.Args) {
	remedy := howToRequireApproval(args)
	if remedy == "" {
		return
	}
	guard := node.Guard{As: asPrompt.As, Instead: remedy}
	permissions.Guard(guard, "message", "attachments")
	if args.Has(UploadParam) {
		permissions.Guard(guard, node.Kept) // The uploaded files come from the input item.
	}
}

// howToRequireApproval tells the user what to change so that the agent must ask before it acts. It
// returns "" if the agent already must. A value that comes from an expression is unknown when the
// workflow is loaded, and is checked when the node runs.
func howToRequireApproval(args node.Args) string {
	provider := args.String("provider")
	mode := args.String("permissionMode")
	switch {
	case provider == "" && args.Has("sessionId"):
		return "Only Claude asks, so set provider to claude, which is checked against the conversation"
	case provider != "" && provider != "claude" && provider != node.Unknown:
		return "Only Claude asks, so set provider to claude"
	case args.String("approvalPolicy") == string(api.Approve):
		return "Set approvalPolicy to abort, deny or ask"
	case mode != "" && mode != "default" && mode != node.Unknown: // Even the mode "plan" allows fetching from the web.
		return "Leave permissionMode out"
	case len(args.List("allowedTools")) > 0:
		return "Leave allowedTools out"
	case args.Nested("body").Len() > 0:
		return "Leave body out, since it can switch approvals off"
	}
	return ""
}
