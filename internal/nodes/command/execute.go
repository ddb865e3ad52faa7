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

// Settings is what the operator has settled for Execute Command, whose nodes come from
// n8n and so say nothing of a sandbox.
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
			{Name: "command", Kind: node.String, Required: true, Pieces: true, Doc: "The line, for `sh`. Trusted values are spliced into it; [untrusted ones](untrusted-data.md) stay data."},
			{Name: "executeOnce", Kind: node.Boolean, Default: true, Doc: "Run it only for the first item."},
		},
		Fields: []node.Field{
			{Name: "exitCode", Type: "number", Doc: "Always 0."},
			{Name: "stdout", Type: "string", Doc: "The output, trimmed at both ends. More than 64 MiB fails the step."},
			{Name: "stderr", Type: "string", Doc: "The error output, in the same way."},
		},
		Flow:        node.Makes,
		CallsBegin:  true,
		Permissions: x.reach,
		Lint: func(args node.Args, warn func(field, message string)) {
			if words := strings.Fields(args.String("command")); len(words) > 0 {
				for _, advice := range agent.Outdated(words[0], words[1:]) {
					warn("command", advice)
				}
			}
		},
		Run: x.run,
	}
}

type lineRunner struct {
	Runners
	Settings
}

// folder returns the one that nightherd runs in, and whether a line is given it.
func (x *lineRunner) folder() (dir string, mounted bool) {
	dir, _ = filepath.Abs(".") // with none, the step fails
	return dir, x.Level == sandbox.None || !isolation.HoldsHome(dir) || slices.ContainsFunc(x.Mounts, func(m sandbox.Mount) bool { return m.Destination == dir })
}

func (x *lineRunner) mounts() []sandbox.Mount {
	mounts := slices.Clone(x.Mounts)
	if dir, mounted := x.folder(); mounted && !slices.ContainsFunc(mounts, func(m sandbox.Mount) bool { return m.Destination == dir }) {
		mounts = append(mounts, sandbox.Mount{Source: dir, Destination: dir, Writable: true})
	}
	return mounts
}

func (x *lineRunner) reach(args node.Args) node.Permissions {
	r := node.Permissions{Own: []string{"exitCode"}, Open: true, Secrets: len(x.Secrets) > 0}
	r.Needs = []policy.Need{policy.Node("executeCommand", "it has the current folder and the host's network")}
	if x.Level == sandbox.None {
		isolation.Unsandboxed(&r, "")
	} else {
		r.Needs = append(r.Needs, policy.HostNetwork())
		for _, m := range x.mounts() {
			isolation.Touch(&r, "", m.Source, m.Writable)
		}
		r.Reads, r.Writes = append(r.Reads, sharedTmp), append(r.Writes, sharedTmp)
	}
	noteAgents(&r, isolation.GuardLine(&r, "command", args.Parts("command")), x.Level, "command")
	return r
}

// sharedTmp stands, among paths, for the /tmp that the lines of an execution share.
const sharedTmp = "their own /tmp"

// run keeps n8n's ways with errors: a retry repeats every item.
func (x *lineRunner) run(ctx context.Context, call *node.Call) (node.Outputs, error) {
	// If this fails, it fails again below, as that item's error.
	if first, _ := call.Args(ctx, 0); first.Get("executeOnce") != false {
		call.Input = call.Input[:1]
	}
	return call.Map(ctx, func(index int, args node.Args) ([]value.Item, error) {
		spec, err := x.spec(call, args)
		if err != nil {
			return nil, err
		}
		// The folder has a random name, since a retry must not meet the files of the try before it.
		dir := filepath.Join(call.Dir, fmt.Sprintf("item%d-%s", index, rand.Text()))
		result, stdout, stderr, err := x.start(ctx, call, spec, dir, capture.NewLarge)
		if err != nil {
			return nil, err
		}
		isolation.Report(call, result)
		out, outErr := isolation.WholeOutput("stdout", stdout)
		complaints, complaintsErr := isolation.WholeOutput("stderr", stderr)
		if err := errors.Join(outErr, complaintsErr); err != nil {
			return nil, err
		}
		if result.ExitCode != 0 {
			return nil, failure(call, result, spec.Dir, complaints)
		}
		return []value.Item{{JSON: value.NewObject("exitCode", value.Int(0), "stderr", complaints, "stdout", out)}}, nil
	})
}

func (x *lineRunner) spec(call *node.Call, args node.Args) (sandbox.Spec, error) {
	script, err := isolation.Line(args.Parts("command"))
	if err != nil {
		return sandbox.Spec{}, fmt.Errorf("parameters.command: %w", err)
	}
	spec := sandbox.Spec{
		Args: []string{"/bin/sh", "-c", "--", script.Line}, Programs: script.Programs, Env: map[string]string{}, Files: map[string][]byte{},
		Level: x.Level, Network: sandbox.Host, Limits: isolation.AgentLimits().Read(node.Args{}, x.Level), Hidden: agent.HostConfigs(), Spared: agent.Worktrees,
	}
	maps.Copy(spec.Env, x.Env)
	call.Redactor.Give(x.Secrets...)
	maps.Copy(spec.Env, script.Env)
	if dir, mounted := x.folder(); mounted {
		spec.Dir = dir
	} else {
		spec.Dir = sandbox.Home
		call.Warn("%s holds your whole home folder, which is not mounted unless --mount names it; the line runs in an empty folder", dir)
	}
	if x.Level == sandbox.None {
		return spec, nil
	}

	spec.Mounts = x.mounts()
	home, _ := os.UserHomeDir()
	for _, m := range spec.Mounts {
		if rel, below := strings.CutPrefix(m.Source, home+"/"); below && home != "" { // so that ~/ leads there too
			spec.Mounts = append(spec.Mounts, sandbox.Mount{Source: m.Source, Destination: filepath.Join(sandbox.Home, rel), Writable: m.Writable})
		}
	}
	if slices.Contains(script.Programs, "git") || len(agent.Among(script.Programs)) > 0 {
		agent.ShareGitIdentity(&spec)
	}
	spec.Tmp = string(node.Keep(call.Shared, tmpKey{}, scratch(filepath.Join(call.ExecutionDir, "tmp"))))
	return spec, os.MkdirAll(spec.Tmp, 0o700)
}

type tmpKey struct{}

// scratch is a folder that ends with the execution.
type scratch string

func (s scratch) Close() error { return os.RemoveAll(string(s)) }

// failure is n8n's error, which is just stderr, with what the sandbox had to do with it.
// That goes in a warning if the error becomes data.
func failure(call *node.Call, result *sandbox.Result, dir, stderr string) error {
	err := errors.New(cmp.Or(stderr, fmt.Sprintf("Command failed with exit code %d", result.ExitCode)))
	reason := unseen(result, dir, stderr)
	if result.Limit != "" {
		reason = "the command ran into its limit on " + result.Limit
	}
	if reason == "" {
		return err
	} else if call.Node.OnError != workflow.Stop {
		call.Warn("%s", reason)
		return err
	}
	return fmt.Errorf("%w\n%s", err, reason)
}
