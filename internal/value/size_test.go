package value

import (
	"errors"
	"strings"
	"testing"
)

func TestSharedPartsCountEachTimeUpToTheLimit(t *testing.T) {
	var doubled any = strings.Repeat("x", 1000)
	for doublings := range 100 {
		const limit = 1 << 20
		size := Size(doubled, limit)
		if doublings < 10 && size < int64(len(JSON(doubled))) || size > 2*limit || doublings > 10 && size <= limit {
			t.Fatalf("after %d doublings, the size is %d", doublings, size)
		}
		doubled = NewObject("a", doubled, "b", []any{doubled})
	}
}

func TestATextWithTooManyValuesIsRefused(t *testing.T) {
	const text = `[1, {"a": 2}]`
	if _, err := parse(text, bounds{MaxDepth, 4}); err != nil {
		t.Error(err)
	}
	if _, err := parse(text, bounds{MaxDepth, 3}); !errors.Is(err, errTooManyValues) {
		t.Errorf("got %v", err)
	}
}

func TestAFieldsNameCannotNestWithoutEnd(t *testing.T) {
	o := &Object{}
	ParsePath(strings.Repeat("a.", 10_000)).Set(o, true)
	if _, err := Parse(JSON(o)); err != nil {
		t.Error(err)
	}
}
