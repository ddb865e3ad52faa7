package short

import (
	"slices"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/control"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// This file describes the keys of the short form. The compiler and the JSON Schema both go by it.

// The actions that hold other steps. A step's action is the key that says what it does.
const (
	groupAction    = "steps"
	repeatAction   = "repeat"
	attemptsAction = "attempts"
	eachAction     = "each"
	parallelAction = "parallel"
)

// action describes one kind of step, or of trigger.
type action struct {
	// key is the one that makes a step this action.
	key node.Param
	// title names a step that has no id and no name.
	title string
	// nodeType, if set, is the type whose parameters the step may have beside its own keys. The
	// value of key goes to its parameter main.
	nodeType, main string
	// keys are those that only this action has.
	keys []node.Param
	// reserved lists the node's parameters that only the compiler sets.
	reserved []string
}

func text(name, doc string) node.Param { return node.Param{Name: name, Kind: node.String, Doc: doc} }

func anything(name, doc string) node.Param { return node.Param{Name: name, Kind: node.Any, Doc: doc} }

func mapping(name, doc string) node.Param {
	return node.Param{Name: name, Kind: node.Map, Of: &node.Param{Kind: node.Any}, Doc: doc}
}

func count(name string, most float64, doc string) node.Param {
	return node.Param{Name: name, Kind: node.Integer, Min: 1, Max: most, Doc: doc}
}

func workflowKeys() []node.Param {
	return []node.Param{
		text("name", "Its name, for people."),
		text("id", "What other workflows, and a server, know it by."),
		text("description", "What it is for."),
		anything("on", "What starts it on a server: one trigger, or a list of them."),
		anything("inputs", "What it is given, by name."),
		workspaceKey(),
		anything("steps", "What it does, in order."),
		anything("on_failure", "Steps to run if one of those fails. The run still fails."),
		mapping("outputs", "The fields of its result. The default is the result of its last step."),
		anything("settings", "What holds for the whole workflow, such as its budget."),
	}
}

func workspaceKey() node.Param {
	return anything("workspace", "The repository to work in a private copy of, or the workspace node's parameters, or `false`.")
}

// commonKeys describes the keys that any step may have.
func commonKeys() []node.Param {
	return []node.Param{
		text("id", "The name by which later steps read its result, as `steps.ID`."),
		text("name", "What progress, errors and the web page call it."),
		anything("if", "JavaScript. The step is skipped unless this is true."),
		node.Flag("continue_on_error", "Go on if it fails."),
		anything("on_failure", "Steps to run if it fails. They can read `error`."),
	}
}

// nodeKeys describes the keys of any step that runs a node.
func nodeKeys() []node.Param {
	return []node.Param{
		credentialsKey(),
		{Name: "retries", Kind: node.Integer, Max: maxRetries, Default: value.Int(0), Doc: "How often to try again after a failure."},
		anything("runs_on", "A label, or a list of them, that its worker must have."),
		fromInputsKey(),
	}
}

func credentialsKey() node.Param {
	return mapping("credentials", "The names of the stored credentials that it uses, by their type.")
}

func fromInputsKey() node.Param {
	const doc = "Parameters that become inputs of the workflow, under their own names."
	return node.Param{Name: "from_inputs", Kind: node.List, Of: &node.Param{Kind: node.String}, Doc: doc}
}

// blockKeys describes the keys of any step that holds others.
func blockKeys() []node.Param {
	return []node.Param{anything("else", "Steps to run if `if` is false."), workspaceKey()}
}

// blocks describes the actions that hold other steps. A plain group comes last, since the others have its key too.
func blocks() []action {
	steps := anything(groupAction, "The steps, in order.")
	feedback := text("feedback", "What its agents are told in the next round, in place of what has failed.")
	return []action{
		{
			key: count(repeatAction, control.MaxRounds, "Runs its steps up to so many times."), title: "Repeat",
			keys: []node.Param{steps, anything("until", "JavaScript. The loop ends when it is true, and fails if it never is."), feedback},
		},
		{
			key: count(attemptsAction, control.MaxRounds, "Starts its steps again if one fails, for so many attempts."), title: "Attempts",
			keys: []node.Param{steps, feedback},
		},
		{
			key: anything(eachAction, "Runs its steps for each element of a list."), title: "Each",
			keys: []node.Param{
				steps,
				text("as", "The name by which they read the element. The default is `item`."),
				count("concurrency", maxConcurrency, "How many elements to work on at once."),
			},
		},
		{key: anything(parallelAction, "Steps to run at the same time."), title: "Parallel"},
		{key: steps, title: "Steps"},
	}
}

// actions describes the steps that do something themselves.
func actions() []action {
	cli := anything("cli", "The agent, such as `claude` or `codex`. The copies of a workspace take those of a list in turn.")
	ofAgent := []string{"agent", "workspace", "follow_up"}
	return []action{
		{
			key: text("run", "Runs a shell line in the workspace."), title: "Run",
			nodeType: "run", main: "command", reserved: []string{"workspace", "raise_on_error"},
		},
		{
			key: text("agent", "Gives a coding agent this prompt."), title: "Agent",
			nodeType: "agent", main: "prompt", reserved: ofAgent,
			keys: []node.Param{
				cli,
				anything("returns", "The fields of its answer, which later steps find in `structured`."),
				text("conversation", "A key. Runs with the same key continue one conversation."),
				{Name: "brief", Kind: node.Boolean, Default: true, Doc: "In a loop with a check: tell it the check and the rules."},
			},
		},
		{
			key: anything("verify", "Judges the change by this check. With `true`, by the project's own."), title: "Verify",
			nodeType: "verify", main: "command", reserved: []string{"workspace", "baseline", "attempts", "review", "history"},
		},
		{
			key: text("review", "Has a second agent read the verified change, which is for this task."), title: "Review",
			nodeType: "agent", main: "prompt", reserved: append([]string{"output_schema", "read_only"}, ofAgent...), keys: []node.Param{cli},
		},
		{key: node.Flag("best", "Keeps the best of the verified copies of the workspace."), title: "Best"},
		{
			key: text("approve", "Asks a person this question, and waits."), title: "Approve",
			nodeType: "approval", main: "message", reserved: []string{"askForEach"},
		},
		{
			key: text("publish", "Commits the verified change to a new branch, with this title."), title: "Publish",
			nodeType: "publish", main: "title", reserved: []string{"workspace"},
		},
		{key: mapping("set", "Computes these fields."), title: "Set"},
		{key: text("script", "Runs this JavaScript, which returns an object."), title: "Script"},
		{
			key: text("workflow", "Runs the workflow in this file."), title: "Workflow",
			keys: []node.Param{mapping("inputs", "Its inputs.")},
		},
		{
			key: text("uses", "Runs a node of this type."), title: "Uses",
			keys: append(usesKeys(), anything("items", "A list of objects that the node gets as its items, all at once.")),
		},
		{key: text("fail", "Fails with this message."), title: "Fail"},
		{key: text("stop", "Ends the run as a success, or within `each` this element. The text says why."), title: "Stop"},
	}
}

func usesKeys() []node.Param {
	return []node.Param{
		mapping("with", "The node's parameters."),
		{Name: "version", Kind: node.Number, Doc: "The version of its type. The default is the newest."},
	}
}

// triggerActions describes what can start a workflow.
func triggerActions() []action {
	return []action{
		{
			key: anything("schedule", "A cron line, or a list of them."), title: "Schedule",
			nodeType: "scheduleTrigger", main: "rule",
		},
		{key: text("webhook", "A request to this path, below `/webhook/`."), title: "Webhook", nodeType: "webhook", main: "path"},
		{
			key: text("forge", "This event from GitHub, Gitea, Forgejo or GitLab."), title: "Forge",
			nodeType: "forgeTrigger", main: "event",
		},
		{key: anything("github", "These events from GitHub."), title: "GitHub", nodeType: "githubTrigger", main: "events"},
		{key: anything("slack", "These events from Slack."), title: "Slack", nodeType: "slackTrigger", main: "trigger"},
		{key: text("uses", "A trigger node of this type."), title: "Trigger", keys: usesKeys()},
	}
}

// triggerKeys describes the keys that any trigger may have.
func triggerKeys() []node.Param {
	return []node.Param{
		text("name", "What `--trigger` and the web page call it."),
		anything("if", "JavaScript, which can read `event`. Unless it is true, the run ends at once."),
		mapping("inputs", "The workflow's inputs for a run that starts here. They can read `event`."),
		anything("steps", "Steps to run in place of the workflow's."),
		credentialsKey(),
	}
}

// ownKeys returns the keys of a step with this action, apart from the parameters of its node.
func (a action) ownKeys(shared ...[]node.Param) []node.Param {
	return slices.Concat([]node.Param{a.key}, a.keys, slices.Concat(shared...))
}

// stepKeys returns all the keys that a step with this action may have.
func (a action) stepKeys(types node.Types) []node.Param {
	switch {
	case slices.Contains(keysOf(blocks()), a.key.Name):
		return a.ownKeys(commonKeys(), blockKeys())
	case a.nodeType != "" || a.key.Name == "uses":
		return a.ownKeys(commonKeys(), nodeKeys(), a.parameters(types))
	}
	return a.ownKeys(commonKeys())
}

// parameters returns those of the action's node that a step may have.
func (a action) parameters(types node.Types) []node.Param {
	t := types.Find(a.nodeType)
	if t == nil {
		return nil
	}
	trust := node.Flag(node.TrustInput, "Lets [untrusted data](untrusted-data.md) be a command or a path in this step.")
	return slices.DeleteFunc(append(slices.Clone(t.Params), trust), func(p node.Param) bool {
		return p.Name == a.main || slices.Contains(a.reserved, p.Name) || p.Ignored || !p.In(t.Version(0))
	})
}

func keysOf(list []action) []string {
	keys := make([]string, len(list))
	for i, a := range list {
		keys[i] = a.key.Name
	}
	return keys
}
