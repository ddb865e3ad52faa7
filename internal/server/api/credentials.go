package api

import (
	"context"
	"fmt"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/server/auth"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func (s *Server) addCredentialOperations(r router) {
	register(r, s.listCredentials, operation{
		id:      "list-credentials",
		route:   "GET /credentials",
		needs:   auth.Administer,
		summary: "List the credentials, without their fields",
	})
	register(r, s.putCredential, operation{
		id:      "put-credential",
		route:   "PUT /credentials/{name}",
		needs:   auth.Administer,
		summary: "Store a credential, in place of any other of that name",
	})
	register(r, s.deleteCredential, operation{
		id:      "delete-credential",
		route:   "DELETE /credentials/{name}",
		needs:   auth.Administer,
		summary: "Delete a credential",
	})
}

// Credential is all that the API ever gives back of a credential.
type Credential struct {
	Name    string    `json:"name"`
	Type    string    `json:"type"`
	Updated time.Time `json:"updatedAt"`
}

func (s *Server) listCredentials(ctx context.Context, _ *emptyRequest) (*jsonResponse[[]Credential], error) {
	stored, err := s.Vault.List(ctx)
	if err != nil {
		return nil, err
	}
	list := []Credential{}
	for _, c := range stored {
		list = append(list, Credential{Name: c.Name, Type: c.Type, Updated: c.Updated.UTC()})
	}
	return respond(list, nil)
}

// NewCredential is the body of a request to store a credential.
type NewCredential struct {
	Type   string    `json:"type"`
	Fields value.Box `json:"fields" writeOnly:"true"`
}

type putCredentialRequest struct {
	Name string `path:"name"`
	Body NewCredential
}

func (s *Server) putCredential(ctx context.Context, in *putCredentialRequest) (*noContent, error) {
	credentialType, err := credential.FindType(in.Body.Type)
	if err != nil {
		return nil, unprocessable(err)
	}
	if err := credential.CheckName(in.Name); err != nil {
		return nil, unprocessable(err)
	}
	given, _ := in.Body.Fields.Value.(*value.Object) // Anything but an object counts as having no fields.
	fields, err := credentialType.Check(given)
	if err != nil {
		return nil, unprocessable(err)
	}
	return nil, s.Vault.Set(ctx, credential.Credential{Name: in.Name, Type: in.Body.Type, Fields: fields})
}

func (s *Server) deleteCredential(ctx context.Context, in *nameRequest) (*noContent, error) {
	if err := credential.CheckName(in.Name); err != nil {
		return nil, unprocessable(err)
	}
	found, err := s.Vault.Delete(ctx, in.Name)
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, fmt.Errorf("credential %q: %w", in.Name, store.ErrNotFound)
	}
	return &noContent{}, nil
}
