// Package files has n8n's Read/Write Files from Disk node, by which files become
// binary data and binary data becomes files.
package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// ReadWriteFile describes the node. It may use the same paths that runner allows for a step's mounts.
func ReadWriteFile(runner *sandbox.Runner) *node.Type {
	return &node.Type{
		Name:    "n8n-nodes-base.readWriteFile",
		Summary: "Reads files into binary data, or writes binary data to a file.",
		Doc: "It may reach [what a mount may](binary-data.md#which-files). " +
			"A path may start with `~`, or be relative to the folder that nightherd runs in.",
		Versions:       []float64{1, 1.1},
		Effects:        true,
		Repeatable:     func(args node.Args) bool { return args.String("operation") == "read" },
		N8nExpressions: true,
		Params:         []node.Param{{Name: "info", Kind: node.Any, Ignored: true}},
		Operations:     []node.Operation{readOperation(), writeOperation()},
		Flow:           node.Makes,
		Permissions:    permissions,
		Run: func(ctx context.Context, call *node.Call) (node.Outputs, error) {
			d := disk{runner: runner, call: call}
			return call.WorkItems(ctx, len(call.Input), 1, d.prepare)
		},
	}
}

func readOperation() node.Operation {
	override := func(name, what string) node.Param {
		doc := "The " + what + " to give the binary data, in place of the file's."
		return node.Param{Name: name, Kind: node.String, MayBeEmpty: true, Doc: doc}
	}
	return node.Operation{
		Name:    "read",
		Default: true,
		Summary: "Gives an item for each file that matches, in the order of their paths.",
		Doc:     "It fails if none does, except in version 1.",
		Params: []node.Param{
			{Name: "fileSelector", Kind: node.String, Required: true, Doc: "A path, or a pattern with `*`, `**`, `?` and `{a,b}`. " +
				"Wildcards pass over names that start with a dot, and over links to folders."},
			{Name: "options", Kind: node.Object, Fields: []node.Param{
				{
					Name:       "dataPropertyName",
					Kind:       node.String,
					Default:    "data",
					MayBeEmpty: true,
					Doc:        "The binary field to put the file in.",
				},
				override("fileName", "name"), override("fileExtension", "extension"), override("mimeType", "media type"),
			}},
		},
		Fields: []node.Field{
			{Name: "mimeType", Type: "string", Doc: "The media type, as in the [binary data](binary-data.md#what-an-item-holds)."},
			{Name: "fileType", Type: "string", Doc: "The kind of file, such as `image`."},
			{Name: "fileName", Type: "string", Doc: "The file's name."},
			{Name: "fileExtension", Type: "string", Doc: "The file's extension."},
			{Name: "fileSize", Type: "string", Doc: "The file's size, with its unit."},
		},
	}
}

func writeOperation() node.Operation {
	return node.Operation{
		Name:    "write",
		Summary: "Writes one binary field of each item to a file, and passes the item on.",
		Params: []node.Param{
			{Name: "fileName", Kind: node.String, Required: true, Doc: "The path. Its folder must exist."},
			{Name: "dataPropertyName", Kind: node.String, Default: "data", Doc: "The binary field to write."},
			{Name: "options", Kind: node.Object, Fields: []node.Param{
				node.Flag("append", "Add to the end of the file, instead of replacing its content."),
			}},
		},
		Fields: []node.Field{{Name: "fileName", Type: "string", Doc: "The path, beside the item's own fields."}},
	}
}

func permissions(args node.Args) node.Permissions {
	var p node.Permissions
	p.Guard(isolation.AsPath, "fileSelector", "fileName")
	if args.String("operation") == "write" {
		p.Keeps = true
		p.TakesInput = true
		p.Own = []string{"fileName"}
		isolation.NeedPath(&p, "fileName", args.String("fileName"), true)
		return p
	}
	isolation.NeedPath(&p, "fileSelector", selectorRoot(args.String("fileSelector")), false)
	return p
}

