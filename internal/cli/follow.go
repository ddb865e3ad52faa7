package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/follow"
	"github.com/nightherd-dev/nightherd/internal/execution/service"
	"github.com/nightherd-dev/nightherd/internal/forge"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

const (
	defaultInterval = time.Minute
	maxRounds       = 1000
)

// followFlags has those of fix that say how the work is done, besides its own.
type followFlags struct {
	fixFlags
	once   bool
	rounds int
	every  time.Duration
}

func followCommand() *cobra.Command {
	var f followFlags
	cmd := &cobra.Command{
		Use:   "follow PR_URL",
		Short: "Keep a pull request green: answer its reviews, repair its CI and resolve its conflicts",
		Long: `Poll a pull request on GitHub, Gitea, Forgejo or GitLab until it is merged or closed.

A comment by somebody with write access, a failure in CI that the change has caused, and a
conflict with the base each go to the agent, in a round. What passes the check is pushed as a new
commit. No push is ever forced, and the pull request is never merged.

For a pull request that nightherd has opened here, the check, the agent, the credentials and the
conversation are the same as then. A flag that you give takes the place of the earlier one, and is
remembered. --budget is for all the rounds together.`,
		Example: `  nightherd follow https://git.example.com/team/shop/pulls/8
  nightherd follow https://github.com/example/shop/pull/8 --once --budget 5`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			status, err := followPullRequest(cmd, args[0], f)
			if err != nil {
				return err
			}
			if f.output == "json" {
				return printStruct(status)
			}
			printLines(status.String())
			return nil
		},
	}
	f.addTo(cmd)
	return cmd
}

func (f *followFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.once, "once", false, "do what the pull request needs now, and exit")
	flags.DurationVar(&f.every, "every", defaultInterval, "the `TIME` between two looks")
	flags.IntVar(&f.rounds, "rounds", 0, fmt.Sprintf("how many rounds the pull request may have (default %d)", follow.DefaultRounds))
	flags.IntVar(&f.attempts, "attempts", 3, "how many turns the agent gets in a round")
	flags.StringVar(&f.reviewer, "review", "", "have a second `AGENT` read each change, and send its objections back to the author")
	f.checkFlags.addTo(cmd)
	f.agentFlags.addTo(cmd)
	f.addWithoutDetach(cmd)
}

func (f followFlags) checkUsage(cmd *cobra.Command) error {
	switch {
	case cmd.Flags().Changed("rounds") && (f.rounds < 1 || f.rounds > maxRounds):
		return fmt.Errorf("--rounds is from 1 to %d", maxRounds)
	case f.every < time.Second || f.every > 24*time.Hour:
		return errors.New("--every is from 1s to 24h")
	case len(f.agents) > 1:
		return errors.New("a pull request has one conversation, so give one --agent")
	}
	return nil
}

// checkFollow finds bad usage of fix's --follow.
func (f fixFlags) checkFollow() error {
	switch {
	case !f.follow:
		return nil
	case !f.pr:
		return errors.New("--follow needs a pull request; give --pr too")
	case f.night.isNight():
		return errors.New("--follow is for one task; run `nightherd follow` for each pull request of a list")
	case f.detach:
		return errors.New("--follow stays in this process, so it does not go with --detach; run `nightherd follow --once` from a timer")
	}
	return nil
}

// followAfterFix follows the pull request that fix has just opened, as `nightherd follow URL` would.
func followAfterFix(ctx context.Context, outcome execution.Outcome) error {
	result, err := shipped.ReadFixResult(outcome.Items[0].JSON)
	if err != nil {
		return err
	}
	url := result.PullRequest.URL
	printNote("Following it. If this is stopped, go on with: nightherd follow " + url)
	var f followFlags
	cmd := &cobra.Command{}
	cmd.SetContext(ctx)
	f.addTo(cmd)
	status, err := followPullRequest(cmd, url, f)
	if err == nil {
		printNote(status.String())
	}
	return err
}

func followPullRequest(cmd *cobra.Command, url string, f followFlags) (follow.Status, error) {
	link, err := forge.ParsePullRequestURL(url)
	if err = errors.Join(err, f.checkUsage(cmd)); err != nil {
		return follow.Status{}, badInput(err)
	}
	run, err := newShippedRun(cmd, shipped.Fix, f.shippedFlags)
	if err != nil {
		return follow.Status{}, err
	}
	defer run.app.Close()
	rt, err := run.app.OpenRuntime()
	if err != nil {
		return follow.Status{}, err
	}
	ctx, stop := cancelOnSignal(cmd.Context())
	defer stop()
	follower, err := followService(rt, foregroundOptions{wait: f.wait || !f.once, quiet: true}).Open(ctx, link)
	if err != nil {
		return follow.Status{}, err
	}
	defer follower.Close()
	plan, err := f.plan(cmd, run, follower, link)
	if err != nil {
		return follow.Status{}, err
	}
	if _, err := run.connector().Server(ctx, link.Repository); err != nil {
		return follow.Status{}, badInput(err)
	}
	if err := follower.Start(ctx, run.connector(), plan); err != nil {
		return follow.Status{}, followError(ctx, url, fmt.Errorf("%s: %w", url, err))
	}
	var status follow.Status
	if f.once {
		status, err = follower.Look(ctx)
	} else {
		status, err = follower.Watch(ctx, f.every)
	}
	return status, followError(ctx, url, err)
}

