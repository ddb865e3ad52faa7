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

// request is the arguments of a call to __ask: a topic, and then strings and numbers. Any script
// can make that call, so an argument may be missing or of the wrong type.
type request []any

func (req request) text(i int) string {
	if i >= len(req) {
		return ""
	}
	s, _ := req[i].(string)
	return s
}

// number returns an argument as an integer, or [Default] if it is not a number.
func (req request) number(i int) int {
	if i < len(req) {
		switch n := req[i].(type) {
		case int:
			return n
		case float64:
			return int(n)
		}
	}
	return Default
}

// bytes decodes an argument from base64, up to its first invalid character.
func (req request) bytes(i int) []byte {
	data, _ := base64.StdEncoding.DecodeString(req.text(i))
	return data
}

// answer handles a request for the step's data, and passes any other to [compute].
func (r *realm) answer(req request) (any, error) {
	if r.scope == nil {
		return nil, errors.New("no step is running")
	}
	topic, name := req.text(0), req.text(1)
	switch topic {
	case "input":
		return value.Wrapped(r.scope.Input()), nil
	case "item":
		return r.inputItem(req.number(1)), nil
	case "count":
		return value.Int(len(r.scope.Input())), nil
	case "items":
		items, err := r.scope.Items(name, req.number(2), req.number(3))
		return r.offer(items), err
	case "ancestor":
		item, err := r.scope.Ancestor(name, req.number(2))
		return r.offer(item.Wrapped()), err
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
	case "resumeUrl":
		return r.scope.ResumeURL(r.ctx)
	case "state":
		state, err := r.state(Place(name))
		return r.offer(state), err
	case "saveState":
		return nil, r.saveState(Place(name), req.number(2), req.text(3))
	case "member":
		return r.member(req.number(1), req.text(2))
	case "whole":
		return r.whole(req.number(1))
	case "setState":
		return nil, r.setState(Place(name), req.text(2), req.text(3))
	case "content":
		return r.content(name)
	case "store":
		return r.store(name, req.text(2))
	case "log":
		r.scope.Log(name)
		return nil, nil
	case "refuse":
		return nil, errors.New(name)
	}
	return compute(req)
}

// inputItem returns an input item, or one without JSON if there is none at that index.
func (r *realm) inputItem(index int) *value.Object {
	input := r.scope.Input()
	if index < 0 || index >= len(input) {
		return value.NewObject("json", nil)
	}
	return input[index].Wrapped()
}

// checkPlace fails for a place that scripts may not use.
func checkPlace(place Place) error {
	if place != WorkflowData && place != NodeData && place != CustomData {
		return fmt.Errorf("there is no place named %q", place)
	}
	return nil
}

func (r *realm) state(place Place) (*value.Object, error) {
	if err := checkPlace(place); err != nil {
		return nil, err
	}
	return r.scope.State(r.ctx, place)
}

// setState is given, in JSON, the state that a script read and the state that it left. Only the
// keys that differ are written, so executions that run side by side keep each other's changes.
func (r *realm) setState(place Place, beforeJSON, afterJSON string) error {
	if err := checkPlace(place); err != nil {
		return err
	}
	before, err := value.AsObject(beforeJSON)
	if err != nil {
		return fmt.Errorf("static data: %w", err)
	}
	after, err := value.AsObject(afterJSON)
	if err != nil {
		return fmt.Errorf("static data: %w", err)
	}
	return r.scope.UpdateState(r.ctx, place, func(stored *value.Object) (*value.Object, error) {
		return value.Rebase(stored, before, after), nil
	})
}

// saveState is setState for a large state. It is given the state's handle, and the JSON for [realm.rebuild].
func (r *realm) saveState(place Place, handle int, descriptionJSON string) error {
	if err := checkPlace(place); err != nil {
		return err
	}
	before, err := r.lookUp(handle)
	if err != nil {
		return err
	}
	description, err := value.Parse(descriptionJSON)
	if err != nil {
		return fmt.Errorf("static data: %w", err)
	}
	after, err := r.rebuild(description)
	if err != nil || value.Equal(after, before) {
		return err
	}
	beforeObject, wasObject := before.(*value.Object)
	afterObject, isObject := after.(*value.Object)
	if !wasObject || !isObject {
		return errors.New("static data: expected an object")
	}
	return r.scope.SaveState(r.ctx, place, beforeObject, afterObject)
}

// content returns binary data in base64.
func (r *realm) content(id string) (string, error) {
	size, err := r.scope.Blobs().Size(id)
	if err != nil {
		return "", err
	}
	if size > maxContent {
		const format = "a script can read binary data of up to %d MiB, and this has %d MiB; it can still pass it on or rename it"
		return "", fmt.Errorf(format, maxContent>>20, size>>20)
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
	data := base64.NewDecoder(base64.StdEncoding, strings.NewReader(content))
	f, err := r.scope.Blobs().Put(r.ctx, DescribedFile(o), data)
	return f.Describe(), err
}

// DescribedFile reads the properties of a file as a script has them.
func DescribedFile(o *value.Object) value.File {
	text := func(key string) string { return value.Text(o.Get(key)) }
	return value.File{
		ID:        text("id"),
		MIMEType:  text("mimeType"),
		Name:      text("fileName"),
		Extension: text("fileExtension"),
		Directory: text("directory"),
	}
}
