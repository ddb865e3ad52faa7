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
		name:         "list",
		summary:      "Lists the built-in and custom slash commands.",
		route:        "POST " + commandList,
		effect:       api.Reads,
		outputFields: "name description type",
		params:       []param{project},
		run:          listCommands,
	}, {
		name:    "resolve",
		summary: "Turns a slash command into a prompt for an agent, or gives a built-in command's result.",
		doc:     "It runs nothing: `@file` and `!command` in a custom command stay text.",
		route:   "POST /api/commands/execute",
		effect:  api.Reads,
		params: []param{
			text("command", "The line, as in `/review src \"error handling\"`. Quotes keep words together.").required().notForwarded(),
			project.sentAs("context.projectPath"),
			provider().sentAs("context.provider"),
			text("sessionId", "The conversation, for commands such as `/models`.").mayBeEmpty().sentAs("context.sessionId"),
		},
		fields: []node.Field{
			{Name: "command", Type: "string", Doc: "Its name."},
			{Name: "type", Type: "string", Doc: "`builtin` or `custom`."},
			{Name: "prompt", Type: "string", Doc: "Only for a custom one: its text, with `$ARGUMENTS` and `$1`, `$2`, … filled in."},
			{Name: "action", Type: "string", Doc: "Only for a built-in one: the kind of its result."},
			{Name: "data", Type: "object", Doc: "Only for a built-in one: its result."},
		},
		run: resolveCommand,
	}}
}

func listCommands(ctx context.Context, s *step) ([]value.Item, error) {
	commands, err := fetchCommands(ctx, s, s.request())
	if err != nil {
		return nil, err
	}
	return s.items(commands)
}

// fetchCommands returns the built-in and the custom commands in one list, each with its type.
func fetchCommands(ctx context.Context, s *step, r api.Request) ([]any, error) {
	reply, err := s.client.JSON(ctx, r)
	if err != nil {
		return nil, err
	}
	commands := []any{}
	for _, group := range []string{"builtIn", "custom"} {
		for _, command := range api.List(reply, group) {
			if command, ok := command.(*value.Object); ok {
				command.Set("type", strings.ToLower(group))
			}
			commands = append(commands, command)
		}
	}
	return commands, nil
}

func resolveCommand(ctx context.Context, s *step) ([]value.Item, error) {
	words := splitWords(s.args.String("command"))
	if len(words) == 0 {
		return nil, errors.New("parameters.command: it is empty")
	}
	name := "/" + strings.TrimPrefix(words[0], "/")
	arguments := words[1:]
	command, err := findCommand(ctx, s, name)
	if err != nil {
		return nil, err
	}

	r := s.request()
	r.Body.Set("commandName", name)
	if api.Text(command, "type") == "builtin" {
		r.Body.Set("args", value.Strings(arguments))
		return s.fetchItems(ctx, r)
	}
	placeholders, restoreArguments := placeholdersFor(arguments)
	r.Body.Set("args", value.Strings(placeholders))
	r.Body.Set("commandPath", api.Text(command, "path"))
	reply, err := s.client.JSON(ctx, r)
	if err != nil {
		return nil, err
	}
	prompt := restoreArguments.Replace(api.Text(reply, "content"))
	return singleItem(value.NewObject("command", name, "type", "custom", "prompt", prompt, "metadata", api.At(reply, "metadata"))), nil
}

// findCommand returns the command with the given name. If there are several, a built-in command
// comes first, then the project's, and then the user's.
func findCommand(ctx context.Context, s *step, name string) (any, error) {
	body := &value.Object{}
	if s.args.Has("projectPath") {
		body.Set("projectPath", s.args.String("projectPath"))
	}
	commands, err := fetchCommands(ctx, s, api.Request{Method: http.MethodPost, Path: commandList, Effect: api.Reads, Body: body})
	if err != nil {
		return nil, err
	}
	rank := func(command any) int {
		return slices.Index([]string{"builtin", "project", "user"}, api.Text(command, "namespace"))
	}
	slices.SortStableFunc(commands, func(a, b any) int { return cmp.Compare(rank(a), rank(b)) })
	var names []string
	for _, command := range commands {
		if api.Text(command, "name") == name {
			return command, nil
		}
		names = append(names, api.Text(command, "name"))
	}
	return nil, fmt.Errorf("parameters.command: there is no command %q%s", name, suggest.Hint(name, names))
}

// placeholdersFor returns a placeholder for each argument of a custom command, and a replacer that
// puts the arguments back. The server is sent only the placeholders, because it would read $& and
// $1 inside an argument as patterns. They are delimited by code points that Unicode never assigns.
func placeholdersFor(arguments []string) ([]string, *strings.Replacer) {
	var placeholders, replacements []string
	for i, argument := range arguments {
		placeholder := fmt.Sprintf("\uFDD0%d\uFDD1", i)
		placeholders = append(placeholders, placeholder)
		replacements = append(replacements, placeholder, argument)
	}
	return placeholders, strings.NewReplacer(replacements...)
}

// splitWords splits a line at spaces. Quotes around words keep them together. Any other quote, such
// as the one in "don't", is ordinary text.
func splitWords(line string) []string {
	var words []string
	// Once a kind of quote is known to have no closing one, the rest of the line is not searched for it again.
	neverClosed := map[byte]bool{}
	for line = strings.TrimSpace(line); line != ""; line = strings.TrimLeftFunc(line, unicode.IsSpace) {
		first := line[0]
		if (first == '"' || first == '\'') && !neverClosed[first] {
			if end := closingQuote(line); end > 0 {
				words = append(words, line[1:end])
				line = line[end+1:]
				continue
			}
			neverClosed[first] = true
		}
		end := strings.IndexFunc(line, unicode.IsSpace)
		if end < 0 {
			end = len(line)
		}
		words = append(words, line[:end])
		line = line[end:]
	}
	return words
}

// closingQuote returns the index of the quote that closes the one at the start of line, or -1. A
// closing quote is followed by a space or by the end of the line.
func closingQuote(line string) int {
	for i := 1; i < len(line); i++ {
		if line[i] != line[0] {
			continue
		}
		next, _ := utf8.DecodeRuneInString(line[i+1:])
		if i+1 == len(line) || unicode.IsSpace(next) {
			return i
		}
	}
	return -1
}
