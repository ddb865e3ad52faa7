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

// mainAgentCount is for how many of the adapters, from the first, doctor says how to install them.
// The others that are missing share one line.
const mainAgentCount = 2

// The grades of a finding.
const (
	gradeOK   = "ok"
	gradeNote = "note"
	gradeFail = "FAIL"
)

// finding is one line of doctor's report.
type finding struct {
	grade   string
	subject string
	text    string
	// remedy says how to fix it, and may be empty.
	remedy string
}

func doctorCommand() *cobra.Command {
	var notify bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the sandbox, the limits, the agents and their logins",
		Long: `Check this host by really starting a sandbox and each agent CLI in it. It calls
no model. The exit code is 1 if a sandboxed step could not run.`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if notify {
				return sendTestNotice(cmd.Context())
			}
			return doctor(cmd.Context())
		},
	}
	cmd.Flags().BoolVar(&notify, "notify", false, "only send a test notice, in the ways that the setting notify names")
	return cmd
}

func doctor(ctx context.Context) error {
	a, err := app.New(ctx, app.Options{})
	if err != nil {
		printFinding(finding{grade: gradeFail, subject: "state", text: err.Error()})
		return exitSilently(exitFailed)
	}
	defer a.Close()
	healthy := checkup{app: a, report: printFinding}.run(ctx)
	if !healthy {
		return exitSilently(exitFailed)
	}
	return nil
}

func printFinding(f finding) {
	fmt.Printf("%-5s %-8s %s\n", f.grade, f.subject, progress.Clean(f.text))
	if f.remedy != "" {
		fmt.Printf("%-14s to fix: %s\n", "", f.remedy)
	}
}

// checkup checks this host. It reports each finding at once, because some checks take seconds.
type checkup struct {
	app    *app.App
	report func(finding)
}

func (c checkup) ok(subject, text string) {
	c.report(finding{grade: gradeOK, subject: subject, text: text})
}

func (c checkup) note(subject, text, remedy string) {
	c.report(finding{grade: gradeNote, subject: subject, text: text, remedy: remedy})
}

func (c checkup) fail(subject, text, remedy string) {
	c.report(finding{grade: gradeFail, subject: subject, text: text, remedy: remedy})
}

// run makes all the checks, and reports whether a sandboxed step can run on this host.
func (c checkup) run(ctx context.Context) (healthy bool) {
	credentials, err := c.app.Vault.Read(ctx)
	if err != nil {
		c.fail("state", err.Error(), "")
		return false
	}
	c.ok("state", fmt.Sprintf("%s; stored credentials: %d", c.app.Dir, len(credentials)))

	if !c.checkSandbox(ctx) {
		c.checkAgents(ctx, sandbox.None)
		return false
	}
	c.checkAgents(ctx, sandbox.Standard)
	return true
}

func (c checkup) checkSandbox(ctx context.Context) (works bool) {
	runner := c.app.Services.Sandbox
	result, err := runner.Run(ctx, sandbox.Spec{
		Args:    []string{"true"},
		Level:   sandbox.Strict,
		Network: sandbox.Isolated,
		Timeout: time.Minute,
		Limits:  sandbox.Limits{Memory: 512 << 20, Processes: 50, Threads: 1024},
	})
	if unavailable, ok := errors.AsType[*sandbox.UnavailableError](err); ok {
		c.fail("sandbox", unavailable.Reason, unavailable.Remedy)
		return false
	}
	if err != nil {
		c.fail("sandbox", err.Error(), "")
		return false
	}
	if result.ExitCode != 0 {
		c.fail("sandbox", fmt.Sprintf("`true` ended with exit code %d inside it", result.ExitCode), "")
		return false
	}

	enforced := result.Enforced
	landlock := cmp.Or(strings.Join(enforced.Landlock, ", "), "nothing (it needs Linux 6.12)")
	c.ok("sandbox", fmt.Sprintf("%s; seccomp; Landlock blocks: %s", bubblewrapVersion(ctx), landlock))
	if enforced.Weakness != "" {
		c.note("user", "steps run as root, without capabilities, because "+enforced.Weakness, "run nightherd as an ordinary user")
	}
	c.checkLimits(enforced.Mechanisms.Memory)
	if enforced.ScratchSize == 0 {
		c.note("limits", "a step's /tmp and home folder have no size, so one that fills them is killed at its memory limit",
			"upgrade bubblewrap to 0.7 or later")
	}
	c.checkOverlays(ctx)
	return true
}

