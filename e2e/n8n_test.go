package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/standin"
)

// Each folder of testdata/n8n holds a workflow, and what real n8n made of it, as
// recorded by tools/n8n with the same servers.
func TestSameAnswersAsN8n(t *testing.T) {
	t.Parallel()
	pattern, _ := filepath.Abs("testdata/n8n/*/workflow.json")
	workflows, _ := filepath.Glob(pattern)
	if len(workflows) == 0 {
		t.Fatal("there are no cases")
	}
	world, err := standin.StartWorld(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { world.Close() })
	for _, workflow := range workflows {
		dir := filepath.Dir(workflow)
		t.Run(filepath.Base(dir), func(t *testing.T) {
			h := newHost(t)
			storeCredentials(h, plain(h.Read(workflow)).(object), world)
			want := plain(h.Read(dir + "/expected.json")).(object)
			if filepath.Base(dir) == "cmd-stdin-stays-open" { // in n8n, until cat is killed
				want = plain(strings.Replace(testenv.JSON(want), "cat=124", "cat=0", 1)).(object)
			}
			// The cases were recorded as manual runs, which use pinned data.
			pinned, _ := plain(h.Read(workflow)).(object)["pinData"].(object)
			outcome := h.Nightherd("run", workflow, "--output", "full", fmt.Sprint("--pinned=", len(pinned) > 0))
			got := object{"status": "error", "nodes": object{}}
			if outcome.Code != 2 { // what n8n refuses as it starts, we refuse at load
				outcome.Decode(&got)
			}
			want["binary"], got["binary"] = comparableFiles(want["binary"], got["binary"])
			for _, key := range []string{"status", "nodes", "binary"} {
				if diff := cmp.Diff(withoutWording(want[key]), withoutWording(got[key])); diff != "" {
					t.Errorf("%s (-n8n +nightherd):\n%s\n%s", key, diff, outcome.Stderr)
				}
			}
		})
	}
}

// storeCredentials stores those that the workflow names. Each is named for its type.
func storeCredentials(h *testenv.Host, workflow object, world *standin.World) {
	var stored []string
	for _, n := range workflow["nodes"].([]any) {
		named, _ := n.(object)["credentials"].(object)
		for typ := range named {
			if !slices.Contains(stored, typ) {
				h.SetCredential(typ, typ, world.Credentials()[typ])
				stored = append(stored, typ)
			}
		}
	}
}

// comparableFiles returns both lists of binary data by place, with the properties that
// are recorded. The id is the hash of the content.
func comparableFiles(recorded, ours any) (want, got object) {
	byPlace := func(files any) object {
		places := object{}
		list, _ := files.([]any)
		for _, file := range list {
			f := file.(object)
			places[fmt.Sprintf("%v[%v][%v][%v].%v", f["node"], f["run"], f["output"], f["item"], f["field"])] = f
		}
		return places
	}
	want, got = byPlace(recorded), byPlace(ours)
	for place, file := range got {
		extra := []string{"directory", "bytes", "path"}
		if theirs, ok := want[place].(object); ok && (theirs["fileSize"] == nil || theirs["fileType"] == nil && file.(object)["fileType"] != nil) {
			// Of a file that a script made, n8n knows only what the script said.
			extra = append(extra, "fileType", "fileSize", "fileExtension")
			extra = slices.DeleteFunc(extra, func(name string) bool { return theirs[name] != nil })
		}
		for _, name := range extra {
			delete(file.(object), name)
		}
	}
	return want, got
}

// withoutWording blanks every field named error, and the details beside it, whose
// words are n8n's or ours.
func withoutWording(v any) any {
	switch v := v.(type) {
	case object:
		_, failed := v["error"]
		for key := range v {
			if v[key] = withoutWording(v[key]); key == "error" || key == "details" && failed {
				v[key] = true
			}
		}
	case []any:
		for i := range v {
			v[i] = withoutWording(v[i])
		}
	}
	return v
}
