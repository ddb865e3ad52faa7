package value

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// MaxDepth is how deeply lists and objects may nest.
const MaxDepth = 200

// ErrTooDeep reports nesting beyond [MaxDepth].
var ErrTooDeep = fmt.Errorf("lists and objects nest more than %d deep", MaxDepth)

// maxValues is how many values one text may hold. Each takes up to fifty times the room of its text.
const maxValues = 10_000_000

var errTooManyValues = fmt.Errorf("there are more than %d values", maxValues)

// Parse reads the JSON that a program wrote. As in JavaScript, the last of two
// equal keys wins.
func Parse(text string) (any, error) {
	return parse(text, bounds{MaxDepth, maxValues}, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// ParseStrict reads the JSON that a person wrote, where a repeated key is a
// mistake that would lose one of the values.
func ParseStrict(text string) (any, error) {
	return parse(text, bounds{MaxDepth, maxValues}, jsontext.AllowInvalidUTF8(true))
}

// TextMember returns the member of a JSON object that has exactly this key, or "" if that is no text or the
// JSON is not valid. As in [Parse], the last of two equal keys wins. It keeps nothing of the other members,
// and so is several times quicker.
func TextMember(document []byte, key string) (text string) {
	dec := jsontext.NewDecoder(bytes.NewBuffer(document), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if start, _ := dec.ReadToken(); start.Kind() != '{' {
		return ""
	}
	for dec.PeekKind() != '}' {
		name, err := dec.ReadToken()
		if err != nil {
			return ""
		}
		isWanted := name.String() == key
		member, err := dec.ReadValue()
		if err != nil {
			return ""
		}
		if isWanted {
			parsed, _ := Parse(string(member)) // It has just been found valid.
			text, _ = parsed.(string)
		}
	}
	if rest := bytes.Trim(document[dec.InputOffset():], " \t\r\n"); string(rest) != "}" {
		return ""
	}
	return text
}

// bounds is how deeply a text may nest, and how many more values it may hold.
type bounds struct{ depth, values int }

func parse(text string, limit bounds, options ...jsontext.Options) (any, error) {
	// The decoder reads a bytes.Buffer in place.
	dec := jsontext.NewDecoder(bytes.NewBufferString(text), options...)
	v, err := decode(dec, &limit)
	if err != nil {
		return nil, explain(err, text, int(dec.InputOffset()))
	}
	rest := strings.TrimLeft(text[dec.InputOffset():], " \t\r\n")
	if rest != "" {
		return nil, errorAt(text, len(text)-len(rest), errors.New("text follows the JSON value"))
	}
	return v, nil
}

// explain rewords an error of the decoder, which had read text up to an offset.
func explain(err error, text string, offset int) error {
	if errors.Is(err, io.EOF) {
		return errors.New("there is no JSON value")
	}
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok {
		return errorAt(text, offset, err)
	}
	cause := syntax.Err
	if errors.Is(cause, jsontext.ErrDuplicateName) {
		cause = fmt.Errorf("the key %q appears twice", syntax.JSONPointer.LastToken())
	}
	return errorAt(text, int(syntax.ByteOffset), cause)
}

// errorAt adds to err the line and column of an offset in text.
func errorAt(text string, offset int, err error) error {
	before := text[:min(offset, len(text))]
	line := strings.Count(before, "\n") + 1
	column := len(before) - strings.LastIndexByte(before, '\n')
	return fmt.Errorf("line %d, column %d: %w", line, column, err)
}

// decode reads the next value.
func decode(dec *jsontext.Decoder, limit *bounds) (any, error) {
	token, err := dec.ReadToken()
	if err != nil {
		return nil, err
	}
	if dec.StackDepth() > limit.depth {
		return nil, ErrTooDeep
	}
	limit.values--
	if limit.values < 0 {
		return nil, errTooManyValues
	}
	switch token.Kind() {
	case '"':
		return token.String(), nil
	case '0':
		return Number(token.String()), nil
	case 't', 'f':
		return token.Bool(), nil
	case '[':
		return decodeList(dec, limit)
	case '{':
		return decodeObject(dec, limit)
	}
	return nil, nil
}

// decodeList reads the elements of a list, and its closing bracket.
func decodeList(dec *jsontext.Decoder, limit *bounds) (any, error) {
	// A long list is read in pieces. Growing it would leave five times its size as garbage, in blocks too large to use again.
	const pieceLength = 1 << 16
	var pieces [][]any
	list := []any{}
	for dec.PeekKind() != ']' {
		if len(list) == pieceLength {
			pieces = append(pieces, list)
			list = make([]any, 0, pieceLength)
		}
		element, err := decode(dec, limit)
		if err != nil {
			return nil, err
		}
		list = append(list, element)
	}
	if pieces != nil {
		list = slices.Concat(append(pieces, list)...)
	}
	_, err := dec.ReadToken()
	return list, err
}

// decodeObject reads the members of an object, and its closing brace.
func decodeObject(dec *jsontext.Decoder, limit *bounds) (any, error) {
	o := &Object{}
	for dec.PeekKind() != '}' {
		name, err := dec.ReadToken()
		if err != nil {
			return nil, err
		}
		key := name.String() // The token is valid only until the next read.
		v, err := decode(dec, limit)
		if err != nil {
			return nil, err
		}
		o.Set(key, v)
	}
	_, err := dec.ReadToken()
	return o, err
}

// JSON returns v as compact JSON. Bytes that are not UTF-8 become U+FFFD.
func JSON(v any) string { return string(appendJSON(nil, v)) }

// JSONLine is [JSON] with a line break, which saves copying a large text once more to add that.
func JSONLine(v any) string { return string(append(appendJSON(nil, v), '\n')) }

// Write writes v to w as indented JSON and a newline.
func Write(w io.Writer, v any) error {
	enc := jsontext.NewEncoder(w, jsontext.WithIndent("  "), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return encode(enc, v)
}

// encode writes v token by token, so that printing many items does not hold them all as text.
func encode(enc *jsontext.Encoder, v any) error {
	switch v := v.(type) {
	case string:
		return enc.WriteToken(jsontext.String(v))
	case []any:
		return encodeList(enc, v)
	case *Object:
		return encodeObject(enc, v)
	}
	return enc.WriteValue(appendJSON(nil, v))
}

func encodeList(enc *jsontext.Encoder, list []any) error {
	if err := enc.WriteToken(jsontext.BeginArray); err != nil {
		return err
	}
	for _, element := range list {
		if err := encode(enc, element); err != nil {
			return err
		}
	}
	return enc.WriteToken(jsontext.EndArray)
}

func encodeObject(enc *jsontext.Encoder, o *Object) error {
	if err := enc.WriteToken(jsontext.BeginObject); err != nil {
		return err
	}
	for key, v := range o.All() {
		if err := enc.WriteToken(jsontext.String(key)); err != nil {
			return err
		}
		if err := encode(enc, v); err != nil {
			return err
		}
	}
	return enc.WriteToken(jsontext.EndObject)
}

func appendJSON(b []byte, v any) []byte {
	switch v := v.(type) {
	case string:
		b, _ = jsontext.AppendQuote(b, v) // The error only says that U+FFFD was used.
		return b
	case Number:
		return append(b, v...)
	case bool:
		return strconv.AppendBool(b, v)
	case []any:
		b = append(b, '[')
		for i, e := range v {
			if i > 0 {
				b = append(b, ',')
			}
			b = appendJSON(b, e)
		}
		return append(b, ']')
	case *Object:
		b = append(b, '{')
		for i := range v.Len() {
			if i > 0 {
				b = append(b, ',')
			}
			b, _ = jsontext.AppendQuote(b, v.members[i].key)
			b = append(b, ':')
			b = appendJSON(b, v.members[i].value)
		}
		return append(b, '}')
	case nil, Undefined:
		return append(b, "null"...)
	}
	panic(fmt.Sprintf("value: %T is not a JSON value", v))
}
