package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

// Most tests here come with a control: the same attempt with the protection taken
// away, which must succeed. Otherwise a typo would pass for a wall.

func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == "probe" {
		probe(os.Args[2], os.Args[3:])
		return
	}
	testenv.Enter(false)
	if err := testenv.CapMemory(); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	if code := m.Run(); code != 0 || os.Geteuid() != 0 {
		os.Exit(code)
	}
	// Root and an ordinary user take different paths to the same promises.
	if err := runAsNobody(); err != nil {
		fmt.Println("as an ordinary user:", err)
		os.Exit(1)
	}
}

func runAsNobody() error {
	const nobody = 65534
	dir, err := os.MkdirTemp("", "nightherd-nobody-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	content, err := os.ReadFile("/proc/self/exe")
	if err := errors.Join(err, os.WriteFile(dir+"/sandbox.test", content, 0o755), os.Chown(dir, nobody, nobody)); err != nil {
		return err
	}
	// The flags that name a file name one of root's.
	flags := slices.DeleteFunc(os.Args[1:], func(flag string) bool { return strings.Contains(flag, "=/") })
	cmd := exec.Command(dir+"/sandbox.test", flags...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, append(os.Environ(), "HOME="+dir, "NIGHTHERD_TEST_CGROUP="), os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	return cmd.Run()
}

var sandboxedLevels = []Level{Minimal, Standard, Strict, Paranoid}

type ran struct {
	*Result
	stdout, stderr string
}

func (r ran) String() string {
	return fmt.Sprintf("exit code %d, limit %q, stdout %q, stderr %q", r.ExitCode, r.Limit, r.stdout, r.stderr)
}

func newRunner(t *testing.T, policy Policy) *Runner {
	r := NewRunner(policy)
	t.Cleanup(r.Close)
	return r
}

func try(t *testing.T, r *Runner, spec Spec) (ran, error) {
	var stdout, stderr strings.Builder
	spec.Stdout, spec.Stderr = &stdout, &stderr
	if spec.Level == "" {
		spec.Level = Standard
	}
	if spec.Network == "" {
		spec.Network = Host
	}
	if spec.Timeout == 0 {
		spec.Timeout = time.Minute
	}
	result, err := r.Run(t.Context(), spec)
	return ran{result, stdout.String(), stderr.String()}, err
}

func runOn(t *testing.T, r *Runner, spec Spec) ran {
	t.Helper()
	got, err := try(t, r, spec)
	if err != nil {
		t.Fatalf("%q: %v", spec.Args, err)
	}
	return got
}

func run(t *testing.T, spec Spec) ran {
	t.Helper()
	return runOn(t, newRunner(t, Policy{}), spec)
}

func wantRefusal(t *testing.T, r *Runner, spec Spec, want string) {
	t.Helper()
	got, err := try(t, r, spec)
	if err == nil {
		t.Errorf("it ran (%v), want a refusal with %q", got, want)
		return
	}
	if !strings.Contains(err.Error(), want) {
		t.Errorf("got %q, want a refusal with %q", err, want)
	}
}

func sh(script string, args ...string) []string {
	return append([]string{"sh", "-c", script, "sh"}, args...)
}

func probing(args ...string) []string {
	self, _ := os.Executable()
	return append([]string{self, "probe"}, args...)
}

// tree makes a private folder with the given files. Content that starts with "->"
// makes a symbolic link.
func tree(t *testing.T, files map[string]string) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	err = errors.Join(err, os.Chmod(dir, 0o700))
	for name, content := range files {
		path := filepath.Join(dir, name)
		content = strings.ReplaceAll(content, "<dir>", dir)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, isLink := strings.CutPrefix(content, "->"); isLink {
			err = errors.Join(err, os.Symlink(target, path))
		} else {
			err = errors.Join(err, testenv.WriteFile(path, content))
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func content(dir, name string) string {
	text, _ := os.ReadFile(filepath.Join(dir, name))
	return string(text)
}

func writable(dir string) []Mount {
	return []Mount{{Source: dir, Destination: "/work", Writable: true}}
}
