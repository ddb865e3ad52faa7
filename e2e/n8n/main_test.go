//go:build n8n

// Package n8n tests the packed community package in a real n8n, with the real agents and CloudCLI.
// Only the model is scripted. Run it with `make test-n8n`.
package n8n

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/n8n"
	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
	"github.com/nightherd-dev/nightherd/internal/value"
)

var (
	install     = flag.String("n8n", "", "the `folder` that tools/n8n/install.sh prints")
	tarball     = flag.String("tarball", "", "the packed package")
	screenshots = flag.String("screenshots", "", "the `folder` for pictures of the forms")
)

func TestMain(m *testing.M) {
	testenv.Enter(true)
	m.Run()
}

type object = map[string]any

const (
	modelKey = "sk-kept-in-n8n-only"
	password = "correct horse battery"
)

// world is an n8n with the package, and all that its nodes reach.
type world struct {
	*n8n.Server
	// hosts has the user who runs n8n as "local", and another, who runs a server, as "server".
	hosts       map[string]*testenv.Host
	credentials map[string]map[string]string
	model       *scripted.Model
	// cloudHome is the home folder of CloudCLI, and logins counts those at it.
	cloudHome string
	logins    atomic.Int64
}

// TestInN8n shares one n8n, which takes a minute to start.
func TestInN8n(t *testing.T) {
	w := newWorld(t)
	for _, runWith := range []string{"local", "server"} {
		t.Run(runWith, func(t *testing.T) {
			u := user{w, w.hosts[runWith], runWith}
			t.Run("a command is sandboxed, and its data stays data", u.command)
			t.Run("agents work with a key of n8n's that they never see", u.agents)
			t.Run("a conversation with files takes one login", u.conversation)
			t.Run("failures stop, continue or take the error output", u.failures)
			t.Run("stopping the execution ends the step", u.cancellation)
		})
	}
	t.Run("n8n's test of a credential tells a right one from a wrong one", w.credentialTests)
	t.Run("the editor", w.editor)
}

func newWorld(t *testing.T) *world {
	w := &world{hosts: map[string]*testenv.Host{"local": testenv.NewHost(t), "server": testenv.NewHost(t)}}
	local := w.hosts["local"]
	w.model = &scripted.Model{Commands: []string{"env >seen.txt; echo made >made.txt"}, Answer: "It is done.", Accept: scripted.Only(modelKey)}
	model, server := local.Serve(w.model), w.hosts["server"].StartServer()
	w.credentials = map[string]map[string]string{
		"anthropicApi": {"apiKey": modelKey, "url": model},
		"openAiApi":    {"apiKey": modelKey, "url": model + "/v1"},
		"cloudCliApi":  {"baseUrl": w.startCloudCLI(t), "username": "operator", "password": password},
		"nightherdApi": {"url": server.URL, "token": server.Token},
	}

	// As a user installs it, though with no registry to ask.
	path := "PATH=" + strings.Join([]string{filepath.Dir(testenv.Binary()), filepath.Join(*install, "node/bin"), os.Getenv("PATH")}, ":")
	npm := exec.Command(filepath.Join(*install, "node/bin/npm"), "install", "--offline", *tarball)
	npm.Dir, npm.Env = filepath.Dir(local.Write(local.Home+"/.n8n/nodes/package.json", "{}")), []string{path, "HOME=" + local.Home}
	if said, err := npm.CombinedOutput(); err != nil {
		t.Fatalf("npm install: %v\n%s", err, said)
	}
	var err error
	w.Server, err = n8n.Start(context.WithoutCancel(t.Context()), *install, local.Home, path)
	must(t, err)
	t.Cleanup(w.Stop)
	must(t, w.AddCredentials(t.Context(), w.credentials))
	return w
}

// startCloudCLI returns the URL of a proxy that counts the logins.
func (w *world) startCloudCLI(t *testing.T) string {
	var err error
	w.cloudHome, err = os.MkdirTemp("/var/tmp", "nightherd-cloudcli-")
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(w.cloudHome) })
	host := w.hosts["local"]
	cloud, err := testenv.StartCloudCLI(w.cloudHome, host.Serve(&scripted.Model{Answer: "Hello from CloudCLI."}), nil)
	t.Cleanup(cloud.Stop)
	must(t, err)
	_, err = cloud.Register("operator", password)
	must(t, err)
	target, _ := url.Parse(cloud.URL)
	proxy := httputil.NewSingleHostReverseProxy(target)
	return host.Serve(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/api/auth/login" {
			w.logins.Add(1)
		}
		proxy.ServeHTTP(out, r)
	}))
}

