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

const apiPrefix = "/api/v1"

// addOperations adds the REST API to the server. The library huma reads and checks each request, writes
// each response, and derives the OpenAPI document from the handlers' types.
func (s *Server) addOperations() {
	config := huma.DefaultConfig("nightherd", s.Version)
	config.OpenAPIPath = apiPrefix + "/openapi"
	config.DocsPath = "" // Its page of docs would load scripts from another site.
	config.SchemasPath = ""
	config.CreateHooks = nil // Its hooks would add a field to each response.
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"token": {}}}
	config.Components.Schemas.RegisterTypeAlias(reflect.TypeFor[value.Box](), reflect.TypeFor[any]())

	r := router{api: humago.New(s.mux, config), maxBodyBytes: s.Limits.BodyBytes}
	r.api.UseMiddleware(s.hideWebhookPaths)
	s.addWorkflowOperations(r)
	s.addExecutionOperations(r)
	s.addApprovalOperations(r)
	s.addCredentialOperations(r)
	s.addTokenOperations(r)
	s.addUsageOperation(r)
	s.addStepOperation(r)
}

// router is where operations are registered.
type router struct {
	api          huma.API
	maxBodyBytes int64
}

// operation describes one request of the REST API.
type operation struct {
	// id and summary are for the OpenAPI document.
	id, summary string
	// route is a method and a path below apiPrefix, such as "GET /workflows".
	route string
	// needs is what the caller's role must allow. Its zero value admits only an admin.
	needs auth.Action
	// successStatus is needed only if it is not 200, or 204 for a response with no body.
	successStatus int
	// takesWorkflow means that the body is a workflow in JSON or YAML, which the handler reads from RawBody.
	takesWorkflow bool
	// streams is the media type of a response that the handler writes by itself.
	streams string
}

// register adds an operation. It is the only way to do so, so that no operation can lack the check of the role.
func register[In, Out any](r router, handle func(context.Context, *In) (*Out, error), op operation) {
	huma.Register(r.api, r.describe(op), func(ctx context.Context, in *In) (*Out, error) {
		out, err := handle(ctx, in)
		if err != nil {
			return nil, problemFor(ctx, err)
		}
		return out, nil
	})
}

func (r router) describe(op operation) huma.Operation {
	method, path, _ := strings.Cut(op.route, " ")
	resource := strings.Split(path, "/")[1]
	described := huma.Operation{
		OperationID:   op.id,
		Method:        method,
		Path:          apiPrefix + path,
		Summary:       op.summary,
		Description:   "Roles: " + strings.Trim(fmt.Sprint(op.needs.Roles()), "[]"),
		Tags:          []string{resource},
		DefaultStatus: op.successStatus,
		// huma refuses a body that reaches its limit, and ours is the size of the largest that is allowed.
		MaxBodyBytes:                 r.maxBodyBytes + 1,
		BodyReadTimeout:              bodyTimeout,
		RejectUnknownQueryParameters: true,
		Middlewares:                  huma.Middlewares{requireRole(op.needs), r.reserveBody},
	}
	if op.takesWorkflow {
		document := &huma.MediaType{Schema: &huma.Schema{Description: "A workflow, as in a file."}}
		content := map[string]*huma.MediaType{"application/json": document, "application/yaml": document}
		described.RequestBody = &huma.RequestBody{Required: true, Content: content}
		described.SkipValidateBody = true
	}
	if op.streams != "" {
		success := &huma.Response{Description: http.StatusText(http.StatusOK), Content: map[string]*huma.MediaType{op.streams: {}}}
		described.Responses = map[string]*huma.Response{"200": success}
	}
	return described
}

// requireRole returns a middleware that refuses a caller whose role does not allow an action.
func requireRole(action auth.Action) func(huma.Context, func(huma.Context)) {
	return func(c huma.Context, next func(huma.Context)) {
		ctx := c.Context()
		if err := authorize(ctx, action); err != nil {
			writeError(ctx, exchangeOf(ctx), err)
			return
		}
		next(c)
	}
}

// reserveBody is a middleware that takes the quota for the whole body before any of it is read. If the quota
// ran out during the reading, huma would report that as the server's own fault.
func (r router) reserveBody(c huma.Context, next func(huma.Context)) {
	request, _ := humago.Unwrap(c)
	size := request.ContentLength
	if size < 0 {
		size = r.maxBodyBytes // The caller has not said how long the body is.
	}
	x := exchangeOf(c.Context())
	if !x.body.reserve(size) {
		writeError(c.Context(), x, errBodyQuota)
		return
	}
	next(c)
}

// The requests and the responses that several operations have.
type (
	emptyRequest struct{}

	idRequest struct {
		ID string `path:"id"`
	}

	nameRequest struct {
		Name string `path:"name"`
	}

	// noContent is a response with the status 204.
	noContent struct{}

	jsonResponse[T any] struct{ Body T }
)

// respond turns the results of a call into those of a handler.
func respond[T any](body T, err error) (*jsonResponse[T], error) {
	if err != nil {
		return nil, err
	}
	return &jsonResponse[T]{Body: body}, nil
}
