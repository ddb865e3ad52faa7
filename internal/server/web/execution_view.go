package web

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes"
	"github.com/nightherd-dev/nightherd/internal/nodes/short"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// executionView is an execution with all that its own page, its steps' pages and its review need.
type executionView struct {
	execution.Execution
	Of workflowName
	// input has the execution's first items, and steps those that have finished.
	input []value.Item
	steps []*engine.Step
	// document and workflow are as they were when the execution began.
	document  any
	workflow  *workflow.Workflow
	approvals []execution.Approval
	// reportsSandbox is [Config.ReportsSandbox].
	reportsSandbox func(nodeType string) bool
}

// findExecution returns the execution that the request's path names. One that the caller cannot see is
// not found, just as if it did not exist.
func (s *Site) findExecution(r *request) (execution.Execution, error) {
	id, err := s.completeID(r, r.PathValue("id"))
	if err != nil {
		return execution.Execution{}, err
	}
	e, err := s.Executions.Get(r.Context(), id)
	if err != nil {
		return execution.Execution{}, err
	}
	if !r.caller.CanSee(e.Workflow) {
		return execution.Execution{}, fmt.Errorf("execution %q: %w", id, store.ErrNotFound)
	}
	return e, nil
}

// completeID lets a person type an id in the short form that the command line prints.
func (s *Site) completeID(r *request, given string) (string, error) {
	if len(given) != execution.ShortIDLength {
		return given, nil
	}
	found, err := s.Executions.List(r.Context(), execution.Filter{Namespace: r.caller.Namespace(), AbbreviatedID: given, Limit: 2})
	if err != nil || len(found) == 0 {
		return given, err
	}
	if len(found) > 1 {
		return "", fmt.Errorf("several executions have an id with %s, so %w", given, execution.ErrAmbiguous)
	}
	return found[0].ID, nil
}

// loadExecution is [Site.findExecution] that also reads the steps, the workflow and the approvals.
func (s *Site) loadExecution(r *request) (*executionView, error) {
	ctx := r.Context()
	e, err := s.findExecution(r)
	if err != nil {
		return nil, err
	}
	history, err := s.Executions.History(ctx, e.ID)
	if err != nil {
		return nil, err
	}
	document, err := s.Executions.Document(ctx, e)
	if err != nil {
		return nil, err
	}
	approvals, err := s.Executions.ApprovalsOf(ctx, e.ID)
	if err != nil {
		return nil, err
	}
	return &executionView{
		Execution: e,
		Of:        s.workflowOf(e),
		input:     history.Input,
		steps:     slices.DeleteFunc(history.Steps().Steps, (*engine.Step).Idle),
		document:  document,
		workflow:  s.parseForDisplay(document),
		approvals: approvals,

		reportsSandbox: s.ReportsSandbox,
	}, nil
}

// parseForDisplay returns as much of a workflow as can be read, with its secrets masked. It drops the
// problems, which the registry reports.
func (s *Site) parseForDisplay(document any) *workflow.Workflow {
	if short.Is(document) {
		document, _ = short.Compile(document, nodes.All(nodes.Services{}))
	}
	return workflow.Parse(s.Redactor.Value(document), &workflow.Problems{})
}

func executionLink(id string) string { return "/ui/executions/" + id }

// Link returns the path of the execution's page.
func (e *executionView) Link() string { return executionLink(e.ID) }

// IDStart returns the part of the id that its short form leaves out.
func (e *executionView) IDStart() string { return strings.TrimSuffix(e.ID, execution.ShortID(e.ID)) }

// fileLink returns the link to one of the execution's files, given its path below the execution's folder.
func (e *executionView) fileLink(name string) string {
	return e.Link() + "/file?name=" + url.QueryEscape(name)
}

// fileName takes the absolute path of a file on the machine that ran a step, and returns its path below
// the execution's folder. It returns "" for a file that lies elsewhere.
func (e *executionView) fileName(absolutePath string) string {
	_, name, _ := strings.Cut(absolutePath, "/"+e.ID+"/")
	return name
}

