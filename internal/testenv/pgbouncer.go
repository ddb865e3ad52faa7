package testenv

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// pgBouncerSettings leaves all else at PgBouncer's defaults. With the round robin, a client's next
// transaction is very likely to get another session.
const pgBouncerSettings = `[databases]
* = host=127.0.0.1 port=%s user=test
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 4
server_round_robin = 1
`

// StartPgBouncer puts a real PgBouncer in transaction mode before the server, until the test ends. It
// returns the URL by which the database with the given URL is reached through it.
func (p *Postgres) StartPgBouncer(t testing.TB, url string) string {
	t.Helper()
	program, err := findPgBouncer()
	if err != nil {
		t.Fatal(err)
	}
	port := strconv.Itoa(reservePort())
	settings := filepath.Join(t.TempDir(), "pgbouncer.ini")
	if err := os.WriteFile(settings, fmt.Appendf(nil, pgBouncerSettings, p.port, port), 0o600); err != nil {
		t.Fatal(err)
	}
	pooler := asNobody(program, settings)
	if err := pooler.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = pooler.Process.Kill() // This fails only if it has ended.
		_ = pooler.Wait()
	})
	pooled := strings.Replace(url, ":"+p.port+"/", ":"+port+"/", 1)
	if !awaitStart(func() bool { return p.Client("pg_isready", "-d", pooled).Run() == nil }) {
		t.Fatal("PgBouncer takes no connections")
	}
	return pooled
}

func findPgBouncer() (string, error) {
	for _, name := range []string{"pgbouncer", "/usr/sbin/pgbouncer"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("PgBouncer is not installed; run `make test-postgres`")
}
