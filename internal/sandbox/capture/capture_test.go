package capture_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/sandbox/capture"
	"github.com/nightherd-dev/nightherd/internal/security/memory"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
)

const key = "sk-test-secret"

func knowingKey() *secret.Redactor {
	redactor := &secret.Redactor{}
	redactor.Add(key)
	return redactor
}

func finish(t *testing.T, s *capture.Stream, writes ...string) (out capture.Output, file string) {
	t.Helper()
	for _, text := range writes {
		if _, err := io.WriteString(s, text); err != nil {
			t.Fatal(err)
		}
	}
	out, err := s.Finish()
	if err != nil {
		t.Fatal(err)
	}
	content, _ := os.ReadFile(out.File) // there may be none
	return out, string(content)
}

func TestOutputIsWholeAndExactUpToTheLimit(t *testing.T) {
	filler := strings.Repeat("x", capture.MaxWhole-len(key))
	out, _ := finish(t, capture.New(filepath.Join(t.TempDir(), "stdout"), knowingKey(), nil), filler, key)
	if out.Text != filler+key || out.Cut || out.File != "" || out.Bytes != capture.MaxWhole {
		t.Errorf("got %d bytes, cut %v, file %q", len(out.Text), out.Cut, out.File)
	}
}

func TestLargerOutputIsCutBeforeASecretAndMaskedInItsFile(t *testing.T) {
	start := key + strings.Repeat(".", capture.CutTo-len(key)-10)
	filler := strings.Repeat(".", capture.MaxWhole)
	s := capture.New(filepath.Join(t.TempDir(), "new", "stdout"), knowingKey(), nil)
	out, file := finish(t, s, start, key, filler, key[:5], key[5:])
	if out.Text != start || !out.Cut {
		t.Errorf("the item has %d bytes and cut is %v, want %d and true", len(out.Text), out.Cut, len(start))
	}
	if want := strings.ReplaceAll(start+key+filler+key, key, secret.Mask); file != want || out.Bytes != int64(len(want)) {
		t.Errorf("the file has %d bytes and %d are reported, want %d", len(file), out.Bytes, len(want))
	}
}

func TestALogIsMaskedAndItsReaderGetsTheExactOutput(t *testing.T) {
	var reader strings.Builder
	out, file := finish(t, capture.NewLog(filepath.Join(t.TempDir(), "log"), knowingKey(), &reader), "a ", key[:5], key[5:])
	if want := "a " + secret.Mask; out.Text != want || file != want || out.Cut {
		t.Errorf("got %+v and the file %q, want %q", out, file, want)
	}
	if reader.String() != "a "+key {
		t.Errorf("the reader got %q", reader.String())
	}
}

func TestAnEmptyLogHasNoFile(t *testing.T) {
	if out, _ := finish(t, capture.NewLog(filepath.Join(t.TempDir(), "log"), nil, io.Discard)); out != (capture.Output{}) {
		t.Errorf("got %+v", out)
	}
}

func TestOutputThatFindsNoRoomIsAnErrorUnlessItIsCutAnyway(t *testing.T) {
	account := memory.NewPool(memory.Limits{Execution: 1 << 20}, nil).Open()
	for size, fails := range map[int]bool{1 << 20: false, 5 << 20: true, capture.MaxWhole + 1<<20: false} {
		s := capture.New(filepath.Join(t.TempDir(), "stdout"), nil, account)
		for range size >> 16 {
			if _, err := s.Write(make([]byte, 1<<16)); err != nil {
				t.Fatal(err)
			}
		}
		if out, err := s.Finish(); memory.IsLimit(err) != fails || out.Bytes != int64(size) {
			t.Errorf("of %d bytes, %d were kept, with the error %v", size, out.Bytes, err)
		}
	}
	if err := account.Take(1 << 20); err != nil {
		t.Errorf("the streams have kept their room: %v", err)
	}
}