// shortType returns a node's type without its package, such as "webhook".
func shortType(n *workflow.Node) string { return n.Type[strings.LastIndexByte(n.Type, '.')+1:] }

// typeOfStep returns the short type of a step's node. It returns "" for a disabled node, which only passes
// its input on.
func (e *executionView) typeOfStep(step *engine.Step) string { return e.typeOfNode(step.Node) }

func (e *executionView) typeOfNode(name string) string {
	if n := e.findNode(name); n != nil && !n.Disabled {
		return shortType(n)
	}
	return ""
}

// findNode returns nil for a name that the workflow does not have.
func (e *executionView) findNode(name string) *workflow.Node {
	i := slices.IndexFunc(e.workflow.Nodes, func(n *workflow.Node) bool { return n.Name == name })
	if i < 0 {
		return nil
	}
	return e.workflow.Nodes[i]
}

// startsProcess reports whether a node type runs an agent, a command or a check.
func (e *executionView) startsProcess(nodeType string) bool {
	return nodeType != "" && e.reportsSandbox(nodeType)
}

// latestItems returns the items that have a field, from the latest step of a node type that gave any.
// Going by the node's type keeps an item from elsewhere, such as a webhook's body, from passing for a verdict.
func (e *executionView) latestItems(nodeType, field string) []node.Args {
	for _, step := range slices.Backward(e.steps) {
		if e.typeOfStep(step) != nodeType {
			continue
		}
		var items []node.Args
		for _, item := range step.Items() {
			if fields := (node.Args{Object: item.JSON}); fields.Has(field) {
				items = append(items, fields)
			}
		}
		if len(items) > 0 {
			return items
		}
	}
	return nil
}

// publication is where a publish node has put a change.
type publication struct{ Branch, PullRequestURL string }

// Publications returns those of the latest publish step.
func (e *executionView) Publications() []publication {
	var list []publication
	for _, item := range e.latestItems("publish", "branch") {
		pullRequest := cmp.Or(item.Nested("pull_request").String("url"), e.PullRequest)
		list = append(list, publication{Branch: item.String("branch"), PullRequestURL: pullRequest})
	}
	return list
}

// question is an approval, with what a page needs to know to offer the right buttons.
type question struct {
	execution.Approval
	// Open means that it can be decided now.
	Open bool
	// CanSendBack means that a rejection can lead back to the same question, and so to another attempt.
	CanSendBack bool
}

// Questions returns all of the execution's approvals, oldest first.
func (e *executionView) Questions() []question {
	canGoOn := !e.Status.Ended() && e.Status != execution.Interrupted
	var questions []question
	for _, approval := range e.approvals {
		questions = append(questions, question{
			Approval:    approval,
			Open:        approval.Decision == nil && canGoOn,
			CanSendBack: e.rejectionLoopsBack(approval.Node),
		})
	}
	return questions
}

// OpenQuestions returns the approvals that can be decided now.
func (e *executionView) OpenQuestions() []question {
	return slices.DeleteFunc(e.Questions(), func(q question) bool { return !q.Open })
}

// rejectionLoopsBack reports whether a node is an approval whose output for a rejection leads back to it.
func (e *executionView) rejectionLoopsBack(nodeName string) bool {
	const rejectedOutput = 1
	for _, n := range e.workflow.Nodes {
		if n.Name == nodeName && shortType(n) == "approval" && len(n.Wires) > rejectedOutput {
			return leadsTo(n.Wires[rejectedOutput], n, map[*workflow.Node]bool{})
		}
	}
	return false
}

// leadsTo reports whether the goal can be reached by following wires.
func leadsTo(wires []workflow.Wire, goal *workflow.Node, visited map[*workflow.Node]bool) bool {
	for _, wire := range wires {
		if wire.To == goal {
			return true
		}
		if visited[wire.To] {
			continue
		}
		visited[wire.To] = true
		if leadsTo(slices.Concat(wire.To.Wires...), goal, visited) {
			return true
		}
	}
	return false
}
