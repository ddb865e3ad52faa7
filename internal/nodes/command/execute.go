package command

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/sandbox/capture"
	"github.com/nightherd-dev/nightherd/internal/security/policy"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// Settings is the operator's configuration of Execute Command. Its nodes come from n8n, and so
// have no parameters for a sandbox.
type Settings struct {
	Level  sandbox.Level
	Mounts []sandbox.Mount
	// Env is what its lines get of nightherd's environment. Secrets lists the values in
	// it that are secret.
	Env     map[string]string
	Secrets []string
}

// ExecuteCommand describes n8n's node.
func ExecuteCommand(r Runners, settings Settings) *node.Type {
	x := &lineRunner{r, settings}
	return &node.Type{
		Name:    "n8n-nodes-base.executeCommand",
		Summary: "Runs a shell line as n8n does, but in a sandbox.",
		Doc: "The line has the folder that nightherd runs in, the host's network, an agent's limits and no timeout. " +
			"An exit code other than 0 fails the node. See [Execute Command](n8n.md#execute-command).",
		Versions: []float64{1},
		Params: []node.Param{
			{
				Name: "command", Kind: node.String, Required: true, Pieces: true, ShellLine: true,
				Doc: "The line, for `sh`. Trusted values are spliced into it; [untrusted ones](untrusted-data.md) stay data.",
			},
			{Name: "executeOnce", Kind: node.Boolean, Default: true, Doc: "Run it only for the first item."},
		},
		Fields: []node.Field{
			{Name: "exitCode", Type: "number", Doc: "Always 0."},
			{Name: "stdout", Type: "string", Doc: "The output, trimmed at both ends. More than 64 MiB fails the step."},
			{Name: "stderr", Type: "string", Doc: "The error output, in the same way."},
		},
		Flow:        node.Makes,
		CallsBegin:  true,
		Permissions: x.permissions,
		Lint:        lintLine,
		Run:         x.run,
	}
}

// lineRunner runs the lines of Execute Command.
type lineRunner struct {
	Runners
	Settings
}

// currentFolder returns the folder that nightherd runs in, and whether a line may use it. One that
// holds the user's home folder has to be mounted explicitly.
func (x *lineRunner) currentFolder() (dir string, usable bool) {
	dir, _ = filepath.Abs(".") // If there is none, the step fails.
	return dir, x.Level == sandbox.None || !isolation.HoldsHome(dir) || x.hasMountAt(dir)
}

func (x *lineRunner) hasMountAt(dir string) bool {
	return slices.ContainsFunc(x.Mounts, func(m sandbox.Mount) bool { return m.Destination == dir })
}

// mounts returns the configured mounts, and the current folder.
func (x *lineRunner) mounts() []sandbox.Mount {
	mounts := slices.Clone(x.Mounts)
	if dir, usable := x.currentFolder(); usable && !x.hasMountAt(dir) {
		mounts = append(mounts, sandbox.Mount{Source: dir, Destination: dir, Writable: true})
	}
	return mounts
}

// sharedTmp stands, among paths, for the /tmp that the lines of an execution share.
const sharedTmp = "their own /tmp"

func (x *lineRunner) permissions(args node.Args) node.Permissions {
	p := node.Permissions{
		Own:     []string{"exitCode"},
		Open:    true,
		Secrets: len(x.Secrets) > 0,
		Needs:   []policy.Need{policy.Node("executeCommand", "it has the current folder and the host's network")},
	}
	if x.Level == sandbox.None {
		isolation.Unsandboxed(&p, "")
	} else {
		p.Needs = append(p.Needs, policy.HostNetwork())
		for _, m := range x.mounts() {
			isolation.NeedPath(&p, "", m.Source, m.Writable)
		}
		p.Reads = append(p.Reads, sharedTmp)
		p.Writes = append(p.Writes, sharedTmp)
	}
	programs := isolation.GuardLine(&p, "command", args.Parts("command"))
	noteAgents(&p, programs, x.Level, "command")
	return p
}

// run treats errors as n8n does, so a retry repeats every item.
func (x *lineRunner) run(ctx context.Context, call *node.Call) (node.Outputs, error) {
	// If this fails, it fails again below, as that item's error.
	first, _ := call.Args(ctx, 0)
	if first.Get("executeOnce") != false {
		call.Input = call.Input[:1]
	}
	return call.Map(ctx, func(index int, args node.Args) ([]value.Item, error) {
		return x.runItem(ctx, call, index, args)
	})
}

