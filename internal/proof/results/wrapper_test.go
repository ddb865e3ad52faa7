package results

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestAWrapperAddsItsOptionsOnceAndFindsTheRealProgram(t *testing.T) {
	dir := t.TempDir()
	scripts := map[string]string{
		// This is what a version manager does when it is set to the system's version.
		"shims": "exec " + dir + `/wrappers/tool "$@"`,
		// The real program starts itself again, in the same process.
		"real": `[ "$1" = again ] || exec tool again "$@"; echo "$OPTIONS|$2"`,
	}
	for folder, script := range scripts {
		path := filepath.Join(dir, folder, "tool")
		if err := errors.Join(os.Mkdir(filepath.Dir(path), 0o755), os.WriteFile(path, []byte("#!/bin/sh\n"+script), 0o755)); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", dir+"/wrappers:"+dir+"/shims:"+dir+"/real")
	t.Setenv("OPTIONS", "-own")
	setup := Setup{hookFiles: map[string][]byte{}}
	setup.wrap("tool", "OPTIONS", " ", "-run=^(A|B)$")
	wrapper := strings.Replace(string(setup.hookFiles["bin/tool"]), Wrappers, dir+"/wrappers", 1)
	if err := errors.Join(os.Mkdir(dir+"/wrappers", 0o755), os.WriteFile(dir+"/wrappers/tool", []byte(wrapper), 0o755)); err != nil {
		t.Fatal(err)
	}

	output, err := exec.CommandContext(t.Context(), "tool", "a * b").CombinedOutput()
	if want := "-own -run=^(A|B)$|a * b\n"; err != nil || string(output) != want {
		t.Errorf("got %q and %v, want %q", output, err, want)
	}
}
