package transcript

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/nightherd-dev/nightherd/internal/value"
)

func TestACallBeginsWithItsTellingArgument(t *testing.T) {
	input, _ := value.Parse(`{"limit": [1], "command": "echo \"a\"\nls"}`)
	if got, want := Called("1", "Bash", input), (Part{Call, "Bash: echo \"a\"\nls\nlimit: [1]", callKey("1")}); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAResultKeepsOnlyPicturesThatHoldNoScript(t *testing.T) {
	const blocks = `[{"type":"text","text":"two"},{"type":"image","source":{"media_type":"image/png","data":"AA"}},` +
		`{"type":"image","mimeType":"image/jpeg","data":"BB"},{"type":"image","mimeType":"image/svg+xml","data":"CC"}]`
	list, _ := value.Parse(blocks)
	want := []Part{
		{Result, "two", callKey("1")},
		{Picture, "data:image/png;base64,AA", callKey("1")},
		{Picture, "data:image/jpeg;base64,BB", callKey("1")},
	}
	for _, content := range []any{list, blocks} {
		if diff := cmp.Diff(want, Returned("1", content, false)); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
}

func TestALongPartKeepsItsEnds(t *testing.T) {
	got := Part{Kind: Result, Text: "first" + strings.Repeat("é", maxText) + "last"}.Clipped().Text
	if !strings.HasPrefix(got, "first") || !strings.HasSuffix(got, "last") || len(got) > maxText+100 || !utf8.ValidString(got) {
		t.Errorf("%d bytes are kept: %.50q", len(got), got)
	}
	if got := (Part{Kind: Picture, Text: strings.Repeat("A", maxPicture+1)}).Clipped(); got.Kind != Result {
		t.Errorf("a picture that is too large is kept as a %s", got.Kind)
	}
}
