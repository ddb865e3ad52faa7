package e2e

import (
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// Each folder of testdata/n8n holds a workflow, and what real n8n made of it.
func TestSameAnswersAsN8n(t *testing.T) {
	t.Parallel()
	pattern, _ := filepath.Abs("testdata/n8n/*/workflow.json")
	workflows, _ := filepath.Glob(pattern)
	if len(workflows) == 0 {
		t.Fatal("there are no cases")
	}
	for _, workflow := range workflows {
		dir := filepath.Dir(workflow)
		t.Run(filepath.Base(dir), func(t *testing.T) {
			h := newHost(t)
			want := plain(h.Read(dir + "/expected.json")).(object)
			outcome := h.Nightherd("run", workflow, "--output", "full")
			got := object{"status": "error", "nodes": object{}}
			if outcome.Code != 2 { // what n8n refuses as it starts, we refuse at load
				outcome.Decode(&got)
			}
			for _, key := range []string{"status", "nodes"} {
				if diff := cmp.Diff(withoutWording(want[key]), withoutWording(got[key])); diff != "" {
					t.Errorf("%s (-n8n +nightherd):\n%s\n%s", key, diff, outcome.Stderr)
				}
			}
		})
	}
}

// withoutWording blanks every field named error, whose words are n8n's or ours.
func withoutWording(v any) any {
	switch v := v.(type) {
	case object:
		for key := range v {
			if v[key] = withoutWording(v[key]); key == "error" {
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
