package sandbox

import (
	"cmp"
	"context"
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
	features    features
	root        bool
	err         error

	idmaps idmaps
	// overlayDevices is the set of file systems on which an overlay has kept its changes.
	overlayDevices sync.Map
}

// inspect finds bubblewrap and this binary, the first time that it is called.
func (h *host) inspect() error {
	h.once.Do(func() { h.err = h.findPrograms() })
	return h.err
}

func (h *host) findPrograms() error {
	h.root = os.Geteuid() == 0
	path, err := exec.LookPath("bwrap")
	if err != nil {
		return &UnavailableError{
			Reason: "bwrap was not found on PATH",
			Remedy: "install bubblewrap: `sudo apt install bubblewrap`, `sudo dnf install bubblewrap` or `sudo pacman -S bubblewrap`",
		}
	}
	h.bwrap, err = filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	h.features = findFeatures(h.bwrap)
	h.self, err = os.Executable()
	return err
}

func (h *host) close() { h.idmaps.close() }

func onMainThread() bool { return unix.Gettid() == unix.Getpid() }

// stepID is the user and group id of a step, as it sees them. Agents refuse to
// work unattended as root.
const stepID = "1000"

// builder writes bubblewrap's options.
type builder struct {
	*launch
	features features
	options  []string
	overlays []supervisor.Overlay // those that bubblewrap cannot mount itself
	err      error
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

// data has bubblewrap inherit a file with the given content, and returns its descriptor there.
func (b *builder) data(content string) string { return b.pass(memoryFile(strings.NewReader(content))) }

// prepareSandbox makes l run the supervisor in bubblewrap.
func (r *Runner) prepareSandbox(ctx context.Context, l *launch, spec Spec) error {
	if err := r.host.inspect(); err != nil {
		return err
	}
	// A step that could replace either program would run outside the sandbox next time.
	layout, err := r.planLayout(ctx, spec, []string{r.host.bwrap, r.host.self})
	l.repositories = layout.repositories
	if err != nil {
		return err
	}
	l.shown = layout.places()
	for name, value := range layout.env {
		if _, given := spec.Env[name]; !given {
			l.plan.Env = append(l.plan.Env, name+"="+value)
		}
	}
	sources, err := openSources(l, layout.binds)
	if err != nil {
		return err
	}
	l.cmd = &exec.Cmd{Path: r.host.bwrap, SysProcAttr: &syscall.SysProcAttr{}}
	staged, err := r.host.chooseUser(l, spec.Level, layout.binds, sources)
	if err != nil {
		return err
	}

	b := &builder{launch: l, features: r.host.features}
	b.isolate(spec, r.host.root)
	b.addScratch(spec, layout)
	b.addLayout(spec, layout, sources, staged)
	b.setCommand(r.host.bwrap)
	return b.err
}

// chooseUser has a root engine's step run as an unprivileged user, and returns what [host.dropRoot]
// does. Where that is impossible the step runs as root without capabilities, unless its level forbids it.
func (h *host) chooseUser(l *launch, level Level, binds []bind, sources []*os.File) (map[int]string, error) {
	if !h.root {
		return nil, nil
	}
	staged, err := h.dropRoot(l, binds, sources)
	if err == nil {
		return staged, nil
	}
	if level == Paranoid {
		return nil, guard.Refusef("the paranoid level does not run a step as root, but %w; run nightherd as an ordinary user", err)
	}
	l.enforced.User = UserRoot
	l.enforced.Weakness = err.Error()
	return nil, nil
}

// addLayout mounts the layout, and then makes all else read-only. The sources and the staged paths
// go by the index of their bind.
func (b *builder) addLayout(spec Spec, l *layout, sources []*os.File, staged map[int]string) {
	var layers []string // of the bind that comes next
	for i, m := range l.binds {
		switch {
		case m.kind == system && m.Source == "/etc":
			b.addEtc(spec)
		case m.kind == layer:
			layers = append(layers, cmp.Or(staged[i], m.Source))
		case layers != nil:
			b.addOverlay(cmp.Or(staged[i], m.Source), layers, m.Destination)
			layers = nil
		default:
			b.addBind(m, sources[i], staged[i])
		}
	}
	for _, place := range slices.Sorted(maps.Keys(l.links)) {
		b.add("--symlink", l.links[place], place)
	}
	for _, m := range l.binds {
		if m.kind == blank && isDir(m.Source) {
			b.add("--remount-ro", m.Destination)
		}
	}
	b.add("--remount-ro", "/")
}

// setCommand completes the command line. The options go through a file, which keeps them out of the
// process list. The supervisor is run from a descriptor, and so needs no mount.
func (b *builder) setCommand(bwrap string) {
	otherUser := b.enforced.User == UserUnprivileged
	self := "/proc/self/fd/" + b.pass(openExecutable(ownImage, otherUser))
	if otherUser { // That user may not be allowed into the folder that bubblewrap is in.
		b.cmd.Path = "/proc/self/fd/" + b.pass(openExecutable(bwrap, otherUser))
	}
	b.cmd.Args = []string{"bwrap", "--args", b.data(strings.Join(b.options, "\x00") + "\x00"), "--", self, supervisor.Arg}
	if len(b.overlays) > 0 {
		b.mountOverlaysFirst(self)
	}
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
		rules = append(rules, fullRules()...)
		b.enforced.Seccomp = "full"
		b.plan.BlockSocketFiles = true
		if b.features.disableUserns {
			b.add("--disable-userns")
		}
	}
	b.add("--seccomp", b.data(string(assemble(rules))))
	b.plan.Sandboxed = true
	if spec.Level == Paranoid {
		b.add("--hostname", "sandbox")
	}
}

