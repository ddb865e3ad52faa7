package registry_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/server/registry"
	"github.com/nightherd-dev/nightherd/internal/server/servertest"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const brokenWorkflow = `nodes: [{name: Odd, type: noSuchType}]`

// settle has the registry take the folder's changes, which needs two polls that find the same.
func settle(t *testing.T, b *servertest.Backend) {
	t.Helper()
	b.Must(b.Registry.Refresh(t.Context()))
	b.Must(b.Registry.Refresh(t.Context()))
}

func wantState(t *testing.T, r *registry.Registry, id string, want registry.State) registry.Entry {
	t.Helper()
	entry, err := r.Get(id)
	if err != nil {
		t.Fatal(err)
	}
	if got := entry.State(); got != want {
		t.Fatalf("%s is %s, want %s; its problems are %v", id, got, want, entry.Problems)
	}
	return entry
}

// wantOwner checks which workflow takes a POST to a path. The empty id stands for none.
func wantOwner(t *testing.T, r *registry.Registry, path, want string) {
	t.Helper()
	got := ""
	if route := r.FindRoute("POST", path).Route; route != nil {
		got = route.Workflow.ID
	}
	if got != want {
		t.Errorf("%s goes to %q, want %q", path, got, want)
	}
}

func wantInvalid(t *testing.T, err error, text string) {
	t.Helper()
	if _, ok := errors.AsType[*registry.InvalidError](err); !ok || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an InvalidError with %q", err, text)
	}
}

func TestAFileIsReadOnlyOnceItHasStoppedChanging(t *testing.T) {
	b := servertest.New(t)
	b.WriteFile("orders.yaml", "nodes: [")
	b.Must(b.Registry.Refresh(t.Context()))
	b.WriteFile("orders.yaml", servertest.Webhook("orders"))
	b.Must(b.Registry.Refresh(t.Context()))
	if _, err := b.Registry.Get("orders"); !errors.Is(err, store.ErrNotFound) {
		t.Fatalf("a file that is being written: got %v, want %v", err, store.ErrNotFound)
	}
	b.Must(b.Registry.Refresh(t.Context()))
	wantState(t, b.Registry, "orders", registry.Active)
}

func TestABrokenEditKeepsTheLastGoodVersionInService(t *testing.T) {
	b := servertest.New(t)
	b.WriteFile("orders.yaml", servertest.Webhook("orders"))
	settle(t, b)

	b.WriteFile("orders.yaml", brokenWorkflow)
	settle(t, b)
	wantState(t, b.Registry, "orders", registry.Stale)
	wantOwner(t, b.Registry, "orders", "orders")
	wantState(t, b.NewRegistry(), "orders", registry.Broken)

	b.WriteFile("orders.yaml", servertest.Webhook("new-orders"))
	settle(t, b)
	wantOwner(t, b.Registry, "orders", "")
	wantOwner(t, b.Registry, "new-orders", "orders")

	b.Must(os.Remove(filepath.Join(b.Folder, "orders.yaml")))
	settle(t, b)
	wantOwner(t, b.Registry, "new-orders", "")
}

func TestAFolderThatCannotBeReadKeepsItsWorkflows(t *testing.T) {
	b := servertest.New(t)
	b.WriteFile("orders.yaml", servertest.Webhook("orders"))
	settle(t, b)
	b.Must(os.RemoveAll(b.Folder))
	if err := b.Registry.Refresh(t.Context()); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v, want %v", err, os.ErrNotExist)
	}
	wantState(t, b.Registry, "orders", registry.Active)
}

func TestFilesWithUnusableNamesAreBrokenOrIgnored(t *testing.T) {
	b := servertest.New(t)
	for _, name := range []string{"twin.yaml", "twin.yml", "ada~report.yaml", ".hidden.yaml", "notes.txt"} {
		b.WriteFile(name, servertest.PassOn)
	}
	settle(t, b)
	wantState(t, b.Registry, "twin", registry.Broken)
	wantState(t, b.Registry, "ada~report", registry.Broken)
	if got := len(b.Registry.List()); got != 2 {
		t.Errorf("there are %d workflows, want 2", got)
	}
	b.Must(os.Remove(filepath.Join(b.Folder, "twin.yaml")))
	settle(t, b)
	wantState(t, b.Registry, "twin", registry.Active)
}

func TestAPathStaysWithTheWorkflowThatHasIt(t *testing.T) {
	b := servertest.New(t)
	b.WriteFile("second.yaml", servertest.Webhook("orders/:id"))
	settle(t, b)
	b.WriteFile("first.yaml", servertest.Webhook("orders/:number"))
	settle(t, b)
	wantState(t, b.Registry, "first", registry.Broken)
	wantOwner(t, b.Registry, "orders/7", "second")

	rival := b.Parse(servertest.Webhook("orders/:id"))
	wantInvalid(t, b.Registry.Put(t.Context(), "third", rival, registry.PutOptions{Active: true}), `of workflow "second"`)
	b.Must(b.Registry.Put(t.Context(), "third", rival, registry.PutOptions{}))
	wantInvalid(t, b.Registry.SetActive(t.Context(), "third", true), "is taken")
}

