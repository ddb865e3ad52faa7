package check

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/security/secret"
)

func TestAnExcerptIsExactAndHalvesNoSecret(t *testing.T) {
	const key = "sk-test-8Hq2Lm9X"
	redactor := &secret.Redactor{}
	redactor.Give(key)
	filler := strings.Repeat(".", keptOutput-len(key)-8)
	for output, want := range map[string]string{
		"a " + key:                              "a " + key,
		key + filler + key + key + filler + key: key + filler + "\n[cut: 16 bytes]\n" + filler + key,
	} {
		e := &excerpt{}
		fmt.Fprint(e, output[:5])
		fmt.Fprint(e, output[5:])
		if got := e.text(redactor); got != want {
			t.Errorf("got %q, want %q", strings.ReplaceAll(got, filler, "…"), strings.ReplaceAll(want, filler, "…"))
		}
	}
}
