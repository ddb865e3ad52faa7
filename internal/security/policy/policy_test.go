package policy_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/security/guard"
	"github.com/nightherd-dev/nightherd/internal/security/policy"
)

func TestOnlyWhatIsGrantedIsAllowed(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	grants := &policy.Policy{Nodes: []string{"codex"}, Env: []string{"REGION"}, Read: []string{dir}, Source: "config.yaml"}
	for need, refusedBy := range map[policy.Need]string{
		policy.Node("codex", "why"):   "",
		policy.Node("ssh", "why"):     "nodes",
		policy.Env("REGION"):          "",
		policy.Env(""):                "",
		policy.Env("HOME"):            "env",
		policy.Credential(""):         "credentials",
		policy.File(dir+"/a", false):  "",
		policy.File(dir+"/a", true):   "write",
		policy.File(dir+"-b", false):  "read",
		policy.Host("example.com"):    "",
		policy.Host("127.0.0.1:8080"): "addresses",
		policy.Unsandboxed():          "unsandboxed",
		policy.HostNetwork():          "hostNetwork",
	} {
		err := grants.Check(need)
		if refusedBy == "" && err != nil {
			t.Errorf("%v is refused: %v", need, err)
		}
		if refusedBy != "" && (!guard.IsRefusal(err) || !strings.Contains(err.Error(), "restricted."+refusedBy+" in config.yaml")) {
			t.Errorf("%v: got %v, want a refusal that names restricted.%s", need, err, refusedBy)
		}
		if err := (*policy.Policy)(nil).Check(need); err != nil {
			t.Errorf("%v is refused outside restricted mode: %v", need, err)
		}
	}
}
