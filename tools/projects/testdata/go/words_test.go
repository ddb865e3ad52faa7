package words

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestSplit(t *testing.T) {
	if diff := cmp.Diff([]string{"night", "herd"}, Split(" night  herd")); diff != "" {
		t.Errorf("wrong words:\n%s", diff)
	}
}
