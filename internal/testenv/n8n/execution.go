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
	// Result is n8n's resultData, which holds runData and error.
	Result *value.Object
}

// get returns the value at a path in v, or nil. The next two functions also assert its type.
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
	unflatten(flat)
	return &Execution{Status: stored.Get("status"), Result: object(flat, "0", "resultData")}, nil
}

// unflatten restores data that n8n has stored as one flat list, whose first element is the root. Each
// string inside a list or an object is the index of the value that belongs there. The values are linked
// in place, which also works for data with cycles.
func unflatten(flat []any) {
	resolve := func(v any) any {
		text, isIndex := v.(string)
		if !isIndex {
			return v
		}
		index, _ := strconv.Atoi(text)
		return flat[index]
	}
	for _, v := range flat {
		switch v := v.(type) {
		case []any:
			for i := range v {
				v[i] = resolve(v[i])
			}
		case *value.Object:
			for key, member := range v.All() {
				v.Set(key, resolve(member))
			}
		}
	}
}

// Full returns an execution in the shape of `nightherd run --output full`.
func (s *Server) Full(ctx context.Context, e *Execution) (*value.Object, error) {
	nodes := &value.Object{}
	var files []any
	for name, runs := range object(e.Result, "runData").All() {
		nodes.Set(name, value.List(list(runs), outputsOf))
		for index, run := range list(runs) {
			described, err := s.describeFiles(ctx, name, index, run)
			if err != nil {
				return nil, err
			}
			files = append(files, described...)
		}
	}
	full := value.NewObject("status", e.Status, "nodes", nodes)
	if len(files) > 0 {
		full.Set("binary", files)
	}
	return full, nil
}

// outputsOf returns, for each output of a node's run, the JSON of its items.
func outputsOf(run any) any {
	return value.List(list(run, "data", "main"), func(output any) any {
		return value.List(list(output), reproducibleJSON)
	})
}

// reproducibleJSON returns an item's JSON, without the parts of its error that differ from run to run.
func reproducibleJSON(item any) any {
	if failure := object(item, "json", "error"); failure != nil {
		failure.Delete("stack")
		failure.Delete("timestamp")
	}
	return get(item, "json")
}

// describeFiles returns an object for each file that a node's run has given, which says where it is.
func (s *Server) describeFiles(ctx context.Context, node string, runIndex int, run any) ([]any, error) {
	var files []any
	for outputIndex, output := range list(run, "data", "main") {
		for itemIndex, item := range list(output) {
			for field, file := range object(item, "binary").All() {
				properties, err := s.describeFile(ctx, object(file))
				if err != nil {
					return nil, err
				}
				described := value.NewObject(
					"node", node,
					"run", value.Int(runIndex),
					"output", value.Int(outputIndex),
					"item", value.Int(itemIndex),
					"field", field,
				)
				described.Merge(properties)
				files = append(files, described)
			}
		}
	}
	return files, nil
}

// describeFile returns a file's properties, with the hash of its content as the id. It leaves out the
// directory, which differs from run to run.
func (s *Server) describeFile(ctx context.Context, file *value.Object) (*value.Object, error) {
	content, err := s.fileContent(ctx, file)
	if err != nil {
		return nil, err
	}
	properties := &value.Object{}
	for _, name := range []string{"mimeType", "fileType", "fileName", "fileExtension", "fileSize"} {
		if value.Text(file.Get(name)) != "" {
			properties.Set(name, file.Get(name))
		}
	}
	properties.Set("id", fmt.Sprintf("%x", sha256.Sum256(content)))
	return properties, nil
}

// Detail returns the last node, the order in which the nodes ran, and the error if there was one.
func (e *Execution) Detail() *value.Object {
	type step struct {
		node  string
		index float64
	}
	var steps []step
	for name, runs := range object(e.Result, "runData").All() {
		for _, run := range list(runs) {
			index, _ := get(run, "executionIndex").(value.Number)
			steps = append(steps, step{node: name, index: index.Float()})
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
