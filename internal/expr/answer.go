package expr

import (
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// maxContent is the size of the largest file whose content a script may read.
const maxContent = 64 << 20

// question is the arguments of a call to __ask, which any script can make: a topic,
// and then texts and numbers.
type question []any

func (q question) text(i int) string {
	if i >= len(q) {
		return ""
	}
	s, _ := q[i].(string)
	return s
}

func (q question) number(i int) int {
	if i < len(q) {
		switch n := q[i].(type) {
		case int:
			return n
		case float64:
			return int(n)
		}
	}
	return Default
}

// bytes reads an argument in base64. What is not gives fewer.
func (q question) bytes(i int) []byte {
	data, _ := base64.StdEncoding.DecodeString(q.text(i))
	return data
}

func (r *realm) answer(q question) (any, error) {
	if r.scope == nil {
		return nil, errors.New("no step is running")
	}
	switch name := q.text(1); q.text(0) {
	case "input":
		return value.Wrapped(r.scope.Input()), nil
	case "item":
		if i, input := q.number(1), r.scope.Input(); i >= 0 && i < len(input) {
			return input[i].Wrapped(), nil
		}
		return value.NewObject("json", nil), nil
	case "count":
		return value.Int(len(r.scope.Input())), nil
	case "items":
		items, err := r.scope.Items(name, q.number(2), q.number(3))
		return value.Wrapped(items), err
	case "ancestor":
		item, err := r.scope.Ancestor(name, q.number(2))
		return item.Wrapped(), err
	case "runs":
		runs, err := r.scope.Runs(name)
		return value.Int(runs), err
	case "parameters":
		return r.scope.Parameters(name)
	case "context":
		return r.scope.Context(name)
	case "facts":
		return r.scope.Facts(), nil
	case "credential":
		return r.scope.Credential(name)
	case "env":
		return r.scope.Env(name)
	case "vars":
		return r.scope.Vars()
	case "state", "setState":
		return r.state(q)
	case "content":
		return r.content(name)
	case "store":
		return r.store(name, q.text(2))
	case "log":
		r.scope.Log(name)
		return nil, nil
	case "refuse":
		return nil, errors.New(name)
	}
	return compute(q)
}

// state reads a place, or is told what a script found there and what it made of
// that. Only the keys that differ are written, so executions that run side by side
// keep each other's.
func (r *realm) state(q question) (any, error) {
	place := Place(q.text(1))
	if place != WorkflowData && place != NodeData && place != CustomData {
		return nil, fmt.Errorf("there is no place named %q", place)
	}
	if q.text(0) == "state" {
		return r.scope.State(r.ctx, place)
	}
	before, badBefore := value.AsObject(q.text(2))
	after, badAfter := value.AsObject(q.text(3))
	if err := errors.Join(badBefore, badAfter); err != nil {
		return nil, fmt.Errorf("static data: %w", err)
	}
	return nil, r.scope.UpdateState(r.ctx, place, func(stored *value.Object) (*value.Object, error) {
		merged := &value.Object{}
		for key, v := range stored.All() {
			if after.Has(key) || !before.Has(key) {
				merged.Set(key, v)
			}
		}
		for key, v := range after.All() {
			if old, had := before.Lookup(key); !had || value.JSON(old) != value.JSON(v) {
				merged.Set(key, v)
			}
		}
		return merged, nil
	})
}

// content returns binary data in base64.
func (r *realm) content(id string) (string, error) {
	size, err := r.scope.Blobs().Size(id)
	if err != nil {
		return "", err
	}
	if size > maxContent {
		return "", fmt.Errorf("a script can read binary data of up to %d MiB, and this has %d MiB; it can still pass it on or rename it", maxContent>>20, size>>20)
	}
	data, err := os.ReadFile(r.scope.Blobs().Path(id))
	return base64.StdEncoding.EncodeToString(data), err
}

// store makes binary data from its base64 and a description in JSON.
func (r *realm) store(content, description string) (*value.Object, error) {
	o, err := value.AsObject(description)
	if err != nil {
		return nil, err
	}
	f, err := r.scope.Blobs().Put(r.ctx, DescribedFile(o), base64.NewDecoder(base64.StdEncoding, strings.NewReader(content)))
	return f.Describe(), err
}

// DescribedFile reads the properties of a file as a script has them.
func DescribedFile(o *value.Object) value.File {
	text := func(key string) string { return value.Text(o.Get(key)) }
	return value.File{ID: text("id"), MIMEType: text("mimeType"), Name: text("fileName"), Extension: text("fileExtension"), Directory: text("directory")}
}
