package nightherd_test

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nightherd-dev/nightherd"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
)

func TestAStepThatNeverRanDoesNotDecodeAsSuccess(t *testing.T) {
	p := newProgram(t)
	missing := p.Home + "/missing"
	// An error output adds the fields of the input, which here look like earlier successes.
	input := object{"exitCode": 0, "error_kind": nil, "output": "Done."}
	for _, onError := range []string{"continueRegularOutput", "continueErrorOutput"} {
		for into, n := range map[any]nightherd.Node{
			&nightherd.CommandResult{}:   nightherd.Command{Program: "true", Mounts: []nightherd.Mount{{Source: missing}}}.Node("n"),
			&[]nightherd.CommandResult{}: nightherd.Command{Program: "true", Mounts: []nightherd.Mount{{Source: missing}}}.Node("n"),
			&nightherd.AgentResult{}:     nightherd.Agent{CLI: "claude", Prompt: "Do it.", Dir: missing}.Node("n"),
		} {
			n.Settings = params{"onError": onError}
			e := must(p.build(n).Run(t.Context(), input))(t)
			wantText(t, e.DecodeNode("n", into), "the step has failed, with no result", missing)
			var items []json.RawMessage
			want(t, e.DecodeNode("n", &items), nil)
			wantText(t, json.Unmarshal(fmt.Appendf(nil, "%s", items), &[]nightherd.CommandResult{}), missing)
		}
	}
	e := must(p.build(nightherd.Node{Type: "noOp"}).Run(t.Context(), nil))(t)
	wantText(t, e.Decode(&nightherd.CommandResult{}), "not the result of a command")
	wantText(t, e.Decode(&nightherd.AgentResult{}), "not the result of an agent")
}

func TestARealAgentsFailureDecodesWithItsReason(t *testing.T) {
	eachAgent(t, "", nil, func(t *testing.T, p *program, a nightherd.Agent, model *scripted.Model) {
		model.Accept = scripted.Only("another key")
		n := a.Node("n")
		n.Settings = params{"onError": "continueRegularOutput"}
		var r nightherd.AgentResult
		want(t, must(p.build(n).Run(t.Context(), nil))(t).Decode(&r), nil)
		want(t, r.ErrorKind, nightherd.ErrorKindAuth)
		want(t, r.Error != "", true)
	})
}

func TestResultsKeepTheUnitsOfTheirNodes(t *testing.T) {
	command := nightherd.CommandResult{ExitCode: 3, Duration: 1001 * time.Millisecond, CPUTime: 7 * time.Millisecond}
	roundTrip(t, command, `"duration":1001,`, `"cpuTime":7`)
	roundTrip(t, nightherd.AgentResult{Structured: json.RawMessage("null"), Duration: 1001 * time.Millisecond}, `"duration_seconds":1.001`)
}

func roundTrip[Result any](t *testing.T, result Result, parts ...string) {
	t.Helper()
	var back Result
	encoded := must(json.Marshal(result))(t)
	wantText(t, string(encoded), parts...)
	want(t, json.Unmarshal(encoded, &back), nil)
	want(t, cmp.Diff(result, back), "")
}

func TestEachKindHasItsConstant(t *testing.T) {
	listed := func(file, pattern string) (kinds []string) {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(must(os.ReadFile(file))(t)), -1) {
			kinds = append(kinds, match[1])
		}
		slices.Sort(kinds)
		return kinds
	}
	const errorKind = `ErrorKind = "(\w+)"`
	ours := strings.Join(listed("testdata/api.txt", errorKind), " ")
	wantText(t, ours, "rate_limit")
	want(t, ours, strings.Join(listed("internal/agent/verdict.go", errorKind), " "))

	var events []string
	for kind := range node.Transcript + 1 {
		events = append(events, kind.String())
	}
	slices.Sort(events)
	want(t, cmp.Diff(events, listed("testdata/api.txt", `EventKind = "(\w+)"`)), "")
}
