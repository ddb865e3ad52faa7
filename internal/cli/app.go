package cli

import (
	"context"
	"errors"

	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/config"
)

// withRuntime opens the app and its database, runs f, and closes them.
func withRuntime(ctx context.Context, f func(*app.Runtime) error) error {
	a, err := app.New(ctx, app.Options{})
	if err != nil {
		return err
	}
	defer a.Close()
	rt, err := a.OpenRuntime()
	if err != nil {
		return err
	}
	return f(rt)
}

// withRuntimeOnAnyDisk is [withRuntime] for the commands that prune, and so must start on a full disk.
// Even opening the database needs some room.
func withRuntimeOnAnyDisk(ctx context.Context, f func(*app.Runtime) error) error {
	if dir, err := config.FindDir(); err == nil { // Otherwise opening reports it.
		dir.FreeReserveIfFull()
	}
	return withRuntime(ctx, f)
}

// withStorage runs f on the state folder, without reading the configuration or the credentials.
func withStorage(ctx context.Context, f func(*app.Storage) error) error {
	storage, err := app.NewStorage(ctx, "")
	if err != nil {
		return err
	}
	err = f(storage)
	return errors.Join(err, storage.Close())
}

// redactError masks the secrets in an error that may quote the user's input.
func redactError(a *app.App, err error) error {
	return errors.New(a.Redactor.Text(err.Error()))
}