func followService(rt *app.Runtime, options foregroundOptions) *follow.Service {
	return &follow.Service{
		Executions: rt.Executions,
		Store:      rt.Store,
		Budget:     rt.Budget,
		Dir:        rt.Dir,
		Loader:     rt.Loader,
		Sandbox:    rt.Services.Sandbox,
		Agents:     rt.Services.Agents,
		Redactor:   rt.Redactor,
		Log:        printNote,
		Show: func(ctx context.Context, run func(context.Context, service.Options) (execution.Outcome, error)) (execution.Outcome, error) {
			waitForPruning := pruneInBackground(ctx, rt.Executions)
			defer waitForPruning()
			return inForeground(ctx, rt.Executions, options, run)
		},
	}
}

// plan returns how the rounds are run: as the earlier work was, except for the flags that were given.
func (f followFlags) plan(cmd *cobra.Command, run *shippedRun, follower *follow.Follower, link forge.Link) (follow.Plan, error) {
	earlier := follower.Earlier()
	if earlier == nil {
		printNote("This pull request is not on record here, so a new conversation starts, with the flags that you have given.")
	} else {
		inheritFlags(cmd, &f.fixFlags, earlier)
	}
	isOnRecord := earlier != nil && !cmd.Flags().Changed("repo")
	repository, err := chooseRepository(cmd, f.repository, isOnRecord, link)
	if err != nil {
		return follow.Plan{}, badInput(err)
	}
	run.repository = repository
	input, err := f.input("Each round has its own task.")
	if err != nil {
		return follow.Plan{}, badInput(err)
	}
	if input.CommonInput, err = run.useAgents(cmd, f.agentFlags); err != nil {
		return follow.Plan{}, badInput(err)
	}
	if earlier != nil {
		given := input
		input = earlier.Input
		if err := overrideInput(&input, given); err != nil {
			return follow.Plan{}, err
		}
	}
	input.Task = ""
	return follow.Plan{Input: input, Settings: run.settings, MaxRounds: f.rounds}, run.requireLogins(cmd.Context(), input.Item())
}

// chooseRepository returns the absolute path of a clone to work in. Without one, it returns the repository's URL.
func chooseRepository(cmd *cobra.Command, repository string, isOnRecord bool, link forge.Link) (string, error) {
	if workspace.IsURL(repository) && isOnRecord {
		return repository, nil
	}
	url := repository
	if !workspace.IsURL(repository) {
		dir, err := isolation.HostPath(repository)
		if err != nil {
			return "", err
		}
		// The repository may have been renamed since.
		if _, err := os.Stat(dir); err == nil && isOnRecord {
			return dir, nil
		}
		repository = dir
		url, _ = workspace.RemoteURL(cmd.Context(), dir, "origin") // Without one, it is no clone of that repository.
	}
	if isRemoteOf(url, link.Repository, cmd.Flags().Changed("repo")) {
		return repository, nil
	}
	if cmd.Flags().Changed("repo") {
		return "", fmt.Errorf("--repo: that is no clone of %s", link.Repository)
	}
	printNote(repository + " is no clone of the repository, so each round fetches it, and has none of your installed dependencies.")
	return link.Repository.String() + ".git", nil
}

// isRemoteOf reports whether git reaches a repository at a URL. One for ssh lacks the server's own path. It may also
// have another host, but only the user can say that the two belong together.
func isRemoteOf(url string, repository forge.Address, isChosen bool) bool {
	remote, err := forge.ParseRepository(url)
	if err != nil {
		return false
	}
	if remote.Scheme != "ssh" {
		return remote.Host == repository.Host && strings.EqualFold(remote.Path, repository.Path)
	}
	host, _, _ := strings.Cut(repository.Host, ":")
	if isChosen {
		return strings.HasSuffix(strings.ToLower("/"+repository.Path), strings.ToLower("/"+remote.Path))
	}
	return remote.Host == host && strings.EqualFold(remote.Path, repository.Path)
}

// followError gives an error its exit code.
func followError(ctx context.Context, url string, err error) error {
	if err != nil && ctx.Err() != nil {
		return &exitError{code: exitCancelled, err: errors.New("stopped; to go on: nightherd follow " + url)}
	}
	round, isOfRound := errors.AsType[*follow.RoundError](err)
	if !isOfRound {
		return err
	}
	err = fmt.Errorf("%w\nTo go on, run this command again.", err) //nolint:staticcheck // It ends in a sentence for the user.
	if round.Execution.Status == execution.Waiting {
		return &exitError{code: exitWaiting, err: err}
	}
	return err
}
