package api

import (
	"context"
	"fmt"
	"net/http"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/nightherd-dev/nightherd/internal/server/auth"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const prefix = "/api/v1"

// operation describes one part of the API.
type operation struct {
	id, route, summary string
	needs              auth.Action
	status             int // of success, if that is not 200, or 204 with no body
	// takesDocument means a RawBody, which is for us to read.
	takesDocument bool
	// gives is the media type of a response that is streamed.
	gives string
}

// reply is a response whose body is JSON.
type reply[T any] struct{ Body T }

func replyWith[T any](body T, err error) (*reply[T], error) { return &reply[T]{body}, err }

type byID struct {
	ID string `path:"id"`
}

type byName struct {
	Name string `path:"name"`
}

// registrar is where operations are added.
type registrar struct {
	huma.API
	limits Limits
}

// add is the only way in for an operation, so none can be without a role.
func add[In, Out any](to registrar, op operation, handle func(context.Context, *In) (*Out, error)) {
	method, path, _ := strings.Cut(op.route, " ")
	described := huma.Operation{
		OperationID: op.id, Method: method, Path: prefix + path, Summary: op.summary, DefaultStatus: op.status,
		Description: "Roles: " + strings.Trim(fmt.Sprint(op.needs.Roles()), "[]"), Tags: []string{strings.Split(path, "/")[1]},
		MaxBodyBytes: to.limits.BodyBytes + 1, BodyReadTimeout: bodyTime, RejectUnknownQueryParameters: true,
		Middlewares: huma.Middlewares{func(c huma.Context, next func(huma.Context)) {
			// huma takes any failure to read a body for the server's, so the room is taken first.
			r, _ := humago.Unwrap(c)
			x, size := exchangeOf(c.Context()), r.ContentLength
			if size < 0 {
				size = to.limits.BodyBytes
			}
			if err := permit(c.Context(), op.needs); err != nil {
				fail(c.Context(), x, err)
			} else if !x.body.hold(size) {
				fail(c.Context(), x, errNoRoom)
			} else {
				next(c)
			}
		}},
	}
	if op.takesDocument {
		anything := &huma.MediaType{Schema: &huma.Schema{Description: "A workflow, as in a file."}}
		described.SkipValidateBody = true
		described.RequestBody = &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{"application/json": anything, "application/yaml": anything}}
	}
	if op.gives != "" {
		described.Responses = map[string]*huma.Response{"200": {Description: http.StatusText(http.StatusOK), Content: map[string]*huma.MediaType{op.gives: {}}}}
	}
	huma.Register(to.API, described, func(ctx context.Context, in *In) (*Out, error) {
		out, err := handle(ctx, in)
		if err != nil {
			return nil, explain(ctx, err)
		}
		return out, nil
	})
}

func (s *Server) addOperations() {
	config := huma.DefaultConfig("nightherd", s.Version)
	// Its page of docs loads scripts from elsewhere, and its hooks add a field to each response.
	config.OpenAPIPath, config.DocsPath, config.SchemasPath, config.CreateHooks = prefix+"/openapi", "", "", nil
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"token": {}}}
	config.Components.Schemas.RegisterTypeAlias(reflect.TypeFor[value.Box](), reflect.TypeFor[any]())
	to := registrar{humago.New(s.mux, config), s.Limits}
	s.addWorkflows(to)
	s.addExecutions(to)
	s.addApprovals(to)
	s.addSecrets(to)
	s.addUsage(to)
	s.addSteps(to)
}
