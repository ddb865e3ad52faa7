package change

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/security/guard"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
)

func TestAPatchThatAddsASecretIsRefused(t *testing.T) {
	const (
		key    = "sk-test-8Hq2Lm9X"
		header = "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-old\n+new\n" +
			"diff --git a/app/config b/app/config\n--- a/app/config\n+++ b/app/config\n@@ -1,2 +1,2 @@\n"
	)
	redactor := &secret.Redactor{}
	redactor.Give(key, "ollama", "first line\nsecond line")
	for hunk, refused := range map[string]bool{
		"+key = " + key + "\n":                   true,
		"+++ " + key + "\n":                      true,
		"+first line\n+second line\n":            true,
		"-key = " + key + "\n":                   false,
		"-a = " + key + "\n+b = " + key + "\n":   false,
		" a = " + key + "\n+provider = ollama\n": false,
	} {
		file := filepath.Join(t.TempDir(), "patch")
		if err := os.WriteFile(file, []byte(header+hunk), 0o600); err != nil {
			t.Fatal(err)
		}
		err := refuseSecrets(file, redactor)
		if guard.IsRefusal(err) != refused || refused && !strings.Contains(err.Error(), "to app/config,") {
			t.Errorf("%q: got %v, want a refusal: %v", hunk, err, refused)
		}
	}
}
