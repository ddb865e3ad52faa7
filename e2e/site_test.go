//go:build browser

package e2e

import (
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/config"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
)

var deployed = flag.Bool("deployed", false, "run each server on PostgreSQL, with a separate worker, behind nginx with TLS")

// publicHost is the name at which a deployed server is reached. A browser takes it for the loopback.
const publicHost = "herd.localhost"

// site is a server, with the address at which a browser reaches it.
type site struct {
	*testenv.Server
	t    *testing.T
	host *testenv.Host
	url  string
}

// newSiteHost is newHost for a test that starts a site.
func newSiteHost(t *testing.T) *testenv.Host {
	h := newHost(t)
	chooseDatabase(t, h)
	return h
}

// newSiteRepo is newRepo for a test that starts a site.
func newSiteRepo(t *testing.T) repo {
	r := newRepo(t)
	chooseDatabase(t, r.Host)
	return r
}

func chooseDatabase(t *testing.T, h *testenv.Host) {
	if !*deployed {
		return
	}
	postgres, err := testenv.StartPostgres(t.TempDir() + "/postgres")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(postgres.Stop)
	h.Env = append(h.Env, config.DatabaseVariable+"="+postgres.URL("postgres"), config.KeyVariable+"="+strings.Repeat("1", 64))
}

func startSite(t *testing.T, h *testenv.Host, flags ...string) *site {
	t.Helper()
	s := &site{Server: h.StartServer(append(flags, "--web-host", publicHost)...), t: t, host: h}
	s.url = s.URL
	if *deployed {
		s.startWorker()
		s.url = s.startProxy()
	}
	return s
}

// startAgain starts a server that has ended, at the same address.
func (s *site) startAgain(flags ...string) {
	s.Server = s.host.StartServer(append(flags, "--web-host", publicHost, "--listen", strings.TrimPrefix(s.URL, "http://"))...)
}

// startWorker starts one that shares no files with the server, besides the repository.
func (s *site) startWorker() {
	worker := s.host.Command("worker", "--name", "field", "--label", "far")
	worker.Env = append(slices.Clone(worker.Env), "NIGHTHERD_HOME="+s.t.TempDir())
	s.startUntilTestEnds(worker)
	testenv.Await(s.t, "the worker", func() bool { return strings.Contains(s.API("GET", "/workers", "").Body, "field") })
}

func (s *site) startUntilTestEnds(cmd *exec.Cmd) {
	if err := cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _ = cmd.Wait() }) // The end of the test's context has killed it.
}

// nginxSettings takes the address to listen at, and the lines of docs/web.md that pass requests on.
const nginxSettings = `
daemon off;
master_process off;
user root;
pid nginx.pid;
events {}
http {
  access_log off;
  client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
  server {
    listen %s ssl;
    ssl_certificate certificate.pem;
    ssl_certificate_key key.pem;
    %s
  }
}`

// startProxy returns the URL of an nginx that does the encrypting for the server.
func (s *site) startProxy() string {
	dir, address := s.t.TempDir(), testenv.FreeAddress()
	certify := exec.Command("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes",
		"-subj", "/CN="+publicHost, "-keyout", dir+"/key.pem", "-out", dir+"/certificate.pem")
	if output, err := certify.CombinedOutput(); err != nil {
		s.t.Fatalf("openssl: %v\n%s", err, output)
	}
	_, location, _ := strings.Cut(s.host.Read(testenv.Root()+"/docs/web.md"), "```nginx\n")
	location, _, _ = strings.Cut(location, "```")
	s.host.Write(dir+"/nginx.conf", fmt.Sprintf(nginxSettings, address, strings.Replace(location, "http://127.0.0.1:5757", s.URL, 1)))

	nginx := exec.CommandContext(s.t.Context(), testenv.Root()+"/.cache/nginx", "-p", dir, "-c", "nginx.conf", "-e", dir+"/log")
	nginx.Stderr = os.Stderr
	s.startUntilTestEnds(nginx)
	testenv.Await(s.t, "nginx", func() bool {
		connection, err := net.Dial("tcp", address)
		return err == nil && connection.Close() == nil
	})
	_, port, _ := net.SplitHostPort(address)
	return "https://" + publicHost + ":" + port
}

// putFix stores the shipped workflow fix. Where there is a separate worker, that runs it.
func (s *site) putFix() {
	fix, _ := shipped.Text("fix")
	if *deployed {
		// The steps with that key are those that use the workspace's files.
		fix = regexp.MustCompile(`(?m)^( +)from_inputs:`).ReplaceAllString(fix, "${1}runs_on: far\n$0")
	}
	s.put("fix", fix)
}

func (s *site) put(id, workflow string) { s.API("PUT", "/workflows/"+id, workflow).Want(200) }

// run starts a workflow, and returns the execution's id once that has a status.
func (s *site) run(workflow string, input object, status string) string {
	id := startServed(s.Server, workflow, input)
	s.AwaitStatus(id, status)
	return id
}

// database opens the server's own, for what only time would otherwise bring about.
func (s *site) database() *store.Store {
	location := config.Dir(s.host.State).Database()
	for _, variable := range s.host.Env {
		if url, found := strings.CutPrefix(variable, config.DatabaseVariable+"="); found {
			location = url
		}
	}
	db, err := store.Open(s.t.Context(), location, store.Options{})
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { db.Close() })
	return db
}

// alter runs a statement, and reports whether it has changed any row.
func (s *site) alter(db *store.Store, statement string, args ...any) bool {
	result, err := db.DB().ExecContext(s.t.Context(), statement, args...)
	if err != nil {
		s.t.Fatal(err)
	}
	changed, _ := result.RowsAffected()
	return changed > 0
}
