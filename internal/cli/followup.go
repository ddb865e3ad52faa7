package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/execution/followup"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// continuation is what `fix --continue` goes on from.
type continuation struct {
	// earlier is nil for a branch whose execution is not known.
	earlier *followup.Earlier
	branch  string
}

// findContinuation looks up what --continue names, and has the flags that were not given say what they said then.
// It returns nil without that flag.
func findContinuation(cmd *cobra.Command, f *fixFlags) (*continuation, error) {
	if !cmd.Flags().Changed("continue") {
		return nil, nil
	}
	for _, flag := range []string{"from", "uncommitted", "issue"} {
		if cmd.Flags().Changed(flag) {
			return nil, badInput(fmt.Errorf("--continue starts where the earlier run has ended, so it does not go with --%s", flag))
		}
	}
	if f.bestOf > 1 || len(f.agents) > 1 {
		return nil, badInput(errors.New("--continue goes on with one conversation, so it takes one agent, and no --best-of"))
	}
	var c continuation
	err := withRuntime(cmd.Context(), func(rt *app.Runtime) error { return c.read(cmd.Context(), rt, f.repository, f.continues) })
	if err != nil {
		return nil, badInput(fmt.Errorf("--continue: %w", err))
	}
	if c.earlier != nil {
		inheritFlags(cmd, f, c.earlier)
	}
	return &c, nil
}

// read takes a branch of the repository that dir is in, or else the id of an execution.
func (c *continuation) read(ctx context.Context, rt *app.Runtime, dir, name string) error {
	if err := rt.Executions.Recover(ctx); err != nil {
		return err
	}
	if workspace.BranchTip(ctx, dir, name) != "" {
		return c.readBranch(ctx, rt, dir, name)
	}
	id, err := resolveID(ctx, rt.Executions, name)
	if err != nil {
		return err
	}
	c.earlier, err = followup.Read(ctx, rt.Executions, id)
	if errors.Is(err, store.ErrNotFound) {
		return fmt.Errorf("%q is neither a branch of this repository nor an execution; see `nightherd executions list`", name)
	}
	return err
}

func (c *continuation) readBranch(ctx context.Context, rt *app.Runtime, dir, branch string) error {
	id := workspace.BranchExecution(ctx, dir, branch)
	// Without this, a slip such as `--continue main` would commit to the user's own branch.
	if id == "" && !strings.HasPrefix(branch, "nightherd/") {
		return fmt.Errorf("nightherd has not made the branch %s; to start a new branch from it, give --from", branch)
	}
	c.branch = branch
	earlier, err := followup.Read(ctx, rt.Executions, id)
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, followup.ErrNoFix) {
		return nil
	}
	if err != nil {
		return err
	}
	earlier.Branch = branch // The user may have renamed it.
	c.earlier = earlier
	return nil
}

// inheritFlags fills in those flags that choose the repository and the agents. The others are left to [continuation.input].
func inheritFlags(cmd *cobra.Command, f *fixFlags, earlier *followup.Earlier) {
	in := earlier.Input
	if !cmd.Flags().Changed("repo") {
		f.repository = in.Repository
	}
	if !cmd.Flags().Changed("attempts") {
		f.attempts = cmp.Or(in.Attempts, f.attempts)
	}
	if !cmd.Flags().Changed("review") {
		f.reviewer = in.Reviewer
	}
	if len(f.agents) == 0 {
		f.agents = in.Agents
	}
	if slices.Equal(f.agents, in.Agents) {
		f.model = cmp.Or(f.model, in.Model)
		f.effort = cmp.Or(f.effort, in.Effort)
	}
	f.budget = cmp.Or(f.budget, earlier.Settings.BudgetUSD)

	// A name that is given now comes later, and so replaces the earlier one of its type.
	var inherited []string
	for typ, name := range earlier.Settings.Credentials {
		if !slices.Contains(credential.ModelTypes(), typ) || anyAgentTakes(append([]string{f.reviewer}, f.agents...), typ) {
			inherited = append(inherited, name)
		}
	}
	f.credentials = append(inherited, f.credentials...)
}

func anyAgentTakes(agents []string, credentialType string) bool {
	return slices.ContainsFunc(agents, func(name string) bool {
		adapter := agent.Named(name)
		return adapter != nil && slices.Contains(adapter.Credentials(""), credentialType)
	})
}

// input turns the input that the flags have given into that of the follow-up.
func (c *continuation) input(ctx context.Context, a *app.App, given shipped.FixInput) (shipped.FixInput, error) {
	if c.earlier == nil {
		printNote("The run that made " + c.branch + " is not on record here, so a new conversation starts, with the flags that you have given.")
		return (&followup.Earlier{Input: given, Branch: c.branch}).Next(ctx, a.Services.Agents, given.Task)
	}
	if err := overrideInput(&c.earlier.Input, given); err != nil {
		return given, err
	}
	next, err := c.earlier.Next(ctx, a.Services.Agents, given.Task)
	if err == nil && next.SessionID == "" {
		printNote("The earlier conversation is gone, or is another agent's, so a new one starts.")
	}
	return next, err
}

// overrideInput has the input that the flags have given take the place of the earlier one.
func overrideInput(earlier *shipped.FixInput, given shipped.FixInput) error {
	earlier.CommonInput = given.CommonInput
	earlier.Attempts = given.Attempts
	earlier.Reviewer = given.Reviewer
	// Nothing is pushed unless that is asked for again.
	earlier.PullRequest = given.PullRequest
	return overrideCheck(&earlier.CheckInput, given.CheckInput)
}

// overrideCheck has each flag that was given take the place of the earlier one.
func overrideCheck(earlier *shipped.CheckInput, given shipped.CheckInput) error {
	keys, err := value.AsObject(cmp.Or(string(earlier.Project), "{}"))
	if err != nil {
		return err
	}
	givenKeys, err := value.AsObject(string(given.Project))
	if err != nil {
		return err
	}
	keys.Merge(givenKeys)
	earlier.Project = []byte(value.JSON(keys))
	earlier.Verify = cmp.Or(given.Verify, earlier.Verify)
	if givenKeys.Has("allow_test_edits") {
		earlier.AllowTestEdits = given.AllowTestEdits
	}
	return nil
}
