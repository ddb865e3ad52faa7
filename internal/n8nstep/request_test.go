package n8nstep

import (
	"bytes"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/value/blob"
)

const (
	stepLine = `{"step":{"workflow":"w"}}` + "\n"
	itemLine = `{"item":{"json":{"n":1}}}` + "\n"
	fileLine = `{"file":{"field":"data"}}` + "\n"
	endLine  = `{"end":{}}` + "\n"
)

func TestARequestOutOfOrderIsRefusedWithItsLine(t *testing.T) {
	for request, want := range map[string]string{
		"":                                       `line 1: the request stops before its "end"`,
		itemLine:                                 `line 1: expected "step" in the first line`,
		stepLine + itemLine + stepLine:           `line 3: expected "step" in the first line, and in no other`,
		stepLine + endLine:                       `line 2: expected an "item"`,
		stepLine + itemLine + `{"data":"AA=="}`:  `line 3: expected "item", "file" or "end"`,
		stepLine + itemLine + fileLine:           `line 4: the request stops before its "end"`,
		stepLine + itemLine + endLine + itemLine: `line 3: something follows the "end"`,
		stepLine + "{":                           `line 2: unexpected end of JSON input`,
	} {
		_, err := readRequest(t.Context(), strings.NewReader(request), blob.Store(t.TempDir()))
		if err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", request, err, want)
		}
	}
}

// Items have the same lines in a request and in an answer, so what one writes the other can read.
func TestFilesOfAnySizeSurviveTheLines(t *testing.T) {
	random := rand.NewChaCha8([32]byte{1})
	for _, size := range []int{0, 1, dataLineBytes, 2*dataLineBytes + 1} {
		content := make([]byte, size)
		_, _ = random.Read(content) // It never fails.
		sent, received := blob.Store(t.TempDir()), blob.Store(t.TempDir())
		file, err := sent.Put(t.Context(), value.File{Field: "data", Name: "a.bin"}, bytes.NewReader(content))
		if err != nil {
			t.Fatal(err)
		}
		withFile := value.Item{JSON: value.NewObject("first", true)}
		withFile.Binary = withFile.Binary.With(file)

		lines := bytes.NewBufferString(stepLine)
		if err := (&answer{out: lines}).items([]value.Item{withFile, {JSON: value.NewObject()}}, sent); err != nil {
			t.Fatal(err)
		}
		lines.WriteString(endLine)
		request, err := readRequest(t.Context(), lines, received)
		if err != nil || len(request.input) != 2 || request.input[0].Binary[0].Name != "a.bin" {
			t.Fatalf("%d bytes: got %+v and %v", size, request, err)
		}
		stored, err := received.Open(request.input[0].Binary[0].ID)
		if err != nil {
			t.Fatal(err)
		}
		got, _ := io.ReadAll(stored)
		stored.Close()
		if !bytes.Equal(got, content) {
			t.Errorf("%d bytes were sent, and %d others arrived", size, len(got))
		}
	}
}

func TestAnExpressionGivesWhatN8nSaysItGave(t *testing.T) {
	const item = `{"item":{"json":{},"expressions":{"=a {{ 1 }}":[{"text":"a "},{"value":1}],"={{ x }}":[{"error":"x is not defined"}]}}}`
	request, err := readRequest(t.Context(), strings.NewReader(stepLine+item+"\n"+endLine), blob.Store(t.TempDir()))
	if err != nil {
		t.Fatal(err)
	}
	parts, err := request.evaluated(0, "=a {{ 1 }}")
	if err != nil || parts.Value() != "a 1" || parts[0].Evaluated || !parts[1].Evaluated {
		t.Errorf("got %+v and %v", parts, err)
	}
	for expression, want := range map[string]string{"={{ x }}": "x is not defined", "={{ other }}": "does not say"} {
		if _, err := request.evaluated(0, expression); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", expression, err, want)
		}
	}
}
