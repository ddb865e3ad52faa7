package e2e

import (
	"errors"
	"os"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

func TestARunKeepsToItsOwnReleaseWhenTheBinaryIsReplaced(t *testing.T) {
	t.Parallel()
	for name, tt := range map[string]struct{ step, restricted string }{
		"a sandbox":               {shell("printf 3", nil), "false"},
		"no sandbox":              {shell("printf 3", object{"sandboxEnabled": false}), "false"},
		"a stranger's JavaScript": {code("return {stdout: String(1 + 2)}"), "true"},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t)
			cmd := h.Command("run", h.Workflow(tt.step), "--input", "-", "--restricted="+tt.restricted)
			cmd.Path = h.Write(h.Home+"/bin/nightherd", h.Read(testenv.Binary()))
			input, err := cmd.StdinPipe()
			if err := errors.Join(err, os.Chmod(cmd.Path, 0o755), cmd.Start()); err != nil {
				t.Fatal(err)
			}
			if err := os.Rename(h.Write(cmd.Path+".new", "#!/bin/sh\nexit 1\n"), cmd.Path); err != nil {
				t.Fatal(err)
			}
			if _, err := input.Write([]byte("{}")); err != nil || input.Close() != nil {
				t.Fatal(err)
			}
			wantFields(t, h.Finish(cmd).Item(), object{"stdout": "3"})
		})
	}
}
