package cloudcli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	api "github.com/nightherd-dev/nightherd/internal/cloudcli"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func mcpOperations() []operation {
	const servers = "/api/providers/{provider}/mcp/servers"
	const serverFields = "provider name scope transport"
	const commandRisk = "has a `command`, which the agent will run on the server"
	name := text("name", "The server's name.").required()
	scopes := choice("scope", "Where it is registered. Only Claude has `local`.", "user", "project", "local")
	scope := scopes.withDefault("user")
	workspace := serverPath("workspacePath", "The project's folder, for a scope other than `user`.")
	const sensitiveDoc = "Give `env`, `headers` and other secrets in clear. They then pass through the workflow and into its output."
	sensitive := boolean("includeSensitive", sensitiveDoc).withDefault(false).notForwarded().guarded(asSetting)
	definition := []param{
		name, scope, workspace,
		choice("transport", "How the agent reaches it. Only Claude has `sse`.", "stdio", "http", "sse").required(),
		text("command", "For `stdio`: the program."),
		textList("args", "Its arguments."),
		textMap("env", "Its environment."),
		text("cwd", "Its working directory."),
		text("url", "For `http` and `sse`: the address."),
		textMap("headers", "Headers to send there."),
		textList("envVars", "For Codex: variables to pass on from its own environment."),
		text("bearerTokenEnvVar", "For Codex: the variable that holds a bearer token."),
		textMap("envHttpHeaders", "For Codex: headers, and the variables that hold their values."),
	}
	// Any part of a definition can decide what the agent runs, so none of it may be untrusted data.
	for i, p := range definition {
		definition[i].guard = cmp.Or(p.guard, &asCode)
	}
	runsCommand := func(args node.Args) bool { return args.String("transport") == "stdio" || args.Has("command") }
	return []operation{{
		name:         "list",
		summary:      "Lists the MCP servers of an agent.",
		doc:          "With no `scope` it lists those of the user, and those of `workspacePath` if that is given.",
		route:        "GET " + servers,
		outputFields: serverFields,
		params:       []param{provider(), scopes, workspace, sensitive},
		check:        checkScope,
		run:          listServers,
	}, {
		name:         "save",
		summary:      "Registers an MCP server with an agent, in place of any of that name.",
		route:        "POST " + servers,
		resultField:  "server",
		outputFields: serverFields,
		params:       slices.Concat([]param{provider()}, definition, []param{sensitive}),
		risk:         commandRisk,
		riskyIf:      runsCommand,
		check:        checkScope,
	}, {
		name:         "saveForAll",
		summary:      "Registers a `stdio` or `http` MCP server with every agent.",
		doc:          "It fails if any refuses, and the others then keep it.",
		route:        "POST /api/providers/mcp/servers/global",
		resultField:  "results",
		outputFields: "provider created",
		params:       definition,
		risk:         commandRisk,
		riskyIf:      runsCommand,
		check:        checkScope,
		run:          saveForAll,
	}, {
		name:         "delete",
		summary:      "Removes an MCP server from an agent.",
		route:        "DELETE " + servers + "/{name}",
		successField: "removed",
		outputFields: "provider name scope removed",
		params:       []param{provider(), name, scope, workspace},
		risk:         "deletes its configuration, secrets included",
		check:        checkScope,
	}}
}

// checkScope requires a folder for a project's scope. Without one, the server would use its own working directory.
func checkScope(s *step) error {
	if s.args.Has("scope") && s.args.String("scope") != "user" && !s.args.Has("workspacePath") {
		return fmt.Errorf("parameters.workspacePath: the scope %s needs it", s.args.String("scope"))
	}
	return nil
}

func listServers(ctx context.Context, s *step) ([]value.Item, error) {
	r := s.request()
	if !s.args.Has("workspacePath") {
		r.Query.Set("scope", "user")
	}
	reply, err := s.client.JSON(ctx, r)
	if err != nil {
		return nil, err
	}
	byScope, grouped := api.At(reply, "scopes").(*value.Object)
	if !grouped {
		return s.items(api.At(reply, "servers"))
	}
	servers := []any{}
	for _, list := range byScope.All() {
		servers = append(servers, api.List(list)...)
	}
	return s.items(servers)
}

func saveForAll(ctx context.Context, s *step) ([]value.Item, error) {
	items, err := sendRequest(ctx, s)
	if err != nil {
		return nil, err
	}
	var refusals []string
	for _, item := range items {
		if api.At(item.JSON, "created") != true {
			refusals = append(refusals, api.Text(item.JSON, "provider")+": "+api.Text(item.JSON, "error"))
		}
	}
	if refusals != nil {
		err := errors.New("it was not saved for " + strings.Join(refusals, "; "))
		return nil, &node.Failure{Err: err, Result: value.NewObject("results", value.Bare(items))}
	}
	return items, nil
}
