package cli

import (
	"context"
	"log/slog"
	"net"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/config"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/server/auth"
	"github.com/nightherd-dev/nightherd/internal/server/registry"
)

// startServer runs a server with a state folder of its own, and points the session's commands at it.
// It leaves out only what serve prints, since the commands replace the standard streams.
func (s *session) startServer() {
	t := s.t
	t.Setenv("PATH", t.TempDir()) // The worker is to find no agent.
	ctx, stop := context.WithCancel(context.Background())
	a, err := app.New(ctx, app.Options{Dir: config.Dir(t.TempDir())})
	check(t, err)
	rt, err := a.OpenRuntime()
	check(t, err)
	flags := serveFlags{
		workerFlags:     workerFlags{concurrency: 1, backlog: defaultBacklog, drainTime: time.Minute},
		listen:          "127.0.0.1:0",
		maxBodyMB:       1,
		maxConnections:  100,
		responseTimeout: time.Minute,
	}
	log := slog.New(slog.DiscardHandler)
	sources, err := registryConfig(rt, flags, log)
	check(t, err)
	workflows, err := registry.New(ctx, sources)
	check(t, err)
	_, drain, err := startWorker(ctx, rt, flags.workerFlags, log)
	check(t, err)
	listener, err := net.Listen("tcp", flags.listen)
	check(t, err)
	token := auth.NewSecret()
	server, _ := newHandlers(rt, workflows, token, flags, log)

	served := make(chan error)
	go func() { served <- serveUntilDone(ctx, server, listener, workflows, drain) }()
	t.Cleanup(func() {
		stop()
		check(t, <-served)
		check(t, a.Close())
	})
	t.Setenv(serverVariable, "http://"+listener.Addr().String())
	t.Setenv(config.TokenVariable, token)
}

func TestCommandsWorkOnAServer(t *testing.T) {
	s := newSession(t)
	s.startServer()
	s.run("workflows", "put", s.write("echo.yaml", echoWorkflow)).wantCode(0).wantStdout("echo is active")
	s.run("workflows", "deactivate", "echo").wantCode(0)
	s.run("workflows", "list").wantCode(0).wantStdout("echo  inactive")
	s.run("start", "echo", "--input", `{"n": 1}`).wantCode(0, "execution ").wantJSON(`[{"n": 1}]`)
	wantEqual(t, s.executions()[0].Origin, execution.FromAPI)

	// The server goes on with its own executions, so approve prints no result.
	s.run("workflows", "put", s.write("other.yaml", askWorkflow), "--id", "ask").wantCode(0)
	s.run("start", "ask").wantCode(exitWaiting, "To decide: nightherd approve")
	id := s.executions()[0].ID
	wantEqual(t, s.run("approve", id).wantCode(0).stdout, "")
	s.run("logs", id, "--follow").wantCode(0).wantStdout("status   success")

	s.pipe(`{"apiKey": "`+testKey+`"}`, "credentials", "set", "work", "--type", "anthropicApi").wantCode(0)
	s.run("credentials", "list").wantCode(0).wantStdout("work  anthropicApi")

	s.run("workflows", "delete", "echo").wantCode(0)
	s.run("start", "echo").wantCode(exitUsage, "not found")
	s.run("executions", "prune").wantCode(exitUsage, "prune works only on this machine")
	t.Setenv(config.TokenVariable, "wrong")
	s.run("workers").wantCode(exitFailed, "check "+config.TokenVariable)

	// None of that has touched this machine's state.
	t.Setenv(serverVariable, "")
	wantEqual(t, len(s.executions()), 0)
	s.run("credentials", "list", "--json").wantCode(0).wantJSON(`[]`)
}

// Making a client opens no connection.
func TestTheStateFoldersTokenGoesOnlyToThisMachine(t *testing.T) {
	s := newSession(t)
	s.run("workflows", "list").wantCode(exitUsage, "start one with `nightherd serve`")

	s.write(filepath.Join(s.stateDir, "token"), auth.NewSecret())
	for server, allowed := range map[string]bool{
		"":                           true,
		"http://localhost:1":         true,
		"http://[::1]:1":             true,
		"https://herd.example":       false,
		"https://localhost.example":  false,
		"https://127.0.0.1.example/": false,
	} {
		_, err := newClient(server)
		if (err == nil) != allowed {
			t.Errorf("for %q: got %v, want it allowed: %v", server, err, allowed)
		}
	}

	t.Setenv(config.TokenVariable, "given")
	_, err := newClient("https://herd.example")
	check(t, err)
}

func TestATokenIsShownOnceAndCanBeRevoked(t *testing.T) {
	s := newSession(t)
	secret := strings.TrimSpace(s.run("tokens", "create", "ci", "--role", "viewer").wantCode(0, "cannot be shown again").stdout)
	if len(secret) < auth.SafeLength {
		t.Errorf("got the token %q, want at least %d characters", secret, auth.SafeLength)
	}
	s.run("tokens", "list").wantCode(0).wantStdout("ci    viewer")
	wantNoText(t, s.run("tokens", "list", "--json").wantCode(0).stdout, secret)
	s.run("tokens", "revoke", "ci").wantCode(0)
	s.run("tokens", "revoke", "ci").wantCode(exitUsage, "not found")
}
