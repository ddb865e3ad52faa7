package command

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/sandbox/capture"
	"github.com/nightherd-dev/nightherd/internal/sandbox/shell"
	"github.com/nightherd-dev/nightherd/internal/security/memory"
	"github.com/nightherd-dev/nightherd/internal/security/policy"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// lineScript runs the line $1 in the folder $0, and stops at the first command that fails.
const lineScript = `cd "./$0" && exec /bin/sh -e -c -- "$1"`

// maxFeedbackBytes is how much of each stream of a failed line an agent is shown.
const maxFeedbackBytes = 8 << 10

// Run describes the node that runs a shell line in a workspace.
func Run(runner *sandbox.Runner) *node.Type {
	return &node.Type{
		Name:    "n8n-nodes-nightherd.run",
		Summary: "Runs a shell line in a workspace, in a sandbox like an agent's.",
		Doc: "What it changes becomes part of the workspace's change. What an expression gives stays one word, and a list gives " +
			"a word for each element. See [run](short-form.md#run).",
		Versions:    []float64{1},
		Effects:     true,
		Repeatable:  lineStaysInside,
		Concurrent:  true,
		Params:      slices.Concat(lineParams(), isolation.AgentLimits().Params()),
		Fields:      lineFields(),
		Flow:        node.Makes,
		Permissions: linePermissions,
		Run: func(ctx context.Context, call *node.Call) (node.Outputs, error) {
			first, _ := call.Args(ctx, 0) // If this fails, it fails again below, as that item's error.
			return call.Work(ctx, len(call.Input), max(1, first.Int("concurrency")), func(_ int, args node.Args) (node.Task, error) {
				r, err := newLineRun(call, runner, args)
				return r.run, err
			})
		},
	}
}

func lineParams() []node.Param {
	return []node.Param{
		{Name: "command", Kind: node.String, Required: true, Pieces: true, Doc: "Lines for `sh`. The first that fails ends it."},
		{Name: "workspace", Kind: node.String, Doc: "The id of a [workspace](workspaces.md). Without one, it runs in an empty folder."},
		{Name: "raise_on_error", Kind: node.Boolean, Default: true, Doc: "Fail the step if the line fails. With `false`, test `passed`."},
		{
			Name: "format", Kind: node.String, Choices: []string{"text", "json", "lines"}, Default: "text",
			Doc: "What `stdout` holds: the text without its last line break, the JSON value that was printed, or a list of lines.",
		},
		isolation.TimeoutParam("timeout_seconds", 1800, "Seconds until every process gets SIGTERM, and two seconds later SIGKILL."),
		isolation.EnvParam("Environment variables for the line."),
		isolation.HostsParam("allow_hosts", "Hosts that it may reach, besides those of the workspace."),
		isolation.MountsParam("mounts", "Further host files and folders to show in the sandbox."),
		{
			Name: "sandbox", Kind: node.String, Choices: sandbox.Levels()[1:], Default: string(sandbox.Standard),
			Doc: "The [isolation level](sandbox.md#levels).",
		},
		{Name: "concurrency", Kind: node.Integer, Default: value.Int(1), Min: 1, Max: 64, Doc: "How many items to run it for at once."},
	}
}

func lineFields() []node.Field {
	return []node.Field{
		{Name: "passed", Type: "boolean", Doc: "Whether it ran to its end and exited with 0."},
		{Name: "exit_code", Type: "number", Doc: "As a shell gives it."},
		{Name: "stdout", Type: "any", Doc: "According to `format`. It stays text if the line has failed."},
		{Name: "stderr", Type: "string", Doc: "The error output."},
		{Name: "timed_out", Type: "boolean", Doc: "Whether it reached `timeout_seconds`."},
		{Name: "duration_seconds", Type: "number", Doc: "Wall-clock time."},
		{Name: "reason", Type: "string or null", Doc: "If it has failed: why, in one line."},
		{Name: "feedback", Type: "string or null", Doc: "If it has failed: a prompt for an agent, with the end of its output."},
		{Name: "refused_hosts", Type: "list", Doc: "Each `host:port` that the allow-list turned down."},
		{Name: "patch_file", Type: "string or null", Doc: "The file that holds the workspace's change so far."},
		isolation.ReportField(),
		{Name: "stdout_file", Type: "string", Doc: "Only above 10 MiB: the file that holds all of it. `stdout` has the first MiB."},
		{Name: "stderr_file", Type: "string", Doc: "The same for `stderr`."},
	}
}

