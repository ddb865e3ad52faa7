package agents

import (
	"context"
	"errors"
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
		req, err := e.request(call, args)
		return func(ctx context.Context, dir string) (*value.Object, error) {
			result, err := e.turn(ctx, call, i, req, dir)
			if err != nil {
				return nil, err
			}
			return conclude(call, e.adapter, result, args.Bool("raise_on_error"))
		}, err
	})
}

// turn runs the agent for one item, and shows its progress.
func (e *executor) turn(ctx context.Context, call *node.Call, index int, req agent.Request, dir string) (*agent.Result, error) {
	req.OutputDir, req.Progress = dir, func(activity string, tokens int64) {
		call.Report(node.Event{Kind: node.Activity, Item: index, Text: activity, Tokens: tokens})
	}
	result, err := e.runner.Turn(ctx, e.adapter, req)
	if err == nil && result.Usage != nil {
		req.Progress("", result.Usage.Total())
	}
	return result, isolation.Failure(err)
}

// request checks all that can be checked without starting anything.
func (e *executor) request(call *node.Call, args node.Args) (req agent.Request, err error) {
	req = agent.Request{
		Prompt: args.String("prompt"), SystemPrompt: args.String("system_prompt"),
		Model: args.String("model"), Effort: args.String("effort"), SessionID: args.String("session_id"),
		ExtraArgs: args.Strings("extra_args"), Env: isolation.Env(args), KeyFromEnv: args.String("auth") == "env",
		Level: sandbox.Level(args.String("sandbox")), Timeout: isolation.Timeout(args, "timeout_seconds"),
		AllowHosts: isolation.Hosts(args, "allow_hosts"), GitWritable: args.Bool("git_writable"), RepoSettings: args.Bool("repo_settings"),
	}
	req.Limits = isolation.AgentLimits().Read(args, req.Level)
	if err := node.Recheck(check, args); err != nil {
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

// prepare completes a request with what it needs of the host: the CLI, the key, and the
// working directory that a parameter gives.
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
	req.Key, err = isolation.Key(call, a)
	return err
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

func conclude(call *node.Call, a *agent.Adapter, r *agent.Result, raise bool) (*value.Object, error) {
	orNull := func(s string) any {
		if s == "" {
			return nil
		}
		return s
	}
	timedOut := r.Kind == agent.KindTimeout
	var exitCode, usage, cost any
	if r.Lingered && r.Kind == "" {
		exitCode = value.Int(0)
	} else if !timedOut {
		exitCode = value.Int(r.Process.ExitCode)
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
		"duration_seconds", value.Float(float64(r.Process.Duration.Milliseconds())/1000),
		"agent", a.Binary, "session_id", orNull(r.SessionID), "usage", usage, "cost_usd", cost, "structured", r.Structured, "error_kind", orNull(string(r.Kind)),
		"refused_hosts", value.Strings(r.Process.Refused), "auth", r.Auth, "transcript_file", orNull(r.Transcript),
		"sandbox", isolation.Report(call, r.Process),
	)
	noteWorkspace(json, r)
	if r.OutputCut {
		json.Set("output_truncated", true)
	}
	if r.Stderr.Cut {
		json.Merge(value.NewObject("stderr_truncated", true, "stderr_file", r.Stderr.File))
	}
	if r.Lingered {
		call.Warn("the agent did not exit after its final event, and was stopped")
	}
	switch {
	case r.Kind == "":
	case raise:
		return nil, &node.Failure{Err: errors.New(r.Problem), Permanent: r.Kind.Permanent(), Result: json}
	default:
		json.Set("error", r.Problem)
		call.Warn("%s", r.Problem)
	}
	return json, nil
}
