package app

import (
	"github.com/nightherd-dev/nightherd/internal/execution/definition"
	"github.com/nightherd-dev/nightherd/internal/execution/night"
	"github.com/nightherd-dev/nightherd/internal/execution/notify"
	"github.com/nightherd-dev/nightherd/internal/execution/service"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/execution/worker"
)

// Runtime is an app with the parts that run and record executions.
type Runtime struct {
	*App
	// Executions is the service that every entrance calls.
	Executions *service.Service
	// Nights starts nights with the access that the app was opened with, and reads any night's report.
	Nights *night.Service

	// The parts behind it are for setting up a server or a worker.
	Store       *store.Store
	Definitions *definition.Archive
	Worker      *worker.Worker
}

// OpenRuntime opens the database, and creates it if need be. It may be called once. The runtime is
// closed with the app.
func (a *App) OpenRuntime() (*Runtime, error) {
	db, err := a.OpenStore()
	if err != nil {
		return nil, err
	}
	definitions := definition.NewArchive(db, a.LoaderFor, a.programTypes)
	local := worker.New(worker.Options{Store: db, Dir: a.Dir, Prepare: definitions.Prepare, Memory: a.memory})
	a.closeRuntime = local.Close
	executions := service.New(service.Config{
		Store:       db,
		Worker:      local,
		Definitions: definitions,
		Vault:       a.Vault,
		Dir:         a.Dir,
		Retention:   a.Config.Retention,
	})
	a.executions = executions
	nights := a.nights(a.Loader, a.Services.Sandbox)
	if notifier := notify.New(a.Config.Notify, a.Vault); notifier.Enabled() {
		local.Listen(&notify.Watcher{Notifier: notifier, Executions: executions, Nights: nights.Reader})
	}
	return &Runtime{App: a, Executions: executions, Nights: nights, Store: db, Definitions: definitions, Worker: local}, nil
}
