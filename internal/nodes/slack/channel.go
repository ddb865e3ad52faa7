package slack

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/node/outbound"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func channelMethods() []method {
	return slices.Concat(channelChanges(), channelMemberships(), channelQueries())
}

// onChannel describes a method that has the name of its operation, and works on the channel in channelId.
func onChannel(name, summary string, params ...node.Param) method {
	params = append([]node.Param{channelParam(true)}, params...)
	return method{
		Operation: node.Operation{Resource: "channel", Name: name, Summary: summary, Params: params},
		name:      "conversations." + name,
		result:    "channel",
	}
}

func channelChanges() []method {
	setting := func(operation, summary, parameter string) method {
		m := onChannel(operation, summary, requiredText(parameter, "The new "+parameter+"."))
		m.arguments = copying(parameter)
		return m
	}
	create := onChannel("create", "Creates a channel.")
	create.Default = true
	create.Params = []node.Param{
		requiredText("channelId", "Its name."),
		{Name: "channelVisibility", Kind: node.String, Choices: []string{"public", "private"}, Default: "public", Doc: "Who can see it."},
	}
	create.arguments = func(args node.Args) (*value.Object, error) {
		name := strings.TrimPrefix(args.String("channelId"), "#")
		return value.NewObject("name", name, "is_private", args.String("channelVisibility") == "private"), nil
	}
	return []method{
		create,
		onChannel("archive", "Archives a channel."),
		onChannel("unarchive", "Brings a channel back from the archive."),
		setting("rename", "Renames a channel.", "name"),
		setting("setPurpose", "Sets a channel's description.", "purpose"),
		setting("setTopic", "Sets a channel's topic.", "topic"),
	}
}

func channelMemberships() []method {
	users := node.NameList("userIds", "The users' ids.")
	users.Required = true
	invite := onChannel("invite", "Invites users to a channel.", users)
	invite.arguments = func(args node.Args) (*value.Object, error) {
		return value.NewObject("users", joined(args, "userIds")), nil
	}

	kick := onChannel("kick", "Removes a user from a channel.", requiredText("userId", "The user's id."))
	kick.arguments = func(args node.Args) (*value.Object, error) { return value.NewObject("user", args.Get("userId")), nil }

	open := onChannel("open", "Opens a direct conversation, or resumes one.")
	open.Params = []node.Param{group("options",
		node.Param{Name: "channelId", Kind: node.String, Doc: "The id of the one to resume."},
		node.NameList("users", "Otherwise, the ids of those to talk to."),
		node.Flag("returnIm", "Give the whole conversation, and not only its id."),
	)}
	open.arguments = openArguments
	return []method{
		onChannel("join", "Has the app join a channel."),
		onChannel("leave", "Has the app leave a channel."),
		invite, kick, open,
		onChannel("close", "Closes a direct conversation."),
	}
}

func openArguments(args node.Args) (*value.Object, error) {
	options := args.Nested("options")
	arguments := value.NewObject("return_im", options.Bool("returnIm"))
	if options.Has("channelId") {
		arguments.Set("channel", options.Get("channelId"))
	}
	if users := joined(options, "users"); users != "" {
		arguments.Set("users", users)
	}
	return arguments, nil
}

func channelQueries() []method {
	query := func(m method, name, result string, arguments func(node.Args) (*value.Object, error)) method {
		m.name = "conversations." + name
		m.reads = true
		m.result = result
		m.arguments = arguments
		return m
	}
	get := onChannel("get", "Gets a channel.", group("options", node.Flag("includeNumMembers", "Count its members too.")))
	countMembers := func(args node.Args) (*value.Object, error) {
		return value.NewObject("include_num_members", args.Nested("options").Bool("includeNumMembers")), nil
	}
	getAll := onChannel("getAll", "Lists channels.")
	getAll.Params = withPaging(50, group("filters",
		node.Flag("excludeArchived", "Leave out the archived ones."),
		node.NameList("types", "Any of `public_channel`, which is the default, `private_channel`, `mpim` and `im`."),
	))
	history := onChannel("history", "Lists a channel's messages, the newest first.", withPaging(50, periodParam())...)
	replies := onChannel("replies", "Lists the messages of a thread.", withPaging(50, timestampParam("ts"), periodParam())...)
	lookUp := node.Flag("resolveData", "Give each user in full, and not only the id in `member`.")
	members := onChannel("member", "Lists a channel's members.", withPaging(100, lookUp)...)
	return []method{
		query(get, "info", "channel", countMembers),
		query(getAll, "list", "channels", listArguments),
		query(history, "history", "messages", periodArguments),
		query(replies, "replies", "messages", periodArguments),
		query(members, "members", "members", nil),
	}
}

func withPaging(limit int, params ...node.Param) []node.Param {
	return append(params,
		node.Flag("returnAll", "Fetch every page."),
		node.Param{
			Name: "limit", Kind: node.Integer, Min: 1, Max: pageSize * outbound.MaxPages, Default: value.Int(limit),
			Doc: "Otherwise, how many to fetch.",
		},
	)
}

func listArguments(args node.Args) (*value.Object, error) {
	filters := args.Nested("filters")
	arguments := value.NewObject("exclude_archived", filters.Bool("excludeArchived"))
	if types := joined(filters, "types"); types != "" {
		arguments.Set("types", types)
	}
	return arguments, nil
}

func periodParam() node.Param {
	return group("filters",
		node.Param{Name: "oldest", Kind: node.String, Doc: "Only messages after this date, in UTC unless it names a zone, or timestamp."},
		node.Param{Name: "latest", Kind: node.String, Doc: "Only messages before this one."},
		node.Param{Name: "inclusive", Kind: node.Boolean, Doc: "Also those at exactly these times."},
	)
}

func periodArguments(args node.Args) (*value.Object, error) {
	arguments := &value.Object{}
	if args.Has("ts") {
		arguments.Set("ts", padTimestamp(args.String("ts")))
	}
	filters := args.Nested("filters")
	outbound.CopyParams(arguments, filters, "inclusive")
	for _, name := range []string{"oldest", "latest"} {
		if !filters.Has(name) {
			continue
		}
		timestamp, err := toTimestamp(filters.String(name))
		if err != nil {
			return nil, fmt.Errorf("parameters.filters.%s: %w", name, err)
		}
		arguments.Set(name, timestamp)
	}
	return arguments, nil
}

// toTimestamp turns a date into one of Slack's timestamps. A number already is one.
func toTimestamp(text string) (string, error) {
	if _, isNumber := value.ParseNumber(text); isNumber {
		return padTimestamp(text), nil
	}
	date, err := value.AsTime(text, time.UTC)
	return fmt.Sprintf("%d.%06d", date.Unix(), date.Nanosecond()/int(time.Microsecond)), err
}
