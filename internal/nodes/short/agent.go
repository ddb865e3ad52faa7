package short

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/suggest"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// isWriter reports whether a step is an agent that may change the files.
func isWriter(s *step) bool {
	readOnly, _ := value.AsBool(s.fields.Get("read_only"))
	return s.action == "agent" && !readOnly
}

func (c *compiler) addAgent(sc scope, s *step, in flow) flow {
	n := c.actionNode(sc, s)
	sc.setWorkspace(n)
	sc.setConcurrency(n, 8)
	n.setDefault("timeout_seconds", value.Int(3600))
	if s.next != nil && s.next.action == "verify" && !s.next.fields.Has("if") {
		n.setDefault("raise_on_error", false) // The check judges what an agent that was cut off has left.
	}
	c.readReturns(n)

	repeats := sc.takesFeedback(s)
	continues := repeats || s.fields.Has("conversation")
	if continues {
		in = c.continueConversation(sc, n, in)
	}
	c.chooseAgent(sc, n, continues)
	if repeats {
		c.brief(sc, n)
		c.giveFeedback(sc, n)
	}
	out := c.addMain(sc, n, in)
	sc.turns.From = append(sc.turns.From, n.name)
	if isWriter(s) && sc.space != nil {
		out = sc.space.noteChange(n)
	}
	if !s.fields.Has("conversation") {
		return out
	}
	remember := c.conversationNode(sc, s, "Remember")
	remember.parameters.Set("remember", true)
	c.addInScope(sc, remember, out)
	return remember.passing(0, out)
}

// takesFeedback reports whether an agent continues in each round of a loop, and is told what has failed. One that only
// reads does so if it is the loop's first, as a planner is. After another agent it is a judge, and starts afresh.
func (sc scope) takesFeedback(s *step) bool {
	if len(sc.loops) == 0 {
		return false
	}
	return isWriter(s) || sc.loops[len(sc.loops)-1].step.find(isAction("agent")) == s
}

// continueConversation has the agent go on with its own last turn. The variable __last is that turn.
func (c *compiler) continueConversation(sc scope, n *graphNode, in flow) flow {
	last := &workflow.Variable{From: []string{n.name}, Unless: sc.elements, Otherwise: []byte("{}")}
	if n.step.fields.Has("conversation") {
		recall := c.conversationNode(sc, n.step, "Recall")
		c.addInScope(sc, recall, in)
		last.From, in = []string{recall.name}, recall.output(0)
	}
	n.use("__last", last)
	session := "__last.session_id"
	if n.parameters.Has("session_id") {
		session += " ?? " + javaScript(n.parameters.Get("session_id"))
	}
	n.parameters.Set("session_id", braces(session))
	return in
}

func (c *compiler) conversationNode(sc scope, s *step, name string) *graphNode {
	n := c.helper(sc, s, name, "conversation")
	n.set("key", "conversation", s.fields.Get("conversation"))
	return n
}

// chooseAgent sets the CLI. An agent that continues a conversation stays the one that has it.
func (c *compiler) chooseAgent(sc scope, n *graphNode, continues bool) {
	written := n.step.fields.Get("cli")
	name, isText := written.(string)
	if isText && !hasExpression(name) && (!continues || name != "auto" && !n.parameters.Has("fallback")) {
		n.set("agent", "cli", name)
		return
	}
	var choices []string
	if continues {
		choices = append(choices, "__last.agent")
	}
	if written != nil {
		place := "0"
		if sc.space != nil {
			place = "workspace.copy"
		}
		choices = append(choices, fmt.Sprintf("((names) => names[%s %% names.length])([%s].flat())", place, javaScript(written)))
		c.checkAgentNames(n.step)
	}
	if choices != nil {
		n.set("agent", "cli", braces(strings.Join(choices, " ?? ")))
	}
}

// checkAgentNames checks the key "cli" where the node cannot, because it gets that only within an expression.
func (c *compiler) checkAgentNames(s *step) {
	agents := c.types.Find("agent").Params[0].Choices
	eachText(s.fields.Get("cli"), func(text string) {
		if !hasExpression(text) && !slices.Contains(agents, text) {
			c.errorf(s, "cli", "there is no agent %q%s", text, suggest.Hint(text, agents))
		}
	})
}

// firstWriter reports whether s is the first agent in a loop that may change the files.
func (l *loop) firstWriter(s *step) bool { return l.step.find(isWriter) == s }

