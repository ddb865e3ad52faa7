package node_test

import (
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

func TestAnOperationBringsItsOwnParameters(t *testing.T) {
	typ := &node.Type{Params: []node.Param{{Name: "common", Kind: node.Boolean}}, Operations: []node.Operation{
		{Resource: "issue", Name: "list", Default: true},
		{Resource: "issue", Name: "close", Params: []node.Param{{Name: "id", Kind: node.Integer, Required: true}}},
		{Resource: "file", Name: "write", Params: []node.Param{{Name: "text", Kind: node.String, Required: true, KeepBlank: true}}},
	}}
	for given, want := range map[string]string{
		`{}`: `{"resource":"issue","operation":"list"}`,
		`{"operation":"close","id":"7","common":true}`:       `{"resource":"issue","operation":"close","id":7,"common":true}`,
		`{"resource":"file","operation":"write","text":" "}`: `{"resource":"file","operation":"write","text":" "}`,
		`{"operation":"close"}`:                              "parameters.id: it is required",
		`{"id":1}`:                                           "parameters.id: unknown parameter",
		`{"resource":"file","text":"x"}`:                     "parameters.operation: it is required",
		`{"resource":"isue","id":1}`:                         `did you mean "issue"?`,
		`{"operation":"write","text":"x"}`:                   "the choices are list, close",
		`{"operation":"={{ $json.x }}"}`:                     "is not allowed",
	} {
		parameters, _ := value.AsObject(given)
		var problems workflow.Problems
		binding := node.Bind(typ, &workflow.Node{Name: "N", Parameters: parameters}, &problems)
		got := value.JSON(binding.Constants().Object)
		if len(problems) > 0 {
			got = problems[0].String()
		}
		if !strings.Contains(got, want) || len(problems) > 1 {
			t.Errorf("%s: got %s (%d problems), want %s", given, got, len(problems), want)
		}
	}
}
