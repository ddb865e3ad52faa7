package results

import (
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/security/secret"
)

func TestNamesAndOutputAreExactAndHalveNoSecret(t *testing.T) {
	const key = "sk-test-8Hq2Lm9X"
	redactor := &secret.Redactor{}
	redactor.Give(key, "postgres")
	r := newRecorder(redactor)
	r.addTest(Test{Name: "test_postgres", Status: Failed, Output: "got " + key})
	r.addTest(Test{Name: strings.Repeat(key+".", maxNameBytes), Status: Failed, Output: strings.Repeat(key+".", maxOutputBytes)})

	if short := r.report.Tests[0]; short.Name != "test_postgres" || short.Output != "got "+key {
		t.Errorf("got %+v", short)
	}
	long := r.report.Tests[1]
	if rest := strings.NewReplacer(key, "", ".", "").Replace(long.Name + long.Output); rest != cutMark {
		t.Errorf("besides whole secrets, it has %q", rest)
	}
}
