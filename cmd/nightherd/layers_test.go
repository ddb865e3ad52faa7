package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/nightherd-dev/nightherd"

// layers lists the folders under internal/ from the top down, with "." for the Go API at the
// module's root. A package may import from its own folder, and from the folders after it.
var layers = []string{
	// Entrances
	"cli", ".", "n8nstep", "app", "server",
	// Executions
	"execution", "nodes", "engine",
	// What steps do
	"agent", "proof", "forge", "workspace", "cloudcli", "config", "node", "sandbox",
	// Foundations
	"workflow", "expr", "security", "value", "suggest", "filelock", "panics",
}

// exceptions lists the imports that go against the order of the layers.
var exceptions = map[string][]string{
	"security/policy": {"sandbox/egress"},
	"value":           {"security/taint"},
}

// libraryOwners gives each heavy library the one package that may import it, so that
// replacing a library means changing one package.
var libraryOwners = map[string]string{
	"github.com/spf13/cobra":             "cli",
	"golang.org/x/term":                  "cli",
	"github.com/danielgtaylor/huma":      "server/api",
	"github.com/VictoriaMetrics/metrics": "server/api",
	"github.com/modelcontextprotocol":    "cli/mcp",
	"html/template":                      "server/web",
	"github.com/riverqueue":              "execution/queue",
	"modernc.org/sqlite":                 "execution/store",
	"github.com/jackc/pgx":               "execution/store",
	"github.com/pressly/goose":           "execution/store",
	"github.com/coder/websocket":         "cloudcli",
	"mvdan.cc/sh":                        "sandbox/shell",
	"modernc.org/lib":                    "expr/js",
	"modernc.org/quickjs":                "expr/js",
	"github.com/tdewolff/parse/v2/js":    "expr",
	"github.com/tdewolff/parse/v2/html":  "nodes/markdown",
	"go.yaml.in/yaml":                    "workflow/document",
	"github.com/netresearch/go-cron":     "workflow/schedule",
	"github.com/go-json-experiment/json": "value",
}

func TestPackagesImportOnlyFromLowerLayers(t *testing.T) {
	for name, imports := range shippedPackages(t) {
		if layerOf(name) < 0 {
			t.Errorf("%s is in the binary, but in no layer", name)
		}
		for _, path := range imports {
			imported, ours := shortName(path)
			if ours && layerOf(imported) < layerOf(name) && !slices.Contains(exceptions[name], imported) {
				t.Errorf("%s imports %s, which is in a higher layer", name, imported)
			}
		}
	}
}

func TestNodeTypesKnowNothingOfTheEngine(t *testing.T) {
	for name, imports := range shippedPackages(t) {
		if layerOf(name) == layerOf("nodes") && slices.Contains(imports, module+"/internal/engine") {
			t.Errorf("%s imports the engine", name)
		}
	}
}

func TestEachHeavyLibraryHasOneImporter(t *testing.T) {
	for name, imports := range shippedPackages(t) {
		for _, path := range imports {
			for library, owner := range libraryOwners {
				if strings.HasPrefix(path, library) && name != owner {
					t.Errorf("%s imports %s, which only %s may", name, path, owner)
				}
			}
		}
	}
}

// shippedPackages returns the imports of each of our packages that the binary or the Go API uses.
func shippedPackages(t *testing.T) map[string][]string {
	t.Helper()
	listing, err := exec.Command("go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, ".", module).Output()
	if err != nil {
		t.Fatal(err)
	}
	packages := map[string][]string{}
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		if name, ours := shortName(paths[0]); ours {
			packages[name] = paths[1:]
		}
	}
	return packages
}

// shortName returns a package's path below internal/, and whether the package is ours.
func shortName(path string) (name string, ours bool) {
	if path == module {
		return ".", true
	}
	return strings.CutPrefix(path, module+"/internal/")
}

func layerOf(name string) int {
	folder, _, _ := strings.Cut(name, "/")
	return slices.Index(layers, folder)
}
