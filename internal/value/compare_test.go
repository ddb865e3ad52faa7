package value_test

import (
	"testing"

	"github.com/nightherd-dev/nightherd/internal/value"
)

func TestFingerprintsTellContentApart(t *testing.T) {
	for _, tt := range []struct {
		pair string
		same bool
	}{
		{`[{"a": 1, "b": [2.0]}, {"b": [2], "a": 1e0}]`, true},
		{`[1, "1"]`, false},
		{`[null, "null"]`, false},
		{`[[1, 2], [12]]`, false},
		{`[["a,b"], ["a", "b"]]`, false},
		{`[{"a": null}, {}]`, false},
		{`[9007199254740993, 9007199254740992]`, false},
	} {
		pair, err := value.AsList(tt.pair)
		if err != nil {
			t.Fatal(err)
		}
		if got := value.Fingerprint(pair[0]) == value.Fingerprint(pair[1]); got != tt.same {
			t.Errorf("%s: got %t, want %t", tt.pair, got, tt.same)
		}
	}
}

func TestTextIsOrderedAsInJavaScript(t *testing.T) {
	// In UTF-8 these are the other way round.
	if order, ok := value.Order("\U0001F600", "\uFF21"); !ok || order >= 0 {
		t.Errorf("got %d, %t, want the surrogate pair first", order, ok)
	}
}
