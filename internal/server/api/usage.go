package api

import (
	"context"

	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/server/auth"
)

func (s *Server) addUsageOperation(r router) {
	register(r, s.getUsage, operation{
		id:      "get-usage",
		route:   "GET /usage",
		needs:   auth.Read,
		summary: "Report what agents have spent, by day, workflow, agent and model",
	})
}

// Spending is a sum of model calls. The calls that have no price are summed apart from the others.
type Spending struct {
	Day      string `json:"day"`
	Workflow string `json:"workflow"`
	Agent    string `json:"agent"`
	Model    string `json:"model"`
	budget.Figures
}

type usageRequest struct {
	Days      int    `query:"days" default:"30" minimum:"1" maximum:"36500" doc:"How many days to cover, today included."`
	Execution string `query:"execution" pattern:"^[[:print:]]*$" doc:"Cover only this execution, on whatever day."`
}

func (s *Server) getUsage(ctx context.Context, in *usageRequest) (*jsonResponse[[]Spending], error) {
	lines, err := s.Budget.Report(ctx, in.Days, in.Execution)
	if err != nil {
		return nil, err
	}
	list := []Spending{}
	for _, line := range lines {
		if !callerOf(ctx).CanSee(line.Workflow) {
			continue
		}
		list = append(list, Spending{Day: line.Day, Workflow: line.Workflow, Agent: line.Agent, Model: line.Model, Figures: line.Figures()})
	}
	return respond(list, nil)
}
