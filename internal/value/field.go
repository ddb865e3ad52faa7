package value

import (
	"fmt"
	"strings"
	"time"
)

// Convert turns v, which is neither null nor undefined, into one of n8n's field
// types, as leniently as n8n does.
func Convert(v any, typ string) (any, error) {
	text, isText := v.(string)
	switch typ {
	case "string":
		switch v.(type) {
		case []any, *Object:
			return JSON(v), nil
		}
		return Text(v), nil
	case "number":
		if v == true {
			return Int(1), nil
		}
		if v == false || isText && strings.TrimSpace(text) == "" {
			return Int(0), nil
		}
		return AsNumber(v)
	case "boolean":
		if n, err := AsNumber(v); err == nil && (n.Float() == 0 || n.Float() == 1) {
			return n.Float() == 1, nil
		}
		return AsBool(v)
	case "array":
		return AsLooseList(v)
	case "object":
		return AsLooseObject(v)
	}
	return v, nil
}

// AsTime reads a date, with or without a time. If it names no time zone, it is in the given one.
func AsTime(v any, zone *time.Location) (time.Time, error) {
	text, _ := v.(string)
	text = strings.TrimSpace(text)
	for _, layout := range []string{
		time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05", "2006-01-02T15:04",
		"2006-01-02 15:04:05Z07:00", time.DateTime, "2006-01-02 15:04", time.DateOnly, time.RFC1123Z, time.RFC1123,
	} {
		if t, err := time.ParseInLocation(layout, text, zone); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("expected a date such as 2026-01-31T09:00:00Z, got %s", Describe(v))
}

// HasType reports whether v is of one of n8n's field types already.
func HasType(v any, typ string) bool {
	switch v.(type) {
	case string:
		return typ == "string" || typ == "dateTime"
	case Number:
		return typ == "number"
	case bool:
		return typ == "boolean"
	case []any:
		return typ == "array"
	}
	return typ == "object"
}

// Field returns the path that a field's name stands for. With dots, a.b is b inside a; without, it is one key.
func Field(name string, dots bool) Path {
	if dots {
		return ParsePath(name)
	}
	return Path{name}
}

// Reader returns a function that gives an item's field, or [Undefined]. As in n8n,
// a key that is spelt just like the name, dots and all, comes first.
func Reader(name string, dots bool) func(*Object) any {
	path := Field(name, dots)
	return func(o *Object) any {
		if v, ok := o.Lookup(name); ok {
			return v
		}
		if v, ok := path.Get(o); ok {
			return v
		}
		return Undefined{}
	}
}

// OrNull returns null if v is undefined, and otherwise v. Lists and objects cannot hold undefined.
func OrNull(v any) any {
	if Missing(v) {
		return nil
	}
	return v
}
