package guard_test

import (
	"errors"
	"fmt"
	"io/fs"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/security/guard"
)

func TestARefusalKeepsItsTextAndCauseAndSurvivesWrapping(t *testing.T) {
	err := fmt.Errorf("item 2: %w", guard.Refusef("mount /etc: %w", fs.ErrPermission))
	if !guard.IsRefusal(err) || !errors.Is(err, fs.ErrPermission) {
		t.Errorf("%v has lost its mark or its cause", err)
	}
	if got, want := err.Error(), "item 2: mount /etc: permission denied"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOtherErrorsAreNoRefusals(t *testing.T) {
	if guard.IsRefusal(fs.ErrPermission) || guard.Refuse(nil) != nil {
		t.Error("an ordinary error, or none, counts as a refusal")
	}
}