func TestAStoredWorkflowReachesEveryServer(t *testing.T) {
	b := servertest.New(t)
	other := b.NewRegistry()
	b.Put("orders", servertest.Webhook("orders"))
	b.Must(other.Refresh(t.Context()))
	wantOwner(t, other, "orders", "orders")

	b.Must(other.SetActive(t.Context(), "orders", false))
	b.Must(b.Registry.Refresh(t.Context()))
	wantState(t, b.Registry, "orders", registry.Inactive)
	wantOwner(t, b.Registry, "orders", "")

	b.Must(other.Delete(t.Context(), "orders"))
	if err := b.Registry.SetActive(t.Context(), "orders", true); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("a workflow that another server has deleted: got %v, want %v", err, store.ErrNotFound)
	}
}

func TestAPutThatIsRefusedChangesNothing(t *testing.T) {
	b := servertest.New(t)
	b.WriteFile("file.yaml", servertest.PassOn)
	settle(t, b)
	b.Put("orders", servertest.Webhook("orders"))
	good := b.Parse(servertest.PassOn)
	replace := registry.PutOptions{Active: true, Replace: true}

	wantInvalid(t, b.Registry.Put(t.Context(), "orders", b.Parse(brokenWorkflow), replace), "noSuchType")
	wantInvalid(t, b.Registry.Put(t.Context(), "../orders", good, replace), "letters, digits")
	if err := b.Registry.Put(t.Context(), "orders", good, registry.PutOptions{}); !errors.Is(err, store.ErrExists) {
		t.Errorf("an id that is taken: got %v, want %v", err, store.ErrExists)
	}
	if err := b.Registry.Put(t.Context(), "file", good, replace); !errors.Is(err, registry.ErrInFolder) {
		t.Errorf("the id of a file: got %v, want %v", err, registry.ErrInFolder)
	}
	wantOwner(t, b.NewRegistry(), "orders", "orders")
}

func TestAChangeToASubWorkflowGivesItsCallerANewVersion(t *testing.T) {
	b := servertest.New(t)
	b.Put("helper", servertest.PassOn)
	b.Put("caller", `nodes: [{name: Call, type: executeWorkflow, parameters: {workflowId: helper}}]`)
	before := wantState(t, b.Registry, "caller", registry.Active).Serving.Version

	b.Put("helper", `nodes: [{name: Stop, type: stopAndError, parameters: {errorMessage: changed}}]`)
	if after := wantState(t, b.Registry, "caller", registry.Active).Serving.Version; after == before {
		t.Errorf("the caller's version is still %s", after)
	}
	b.Run("caller", "{}", execution.Error)
}

func TestAnAuthorsWorkflowIsRestrictedAndCannotCallTheOperators(t *testing.T) {
	b := servertest.New(t)
	b.Put("helper", servertest.PassOn)
	for _, text := range []string{
		`nodes: [{name: Call, type: executeWorkflow, parameters: {workflowId: helper}}]`,
		`nodes: [{name: Shell, type: executeCommand, parameters: {command: "true"}}]`,
	} {
		b.Put("trusted", text)
		wantInvalid(t, b.Registry.Put(t.Context(), "ada~restricted", b.Parse(text), registry.PutOptions{}), "")
	}
}

func TestAStoredWorkflowWithASecretIsEncrypted(t *testing.T) {
	const secret = "correct-horse-battery-staple"
	b := servertest.New(t)
	b.Redactor.Add(secret)
	b.Put("asks", `nodes: [{name: Ask, type: approval, parameters: {message: `+secret+`}}]`)
	stored, err := b.Store.WorkflowDocument(t.Context(), "asks")
	b.Must(err)
	if strings.Contains(stored, secret) {
		t.Errorf("the database has the secret: %s", stored)
	}
	entry := wantState(t, b.NewRegistry(), "asks", registry.Active)
	if got := value.JSON(entry.Serving.Document); !strings.Contains(got, secret) {
		t.Errorf("the workflow has lost its secret: %s", got)
	}
}

func TestChooseIDPrefersTheIDToTheName(t *testing.T) {
	hashOf := func(name string) string { return fmt.Sprintf("%.4x", sha256.Sum256([]byte(name))) }
	for text, want := range map[string]string{
		`{"id": "aB3", "name": "Orders"}`:              "aB3",
		`[{"name": "Triage: new reports!"}]`:           "triage-new-reports",
		`{"name": "Отчёт 1"}`:                          "1-" + hashOf("отчёт 1"),
		`{"name": "請求書"}`:                              hashOf("請求書"),
		`{"id": "~", "name": "ada~report"}`:            "ada-report",
		`{"name": "` + strings.Repeat("x", 200) + `"}`: strings.Repeat("x", 100),
	} {
		document, err := value.Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		if got := registry.ChooseID(document); got != want {
			t.Errorf("ChooseID(%s) = %q, want %q", text, got, want)
		}
	}
	if first, second := registry.ChooseID(nil), registry.ChooseID(nil); first == "" || first == second {
		t.Errorf("two documents without a name got the ids %q and %q", first, second)
	}
}