func linePermissions(args node.Args) node.Permissions {
	p := node.Permissions{
		Own: []string{"passed", "exit_code", "timed_out", "duration_seconds", "patch_file", "sandbox", "stdout_file", "stderr_file"},
	}
	if args.Has("workspace") {
		p.Source = "the command in" // It can read a repository's files, and what an agent has made of them.
		p.Needs = []policy.Need{policy.Node("run", "it runs a command in a workspace")}
		isolation.NeedWorkspaces(&p)
	}
	p.Guard(isolation.AsSetting, "sandbox", "raise_on_error")
	isolation.NeedMounts(&p, args, "mounts")
	isolation.NeedHosts(&p, args, "allow_hosts")
	isolation.GuardEnv(&p, args)
	pieces := linePieces(args.Parts("command"))
	isolation.GuardPieces(&p, "command", pieces)
	for name := range args.Nested("env").All() {
		if shell.Analyze(shell.Line{Pieces: pieces, UntrustedVariables: []string{name}}).RunsUntrusted {
			p.Guard(isolation.AsCommand, "env."+name)
		}
	}
	return p
}

// linePieces keeps each value apart from the line. A list has a value for each element, with spaces between.
func linePieces(parts expr.Parts) (pieces []shell.Piece) {
	for _, part := range parts {
		words, isList := part.Value.([]any)
		if !isList {
			words = []any{part.Value}
		}
		for i, word := range words {
			if i > 0 {
				pieces = append(pieces, shell.Piece{Text: " "})
			}
			pieces = append(pieces, shell.Piece{Text: expr.Readable(word), Value: part.Evaluated, Trusted: !part.Untrusted})
		}
	}
	return pieces
}

// lineRun is the work of the run node for one item.
type lineRun struct {
	call   *node.Call
	runner *sandbox.Runner
	args   node.Args
	script shell.Script
	mounts []sandbox.Mount
	// workspace is nil if the line has none.
	workspace *workspace.Workspace
}

func newLineRun(call *node.Call, runner *sandbox.Runner, args node.Args) (*lineRun, error) {
	r := &lineRun{call: call, runner: runner, args: args}
	pieces := linePieces(args.Parts("command"))
	if slices.ContainsFunc(pieces, func(p shell.Piece) bool { return strings.ContainsRune(p.Text, 0) }) {
		return nil, errors.New("parameters.command: it holds a NUL character, which no command can be given")
	}
	var err error
	if r.script, err = shell.Build(pieces, false); err != nil {
		return nil, fmt.Errorf("parameters.command: %w", err)
	}
	if r.mounts, err = isolation.Mounts(args, "mounts"); err != nil {
		return nil, err
	}
	if args.Has("workspace") {
		r.workspace, err = isolation.Workspace(call, args.String("workspace"))
	}
	return r, err
}

func (r *lineRun) spec() sandbox.Spec {
	level := sandbox.Level(r.args.String("sandbox"))
	spec := sandbox.Spec{
		Level:      level,
		Limits:     isolation.AgentLimits().Read(r.args, level),
		Timeout:    isolation.Timeout(r.args, "timeout_seconds"),
		Network:    sandbox.Allowlist,
		Hidden:     agent.HostConfigs(),
		Spared:     agent.Worktrees,
		ScratchDir: r.call.ExecutionDir,
	}
	if r.workspace != nil {
		isolation.UseProjectsMemory(&spec.Limits, r.args, r.workspace)
	}
	return spec
}

func (r *lineRun) run(ctx context.Context, dir string) (*value.Object, error) {
	folder := ""
	if w := r.workspace; w != nil {
		unlock, err := w.Lock(ctx)
		if err != nil {
			return nil, err
		}
		defer unlock()
		warning, err := w.SetUp(ctx, r.runner, r.spec(), r.call.Redactor)
		if err != nil {
			return nil, isolation.Failure(err)
		}
		if warning != "" {
			r.call.Warn("%s", warning)
		}
		folder = w.Folder
	}
	o, err := r.execute(ctx, folder, dir)
	patch := r.savePatch(ctx)
	if err != nil {
		return nil, err
	}
	return r.conclude(o, patch)
}

// execute runs the line in a folder below the top of the repository. Output that is too large for memory goes in dir.
func (r *lineRun) execute(ctx context.Context, folder, dir string) (*outcome, error) {
	stdout := capture.New(filepath.Join(dir, "stdout"), r.call.Redactor, r.call.Memory)
	stderr := capture.New(filepath.Join(dir, "stderr"), r.call.Redactor, r.call.Memory)
	spec := r.spec()
	spec.Args = []string{"/bin/sh", "-c", lineScript, folder, r.script.Line}
	spec.Programs = r.script.Programs
	spec.Env = map[string]string{"CI": "1"}
	maps.Copy(spec.Env, isolation.Env(r.args))
	maps.Copy(spec.Env, r.script.Env)
	spec.AllowHosts = isolation.Hosts(r.args, "allow_hosts")
	spec.Mounts = slices.Clone(r.mounts)
	spec.Stdout, spec.Stderr = stdout, stderr
	if r.workspace != nil {
		r.workspace.Enter(&spec)
	}
	result, runErr := r.runner.Run(ctx, spec)
	return finishCommand(ctx, result, runErr, stdout, stderr)
}

