package workspace

import (
	"fmt"
	"testing"
)

func TestADiffIsCutBetweenLines(t *testing.T) {
	w := &prefixWriter{limit: 16}
	fmt.Fprint(w, "+one\n+key = sk-8Hq2Lm9X\n")
	if got, want := w.String(), "+one\n[cut: 19 more bytes]\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
