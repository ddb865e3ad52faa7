//go:build forges

package forges_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/forges"
)

func installed(name string) string { return testenv.Root() + "/.cache/forges/" + name }

var (
	gitHubAPI      = sync.OnceValue(func() *forges.Description { return must(forges.ReadDescription(installed("github-openapi.json"))) })
	gitHubWebhooks = sync.OnceValue(func() *forges.Description {
		return must(forges.ReadDescription(installed("github-openapi-webhooks.json")))
	})
	gitHubGraphQL = sync.OnceValue(readGraphQLSchema)
)

// checkAgainstGitHubsDescriptions runs once all the tests have, on all that they made the stand-in do.
func checkAgainstGitHubsDescriptions(exchanges []forges.Exchange) error {
	var problems []error
	for _, e := range exchanges {
		if err := checkExchange(e); err != nil {
			problems = append(problems, fmt.Errorf("%s %s%s: %w", e.Method, e.Path, e.Event, err))
		}
	}
	return errors.Join(problems...)
}

func checkExchange(e forges.Exchange) error {
	switch {
	case e.Event != "":
		return gitHubWebhooks().Check(e)
	case e.Path == "/graphql":
		var request struct{ Query string }
		return errors.Join(json.Unmarshal([]byte(e.Request), &request), checkQuery(request.Query))
	case e.Status == 401 || e.Status == 307:
		// GitHub documents these once, for all operations.
		return nil
	}
	return gitHubAPI().Check(e)
}

// checkAgainstGitLabsDescription does nothing without a file, since no package has that description.
func checkAgainstGitLabsDescription(file string, exchanges []forges.Exchange) error {
	if file == "" {
		return nil
	}
	description := must(forges.ReadDescription(file))
	problems := map[string]error{}
	checked := 0
	for _, e := range exchanges {
		// It has no webhooks, and leaves out the refusals that all operations share.
		if e.Event != "" || e.Status == 401 || e.Status == 403 {
			continue
		}
		checked++
		e.Path = "/api/v4" + e.Path
		// It gives a member's level as a string. GitLab's manual and its own client have a number.
		if err := description.Check(e); err != nil && !strings.HasPrefix(err.Error(), "access_level: ") {
			problems[err.Error()] = fmt.Errorf("%s %s: %w", e.Method, e.Path, err)
		}
	}
	fmt.Printf("%d exchanges were checked against %s\n", checked, file)
	return errors.Join(slices.Collect(maps.Values(problems))...)
}

type graphQLType struct {
	Name   string
	OfType *graphQLType
	Fields []graphQLField
}

type graphQLField struct {
	Name string
	Args []struct{ Name string }
	Type graphQLType
}

// readGraphQLSchema returns each field by the name of its type, a dot and its own.
func readGraphQLSchema() map[string]graphQLField {
	var file struct {
		Schema struct{ Types []graphQLType } `json:"__schema"`
	}
	if err := json.Unmarshal(must(os.ReadFile(installed("github-graphql-schema.json"))), &file); err != nil {
		panic(err)
	}
	fields := map[string]graphQLField{}
	for _, typ := range file.Schema.Types {
		for _, field := range typ.Fields {
			fields[typ.Name+"."+field.Name] = field
		}
	}
	return fields
}

// checkQuery returns an error unless the schema has each field and argument of a query without fragments.
func checkQuery(query string) error {
	var parents []string
	last := "Query"
	_, selection, _ := strings.Cut(query, "{")
	for _, token := range regexp.MustCompile(`[{}]|(\w+)(?:\((.*?)\))?`).FindAllStringSubmatch("{"+selection, -1) {
		switch token[0] {
		case "{":
			parents = append(parents, last)
			continue
		case "}":
			parents = parents[:len(parents)-1]
			continue
		}
		name := parents[len(parents)-1] + "." + token[1]
		field, exists := gitHubGraphQL()[name]
		if !exists {
			return fmt.Errorf("there is no field %s", name)
		}
		for _, argument := range regexp.MustCompile(`(\w+):`).FindAllStringSubmatch(token[2], -1) {
			if !slices.Contains(field.Args, struct{ Name string }{argument[1]}) {
				return fmt.Errorf("%s has no argument %s", name, argument[1])
			}
		}
		for typ := &field.Type; typ != nil; typ = typ.OfType {
			last = typ.Name
		}
	}
	return nil
}

func TestWhatGitHubDoesNotDescribeIsFound(t *testing.T) {
	t.Parallel()
	const pulls = "/repos/a/b/pulls"
	for problem, e := range map[string]forges.Exchange{
		"no such operation":           {Method: "GET", Path: "/repos/a/b/pull"},
		"no parameter branch":         {Method: "GET", Path: pulls, Query: url.Values{"branch": {"x"}}},
		"state cannot be opened":      {Method: "GET", Path: pulls, Query: url.Values{"state": {"opened"}}},
		"lacks the field base":        {Method: "POST", Path: pulls, Request: `{"head": "x"}`},
		"no status 418":               {Method: "GET", Path: pulls, Request: "null", Status: 418},
		"no field iid":                {Method: "GET", Path: pulls, Request: "null", Status: 200, Response: `[{"iid": 1}]`},
		"sha: 1 is not of the type":   {Method: "GET", Path: pulls, Request: "null", Status: 200, Response: `[{"head": {"sha": 1}}]`},
		"no field labels":             {Event: "issues-labeled", Response: `{"labels": []}`},
		"no field Repository.ticket":  {Method: "POST", Path: "/graphql", Request: `{"query": "{ repository { ticket } }"}`},
		"repository has no argument ": {Method: "POST", Path: "/graphql", Request: `{"query": "{ repository(path: 1) { name } }"}`},
	} {
		wantText(t, checkExchange(e), problem)
	}
}
