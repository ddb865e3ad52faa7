package value

import "strings"

// These are about how many bytes each part of a value takes, besides its text.
const (
	scalarBytes    = 16
	textBytes      = 32
	containerBytes = 48
	keyBytes       = 16
	// separatorBytes is an average for the key or the value that follows a comma or a colon.
	separatorBytes = 24

	// ItemBytes is what an item takes besides its content.
	ItemBytes   = 96
	originBytes = 32
	fileBytes   = 256
)

// Size estimates how many bytes of memory v takes. A part that v has in several places counts each
// time, as it does in JSON. That can be far more than any machine has, so Size stops counting once it
// is past limit.
func Size(v any, limit int64) int64 {
	switch v := v.(type) {
	case string:
		return textBytes + int64(len(v))
	case Number:
		return textBytes + int64(len(v))
	case []any:
		size := int64(containerBytes)
		for i := 0; i < len(v) && size <= limit; i++ {
			size += Size(v[i], limit-size)
		}
		return size
	case *Object:
		size := int64(containerBytes)
		for i := 0; i < v.Len() && size <= limit; i++ {
			size += keyBytes + int64(len(v.members[i].key)) + Size(v.members[i].value, limit-size)
		}
		return size
	}
	return scalarBytes
}

// Size is [Size] for an item. The content of its files is on the disk, and does not count.
func (it Item) Size(limit int64) int64 {
	size := ItemBytes + Size(it.JSON, limit) + int64(len(it.Binary))*fileBytes
	if len(it.From) > 1 {
		size += int64(len(it.From)) * originBytes
	}
	return size
}

// ParsedSize estimates the [Size] of the list or object that a text of JSON stands for, without building
// it. For any other text it returns the size of that.
func ParsedSize(text string) int64 {
	size := textBytes + int64(len(text))
	if start := strings.TrimLeft(text, " \t\r\n\uFEFF"); !strings.HasPrefix(start, "{") && !strings.HasPrefix(start, "[") {
		return size
	}
	inString := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			i++ // The next character may be a quote.
		case inString:
		case c == '{' || c == '[':
			size += containerBytes
		case c == ',' || c == ':':
			size += separatorBytes
		}
	}
	return size
}

// IsLarge reports whether v is so large that copying it on each pass of a loop would cost more than the rest of the pass.
func IsLarge(v any) bool {
	const large = 16 << 10
	return Size(v, large) > large
}
