package value

import (
	"strconv"
	"strings"
)

// maxPathIndex bounds the array that a path such as a[99999999] may create.
// A larger index is an ordinary key.
const maxPathIndex = 100_000

// Path addresses a value inside an object. Each segment is a key or an index into a list.
type Path []string

// ParsePath splits n8n's dot notation: a.b[0].c, or a["odd.key"]. What would lie deeper than
// [MaxDepth] is one key.
func ParsePath(s string) Path {
	var path Path
	for s != "" {
		if len(path) == MaxDepth-1 {
			return append(path, s)
		}
		if end := strings.IndexByte(s, ']'); s[0] == '[' && end > 0 {
			path = append(path, strings.Trim(s[1:end], `"'`))
			s = strings.TrimPrefix(s[end+1:], ".")
			continue
		}
		end := strings.IndexAny(s[1:], ".[") + 1
		if end == 0 {
			return append(path, s)
		}
		path = append(path, s[:end])
		s = strings.TrimPrefix(s[end:], ".")
	}
	if path == nil {
		return Path{""}
	}
	return path
}

// arrayIndex reads a segment as an index into a list, if it is a number in its plain form.
func arrayIndex(segment string) (int, bool) {
	i, err := strconv.Atoi(segment)
	return i, err == nil && i >= 0 && i <= maxPathIndex && strconv.Itoa(i) == segment
}

// Get returns the value at p and whether there is one.
func (p Path) Get(v any) (any, bool) {
	for _, segment := range p {
		var ok bool
		switch t := v.(type) {
		case *Object:
			v, ok = t.Lookup(segment)
		case []any:
			if i, isIndex := arrayIndex(segment); isIndex && i < len(t) {
				v, ok = t[i], true
			}
		}
		if !ok {
			return nil, false
		}
	}
	return v, true
}

// Set puts v at p in o, creating what is missing on the way. It changes o
// itself but copies everything below it, which may be shared.
func (p Path) Set(o *Object, v any) { o.Set(p[0], p[1:].with(o.Get(p[0]), v)) }

// with returns a copy of parent that has v at p. A parent that is missing becomes a list if the
// segment is an index, and otherwise an object.
func (p Path) with(parent, v any) any {
	if len(p) == 0 {
		return v
	}
	o, isObject := parent.(*Object)
	if i, isIndex := arrayIndex(p[0]); isIndex && !isObject {
		old, _ := parent.([]any)
		list := make([]any, max(len(old), i+1))
		copy(list, old)
		list[i] = p[1:].with(list[i], v)
		return list
	}
	o = o.Clone()
	p.Set(o, v)
	return o
}

// Delete removes the value at p from o, copying as [Path.Set] does. An array
// keeps its length and gets a null.
func (p Path) Delete(o *Object) {
	if _, ok := p.Get(o); !ok {
		return
	}
	last := len(p) - 1
	if last == 0 {
		o.Delete(p[0])
		return
	}
	parent, _ := p[:last].Get(o)
	switch parent := parent.(type) {
	case *Object:
		parent = parent.Clone()
		parent.Delete(p[last])
		p[:last].Set(o, parent)
	case []any:
		p.Set(o, nil)
	}
}
