package workflow

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // for hosts that have no zone files
	"unicode"

	"github.com/nightherd-dev/nightherd/internal/suggest"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// MaxNodes is the size of the largest workflow.
const MaxNodes = 5000

// n8n's bounds on retrying, which exports rely on.
const (
	maxTries        = 5
	maxBetweenTries = 5000 // milliseconds
)

// Parse reads a workflow from a decoded document. It goes on after a problem,
// and returns what it could read so that later checks can report theirs.
func Parse(document any, problems *Problems) *Workflow {
	w := &Workflow{Zone: time.UTC}
	root := normalize(document, problems)
	if root == nil {
		return w
	}
	f := &fields{object: root, problems: problems}
	w.ID, w.Name = f.text("id"), f.text("name")
	w.parseNodes(f.list("nodes"), problems)
	w.Listed = root.Get("connections") == nil
	w.parseConnections(f.nested("connections"), problems)
	w.parseSettings(&fields{object: f.nested("settings"), prefix: "settings.", problems: problems})
	w.pins, w.StaticData = root.Get("pinData"), f.nested("staticData")
	f.ignore("pinData")
	f.ignore(IgnoredInWorkflow...)
	f.refuseTypos("nodes", "connections", "settings")
	return w
}

// normalize turns the short forms into a whole workflow document.
func normalize(document any, problems *Problems) *value.Object {
	isNode := func(v any) bool {
		o, _ := v.(*value.Object)
		return o.Has("type") && !o.Has("nodes")
	}
	switch d := document.(type) {
	case *value.Object:
		if isNode(d) {
			return value.NewObject("nodes", []any{d})
		}
		return d
	case []any:
		switch {
		case len(d) == 0 || isNode(d[0]):
			return value.NewObject("nodes", d)
		case len(d) == 1: // n8n's export:workflow command writes a list
			return normalize(d[0], problems)
		}
		problems.Errorf("", "", "the file holds %d workflows; export each to its own file", len(d))
	case nil:
		problems.Errorf("", "", "the file is empty")
	default:
		problems.Errorf("", "", `expected a workflow with "nodes", or one node with a "type", got %s`, value.Describe(d))
	}
	return nil
}

func (w *Workflow) parseNodes(list []any, problems *Problems) {
	if len(list) == 0 || len(list) > MaxNodes {
		problems.Errorf("", "nodes", "a workflow has from 1 to %d nodes; this one has %d", MaxNodes, len(list))
		return
	}
	taken := map[string]bool{}
	for i, raw := range list {
		o, ok := raw.(*value.Object)
		if !ok {
			problems.Errorf("", fmt.Sprintf("nodes[%d]", i), "expected a node, got %s", value.Describe(raw))
			continue
		}
		n := parseNode(o, defaultName(o, i, taken), problems)
		if taken[n.Name] {
			problems.Errorf(n.Name, "name", "another node has this name")
		}
		taken[n.Name] = true
		w.Nodes = append(w.Nodes, n)
	}
}

// defaultName names a node after its type, numbered if need be.
func defaultName(o *value.Object, index int, taken map[string]bool) string {
	typ, _ := o.Get("type").(string)
	name := typ[strings.LastIndexByte(typ, '.')+1:]
	if name == "" || taken[name] {
		return fmt.Sprintf("%s#%d", name, index+1)
	}
	return name
}

func parseNode(o *value.Object, name string, problems *Problems) *Node {
	f := &fields{object: o, node: name, problems: problems}
	if given := f.text("name"); given != "" {
		f.node = given
	}
	n := &Node{
		Name:             f.node,
		Type:             f.text("type"),
		Version:          f.number("typeVersion", "0"),
		Parameters:       f.nested("parameters"),
		Disabled:         f.flag("disabled"),
		ExecuteOnce:      f.flag("executeOnce"),
		AlwaysOutputData: f.flag("alwaysOutputData"),
		OnError:          OnError(f.choice("onError", string(Stop), string(ContinueRegular), string(ContinueErrorOutput))),
		Tries:            int(min(max(f.number("maxTries", "3"), 2), maxTries)),
		BetweenTries:     time.Duration(min(max(f.number("waitBetweenTries", "1000"), 0), maxBetweenTries)) * time.Millisecond,
	}
	if !f.flag("retryOnFail") {
		n.Tries = 1
	}
	if f.flag("continueOnFail") && o.Get("onError") == nil {
		n.OnError = ContinueRegular
	}
	if n.Type == "" {
		f.errorf("type", "every node needs a type; `nightherd nodes` lists them")
	}
	if position := f.list("position"); position != nil {
		n.parsePosition(position, f)
	}
	n.parseCredentials(f.nested("credentials"), f)
	n.RunsOn = read(f, "runsOn", labels, nil)
	if listed := f.list("expressions"); listed != nil {
		n.Expressions = value.Each(listed, value.Text)
	}
	n.ID, n.WebhookID = f.text("id"), f.text("webhookId")
	f.ignore(IgnoredInNode...)
	for _, key := range f.unknown() {
		hint := "; a node's own settings go under \"parameters\""
		if best, ok := suggest.Closest(key, f.known); ok {
			hint = fmt.Sprintf("; did you mean %q?", best)
		}
		f.errorf(key, "unknown field%s", hint)
	}
	return n
}

