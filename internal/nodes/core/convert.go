package core

import (
	"fmt"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// convert turns v, which is neither null nor undefined, into one of n8n's field
// types, as leniently as n8n does. A dateTime comes back as a time.Time.
func convert(v any, typ string) (any, error) {
	text, isText := v.(string)
	switch typ {
	case "string":
		switch v.(type) {
		case []any, *value.Object:
			return value.JSON(v), nil
		}
		return value.Text(v), nil
	case "number":
		if v == true {
			return value.Int(1), nil
		} else if v == false || isText && strings.TrimSpace(text) == "" {
			return value.Int(0), nil
		}
		return value.AsNumber(v)
	case "boolean":
		if n, err := value.AsNumber(v); err == nil && (n.Float() == 0 || n.Float() == 1) {
			return n.Float() == 1, nil
		}
		return value.AsBool(v)
	case "array":
		return value.AsList(v)
	case "object":
		return value.AsObject(v)
	case "dateTime":
		return parseTime(v)
	}
	return v, nil
}

// parseTime reads a moment. One that names no zone is in UTC.
func parseTime(v any) (any, error) {
	text, _ := v.(string)
	text = strings.TrimSpace(text)
	for _, layout := range []string{
		time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05", "2006-01-02T15:04",
		"2006-01-02 15:04:05Z07:00", time.DateTime, "2006-01-02 15:04", time.DateOnly, time.RFC1123Z, time.RFC1123,
	} {
		if t, err := time.Parse(layout, text); err == nil {
			return t, nil
		}
	}
	return nil, fmt.Errorf("expected a date such as 2026-01-31T09:00:00Z, got %s", value.Describe(v))
}

// hasType reports whether v is of one of n8n's field types already.
func hasType(v any, typ string) bool {
	switch v.(type) {
	case string:
		return typ == "string" || typ == "dateTime"
	case value.Number:
		return typ == "number"
	case bool:
		return typ == "boolean"
	case []any:
		return typ == "array"
	}
	return typ == "object"
}
