package api

import (
	"context"
	"net/http"

	"github.com/nightherd-dev/nightherd/internal/server/auth"
)

func (s *Server) addTokenOperations(r router) {
	register(r, s.listTokens, operation{
		id:      "list-tokens",
		route:   "GET /tokens",
		needs:   auth.Administer,
		summary: "List the tokens' names and roles",
	})
	register(r, s.createToken, operation{
		id:            "create-token",
		route:         "POST /tokens",
		needs:         auth.Administer,
		summary:       "Make a token, which is shown only this once",
		successStatus: http.StatusCreated,
	})
	register(r, s.revokeToken, operation{
		id:      "revoke-token",
		route:   "DELETE /tokens/{name}",
		needs:   auth.Administer,
		summary: "Revoke a token",
	})
}

func (s *Server) listTokens(ctx context.Context, _ *emptyRequest) (*jsonResponse[[]auth.Token], error) {
	return respond(s.Auth.Tokens(ctx))
}

// NewToken is the body of a request for a token.
type NewToken struct {
	Name string `json:"name"`
	Role string `json:"role" enum:"admin,operator,viewer,author"`
}

type createTokenRequest struct{ Body NewToken }

func (s *Server) createToken(ctx context.Context, in *createTokenRequest) (*jsonResponse[auth.Issued], error) {
	if err := auth.CheckNameAndRole(in.Body.Name, in.Body.Role); err != nil {
		return nil, unprocessable(err)
	}
	addToLog(ctx, "token", in.Body.Name, "role", in.Body.Role)
	return respond(s.Auth.IssueToken(ctx, in.Body.Name, in.Body.Role))
}

func (s *Server) revokeToken(ctx context.Context, in *nameRequest) (*noContent, error) {
	return nil, s.Auth.RevokeToken(ctx, in.Name)
}
