package supervisor

import (
	"bytes"
	"math/rand"
	"reflect"
	"testing"
	"testing/quick"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

type message interface{ fields() []any }

func TestEveryFieldOfAMessageCrosses(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	for _, typ := range []reflect.Type{reflect.TypeFor[Plan](), reflect.TypeFor[Report](), reflect.TypeFor[Overlay]()} {
		for range 50 {
			filled, _ := quick.Value(typ, random)
			sent, got := filled.Addr().Interface().(message), reflect.New(typ).Interface().(message)
			encoded := encode(nil, sent.fields()...)
			stream := bytes.NewBuffer(append(encoded, Kill))
			if err := decode(stream, got.fields()...); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(sent, got, cmpopts.EquateEmpty()); diff != "" || stream.String() != string(Kill) {
				t.Fatalf("left %q unread; -sent +got:\n%s", stream, diff)
			}
			if decode(bytes.NewReader(encoded[:random.Intn(len(encoded))]), got.fields()...) == nil {
				t.Fatal("a message that was cut short was taken")
			}
		}
	}
}

func TestAnAbsurdLengthIsRefused(t *testing.T) {
	for _, length := range []int64{-1, maxLength + 1} {
		if err := new(Report).Receive(bytes.NewReader(encode(nil, &length))); err == nil || err.Error() != "a text is too long" {
			t.Errorf("%d: got %v", length, err)
		}
	}
}
