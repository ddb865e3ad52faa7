// Package ssh is n8n's SSH node, which runs commands on another machine and copies files to and
// from it.
package ssh

import (
	"context"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/node/outbound"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/security/policy"
)

// concurrency is 1 because the items of a step share one connection.
const concurrency = 1

// Node describes the node.
func Node(dial outbound.Dialer) *node.Type {
	return &node.Type{
		Name:           "n8n-nodes-base.ssh",
		Summary:        "Runs a command on another machine, or copies a file to or from it, once for each item.",
		Doc:            "The server's [host key must be known](services.md#host-keys). No sandbox holds what runs there.",
		Versions:       []float64{1},
		Effects:        true,
		N8nExpressions: true,
		Credentials:    []string{credential.SSHPassword, credential.SSHPrivateKey},
		Params: []node.Param{{
			Name: "authentication", Kind: node.String, Literal: true, Default: "password", Choices: []string{"password", "privateKey"},
			Doc: "Whether the credential is an `sshPassword` or an `sshPrivateKey`.",
		}},
		Operations:  []node.Operation{executeOperation(), uploadOperation(), downloadOperation()},
		Flow:        node.Makes,
		Permissions: permissions,
		Run: func(ctx context.Context, call *node.Call) (node.Outputs, error) {
			return run(ctx, call, dial)
		},
	}
}

func run(ctx context.Context, call *node.Call, dial outbound.Dialer) (node.Outputs, error) {
	r := &remote{call: call, dial: dial}
	defer r.disconnect()
	return call.WorkItems(ctx, len(call.Input), concurrency, func(index int, args node.Args) (node.ItemsTask, error) {
		r.authentication = args.String("authentication")
		switch args.String("operation") {
		case "upload":
			return r.prepareUpload(call.Input[index], args)
		case "download":
			return r.prepareDownload(call.Input[index], args)
		}
		return r.prepareCommand(args)
	})
}

func executeOperation() node.Operation {
	return node.Operation{
		Resource: "command", Name: "execute", Default: true,
		Summary: "Runs a line in the user's login shell, with empty stdin and no time limit.",
		Doc:     "A command that exits with an error does not fail the node: test `code`.",
		Params: []node.Param{{
			Name: "command", Kind: node.String, Required: true, Pieces: true, ShellLine: true,
			Doc: "The shell line. Trusted values are spliced into it; [untrusted ones](untrusted-data.md) stay data.",
		}, {
			// Pieces is set so that an expression with no value does not turn into the default.
			Name: "cwd", Kind: node.String, Default: "/", Pieces: true,
			Doc: "The working directory. It may start with `~/`. If it cannot be entered, the command is not run, and `code` is not 0.",
		}},
		Fields: []node.Field{
			{Name: "code", Type: "number", Doc: "The exit code, or null if a signal ended the command."},
			{Name: "signal", Type: "string", Doc: "That signal, such as `SIGKILL`, or null."},
			{Name: "stdout", Type: "string", Doc: "The output, trimmed at both ends. More than 64 MiB fails the step."},
			{Name: "stderr", Type: "string", Doc: "The error output, in the same way."},
		},
	}
}

func uploadOperation() node.Operation {
	return node.Operation{
		Resource: "file", Name: "upload", Default: true,
		Summary: "Writes a binary field to a file, by SFTP.",
		Params: fileParams(
			"The folder, which is created if need be.",
			"The binary field to write.",
			"The file's name, in place of the binary data's.",
		),
		Fields: []node.Field{{Name: "success", Type: "boolean", Doc: "Always true."}},
	}
}

func downloadOperation() node.Operation {
	return node.Operation{
		Resource: "file", Name: "download",
		Summary: "Adds a file to the item's binary data, by SFTP.",
		Params: fileParams(
			"The file.",
			"The binary field to put it in.",
			"The name to give the binary data, in place of the file's.",
		),
	}
}

func fileParams(pathDoc, fieldDoc, fileNameDoc string) []node.Param {
	return []node.Param{
		{Name: "path", Kind: node.String, Required: true, Doc: pathDoc + " It may start with `~/`."},
		{Name: "binaryPropertyName", Kind: node.String, Default: "data", Doc: fieldDoc},
		{Name: "options", Kind: node.Object, Fields: []node.Param{{Name: "fileName", Kind: node.String, Doc: fileNameDoc}}},
	}
}

// remoteFiles is a made-up path that stands for the files of every machine that a node may reach.
// Through it, what one SSH node has written taints what another reads.
const remoteFiles = "the ssh servers"

func permissions(args node.Args) node.Permissions {
	p := node.Permissions{
		Own:    []string{"code", "signal", "success"},
		Reads:  []string{remoteFiles},
		Writes: []string{remoteFiles},
		Needs:  []policy.Need{policy.Node("ssh", "it runs commands on another machine, with a stored login")},
	}
	p.Guard(node.Guard{As: "a path on the server", Instead: isolation.AsPath.Instead}, "cwd", "path", "options.fileName")
	switch args.String("operation") {
	case "upload":
		p.TakesInput = true
	case "download":
		p.Keeps = true
	default:
		guardCommand(&p, args)
	}
	return p
}

// guardCommand applies the rules for untrusted data in a shell line, and notes if the line starts an agent.
func guardCommand(p *node.Permissions, args node.Args) {
	programs := isolation.GuardLine(p, "command", args.Parts("command"))
	agents := agent.Among(programs)
	if len(agents) == 0 {
		return
	}
	p.Source = isolation.ByAgent
	p.Caution = "it gives untrusted input to " + agents[0].Title + " on another machine, where no sandbox holds it; " +
		"the input stays data to the shell, but the agent may obey it"
}
