package cloudcli

import (
	"context"

	api "github.com/nightherd-dev/nightherd/internal/cloudcli"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func providerOperations() []operation {
	const models = "/api/providers/{provider}/models"
	const capabilityFields = "provider permissionModes defaultPermissionMode"
	record := integer("recordId", 1, 1<<31, "The `recordId` of a model that was added.").required()
	id := text("model", "The id that the agent's CLI knows the model by.").required().sentAs("id")
	label := text("label", "The name to show.").required().sentAs("model")
	return []operation{{
		name:         "list",
		summary:      "Lists the agents that CloudCLI supports, with what each can do.",
		route:        "GET /api/providers/capabilities",
		resultField:  "providers",
		outputFields: capabilityFields,
	}, {
		name:         "getCapabilities",
		summary:      "Says what one agent can do.",
		route:        "GET /api/providers/{provider}/capabilities",
		outputFields: capabilityFields,
		params:       []param{provider()},
	}, {
		name:         "getAuthStatus",
		summary:      "Says whether an agent is installed and logged in.",
		doc:          "It is the server's guess, and can be wrong either way.",
		route:        "GET /api/providers/{provider}/auth/status",
		outputFields: "provider installed authenticated",
		params:       []param{provider()},
	}, {
		name:         "listModels",
		summary:      "Lists the models of an agent.",
		route:        "GET " + models,
		outputFields: "value label isDefault",
		params:       []param{provider()},
		run:          listModels,
	}, {
		name:         "addModel",
		summary:      "Adds a model to an agent's list.",
		route:        "POST " + models,
		resultField:  "model",
		outputFields: "value label recordId",
		params:       []param{provider(), id, label},
	}, {
		name:         "updateModel",
		summary:      "Changes a model that was added.",
		route:        "PATCH " + models + "/{recordId}",
		resultField:  "model",
		outputFields: "value label recordId",
		params:       []param{provider(), record, id, label},
	}, {
		name:         "deleteModel",
		summary:      "Takes a model that was added off the list.",
		route:        "DELETE " + models + "/{recordId}",
		resultField:  "model",
		outputFields: "value label recordId",
		params:       []param{provider(), record},
		risk:         "cannot be undone",
	}}
}

func listModels(ctx context.Context, s *step) ([]value.Item, error) {
	reply, err := s.client.JSON(ctx, s.request())
	if err != nil {
		return nil, err
	}
	items, err := s.items(api.At(reply, "models", "OPTIONS"))
	if err != nil {
		return nil, err
	}
	for _, item := range items {
		item.JSON.Set("isDefault", api.Text(item.JSON, "value") == api.Text(reply, "models", "DEFAULT"))
	}
	return items, nil
}