// checkOverlays says how workspaces get dependencies and caches that they can write.
func (c checkup) checkOverlays(ctx context.Context) {
	if c.app.Services.Sandbox.CanOverlay(ctx, string(c.app.Dir)) {
		c.ok("overlays", "workspaces share your dependencies and caches, and keep their writes apart")
		return
	}
	c.note("overlays", "there are none, so workspaces get copies of dependencies and caches, which takes time",
		"keep the state folder on a local disk, or in a container on a volume; on Ubuntu 24.04, see docs/install.md")
}

// bubblewrapVersion returns a text such as "bubblewrap 0.11.0", or only the name if it gives no version.
func bubblewrapVersion(ctx context.Context) string {
	output, _ := exec.CommandContext(ctx, "bwrap", "--version").Output()
	return cmp.Or(strings.TrimSpace(string(output)), "bubblewrap")
}

func (c checkup) checkLimits(mechanism string) {
	problem := c.app.Services.Sandbox.CgroupProblem()
	if problem == nil {
		c.ok("limits", "by "+mechanism)
		return
	}
	const effect = "by polling, so memory is approximate, and the paranoid level and CPU limits are refused: "
	const remedyV2 = "on cgroup v2, run in a systemd user session (`loginctl enable-linger`) or as a service with Delegate=yes"
	const remedyV1 = "on v1, run as root"
	c.note("limits", effect+problem.Error(), remedyV2+"; "+remedyV1)
}

// checkAgents starts each agent CLI that is installed, in a sandbox of the given level.
func (c checkup) checkAgents(ctx context.Context, level sandbox.Level) {
	var missing []string
	for i, adapter := range agent.Adapters() {
		path, err := adapter.Find()
		switch {
		case err == nil:
			c.checkAgentVersion(ctx, adapter, path, level)
			c.checkAgentSetup(adapter)
		case i < mainAgentCount:
			c.note(adapter.Binary, "not installed", adapter.Install)
		default:
			missing = append(missing, adapter.Binary)
		}
	}
	if missing != nil {
		c.note("agents", "not installed: "+strings.Join(missing, ", "), "")
	}
}

func (c checkup) checkAgentVersion(ctx context.Context, adapter *agent.Adapter, path string, level sandbox.Level) {
	version, err := c.app.Services.Agents.Version(ctx, adapter, level)
	if err != nil {
		c.note(adapter.Binary, fmt.Sprintf("%s does not start: %v", path, err), adapter.Install)
		return
	}
	found := version + " at " + path
	switch adapter.Tested {
	case "":
		c.note(adapter.Binary, found+"; nightherd is untested with this CLI", "")
	case version:
		c.ok(adapter.Binary, found)
	default:
		c.ok(adapter.Binary, found+"; nightherd is tested with "+adapter.Tested)
	}
}

// checkAgentSetup says which provider, login and model a step with no credential would use.
func (c checkup) checkAgentSetup(adapter *agent.Adapter) {
	setup, err := adapter.Setup()
	if err != nil {
		c.note(adapter.Binary, err.Error(), "")
		return
	}
	c.ok(adapter.Binary, "provider "+setup.Provider)
	if setup.Login == "" {
		c.note(adapter.Binary, "no login found", adapter.WaysIn())
	} else {
		c.ok(adapter.Binary, "login in "+setup.Login)
	}
	c.ok(adapter.Binary, "model "+setup.Model)
}
