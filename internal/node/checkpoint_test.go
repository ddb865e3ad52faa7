package node

import (
	"errors"
	"testing"
	"time"
)

func TestOfSeveralPausesTheOneThatEndsFirstCounts(t *testing.T) {
	undated := &Pause{Detail: "undated"}
	early := &Pause{Until: time.Unix(1, 0), Detail: "early"}
	late := &Pause{Until: time.Unix(2, 0), Detail: "late", Alert: "Sign in."}
	for _, order := range [][]error{{early, late, undated}, {undated, late, early}, {late, early, undated}, {late, undated, early}} {
		var kept error
		for _, pause := range order {
			kept = sooner(kept, pause)
		}
		got, _ := errors.AsType[*Pause](kept)
		if got.Detail != "early" || got.Alert != "Sign in." {
			t.Errorf("of %v, %+v is kept", order, *got)
		}
	}
}
