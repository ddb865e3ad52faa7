package node_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

var exampleParams = []node.Param{
	{Name: "name", Kind: node.String, Required: true},
	{Name: "count", Kind: node.Integer, Min: 1, Max: 9, Default: value.Int(2)},
	{Name: "mode", Kind: node.String, Choices: []string{"fast", "slow"}},
	{Name: "tags", Kind: node.List, Of: &node.Param{Kind: node.String}},
	{Name: "env", Kind: node.Map, Of: &node.Param{Kind: node.String}},
	{Name: "old", Kind: node.Boolean, Before: 2},
}

// bind returns the parameters that a node has, or else its problems.
func bind(t *testing.T, typ *node.Type, parameters string) string {
	t.Helper()
	written, err := value.AsObject(parameters)
	if err != nil {
		t.Fatal(err)
	}
	var problems workflow.Problems
	binding := node.Bind(typ, &workflow.Node{Name: "N", Parameters: written}, &problems)
	if problems != nil {
		return fmt.Sprint(problems)
	}
	return value.JSON(binding.Constants().Object)
}

func TestParametersAreConvertedOrRefusedByName(t *testing.T) {
	typ := &node.Type{Name: "test.example", Versions: []float64{1, 2}, Params: exampleParams}
	for parameters, want := range map[string]string{
		`{"name": 7, "count": "3", "mode": " "}`: `{"name":"7","count":3}`,
		`{"name": "a", "tags": "[1]"}`:           `{"name":"a","count":2,"tags":["1"]}`,
		`{"name": "={{ $json.a }}"}`:             `{"name":"` + node.Unknown + `","count":2}`,
		`{"name": ""}`:                           "parameters.name: it is required",
		`{"name": "a", "count": 1.5}`:            "parameters.count: expected a whole number",
		`{"name": "a", "count": 10}`:             "expected a number from 1 to 9",
		`{"name": "a", "mode": "fsat"}`:          `did you mean "fast"?`,
		`{"name": "a", "tags": [{}]}`:            "parameters.tags[0]",
		`{"name": "a", "cuont": 1}`:              `did you mean "count"?`,
		`{"name": "a", "old": true}`:             "belongs to another version",
		`{"name": "a", "trust_input": true}`:     `did you mean "trustInput"?`,
		`{"name": "{{ $json.a }}"}`:              "these braces stay text",
	} {
		if got := bind(t, typ, parameters); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", parameters, got, want)
		}
	}
}

func TestANodeFromN8nsFormIsFlattened(t *testing.T) {
	typ := &node.Type{Name: "test.example", Versions: []float64{2}, Params: exampleParams, Form: &node.Form{}}
	const row = `{"name": "A", "value": ""}`
	for options, want := range map[string]string{
		`{"count": 5, "env": {"values": [` + row + `]}}`: `{"name":"a","count":5,"env":{"A":""}}`,
		`{"env": {"values": [` + row + `,` + row + `]}}`: "parameters.env.values[1].name",
		`{"name": "b"}`: "it is also set outside the options",
	} {
		if got := bind(t, typ, `{"name": "a", "runWith": "local", "options": `+options+`}`); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", options, got, want)
		}
	}
}
