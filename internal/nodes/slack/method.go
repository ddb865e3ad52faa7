package slack

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/node/outbound"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// pageSize is the most entries that are asked for at once, as Slack advises.
const pageSize = 200

// method is an operation that is one call of Slack's Web API, or one for each page of a list.
type method struct {
	node.Operation
	name string
	// arguments makes the call's arguments, apart from the channel that channelId names.
	arguments func(args node.Args) (*value.Object, error)
	// reads means that the call changes nothing.
	reads bool
	// result names the field of Slack's answer that becomes the item, or the items if it is a list.
	// Without one, the item is the whole answer.
	result string
}

func methods() []method { return slices.Concat(channelMethods(), reactionMethods()) }

// findMethod reports false for an operation on messages.
func findMethod(all []method, args node.Args) (method, bool) {
	for _, m := range all {
		if m.Resource == args.String("resource") && m.Name == args.String("operation") {
			return m, true
		}
	}
	return method{}, false
}

// prepare returns the work for one item.
func (c *client) prepare(m method, args node.Args) (task node.ItemsTask, err error) {
	arguments := &value.Object{}
	if m.arguments != nil {
		arguments, err = m.arguments(args)
		if err != nil {
			return nil, err
		}
	}
	channel := ""
	if slices.ContainsFunc(m.Params, func(p node.Param) bool { return p.Name == "channelId" && p.Kind == node.Any }) {
		channel, err = readChannel(args)
		if err != nil {
			return nil, err
		}
	}
	return func(ctx context.Context, _ string) ([]value.Item, error) {
		arguments := arguments.Clone()
		if channel != "" {
			id, err := c.resolveChannel(ctx, chatRequest{method: m.name, channel: channel})
			if err != nil {
				return nil, err
			}
			arguments.Set("channel", id)
		}
		if args.Has("returnAll") {
			return c.list(ctx, m, arguments, args)
		}
		return c.callOnce(ctx, m, arguments)
	}, nil
}

func (c *client) callOnce(ctx context.Context, m method, arguments *value.Object) ([]value.Item, error) {
	call := c.post
	if m.reads {
		call = c.get
	}
	answer, err := call(ctx, m.name, arguments)
	if err != nil {
		return nil, err
	}
	if inner, ok := answer.Get(m.result).(*value.Object); ok {
		answer = inner
	}
	return []value.Item{{JSON: answer}}, nil
}

// list gives an item for each entry of a list, up to the node's limit.
func (c *client) list(ctx context.Context, m method, arguments *value.Object, args node.Args) ([]value.Item, error) {
	hasLimit, limit := !args.Bool("returnAll"), args.Int("limit")
	arguments.Set("limit", value.Int(pageSize))
	if hasLimit {
		arguments.Set("limit", value.Int(min(limit, pageSize)))
	}
	var items []value.Item
	for range outbound.MaxPages {
		answer, err := c.get(ctx, m.name, arguments)
		if err != nil {
			return nil, err
		}
		page := node.Args{Object: answer}
		for _, entry := range page.List(m.result) {
			json, err := c.describeEntry(ctx, entry, args.Bool("resolveData"))
			if err != nil {
				return nil, err
			}
			items = append(items, value.Item{JSON: json})
			if hasLimit && len(items) == limit {
				return items, nil
			}
		}
		cursor := page.Nested("response_metadata").String("next_cursor")
		if cursor == "" {
			return items, nil
		}
		arguments.Set("cursor", cursor)
	}
	return nil, node.Permanent(fmt.Errorf("%s: the list has reached the limit of %d pages; set limit", m.name, outbound.MaxPages))
}

// describeEntry returns an entry of a list as an object. Only a channel's members are listed by their ids.
func (c *client) describeEntry(ctx context.Context, entry any, lookUp bool) (*value.Object, error) {
	if json, isObject := entry.(*value.Object); isObject {
		return json, nil
	}
	if !lookUp {
		return value.NewObject("member", entry), nil
	}
	return c.info(ctx, "users.info", "user", entry)
}

// info returns what a method such as users.info says of the user or channel with an id.
func (c *client) info(ctx context.Context, method, kind string, id any) (*value.Object, error) {
	answer, err := c.get(ctx, method, value.NewObject(kind, id))
	if err != nil {
		return nil, err
	}
	described, isObject := answer.Get(kind).(*value.Object)
	if !isObject {
		return nil, fmt.Errorf("%s: Slack's answer has no %s", method, kind)
	}
	return described, nil
}

// copying returns the arguments function that passes on the named parameters as they are.
func copying(names ...string) func(node.Args) (*value.Object, error) {
	return func(args node.Args) (*value.Object, error) {
		arguments := &value.Object{}
		outbound.CopyParams(arguments, args, names...)
		return arguments, nil
	}
}

// joined returns a [node.NameList] as Slack takes it.
func joined(args node.Args, name string) string { return strings.Join(args.Names(name), ",") }

func requiredText(name, doc string) node.Param {
	return node.Param{Name: name, Kind: node.String, Required: true, Doc: doc}
}
