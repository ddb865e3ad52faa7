package control

import (
	"context"
	"time"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const (
	// conversationsKey is where the workflow's static data has the conversations.
	conversationsKey = "conversations"
	// conversationLife is how long a conversation is remembered after its last turn.
	conversationLife = 30 * 24 * time.Hour
)

// Conversation describes the node that remembers an agent's conversation from one execution to the next.
func Conversation() *node.Type {
	return &node.Type{
		Name:     "n8n-nodes-nightherd.conversation",
		Summary:  "Remembers which conversation of an agent belongs to a key, for 30 days after its last turn.",
		Doc:      "It is kept in the workflow's [static data](expressions.md#static-data). " + PartOfShortForm,
		Versions: []float64{1},
		Params: []node.Param{
			{Name: "key", Kind: node.String, Required: true, Doc: "What the conversation is about, such as a chat's thread."},
			{
				Name: "remember", Kind: node.Boolean, Default: false, Literal: true,
				Doc: "Store the conversation of the item, which is an agent's, and pass that on. Otherwise the node looks one up.",
			},
		},
		Fields: []node.Field{
			{Name: "agent", Type: "string or null", Doc: "The CLI that has the conversation."},
			{Name: "session_id", Type: "string or null", Doc: "Null if there is none for the key."},
		},
		Flow: node.Mixes,
		Run: func(ctx context.Context, call *node.Call) (node.Outputs, error) {
			return call.Map(ctx, func(i int, args node.Args) ([]value.Item, error) {
				if args.Bool("remember") {
					return []value.Item{call.Input[i]}, remember(ctx, call, args.String("key"), node.Args{Object: call.Input[i].JSON})
				}
				stored, err := call.Scope.State(ctx, expr.WorkflowData)
				known := node.Args{Object: stored}.Nested(conversationsKey).Nested(args.String("key"))
				return []value.Item{{JSON: value.NewObject("agent", known.Get("agent"), "session_id", known.Get("session_id"))}}, err
			})
		},
	}
}

// remember stores the conversation of a turn, and forgets those that are too old or that the agent has lost.
func remember(ctx context.Context, call *node.Call, key string, turn node.Args) error {
	now := time.Now()
	return call.Scope.UpdateState(ctx, expr.WorkflowData, func(old *value.Object) (*value.Object, error) {
		earlier := node.Args{Object: old}.Nested(conversationsKey)
		kept := &value.Object{}
		for name, conversation := range earlier.All() {
			if now.Sub(time.Unix(int64(earlier.Nested(name).Int("at")), 0)) < conversationLife {
				kept.Set(name, conversation)
			}
		}
		switch {
		case turn.String("error_kind") == "session":
			kept.Delete(key)
		case turn.Has("session_id"):
			kept.Set(key, value.NewObject("agent", turn.Get("agent"), "session_id", turn.Get("session_id"), "at", value.Int(now.Unix())))
		}
		state := old.Clone()
		state.Set(conversationsKey, kept)
		return state, nil
	})
}
