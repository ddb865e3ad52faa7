package followup

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/service"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// OnPullRequest returns the input that does a task on the branch of a pull request as origin has it, and pushes to that.
func (e *Earlier) OnPullRequest(agents *agent.Runner, task, branch, base string) shipped.FixInput {
	in := e.withConversation(agents)
	in.FollowUp = shipped.FollowUp{SameBranch: true, Base: base, AtOrigin: true}
	in.From = "refs/heads/" + branch
	in.Uncommitted = false
	in.Issue = ""
	in.BestOf = 1
	// If the pull request were closed meanwhile, this would open another.
	in.PullRequest = false
	in.Task = task
	if in.SessionID == "" {
		in.Task += lostOnBranch
	}
	return in
}

// ReadOpener is [Read] for an execution of any workflow, which has opened a pull request from a workspace. Of
// another workflow than fix, it takes those parameters of the steps in that workspace that fix has too.
func ReadOpener(ctx context.Context, executions *service.Service, types node.Types, id, workspaceID string) (*Earlier, error) {
	report, err := executions.Report(ctx, id)
	if err != nil {
		return nil, err
	}
	if report.Workflow == shipped.Fix {
		return Read(ctx, executions, id)
	}
	document, err := executions.Document(ctx, report.Execution)
	if err != nil {
		return nil, err
	}
	// Only its nodes are needed, so its problems do not matter.
	plan, _ := engine.Load(document, types)
	o := opener{input: &value.Object{}, settings: shipped.ReadSettings(document)}
	for _, n := range plan.Workflow().Nodes {
		if item := lastItemIn(report, n.Name, workspaceID); item.Object != nil {
			o.add(n, item)
		}
	}
	if !o.input.Has("repository") {
		return nil, fmt.Errorf("execution %s (%s) %w", id, report.Workflow, ErrNoFix)
	}
	maps.DeleteFunc(o.settings.Credentials, func(typ, _ string) bool {
		return !slices.Contains(slices.Concat(credential.ModelTypes(), credential.ForgeTypes()), typ)
	})
	input, err := shipped.ReadFixInput(o.input)
	return &Earlier{ID: id, Input: input, Settings: o.settings, SessionID: o.sessionID}, err
}

// lastItemIn returns the last item that a node has given for a workspace. If there is none, its Object is nil.
func lastItemIn(report execution.Report, name, workspaceID string) node.Args {
	var last node.Args
	nodes, _ := report.Nodes.Value.(*value.Object)
	for _, run := range (node.Args{Object: nodes}).List(name) {
		outputs, _ := run.([]any)
		for _, output := range outputs {
			items, _ := output.([]any)
			for _, item := range items {
				if fields, _ := item.(*value.Object); fields.Get("workspace") == workspaceID {
					last = node.Args{Object: fields}
				}
			}
		}
	}
	return last
}

// opener collects, from the steps of another workflow, the input of fix that does the same.
type opener struct {
	input     *value.Object
	settings  shipped.Settings
	sessionID string
}

func (o *opener) add(n *workflow.Node, item node.Args) {
	typ := n.Type[strings.LastIndexByte(n.Type, '.')+1:]
	isAgent := typ == "agent" || agent.Named(typ) != nil
	switch {
	case typ == "workspace":
		base := item.Nested("base")
		repository := base.String("repository")
		if !workspace.IsURL(repository) {
			repository = filepath.Join(repository, base.String("folder"))
		}
		o.input.Set("repository", repository)
		o.take(n, "include programs allow_packages project")
	case typ == "verify":
		o.input.Set("verify", item.String("check"))
		o.take(n, "protect allow_test_edits allow_edits_to allow_failing require_proof junit")
	case isAgent && n.Parameters.Get("read_only") != true:
		if adapter := cmp.Or(agent.Named(item.String("agent")), agent.Named(typ)); adapter != nil {
			o.input.Set("agents", value.Strings([]string{adapter.Binary}))
		}
		o.sessionID = item.String("session_id")
		o.take(n, "model effort")
	case typ == "publish":
		o.take(n, "")
	}
}

// take copies a node's credentials, and those of the named parameters that need no expression.
func (o *opener) take(n *workflow.Node, names string) {
	maps.Copy(o.settings.Credentials, n.Credentials)
	for name := range strings.FieldsSeq(names) {
		if n.Parameters.Has(name) && !strings.Contains(value.JSON(n.Parameters.Get(name)), "{{") {
			o.input.Set(name, n.Parameters.Get(name))
		}
	}
}
