package agents

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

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
	// If this fails, it fails again below, as that item's error.
	first, _ := call.Args(ctx, 0)
	return call.Work(ctx, len(call.Input), max(1, first.Int("concurrency")), func(i int, args node.Args) (node.Task, error) {
		req, err := e.request(call, args)
		req.Progress = func(activity string, tokens int64) {
			call.Report(node.Event{Kind: node.Activity, Item: i, Text: activity, Tokens: tokens})
		}
		return func(ctx context.Context, dir string) (*value.Object, error) {
			req.OutputDir = dir
			result, err := e.runner.Run(ctx, e.adapter, req)
			if err != nil {
				return nil, isolation.Failure(err)
			}
			if result.Usage != nil {
				req.Progress("", result.Usage.Total())
			}
			return conclude(call, result, args.Bool("raise_on_error"))
		}, err
	})
}

// request checks all that can be checked without starting anything.
func (e *executor) request(call *node.Call, args node.Args) (req agent.Request, err error) {
	a := e.adapter
	if _, err := a.Find(); err != nil {
		return req, fmt.Errorf("%w. Install and authenticate the %s CLI on this host before running node '%s'", err, a.Binary, call.Node.Name)
	}
	req = agent.Request{
		Prompt: args.String("prompt"), SystemPrompt: args.String("system_prompt"),
		Model: args.String("model"), Effort: args.String("effort"), SessionID: args.String("session_id"),
		ExtraArgs: args.Strings("extra_args"), Env: isolation.Env(args), KeyFromEnv: args.String("auth") == "env",
		Level: sandbox.Level(args.String("sandbox")), Timeout: isolation.Timeout(args, "timeout_seconds"),
		AllowHosts: isolation.Hosts(args, "allow_hosts"), GitWritable: args.Bool("git_writable"), RepoSettings: args.Bool("repo_settings"),
	}
	req.Limits = limits.Read(args, req.Level)
	if req.Level == sandbox.None && (req.AllowHosts != nil || len(args.List("mounts")) > 0) {
		return req, errors.New(`parameters.sandbox: allow_hosts and mounts cannot be enforced with "none"`)
	}
	if req.Dir, err = workingDirectory(args.String("working_directory"), req.Level); err != nil {
		return req, fmt.Errorf("parameters.working_directory: %w", err)
	}
	if req.Mounts, err = isolation.Mounts(args, "mounts"); err != nil {
		return req, err
	}
	if req.Schema, err = schema(args.Get("output_schema")); err != nil {
		return req, err
	}
	if _, named := call.Node.Credentials[a.Credential]; named {
		fields, err := call.Scope.Credential(a.Credential)
		if err != nil {
			return req, err
		}
		req.Key = &agent.Key{Secret: value.Text(fields.Get("apiKey")), URL: value.Text(fields.Get("url"))}
	}
	return req, nil
}

func workingDirectory(given string, level sandbox.Level) (string, error) {
	dir, err := isolation.HostPath(given)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", fmt.Errorf("the folder %s does not exist", dir)
	}
	real, err := filepath.EvalSymlinks(dir)
	if err != nil || level == sandbox.None {
		return dir, err
	}
	home, _ := isolation.HostPath("~")
	if home, _ = filepath.EvalSymlinks(home); real == "/" || strings.HasPrefix(home+"/", real+"/") {
		return "", fmt.Errorf("%s holds your whole home folder, which is never given to a sandboxed agent; name a project's folder, or run nightherd in one", dir)
	}
	return dir, nil
}

func conclude(call *node.Call, r *agent.Result, raise bool) (*value.Object, error) {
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
		"session_id", orNull(r.SessionID), "usage", usage, "cost_usd", cost, "structured", r.Structured, "error_kind", orNull(string(r.Kind)),
		"refused_hosts", value.Strings(r.Process.Refused), "auth", r.Auth, "transcript_file", orNull(r.Transcript),
		"sandbox", isolation.Report(call, r.Process),
	)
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