func (x *lineRunner) runItem(ctx context.Context, call *node.Call, index int, args node.Args) ([]value.Item, error) {
	spec, err := x.spec(call, args)
	if err != nil {
		return nil, err
	}
	// The folder has a random name, since a retry must not meet the files of the try before it.
	dir := filepath.Join(call.Dir, fmt.Sprintf("item%d-%s", index, rand.Text()))
	o, err := x.runCommand(ctx, call, spec, dir, capture.NewLarge)
	if err != nil {
		return nil, err
	}
	isolation.Report(call, o.Result)
	stdout, err := isolation.WholeOutput("stdout", o.stdout)
	if err != nil {
		return nil, err
	}
	stderr, err := isolation.WholeOutput("stderr", o.stderr)
	if err != nil {
		return nil, err
	}
	if o.ExitCode != 0 {
		return nil, exitError(call, o.Result, spec.Dir, stderr)
	}
	return []value.Item{{JSON: value.NewObject("exitCode", value.Int(0), "stderr", stderr, "stdout", stdout)}}, nil
}

func (x *lineRunner) spec(call *node.Call, args node.Args) (sandbox.Spec, error) {
	script, err := isolation.ExportedLine(call, args.Parts("command"))
	if err != nil {
		return sandbox.Spec{}, fmt.Errorf("parameters.command: %w", err)
	}
	dir, usable := x.currentFolder()
	spec := sandbox.Spec{
		Args:     []string{"/bin/sh", "-c", "--", script.Line},
		Programs: script.Programs,
		Dir:      dir,
		Env:      map[string]string{},
		Files:    map[string][]byte{},
		Level:    x.Level,
		Network:  sandbox.Host,
		Limits:   isolation.AgentLimits().Read(node.Args{}, x.Level),
		Hidden:   agent.HostConfigs(),
		Spared:   agent.Worktrees,
	}
	call.Redactor.Give(x.Secrets...)
	maps.Copy(spec.Env, x.Env)
	maps.Copy(spec.Env, script.Env)
	if x.Level == sandbox.None {
		return spec, nil
	}

	spec.Mounts = withHomeAliases(x.mounts())
	if !usable {
		if err := useEmptyFolder(call, &spec); err != nil {
			return spec, err
		}
	}
	hideEnvFiles(&spec, script.Analysis)
	if spec.RunsAgent || slices.Contains(script.Programs, "git") {
		agent.ShareGitIdentity(&spec)
	}
	spec.Tmp = node.TmpDir(call.ExecutionDir)
	return spec, os.MkdirAll(spec.Tmp, 0o700)
}

// useEmptyFolder gives a line another working directory, because its own holds the user's home folder.
// The new one is kept with the execution, so that what the line writes there is not lost. But a line
// that has mounts from the home folder runs in the sandbox's home, where relative paths lead to them.
func useEmptyFolder(call *node.Call, spec *sandbox.Spec) error {
	notMounted := spec.Dir + " holds your whole home folder, which is not mounted unless --mount names it"
	if slices.ContainsFunc(spec.Mounts, func(m sandbox.Mount) bool { return strings.HasPrefix(m.Destination, sandbox.Home+"/") }) {
		call.Warn("%s; the line runs in an empty folder, and only what it writes to a mount is kept", notMounted)
		spec.Dir = sandbox.Home
		return nil
	}
	kept := filepath.Join(call.ExecutionDir, "working-directory")
	call.Warn("%s; the line runs in an empty folder, which is kept as %s", notMounted, kept)
	spec.Dir = "/workspace"
	spec.Mounts = append(spec.Mounts, sandbox.Mount{Source: kept, Destination: spec.Dir, Writable: true, Own: true})
	return os.MkdirAll(kept, 0o700)
}

// withHomeAliases shows each folder from the user's home also below the sandbox's, so that ~/ leads to it.
func withHomeAliases(mounts []sandbox.Mount) []sandbox.Mount {
	home, err := os.UserHomeDir()
	if err != nil {
		return mounts
	}
	for _, m := range mounts {
		if rest, inHome := strings.CutPrefix(m.Source, home+"/"); inHome {
			m.Destination = filepath.Join(sandbox.Home, rest)
			mounts = append(mounts, m)
		}
	}
	return mounts
}

// exitError returns n8n's error for a failed line, which is its stderr, and adds what the sandbox had
// to do with the failure. If the error becomes an item, that addition is a warning instead, so that
// the item is the same as in n8n.
func exitError(call *node.Call, result *sandbox.Result, dir, stderr string) error {
	err := errors.New(cmp.Or(stderr, fmt.Sprintf("Command failed with exit code %d", result.ExitCode)))
	reason := explainMissingMount(result, dir, stderr)
	if result.Limit != "" {
		reason = "the command ran into its limit on " + result.Limit
	}
	if reason == "" {
		return err
	}
	if call.Node.OnError != workflow.Stop {
		call.Warn("%s", reason)
		return err
	}
	return fmt.Errorf("%w\n%s", err, reason)
}
