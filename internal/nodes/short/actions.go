package short

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/control"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// addAction adds a step that does something itself.
func (c *compiler) addAction(sc scope, s *step, in flow) flow {
	switch s.action {
	case "run":
		return c.addCommand(sc, s, in)
	case "agent":
		return c.addAgent(sc, s, in)
	case "approve":
		return c.addApproval(sc, s, in)
	case "verify", "review", "best", "publish":
		return c.addChangeAction(sc, s, in)
	case "set":
		return c.addSet(sc, s, in)
	case "script":
		return c.addScript(sc, s, in)
	case "workflow":
		return c.addCall(sc, s, in)
	case "uses":
		return c.addUses(sc, s, in)
	case "fail":
		c.addFail(sc, s, in)
		return nil
	case "stop":
		return c.addStop(sc, s, in)
	}
	return in // What is wrong with it has been reported.
}

// actionNode returns the main node of a step or a trigger, with all that the user has written for it.
func (c *compiler) actionNode(sc scope, s *step) *graphNode {
	n := sc.newNode(s, s.name, s.spec.nodeType)
	if s.action == "uses" {
		c.readUses(n)
	}
	if s.spec.main != "" {
		n.set(s.spec.main, s.action, s.fields.Get(s.action))
	}
	for _, p := range s.spec.parameters(c.types) {
		if s.fields.Has(p.Name) {
			n.set(p.Name, p.Name, s.fields.Get(p.Name))
		}
	}
	c.setFromInputs(n)
	c.readNodeKeys(n)
	return n
}

func (c *compiler) readUses(n *graphNode) {
	s := n.step
	n.typ = read(c, s, "uses", value.AsText)
	n.source.Keys["type"], n.source.Keys["typeVersion"] = s.key("uses"), s.key("version")
	n.source.Keys["parameters"] = s.key("with")
	if s.fields.Has("version") {
		n.settings.Set("typeVersion", s.fields.Get("version"))
	}
	with := read(c, s, "with", value.AsObject)
	for name, v := range with.All() {
		n.parameters.Set(name, v)
		n.source.Keys["parameters."+name] = workflow.Key{Name: "with." + name, Line: with.Line(name)}
	}
}

// readNodeKeys reads the keys that become a node's settings.
func (c *compiler) readNodeKeys(n *graphNode) {
	s := n.step
	for key, setting := range value.NewObject("credentials", "credentials", "runs_on", "runsOn").All() {
		if s.fields.Has(key) {
			n.settings.Set(value.Text(setting), s.fields.Get(key))
			n.source.Keys[value.Text(setting)] = s.key(key)
		}
	}
	retries := read(c, s, "retries", value.AsNumber).Float()
	if retries < 0 || retries > maxRetries || retries != float64(int(retries)) {
		c.errorf(s, "retries", "expected a whole number from 0 to %d", maxRetries)
	}
	if retries > 0 {
		n.settings.Merge(value.NewObject("retryOnFail", true, "maxTries", value.Float(retries+1)))
	}
	if s.continues && s.onFailure == nil {
		n.settings.Set("onError", string(workflow.ContinueRegular))
	}
}

// addMain adds the node whose item is the step's result.
func (c *compiler) addMain(sc scope, n *graphNode, in flow) flow {
	c.addInScope(sc, n, in)
	n.step.result.From = append(n.step.result.From, n.name)
	return n.output(0)
}

// outputCount returns the number of a node's regular outputs. That can depend on its parameters.
func (c *compiler) outputCount(n *graphNode) int {
	t := c.types.Find(n.typ)
	if t == nil {
		return 1
	}
	if t.Ports == nil {
		return t.OutputCount()
	}
	var problems workflow.Problems // The engine reports them, when it loads the graph.
	version, _ := value.AsNumber(n.settings.Get("typeVersion"))
	binding := node.Bind(t, &workflow.Node{Version: version.Float(), Parameters: n.parameters, Source: &workflow.Source{}}, &problems)
	if problems.Fatal() {
		return t.OutputCount()
	}
	return binding.Ports().Outputs
}

