package api

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/server/auth"
)

// Spending is a sum of model calls. Those with no price are summed apart from the others.
type Spending struct {
	Day      string `json:"day"`
	Workflow string `json:"workflow"`
	Agent    string `json:"agent"`
	Model    string `json:"model"`
	budget.Figures
}

func (s *Server) addUsage(to registrar) {
	add(to, operation{id: "get-usage", route: "GET /usage", needs: auth.Read, summary: "Report what agents have spent, by day, workflow, agent and model"},
		func(ctx context.Context, in *struct {
			Days      int    `query:"days" default:"30" minimum:"1" maximum:"36500" doc:"How many days to cover, today included."`
			Execution string `query:"execution" pattern:"^[[:print:]]*$" doc:"Cover only this one, on whatever day."`
		}) (*reply[[]Spending], error) {
			lines, err := s.Budget.Report(ctx, in.Days, in.Execution)
			list := []Spending{}
			for _, l := range lines {
				if visible(ctx, l.Workflow) == nil {
					list = append(list, Spending{l.Day, l.Workflow, l.Agent, l.Model, l.Figures()})
				}
			}
			return replyWith(list, err)
		})
}

// Usage is [budget.Keeper.Report] at the server.
func (c *Client) Usage(ctx context.Context, days int, execution string) (lines []budget.Line, _ error) {
	list, err := call[[]Spending](ctx, c, http.MethodGet, fmt.Sprintf("/usage?days=%d&execution=%s", days, url.QueryEscape(execution)), nil)
	for _, s := range list {
		lines = append(lines, budget.Line{Day: s.Day, Workflow: s.Workflow, Agent: s.Agent, Model: s.Model, Total: s.Total()})
	}
	return lines, err
}
