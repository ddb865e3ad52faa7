package slack

import (
	"cmp"
	"context"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/node/outbound"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// AddNames adds to one of Slack's events the names of the users and the channel whose ids it has, as
// user_resolved, item_user_resolved and channel_resolved. It uses the credential of the step.
func AddNames(ctx context.Context, call *node.Call, dial outbound.Dialer, event *value.Object) error {
	httpClient := outbound.NewClient(dial)
	defer httpClient.Close()
	c, err := newClient(call, httpClient)
	if err != nil {
		return err
	}
	fields := node.Args{Object: event}
	channel := cmp.Or(event.Get("channel"), fields.Nested("item").Get("channel"), event.Get("channel_id"))
	for _, wanted := range []struct {
		field, method, kind string
		id                  any
	}{
		{"user_resolved", "users.info", "user", event.Get("user")},
		{"item_user_resolved", "users.info", "user", event.Get("item_user")},
		{"channel_resolved", "conversations.info", "channel", channel},
	} {
		// Some events, such as that of a new user, have the whole object in place of its id.
		described, isWhole := wanted.id.(*value.Object)
		if !isWhole && value.Truthy(wanted.id) {
			described, err = c.info(ctx, wanted.method, wanted.kind, wanted.id)
		}
		if err != nil {
			return err
		}
		if described.Has("name") {
			event.Set(wanted.field, described.Get("name"))
		}
	}
	return nil
}
