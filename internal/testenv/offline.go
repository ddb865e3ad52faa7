// Package testenv is the closed world in which the tests, the demo and the
// benchmarks run real programs: a network that is only a loopback, an environment
// with nothing of the developer's, and a scratch home folder. It is not part of
// the nightherd binary.
package testenv

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// The variables that carry what was prepared outside into the closed world.
const (
	rootVariable   = "NIGHTHERD_TEST_ROOT"
	binaryVariable = "NIGHTHERD_TEST_BINARY"
)

// Enter runs this program again in the closed world, and exits when that run does.
// In there, it returns. With build, it first builds nightherd for [Binary].
func Enter(build bool) {
	var err error
	if Root() == "" {
		if err = rerun(build); err == nil {
			os.Exit(0)
		} else if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			os.Exit(max(1, exit.ExitCode()))
		}
	} else if err = checkOffline(); err == nil {
		return
	}
	fmt.Fprintln(os.Stderr, "testenv:", err)
	os.Exit(1)
}

// Root returns the top folder of the checkout.
func Root() string { return os.Getenv(rootVariable) }

// Binary returns the nightherd that [Enter] built.
func Binary() string { return os.Getenv(binaryVariable) }

// AgentsDir returns the folder with the pinned agent CLIs.
func AgentsDir() string { return filepath.Join(Root(), "tools", "agents", "node_modules", ".bin") }

// CheckAgents fails if the pinned agent CLIs are not installed. Without them, PATH
// could lead to the developer's own.
func CheckAgents() error {
	for _, name := range []string{"claude", "codex"} {
		if _, err := os.Stat(filepath.Join(AgentsDir(), name)); err != nil {
			return fmt.Errorf("the pinned %s is not installed; run `make setup`", name)
		}
	}
	return nil
}

func rerun(build bool) error {
	bwrap, err := exec.LookPath("bwrap")
	if err != nil {
		return errors.New("bubblewrap is not installed; run `make setup`")
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return fmt.Errorf("find the checkout: %s", err) //nolint:errorlint // not the exit of the rerun
	}
	scratch, err := os.MkdirTemp("", "nightherd-test-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	root, binary := filepath.Dir(strings.TrimSpace(string(module))), filepath.Join(scratch, "nightherd")
	if build {
		cmd := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w", "-o", binary, "./cmd/nightherd")
		cmd.Dir, cmd.Env, cmd.Stderr = root, append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
		if err := cmd.Run(); err != nil {
			return err
		}
	}

	path := []string{filepath.Join(root, "tools", "agents", "node_modules", ".bin")}
	for _, program := range []string{"bwrap", "node", "git"} {
		if found, err := exec.LookPath(program); err == nil && !slices.Contains(path, filepath.Dir(found)) {
			path = append(path, filepath.Dir(found))
		}
	}
	cmd := exec.Command(bwrap, append([]string{"--dev-bind", "/", "/", "--unshare-net", "--die-with-parent", "--", self}, os.Args[1:]...)...)
	cmd.Env = []string{
		rootVariable + "=" + root, binaryVariable + "=" + binary,
		"PATH=" + strings.Join(append(path, "/usr/bin", "/bin"), ":"), "HOME=" + scratch, "LANG=C.UTF-8",
	}
	for _, name := range []string{"TERM", "NO_COLOR", "TMPDIR"} {
		if v, ok := os.LookupEnv(name); ok {
			cmd.Env = append(cmd.Env, name+"="+v)
		}
	}
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd.Run()
}

func checkOffline() error {
	interfaces, err := net.Interfaces()
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			return fmt.Errorf("the network interface %s is up; is %s set by mistake?", i.Name, rootVariable)
		}
	}
	return err
}
