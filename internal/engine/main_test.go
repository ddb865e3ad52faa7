package engine_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/expr/js"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/core"
	"github.com/nightherd-dev/nightherd/internal/nodes/flow"
	"github.com/nightherd-dev/nightherd/internal/nodes/trigger"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow/document"
)

// rig runs workflows with a journal that keeps its records as JSON, as the real one does. Besides
// some of n8n's node types, it has these, which give their parameter "text" as the field "text":
//
//   - fetch stands for a request, whose reply is untrusted.
//   - shell stands for a command, which must not be untrusted.
//   - prompt stands for an agent, whose text leaves for a model.
//   - gate pauses until open is set.
type rig struct {
	t    *testing.T
	open bool
	// files has the sub-workflows, by their paths.
	files map[string]string
	// credentials are stored ones, whose secrets the execution's redactor knows.
	credentials credential.Set

	// ran lists the steps of those types, each as "name:text".
	ran []string
	// records has the finished steps exactly, and shown has them as people see them.
	records, shown []string
	restored       map[string]*engine.Step
}

func (r *rig) nodeType(name string, permissions node.Permissions) *node.Type {
	return &node.Type{
		Name:        "test." + name,
		Effects:     true,
		Flow:        node.Makes,
		Params:      []node.Param{{Name: "text", Kind: node.String}},
		Permissions: func(node.Args) node.Permissions { return permissions },
		Run: func(ctx context.Context, call *node.Call) (node.Outputs, error) {
			return call.Map(ctx, func(_ int, args node.Args) ([]value.Item, error) {
				if name == "gate" && !r.open {
					return nil, &node.Pause{Detail: "waiting"}
				}
				r.ran = append(r.ran, call.Node.Name+":"+args.String("text"))
				return []value.Item{{JSON: value.NewObject("text", args.String("text"))}}, nil
			})
		},
	}
}

func (r *rig) load(text string) *engine.Plan {
	r.t.Helper()
	content, err := document.ReadJSON(strings.NewReader(text))
	if err != nil {
		r.t.Fatal(err)
	}
	plan, problems := engine.Load(content, node.Types{
		core.ManualTrigger(), core.NoOp(), flow.Merge(), flow.ExecuteWorkflow(), trigger.ErrorTrigger(),
		r.nodeType("fetch", node.Permissions{Source: "the reply to"}),
		r.nodeType("shell", node.Permissions{Guards: map[string]node.Guard{"text": {As: "a command"}}}),
		r.nodeType("prompt", node.Permissions{Outbound: []string{"text"}}),
		r.nodeType("gate", node.Permissions{}),
	})
	if problems.Fatal() {
		r.t.Fatal(problems)
	}
	return plan
}

func (r *rig) Open(_ *engine.Plan, ref node.WorkflowRef) (*engine.Plan, error) {
	return r.load(r.files[ref.Path]), nil
}

// run runs one segment. Calling it again resumes the execution.
func (r *rig) run(text string) engine.Result {
	r.t.Helper()
	redactor := &secret.Redactor{}
	for _, c := range r.credentials {
		c.AddTo(redactor)
	}
	r.restore()
	return r.load(text).Run(r.t.Context(), engine.Options{
		Journal:     r,
		Workflows:   r,
		Credentials: r.credentials,
		Redactor:    redactor,
		Expressions: js.Limits{Time: time.Minute, Memory: 64 << 20},
		Observe:     func(node.Event) {},
	})
}

func (r *rig) restore() {
	r.t.Helper()
	r.restored = map[string]*engine.Step{}
	for _, line := range r.records {
		record, err := value.AsObject(line)
		if err != nil {
			r.t.Fatal(err)
		}
		step, err := engine.Restore(record, r.restored)
		if err != nil {
			r.t.Fatal(err)
		}
		step.Secrets = value.Each(record.Get("secrets"), value.Text)
		r.restored[step.Key] = step
	}
}

func (r *rig) Recorded(key string) *engine.Step { return r.restored[key] }

func (r *rig) StepStarted(context.Context, *engine.Step) (node.Checkpoint, error) {
	return node.NoCheckpoint{}, nil
}

func (r *rig) StepFinished(_ context.Context, step *engine.Step) error {
	exact := step.Record(nil)
	exact.Set("secrets", value.Strings(step.Redactor.Find(exact)))
	r.records = append(r.records, value.JSON(exact))
	r.shown = append(r.shown, value.JSON(step.Record(step.Redactor)))
	return nil
}

func (r *rig) wantRan(want ...string) {
	r.t.Helper()
	if !slices.Equal(r.ran, want) {
		r.t.Errorf("these steps ran: %q, want %q", r.ran, want)
	}
}

// step returns a node of one of the rig's types. Further members follow as JSON.
func step(name, typ, text string, members ...string) string {
	written := fmt.Sprintf(`"name": %q, "type": %q, "parameters": {"text": %q}`, name, typ, text)
	return "{" + strings.Join(append(members, written), ", ") + "}"
}

const start = `{"name": "Start", "type": "manualTrigger"}`

// callSub returns a node that runs the workflow "sub".
func callSub(onError string) string {
	return `{"name": "Sub", "type": "executeWorkflow", "onError": "` + onError + `",
		"parameters": {"source": "localFile", "workflowPath": "sub"}}`
}

// chain returns a workflow in which each node follows the one before.
func chain(nodes ...string) string { return "[" + strings.Join(nodes, ", ") + "]" }

// graph returns a workflow with the given order of execution and connections.
func graph(order, connections string, nodes ...string) string {
	return fmt.Sprintf(`{"nodes": %s, "connections": {%s}, "settings": {"executionOrder": %q}}`, chain(nodes...), connections, order)
}