// addScratch mounts the step's private folders and files, and chooses its working directory.
func (b *builder) addScratch(spec Spec, l *layout) {
	b.add("--proc", "/proc", "--dev", "/dev")
	if b.enforced.User == UserRoot {
		b.add("--remount-ro", "/proc") // root may write /proc/sys with no capability at all
	}
	dirs := append([]string{"/tmp", Home}, spec.TempDirs...)
	b.plan.Dir = l.dir
	if l.dir == "" {
		b.plan.Dir = scratchDir
		dirs = append(dirs, scratchDir)
	}
	for _, dir := range dirs {
		// These count as memory. With a size, filling one fails with ENOSPC instead of killing the step.
		if spec.Limits.Memory > 0 && b.features.size {
			b.enforced.ScratchSize = spec.Limits.Memory / 2
			b.add("--size", strconv.FormatInt(b.enforced.ScratchSize, 10))
		}
		b.add("--tmpfs", dir)
	}
	b.plan.MemoryDirs = slices.DeleteFunc(append(dirs, "/dev"), func(dir string) bool {
		return slices.ContainsFunc(l.binds, func(b bind) bool { return within(b.Destination, dir) })
	})
	// The files come before the binds, so that none of them can land in a user's folder.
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
	case b.features.bindFD:
		b.add(option+"-fd", b.pass(source, nil), m.Destination)
	default:
		b.add(option, m.Source, m.Destination)
		b.plan.Pinned = append(b.plan.Pinned, supervisor.Pin{FD: b.inherit(source), Place: m.Destination})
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
		fd, err := openWithoutLinks(b.Source, unix.O_PATH|unix.O_CLOEXEC)
		if err != nil {
			return nil, fmt.Errorf("mount %s: %w", b.Source, err)
		}
		sources[i] = os.NewFile(uintptr(fd), b.Source)
		l.held = append(l.held, sources[i])
	}
	return sources, nil
}

// openExecutable opens a program to be run from its descriptor. If another user is to run it
// and may not, it opens a copy.
func openExecutable(path string, otherUser bool) (*os.File, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if !otherUser {
		return f, nil
	}
	const anyoneMayRun = 0o005
	if info, err := f.Stat(); err == nil && info.Mode()&anyoneMayRun == anyoneMayRun {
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
	_, err = io.Copy(f, content)
	if err == nil {
		_, err = f.Seek(0, io.SeekStart)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}
