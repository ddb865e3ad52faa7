package taint_test

import (
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/security/taint"
)

func TestALongRouteKeepsItsEnds(t *testing.T) {
	origin := taint.From("hook")
	for stop := range strings.SplitSeq("aabcdefghijk", "") {
		origin = origin.Then(stop)
	}
	const want = "hook → a → b → c → … → g → h → i → j → k"
	if got := origin.String(); got != want || origin.Source() != "hook" {
		t.Errorf("got %q from %q, want %q", got, origin.Source(), want)
	}
	if got := taint.Along(origin.Stops()).String(); got != want {
		t.Errorf("after storing it, got %q", got)
	}
}

func TestTrustedDataStaysTrusted(t *testing.T) {
	var trusted *taint.Origin
	marks := taint.Mark(trusted.Then("a node"), map[string]*taint.Origin{"a": nil})
	if marks != nil || marks.Of("a") != nil || marks.Union(nil) != nil {
		t.Errorf("got %v", marks)
	}
}

func TestAFieldIsUntrustedIfEitherSideSaysSo(t *testing.T) {
	hook, agent := taint.From("hook"), taint.From("agent")
	allButCode := taint.Mark(agent, map[string]*taint.Origin{"code": nil, "id": nil})
	onlyCode := taint.Mark(nil, map[string]*taint.Origin{"code": hook})
	union := allButCode.Union(onlyCode)
	for field, want := range map[string]*taint.Origin{"code": hook, "id": nil, "other": agent, "": agent} {
		if got := union.Of(field); got != want {
			t.Errorf("%q comes from %q, want %q", field, got, want)
		}
	}
	if union.Union(onlyCode) != union {
		t.Error("a union that adds nothing gives new marks")
	}
}

func TestAPlaceTaintsWhatLiesAboveAndBelowIt(t *testing.T) {
	places := taint.Places{}.With("/work/out", taint.From("agent")).With("/clean", nil)
	for path, want := range map[string]bool{"/work/out/a": true, "/work": true, "/": true, "/work/output": false, "/clean": false} {
		if got := places.Of([]string{path}) != nil; got != want {
			t.Errorf("%s is untrusted: %v, want %v", path, got, want)
		}
	}
}
