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
	const servers, serverFields = "/api/providers/{provider}/mcp/servers", "provider name scope transport"
	const commandRisk = "has a `command`, which the agent will run on the server"
	name := text("name", "The server's name.").required()
	scopes := choice("scope", "Where it is registered. Only Claude has `local`.", "user", "project", "local")
	scope, workspace := scopes.or("user"), serverPath("workspacePath", "The project's folder, for a scope other than `user`.")
	sensitive := flag("includeSensitive", "Give `env`, `headers` and other secrets in clear. They then pass through the workflow and into its output.").or(false).own().guarded(asSetting)
	definition := []param{
		name, scope, workspace,
		choice("transport", "How the agent reaches it. Only Claude has `sse`.", "stdio", "http", "sse").required(),
		text("command", "For `stdio`: the program."),
		texts("args", "Its arguments."),
		textMap("env", "Its environment."),
		text("cwd", "Its working directory."),
		text("url", "For `http` and `sse`: the address."),
		textMap("headers", "Headers to send there."),
		texts("envVars", "For Codex: variables to pass on from its own environment."),
		text("bearerTokenEnvVar", "For Codex: the variable that holds a bearer token."),
		textMap("envHttpHeaders", "For Codex: headers, and the variables that hold their values."),
	}
	for i, p := range definition {
		definition[i].guard = cmp.Or(p.guard, &asCode)
	}
	runsCommand := func(args node.Args) bool { return args.String("transport") == "stdio" || args.Has("command") }
	return []operation{{
		name: "list", summary: "Lists the MCP servers of an agent.", doc: "With no `scope` it lists those of the user, and those of `workspacePath` if that is given.",
		route: "GET " + servers, gives: serverFields,
		params: []param{provider(), scopes, workspace, sensitive},
		check:  checkScope,
		run:    listServers,
	}, {
		name: "save", summary: "Registers an MCP server with an agent, in place of any of that name.",
		route: "POST " + servers, take: "server", gives: serverFields,
		params: slices.Concat([]param{provider()}, definition, []param{sensitive}),
		risk:   commandRisk, risky: runsCommand,
		check: checkScope,
	}, {
		name: "saveForAll", summary: "Registers a `stdio` or `http` MCP server with every agent.", doc: "It fails if any refuses, and the others then keep it.",
		route: "POST /api/providers/mcp/servers/global", take: "results", gives: "provider created",
		params: definition,
		risk:   commandRisk, risky: runsCommand,
		check: checkScope,
		run:   saveForAll,
	}, {
		name: "delete", summary: "Removes an MCP server from an agent.",
		route: "DELETE " + servers + "/{name}", proof: "removed", gives: "provider name scope removed",
		params: []param{provider(), name, scope, workspace},
		risk:   "deletes its configuration, secrets included",
		check:  checkScope,
	}}
}

// checkScope keeps the server from taking its own folder for the project.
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
	byScope, several := api.At(reply, "scopes").(*value.Object)
	if !several {
		return s.items(api.At(reply, "servers"))
	}
	servers := []any{}
	for _, list := range byScope.All() {
		servers = append(servers, api.List(list)...)
	}
	return s.items(servers)
}

func saveForAll(ctx context.Context, s *step) ([]value.Item, error) {
	items, err := plain(ctx, s)
	var refusals []string
	for _, item := range items {
		if api.At(item.JSON, "created") != true {
			refusals = append(refusals, api.Text(item.JSON, "provider")+": "+api.Text(item.JSON, "error"))
		}
	}
	if refusals != nil {
		return nil, &node.Failure{Err: errors.New("it was not saved for " + strings.Join(refusals, "; ")), Result: value.NewObject("results", value.Bare(items))}
	}
	return items, err
}
