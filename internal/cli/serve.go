package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/config"
	"github.com/nightherd-dev/nightherd/internal/execution/definition"
	"github.com/nightherd-dev/nightherd/internal/server/api"
	"github.com/nightherd-dev/nightherd/internal/server/auth"
	"github.com/nightherd-dev/nightherd/internal/server/registry"
)

const defaultAddress = "127.0.0.1:5757"

type serveFlags struct {
	workerFlags
	listen, folder string
	mounts         []string
	webHosts       []string
	limits         api.Limits
	bodyMB         int64
}

func serveCommand() *cobra.Command {
	var flags serveFlags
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
			if err := flags.settle(); err != nil {
				return badInput(err)
			}
			ctx, stop := untilSignal(cmd.Context())
			defer stop()
			return withRuntime(ctx, func(rt *app.Runtime) error { return serve(ctx, rt, flags) })
		},
	}
	flags.addTo(cmd)
	set := cmd.Flags()
	set.StringVar(&flags.listen, "listen", defaultAddress, "the `ADDRESS` to listen at")
	set.StringVar(&flags.folder, "workflows", "", "a `FOLDER` whose workflows are all active, and are loaded again when they change")
	set.StringArrayVar(&flags.mounts, "mount", nil, "a further folder for Execute Command's lines: `PATH` to let them write it, or PATH:ro")
	set.StringArrayVar(&flags.webHosts, "web-host", nil, "a host `NAME` at which the web page answers, besides localhost and IP addresses")
	set.IntVar(&flags.Backlog, "backlog", flags.Backlog, "how many executions of one workflow may be queued")
	set.Int64Var(&flags.bodyMB, "max-body-mb", 16, "the size of the largest body, in MiB")
	set.IntVar(&flags.limits.Connections, "max-connections", 1024, "how many connections may be open")
	set.DurationVar(&flags.limits.Wait, "response-timeout", 5*time.Minute, "how long a webhook's caller waits for the workflow's response")
	_ = cmd.MarkFlagDirname("workflows") // the flag exists
	return cmd
}

// settle checks the flags, and makes the folder's path absolute.
func (f *serveFlags) settle() (err error) {
	if _, _, err := net.SplitHostPort(f.listen); err != nil {
		return fmt.Errorf("--listen: expected a host and a port, such as %s", defaultAddress)
	}
	if f.limits.BodyBytes = f.bodyMB << 20; f.bodyMB < 1 || f.bodyMB > 256 {
		return errors.New("--max-body-mb is from 1 to 256")
	} else if f.Backlog < 1 || f.limits.Connections < 1 || f.limits.Wait <= 0 {
		return errors.New("--backlog, --max-connections and --response-timeout must be more than 0")
	} else if f.folder == "" {
		return nil
	}
	if f.folder, err = filepath.Abs(f.folder); err == nil {
		_, err = os.ReadDir(f.folder)
	}
	if err != nil {
		return fmt.Errorf("--workflows: %w", err)
	}
	return nil
}

func registryConfig(rt *app.Runtime, flags serveFlags, log *slog.Logger) (registry.Config, error) {
	trusted, err := rt.LoaderFor(definition.Access{Mounts: flags.mounts})
	if err != nil {
		return registry.Config{}, err
	}
	restricted, err := rt.LoaderFor(definition.Access{Restricted: true})
	if err != nil {
		return registry.Config{}, err
	}
	return registry.Config{
		Folder:           flags.folder,
		TrustedLoader:    trusted,
		RestrictedLoader: restricted,
		Store:            rt.Store,
		Definitions:      rt.Definitions,
		Executions:       rt.Executions,
		Redactor:         rt.Redactor,
		Log:              log,
	}, nil
}

func serve(ctx context.Context, rt *app.Runtime, flags serveFlags) error {
	dir, redactor := rt.Dir, rt.Redactor
	log := flags.logger(redactor)
	root, err := dir.Token(auth.NewSecret())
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
	drain, err := startWorker(ctx, rt, flags.workerFlags, log)
	if err != nil {
		return err
	}
	parts := api.Config{
		PingDatabase: rt.Store.Ping,
		Executions:   rt.Executions,
		Registry:     workflows,
		Auth:         auth.NewAuthenticator(rt.Store, root),
		Budget:       rt.Budget,
		Vault:        rt.Vault,
		Redactor:     redactor,
		Limits:       flags.limits,
		Log:          log,
		Version:      version(),
		RunStep:      servedStepRunner(rt),
	}
	site := pages(rt, parts, flags, log)
	parts.Pages = site
	server := api.New(parts)
	fmt.Println("Open this link to sign in. It works once:", site.NewSignInLink(listener.Addr().(*net.TCPAddr)))

	source := dir.TokenFile()
	if os.Getenv(config.TokenVariable) != "" {
		source = "$" + config.TokenVariable
	}
	self := rt.Worker.Describe()
	log.Info("listening", "url", "http://"+listener.Addr().String(), "tokenIn", source,
		"workflows", len(workflows.List()), "name", self.Name, "labels", self.Labels)
	if len(root) < auth.SafeLength {
		log.Warn("the server's token is short enough to be guessed, so wrong guesses can lock it out", "tokenIn", source)
	}
	if !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		log.Warn("other machines can reach the server, and it does not encrypt; put a proxy with TLS in front")
	}

	// Requests are answered until the steps have finished, so that their callers get a response
	// and what is delivered meanwhile is queued.
	ctx, stop := context.WithCancel(ctx)
	answering, stopAnswering := context.WithCancel(context.WithoutCancel(ctx))
	ended := make(chan error, 1)
	go func() {
		defer stop()
		ended <- server.Serve(answering, listener)
	}()
	workflows.Run(ctx)
	server.Drain()
	drain()
	stopAnswering()
	return <-ended
}

// servedStepRunner runs the steps that n8n sends. Anyone who can edit a workflow there may have
// written one, so they count as another person's unless the operator says otherwise.
func servedStepRunner(rt *app.Runtime) func(context.Context, io.Reader, io.Writer) error {
	runner := stepRunner(rt)
	return func(ctx context.Context, request io.Reader, answer io.Writer) error {
		if !rt.Config.N8nUsesSubscription {
			ctx = agent.ForOthers(ctx, "a step that n8n sends to a server, unless n8n.useSubscription is set in config.yaml")
		}
		return runner.Run(ctx, request, answer)
	}
}