// labels reads one label, or a list of them.
func labels(v any) (list []string, err error) {
	given, isList := v.([]any)
	if !isList {
		given = []any{v}
	}
	for _, e := range given {
		label, err := value.AsText(e)
		if err = cmp.Or(err, CheckLabel(label)); err != nil {
			return nil, err
		}
		list = append(list, label)
	}
	return list, nil
}

// CheckLabel refuses what cannot be a worker's label or name.
func CheckLabel(label string) error {
	if label == "" || len(label) > 100 || strings.ContainsFunc(label, func(r rune) bool { return r == ',' || r == ' ' || !unicode.IsPrint(r) }) {
		return fmt.Errorf("expected a label of up to 100 bytes with no comma or space, got %q", label)
	}
	return nil
}

func (n *Node) parsePosition(position []any, f *fields) {
	if len(position) == 2 {
		x, errX := value.AsNumber(position[0])
		y, errY := value.AsNumber(position[1])
		if errX == nil && errY == nil {
			n.X, n.Y = x.Float(), y.Float()
			return
		}
	}
	f.errorf("position", "expected two numbers, [x, y]")
}

func (n *Node) parseCredentials(credentials *value.Object, f *fields) {
	n.Credentials = map[string]string{}
	for typ, ref := range credentials.All() {
		if o, ok := ref.(*value.Object); ok {
			ref = o.Get("name")
		}
		name, err := value.AsText(ref)
		if err != nil || name == "" {
			f.errorf("credentials."+typ, `expected {"name": "…"}, with a name from `+"`nightherd credentials list`")
			continue
		}
		n.Credentials[typ] = name
	}
}

func (w *Workflow) parseSettings(f *fields) {
	w.hasSettings = f.object != nil
	w.DepthFirst = f.choice("executionOrder", "v0", "v1") == "v1"
	if seconds := f.number("executionTimeout", "0"); seconds > 0 { // n8n writes -1 for none
		w.Timeout = time.Duration(min(seconds, 1e9) * float64(time.Second))
	}
	if name := f.text("timezone"); name != "" && name != "DEFAULT" {
		if zone, err := time.LoadLocation(name); err != nil || zone == time.Local {
			f.errorf("timezone", "unknown time zone %q; name one such as Europe/Berlin", name)
		} else {
			w.Zone = zone
		}
	}
	w.Budget = parseBudget(f)
	if id := f.text("errorWorkflow"); id != "DEFAULT" {
		w.ErrorWorkflow = id
	}
	if c := (&fields{object: f.nested("concurrency"), prefix: "settings.concurrency.", problems: f.problems}); c.object != nil {
		limit := c.number("limit", "1")
		if w.Concurrency = (Concurrency{int(limit), c.text("key")}); limit < 1 || limit > 1e6 || limit != float64(int(limit)) {
			c.errorf("limit", "expected a whole number from 1 to 1000000")
		}
		c.refuseUnknown()
	}
	f.ignore(IgnoredInSettings...)
	f.refuseTypos("budget", "concurrency", "errorWorkflow", "executionOrder", "executionTimeout", "timezone")
}

func (w *Workflow) parseConnections(connections *value.Object, problems *Problems) {
	byName := map[string]*Node{}
	for _, n := range w.Nodes {
		byName[n.Name] = n
	}
	find := func(f *fields, key, name string) *Node {
		if byName[name] == nil {
			f.errorf(key, "there is no node named %q%s", name, suggest.Hint(name, slices.Sorted(maps.Keys(byName))))
		}
		return byName[name]
	}
	sources := &fields{object: connections, prefix: "connections.", problems: problems}
	for name := range connections.All() {
		from := find(sources, name, name)
		kinds := &fields{object: sources.nested(name), prefix: "connections." + name + ".", problems: problems}
		for output, targets := range kinds.list("main") {
			key := fmt.Sprintf("main[%d]", output)
			list, ok := targets.([]any)
			if !ok && targets != nil {
				kinds.errorf(key, `expected a list of targets for each output, as in [[{"node": "Next"}]], got %s`, value.Describe(targets))
			}
			var wires []Wire
			for i, target := range list {
				o, _ := target.(*value.Object)
				f := &fields{object: o, prefix: fmt.Sprintf("%s%s[%d].", kinds.prefix, key, i), problems: problems}
				if o.Get("node") == nil {
					f.errorf("node", `expected a target such as {"node": "Next"}`)
					continue
				}
				if to := find(f, "node", f.text("node")); to != nil {
					wires = append(wires, Wire{To: to, Input: int(f.number("index", "0"))})
				}
				f.choice("type", "main")
				f.ignore("index")
				f.refuseUnknown()
			}
			if from != nil {
				from.Wires = append(from.Wires, wires)
			}
		}
		for _, kind := range kinds.unknown() {
			if from != nil && strings.HasPrefix(kind, "ai_") {
				from.Serves = append(from.Serves, served(kinds.list(kind), byName)...)
			}
		}
		kinds.refuseUnknown()
	}
}

// served lists the targets of a connection that carries no items.
func served(outputs []any, byName map[string]*Node) (nodes []*Node) {
	for _, targets := range outputs {
		list, _ := targets.([]any)
		for _, target := range list {
			o, _ := target.(*value.Object)
			if n := byName[value.Text(o.Get("node"))]; n != nil {
				nodes = append(nodes, n)
			}
		}
	}
	return nodes
}
