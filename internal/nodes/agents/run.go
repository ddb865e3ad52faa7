package agents

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// executor checks and runs the steps of one agent.
type executor struct {
	adapter *agent.Adapter
	runner  *agent.Runner
	// chosen is set if a parameter has chosen the agent, and not the node's type.
	chosen bool
}

func (e *executor) run(ctx context.Context, call *node.Call) (node.Outputs, error) {
	return runItems(ctx, call, func(node.Args) (*executor, error) { return e, nil })
}

// runItems gives each item to the executor that choose returns for it.
func runItems(ctx context.Context, call *node.Call, choose func(node.Args) (*executor, error)) (node.Outputs, error) {
	first, _ := call.Args(ctx, 0) // if this fails, it fails again below as that item's error
	concurrency := max(1, first.Int("concurrency"))
	stopBackgroundWork := isolation.StartBackgroundWork(ctx, call)
	defer stopBackgroundWork()
	return call.Work(ctx, len(call.Input), concurrency, func(item int, args node.Args) (node.Task, error) {
		e, err := choose(args)
		if err != nil {
			return nil, err
		}
		return e.task(call, item, args)
	})
}

// task prepares the work on one item. It checks all that can be checked without starting anything.
func (e *executor) task(call *node.Call, item int, args node.Args) (node.Task, error) {
	req, err := e.request(call, item, args)
	if err != nil {
		return nil, err
	}
	candidates, err := e.candidates(call, args, req)
	if err != nil {
		return nil, err
	}
	maxWait := isolation.Timeout(args, "limit_wait_seconds")
	return func(ctx context.Context, dir string) (*value.Object, error) {
		r := &itemRun{runner: e.runner, call: call, item: item, candidates: candidates, maxWait: maxWait}
		adapter, result, err := r.run(ctx, dir)
		if err != nil {
			return nil, err
		}
		return conclude(call, item, adapter, result, args.Bool("raise_on_error"))
	}, nil
}

// request returns those parts of the turn that are the same whichever agent takes it.
func (e *executor) request(call *node.Call, item int, args node.Args) (req agent.Request, err error) {
	if err := node.Recheck(e.check, args); err != nil {
		return req, err
	}
	level := sandbox.Level(args.String("sandbox"))
	payer := isolation.Payer(call)
	payer.Item = item
	payer.StepLimit = args.Limit("budget")
	req = agent.Request{
		Prompt:       cmp.Or(args.String("follow_up"), args.String("prompt")),
		SystemPrompt: args.String("system_prompt"),
		SessionID:    args.String("session_id"),
		Env:          isolation.Env(args),
		MCPServers:   servers(args),
		Payer:        payer,
		Redactor:     call.Redactor,

		Level:        level,
		Limits:       isolation.AgentLimits().Read(args, level),
		Timeout:      isolation.Timeout(args, "timeout_seconds"),
		IdleTimeout:  isolation.Timeout(args, "idle_timeout_seconds"),
		AllowHosts:   isolation.Hosts(args, "allow_hosts"),
		GitWritable:  args.Bool("git_writable"),
		RepoSettings: args.Bool("repo_settings"),
	}
	if req.Mounts, err = isolation.Mounts(args, "mounts"); err != nil {
		return req, err
	}
	if req.Schema, err = parseSchema(args.Get("output_schema")); err != nil {
		return req, err
	}

	dir := args.String("working_directory")
	if args.Has("workspace") {
		if req.Workspace, err = openWorkspace(call, args); err != nil {
			return req, err
		}
		dir = req.Workspace.Tree()
		isolation.UseProjectsMemory(&req.Limits, args, req.Workspace)
	}
	err = e.checkHost(call, &req, "working_directory", dir)
	return req, err
}

func openWorkspace(call *node.Call, args node.Args) (*workspace.Workspace, error) {
	w, err := isolation.Workspace(call, args.String("workspace"))
	if err != nil || !args.Bool("read_only") {
		return w, err
	}
	return w, w.MakeReadOnly()
}

// checkHost makes sure that the host has the CLI, and the working directory that a parameter gives. It sets req.Dir.
func (e *executor) checkHost(call *node.Call, req *agent.Request, parameter, dir string) (err error) {
	if _, err := e.adapter.Find(); err != nil {
		const advice = "Install and authenticate the %s CLI on this host before running node '%s'"
		return fmt.Errorf("%w. "+advice, err, e.adapter.Binary, call.Node.Name)
	}
	if req.Dir, err = workingDirectory(dir, req.Level); err != nil {
		return fmt.Errorf("parameters.%s: %w", parameter, err)
	}

	seesOnlyItsFolder := req.Level != sandbox.None && len(req.Mounts) == 0 && req.Workspace == nil
	real, _ := filepath.EvalSymlinks(req.Dir) // it has just been found
	if top := agent.RepositoryRoot(real); top != real && seesOnlyItsFolder {
		call.Warn("the agent sees neither the rest of the repository nor its .git; if it needs them, add %s to mounts", top)
	}
	return nil
}

func workingDirectory(given string, level sandbox.Level) (string, error) {
	dir, err := isolation.HostPath(given)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", fmt.Errorf("the folder %s does not exist", dir)
	}
	if level != sandbox.None && isolation.HoldsHome(dir) {
		return "", fmt.Errorf("%s holds your whole home folder, which is never given to a sandboxed agent; "+
			"name a project's folder, or run nightherd in one", dir)
	}
	return dir, nil
}
