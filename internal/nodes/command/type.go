// Package command has the nodes that run any command in a sandbox: CLI Execute, and n8n's
// Execute Command.
package command

import (
	"slices"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
)

var limits = isolation.Limits{
	MemoryName: "maxMemoryMB", ProcessesName: "maxProcesses", ThreadsName: "maxThreads", CPUsName: "maxCpus",
	MemoryMB: 512, Processes: 50, Threads: 1024,
}

// CLIExecute describes the node.
func CLIExecute(r Runners) *node.Type {
	return &node.Type{
		Name:    "n8n-nodes-base.cliExecute",
		Summary: "Runs a command in a sandbox, once for each item.",
		Doc: "A command that exits with an error, is missing or is killed does not fail the node: test `exitCode`. " +
			"The node fails when the sandbox that it asks for cannot be built. The command sees the system's programs, " +
			"its own installation and the mounts, and nothing else of the host. " +
			"An agent CLI in it [gets your login](agents.md#agents-in-a-shell-line).",
		Versions:    []float64{1},
		Effects:     true,
		Repeatable:  cliStaysInside,
		CallsBegin:  true,
		Credentials: credential.TypeNames(),
		Params:      cliParams(),
		Fields:      cliFields(),
		Form: &node.Form{
			Title: "CLI Execute", Input: []string{"inputFromPrevious"}, Keys: credential.ModelTypes(),
			Upfront: []string{"args", "shell", "isolationLevel", "networkAccess", "additionalMounts", "timeout", "outputFormat"},
			Labels:  map[string]string{"timeout": "Timeout (Seconds)"},
		},
		Lint:        lint,
		Check:       check,
		Flow:        node.Makes,
		Permissions: cliPermissions,
		Run:         r.run,
	}
}

func cliParams() []node.Param {
	networks := []string{string(sandbox.Host), string(sandbox.Isolated), string(sandbox.Loopback), string(sandbox.Allowlist)}
	return slices.Concat([]node.Param{
		{
			Name: "command", Kind: node.String, Required: true, Pieces: true,
			Doc: "A program on the host's PATH, or a path. With `shell`, a shell line.",
		},
		{
			Name: "args", Kind: node.List, Of: &node.Param{Kind: node.String},
			Doc: "Its arguments. With `shell` they go to the line's last command, or are `$1`, `$2`, … if the line uses those.",
		},
		isolation.EnvParam("Environment variables. Of nightherd's own, only `PATH`, `LANG`, `LC_ALL` and `TZ` are passed on."),
		{
			Name: "workDir", Kind: node.String,
			Doc: "The working directory, as the command sees it. The default is the first mounted folder, or else a private empty one.",
		},
		{
			Name: "shell", Kind: node.Boolean, Default: false,
			Doc: "Run `command` with `/bin/sh`. What expressions give [stays data](sandbox.md#shell-lines).",
		},
		{Name: "sandboxEnabled", Kind: node.Boolean, Default: true, Doc: "`false` is the level `none`."},
		{
			Name: "isolationLevel", Kind: node.String, Choices: sandbox.Levels(), Default: string(sandbox.Standard),
			Doc: "See [the levels](sandbox.md#levels).",
		},
		{
			Name: "networkAccess", Kind: node.String, Choices: networks,
			Doc: "See [the modes](sandbox.md#network). The default is `host`, and `isolated` from the `strict` level.",
		},
		{
			Name: "loopbackPorts", Kind: node.List, Of: &node.Param{Kind: node.Integer, Min: 1024, Max: 65535},
			Doc: "For `loopback`: the ports of the host's 127.0.0.1 that the command may reach.",
		},
		isolation.HostsParam("allowHosts", "For `allowlist`: the hosts that the command may reach."),
		isolation.TimeoutParam("timeout", 60, "Seconds until every process gets SIGTERM, and two seconds later SIGKILL."),
	}, limits.Params(), []node.Param{
		{
			Name: "inputFromPrevious", Kind: node.Boolean, Default: false,
			Doc: "Run once, with all items on stdin as `[{\"json\": …}, …]`. Otherwise stdin is empty.",
		},
		{
			Name: "outputFormat", Kind: node.String, Choices: []string{"text", "json", "lines"}, Default: "text",
			Doc: "What `stdout` holds: text, the JSON value that was printed, or a list of lines.",
		},
		isolation.MountsParam("additionalMounts", "Host files and folders to show in the sandbox."),
	})
}

func cliFields() []node.Field {
	return []node.Field{
		{
			Name: "exitCode", Type: "number",
			Doc: "As a shell gives it: 127 for a missing command, 128 plus the signal for one that was killed.",
		},
		{Name: "stdout", Type: "any", Doc: "According to `outputFormat`."},
		{Name: "stderr", Type: "string", Doc: "The error output."},
		{Name: "killed", Type: "boolean", Doc: "Whether a signal ended it."},
		{Name: "killReason", Type: "string", Doc: "`timeout`, `signal N` or empty. Running out of memory is `signal 9`."},
		{Name: "duration", Type: "number", Doc: "Wall-clock time in milliseconds."},
		{Name: "cpuTime", Type: "number", Doc: "CPU time of all its processes, in milliseconds."},
		{Name: "maxMemory", Type: "number", Doc: "Peak memory in bytes."},
		{
			Name: "maxMemorySource", Type: "string",
			Doc: "`cgroup`: of the whole step, page cache included. `process`: of its largest process.",
		},
		{
			Name: "limitHit", Type: "string",
			Doc: "The limit that it ran into: `memory`, `processes`, `threads`, `disk space`, `workspace size` or empty.",
		},
		{Name: "refusedHosts", Type: "list", Doc: "Each `host:port` that the allow-list turned down."},
		isolation.ReportField(),
		{Name: "stdoutTruncated", Type: "boolean", Doc: "Only above 10 MiB: true, and `stdout` holds the first MiB."},
		{Name: "stdoutBytes", Type: "number", Doc: "With `stdoutTruncated`: the size of all of it."},
		{Name: "stdoutFile", Type: "string", Doc: "With `stdoutTruncated`: the file that holds all of it."},
		{Name: "stderrTruncated", Type: "boolean", Doc: "Only above 10 MiB: true, and `stderr` holds the first MiB."},
		{Name: "stderrBytes", Type: "number", Doc: "With `stderrTruncated`: the size of all of it."},
		{Name: "stderrFile", Type: "string", Doc: "With `stderrTruncated`: the file that holds all of it."},
		{
			Name: "stdoutParseError", Type: "string",
			Doc: "Only if `outputFormat` is `json` and the output is not JSON. `stdout` is then text.",
		},
	}
}
