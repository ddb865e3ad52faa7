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
)

type executor struct {
	adapter *agent.Adapter
	runner  *agent.Runner
	// chosen is set if a parameter has chosen the agent.
	chosen bool
}

func (e *executor) run(ctx context.Context, call *node.Call) (node.Outputs, error) {
	return run(ctx, call, func(node.Args) (*executor, error) { return e, nil })
}

// run gives each item to the executor that choose returns for it.
func run(ctx context.Context, call *node.Call, choose func(node.Args) (*executor, error)) (node.Outputs, error) {
	// If this fails, it fails again below, as that item's error.
	first, _ := call.Args(ctx, 0)
	return call.Work(ctx, len(call.Input), max(1, first.Int("concurrency")), func(i int, args node.Args) (node.Task, error) {
		e, err := choose(args)
		if err != nil {
			return nil, err
		}
		req, err := e.request(call, i, args)
		if err != nil {
			return nil, err
		}
		candidates, err := e.candidates(call, args, req)
		return func(ctx context.Context, dir string) (*value.Object, error) {
			r := &itemRun{runner: e.runner, call: call, item: i, candidates: candidates, maxWait: isolation.Timeout(args, "limit_wait_seconds")}
			a, result, err := r.run(ctx, dir)
			if err != nil {
				return nil, err
			}
			return conclude(call, i, a, result, args.Bool("raise_on_error"))
		}, err
	})
}

// request returns what the turn is, whichever agent takes it. It checks all that can be
// checked without starting anything.
func (e *executor) request(call *node.Call, item int, args node.Args) (req agent.Request, err error) {
	req = agent.Request{
		Prompt: args.String("prompt"), SystemPrompt: args.String("system_prompt"), SessionID: args.String("session_id"),
		Env: isolation.Env(args), MCPServers: servers(args),
		Level: sandbox.Level(args.String("sandbox")), Timeout: isolation.Timeout(args, "timeout_seconds"), IdleTimeout: isolation.Timeout(args, "idle_timeout_seconds"),
		AllowHosts: isolation.Hosts(args, "allow_hosts"), GitWritable: args.Bool("git_writable"), RepoSettings: args.Bool("repo_settings"),
		Payer: isolation.Payer(call), Redactor: call.Redactor,
	}
	req.Limits, req.Payer.Item, req.Payer.StepLimit = isolation.AgentLimits().Read(args, req.Level), item, args.Limit("budget")
	if err := node.Recheck(e.check, args); err != nil {
		return req, err
	}
	if req.Mounts, err = isolation.Mounts(args, "mounts"); err != nil {
		return req, err
	}
	if req.Schema, err = schema(args.Get("output_schema")); err != nil {
		return req, err
	}
	dir, err := place(call, args, &req)
	if err != nil {
		return req, err
	}
	return req, e.prepare(call, &req, "working_directory", dir)
}

// prepare completes a request with what it needs of the host: the CLI, and the working
// directory that a parameter gives.
func (e *executor) prepare(call *node.Call, req *agent.Request, parameter, dir string) (err error) {
	a := e.adapter
	if _, err := a.Find(); err != nil {
		return fmt.Errorf("%w. Install and authenticate the %s CLI on this host before running node '%s'", err, a.Binary, call.Node.Name)
	}
	if req.Dir, err = workingDirectory(dir, req.Level); err != nil {
		return fmt.Errorf("parameters.%s: %w", parameter, err)
	}
	real, _ := filepath.EvalSymlinks(req.Dir) // it has just been found
	if top := agent.RepositoryRoot(real); top != real && req.Level != sandbox.None && len(req.Mounts) == 0 && req.Workspace == nil {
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
		return "", fmt.Errorf("%s holds your whole home folder, which is never given to a sandboxed agent; name a project's folder, or run nightherd in one", dir)
	}
	return dir, nil
}

func conclude(call *node.Call, item int, a *agent.Adapter, r *agent.Result, raise bool) (*value.Object, error) {
	orNull := func(s string) any {
		if s == "" {
			return nil
		}
		return s
	}
	timedOut := r.Kind == agent.KindTimeout
	var exitCode, usage, cost, enforced any
	process := cmp.Or(r.Process, &sandbox.Result{})
	if r.Process != nil {
		enforced = isolation.Report(call, process)
	}
	if r.Lingered && r.Kind == "" {
		exitCode = value.Int(0)
	} else if !timedOut && r.Process != nil {
		exitCode = value.Int(process.ExitCode)
	}
	if u := r.Usage; u != nil {
		usage = value.NewObject("input_tokens", value.Int(u.Input), "cache_read_tokens", value.Int(u.CacheRead),
			"cache_write_tokens", value.Int(u.CacheWrite), "output_tokens", value.Int(u.Output), "total_tokens", value.Int(u.Total()))
	}
	if r.Cost != nil {
		cost = value.Float(*r.Cost)
	}
	json := value.NewObject(
		"output", r.Output, "stderr", r.Stderr.Text, "exit_code", exitCode, "timed_out", timedOut,
		"duration_seconds", value.Float(float64(process.Duration.Milliseconds())/1000),
		"agent", a.Binary, "session_id", orNull(r.SessionID), "usage", usage, "cost_usd", cost, "structured", r.Structured, "error_kind", orNull(string(r.Kind)),
		"refused_hosts", value.Strings(process.Refused), "auth", r.Auth, "transcript_file", orNull(r.Transcript),
		"sandbox", enforced,
	)
	noteWorkspace(json, r)
	if r.OutputCut {
		json.Set("output_truncated", true)
		call.Warn("the agent's final text is too long for an item, and was cut; all of it is in %s", r.Transcript)
	}
	if r.Stderr.Cut {
		json.Merge(value.NewObject("stderr_truncated", true, "stderr_file", r.Stderr.File))
	}
	if r.Lingered && r.Kind == "" {
		call.Warn("the agent did not exit after its final event, and was stopped")
	}
	switch {
	case r.Kind == "":
	case raise:
		return nil, turnFailure(item, r, json)
	default:
		json.Set("error", r.Problem)
		call.Warn("%s", r.Problem)
	}
	return json, nil
}
