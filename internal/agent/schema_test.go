package agent

import (
	"testing"

	"github.com/nightherd-dev/nightherd/internal/value"
)

func mustParseSchema(t *testing.T, text string) *Schema {
	t.Helper()
	schema, err := ParseSchema(text)
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func TestALooseSchemaIsMadeStrict(t *testing.T) {
	const closed = `"required":["a"],"additionalProperties":false}`
	const alreadyStrict = `{"type":"object","properties":{"a":{"type":"string"}},` + closed
	for given, want := range map[string]string{
		alreadyStrict: alreadyStrict,

		`{"type":"object","properties":{"a":{"type":"integer","minimum":1,"default":2}}}`: `{"type":"object","properties":` +
			`{"a":{"anyOf":[{"type":"integer","minimum":1},{"type":"null"}]}},` + closed,

		`{"type":"object","properties":{"a":{"$ref":"#/$defs/b"}},"required":["a"],"$defs":{"b":{"type":"boolean"}}}`: `{"type":"object",` +
			`"$defs":{"b":{"type":"boolean"}},"properties":{"a":{"$ref":"#/$defs/b"}},` + closed,
	} {
		if got, _ := mustParseSchema(t, given).strict(); got != want {
			t.Errorf("%s\n got %s\nwant %s", given, got, want)
		}
	}
}

func TestASchemaWithNoStrictFormIsNotGivenOne(t *testing.T) {
	holding := func(property string) string { return `{"type":"object","properties":{"a":` + property + `}}` }
	for _, schema := range []string{
		`{}`,
		`{"type":"array","items":{"type":"string"}}`,
		`{"type":"object"}`,
		`{"type":"object","required":["b"],"properties":{"a":{"type":"string"}}}`,
		`{"type":"object","additionalProperties":{"type":"number"}}`,
		holding(`true`),
		holding(`{"description":"anything"}`),
		holding(`{"type":"array"}`),
		holding(`{"type":"array","items":{"type":"string"},"uniqueItems":true}`),
		holding(`{"oneOf":[{"type":"string"},{"type":"number"}]}`),
		holding(`{"anyOf":[` + holding(`{"type":"string"}`) + `]}`),
	} {
		if strict, ok := mustParseSchema(t, schema).strict(); ok {
			t.Errorf("%s became %s", schema, strict)
		}
	}
}

func TestOnlyTheNullsThatStandForAbsentPropertiesAreRemoved(t *testing.T) {
	schema := mustParseSchema(t, `{"type": "object", "required": ["kept"], "properties": {
		"kept": {"type": ["string", "null"]},
		"nullable": {"type": ["string", "null"]},
		"list": {"type": "array", "items": {"type": "object", "properties": {"note": {"type": "string"}}}}}}`)
	for given, want := range map[string]string{
		`{"kept":null,"nullable":null}`:                     `{"kept":null,"nullable":null}`,
		`{"kept":null,"list":null}`:                         `{"kept":null}`,
		`{"kept":null,"list":[{"note":null},{"note":"a"}]}`: `{"kept":null,"list":[{},{"note":"a"}]}`,
		`[{"a":null}]`:                                      `[{"a":null}]`,
	} {
		answer, err := value.Parse(given)
		if err != nil {
			t.Fatal(err)
		}
		if got := value.JSON(schema.withoutPlaceholders(answer)); got != want {
			t.Errorf("%s became %s, want %s", given, got, want)
		}
	}
}
