package short_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/expr/js"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes"
	"github.com/nightherd-dev/nightherd/internal/nodes/short"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
	"github.com/nightherd-dev/nightherd/internal/workflow/document"
)

// These tests compile workflows and run them on the real engine. The nodes that need a sandbox keep
// their descriptions, but their work is done here. e2e/short_test.go has the real ones.

var limits = js.Limits{Time: time.Minute, Memory: 64 << 20}

// world stands in for all that is outside the engine.
type world struct {
	// solvedBy is the number of the agent's turn with which the check begins to pass, or 0 for none.
	solvedBy int
	// decisions are given to the approvals in turn. An empty one approves, and any other rejects with that comment, or "-" with none.
	decisions []string
	// onRun, if set, is called while a run step is at work.
	onRun func(command string)

	mu sync.Mutex
	// log has a line for each piece of work, and agents the parameters of each turn.
	log    []string
	agents []node.Args
	// warnings has each warning, after the name of its step.
	warnings []string
}

func (w *world) note(line string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.log = append(w.log, line)
}

func (w *world) observe(event node.Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if event.Kind == node.Warning {
		w.warnings = append(w.warnings, event.Node+": "+event.Text)
	}
}

func (w *world) types() node.Types {
	types := nodes.All(nodes.Services{Code: limits})
	work := func(typ string, do func(args, input node.Args) (*value.Object, error)) {
		types.Find(typ).Run = func(ctx context.Context, call *node.Call) (node.Outputs, error) {
			return call.Work(ctx, len(call.Input), 1, func(i int, args node.Args) (node.Task, error) {
				return func(context.Context, string) (*value.Object, error) {
					return do(args, node.Args{Object: call.Input[i].JSON})
				}, nil
			})
		}
	}
	work("run", w.run)
	work("agent", w.agent)
	work("verify", w.verify)
	work("publish", func(args, input node.Args) (*value.Object, error) {
		w.note("publish " + value.Text(args.Parts("title").ReadableValue()))
		return with(input, "branch", "nightherd/x", "body", args.Parts("body").ReadableValue()), nil
	})
	types.Find("workspace").Run = func(ctx context.Context, call *node.Call) (node.Outputs, error) {
		return call.Map(ctx, func(_ int, args node.Args) (copies []value.Item, _ error) {
			w.note("workspace " + args.String("repository"))
			for i := range args.Int("copies") {
				copies = append(copies, value.Item{JSON: value.NewObject("workspace", "w-"+string(value.Int(i)), "copy", value.Int(i))})
			}
			return copies, nil
		})
	}
	return types
}

func with(item node.Args, fields ...any) *value.Object {
	o := item.Clone()
	o.Merge(value.NewObject(fields...))
	return o
}

// run prints its line, and fails if that has the word "false".
func (w *world) run(args, _ node.Args) (*value.Object, error) {
	command := value.Text(args.Parts("command").ReadableValue())
	if w.onRun != nil {
		w.onRun(command)
	}
	w.note(command)
	if !strings.Contains(command, "false") {
		return value.NewObject("passed", true, "exit_code", value.Int(0), "stdout", command), nil
	}
	item := value.NewObject("passed", false, "exit_code", value.Int(1), "reason", command+" has failed", "feedback", "mend "+command)
	if args.Bool("raise_on_error") {
		return nil, &node.Failure{Err: errors.New(command + " has failed"), Result: item}
	}
	return item, nil
}

func (w *world) agent(args, _ node.Args) (*value.Object, error) {
	w.note("agent")
	w.mu.Lock()
	defer w.mu.Unlock()
	w.agents = append(w.agents, args)
	turn := string(value.Int(len(w.agents)))
	answer := value.NewObject("output", "answer "+turn, "session_id", "s"+turn)
	return with(node.Args{Object: answer}, "agent", args.Get("agent"), "workspace", args.Get("workspace")), nil
}

func (w *world) verify(args, input node.Args) (*value.Object, error) {
	if args.Bool("baseline") {
		w.note("baseline")
		return with(input, "briefing", "BRIEFING", "rules", "RULES", "before", value.NewObject("passed", false)), nil
	}
	w.note("verify")
	if w.solvedBy > 0 && len(w.agents) >= w.solvedBy {
		change := value.NewObject("diff", "DIFF")
		return with(input, "passed", true, "verdict", "passed", "evidence", "EVIDENCE", "summary", "SUMMARY", "change", change), nil
	}
	var feedback any
	if args.Nested("history").Int("round") < args.Int("attempts") {
		feedback = "try again"
	}
	return with(input, "passed", false, "verdict", "failed", "reason", "the check failed", "feedback", feedback), nil
}

// journal answers approvals.
type journal struct {
	engine.Memory
	node.NoCheckpoint
	world *world
}

func (j *journal) StepStarted(context.Context, *engine.Step) (node.Checkpoint, error) { return j, nil }

func (j *journal) Ask(_ context.Context, _ string, q node.Question) (node.Decision, error) {
	j.world.note(strings.TrimSpace("ask " + q.Message + " " + strings.Join(strings.Fields(q.Details), " ")))
	comment := j.world.decisions[0]
	j.world.decisions = j.world.decisions[1:]
	return node.Decision{Approved: comment == "", Comment: strings.TrimPrefix(comment, "-"), By: "root"}, nil
}

// load compiles a workflow as the loader does, by way of the JSON that an execution stores.
func load(t *testing.T, text string, types node.Types) (*engine.Plan, workflow.Problems) {
	t.Helper()
	content, err := document.ParseYAML(strings.ReplaceAll(strings.TrimPrefix(text, "\n"), "\t", ""))
	if err != nil {
		t.Fatal(err)
	}
	graph, ofSteps := short.Compile(content, types)
	frozen, err := value.ParseStored(value.JSON(graph))
	if err != nil {
		t.Fatal(err)
	}
	plan, ofGraph := engine.Load(frozen, types)
	ofGraph = append(ofGraph, plan.CheckSyntax(t.Context(), limits)...)
	return plan, short.JoinProblems(ofSteps, plan.Workflow().Locate(ofGraph))
}

// outcome runs a workflow, and returns its items as JSON, or else its error.
func (w *world) outcome(t *testing.T, text, input string) string {
	t.Helper()
	plan, problems := load(t, text, w.types())
	if problems != nil {
		t.Fatal(problems)
	}
	content, err := value.Parse(input)
	if err != nil {
		t.Fatal(err)
	}
	_, occasion := plan.Start()
	items, err := occasion.Items(content)
	if err == nil {
		err = plan.CheckInput(items)
	}
	if err != nil {
		return err.Error()
	}
	o := options(&journal{world: w})
	o.Input = items
	o.Observe = w.observe
	result := plan.Run(t.Context(), o)
	if result.Status != engine.Success {
		return result.Error
	}
	return value.JSON(value.Bare(result.Items))
}

func options(j engine.Journal) engine.Options {
	return engine.Options{
		Journal:     j,
		Credentials: credential.Set{},
		Redactor:    &secret.Redactor{},
		Expressions: limits,
		Observe:     func(node.Event) {},
	}
}

func (w *world) wantLog(t *testing.T, want string) {
	t.Helper()
	if got := strings.Join(w.log, "; "); got != want {
		t.Errorf("the work was\n%s\nwant\n%s", got, want)
	}
}

func wantEqual(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