// user builds workflows whose nodes all run with one nightherd.
type user struct {
	*world
	host    *testenv.Host
	runWith string
}

// node returns one of the package's, which names credentials of the given types.
func (u user) node(name, typ string, parameters object, credentials ...string) object {
	if parameters["runWith"] = u.runWith; u.runWith == "server" {
		credentials = append(credentials, "nightherdApi")
	}
	named := object{}
	for _, typ := range credentials {
		named[typ] = object{"name": typ}
	}
	return object{"name": name, "type": "n8n-nodes-nightherd." + typ, "typeVersion": 1, "parameters": parameters, "credentials": named}
}

func builtIn(name, typ string, version float64, parameters object) object {
	return object{"name": name, "type": "n8n-nodes-base." + typ, "typeVersion": version, "parameters": parameters}
}

// chain returns a workflow in which a node named Items gives an item for each value, as its field v,
// and the nodes follow one another.
func chain(values []any, nodes ...object) *value.Object {
	nodes = slices.Concat([]object{
		builtIn("Start", "manualTrigger", 1, object{}),
		builtIn("Seed", "set", 3.4, object{"mode": "raw", "jsonOutput": testenv.JSON(object{"v": values})}),
		builtIn("Items", "splitOut", 1, object{"fieldToSplitOut": "v"}),
	}, nodes)
	connections := object{}
	for i, n := range nodes {
		if n["id"], n["position"] = fmt.Sprint("node-", i), []int{220 * i, 0}; i > 0 {
			connections[nodes[i-1]["name"].(string)] = object{"main": [][]object{{{"node": n["name"], "type": "main", "index": 0}}}}
		}
	}
	workflow, _ := value.AsObject(testenv.JSON(object{"name": "Test", "nodes": nodes, "connections": connections, "settings": object{"executionOrder": "v1"}}))
	return workflow
}

// result is an execution as `run --output full` has it, with n8n's error.
type result struct {
	t      *testing.T
	Status string
	Nodes  map[string][][][]object
	Binary []object
	Error  string
}

func (w *world) run(t *testing.T, workflow *value.Object, status string) result {
	t.Helper()
	e, err := w.Execute(t.Context(), workflow)
	must(t, err)
	full, err := w.Full(t.Context(), e)
	must(t, err)
	full.Set("error", e.Detail().Get("error"))
	r := result{t: t}
	must(t, json.Unmarshal([]byte(value.JSON(full)), &r))
	if r.Status != status {
		t.Fatalf("status = %s, want %s: %s", r.Status, status, r.Error)
	}
	for _, secret := range []string{modelKey, password, "eyJhbGci"} {
		if strings.Contains(value.JSON(e.Result), secret) {
			t.Errorf("n8n has stored %q with the execution", secret)
		}
	}
	return r
}

// runAlone runs the same workflow without n8n, for a user who has stored its credentials.
func (w *world) runAlone(t *testing.T, workflow *value.Object) result {
	t.Helper()
	h, r := testenv.NewHost(t), result{t: t}
	for _, typ := range []string{"anthropicApi", "openAiApi", "cloudCliApi"} {
		h.SetCredential(typ, typ, w.credentials[typ])
	}
	h.Run(value.JSON(workflow), "--output", "full").WantCode(0).Decode(&r)
	return r
}

// bothEngines returns the ways to run a workflow that must succeed: in n8n, and under `nightherd run`.
func (w *world) bothEngines() []func(*testing.T, *value.Object) result {
	return []func(*testing.T, *value.Object) result{
		func(t *testing.T, workflow *value.Object) result { return w.run(t, workflow, "success") }, w.runAlone,
	}
}

// want compares a field, which may be a path, of all the items on one of a node's outputs.
func (r result) want(node string, output int, field string, want ...any) {
	r.t.Helper()
	var got []any
	for _, item := range r.Nodes[node][0][output] {
		parsed, _ := value.Parse(testenv.JSON(item))
		v, _ := value.ParsePath(field).Get(parsed)
		got = append(got, json.RawMessage(value.JSON(v)))
	}
	if testenv.JSON(got) != testenv.JSON(want) {
		r.t.Errorf("%s of %s = %s, want %s\nin %.3000s", field, node, testenv.JSON(got), testenv.JSON(want), testenv.JSON(r.Nodes[node]))
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
