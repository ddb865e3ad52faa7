package capture_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/sandbox/capture"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
)

func TestOutputIsWholeUpToTheLimitAndFlaggedBeyond(t *testing.T) {
	var redactor secret.Redactor
	redactor.Add("sk-test-secret")
	for _, extra := range []int{0, 1} {
		filler := strings.Repeat("x", capture.MaxWhole-len(secret.Mask)+extra)
		s := capture.New(filepath.Join(t.TempDir(), "new", "stdout"), &redactor)
		if _, err := io.Copy(s, io.MultiReader(strings.NewReader(filler), strings.NewReader("sk-test"), strings.NewReader("-secret"))); err != nil {
			t.Fatal(err)
		}
		out, err := s.Finish()
		if err != nil {
			t.Fatal(err)
		}
		whole := out.Text
		if extra > 0 {
			content, _ := os.ReadFile(out.File)
			if whole = string(content); len(out.Text) != capture.CutTo {
				t.Errorf("the item holds %d bytes, want %d", len(out.Text), capture.CutTo)
			}
		}
		if whole != filler+secret.Mask || out.Cut != (extra > 0) || out.Bytes != int64(len(whole)) {
			t.Errorf("%d over the limit: kept %d bytes, reported %d, cut %v", extra, len(whole), out.Bytes, out.Cut)
		}
	}
}
