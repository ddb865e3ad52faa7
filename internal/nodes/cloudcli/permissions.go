package cloudcli

import (
	api "github.com/nightherd-dev/nightherd/internal/cloudcli"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/policy"
)

// What untrusted data must not be, on a server where no sandbox of ours holds anything.
var (
	asPath    = node.Guard{As: "a path on the server", Instead: "Use a fixed path, or choose among fixed ones with a Switch"}
	asCode    = node.Guard{As: "code for the server to run, or where it gets that", Instead: "Write it in the workflow"}
	asSetting = node.Guard{As: "a setting of what the server may do", Instead: "Set it in the workflow"}
	asPrompt  = node.Guard{As: "the input of an agent that has no sandbox and asks for no approval", Instead: "Give it to a sandboxed agent node instead"}
)

func (c catalogue) reach(args node.Args) node.Permissions {
	op := c.chosen(args)
	r := node.Permissions{Source: "CloudCLI's reply to"}
	if op.judges && args.String("outputMode") == itemPerEvent {
		r.Own = []string{"runStatus"}
	} else if op.judges {
		r.Own = []string{"status"}
	}
	r.Needs = []policy.Need{policy.Node("cloudCli", "it runs agents and changes files on a server, with a stored login")}
	r.Outbound = []string{"message", "initialMessage", "prompt", "title", "description", "details", "command", "branchName"}
	if args.String("resource") != "file" { // a file's content is data, and any other is for an agent to read
		r.Outbound = append(r.Outbound, "content")
	}
	r.Guard(asSetting, "confirm")
	if !op.opaque { // they can stand in for any parameter, and for some that the node lacks
		r.Guard(node.Guard{As: "the further fields of a request", Instead: "Use the operation's own parameters"}, "query", "body")
	}
	for _, p := range op.params {
		if p.guard != nil {
			r.Guard(*p.guard, p.Name)
		}
	}
	if op.reach != nil {
		op.reach(&r, args)
	}
	return r
}

// turnPermissions lets a turn take untrusted data only while the agent has to ask before it acts.
func turnPermissions(r *node.Permissions, args node.Args) {
	remedy := restoreApprovals(args)
	if remedy == "" {
		return
	}
	prompt := node.Guard{As: asPrompt.As, Instead: remedy}
	if r.Guard(prompt, "message", "attachments"); args.Has(UploadParam) {
		r.Guard(prompt, node.Kept)
	}
}

// restoreApprovals says what would put an approval in the agent's way, or returns "" if
// one is. What only an expression says is judged when it does.
func restoreApprovals(args node.Args) string {
	switch provider, mode := args.String("provider"), args.String("permissionMode"); {
	case provider == "" && args.Has("sessionId"):
		return "Only Claude asks, so set provider to claude, which is checked against the conversation"
	case provider != "" && provider != "claude" && provider != node.Unknown:
		return "Only Claude asks, so set provider to claude"
	case args.String("approvalPolicy") == string(api.Approve):
		return "Set approvalPolicy to abort, deny or ask"
	case mode != "" && mode != "default" && mode != node.Unknown: // even plan allows fetching from the web
		return "Leave permissionMode out"
	case len(args.List("allowedTools")) > 0:
		return "Leave allowedTools out"
	case args.Nested("body").Len() > 0:
		return "Leave body out, since it can switch approvals off"
	}
	return ""
}
