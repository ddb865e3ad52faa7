package command

import (
	"context"
	"errors"
	"maps"
	"path/filepath"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/sandbox/capture"
	"github.com/nightherd-dev/nightherd/internal/security/memory"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
)

// Runners is what the nodes need in order to run commands.
type Runners struct {
	Sandbox *sandbox.Runner
	Agents  *agent.Runner
}

// outcome is how a command ended, and what it printed.
type outcome struct {
	*sandbox.Result
	stdout, stderr capture.Output
}

// newStream makes the stream that receives stdout or stderr, such as [capture.New].
type newStream func(path string, redactor *secret.Redactor, account *memory.Account) *capture.Stream

// runCommand runs a command to its end, and gives the agent CLIs in it their logins. Output that is
// too large for memory goes in dir.
func (r Runners) runCommand(ctx context.Context, call *node.Call, spec sandbox.Spec, dir string, stream newStream) (*outcome, error) {
	spec.Files = maps.Collect(maps.All(spec.Files)) // The logins add to it, and a retry must start without them.
	keyFor := func(a *agent.Adapter) (*agent.Key, error) { return isolation.Key(call, a, "") }
	release, err := r.Agents.ConnectCommand(ctx, &spec, isolation.Payer(call), keyFor)
	defer release()
	if err != nil {
		return nil, err
	}

	stdout := stream(filepath.Join(dir, "stdout"), call.Redactor, call.Memory)
	stderr := stream(filepath.Join(dir, "stderr"), call.Redactor, call.Memory)
	spec.Stdout = stdout
	spec.Stderr = stderr
	spec.Permit = call.Checkpoint.Begin
	spec.ScratchDir = call.ExecutionDir
	result, runErr := r.Sandbox.Run(ctx, spec)
	return finishCommand(ctx, result, runErr, stdout, stderr)
}

// finishCommand ends the streams of a command that has run, and returns its outcome.
func finishCommand(ctx context.Context, result *sandbox.Result, runErr error, stdout, stderr *capture.Stream) (*outcome, error) {
	out, stdoutErr := stdout.Finish()
	errOut, stderrErr := stderr.Finish()
	if runErr != nil {
		return nil, isolation.Failure(runErr)
	}
	if err := errors.Join(stdoutErr, stderrErr); err != nil {
		return nil, err
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return &outcome{Result: result, stdout: out, stderr: errOut}, nil
}
