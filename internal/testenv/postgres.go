package testenv

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

// Postgres is a real PostgreSQL server on the loopback.
type Postgres struct {
	bin, dir, port string
	server         *exec.Cmd
	databases      atomic.Int64
}

// StartPostgres starts a new server, which the caller must stop. Its files go in dir.
func StartPostgres(dir string) (*Postgres, error) {
	var found []string
	for _, pattern := range []string{Root() + "/.cache/postgresql/bin", "/usr/lib/postgresql/*/bin", "/usr/bin"} {
		more, _ := filepath.Glob(pattern + "/initdb")
		found = append(found, more...)
	}
	if found == nil {
		return nil, errors.New("PostgreSQL is not installed; run `make test-postgres`")
	}
	p := &Postgres{bin: filepath.Dir(found[0]), dir: dir}
	_, p.port, _ = net.SplitHostPort(FreeAddress())
	if out, err := p.unprivileged("initdb", "--no-sync", "--auth=trust", "--username=test", "--encoding=UTF8", dir).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("initdb: %w\n%s", err, out)
	}
	return p, p.Start()
}

// unprivileged prepares one of the server's programs, which refuse to run as root.
func (p *Postgres) unprivileged(program string, args ...string) *exec.Cmd {
	const nobody = "65534"
	return exec.Command("bwrap", append([]string{
		"--dev-bind", "/", "/", "--unshare-user", "--uid", nobody, "--gid", nobody, "--die-with-parent", "--", filepath.Join(p.bin, program),
	}, args...)...)
}

// Start starts the server again, and waits until it takes connections.
func (p *Postgres) Start() error {
	var log strings.Builder
	p.server = p.unprivileged("postgres", "-D", p.dir, "-h", "127.0.0.1", "-p", p.port, "-k", "", "-N", "300")
	if p.server.Stderr = &log; p.server.Start() != nil {
		return errors.New("PostgreSQL did not start")
	}
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if p.Client("pg_isready", "-d", p.URL("postgres")).Run() == nil {
			return nil
		}
	}
	p.Stop()
	return fmt.Errorf("PostgreSQL takes no connections:\n%s", &log)
}

// Stop ends the server with no checkpoint, as a crash would.
func (p *Postgres) Stop() {
	content, _ := os.ReadFile(filepath.Join(p.dir, "postmaster.pid"))
	first, _, _ := strings.Cut(string(content), "\n")
	if pid, err := strconv.Atoi(first); err != nil || syscall.Kill(pid, syscall.SIGQUIT) != nil {
		_ = p.server.Process.Kill() // it has ended already
	}
	_ = p.server.Wait() // it reports the signal
}

// Client prepares a program such as psql.
func (p *Postgres) Client(program string, args ...string) *exec.Cmd {
	return exec.Command(filepath.Join(p.bin, program), args...)
}

// URL returns that of a database.
func (p *Postgres) URL(database string) string {
	return fmt.Sprintf("postgres://test@127.0.0.1:%s/%s?sslmode=disable", p.port, database)
}

// NewDatabase returns the URL of a new, empty database.
func (p *Postgres) NewDatabase() (string, error) {
	name := fmt.Sprint("test", p.databases.Add(1))
	if out, err := p.Client("psql", "-c", "CREATE DATABASE "+name, p.URL("postgres")).CombinedOutput(); err != nil {
		return "", fmt.Errorf("create a database: %w\n%s", err, out)
	}
	return p.URL(name), nil
}

var lastPort atomic.Int64

// FreeAddress returns a loopback address for a server that will be restarted. Its port is below
// those that the kernel hands out, and the network is this process's own.
func FreeAddress() string { return fmt.Sprint("127.0.0.1:", 20000+lastPort.Add(1)) }