// brief tells the first agent of a loop what the loop's check is, what fails in it, and by which rules it is judged.
func (c *compiler) brief(sc scope, n *graphNode) {
	s, l := n.step, sc.loops[len(sc.loops)-1]
	isWanted := !s.fields.Has("brief") || read(c, s, "brief", value.AsBool)
	if !isWanted || sc.space == nil || !l.firstWriter(s) || !l.step.contains(sc.space.checked) {
		return
	}
	n.use("__before", sc.space.before)
	n.parameters.Set("prompt", appendText(n.parameters.Get("prompt"), braces("__before.briefing")))
	n.parameters.Set("system_prompt", strings.TrimSpace(braces("__before.rules")+"\n"+value.Text(n.parameters.Get("system_prompt"))))
}

// appendText adds a paragraph to a prompt. One that is missing stays so, and is reported as that.
func appendText(prompt any, paragraph string) any {
	text, err := value.AsText(prompt)
	if err != nil || strings.TrimSpace(text) == "" {
		return prompt
	}
	return strings.TrimRight(text, "\n") + "\n\n" + paragraph
}

// giveFeedback tells an agent what has failed in the round before. If it continues a conversation in
// which it has had the same prompt, the feedback is all that it gets.
func (c *compiler) giveFeedback(sc scope, n *graphNode) {
	s, l := n.step, sc.loops[len(sc.loops)-1]
	n.use("__feedback", l.feedback)
	prompt, err := value.AsText(n.parameters.Get("prompt"))
	if err != nil || strings.TrimSpace(prompt) == "" {
		return
	}
	n.parameters.Set("prompt", prompt+braces(`__feedback ? '\n\n' + __feedback : ''`))
	changesEachRound := slices.ContainsFunc(pathsIn(s.fields.Get("agent")), func(path value.Path) bool {
		return path[0] == "round" || path[0] == "steps" && len(path) > 1 && sc.loops[0].step.contains(c.ids[path[1]])
	})
	if l.firstWriter(s) && !changesEachRound {
		n.parameters.Set("follow_up", braces("__last.session_id && __feedback"))
	}
}

// readReturns turns the key "returns" into the JSON Schema of the agent's answer.
func (c *compiler) readReturns(n *graphNode) {
	s := n.step
	if !s.fields.Has("returns") {
		return
	}
	schema, err := schemaOf(s.fields.Get("returns"))
	if _, isObject := s.fields.Get("returns").(*value.Object); !isObject {
		err = errors.New("expected the fields of the answer, as in `returns: {summary: string}`")
	}
	if n.parameters.Has("output_schema") {
		err = errors.New("it says the same as output_schema; leave one of the two out")
	}
	if err != nil {
		c.errorf(s, "returns", "%v", err)
		return
	}
	n.set("output_schema", "returns", schema)
}

// schemaOf returns the JSON Schema for a shape. That is an object of shapes, a list with one shape,
// a type, or words with "|" between them. The last two may have a description after them, in parentheses.
func schemaOf(shape any) (*value.Object, error) {
	switch shape := shape.(type) {
	case *value.Object:
		properties := &value.Object{}
		for name, field := range shape.All() {
			schema, err := schemaOf(field)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			properties.Set(name, schema)
		}
		required := value.Strings(keysIn(shape))
		return value.NewObject("type", "object", "additionalProperties", false, "required", required, "properties", properties), nil
	case []any:
		if len(shape) != 1 {
			return nil, errors.New("a list has one element, which says what all are, as in [string]; for choices, write `a | b`")
		}
		element, err := schemaOf(shape[0])
		return value.NewObject("type", "array", "items", element), err
	case string:
		return schemaOfText(shape)
	}
	return nil, fmt.Errorf("expected a type such as string, got %s", value.Describe(shape))
}

func schemaOfText(shape string) (*value.Object, error) {
	typ, description, isDescribed := strings.Cut(shape, "(")
	typ = strings.TrimSpace(typ)
	schema := value.NewObject("type", typ)
	types := []string{"string", "number", "integer", "boolean"}
	switch {
	case strings.Contains(typ, "|"):
		choices := value.List(strings.Split(typ, "|"), func(choice string) any { return strings.TrimSpace(choice) })
		schema = value.NewObject("type", "string", "enum", choices)
	case !slices.Contains(types, typ):
		return nil, fmt.Errorf("unknown type %q%s", typ, suggest.Hint(typ, types))
	}
	if isDescribed {
		schema.Set("description", strings.TrimSuffix(strings.TrimSpace(description), ")"))
	}
	return schema, nil
}
