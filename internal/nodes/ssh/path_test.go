package ssh

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv/random"
)

func TestAnyFolderCanBeEnteredAndNothingInItsNameRuns(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	home, _ := filepath.EvalSymlinks(t.TempDir())
	var script, want strings.Builder
	for i := range 300 {
		name := random.Text(r) + "x"
		if err := os.MkdirAll(filepath.Join(home, name), 0o700); err != nil {
			t.Fatal(err)
		}
		dir := []string{home + "/", "~/", ""}[i%3] + name
		if dir == name && name[0] == '~' {
			continue
		}
		start, err := cdPrefix(dir)
		if err != nil {
			t.Fatalf("cdPrefix(%q): %v", dir, err)
		}
		script.WriteString("(" + start + "pwd)\n")
		want.WriteString(home + "/" + name + "\n")
	}
	for _, shell := range []string{"sh", "bash"} {
		cmd := exec.Command(shell, "-c", script.String())
		cmd.Dir, cmd.Env = home, []string{"HOME=" + home, "PATH=/usr/bin:/bin"}
		if got, err := cmd.CombinedOutput(); err != nil || string(got) != want.String() {
			t.Errorf("%s: %v\n got %q\nwant %q", shell, err, got, want.String())
		}
	}
	if _, err := os.Stat(filepath.Join(home, "ran")); err == nil {
		t.Error("a part of a name was run")
	}
}

func TestANameCannotLeadOutOfItsFolder(t *testing.T) {
	for name, want := range map[string]string{
		"../../a": "a",
		`..\b`:    "b",
		"..":      "untitled",
		"":        "untitled",
		"/":       "untitled",
		".\x00.":  "untitled",
		".env":    ".env",
	} {
		if got := baseName(name); got != want {
			t.Errorf("baseName(%q) = %q, want %q", name, got, want)
		}
	}
}
