package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/config"
	"github.com/nightherd-dev/nightherd/internal/server/api"
	"github.com/nightherd-dev/nightherd/internal/server/auth"
	"github.com/nightherd-dev/nightherd/internal/server/registry"
)

const (
	defaultAddress = "127.0.0.1:5757"
	// highestBodyLimitMB is the most that --max-body-mb may be.
	highestBodyLimitMB = 256
)

type serveFlags struct {
	workerFlags
	listen          string
	workflowsFolder string
	mounts          []string
	webHosts        []string
	maxBodyMB       int64
	maxConnections  int
	responseTimeout time.Duration
}

func serveCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Take webhooks, follow schedules, and offer the API and the web page",
		Long: `Take webhooks, follow schedules, offer the API, and run executions as a worker does.

It prints a link that signs you in to the web page, once.
The API needs a token: $NIGHTHERD_TOKEN, or else the one that the first start writes to
the file "token" in the state folder. SIGTERM lets the running steps finish.`,
		Example: "  nightherd serve --workflows workflows",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := f.checkServerFlags(); err != nil {
				return badInput(err)
			}
			if err := f.resolveWorkflowsFolder(); err != nil {
				return badInput(fmt.Errorf("--workflows: %w", err))
			}
			ctx, stop := cancelOnSignal(cmd.Context())
			defer stop()
			return withRuntimeOnAnyDisk(ctx, func(rt *app.Runtime) error { return serve(ctx, rt, f) })
		},
	}
	f.addTo(cmd)
	addMountFlag(cmd, &f.mounts)
	flags := cmd.Flags()
	flags.StringVar(&f.listen, "listen", defaultAddress, "the `ADDRESS` to listen at")
	flags.StringVar(&f.workflowsFolder, "workflows", "", "a `FOLDER` whose workflows are all active, and are loaded again when they change")
	flags.StringArrayVar(&f.webHosts, "web-host", nil, "a host `NAME` at which the web page answers, besides localhost and IP addresses")
	flags.IntVar(&f.backlog, "backlog", defaultBacklog, "how many executions of one workflow may be queued")
	flags.Int64Var(&f.maxBodyMB, "max-body-mb", 16, "the size of the largest body, in MiB")
	flags.IntVar(&f.maxConnections, "max-connections", 1024, "how many connections may be open")
	const timeoutUsage = "how long a webhook's caller waits for the workflow's response"
	flags.DurationVar(&f.responseTimeout, "response-timeout", 5*time.Minute, timeoutUsage)
	_ = cmd.MarkFlagDirname("workflows") // It fails only for a flag that does not exist.
	return cmd
}

// checkServerFlags checks the flags that worker does not share.
func (f *serveFlags) checkServerFlags() error {
	if _, _, err := net.SplitHostPort(f.listen); err != nil {
		return fmt.Errorf("--listen: expected a host and a port, such as %s", defaultAddress)
	}
	if f.maxBodyMB < 1 || f.maxBodyMB > highestBodyLimitMB {
		return fmt.Errorf("--max-body-mb is from 1 to %d", highestBodyLimitMB)
	}
	if f.backlog < 1 || f.maxConnections < 1 || f.responseTimeout <= 0 {
		return errors.New("--backlog, --max-connections and --response-timeout must be more than 0")
	}
	return nil
}

// resolveWorkflowsFolder makes the folder's path absolute, and checks that it can be read.
func (f *serveFlags) resolveWorkflowsFolder() error {
	if f.workflowsFolder == "" {
		return nil
	}
	folder, err := filepath.Abs(f.workflowsFolder)
	if err != nil {
		return err
	}
	if _, err := os.ReadDir(folder); err != nil {
		return err
	}
	f.workflowsFolder = folder
	return nil
}

// serve runs a server until ctx ends, and then lets the running steps finish.
func serve(ctx context.Context, rt *app.Runtime, flags serveFlags) error {
	log := newLogger(flags.logLevel, rt.Redactor)
	rootToken, err := rt.Dir.Token(auth.NewSecret())
	if err != nil {
		return fmt.Errorf("the server's token: %w", err)
	}
	sources, err := registryConfig(rt, flags, log)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", flags.listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	defer listener.Close()
	workflows, err := registry.New(ctx, sources)
	if err != nil {
		return err
	}
	ctx, drainWorker, err := startWorker(ctx, rt, flags.workerFlags, log)
	if err != nil {
		return err
	}
	server, site := newHandlers(rt, workflows, rootToken, flags, log)

	address := listener.Addr().(*net.TCPAddr)
	fmt.Println("Open this link to sign in. It works once:", site.NewSignInLink(address))
	logStart(log, rt, address, rootToken, len(workflows.List()))
	return serveUntilDone(ctx, server, listener, workflows, drainWorker)
}

// logStart says where the server listens, and warns of what makes that unsafe.
func logStart(log *slog.Logger, rt *app.Runtime, address *net.TCPAddr, rootToken string, workflowCount int) {
	tokenSource := rt.Dir.TokenFile()
	if os.Getenv(config.TokenVariable) != "" {
		tokenSource = "$" + config.TokenVariable
	}
	self := rt.Worker.Describe()
	log.Info("listening",
		"url", "http://"+address.String(),
		"tokenIn", tokenSource,
		"workflows", workflowCount,
		"name", self.Name,
		"labels", self.Labels,
	)
	if len(rootToken) < auth.SafeLength {
		log.Warn("the server's token is short enough to be guessed, so wrong guesses can lock it out", "tokenIn", tokenSource)
	}
	if !address.IP.IsLoopback() {
		log.Warn("other machines can reach the server, and it does not encrypt; put a proxy with TLS in front")
	}
}

// serveUntilDone answers requests and follows schedules until ctx ends or the listener fails.
//
// Requests are answered until the worker has drained, so that the callers of the running steps get
// their responses, and what is delivered meanwhile is queued.
func serveUntilDone(ctx context.Context, server *api.Server, listener net.Listener, workflows *registry.Registry, drain func() error) error {
	ctx, beginShutdown := context.WithCancel(ctx)
	answering, stopAnswering := context.WithCancel(context.WithoutCancel(ctx))
	served := make(chan error, 1)
	go func() {
		defer beginShutdown()
		served <- server.Serve(answering, listener)
	}()

	workflows.Run(ctx) // This blocks until ctx ends.
	server.Drain()
	err := drain()
	stopAnswering()
	return errors.Join(err, <-served)
}