// setConcurrency lets a node work on several copies or elements at once.
func (sc scope) setConcurrency(n *graphNode, byDefault int) {
	if sc.concurrency != nil {
		byDefault = maxConcurrency // The each step bounds how many items there are.
	}
	n.setDefault("concurrency", value.Int(byDefault))
}

func (c *compiler) addCommand(sc scope, s *step, in flow) flow {
	n := c.actionNode(sc, s)
	sc.setWorkspace(n)
	sc.setConcurrency(n, 8)
	if sc.failures == nil && !s.mayFail() {
		return c.addMain(sc, n, in) // The node itself fails, so that resume runs the line again.
	}
	n.parameters.Set("raise_on_error", false)
	return c.requirePass(sc, s, c.addMain(sc, n, in))
}

func (c *compiler) addApproval(sc scope, s *step, in flow) flow {
	const approved, rejected = 0, 1
	n := c.actionNode(sc, s)
	n.parameters.Set("askForEach", true)
	n.use("__turn", sc.latestTurn())
	details := "__turn.output"
	if sc.space != nil {
		n.use("__change", sc.space.change)
		details = `__change.change ? __change.summary + '\n\n' + __change.change.diff : ` + details
	}
	n.setDefault("details", braces(details))
	c.addMain(sc, n, in)
	s.result.Field = "approval"
	if sc.space != nil && in.isChange() {
		sc.space.change.From = append(sc.space.change.From, n.name)
	}
	if s.mayFail() {
		return slices.Concat(n.passing(approved, in), n.passing(rejected, in))
	}
	o, _ := outcomeOf(s, "$json.approval")
	c.fail(sc, s, "Rejected", n.output(rejected), o)
	return n.passing(approved, in)
}

// latestTurn returns the variable for the last turn of any agent before here.
func (sc scope) latestTurn() *workflow.Variable {
	return &workflow.Variable{From: slices.Clone(sc.turns.From), Otherwise: json.RawMessage("{}")}
}

func (c *compiler) addSet(sc scope, s *step, in flow) flow {
	n := c.actionNode(sc, s)
	n.typ = "values"
	n.set("values", "set", s.fields.Get("set"))
	return c.addMain(sc, n, in)
}

// addScript adds the node for a script. It is given an empty item and just the variables that it names, so
// what it returns is untrusted only if one of those is.
func (c *compiler) addScript(sc scope, s *step, in flow) flow {
	script := read(c, s, "script", value.AsText)
	variables := &value.Object{}
	paths, _ := expr.Names(script)
	// A whole value comes last, and so takes the place of its parts.
	slices.SortStableFunc(paths, func(a, b value.Path) int { return cmp.Compare(len(b), len(a)) })
	for _, path := range paths {
		depth := 2
		if path[0] == "steps" {
			depth = 3
		}
		if v := sc.variables[path[0]]; v != nil && v.Field != "" {
			depth = 1
		}
		path = path[:min(len(path), depth)]
		if v := sc.variables[path[0]]; path[0] == "steps" || v != nil && len(v.From) > 0 {
			path.Set(variables, braces(path[0]+strings.Join(value.Each(value.Strings(path[1:]), property), "")))
		}
	}
	empty := c.values(sc, s, "Empty", in)

	n := c.actionNode(sc, s)
	n.typ = "script"
	// The script starts on the first line, so that its line numbers are right.
	const format = "const {%s} = " + expr.VariablesGlobal + "; return {json: await (async () => {%s\n})() ?? {}};"
	n.set("jsCode", "script", fmt.Sprintf(format, strings.Join(keysIn(variables), ", "), script))
	n.set("variables", "script", variables)
	return c.addMain(sc, n, empty.output(0))
}

