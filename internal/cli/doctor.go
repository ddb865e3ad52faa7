package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/cli/progress"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
)

func doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Check the sandbox, the limits, the agents and their logins",
		Long: `Check this host by really starting a sandbox and each agent CLI in it. It calls
no model. The exit code is 1 if a sandboxed step could not run.`,
		Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error { return doctor(cmd.Context()) },
	}
}

// mainAgents is how many of the adapters, from the first, doctor says how to install.
const mainAgents = 2

// The grades of a finding.
const (
	gradeOK   = "ok"
	gradeNote = "note"
	gradeFail = "FAIL"
)

// reporter takes a finding.
type reporter func(grade, subject, text, remedy string)

func printFinding(grade, subject, text, remedy string) {
	fmt.Printf("%-5s %-8s %s\n", grade, subject, progress.Clean(text))
	if remedy != "" {
		fmt.Printf("%-14s to fix: %s\n", "", remedy)
	}
}

func doctor(ctx context.Context) error {
	a, err := app.New(ctx, app.Options{})
	if err != nil {
		printFinding(gradeFail, "state", err.Error(), "")
		return &exit{code: exitFailed}
	}
	defer a.Close()
	if !examine(ctx, a, printFinding) {
		return &exit{code: exitFailed}
	}
	return nil
}

// examine checks the host, and reports whether a sandboxed step can run on it.
func examine(ctx context.Context, a *app.App, finding reporter) bool {
	credentials, err := a.Vault.Read(ctx)
	if err != nil {
		finding(gradeFail, "state", err.Error(), "")
		return false
	}
	finding(gradeOK, "state", fmt.Sprintf("%s; stored credentials: %d", a.Dir, len(credentials)), "")

	works, level := checkSandbox(ctx, a.Services.Sandbox, finding), sandbox.Standard
	if !works {
		level = sandbox.None
	}
	var absent []string
	for i, adapter := range agent.Adapters() {
		if _, err := adapter.Find(); err != nil && i >= mainAgents {
			absent = append(absent, adapter.Binary)
		} else {
			checkAgent(ctx, a.Services.Agents, adapter, level, finding)
		}
	}
	if absent != nil {
		finding(gradeNote, "agents", "not installed: "+strings.Join(absent, ", "), "")
	}
	return works
}

func checkSandbox(ctx context.Context, runner *sandbox.Runner, finding reporter) bool {
	result, err := runner.Run(ctx, sandbox.Spec{
		Args: []string{"true"}, Level: sandbox.Strict, Network: sandbox.Isolated, Timeout: time.Minute,
		Limits: sandbox.Limits{Memory: 512 << 20, Processes: 50, Threads: 1024},
	})
	if err == nil && result.ExitCode != 0 {
		err = fmt.Errorf("`true` ended with exit code %d inside it", result.ExitCode)
	}
	if unavailable, ok := errors.AsType[*sandbox.UnavailableError](err); ok {
		finding(gradeFail, "sandbox", unavailable.Reason, unavailable.Remedy)
		return false
	} else if err != nil {
		finding(gradeFail, "sandbox", err.Error(), "")
		return false
	}

	e := result.Enforced
	version, _ := exec.CommandContext(ctx, "bwrap", "--version").Output() // it has just worked
	finding(gradeOK, "sandbox", fmt.Sprintf("%s; seccomp; Landlock blocks: %s",
		cmp.Or(strings.TrimSpace(string(version)), "bubblewrap"), cmp.Or(strings.Join(e.Landlock, ", "), "nothing (it needs Linux 6.12)")), "")
	if e.Weakness != "" {
		finding(gradeNote, "user", "steps run as root, without capabilities, because "+e.Weakness, "run nightherd as an ordinary user")
	}
	if problem := runner.CgroupProblem(); problem != nil {
		finding(gradeNote, "limits", "by polling, so memory is approximate, and the paranoid level and CPU limits are refused: "+problem.Error(),
			"on cgroup v2, run in a systemd user session (`loginctl enable-linger`) or as a service with Delegate=yes; on v1, run as root")
	} else {
		finding(gradeOK, "limits", "by "+e.Mechanisms.Memory, "")
	}
	return true
}

func checkAgent(ctx context.Context, runner *agent.Runner, a *agent.Adapter, level sandbox.Level, finding reporter) {
	path, err := a.Find()
	if err != nil {
		finding(gradeNote, a.Binary, "not installed", a.Install)
		return
	}
	switch version, err := runner.Version(ctx, a, level); {
	case err != nil:
		finding(gradeNote, a.Binary, fmt.Sprintf("%s does not start: %v", path, err), a.Install)
	case a.Tested == "":
		finding(gradeNote, a.Binary, fmt.Sprintf("%s at %s; nightherd is untested with this CLI", version, path), "")
	case version != a.Tested:
		finding(gradeOK, a.Binary, fmt.Sprintf("%s at %s; nightherd is tested with %s", version, path, a.Tested), "")
	default:
		finding(gradeOK, a.Binary, version+" at "+path, "")
	}

	checkAgentSetup(a, finding)
}

// checkAgentSetup says which provider, login and model a step with no credential would use.
func checkAgentSetup(a *agent.Adapter, finding reporter) {
	setup, err := a.Setup()
	if err != nil {
		finding(gradeNote, a.Binary, err.Error(), "")
		return
	}
	finding(gradeOK, a.Binary, "provider "+setup.Provider, "")
	if setup.Login == "" {
		finding(gradeNote, a.Binary, "no login found", a.WaysIn())
	} else {
		finding(gradeOK, a.Binary, "login in "+setup.Login, "")
	}
	finding(gradeOK, a.Binary, "model "+setup.Model, "")
}
