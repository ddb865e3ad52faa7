//go:build cloudcli

package live

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/cloudcli"
	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// succeeded holds each operation that has given an item on a real server.
var succeeded sync.Map

// TestMain also fails a full run that leaves an operation out.
func TestMain(m *testing.M) {
	testenv.Enter(true)
	code := m.Run()
	chatServer.server.remove()
	adminServer.server.remove()
	if whole := flag.Lookup("test.run").Value.String()+flag.Lookup("test.skip").Value.String()+flag.Lookup("test.list").Value.String() == ""; whole {
		for name := range operations() {
			if _, ok := succeeded.Load(name); !ok {
				fmt.Printf("FAIL: no test has run %q with success\n", name)
				code = 1
			}
		}
	}
	os.Exit(code)
}

var operations = sync.OnceValue(func() map[string]node.Operation {
	all := map[string]node.Operation{}
	for _, op := range cloudcli.Node().Operations {
		all[op.Resource+" "+op.Name] = op
	}
	return all
})

type object = map[string]any

// user runs nightherd with a credential for a server.
type user struct {
	*testenv.Host
	t      *testing.T
	server *server
}

func newUser(t *testing.T, s *server) *user {
	t.Helper()
	u := &user{Host: testenv.NewHost(t), t: t, server: s}
	u.connect(s.URL, password, s.apiKey)
	return u
}

func (u *user) connect(url, password, apiKey string) {
	u.t.Helper()
	u.SetCredential("server", "cloudCliApi", map[string]string{"baseUrl": url, "username": username, "password": password, "apiKey": apiKey})
}

// step returns a node for an operation, such as "project list". The parameters
// alternate between names and values.
func step(operation string, parameters ...any) object {
	resource, name, _ := strings.Cut(operation, " ")
	p := object{"resource": resource, "operation": name}
	for i := 0; i < len(parameters); i += 2 {
		p[parameters[i].(string)] = parameters[i+1]
	}
	return object{"type": "cloudCli", "parameters": p}
}

func read(selector string) object {
	return object{"type": "readWriteFile", "parameters": object{"fileSelector": selector}}
}

func write(name, field string) object {
	return object{"type": "readWriteFile", "parameters": object{"operation": "write", "fileName": name, "dataPropertyName": field}}
}

// gather merges the files of all items into one item.
func gather() object {
	return object{"type": "code", "parameters": object{"jsCode": "return [{json: {}, binary: Object.fromEntries(items.map((item, i) => ['f' + i, item.binary.data]))}]"}}
}

func workflow(nodes ...object) string {
	for i, n := range nodes {
		n["name"] = fmt.Sprint("N", i)
	}
	return testenv.JSON(object{"nodes": nodes})
}

// flow runs nodes that must succeed, and returns the items of the last. It checks that
// each operation gives the fields that its docs promise.
func (u *user) flow(nodes ...object) (items []object) {
	u.t.Helper()
	var full struct{ Nodes map[string][][][]object }
	u.Run(workflow(nodes...), "--output", "full").WantCode(0).Decode(&full)
	for _, n := range nodes {
		items = full.Nodes[n["name"].(string)][0][0]
		p, _ := n["parameters"].(object)
		name := fmt.Sprint(p["resource"], " ", p["operation"])
		var promised []string
		if match := regexp.MustCompile("Each item has `([^.]*)`").FindStringSubmatch(operations()[name].Doc); match != nil {
			promised = strings.Split(match[1], "`, `")
		}
		for _, item := range items {
			succeeded.Store(name, true)
			for _, field := range promised {
				if !has(item, field) {
					u.t.Errorf("%s gave an item without the %s that its docs promise: %.600s", name, field, testenv.JSON(item))
				}
			}
		}
	}
	return items
}

func has(o object, key string) bool {
	_, ok := o[key]
	return ok
}

// list runs an operation that must succeed.
func (u *user) list(operation string, parameters ...any) []object {
	u.t.Helper()
	return u.flow(step(operation, parameters...))
}

