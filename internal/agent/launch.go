package agent

import (
	"context"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
)

// spec has the adapter write its command, and returns how the sandbox is to run that.
func (run *turnRun) spec(ctx context.Context) (sandbox.Spec, error) {
	in := run.in
	spec := sandbox.Spec{Level: in.Level, Dir: in.Dir, Timeout: in.Timeout, Limits: in.Limits}
	var err error
	if in.Level == sandbox.None {
		err = run.prepareHost(ctx, &spec)
	} else {
		err = run.prepareSandbox(&spec)
	}
	if err != nil {
		return spec, err
	}
	stopSharing, err := in.shareDirectLogin(ctx, &spec)
	in.onCleanUp(stopSharing)
	if err != nil {
		return spec, err
	}

	maps.Copy(spec.Env, in.env)
	maps.Copy(spec.Env, in.Env) // The step's own variables win.
	spec.Args = in.args
	spec.Stdin = strings.NewReader(in.stdin)
	spec.Programs = append(spec.Programs, in.programs...)
	run.adapter.skipLaunchers(&spec, in)
	for _, server := range in.MCPServers {
		if server.Command != "" {
			spec.Programs = append(spec.Programs, server.Command)
		}
	}
	if in.Workspace != nil {
		enterWorkspace(&spec, in.Workspace)
	}
	return spec, nil
}

// prepareSandbox decides what a sandboxed turn can reach.
func (run *turnRun) prepareSandbox(spec *sandbox.Spec) error {
	in := run.in
	spec.Env = map[string]string{}
	spec.Files = in.files
	spec.Network = sandbox.Allowlist
	spec.AllowHosts = in.AllowHosts
	in.filesDir = "/run/nightherd"
	in.history = filepath.Join(sandbox.Home, run.adapter.history)
	if run.gateway != nil {
		spec.Gateway = run.gateway
		in.gateway = "http://" + sandbox.GatewayAddress
	}
	in.access.login.copyTo(spec, in.env)
	if err := run.adapter.command(in); err != nil {
		return err
	}

	always := []sandbox.Mount{
		{Source: in.dirAsGiven, Destination: in.Dir, Writable: true},
		{Source: run.conversation.history(), Destination: in.history, Writable: true, Own: true},
	}
	spec.Mounts = slices.Concat(always, worktreeMounts(in.Dir, in.GitWritable), in.Mounts, in.mounts)
	if in.GitWritable {
		ShareGitIdentity(spec)
	} else {
		// The host's git would run whatever a step left in its hooks or its config.
		spec.ReadOnly = []string{filepath.Join(in.Dir, ".git"), filepath.Join(in.top, ".git")}
	}
	spec.Hidden = HostConfigs()
	spec.Spared = Worktrees
	if in.Workspace != nil {
		return coverInWorkspace(spec, in, run.conversation.dir)
	}
	spec.Hidden = append(spec.Hidden, in.hidden...)
	spec.RunsAgent = true // This hides .env files, which a workspace leaves out by itself.
	spec.ScratchDir = in.OutputDir
	return nil
}

// prepareHost sets up a turn that runs with no sandbox. The gateway listens on the host's
// loopback, and the CLI's files are written to the host's disk.
func (run *turnRun) prepareHost(ctx context.Context, spec *sandbox.Spec) error {
	in := run.in
	spec.Env = in.access.unsandboxedEnvironment()
	spec.Network = sandbox.Host
	var err error
	in.filesDir, err = in.tempDir()
	if err != nil {
		return err
	}
	if run.gateway != nil {
		address, stopServing, err := serveOnHost(ctx, run.gateway)
		if err != nil {
			return err
		}
		in.onCleanUp(stopServing)
		in.gateway = address
		delete(spec.Env, "CLAUDE_CODE_OAUTH_TOKEN")
		bypassProxyForLoopback(spec.Env)
	}
	if err := run.adapter.command(in); err != nil {
		return err
	}
	for path, content := range in.files {
		in.onCleanUp(func() { _ = os.Remove(path) }) // Only this user can read a file that is left.
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(path, content, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// skipLaunchers has a sandboxed turn start the CLI's real program, without a version manager or
// a script in between. It does not if the step has a PATH of its own to find the CLI on. The
// sandbox still shows the CLI under its name, for the agent's own commands.
func (a *Adapter) skipLaunchers(spec *sandbox.Spec, in *invocation) {
	if in.Level == sandbox.None || in.Env["PATH"] != "" {
		return
	}
	command := in.sandbox.RealCommand(a.Binary)
	if a.nativeProgram != nil {
		path, _ := exec.LookPath(command[len(command)-1]) // The sandbox reports that it is missing.
		if program := a.nativeProgram(path); program != "" {
			command = []string{program}
		}
	}
	spec.Args = slices.Concat(command, spec.Args[1:])
	spec.Programs = append(spec.Programs, a.Binary)
}
