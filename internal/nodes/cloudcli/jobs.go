package cloudcli

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// jobOperations describes Agent jobs, which is CloudCLI's name for tasks that run in one HTTP request.
func jobOperations() []operation {
	const tokenDoc = "For cloning, a branch and a pull request, unless the server has one stored. The push uses the server's own git login."
	return []operation{{
		name:    "run",
		summary: "Has an agent do one task, and waits for the end.",
		doc: "The agent runs with permissions bypassed, and nothing can stop it. It needs the credential's `apiKey`. " +
			"It gives the fields of `conversation send`, where `sessionId` is the provider's own, and these. " +
			"See [Agent jobs](cloudcli.md#agent-jobs).",
		route:      "POST /api/agent",
		slow:       true,
		setsStatus: true,
		params: slices.Concat([]param{
			text("message", "The task.").required().guarded(asPrompt),
			serverPath("projectPath", "The folder to work in, or with `githubUrl` to clone into."),
			text("githubUrl", "A repository at `https://github.com/`. With no `projectPath` it is cloned to a temporary folder.").
				guarded(asPrompt),
			provider(),
			text("model", "The model. A later job of the session needs it again.").mayBeEmpty(),
			text("effort", "How hard the model thinks. A later job of the session needs it again.").mayBeEmpty(),
			text("sessionId", "The `sessionId` of an earlier job, to continue it.").mayBeEmpty(),
			boolean("cleanup", "Delete a temporary clone afterwards, with whatever was not pushed.").withDefault(true),
			text("githubToken", tokenDoc).mayBeEmpty(),
			boolean("createBranch", "Afterwards, create a branch and push it. Only what the agent has committed is on it."),
			text("branchName", "Its name, which implies `createBranch`. The default is made from the task.").mayBeEmpty(),
			boolean("createPullRequest", "Also open a pull request against `main`. It implies `createBranch`.").sentAs("createPR"),
		}, runParams()),
		fields: []node.Field{
			{Name: "projectPath", Type: "string", Doc: "The folder that the agent worked in."},
			{Name: "branch", Type: "object or null", Doc: "Its `name` and `url`."},
			{Name: "pullRequest", Type: "object or null", Doc: "Its `number` and `url`."},
		},
		check: checkJob,
		lint:  lintJob,
		run:   runJob,
	}}
}

func checkJob(s *step) error {
	if !s.args.Has("projectPath") && !s.args.Has("githubUrl") {
		return errors.New("parameters.projectPath: a job needs it, or githubUrl")
	}
	return nil
}

func lintJob(args node.Args, warn func(field, message string)) {
	task := args.String("message")
	if !pushesBranch(args) || task == node.Unknown {
		return
	}
	if !strings.Contains(strings.ToLower(task), "commit") {
		warn("message", "CloudCLI pushes the branch without committing anything; tell the agent to commit its work")
	}
}

func pushesBranch(args node.Args) bool {
	return args.Bool("createBranch") || args.Bool("createPullRequest") || args.Has("branchName")
}

func runJob(ctx context.Context, s *step) ([]value.Item, error) {
	body := s.requestFields(inBody)
	if pushesBranch(s.args) {
		body.Set("createBranch", true) // Otherwise the server would open a pull request from a branch that does not exist.
	}
	outcome, err := s.client.Job(ctx, body, s.query(), s.watch())
	if outcome == nil {
		return nil, err
	}
	extra := value.NewObject("projectPath", outcome.ProjectPath, "branch", outcome.Branch, "pullRequest", outcome.PullRequest)
	return s.outcomeItems(outcome, extra, err)
}
