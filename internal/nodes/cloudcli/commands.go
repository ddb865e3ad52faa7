package cloudcli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	api "github.com/nightherd-dev/nightherd/internal/cloudcli"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/suggest"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const commandList = "/api/commands/list"

func commandOperations() []operation {
	project := serverPath("projectPath", "A project's folder, for its own commands.")
	return []operation{{
		name: "list", summary: "Lists the built-in and custom slash commands.",
		route: "POST " + commandList, effect: api.Reads, gives: "name description type",
		params: []param{project},
		run: func(ctx context.Context, s *step) ([]value.Item, error) {
			commands, err := listCommands(ctx, s, s.request())
			if err != nil {
				return nil, err
			}
			return s.items(commands)
		},
	}, {
		name: "resolve", summary: "Turns a slash command into a prompt for an agent, or gives a built-in command's result.",
		doc:   "It runs nothing: `@file` and `!command` in a custom command stay text.",
		route: "POST /api/commands/execute", effect: api.Reads,
		params: []param{
			text("command", "The line, as in `/review src \"error handling\"`. Quotes keep words together.").required().own(),
			project.as("context.projectPath"),
			provider().as("context.provider"),
			text("sessionId", "The conversation, for commands such as `/models`.").mayBeEmpty().as("context.sessionId"),
		},
		fields: []node.Field{
			{Name: "command", Type: "string", Doc: "Its name."},
			{Name: "type", Type: "string", Doc: "`builtin` or `custom`."},
			{Name: "prompt", Type: "string", Doc: "Only for a custom one: its text, with `$ARGUMENTS` and `$1`, `$2`, … filled in."},
			{Name: "action", Type: "string", Doc: "Only for a built-in one: the kind of its result."},
			{Name: "data", Type: "object", Doc: "Only for a built-in one: its result."},
		},
		run: resolve,
	}}
}

func listCommands(ctx context.Context, s *step, r api.Request) ([]any, error) {
	reply, err := s.client.JSON(ctx, r)
	commands := []any{}
	for _, group := range []string{"builtIn", "custom"} {
		for _, command := range api.List(reply, group) {
			if command, ok := command.(*value.Object); ok {
				command.Set("type", strings.ToLower(group))
			}
			commands = append(commands, command)
		}
	}
	return commands, err
}

func resolve(ctx context.Context, s *step) ([]value.Item, error) {
	words := splitWords(s.args.String("command"))
	if len(words) == 0 {
		return nil, errors.New("parameters.command: it is empty")
	}
	name, arguments := "/"+strings.TrimPrefix(words[0], "/"), words[1:]

	where := &value.Object{}
	if s.args.Has("projectPath") {
		where.Set("projectPath", s.args.String("projectPath"))
	}
	commands, err := listCommands(ctx, s, api.Request{Method: http.MethodPost, Path: commandList, Effect: api.Reads, Body: where})
	if err != nil {
		return nil, err
	}
	// A built-in one wins, and then the project's over the user's.
	rank := func(command any) int {
		return slices.Index([]string{"builtin", "project", "user"}, api.Text(command, "namespace"))
	}
	slices.SortStableFunc(commands, func(a, b any) int { return cmp.Compare(rank(a), rank(b)) })
	var names []string
	for _, command := range commands {
		names = append(names, api.Text(command, "name"))
	}
	i := slices.Index(names, name)
	if i < 0 {
		return nil, fmt.Errorf("parameters.command: there is no command %q%s", name, suggest.Hint(name, names))
	}

	r := s.request()
	r.Body.Merge(value.NewObject("commandName", name, "args", value.Strings(arguments)))
	if api.Text(commands[i], "type") == "builtin" {
		return s.ask(ctx, r)
	}
	// The server would read $& and $1 within an argument as patterns, so it gets marks,
	// and the arguments take their places here.
	var marks, pairs []string
	for n, argument := range arguments {
		marks = append(marks, fmt.Sprintf("\uFDD0%d\uFDD1", n))
		pairs = append(pairs, marks[n], argument)
	}
	r.Body.Merge(value.NewObject("commandPath", api.Text(commands[i], "path"), "args", value.Strings(marks)))
	reply, err := s.client.JSON(ctx, r)
	prompt := strings.NewReplacer(pairs...).Replace(api.Text(reply, "content"))
	return one(value.NewObject("command", name, "type", "custom", "prompt", prompt, "metadata", api.At(reply, "metadata"))), err
}

// splitWords splits a line at spaces. Quotes around words keep them together; any
// other quote, as in "don't", is text.
func splitWords(line string) []string {
	var words []string
	unclosed := "" // the quotes that nothing further on can close
	for line = strings.TrimSpace(line); line != ""; line = strings.TrimLeftFunc(line, unicode.IsSpace) {
		if quote := line[:1]; (quote == `"` || quote == "'") && !strings.Contains(unclosed, quote) {
			if end := closingQuote(line); end > 0 {
				words, line = append(words, line[1:end]), line[end+1:]
				continue
			}
			unclosed += quote
		}
		end := strings.IndexFunc(line, unicode.IsSpace)
		if end < 0 {
			end = len(line)
		}
		words, line = append(words, line[:end]), line[end:]
	}
	return words
}

// closingQuote returns where the quote that opens line ends a word, or -1.
func closingQuote(line string) int {
	for i := 1; i < len(line); i++ {
		if next, _ := utf8.DecodeRuneInString(line[i+1:]); line[i] == line[0] && (i+1 == len(line) || unicode.IsSpace(next)) {
			return i
		}
	}
	return -1
}
