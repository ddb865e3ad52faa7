package slack

import (
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func reactionMethods() []method {
	reaction := func(name, summary string, params ...node.Param) method {
		params = append([]node.Param{channelParam(true), timestampParam("timestamp")}, params...)
		return method{
			Operation: node.Operation{Resource: "reaction", Name: name, Summary: summary, Params: params, Default: name == "add"},
			name:      "reactions." + name,
			arguments: reactionArguments,
			reads:     name == "get",
		}
	}
	emoji := requiredText("name", "The emoji's name, such as `eyes`.")
	return []method{
		reaction("add", "Adds a reaction to a message.", emoji),
		reaction("get", "Gets a message with its reactions."),
		reaction("remove", "Removes the app's reaction from a message.", emoji),
	}
}

func reactionArguments(args node.Args) (*value.Object, error) {
	arguments := value.NewObject("timestamp", padTimestamp(args.String("timestamp")))
	if args.Has("name") {
		arguments.Set("name", strings.Trim(args.String("name"), ":"))
	}
	return arguments, nil
}