// savePatch returns the file that holds the workspace's change, or nil if there is none.
func (r *lineRun) savePatch(ctx context.Context) any {
	if r.workspace == nil || r.workspace.ReadOnly {
		return nil
	}
	// An error can wait. Whatever needs the patch makes it again, and then says why it cannot.
	change, _ := r.workspace.Snapshot(context.WithoutCancel(ctx), r.runner)
	if change == nil || len(change.Files) == 0 {
		return nil
	}
	return r.workspace.PatchFile()
}

// conclude returns the item. A failure is an error too, unless the node is told otherwise.
func (r *lineRun) conclude(o *outcome, patch any) (*value.Object, error) {
	passed := o.ExitCode == 0 && !o.TimedOut && o.Limit == ""
	item := value.NewObject(
		"passed", passed,
		"exit_code", value.Int(o.ExitCode),
		"stdout", strings.TrimSuffix(o.stdout.Text, "\n"),
		"stderr", o.stderr.Text,
		"timed_out", o.TimedOut,
		"duration_seconds", value.Float(float64(o.Duration.Milliseconds())/1000),
		"reason", nil,
		"feedback", nil,
		"refused_hosts", value.Strings(o.Refused),
		"patch_file", patch,
		"sandbox", isolation.Report(r.call, o.Result),
	)
	r.noteFile(item, "stdout", o.stdout)
	r.noteFile(item, "stderr", o.stderr)
	if passed {
		return item, r.parseOutput(item, o.stdout)
	}
	reason := r.explain(o)
	item.Set("reason", reason)
	item.Set("feedback", r.feedback(o))
	if r.args.Bool("raise_on_error") {
		return nil, &node.Failure{Err: errors.New(reason), Result: item}
	}
	r.call.Warn("%s", reason)
	return item, nil
}

func (r *lineRun) noteFile(item *value.Object, stream string, out capture.Output) {
	if out.Cut {
		r.call.Warn("%s is too large for an item, which holds only its start; all of it is in %s", stream, out.File)
		item.Set(stream+"_file", out.File)
	}
}

func (r *lineRun) parseOutput(item *value.Object, stdout capture.Output) error {
	format := r.args.String("format")
	if format == "text" {
		return nil
	}
	if stdout.Cut {
		return fmt.Errorf("parameters.format: stdout is larger than %d MiB; all of it is in %s", capture.MaxWhole>>20, stdout.File)
	}
	parsed, err := parseOutput(r.call.Memory, stdout, format)
	if memory.IsLimit(err) {
		return err
	}
	if err != nil {
		return &node.Failure{Err: fmt.Errorf("parameters.format: stdout is not JSON: %w", err), Result: item}
	}
	item.Set("stdout", parsed)
	return nil
}

// explain says in one line why the command has failed.
func (r *lineRun) explain(o *outcome) string {
	printed := o.stderr.Text
	if strings.TrimSpace(printed) == "" {
		printed = o.stdout.Text
	}
	reason := fmt.Sprintf("the command ended with exit code %d%s", o.ExitCode, causeSuffix(o.Result, r.call.Redactor.Text(printed)))
	if len(o.Refused) > 0 {
		reason += fmt.Sprintf("; it was not let through to %s (see allow_hosts, and the workspace's allow_packages)", o.Refused[0])
	}
	return strings.ToValidUTF8(reason, "")
}

// feedback tells an agent how the command has failed. Secrets are masked first, since half of one could not be found.
func (r *lineRun) feedback(o *outcome) string {
	line := r.call.Redactor.Text(strings.TrimSpace(expr.Readable(r.args.Parts("command").ReadableValue())))
	paragraphs := []string{fmt.Sprintf("The task is not done. With your change, `%s` ended with exit code %d%s.",
		line, o.ExitCode, causeSuffix(o.Result, ""))}
	for _, out := range []capture.Output{o.stdout, o.stderr} {
		text := strings.TrimSpace(r.call.Redactor.Text(out.Text))
		if len(text) > maxFeedbackBytes {
			text = "[…]" + strings.ToValidUTF8(text[len(text)-maxFeedbackBytes:], "")
		}
		if text != "" {
			paragraphs = append(paragraphs, text)
		}
	}
	return strings.Join(append(paragraphs, "Find the cause and fix it."), "\n\n")
}
