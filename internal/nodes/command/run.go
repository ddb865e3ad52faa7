package command

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/sandbox/capture"
	"github.com/nightherd-dev/nightherd/internal/sandbox/shell"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Runners is what the nodes need in order to run commands.
type Runners struct {
	Sandbox *sandbox.Runner
	Agents  *agent.Runner
}

// start runs a command to its end, and gives the agent CLIs in it their logins. Output
// that is too large for memory goes in dir.
func (r Runners) start(ctx context.Context, call *node.Call, spec sandbox.Spec, dir string,
	newStream func(string, *secret.Redactor) *capture.Stream,
) (_ *sandbox.Result, out, complaints capture.Output, _ error) {
	spec.Files = maps.Collect(maps.All(spec.Files))
	release, err := r.Agents.Lend(ctx, &spec, isolation.Payer(call), func(a *agent.Adapter) (*agent.Key, error) { return isolation.Key(call, a, "") })
	defer release()
	if err != nil {
		return nil, out, complaints, err
	}
	stdout := newStream(filepath.Join(dir, "stdout"), call.Redactor)
	stderr := newStream(filepath.Join(dir, "stderr"), call.Redactor)
	spec.Stdout, spec.Stderr, spec.Permit = stdout, stderr, call.Checkpoint.Begin
	result, err := r.Sandbox.Run(ctx, spec)
	out, outErr := stdout.Finish()
	complaints, complaintsErr := stderr.Finish()
	return result, out, complaints, isolation.Failure(cmp.Or(err, outErr, complaintsErr, context.Cause(ctx)))
}

func (r Runners) run(ctx context.Context, call *node.Call) (node.Outputs, error) {
	// If this fails, it fails again below, as that item's error.
	first, _ := call.Args(ctx, 0)
	once := first.Bool("inputFromPrevious")
	count, stdin := len(call.Input), ""
	if once {
		count, stdin = 1, value.JSON(value.Wrapped(call.CommandInput()))
	}
	outputs, err := call.Work(ctx, count, 1, func(_ int, args node.Args) (node.Task, error) {
		spec, err := newSpec(args)
		return func(ctx context.Context, dir string) (*value.Object, error) {
			spec.Stdin = strings.NewReader(stdin)
			return r.execute(ctx, call, spec, dir, args.String("outputFormat"))
		}, err
	})
	switch {
	case !once || err != nil:
	case outputs[0][0].Failed: // for every item, or the error output would lose the others
		for i := 1; i < len(call.Input); i++ {
			outputs[0] = append(outputs[0], outputs[0][0])
			outputs[0][i].From = []int{i}
		}
	default:
		outputs[0][0].From = node.Indexes(0, len(call.Input))
	}
	return outputs, err
}

func level(args node.Args) sandbox.Level {
	if args.Get("sandboxEnabled") == false {
		return sandbox.None
	}
	return sandbox.Level(args.String("isolationLevel"))
}

func network(args node.Args) sandbox.Network {
	if args.Has("networkAccess") {
		return sandbox.Network(args.String("networkAccess"))
	} else if level(args).AtLeast(sandbox.Strict) {
		return sandbox.Isolated
	}
	return sandbox.Host
}

// workDir takes ~ for the HOME that the command has.
func workDir(given string, level sandbox.Level) (string, error) {
	switch {
	case given != "~" && !strings.HasPrefix(given, "~/"):
		return filepath.Clean(given), nil
	case level == sandbox.None:
		return isolation.HostPath(given)
	}
	return filepath.Join(sandbox.Home, given[1:]), nil
}

