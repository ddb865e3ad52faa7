package workflow

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/nightherd-dev/nightherd/internal/suggest"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow/document"
)

// These are n8n's bounds on retrying. It silently keeps a node's settings within them, and
// exported workflows rely on that.
const (
	minTries                    = 2
	maxTries                    = 5
	maxMillisecondsBetweenTries = 5000
)

// maxLabelBytes is the length of the longest label or name of a worker.
const maxLabelBytes = 100

// defaultName names a node after its type. If that name is taken, it adds the node's position.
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
	f.fromN8n = document.IsN8nType(value.Text(o.Get("type"))) && !o.Has("source")
	if given := f.text("name"); given != "" {
		f.node = given
	}
	n := &Node{
		Name:             f.node,
		Type:             f.text("type"),
		FromN8n:          f.fromN8n,
		Version:          f.number("typeVersion", "0"),
		Parameters:       f.nested("parameters"),
		Disabled:         f.flag("disabled"),
		ExecuteOnce:      f.flag("executeOnce"),
		AlwaysOutputData: f.flag("alwaysOutputData"),
		OnError:          OnError(f.choice("onError", string(Stop), string(ContinueRegular), string(ContinueErrorOutput))),
	}
	n.parseRetries(f)
	// continueOnFail is the older form of onError.
	if f.flag("continueOnFail") && o.Get("onError") == nil {
		n.OnError = ContinueRegular
	}
	if n.Type == "" {
		f.errorf("type", "every node needs a type; `nightherd nodes` lists them")
	}
	n.parsePosition(f)
	n.parseCredentials(f.nested("credentials"), f)
	n.RunsOn = read(f, "runsOn", labels, nil)
	if listed := f.list("expressions"); listed != nil {
		n.Expressions = value.Each(listed, value.Text)
	}
	n.Source = read(f, "source", asSource, nil)
	n.ID = f.text("id")
	n.WebhookID = f.text("webhookId")
	f.ignore(IgnoredInNode...)
	refuseUnknownInNode(f)
	return n
}

func (n *Node) parseRetries(f *fields) {
	tries := f.number("maxTries", "3")
	milliseconds := f.number("waitBetweenTries", "1000")
	n.BetweenTries = time.Duration(min(max(milliseconds, 0), maxMillisecondsBetweenTries)) * time.Millisecond
	n.Tries = 1
	if f.flag("retryOnFail") {
		n.Tries = int(min(max(tries, minTries), maxTries))
	}
}

// refuseUnknownInNode is [fields.refuseUnknown] with a hint for the usual mistake, a parameter outside "parameters".
func refuseUnknownInNode(f *fields) {
	for _, key := range f.unknown() {
		hint := "; a node's own settings go under \"parameters\""
		if best, ok := suggest.Closest(key, f.known); ok {
			hint = fmt.Sprintf("; did you mean %q?", best)
		}
		f.reportIgnorable(key, "unknown field%s", hint)
	}
}

// labels reads one label, or a list of them.
func labels(v any) (list []string, err error) {
	given, isList := v.([]any)
	if !isList {
		given = []any{v}
	}
	for _, e := range given {
		label, err := value.AsText(e)
		if err != nil {
			return nil, err
		}
		if err := CheckLabel(label); err != nil {
			return nil, err
		}
		list = append(list, label)
	}
	return list, nil
}

// CheckLabel fails for text that cannot be a worker's label or name.
func CheckLabel(label string) error {
	forbidden := func(r rune) bool { return r == ',' || r == ' ' || !unicode.IsPrint(r) }
	if label == "" || len(label) > maxLabelBytes || strings.ContainsFunc(label, forbidden) {
		return fmt.Errorf("expected a label of up to %d bytes with no comma or space, got %q", maxLabelBytes, label)
	}
	return nil
}

func (n *Node) parsePosition(f *fields) {
	f.ignore("position")
	written := f.object.Get("position")
	if written == nil {
		return
	}
	position, _ := value.AsList(written)
	if len(position) == 2 {
		x, errX := value.AsNumber(position[0])
		y, errY := value.AsNumber(position[1])
		if errX == nil && errY == nil {
			n.X = x.Float()
			n.Y = y.Float()
			return
		}
	}
	f.reportIgnorable("position", "expected two numbers, [x, y]")
}
