package value

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// MaxDepth is how deeply lists and objects may nest.
const MaxDepth = 200

// ErrTooDeep reports nesting beyond [MaxDepth].
var ErrTooDeep = fmt.Errorf("lists and objects nest more than %d deep", MaxDepth)

// Parse reads the JSON that a program wrote. As in JavaScript, the last of two
// equal keys wins.
func Parse(text string) (any, error) {
	return parse(text, MaxDepth, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// ParseStrict reads the JSON that a person wrote, where a repeated key is a
// mistake that would lose one of the values.
func ParseStrict(text string) (any, error) {
	return parse(text, MaxDepth, jsontext.AllowInvalidUTF8(true))
}

func parse(text string, depth int, options ...jsontext.Options) (any, error) {
	// The decoder reads a bytes.Buffer in place.
	dec := jsontext.NewDecoder(bytes.NewBufferString(text), options...)
	v, err := decode(dec, depth)
	if errors.Is(err, io.EOF) {
		return nil, errors.New("there is no JSON value")
	}
	offset := int(dec.InputOffset())
	if err == nil {
		rest := strings.TrimLeft(text[offset:], " \t\r\n")
		if rest == "" {
			return v, nil
		}
		offset, err = len(text)-len(rest), errors.New("text follows the JSON value")
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset, err = int(syntax.ByteOffset), syntax.Err
		if errors.Is(err, jsontext.ErrDuplicateName) {
			err = fmt.Errorf("the key %q appears twice", syntax.JSONPointer.LastToken())
		}
	}
	before := text[:min(offset, len(text))]
	line, column := strings.Count(before, "\n")+1, len(before)-strings.LastIndexByte(before, '\n')
	return nil, fmt.Errorf("line %d, column %d: %w", line, column, err)
}

func decode(dec *jsontext.Decoder, depth int) (any, error) {
	token, err := dec.ReadToken()
	if err != nil {
		return nil, err
	}
	if dec.StackDepth() > depth {
		return nil, ErrTooDeep
	}
	switch token.Kind() {
	case '"':
		return token.String(), nil
	case '0':
		return Number(token.String()), nil
	case 't', 'f':
		return token.Bool(), nil
	case '[':
		list := []any{}
		for dec.PeekKind() != ']' {
			e, err := decode(dec, depth)
			if err != nil {
				return nil, err
			}
			list = append(list, e)
		}
		_, err = dec.ReadToken()
		return list, err
	case '{':
		o := &Object{}
		for dec.PeekKind() != '}' {
			name, err := dec.ReadToken()
			if err != nil {
				return nil, err
			}
			key := name.String()
			e, err := decode(dec, depth)
			if err != nil {
				return nil, err
			}
			o.Set(key, e)
		}
		_, err = dec.ReadToken()
		return o, err
	}
	return nil, nil
}

// JSON returns v as compact JSON. Bytes that are not UTF-8 become U+FFFD.
func JSON(v any) string { return string(appendJSON(nil, v)) }

// Write writes v to w as indented JSON and a newline.
func Write(w io.Writer, v any) error {
	enc := jsontext.NewEncoder(w, jsontext.WithIndent("  "), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return encode(enc, v)
}

// encode streams, so that printing many items does not hold them all as text.
func encode(enc *jsontext.Encoder, v any) error {
	switch v := v.(type) {
	case []any:
		err := enc.WriteToken(jsontext.BeginArray)
		for i := 0; i < len(v) && err == nil; i++ {
			err = encode(enc, v[i])
		}
		if err != nil {
			return err
		}
		return enc.WriteToken(jsontext.EndArray)
	case string:
		return enc.WriteToken(jsontext.String(v))
	case *Object:
		err := enc.WriteToken(jsontext.BeginObject)
		for i := 0; i < v.Len() && err == nil; i++ {
			if err = encode(enc, v.members[i].key); err == nil {
				err = encode(enc, v.members[i].value)
			}
		}
		if err != nil {
			return err
		}
		return enc.WriteToken(jsontext.EndObject)
	}
	return enc.WriteValue(appendJSON(nil, v))
}

func appendJSON(b []byte, v any) []byte {
	switch v := v.(type) {
	case string:
		b, _ = jsontext.AppendQuote(b, v) // the error only says that U+FFFD was used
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
			b = appendJSON(append(b, ':'), v.members[i].value)
		}
		return append(b, '}')
	case nil, Undefined:
		return append(b, "null"...)
	}
	panic(fmt.Sprintf("value: %T is not a JSON value", v))
}
