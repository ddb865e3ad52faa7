package testenv

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
)

// Postgres is a real PostgreSQL server on the loopback.
type Postgres struct {
	bin, dir, port string
	server         *exec.Cmd
	databases      atomic.Int64
}

// StartPostgres starts a new server, which the caller must stop. Its files go in dir.
func StartPostgres(dir string) (*Postgres, error) {
	bin, err := findPostgresPrograms()
	if err != nil {
		return nil, err
	}
	p := &Postgres{bin: bin, dir: dir, port: strconv.Itoa(reservePort())}
	initdb := p.unprivileged("initdb", "--no-sync", "--auth=trust", "--username=test", "--encoding=UTF8", dir)
	if output, err := initdb.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("initdb: %w\n%s", err, output)
	}
	return p, p.Start()
}

// findPostgresPrograms returns the folder that holds initdb and the other programs.
func findPostgresPrograms() (string, error) {
	for _, pattern := range []string{Root() + "/.cache/postgresql/bin", "/usr/lib/postgresql/*/bin", "/usr/bin"} {
		found, _ := filepath.Glob(pattern + "/initdb")
		if len(found) > 0 {
			return filepath.Dir(found[0]), nil
		}
	}
	return "", errors.New("PostgreSQL is not installed; run `make test-postgres`")
}

// unprivileged prepares one of the server's programs, which refuse to run as root.
func (p *Postgres) unprivileged(program string, args ...string) *exec.Cmd {
	return asNobody(filepath.Join(p.bin, program), args...)
}

func asNobody(program string, args ...string) *exec.Cmd {
	const nobody = "65534"
	bwrapArgs := []string{"--dev-bind", "/", "/", "--unshare-user", "--uid", nobody, "--gid", nobody, "--die-with-parent"}
	bwrapArgs = append(bwrapArgs, "--", program)
	return exec.Command("bwrap", append(bwrapArgs, args...)...)
}

// Start starts the server again after [Postgres.Stop], and waits until it takes connections.
func (p *Postgres) Start() error {
	var log strings.Builder
	p.server = p.unprivileged("postgres", "-D", p.dir, "-h", "127.0.0.1", "-p", p.port, "-k", "", "-N", "300")
	p.server.Stderr = &log
	if err := p.server.Start(); err != nil {
		return fmt.Errorf("PostgreSQL did not start: %w", err)
	}
	isReady := func() bool { return p.Client("pg_isready", "-d", p.URL("postgres")).Run() == nil }
	if !awaitStart(isReady) {
		p.Stop()
		return fmt.Errorf("PostgreSQL takes no connections:\n%s", &log)
	}
	return nil
}

// Stop ends the server without a checkpoint, as a crash would.
func (p *Postgres) Stop() {
	if err := p.signalPostmaster(syscall.SIGQUIT); err != nil {
		_ = p.server.Process.Kill() // This fails only if the server has ended.
	}
	_ = p.server.Wait() // The error only reports the signal.
}

// signalPostmaster signals the server's main process, and not the bubblewrap that started it.
func (p *Postgres) signalPostmaster(signal syscall.Signal) error {
	content, err := os.ReadFile(filepath.Join(p.dir, "postmaster.pid"))
	if err != nil {
		return err
	}
	firstLine, _, _ := strings.Cut(string(content), "\n")
	pid, err := strconv.Atoi(firstLine)
	if err != nil {
		return err
	}
	return syscall.Kill(pid, signal)
}

// Client prepares a run of a client program, such as psql.
func (p *Postgres) Client(program string, args ...string) *exec.Cmd {
	return exec.Command(filepath.Join(p.bin, program), args...)
}

// URL returns the URL of one of the server's databases.
func (p *Postgres) URL(database string) string {
	return fmt.Sprintf("postgres://test@127.0.0.1:%s/%s?sslmode=disable", p.port, database)
}

// NewDatabase returns the URL of a new, empty database.
func (p *Postgres) NewDatabase() (string, error) {
	name := fmt.Sprint("test", p.databases.Add(1))
	psql := p.Client("psql", "-c", "CREATE DATABASE "+name, p.URL("postgres"))
	if output, err := psql.CombinedOutput(); err != nil {
		return "", fmt.Errorf("create a database: %w\n%s", err, output)
	}
	return p.URL(name), nil
}