// selectorRoot returns the folder that holds all that a pattern can match. A plain path is returned as it is.
func selectorRoot(selector string) string {
	wildcard := strings.IndexAny(selector, "*?{")
	if wildcard < 0 || selector == node.Unknown {
		return selector
	}
	// The "x" stands for the name that has the wildcard, so that Dir removes exactly that name.
	return filepath.Dir(selector[:wildcard] + "x")
}

// disk reads and writes the host's files for one step.
type disk struct {
	runner *sandbox.Runner
	call   *node.Call
}

// prepare returns the work for one input item.
func (d disk) prepare(index int, args node.Args) (node.ItemsTask, error) {
	if args.String("operation") == "read" {
		return func(ctx context.Context, _ string) ([]value.Item, error) { return d.read(ctx, args) }, nil
	}
	item := d.call.Input[index]
	f, err := item.Binary.Find(args.String("dataPropertyName"))
	if err != nil {
		return nil, fmt.Errorf("parameters.dataPropertyName: %w", err)
	}
	return func(context.Context, string) ([]value.Item, error) { return d.write(item, f, args) }, nil
}

func (d disk) read(ctx context.Context, args node.Args) ([]value.Item, error) {
	selector := args.String("fileSelector")
	paths, err := d.match(ctx, selector)
	if errors.Is(err, errNoMatch) && d.call.Node.Version == 1 {
		d.call.Warn("parameters.fileSelector: %s: %v; as in n8n, that gives no items", selector, err)
		return []value.Item{}, nil
	}
	if err != nil {
		return nil, fmt.Errorf("parameters.fileSelector: %s: %w", selector, err)
	}
	items := make([]value.Item, len(paths))
	for i, path := range paths {
		f, err := d.store(ctx, path)
		if err != nil {
			return nil, fmt.Errorf("parameters.fileSelector: read %s: %w", path, err)
		}
		items[i] = fileItem(f, args.Nested("options"))
	}
	return items, nil
}

// fileItem makes the item for a file that was read. Its JSON describes the file.
func fileItem(f value.File, options node.Args) value.Item {
	f.Field = options.String("dataPropertyName")
	if options.Has("fileName") {
		f.Name = options.String("fileName")
	}
	if options.Has("fileExtension") {
		f.Extension = options.String("fileExtension")
	}
	if options.Has("mimeType") {
		f.MIMEType = options.String("mimeType")
	}
	json := f.Describe()
	for _, name := range []string{"directory", "bytes", "id"} {
		json.Delete(name)
	}
	return value.Item{JSON: json, Binary: value.Binary{f}}
}

// store copies a file, so that later steps get it as it was when it was read.
func (d disk) store(ctx context.Context, path string) (value.File, error) {
	source, err := d.runner.Open(path, os.O_RDONLY)
	if err != nil {
		return value.File{}, err
	}
	defer source.Close()
	return d.call.Blobs.Put(ctx, value.File{Name: filepath.Base(path), Directory: filepath.Dir(path)}, source)
}

func (d disk) write(item value.Item, f value.File, args node.Args) ([]value.Item, error) {
	name := args.String("fileName")
	flag := os.O_TRUNC
	if args.Nested("options").Bool("append") {
		flag = os.O_APPEND
	}
	err := d.copyTo(name, os.O_WRONLY|os.O_CREATE|flag, f)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("parameters.fileName: write %s: its folder does not exist", name)
	}
	if err != nil {
		return nil, fmt.Errorf("parameters.fileName: write %s: %w", name, err)
	}
	item.JSON = item.JSON.Clone()
	item.JSON.Set("fileName", name)
	return []value.Item{item}, nil
}

// copyTo writes the content of f to a file. It takes no context, because stopping midway would leave half a file.
func (d disk) copyTo(name string, flag int, f value.File) error {
	path, err := isolation.HostPath(name)
	if err != nil {
		return err
	}
	content, err := d.call.Blobs.Open(f.ID)
	if err != nil {
		return err
	}
	defer content.Close()
	target, err := d.runner.Open(path, flag)
	if err != nil {
		return err
	}
	_, copyErr := io.Copy(target, content)
	closeErr := target.Close()
	if err := errors.Join(copyErr, closeErr); err != nil {
		return node.Permanent(err) // A retry would append the start of the content again.
	}
	return nil
}