// do runs an operation that must give one item.
func (u *user) do(operation string, parameters ...any) object {
	u.t.Helper()
	items := u.list(operation, parameters...)
	if len(items) != 1 {
		u.t.Fatalf("%s gave %d items, want 1: %.2000s", operation, len(items), testenv.JSON(items))
	}
	return items[0]
}

// confirmed is like do, but first checks that the operation is refused without a confirmation.
func (u *user) confirmed(operation string, parameters ...any) object {
	u.t.Helper()
	u.fails("parameters.confirm: nothing was done", operation, parameters...)
	return u.do(operation, append(parameters, "confirm", "execute")...)
}

func (u *user) fails(message, operation string, parameters ...any) *testenv.Outcome {
	u.t.Helper()
	return u.Run(workflow(step(operation, parameters...))).WantCode(1, message)
}

// start runs nodes in the background.
func (u *user) start(nodes ...object) *exec.Cmd {
	u.t.Helper()
	cmd := u.Command("run", u.Workflow(workflow(nodes...)))
	must(u.t, cmd.Start())
	return cmd
}

// folder returns a new folder on the server.
func (u *user) folder() string {
	u.t.Helper()
	dir, err := os.MkdirTemp(u.server.home, "project-")
	must(u.t, err)
	return dir
}

// project returns the id and the folder of a new project.
func (u *user) project() (id any, dir string) {
	u.t.Helper()
	dir = u.folder()
	return u.do("project create", "path", dir)["projectId"], dir
}

// git runs git as the server's user.
func (u *user) git(dir string, args ...string) string {
	u.t.Helper()
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + u.server.home, "PATH=" + os.Getenv("PATH")}
	out, err := cmd.CombinedOutput()
	if err != nil {
		u.t.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// repository creates what the server finds at https://github.com/acme/NAME, and
// returns that URL and the repository's folder.
func (u *user) repository(name string, files map[string]string) (url, dir string) {
	u.t.Helper()
	dir = u.server.home + "/github/acme/" + name
	for file, content := range files {
		u.Write(dir+"/"+file, content)
	}
	u.git(dir, "init")
	u.git(dir, "config", "receive.denyCurrentBranch", "updateInstead")
	u.git(dir, "add", ".")
	u.git(dir, "commit", "-m", "Begin")
	return "https://github.com/acme/" + name, dir
}

// at returns what is at a path such as a.b[0], as text.
func at(v any, path string) string {
	parsed, _ := value.Parse(testenv.JSON(v))
	found, _ := value.ParsePath(path).Get(parsed)
	if text, isText := found.(string); isText {
		return text
	}
	return value.JSON(found)
}

// want checks fields of an item. The arguments alternate between a path and the text expected there.
func (u *user) want(item any, pairs ...any) {
	u.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if got, want := at(item, pairs[i].(string)), fmt.Sprint(pairs[i+1]); got != want {
			u.t.Errorf("%s = %.300s, want %.300s\nin %.2000s", pairs[i], got, want, testenv.JSON(item))
		}
	}
}

func (u *user) contains(text string, parts ...string) {
	u.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			u.t.Errorf("%q is missing from %.2000s", part, text)
		}
	}
}

func (u *user) lacks(text string, parts ...string) {
	u.t.Helper()
	for _, part := range parts {
		if i := strings.Index(text, part); i >= 0 {
			u.t.Errorf("%q should not be in …%.600s", part, text[max(0, i-300):])
		}
	}
}

func (u *user) equal(got, want any) {
	u.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		u.t.Errorf("(-want +got):\n%s", diff)
	}
}

// column returns one field of each item.
func column(items []object, path string) []string {
	texts := []string{}
	for _, item := range items {
		texts = append(texts, at(item, path))
	}
	return texts
}

// find returns the item whose field has the given value, or nil.
func find(items []object, path string, want any) object {
	for _, item := range items {
		if at(item, path) == fmt.Sprint(want) {
			return item
		}
	}
	return nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
