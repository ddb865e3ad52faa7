package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/security/guard"
)

var runText = step("Run", "shell", "{{ $json.text }}")

func TestUntrustedDataIsRefusedBeforeARunAndDuringIt(t *testing.T) {
	const route = `It comes from the reply to "Source" → "Echo" → parameters.text of "Run"`
	for source, isRefused := range map[string]bool{"fetch": true, "shell": false} {
		r := &rig{t: t}
		workflow := chain(step("Source", source, "x"), `{"type": "noOp"}`, step("Echo", "prompt", "{{ $json.text }}"), runText)
		foreseen := fmt.Sprint(engine.CheckTaint([]*engine.Plan{r.load(workflow)}, r))
		result := r.run(workflow)
		if strings.Contains(foreseen, route) != isRefused || strings.Contains(result.Error, route) != isRefused {
			t.Errorf("from %s, the check gives %s and the run %q", source, foreseen, result.Error)
		}
		if slices.Contains(r.ran, "Run:x") == isRefused {
			t.Errorf("from %s, these steps ran: %q", source, r.ran)
		}
	}
}

func TestDataIsStillUntrustedAfterAResume(t *testing.T) {
	r := &rig{t: t}
	workflow := chain(step("Source", "fetch", "x"), step("Gate", "gate", ""), step("Run", "shell", "{{ $('Source').first().json.text }}"))
	r.run(workflow)
	r.open = true
	if result := r.run(workflow); !guard.IsRefusal(result.Cause) {
		t.Errorf("got %+v", result)
	}
}

func TestARefusalInASubworkflowIsStillOneWhenItIsReplayed(t *testing.T) {
	r := &rig{t: t, files: map[string]string{"sub": chain(start, step("Source", "fetch", "x"), runText)}}
	workflow := chain(callSub("continueRegularOutput"), step("After", "shell", "a"))
	r.run(workflow)
	r.records = r.records[:len(r.records)-1] // as if it had crashed before the caller's step was stored
	if result := r.run(workflow); !guard.IsRefusal(result.Cause) {
		t.Errorf("got %+v", result)
	}
	r.wantRan("Source:x")
}
