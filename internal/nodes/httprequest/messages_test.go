package httprequest

import (
	"testing"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func TestARequestToAModelOrAChatIsKnownByItsHostOrCredential(t *testing.T) {
	withOpenAI := []any{"url", "http://models.test/v1", "authentication", "predefinedCredentialType", "nodeCredentialType", "openAiApi"}
	for _, c := range []struct {
		parameters []any
		want       bool
	}{
		{[]any{"url", "https://hooks.slack.com/services/a"}, true},
		{[]any{"url", expr.Parts{{Value: "https://API.github.com/repos/"}, {Value: "1", Evaluated: true}}}, true},
		{withOpenAI, true},
		{[]any{"url", "https://shop.test/api.github.com"}, false},
		{nil, false},
	} {
		if got := sendsMessages(node.Args{Object: value.NewObject(c.parameters...)}); got != c.want {
			t.Errorf("%v: got %v, want %v", c.parameters, got, c.want)
		}
	}
}
