package n8n

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// Execution is what n8n has stored of a run.
type Execution struct {
	Status any
	// Result has its runData and its error.
	Result *value.Object
}

func get(v any, path ...string) any {
	found, _ := value.Path(path).Get(v)
	return found
}

func object(v any, path ...string) *value.Object {
	o, _ := get(v, path...).(*value.Object)
	return o
}

func list(v any, path ...string) []any {
	l, _ := get(v, path...).([]any)
	return l
}

func readExecution(stored *value.Object) (*Execution, error) {
	flat, err := value.AsList(stored.Get("data"))
	if err != nil {
		return nil, fmt.Errorf("the execution's data: %w", err)
	}
	// It is one flat list, in which every text inside a container is the index of
	// its value. Linking them in place copes with cycles.
	link := func(v any) any {
		if text, ok := v.(string); ok {
			index, _ := strconv.Atoi(text)
			return flat[index]
		}
		return v
	}
	for _, v := range flat {
		switch v := v.(type) {
		case []any:
			for i := range v {
				v[i] = link(v[i])
			}
		case *value.Object:
			for key, member := range v.All() {
				v.Set(key, link(member))
			}
		}
	}
	return &Execution{stored.Get("status"), object(flat, "0", "resultData")}, nil
}

// Full returns an execution in the shape of `nightherd run --output full`.
func (s *Server) Full(ctx context.Context, e *Execution) (*value.Object, error) {
	nodes, files := &value.Object{}, []any{}
	for name, stored := range object(e.Result, "runData").All() {
		runs := []any{}
		for r, run := range list(stored) {
			outputs := []any{}
			for o, output := range list(run, "data", "main") {
				items := []any{}
				for i, item := range list(output) {
					items = append(items, withoutTraces(get(item, "json")))
					for field, file := range object(item, "binary").All() {
						data, err := s.content(ctx, object(file))
						if err != nil {
							return nil, err
						}
						place := value.NewObject("node", name, "run", value.Int(r), "output", value.Int(o), "item", value.Int(i), "field", field)
						files = append(files, describeFile(place, object(file), data))
					}
				}
				outputs = append(outputs, items)
			}
			runs = append(runs, outputs)
		}
		nodes.Set(name, runs)
	}
	expected := value.NewObject("status", e.Status, "nodes", nodes)
	if len(files) > 0 {
		expected.Set("binary", files)
	}
	return expected, nil
}

// withoutTraces drops the parts of an item's error that are of this machine and moment.
func withoutTraces(json any) any {
	if failure := object(json, "error"); failure != nil {
		failure.Delete("stack")
		failure.Delete("timestamp")
	}
	return json
}

// describeFile leaves out the directory, which is another on every run.
func describeFile(o, file *value.Object, content []byte) *value.Object {
	for _, name := range []string{"mimeType", "fileType", "fileName", "fileExtension", "fileSize"} {
		if value.Text(file.Get(name)) != "" {
			o.Set(name, file.Get(name))
		}
	}
	o.Set("id", fmt.Sprintf("%x", sha256.Sum256(content)))
	return o
}

// Detail returns the order of the runs, and the error.
func (e *Execution) Detail() *value.Object {
	type step struct {
		node  string
		index float64
	}
	var steps []step
	for name, runs := range object(e.Result, "runData").All() {
		for _, run := range list(runs) {
			index, _ := get(run, "executionIndex").(value.Number)
			steps = append(steps, step{name, index.Float()})
		}
	}
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(a.index, b.index) })
	order := []any{}
	for _, s := range steps {
		order = append(order, s.node)
	}
	detail := value.NewObject("lastNode", e.Result.Get("lastNodeExecuted"), "order", order)
	if message := get(e.Result, "error", "message"); message != nil {
		detail.Set("error", message)
	}
	return detail
}
