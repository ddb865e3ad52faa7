// Package testenv isolates the real programs that the tests, the demo and the benchmarks run. In the
// isolated environment the network is only a loopback, the home folder is a scratch one, and none of
// the developer's variables or logins are present. The package is not part of the nightherd binary.
//
// A test binary calls [Enter] from its TestMain. Each test then makes a [Host], on which it runs
// nightherd as a user would.
package testenv

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/nightherd-dev/nightherd/internal/filelock"
)

// These variables tell the isolated run what was prepared for it outside.
const (
	rootVariable   = "NIGHTHERD_TEST_ROOT"
	binaryVariable = "NIGHTHERD_TEST_BINARY"
	goVariable     = "NIGHTHERD_TEST_GO"
	tempVariable   = "NIGHTHERD_TEST_TEMP"
)

// Enter runs this program again in the isolated environment, and exits with that run's exit code. In
// the isolated run, it returns. If build is true, it first builds nightherd for [Binary].
func Enter(build bool) {
	if Root() != "" {
		exitOnError(checkOffline())
		return
	}
	code, err := rerunIsolated(build)
	exitOnError(err)
	os.Exit(code)
}

func exitOnError(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "testenv:", err)
		os.Exit(1)
	}
}

// Root returns the top folder of the checkout. It is empty outside the isolated environment.
func Root() string { return os.Getenv(rootVariable) }

// Binary returns the path of the nightherd that [Enter] built.
func Binary() string { return os.Getenv(binaryVariable) }

// AgentsDir returns the folder with the pinned agent CLIs.
func AgentsDir() string { return agentsDirIn(Root()) }

func agentsDirIn(root string) string {
	return filepath.Join(root, "tools", "agents", "node_modules", ".bin")
}

// CheckAgents fails if the pinned agent CLIs are not installed. Without them, PATH could lead to the
// developer's own.
func CheckAgents() error {
	for _, name := range []string{"claude", "codex"} {
		if _, err := os.Stat(filepath.Join(AgentsDir(), name)); err != nil {
			return fmt.Errorf("the pinned %s is not installed; run `make setup`", name)
		}
	}
	return nil
}

func rerunIsolated(build bool) (exitCode int, _ error) {
	bwrap, err := exec.LookPath("bwrap")
	if err != nil {
		return 0, errors.New("bubblewrap is not installed; run `make setup`")
	}
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	root, err := findCheckout()
	if err != nil {
		return 0, err
	}
	home, err := os.MkdirTemp("", "nightherd-test-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(home)
	temp, err := makeTempDir()
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(temp)
	binary := filepath.Join(home, "nightherd")
	if build {
		if err := buildNightherd(root, binary); err != nil {
			return 0, fmt.Errorf("build nightherd: %w", err)
		}
	}

	args := []string{"--dev-bind", "/", "/", "--unshare-net", "--die-with-parent", "--", self}
	cmd := exec.Command(bwrap, append(args, os.Args[1:]...)...)
	cmd.Env = append(isolatedEnv(root, home, binary), tempVariable+"="+temp)
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	err = cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return max(1, exit.ExitCode()), nil // The code is -1 after a signal.
	}
	return 0, err
}

func findCheckout() (string, error) {
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("find the checkout: %w", err)
	}
	return filepath.Dir(strings.TrimSpace(string(goMod))), nil
}

// makeTempDir makes the temporary folder of every [Host]. Like /tmp it is open to all users, but what a
// killed process leaves in it is removed when the tests end.
func makeTempDir() (string, error) {
	dir, err := os.MkdirTemp("", "nightherd-temp-")
	if err != nil {
		return "", err
	}
	return dir, os.Chmod(dir, os.ModeSticky|0o777)
}

// buildNightherd writes a binary of the checkout as it is now. It builds in the checkout's .cache, where
// Go finds the last binary and does not link it again if it is up to date.
func buildNightherd(root, binary string) error {
	built := filepath.Join(root, ".cache", "test", "nightherd")
	if err := os.MkdirAll(filepath.Dir(built), 0o755); err != nil {
		return err
	}
	unlock, err := filelock.Lock(context.Background(), built+".lock")
	if err != nil {
		return err
	}
	defer unlock()
	cmd := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w", "-o", built, "./cmd/nightherd")
	cmd.Dir = root
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	cmd.Stderr = os.Stderr
	if err := cmd.Run(); err != nil {
		return err
	}
	// One large write would put it into the page cache in huge pages. It would then start sooner than an
	// installed binary does, and all of it would count as resident.
	return exec.Command("cp", built, binary).Run()
}

// isolatedEnv returns all the variables of the isolated run.
func isolatedEnv(root, home, binary string) []string {
	env := []string{
		rootVariable + "=" + root,
		binaryVariable + "=" + binary,
		"PATH=" + isolatedPath(root),
		"HOME=" + home,
		"LANG=C.UTF-8",
	}
	if path, err := exec.LookPath("go"); err == nil {
		env = append(env, goVariable+"="+filepath.Dir(path))
	}
	for _, name := range []string{"TERM", "NO_COLOR", "TMPDIR", "GORACE"} {
		if v, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+v)
		}
	}
	return env
}

// GoDir returns the folder of the go command. It is not on the tests' PATH, since every workspace would then look into it.
func GoDir() string { return os.Getenv(goVariable) }

// isolatedPath returns a PATH that starts with the pinned agent CLIs, so that they hide any others.
func isolatedPath(root string) string {
	dirs := []string{agentsDirIn(root)}
	for _, program := range []string{"bwrap", "node", "git"} {
		path, err := exec.LookPath(program)
		if err == nil && !slices.Contains(dirs, filepath.Dir(path)) {
			dirs = append(dirs, filepath.Dir(path))
		}
	}
	dirs = append(dirs, "/usr/bin", "/bin")
	return strings.Join(dirs, ":")
}

// checkOffline fails if any network interface is up besides the loopback.
func checkOffline() error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			return fmt.Errorf("the network interface %s is up; is %s set by mistake?", i.Name, rootVariable)
		}
	}
	return nil
}

var reservedPorts atomic.Int64

// FreeAddress returns a loopback address that stays free while its server is restarted.
func FreeAddress() string { return fmt.Sprint("127.0.0.1:", reservePort()) }

// reservePort returns a port that nothing else will take. It is below those that the kernel hands
// out, and the isolated network belongs to this process.
func reservePort() int { return 20000 + int(reservedPorts.Add(1)) }
