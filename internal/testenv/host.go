package testenv

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// Host is one user's machine, for a test that runs the nightherd binary.
type Host struct {
	t testing.TB
	// Home is the user's home folder, and State is nightherd's state folder within it.
	Home, State string
	// Project is the folder that commands run in.
	Project string
	// Bin is a folder that comes first on PATH.
	Bin string
	// Env is the whole environment. A later entry overrides an earlier one.
	Env []string
	// Wrapper, if set, is a command such as prlimit, with its arguments, that runs nightherd.
	Wrapper []string
}

// NewHost returns a host with an empty home folder.
func NewHost(t testing.TB) *Host {
	t.Helper()
	if err := CheckAgents(); err != nil {
		t.Fatal(err)
	}
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	h := &Host{
		t:       t,
		Home:    home,
		State:   home + "/.local/state/nightherd",
		Project: home + "/project",
		Bin:     home + "/bin",
	}
	h.Env = []string{"HOME=" + home, "PATH=" + h.Bin + ":" + os.Getenv("PATH"), "LANG=C.UTF-8", "TMPDIR=" + os.Getenv(tempVariable)}
	h.must(os.Mkdir(h.Project, 0o755))
	h.must(os.Mkdir(h.Bin, 0o755))
	return h
}

// must ends the test if err is not nil.
func (h *Host) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h *Host) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(h.Project, name)
}

// Write creates a file and its folders, and returns its path. A relative name is
// in the project. A file that starts with #! can be run.
func (h *Host) Write(name, content string) string {
	h.t.Helper()
	path := h.path(name)
	h.must(os.MkdirAll(filepath.Dir(path), 0o755))
	h.must(WriteFile(path, content))
	return path
}

// Read returns a file's content, or "" if it does not exist.
func (h *Host) Read(name string) string {
	h.t.Helper()
	content, err := os.ReadFile(h.path(name))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		h.t.Fatal(err)
	}
	return string(content)
}

// Exists reports whether there is such a file.
func (h *Host) Exists(name string) bool {
	_, err := os.Lstat(h.path(name))
	return err == nil
}

// Fake puts a shell script first on PATH, in place of a program.
func (h *Host) Fake(program, script string) {
	h.t.Helper()
	h.Write(filepath.Join(h.Bin, program), "#!/bin/sh\n"+script+"\n")
}

// Serve starts a server on the loopback, and returns its URL.
func (h *Host) Serve(handler http.Handler) string {
	server := httptest.NewServer(handler)
	h.t.Cleanup(server.Close)
	return server.URL
}

// SetCredential stores a credential.
func (h *Host) SetCredential(name, typ string, fields map[string]string) {
	h.t.Helper()
	cmd := h.Command("credentials", "set", name, "--type", typ)
	cmd.Stdin = strings.NewReader(JSON(fields))
	h.Finish(cmd).WantCode(0)
}

// Command prepares a run of nightherd in the project.
func (h *Host) Command(args ...string) *exec.Cmd {
	line := slices.Concat(h.Wrapper, []string{Binary()}, args)
	cmd := exec.CommandContext(h.t.Context(), line[0], line[1:]...)
	cmd.Dir = h.Project
	cmd.Env = h.Env
	cmd.Stdout = &bytes.Buffer{}
	cmd.Stderr = &bytes.Buffer{}
	return cmd
}

// Finish waits for a [Host.Command] to end. It starts the command first if that is not running yet.
func (h *Host) Finish(cmd *exec.Cmd) *Outcome {
	h.t.Helper()
	if cmd.Process == nil {
		h.must(cmd.Start())
	}
	err := cmd.Wait()
	// A command that has run and failed is an outcome like any other.
	if cmd.ProcessState == nil {
		h.t.Fatal(err)
	}
	return &Outcome{
		t:       h.t,
		Code:    cmd.ProcessState.ExitCode(),
		Stdout:  fmt.Sprint(cmd.Stdout),
		Stderr:  fmt.Sprint(cmd.Stderr),
		Process: cmd.ProcessState,
	}
}

// Nightherd runs nightherd with the given arguments.
func (h *Host) Nightherd(args ...string) *Outcome {
	h.t.Helper()
	return h.Finish(h.Command(args...))
}

// Workflow saves a workflow, given as YAML or JSON, outside the project.
func (h *Host) Workflow(document string) string {
	h.t.Helper()
	return h.Write(filepath.Join(h.t.TempDir(), "workflow.yaml"), document)
}

// Run runs a workflow, given as YAML or JSON.
func (h *Host) Run(document string, flags ...string) *Outcome {
	h.t.Helper()
	return h.Nightherd(append([]string{"run", h.Workflow(document)}, flags...)...)
}

// JSON returns v as JSON, which is also YAML.
func JSON(v any) string {
	text, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// WriteFile writes a file, which can be run if it starts with #!.
func WriteFile(path, content string) error {
	mode := os.FileMode(0o644)
	if strings.HasPrefix(content, "#!") {
		mode = 0o755
	}
	// A child forked by a parallel test would hold the file open for writing
	// until its exec, and running it would fail with "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, []byte(content), mode)
}