func property(name any) string {
	if isIdentifier(value.Text(name)) {
		return "." + value.Text(name)
	}
	return "[" + value.JSON(name) + "]"
}

func (c *compiler) addCall(sc scope, s *step, in flow) flow {
	given := c.values(sc, s, "Given", in)
	given.set("values", "inputs", cmp.Or[any](s.fields.Get("inputs"), &value.Object{}))
	n := c.actionNode(sc, s)
	n.typ = "executeWorkflow"
	n.parameters.Merge(value.NewObject("source", "localFile", "mode", "each"))
	n.set("workflowPath", "workflow", s.fields.Get("workflow"))
	n.source.Keys["its sub-workflow"], n.source.Keys["inputs"] = s.key("workflow"), s.key("inputs")
	if inputs, areListed := given.parameters.Get("values").(*value.Object); areListed {
		n.source.Gives = new(append([]string{}, keysIn(inputs)...))
	}
	return c.addCollected(sc, n, given.output(0))
}

func (c *compiler) addUses(sc scope, s *step, in flow) flow {
	n := c.actionNode(sc, s)
	if t := c.types.Find(n.typ); t != nil && t.Role != node.Step {
		c.errorf(s, "uses", "%s is no step; a trigger goes under `on`", t.ShortName())
		return in
	}
	return c.addCollected(sc, n, in)
}

// addCollected adds a node that may give any number of items. The steps after it still run once.
func (c *compiler) addCollected(sc scope, n *graphNode, in flow) flow {
	s := n.step
	isLast := s.parent.parent == nil && s.next == nil && slices.Contains(s.parent.steps, s)
	if isLast && !s.parent.fields.Has("outputs") && !s.fields.Has("items") && s.onFailure == nil {
		return c.addMain(sc, n, in) // All its items are the workflow's result.
	}
	var f fan
	if s.fields.Has("items") {
		split := c.helper(sc, s, "Items", "each")
		split.set("list", "items", c.list(s, "items"))
		split.parameters.Set("bare", true)
		f = c.openFan(sc, s, split.name, in)
		c.addInScope(f.inner, split, in)
		in = split.output(0)
	} else {
		f = c.openFan(sc, s, n.name, in)
	}
	out := c.addMain(f.inner, n, in)
	f.collect.use("__result", &workflow.Variable{From: []string{n.name}})
	f.collect.parameters.Set("result", braces("__result"))
	s.items = &workflow.Variable{From: []string{f.collect.name}, Field: "results", Otherwise: json.RawMessage("[]")}
	s.items.Unless = slices.Clone(s.result.Unless)
	// If the node gives nothing, the result is the collect node's own item, which has no field of the node's.
	s.result.Empty = &workflow.Output{Node: f.collect.name, Index: control.CollectedNone}
	s.result.Unless = append(s.result.Unless, *s.result.Empty)
	return c.closeFan(sc, f, out)
}

func (c *compiler) addFail(sc scope, s *step, in flow) {
	message := javaScript(cmp.Or(read(c, s, "fail", value.AsText), "the workflow has failed on purpose"))
	delete(c.taken, s.name) // The node that fails takes the step's name.
	c.fail(sc, s, s.name, in, outcome{reason: message, feedback: message})
	c.taken[s.name] = true
	maps.Copy(c.nodes[len(c.nodes)-1].source.Keys, map[string]workflow.Key{
		"parameters.errorMessage": s.key("fail"), "parameters.values": s.key("fail"),
	})
}

func (c *compiler) addStop(sc scope, s *step, in flow) flow {
	if sc.stops == nil {
		c.errorf(s, "stop", "one of several parallel steps cannot end the others")
		return in
	}
	n := sc.newNode(s, s.name, "values")
	n.set("values", "stop", value.NewObject("stopped", s.fields.Get("stop")))
	*sc.stops = append(*sc.stops, c.addMain(sc, n, in)...)
	return nil
}
