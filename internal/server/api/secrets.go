package api

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/server/auth"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Credential is all that the API gives back of one.
type Credential struct {
	Name    string    `json:"name"`
	Type    string    `json:"type"`
	Updated time.Time `json:"updatedAt"`
}

// NewCredential is one to store.
type NewCredential struct {
	Type   string    `json:"type"`
	Fields value.Box `json:"fields" writeOnly:"true"`
}

// NewToken asks for a token.
type NewToken struct {
	Name string `json:"name"`
	Role string `json:"role" enum:"admin,operator,viewer,author"`
}

func (c NewCredential) check(name string) (credential.Credential, error) {
	checked := credential.Credential{Name: name, Type: c.Type}
	t, err := credential.FindType(c.Type)
	if err == nil {
		err = credential.CheckName(name)
	}
	if fields, _ := c.Fields.Value.(*value.Object); err == nil {
		checked.Fields, err = t.Check(fields)
	}
	if err != nil {
		return checked, huma.Error422UnprocessableEntity(err.Error())
	}
	return checked, nil
}

func (s *Server) addSecrets(to registrar) {
	add(to, operation{id: "list-credentials", route: "GET /credentials", needs: auth.Administer, summary: "List the credentials, without their fields"},
		func(ctx context.Context, _ *struct{}) (*reply[[]Credential], error) {
			sealed, err := s.Vault.List(ctx)
			list := []Credential{}
			for _, c := range sealed {
				list = append(list, Credential{c.Name, c.Type, c.Updated.UTC()})
			}
			return replyWith(list, err)
		})

	add(to, operation{id: "put-credential", route: "PUT /credentials/{name}", needs: auth.Administer, summary: "Store a credential, in place of any other of that name"},
		func(ctx context.Context, in *struct {
			Name string `path:"name"`
			Body NewCredential
		}) (*struct{}, error) {
			c, err := in.Body.check(in.Name)
			if err != nil {
				return nil, err
			}
			return nil, s.Vault.Set(ctx, c)
		})

	add(to, operation{id: "delete-credential", route: "DELETE /credentials/{name}", needs: auth.Administer, summary: "Delete a credential"},
		func(ctx context.Context, in *byName) (*struct{}, error) {
			if err := credential.CheckName(in.Name); err != nil {
				return nil, huma.Error422UnprocessableEntity(err.Error())
			}
			found, err := s.Vault.Delete(ctx, in.Name)
			if err == nil && !found {
				err = fmt.Errorf("credential %q: %w", in.Name, store.ErrNotFound)
			}
			return nil, err
		})

	add(to, operation{id: "list-tokens", route: "GET /tokens", needs: auth.Administer, summary: "List the tokens' names and roles"},
		func(ctx context.Context, _ *struct{}) (*reply[[]auth.Token], error) {
			return replyWith(s.Auth.Tokens(ctx))
		})

	add(to, operation{id: "create-token", route: "POST /tokens", needs: auth.Administer, status: http.StatusCreated, summary: "Make a token, which is shown only this once"},
		func(ctx context.Context, in *struct{ Body NewToken }) (*reply[auth.Issued], error) {
			if err := auth.CheckNameAndRole(in.Body.Name, in.Body.Role); err != nil {
				return nil, huma.Error422UnprocessableEntity(err.Error())
			}
			note(ctx, "token", in.Body.Name, "role", in.Body.Role)
			return replyWith(s.Auth.IssueToken(ctx, in.Body.Name, in.Body.Role))
		})

	add(to, operation{id: "revoke-token", route: "DELETE /tokens/{name}", needs: auth.Administer, summary: "Revoke a token"},
		func(ctx context.Context, in *byName) (*struct{}, error) {
			return nil, s.Auth.RevokeToken(ctx, in.Name)
		})
}
