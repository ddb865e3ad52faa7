package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/cli/progress"
	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/execution/service"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/value/blob"
)

// unrecordedRun runs a workflow in the engine directly, and leaves no execution behind. It is for the
// cloudcli command, which is one request to a server and has nothing to resume.
type unrecordedRun struct {
	app   *app.App
	id    string
	blobs blob.Store
}

// newUnrecordedRun returns a run, whose files the caller must remove.
func newUnrecordedRun(a *app.App) (*unrecordedRun, error) {
	// The state folder can only be hidden from steps if it exists.
	if err := a.Dir.Create(); err != nil {
		return nil, err
	}
	id := service.NewID()
	return &unrecordedRun{app: a, id: id, blobs: a.Dir.Blobs(id)}, nil
}

// itemWithFiles returns an empty item that has the given files as its binary data.
func (r *unrecordedRun) itemWithFiles(ctx context.Context, paths []string) (value.Item, error) {
	item := value.Item{JSON: &value.Object{}}
	for i, path := range paths {
		file, err := r.storeFile(ctx, fmt.Sprint("file", i), path)
		if err != nil {
			return value.Item{}, err
		}
		item.Binary = append(item.Binary, file)
	}
	return item, nil
}

func (r *unrecordedRun) storeFile(ctx context.Context, field, path string) (value.File, error) {
	source, err := os.Open(path)
	if err != nil {
		return value.File{}, err
	}
	defer source.Close()
	return r.blobs.Put(ctx, value.File{Field: field, Name: filepath.Base(path)}, source)
}

// run runs a plan on one item, and shows its progress. A signal cancels it.
func (r *unrecordedRun) run(ctx context.Context, plan *engine.Plan, input value.Item) engine.Result {
	ctx, stop := cancelOnSignal(ctx)
	defer stop()
	display := progress.New(os.Stderr, stderrTerminal())
	defer display.Close()

	options := r.app.Loader.Engine
	options.ID = r.id
	options.Input = []value.Item{input}
	options.Credentials = r.app.Credentials
	options.Dir = r.app.Dir.Execution(r.id)
	options.Blobs = r.blobs
	options.Journal = &engine.Memory{}
	options.Observe = display.Observe
	return plan.Run(ctx, options)
}

// removeFiles frees the disk of the run's binary data.
func (r *unrecordedRun) removeFiles() {
	_ = os.RemoveAll(r.app.Dir.Execution(r.id)) // Pruning removes whatever is left.
}
