package value

import (
	"strings"
	"unicode"
)

// n8n repairs JSON that was written like JavaScript before it reads it. This file makes the repairs that
// leave no doubt about what was meant: comments, single quotes, keys without quotes, a comma before a
// closing bracket, line breaks and tabs within strings, and undefined.

// AsLooseObject is [AsObject] with those repairs.
func AsLooseObject(v any) (*Object, error) { return asLoose(v, AsObject) }

// AsLooseList is [AsList] with those repairs.
func AsLooseList(v any) ([]any, error) { return asLoose(v, AsList) }

// asLoose returns the error for v as it is, since a place in the repaired text would mean nothing.
func asLoose[T any](v any, convert func(any) (T, error)) (T, error) {
	converted, err := convert(v)
	text, isText := v.(string)
	if err == nil || !isText {
		return converted, err
	}
	if repaired, repairErr := convert(repair(text)); repairErr == nil {
		return repaired, nil
	}
	return converted, err
}

func repair(text string) string {
	var out strings.Builder
	for text = skipFiller(text); text != ""; {
		token, rest := cutToken(text)
		text = skipFiller(rest)
		isWord := isWordRune(rune(token[0]))
		switch {
		case token == "," && strings.IndexAny(text, "]}") == 0:
		case token[0] == '"' || token[0] == '\'':
			out.WriteString(requote(token))
		case isWord && strings.HasPrefix(text, ":"):
			out.WriteString(JSON(token))
		case token == "undefined":
			out.WriteString("null ")
		default:
			out.WriteString(token + " ")
		}
	}
	return out.String()
}

// skipFiller drops the white space and the comments that text starts with.
func skipFiller(text string) string {
	for {
		text = strings.TrimSpace(text)
		switch {
		case strings.HasPrefix(text, "//"):
			_, text, _ = strings.Cut(text, "\n")
		case strings.HasPrefix(text, "/*"):
			_, text, _ = strings.Cut(text[len("/*"):], "*/")
		default:
			return text
		}
	}
}

// isWordRune reports whether r can be part of a number, of a word such as true, or of a key without quotes.
func isWordRune(r rune) bool {
	return r > unicode.MaxASCII || unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("_$.+-", r)
}

// cutToken cuts off a string, a word, or else one character. A string that is not closed is only its quote.
func cutToken(text string) (token, rest string) {
	if quote := text[0]; quote == '"' || quote == '\'' {
		for i := 1; i < len(text); i++ {
			if text[i] == quote {
				return text[:i+1], text[i+1:]
			}
			if text[i] == '\\' {
				i++
			}
		}
		return text[:1], ""
	}
	rest = strings.TrimLeftFunc(text, isWordRune)
	length := max(1, len(text)-len(rest))
	return text[:length], text[length:]
}

// requote writes a string of JavaScript as one of JSON.
func requote(token string) string {
	if len(token) == 1 {
		return `"`
	}
	out := []byte{'"'}
	for i := 1; i < len(token)-1; i++ {
		c := token[i]
		switch {
		case c == '\\' && token[i+1] == '\'':
		case c == '\\':
			i++
			out = append(out, c, token[i])
		case c == '"' || c < ' ':
			out = append(out, strings.TrimSuffix(JSON(string(c))[1:], `"`)...)
		default:
			out = append(out, c)
		}
	}
	return string(out) + `"`
}
