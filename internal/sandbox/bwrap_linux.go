package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/nightherd-dev/nightherd/internal/sandbox/supervisor"
	"github.com/nightherd-dev/nightherd/internal/security/guard"
)

// host holds what a runner finds out about the machine once.
type host struct {
	once        sync.Once
	bwrap, self string
	root        bool
	err         error

	idmaps idmaps
}

func (h *host) look() error {
	h.once.Do(func() {
		if h.bwrap, h.err = exec.LookPath("bwrap"); h.err != nil {
			h.err = &UnavailableError{
				Reason: "bwrap was not found on PATH",
				Remedy: "install bubblewrap: `sudo apt install bubblewrap`, `sudo dnf install bubblewrap` or `sudo pacman -S bubblewrap`",
			}
			return
		}
		if h.bwrap, h.err = filepath.EvalSymlinks(h.bwrap); h.err == nil {
			h.self, h.err = os.Executable()
		}
		h.root = os.Geteuid() == 0
	})
	return h.err
}

func (h *host) close() { h.idmaps.close() }

func onMainThread() bool { return unix.Gettid() == unix.Getpid() }

// stepID is the user and group id of a step, as it sees them. Agents refuse to
// work unattended as root.
const stepID = "1000"

// builder writes bubblewrap's options.
type builder struct {
	*launch
	options []string
	err     error
}

func (b *builder) add(options ...string) { b.options = append(b.options, options...) }

// pass has bubblewrap inherit a file that was just opened, and returns its
// descriptor there.
func (b *builder) pass(f *os.File, err error) string {
	if err != nil {
		b.err = errors.Join(b.err, err)
		return ""
	}
	return strconv.Itoa(b.inherit(f))
}

func (b *builder) data(content string) string { return b.pass(memoryFile(strings.NewReader(content))) }

func (r *Runner) prepareSandbox(l *launch, spec Spec) error {
	if err := r.host.look(); err != nil {
		return err
	}
	// A step that could replace either program would run outside next time.
	layout, err := r.planLayout(spec, []string{r.host.bwrap, r.host.self})
	if err != nil {
		return err
	}
	l.shown = layout.places()
	sources, err := openSources(l, layout.binds)
	if err != nil {
		return err
	}
	l.cmd = &exec.Cmd{Path: r.host.bwrap, SysProcAttr: &syscall.SysProcAttr{}}
	var staged map[int]string
	if r.host.root {
		if staged, err = r.host.dropRoot(l, layout.binds, sources); err != nil {
			l.enforced.User, l.enforced.Weakness = UserRoot, err.Error()
			if spec.Level == Paranoid {
				return guard.Refusef("the paranoid level does not run a step as root, but %w; run nightherd as an ordinary user", err)
			}
		}
	}

	b := &builder{launch: l}
	b.isolate(spec, r.host.root)
	b.addScratch(spec, layout)
	for i, bind := range layout.binds {
		switch {
		case bind.kind == system && bind.Source == "/etc":
			b.addEtc(spec)
		case bind.Changes != "":
			changes := cmp.Or(staged[i-1], layout.binds[i-1].Source)
			b.add("--overlay-src", cmp.Or(staged[i], bind.Source), "--overlay", changes+"/upper", changes+"/work", bind.Destination)
		case bind.kind != layer:
			b.addBind(bind, sources[i], staged[i])
		}
	}
	for _, place := range slices.Sorted(maps.Keys(layout.links)) {
		b.add("--symlink", layout.links[place], place)
	}
	for _, bind := range layout.binds {
		if bind.kind == blank && isDir(bind.Source) {
			b.add("--remount-ro", bind.Destination)
		}
	}
	b.add("--remount-ro", "/")
	for name, value := range layout.env {
		if _, given := spec.Env[name]; !given {
			l.plan.Env = append(l.plan.Env, name+"="+value)
		}
	}

	// Options go through a file, which keeps them out of the process list. The
	// supervisor is run from a descriptor, and so needs no mount.
	foreign := l.enforced.User == UserUnprivileged
	self := "/proc/self/fd/" + b.pass(openExecutable(ownImage, foreign))
	if foreign { // who may not be let into the folder that bwrap is in
		l.cmd.Path = "/proc/self/fd/" + b.pass(openExecutable(r.host.bwrap, foreign))
	}
	l.cmd.Args = []string{"bwrap", "--args", b.data(strings.Join(b.options, "\x00") + "\x00"), "--", self, supervisor.Arg}
	return b.err
}

