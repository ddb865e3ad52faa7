package value_test

import (
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nightherd-dev/nightherd/internal/testenv/random"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func parse(t *testing.T, text string) any {
	t.Helper()
	v, err := value.Parse(text)
	if err != nil {
		t.Fatalf("Parse(%s): %v", text, err)
	}
	return v
}

func TestJSONKeepsOrderAndDigits(t *testing.T) {
	const text = `{"z":1,"10":12345678901234567890,"a":[1.10,1e3,-0,null,true],"":"\u0001é"}`
	if got := value.JSON(parse(t, text)); got != text {
		t.Errorf("got %s, want %s", got, text)
	}
}

func TestJSONRoundTripsAndAgreesWithTheStandardLibrary(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		compact := value.JSON(random.Value(r, 4))
		v := parse(t, compact)
		if again := value.JSON(v); again != compact {
			t.Fatalf("%s came back as %s", compact, again)
		}
		var indented strings.Builder
		if err := value.Write(&indented, v); err != nil {
			t.Fatal(err)
		}
		var want, got any
		if err := errors.Join(json.Unmarshal([]byte(compact), &want), json.Unmarshal([]byte(indented.String()), &got)); err != nil {
			t.Fatalf("%s: %v", compact, err)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatalf("Write and JSON differ:\n%s", diff)
		}
	}
}

func TestParseAcceptsExactlyValidJSON(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for range 5000 {
		text := []byte(value.JSON(random.Value(r, 3)))
		text[r.IntN(len(text))] = `{}[]",:\0-e. x`[r.IntN(14)]
		if _, err := value.Parse(string(text)); (err == nil) != json.Valid(text) {
			t.Fatalf("Parse(%q) = %v, but valid is %v", text, err, json.Valid(text))
		}
	}
}

func TestParseErrorsSayWhere(t *testing.T) {
	for text, want := range map[string]string{
		"":                         "there is no JSON value",
		"{\n  \"a\": 1,\n}":        "line 2",
		`{"a": 1} x`:               "line 1, column 10: text follows",
		`{"a": 1, "a": 2}`:         `the key "a" appears twice`,
		strings.Repeat("[", 1<<20): "nest more than 200 deep",
	} {
		if _, err := value.ParseStrict(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ParseStrict(%.20q) = %v, want %q", text, err, want)
		}
	}
}

func TestObjectBehavesTheSameWithAnIndex(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	o, model := &value.Object{}, map[string]any{}
	for i := range 5000 {
		key := string(rune('A' + r.IntN(40)))
		if r.IntN(2) == 0 {
			o.Delete(key)
			delete(model, key)
		} else {
			o, model[key] = o.Clone(), value.Int(i)
			o.Set(key, value.Int(i))
		}
		for key, want := range model {
			if o.Get(key) != want || o.Len() != len(model) {
				t.Fatalf("after %d changes, %s = %v of %d keys; want %v of %d", i, key, o.Get(key), o.Len(), want, len(model))
			}
		}
	}
}

func TestPathsCopyWhatTheyChange(t *testing.T) {
	const before = `{"a":{"b":[1,{"c":2}]},"x.y":3}`
	for _, tt := range []struct{ set, remove, want string }{
		{set: "a.b[1].c", want: `{"a":{"b":[1,{"c":true}]},"x.y":3}`},
		{set: `["x.y"]`, want: `{"a":{"b":[1,{"c":2}]},"x.y":true}`},
		{set: "n[1]", want: `{"a":{"b":[1,{"c":2}]},"x.y":3,"n":[null,true]}`},
		{set: "n[99999999]", want: `{"a":{"b":[1,{"c":2}]},"x.y":3,"n":{"99999999":true}}`},
		{remove: "a.b[1].c", want: `{"a":{"b":[1,{}]},"x.y":3}`},
		{remove: "a.nothing.here", want: before},
	} {
		original := parse(t, before).(*value.Object)
		o := original.Clone()
		if tt.set != "" {
			value.ParsePath(tt.set).Set(o, true)
		} else {
			value.ParsePath(tt.remove).Delete(o)
		}
		if got := value.JSON(o); got != tt.want || value.JSON(original) != before {
			t.Errorf("%+v: got %s, and the original is now %s", tt, got, value.JSON(original))
		}
	}
}

func TestNumbersAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]value.Number{
		" 30 ": "30", //nolint:gocritic // the spaces are what is tested
		"1.50": "1.5", "007": "7", "1e3": "1000", "9007199254740993": "9007199254740993",
		"1,5": "", "0x10": "", "1_000": "", "NaN": "", "Inf": "", "": "",
	} {
		if got, err := value.AsNumber(text); got != want || (err == nil) != (want != "") {
			t.Errorf("AsNumber(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestTextMemberAgreesWithParse(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 7))
	for range 500 {
		member := func(key string) string { return key + ":" + value.JSON(random.Value(r, 2)) }
		text := "{" + member(`"model"`) + "," + member(`"Model"`) + "," + member([]string{`"mode\u006c"`, `"other"`}[r.IntN(2)]) + "}"
		parsed, _ := value.AsObject(text)
		want, _ := parsed.Get("model").(string)
		if got := value.TextMember([]byte(text), "model"); got != want {
			t.Fatalf("%s gave %q, want %q", text, got, want)
		}
		if got := value.TextMember([]byte(text+"x"), "model"); got != "" {
			t.Fatalf("%s with more text gave %q", text, got)
		}
		if got := value.TextMember([]byte(text[:r.IntN(len(text))]), "model"); got != "" {
			t.Fatalf("a part of %s gave %q", text, got)
		}
	}
}

func TestParsedSizeIsCloseToTheSizeOfTheValue(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	for range 500 {
		v := []any{random.Value(r, 4), strings.Repeat(`",{\`, r.IntN(100))}
		text := value.JSON(v)
		estimate, size := value.ParsedSize(text), value.Size(v, math.MaxInt64)
		if estimate < size/2 || estimate > 2*size+int64(len(text)) {
			t.Fatalf("%s: the estimate is %d, and the size %d", text, estimate, size)
		}
	}
}
