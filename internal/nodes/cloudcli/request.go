package cloudcli

import (
	"fmt"
	"net/url"
	"strings"

	api "github.com/nightherd-dev/nightherd/internal/cloudcli"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// request builds the request that the operation describes, from the step's parameters.
func (s *step) request() api.Request {
	r := api.Request{Method: s.op.method(), Path: s.path, Query: s.query(), Auth: s.op.auth, Effect: s.op.effect}
	body := s.requestFields(inBody)
	if body.Len() > 0 || s.op.defaultPlace() == inBody {
		r.Body = body
	}
	return r
}

// query returns the request's query. A list becomes a repeated parameter.
func (s *step) query() url.Values {
	query := url.Values{}
	for name, v := range s.requestFields(inQuery).All() {
		for _, element := range asList(v) {
			query.Add(name, formText(element))
		}
	}
	return query
}

// requestFields returns the fields of the query or the body. It starts with the user's extra
// fields. The operation's parameters override those, and its fixed fields override both.
func (s *step) requestFields(where place) *value.Object {
	fields := &value.Object{}
	for name, v := range s.args.Nested(extraFieldsParam(where)).All() {
		if !value.Missing(v) {
			fields.Set(name, v)
		}
	}
	for _, p := range s.op.params {
		if s.op.placeOf(p) != where {
			continue
		}
		path := value.ParsePath(p.serverName)
		if s.args.Has(p.Name) {
			path.Set(fields, s.args.Get(p.Name))
		} else {
			path.Delete(fields) // An extra field with this name was blank, which means unset.
		}
	}
	if where == s.op.defaultPlace() {
		fields.Merge(s.op.fixed)
	}
	return fields
}

// extraFieldsParam names the parameter in which the user can give extra fields for the query or the body.
func extraFieldsParam(where place) string {
	if where == inQuery {
		return "query"
	}
	return "body"
}

// adoptExtraFields lets the extra fields in query and body supply the parameters that the workflow
// leaves unset. They then pass the same checks as those parameters, and need the same confirmation.
func (s *step) adoptExtraFields() error {
	for _, p := range s.op.params {
		where := s.op.placeOf(p)
		if where == nowhere || s.setsExplicitly(p.Name) {
			continue
		}
		source := extraFieldsParam(where)
		v, given := value.ParsePath(p.serverName).Get(s.args.Nested(source).Object)
		if !given {
			continue
		}
		var problems []error
		adopted := node.Conform([]node.Param{p.Param}, value.NewObject(p.Name, v), func(_ string, err error) {
			problems = append(problems, err)
		})
		if len(problems) > 0 {
			return fmt.Errorf("parameters.%s.%s: %w", source, p.serverName, problems[0])
		}
		s.args.Set(p.Name, adopted.Get(p.Name))
	}
	return nil
}

// setsExplicitly reports whether the workflow sets a parameter, rather than leaving it at its default.
func (s *step) setsExplicitly(name string) bool {
	written := s.call.Binding.Written(name)
	return s.args.Has(name) && written != nil && written != ""
}

// expandPath replaces each {name} or {name...} in a path template with that parameter's value.
func (s *step) expandPath(template string) (string, error) {
	segments := strings.Split(template, "/")
	for i, segment := range segments {
		if !strings.HasPrefix(segment, "{") {
			continue
		}
		name, allowSlashes := strings.CutSuffix(strings.Trim(segment, "{}"), "...")
		given := s.args.String(name)
		escaped, ok := escapeForPath(given, allowSlashes)
		if !ok {
			return "", fmt.Errorf("parameters.%s: %s cannot be part of a URL's path", name, value.Describe(given))
		}
		segments[i] = escaped
	}
	return strings.Join(segments, "/"), nil
}

// escapeForPath escapes text for use in a URL's path. It refuses text that could lead to another route.
func escapeForPath(text string, allowSlashes bool) (escaped string, ok bool) {
	if text == "" && !allowSlashes {
		return "", false
	}
	segments := []string{text}
	if allowSlashes {
		segments = strings.Split(strings.Trim(text, "/"), "/")
	}
	for i, segment := range segments {
		if segment == "." || segment == ".." || strings.ContainsAny(segment, `/\`) {
			return "", false
		}
		segments[i] = url.PathEscape(segment)
	}
	return strings.Join(segments, "/"), true
}

// formText writes a value as text for a query or a form. A list or an object is written as JSON.
func formText(v any) string {
	switch v.(type) {
	case []any, *value.Object:
		return value.JSON(v)
	}
	return value.Text(v)
}

// asList returns v if it is a list, and otherwise a list that holds only v.
func asList(v any) []any {
	if list, isList := v.([]any); isList {
		return list
	}
	return []any{v}
}