// isolate chooses the namespaces and the system call filter.
func (b *builder) isolate(spec Spec, rootEngine bool) {
	b.add("--die-with-parent", "--new-session", "--as-pid-1", "--cap-drop", "ALL", "--uid", stepID, "--gid", stepID)
	namespaces := []string{"user", "pid"}
	if spec.Level.AtLeast(Standard) {
		namespaces = append(namespaces, "ipc", "uts", "cgroup")
	}
	if spec.Network != Host {
		namespaces = append(namespaces, "net")
	}
	for _, namespace := range namespaces {
		b.add("--unshare-" + namespace)
	}
	b.enforced.Namespaces = append([]string{"mount"}, namespaces...)

	rules := basicRules(rootEngine)
	b.enforced.Seccomp = "basic"
	if spec.Level.AtLeast(Strict) {
		rules, b.enforced.Seccomp = append(rules, fullRules()...), "full"
		b.add("--disable-userns")
		b.plan.BlockSocketFiles = true
	}
	b.add("--seccomp", b.data(string(assemble(rules))))
	b.plan.Sandboxed = true
	if spec.Level == Paranoid {
		b.add("--hostname", "sandbox")
	}
}

// addScratch mounts what is the step's alone, and settles its working directory.
func (b *builder) addScratch(spec Spec, l *layout) {
	b.add("--proc", "/proc", "--dev", "/dev")
	if b.enforced.User == UserRoot {
		b.add("--remount-ro", "/proc") // root may write /proc/sys with no capability at all
	}
	dirs := []string{"/tmp", Home}
	if b.plan.Dir = l.dir; l.dir == "" {
		b.plan.Dir, dirs = scratchDir, append(dirs, scratchDir)
	}
	for _, dir := range dirs {
		// These count as memory. With a size, a full one is ENOSPC and not a kill.
		if spec.Limits.Memory > 0 {
			b.add("--size", strconv.FormatInt(spec.Limits.Memory/2, 10))
		}
		b.add("--tmpfs", dir)
	}
	b.plan.MemoryDirs = slices.DeleteFunc(append(dirs, "/dev"), func(dir string) bool {
		return slices.ContainsFunc(l.binds, func(b bind) bool { return within(b.Destination, dir) })
	})
	// Before the binds, so that none of these can land in a user's folder.
	for _, path := range slices.Sorted(maps.Keys(spec.Files)) {
		b.add("--perms", "0600", "--file", b.data(string(spec.Files[path])), path)
	}
}

func (b *builder) addBind(m bind, source *os.File, staged string) {
	option := "--ro-bind"
	if m.Writable {
		option = "--bind"
	}
	switch {
	case m.kind == blank && isDir(m.Source):
		b.add("--tmpfs", m.Destination)
	case m.kind == blank:
		b.add("--ro-bind-data", b.data(""), m.Destination)
	case m.kind == system:
		b.add(option, m.Source, m.Destination)
	case staged != "":
		b.add(option, staged, m.Destination)
	default:
		b.add(option+"-fd", b.pass(source, nil), m.Destination)
	}
}

// openSources pins the sources down, so that a step running alongside cannot
// swap one for a link between the checks and the mount.
func openSources(l *launch, binds []bind) ([]*os.File, error) {
	sources := make([]*os.File, len(binds))
	for i, b := range binds {
		if b.kind == system || b.kind == blank {
			continue
		}
		fd, err := unix.Openat2(unix.AT_FDCWD, b.Source, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
		if err != nil {
			return nil, fmt.Errorf("mount %s: %w", b.Source, err)
		}
		sources[i] = os.NewFile(uintptr(fd), b.Source)
		l.held = append(l.held, sources[i])
	}
	return sources, nil
}

// openExecutable opens a program to be run from its descriptor. For a foreign
// user who may not run the file itself, it opens a copy.
func openExecutable(path string, foreign bool) (*os.File, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if info, err := f.Stat(); !foreign || err == nil && info.Mode()&0o005 == 0o005 {
		return f, nil
	}
	defer f.Close()
	return memoryFile(f)
}

func memoryFile(content io.Reader) (*os.File, error) {
	fd, err := unix.MemfdCreate("nightherd", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("create a file in memory: %w", err)
	}
	f := os.NewFile(uintptr(fd), "memory")
	if _, err = io.Copy(f, content); err == nil {
		_, err = f.Seek(0, io.SeekStart)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}
