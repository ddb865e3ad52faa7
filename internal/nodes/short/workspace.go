package short

import (
	"encoding/json"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// space is a workspace. It is made just before the first step that needs it.
type space struct {
	// declaration has the workspace node's parameters, and owner the steps that work in it.
	declaration, owner *step
	isMade             bool
	// change is the latest word on its change: an agent's turn, a verdict or a publication.
	change *workflow.Variable
	// checked is the verify step whose check is run beforehand, or nil. before is the item of that run.
	checked *step
	before  *workflow.Variable

	// check is the latest verify step that has been added, and lastVerdict that step's earlier result.
	check       *graphNode
	lastVerdict *workflow.Variable
	// best is the node of the latest best step, or nil.
	best *graphNode
}

func workspaceAction() action { return action{nodeType: "workspace"} }

// workspaceStep returns the key "workspace" of a step as a step of its own, or nil if it has none or says false.
func workspaceStep(s *step) *step {
	written := s.fields.Get("workspace")
	if truth, err := value.AsBool(written); written == nil || err == nil && !truth || !s.isBlock() {
		return nil
	}
	fields, isObject := written.(*value.Object)
	if !isObject {
		fields = value.NewObject("repository", written)
	}
	if written == true {
		fields = &value.Object{}
	}
	return &step{name: "Workspace", spec: workspaceAction(), fields: fields, line: s.key("workspace").Line, result: &workflow.Variable{}}
}

// enterWorkspace returns the scope of the steps within s, which may have a workspace of their own.
func (c *compiler) enterWorkspace(sc scope, s *step) scope {
	if !s.fields.Has("workspace") {
		return sc
	}
	return c.newWorkspace(sc, s, s)
}

// newWorkspace returns the scope of the steps of owner, with the workspace that s declares. The default is the current repository.
func (c *compiler) newWorkspace(sc scope, s, owner *step) scope {
	declaration := workspaceStep(s)
	if s.fields.Get("workspace") == nil {
		declaration = workspaceStep(&step{action: groupAction, fields: value.NewObject("workspace", true)})
	}
	sc = sc.with("workspace", &workflow.Variable{}).with("baseline", &workflow.Variable{Field: "before"})
	sc.space = nil
	if declaration == nil {
		return sc
	}
	c.refuseUnknownKeys(declaration, names(slices.Concat(declaration.spec.parameters(c.types), nodeKeys())))
	sc.space = &space{
		declaration: declaration,
		owner:       owner,
		change:      &workflow.Variable{Otherwise: json.RawMessage("{}")},
		before:      &workflow.Variable{},
	}
	return sc
}

// needsWorkspace reports whether s, or a step within it that has none of its own, needs a workspace.
func (s *step) needsWorkspace() bool {
	return s.find(func(s *step) bool {
		worksInOne := slices.Contains([]string{"run", "agent", "verify", "review", "best", "publish"}, s.action)
		return worksInOne || s.reads("workspace", "baseline")
	}) != nil
}

// needsWorkspaceAround reports whether s needs the workspace of the steps around it.
func (s *step) needsWorkspaceAround() bool {
	if !s.fields.Has("workspace") || !s.isBlock() {
		return s.needsWorkspace()
	}
	outside := &step{fields: &value.Object{}, steps: s.otherwise}
	for _, key := range []string{"if", eachAction} {
		outside.fields.Set(key, s.fields.Get(key))
	}
	if s.action != eachAction {
		outside.onFailure = s.onFailure
	}
	return outside.needsWorkspace()
}

// ensureWorkspace adds the workspace node before a step, unless it is there.
func (c *compiler) ensureWorkspace(sc scope, next *step, in flow) flow {
	w := sc.space
	if w.isMade {
		return in
	}
	w.isMade = true
	n := c.actionNode(sc, w.declaration)
	n.name = c.newName("Workspace")
	n.reader = reader{within: next.parent, position: next.first}
	if w.opensPlainPullRequest() {
		n.setDefault("pull_request", true) // What would stop that is then found before an agent is paid.
	}
	c.addInScope(sc, n, in)
	sc.variables["workspace"].From = []string{n.name}
	return c.addBaseline(sc, n.reader, w.noteChange(n))
}

// opensPlainPullRequest reports whether a step always opens a pull request into the branch that the workspace starts from.
func (w *space) opensPlainPullRequest() bool {
	publish := w.owner.find(isAction("publish"))
	if publish == nil || publish.fields.Get("pull_request") != true || !publish.alwaysRunsWithin(w.owner) {
		return false
	}
	return !w.declaration.sets("ref") && !slices.ContainsFunc([]string{"base", "remote", "credentials"}, publish.sets)
}

// noteChange notes that a node's items are the latest word on the change, and returns its first output.
func (w *space) noteChange(n *graphNode) flow {
	w.change.From = append(w.change.From, n.name)
	return flow{{node: n, isChange: true}}
}

// setWorkspace has a node work in the workspace, if there is one.
func (sc scope) setWorkspace(n *graphNode) {
	if sc.space != nil {
		n.parameters.Set("workspace", braces("workspace.workspace"))
	}
}

// takeUpChange makes the items the latest word on the change again, if other steps have come between.
func (c *compiler) takeUpChange(sc scope, s *step, in flow) flow {
	if in.isChange() {
		return in
	}
	n := c.helper(sc, s, "Change", "values")
	n.use("__change", sc.space.change)
	n.parameters.Set("values", braces("__change"))
	c.addInScope(sc, n, in)
	return flow{{node: n, isChange: true}}
}

// addBaseline runs the check without a change before any agent is paid, if the check is known by then.
// A check that cannot run is then found at once, and the agent can be told what fails.
func (c *compiler) addBaseline(sc scope, here reader, in flow) flow {
	w := sc.space
	check := w.owner.find(func(s *step) bool { return s.action == "verify" && s.alwaysRunsWithin(w.owner) })
	if check == nil || !c.canRead(sc, here, check.paths()) {
		return in
	}
	writer := w.owner.find(isWriter)
	isWanted := writer != nil && writer.first < check.first || w.owner.find(func(s *step) bool { return s.reads("baseline") }) != nil
	if !isWanted {
		return in
	}
	n := c.verifyNode(sc, check)
	n.name, n.reader = c.newName("Before"), here
	n.settings.Delete("onError")
	n.parameters.Set("baseline", true)
	// What the task is to create may be missing from the baseline.
	if writer != nil && writer.alwaysRunsWithin(w.owner) && c.canRead(sc, here, pathsIn(writer.fields.Get("agent"))) {
		n.setDefault("task", writer.fields.Get("agent"))
	}
	c.addInScope(sc, n, in)
	w.checked, w.before.From = check, []string{n.name}
	sc.variables["baseline"].From = w.before.From
	return w.noteChange(n)
}

// alwaysRunsWithin reports whether s runs whenever the steps of outer get that far.
func (s *step) alwaysRunsWithin(outer *step) bool {
	for ; s != outer; s = s.parent {
		if s.fields.Has("if") || s.action == eachAction || !slices.Contains(s.parent.steps, s) {
			return false
		}
	}
	return true
}

// canRead reports whether names that a later step reads have the same values here.
func (c *compiler) canRead(sc scope, here reader, paths []value.Path) bool {
	return !slices.ContainsFunc(paths, func(path value.Path) bool {
		if path[0] == "steps" {
			return len(path) < 2 || c.ids[path[1]] == nil || c.ids[path[1]].last >= here.position || here.canSee(c.ids[path[1]]) != nil
		}
		isVariable := slices.Contains(builtInVariables(), path[0]) || path[0] == "item"
		return slices.Contains([]string{"round", "baseline", "$json", "$input", "$"}, path[0]) || isVariable && sc.variables[path[0]] == nil
	})
}
