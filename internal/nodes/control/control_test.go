package control

import (
	"testing"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/testenv/nodetest"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// The tests of package short run these nodes together, in the graphs that it makes.

func TestARoundEndsByItsFailuresAndItsNumber(t *testing.T) {
	failure := func(fields ...any) node.Args { return node.Args{Object: value.NewObject(fields...)} }
	mendable, final := failure("error", "a", "feedback", "mend a"), failure("error", "b")
	for name, tt := range map[string]struct {
		round  round
		output int
		want   string
	}{
		"done": {round{number: 3, limit: 3, isDone: true, failures: []node.Args{final}}, LoopDone, `{"passed":true,"round":3}`},
		"mendable": {
			round{number: 1, limit: 3, failures: []node.Args{mendable, {}, mendable}},
			LoopAgain, `{"round":2,"feedback":"mend a\n\nmend a"}`,
		},
		"own feedback": {
			round{number: 1, limit: 3, failures: []node.Args{mendable}, feedback: "go on"}, LoopAgain, `{"round":2,"feedback":"go on"}`,
		},
		"one cannot be mended": {
			round{number: 1, limit: 3, failures: []node.Args{mendable, final}, feedback: "go on"},
			LoopFailed, `{"passed":false,"round":1,"error":"a; b"}`,
		},
		"the last": {round{number: 3, limit: 3, failures: []node.Args{mendable}}, LoopFailed, `{"passed":false,"round":3,"error":"a"}`},
	} {
		if output, fields := tt.round.decide(); output != tt.output || value.JSON(fields) != tt.want {
			t.Errorf("%s: got %s on output %d", name, value.JSON(fields), output)
		}
	}
}

func TestEachRefusesWhatIsNoListOfObjectsOrIsTooLong(t *testing.T) {
	for parameters, want := range map[string]string{
		`"list": "={{ 'a' }}"`:                      `node "each": parameters.list: expected a list, got the text "a"`,
		`"list": "={{ new Array(10001).fill(0) }}"`: `node "each": parameters.list: it has 10001 elements, and the limit is 10000`,
		`"list": [{}, "a"], "bare": true`:           `node "each": parameters.list[1]: expected an object, got the text "a"`,
		`"list": "={{ null }}"`:                     "",
	} {
		if got := (nodetest.Runner{Type: Each()}).Run(t, parameters).Error; got != want {
			t.Errorf("%s: got %q, want %q", parameters, got, want)
		}
	}
}
