package value_test

import (
	"testing"

	"github.com/nightherd-dev/nightherd/internal/value"
)

func TestFileSizesReadAsInN8n(t *testing.T) {
	for size, want := range map[int64]string{
		0:         "0 B",
		999:       "999 B",
		1000:      "1 kB",
		1036:      "1.04 kB",
		123_456:   "123 kB",
		200 << 20: "210 MB",
		4 << 30:   "4.29 GB",
	} {
		if got := (value.File{Size: size}).Describe().Get("fileSize"); got != want {
			t.Errorf("%d bytes = %v, want %s", size, got, want)
		}
	}
}

func TestAddingAFileLeavesSharedOnesAlone(t *testing.T) {
	shared := append(make(value.Binary, 0, 4), value.File{Field: "a", ID: "old"})
	replaced := shared.With(value.File{Field: "a", ID: "new"})
	first := shared.With(value.File{Field: "b"})
	second := shared.With(value.File{Field: "c"})
	if shared[0].ID != "old" || len(replaced) != 1 || replaced[0].ID != "new" || first[1].Field != "b" || second[1].Field != "c" {
		t.Errorf("got %v, %v, %v, %v", shared, replaced, first, second)
	}
}