func newSpec(args node.Args) (spec sandbox.Spec, err error) {
	spec = sandbox.Spec{
		Env: isolation.Env(args), Level: level(args), Timeout: isolation.Timeout(args, "timeout"),
		Network: network(args), AllowHosts: isolation.Hosts(args, "allowHosts"),
	}
	spec.Limits = limits.Read(args, spec.Level)
	if args.Has("workDir") {
		if spec.Dir, err = workDir(args.String("workDir"), spec.Level); err != nil {
			return spec, err
		}
	}
	if err := node.Recheck(check, args); err != nil {
		return spec, err
	}
	for _, port := range args.List("loopbackPorts") {
		spec.Ports = append(spec.Ports, int(port.(value.Number).Float()))
	}
	if spec.Mounts, err = isolation.Mounts(args, "additionalMounts"); err != nil {
		return spec, err
	}

	command, arguments := args.Parts("command"), args.Strings("args")
	if !args.Bool("shell") {
		spec.Args = append([]string{expr.Readable(command.ReadableValue())}, arguments...)
		spec.Programs = guardCommand(&node.Permissions{}, args)
		return spec, nil
	}
	pieces := make([]shell.Piece, len(command))
	for i, part := range command {
		pieces[i] = shell.Piece{Text: expr.Readable(part.Value), Value: part.Evaluated}
	}
	script, err := shell.Build(pieces, len(arguments) > 0)
	if err != nil {
		return spec, fmt.Errorf("parameters.command: %w", err)
	}
	maps.Copy(spec.Env, script.Env)
	spec.Args, spec.Programs = append([]string{"/bin/sh", "-c", "--", script.Line, "sh"}, arguments...), script.Programs
	return spec, nil
}

func (r Runners) execute(ctx context.Context, call *node.Call, spec sandbox.Spec, dir, format string) (*value.Object, error) {
	result, out, complaints, err := r.start(ctx, call, spec, dir, capture.New)
	if err != nil {
		return nil, err
	}

	reason, source := "", "process"
	if result.TimedOut {
		reason = "timeout"
	} else if result.Signal != 0 {
		reason = fmt.Sprintf("signal %d", result.Signal)
	}
	if result.MemoryFromCgroup {
		source = "cgroup"
	}
	json := value.NewObject(
		"exitCode", value.Int(result.ExitCode), "stdout", out.Text, "stderr", complaints.Text,
		"killed", reason != "", "killReason", reason,
		"duration", value.Int(result.Duration.Milliseconds()), "cpuTime", value.Int(result.CPUTime.Milliseconds()),
		"maxMemory", value.Int(result.MaxMemory), "maxMemorySource", source,
		"limitHit", result.Limit, "refusedHosts", value.Strings(result.Refused), "sandbox", isolation.Report(call, result),
	)
	noteCut(call, json, "stdout", out)
	noteCut(call, json, "stderr", complaints)
	if parsed, err := parseOutput(out, format); err == nil {
		json.Set("stdout", parsed)
	} else {
		json.Set("stdoutParseError", err.Error())
		call.Warn("stdout stays text, since it is not JSON: %v", err)
	}
	if result.ExitCode != 0 {
		call.Warn("the command ended with exit code %d%s", result.ExitCode, cause(result, call.Redactor.Text(complaints.Text)))
	}
	return json, nil
}

func cause(result *sandbox.Result, stderr string) string {
	stderr = strings.TrimSpace(stderr)
	last := stderr[strings.LastIndexByte(stderr, '\n')+1:]
	for line := range strings.Lines(stderr) {
		if strings.HasPrefix(line, "error: ") || strings.HasPrefix(line, "fatal: ") { // advice may follow it
			last = strings.TrimSpace(line)
		}
	}
	switch {
	case result.TimedOut:
		return ": it timed out"
	case result.Limit != "":
		return ": it ran into its limit on " + result.Limit
	case last != "":
		return ": " + last[:min(len(last), 200)]
	}
	return ""
}

func noteCut(call *node.Call, json *value.Object, stream string, out capture.Output) {
	if out.Cut {
		call.Warn("%s is larger than %d MiB, so the item holds only its start; all of it is in %s", stream, capture.MaxWhole>>20, out.File)
		json.Merge(value.NewObject(stream+"Truncated", true, stream+"Bytes", value.Int(out.Bytes), stream+"File", out.File))
	}
}

func parseOutput(out capture.Output, format string) (any, error) {
	switch {
	case format == "json" && out.Cut:
		return nil, fmt.Errorf("it is larger than %d MiB", capture.MaxWhole>>20)
	case format == "json":
		return value.Parse(strings.TrimPrefix(out.Text, "\uFEFF"))
	case format == "lines":
		lines := []any{}
		for line := range strings.Lines(out.Text) {
			lines = append(lines, strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"))
		}
		return lines, nil
	}
	return out.Text, nil
}
