package engine_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/expr/js"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/core"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/security/policy"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow/document"
)

// What n8n does as well is tested against its recorded answers, in e2e. These tests cover the rest.

// recorder is a journal, and a node type "work", that write down what happens to them.
type recorder struct {
	log        []string
	failToNote string
	work       func(context.Context) error
}

func (b *recorder) note(entry string) error {
	b.log = append(b.log, entry)
	if entry == b.failToNote {
		return errors.New("the disk is full")
	}
	return nil
}

func (b *recorder) Recorded(string) *engine.Step { return nil }

func (b *recorder) StepStarted(_ context.Context, s *engine.Step) (node.Checkpoint, error) {
	return node.NoCheckpoint{}, b.note("start " + s.Node)
}

func (b *recorder) StepFinished(ctx context.Context, s *engine.Step) error {
	return errors.Join(ctx.Err(), b.note("finish "+s.Node))
}

func (b *recorder) load(t *testing.T, text string) (*engine.Plan, string) {
	t.Helper()
	content, err := document.ReadJSON(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	plan, problems := engine.Load(content, node.Types{core.ManualTrigger(), core.NoOp(), core.StickyNote(), {
		Name: "test.work", Versions: []float64{1}, Effects: true,
		Run: func(ctx context.Context, call *node.Call) (node.Outputs, error) {
			return call.Work(ctx, len(call.Input), 1, func(int, node.Args) (node.Task, error) {
				return func(ctx context.Context, _ string) (*value.Object, error) {
					_ = b.note("work " + call.Node.Name)
					if b.work != nil {
						return nil, b.work(ctx)
					}
					return &value.Object{}, nil
				}, nil
			})
		},
	}})
	var found []string
	for _, p := range problems {
		found = append(found, p.String())
	}
	return plan, strings.Join(found, "\n")
}

func (b *recorder) run(ctx context.Context, t *testing.T, text string) engine.Result {
	t.Helper()
	plan, problems := b.load(t, text)
	if problems != "" {
		t.Fatal(problems)
	}
	return plan.Run(ctx, engine.Options{
		Input: []value.Item{{JSON: &value.Object{}}}, Journal: b, Credentials: credential.Set{}, Redactor: &secret.Redactor{},
		Expressions: js.Limits{Time: time.Minute, Memory: 64 << 20}, Observe: func(node.Event) {},
	})
}

const twoSteps = `[{"name": "A", "type": "work"}, {"type": "stickyNote"}, {"name": "B", "type": "work"}]`

func TestNothingHappensThatCouldNotBeWrittenDown(t *testing.T) {
	all := []string{"start A", "work A", "finish A", "start B", "work B", "finish B"}
	for fail, entries := range map[string]int{"": 6, "start A": 1, "finish A": 3, "start B": 4} {
		b := &recorder{failToNote: fail}
		result := b.run(t.Context(), t, twoSteps)
		if !slices.Equal(b.log, all[:entries]) || strings.Contains(result.Error, "the disk is full") != (fail != "") {
			t.Errorf("failing at %q: %q, %+v", fail, b.log, result)
		}
	}
}

func TestACancelledStepIsRecordedAndNeverRetriedOrPassedOver(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	b := &recorder{work: func(context.Context) error {
		cancel()
		return errors.New("it was stopped")
	}}
	result := b.run(ctx, t, `[{"name": "A", "type": "work", "retryOnFail": true, "continueOnFail": true}, {"type": "work"}]`)
	if result.Status != engine.Cancelled || !slices.Equal(b.log, []string{"start A", "work A", "finish A"}) {
		t.Errorf("%q, %+v", b.log, result)
	}
}

func TestRetriesWaitAndTheExecutionTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, b := time.Now(), &recorder{work: func(context.Context) error { return errors.New("no") }}
		result := b.run(t.Context(), t, `{"type": "work", "retryOnFail": true, "maxTries": "4", "waitBetweenTries": 2000}`)
		if took := time.Since(began); result.Status != engine.Error || took != 6*time.Second || len(b.log) != 6 {
			t.Errorf("after %v: %q, %+v", took, b.log, result)
		}

		b.work = func(ctx context.Context) error {
			<-ctx.Done()
			return ctx.Err()
		}
		result = b.run(t.Context(), t, `{"nodes": [{"type": "work"}], "settings": {"executionTimeout": 3600}}`)
		if result.Status != engine.Error || !strings.Contains(result.Error, "limit of 1h0m0s") {
			t.Errorf("%+v", result)
		}
	})
}

func TestALoopWithNoWayOutEnds(t *testing.T) {
	result := new(recorder).run(t.Context(), t, `{"nodes": [{"name": "S", "type": "manualTrigger"}, {"name": "A", "type": "noOp"}],
		"connections": {"S": {"main": [[{"node": "A"}]]}, "A": {"main": [[{"node": "A"}]]}}}`)
	if !strings.Contains(result.Error, "limit of 100000 steps") {
		t.Errorf("%+v", result)
	}
}

func TestProblemsOfStructure(t *testing.T) {
	const ab = `"nodes": [{"name": "A", "type": "noOp"}, {"name": "B", "type": "noOp"}]`
	for text, want := range map[string]string{
		`null`:          "the file is empty",
		`{"nodes": []}`: "this one has 0",
		`[{"nodes": [{"type": "noOp"}]}, {"nodes": []}]`:                      "holds 2 workflows",
		`[{"name": "A", "type": "noOp"}, {"name": "A", "type": "noOp"}]`:      "another node has this name",
		`{"type": "work", "prompt": "x"}`:                                     `go under "parameters"`,
		`{"type": "work", "typeVersion": 2}`:                                  "version 2 of work is not supported",
		`{"type": "work", "onError": "continue"}`:                             `did you mean "continue`,
		`{"type": "work", "credentials": {"openAiApi": "a"}}`:                 "takes no credential of this type",
		`[{"type": "noOp"}, {"type": "manualTrigger"}]`:                       "takes no input",
		`{` + ab + `, "conections": {}}`:                                      `did you mean "connections"`,
		`{` + ab + `, "connections": {}}`:                                     "2 nodes could start",
		`{` + ab + `, "connections": {"A": {"main": [{"node": "B"}]}}}`:       "a list of targets for each output",
		`{` + ab + `, "connections": {"A": {"main": [[], [{"node": "B"}]]}}}`: "it has no output 1",
		"[" + strings.Repeat(`{"type": "noOp"},`, 5000) + `{"type": "noOp"}]`: "this one has 5001",
	} {
		if _, got := new(recorder).load(t, text); !strings.Contains(got, want) {
			t.Errorf("%.80s: got %q, want %q", text, got, want)
		}
	}
}

func TestATypeThatDeclaresNothingIsRestrictedAndUntrusted(t *testing.T) {
	b := &recorder{}
	plan, _ := b.load(t, `[{"type": "noOp"}, {"type": "work"}]`)
	const refusal = `node "work": restricted mode refuses the work node`
	if got := plan.CheckRestricted(&policy.Policy{}); len(got) != 1 || !strings.Contains(got[0].String(), refusal) {
		t.Errorf("got %v", got)
	}
	if got := plan.CheckRestricted(&policy.Policy{Nodes: []string{"work"}}); got != nil {
		t.Errorf("granted: got %v", got)
	}
	if got := b.run(t.Context(), t, `{"type": "work"}`).Items[0].Marks.Of("any").String(); got != `the output of "work"` {
		t.Errorf("its item is from %q", got)
	}
}
