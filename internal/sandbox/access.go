package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/nightherd-dev/nightherd/internal/security/guard"
)

// Open opens a regular host file for a node that reads or writes it without
// starting a program. It refuses whatever a mount of that file would not allow.
// The path is absolute, and flag is that of [os.OpenFile].
func (r *Runner) Open(path string, flag int) (*os.File, error) {
	real, err := r.Admit(path, flag&(os.O_WRONLY|os.O_RDWR) != 0)
	if err != nil {
		return nil, err
	}
	// Opening a named pipe would otherwise wait for its other end.
	fd, err := openWithoutLinks(real, flag|syscall.O_NONBLOCK|syscall.O_CLOEXEC)
	if errors.Is(err, syscall.ELOOP) {
		return nil, guard.Refusef("it is a symbolic link to nothing, or became a link just now")
	}
	if err != nil {
		return nil, err
	}
	f := os.NewFile(uintptr(fd), real)
	info, err := f.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = errors.New("it is not a regular file")
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// Admit returns the real path of a host file or folder that a step may have. Its
// last part need not exist.
func (r *Runner) Admit(path string, write bool) (string, error) {
	existing, rest := path, ""
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		existing, rest = filepath.Dir(path), filepath.Base(path)
	}
	found, _, err := resolve(existing)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("the folder %s: %w", existing, fs.ErrNotExist)
	}
	if err != nil {
		return "", err
	}
	real := filepath.Join(found, rest)
	// /proc holds the engine's own environment and memory.
	if hidden := findContaining(append([]string{"/proc"}, r.policy.Hidden...), real); hidden != "" {
		return "", guard.Refusef("no step may see %s", hidden)
	}
	if kept := findContaining(r.readOnly(), real); write && kept != "" {
		return "", guard.Refusef("no step may change %s", kept)
	}
	if err := r.checkLinks(existing, found); err != nil {
		return real, err
	}
	return real, r.checkRoots(Mount{Source: real, Writable: write})
}

// findContaining returns the one of paths that is a real path or lies above it, or "" if none does.
func findContaining(paths []string, real string) string {
	for _, path := range paths {
		if resolved, err := filepath.EvalSymlinks(path); err == nil && within(resolved, real) {
			return resolved
		}
	}
	return ""
}

// Shows reports whether steps may have a program of the host's.
func (r *Runner) Shows(program string) bool {
	return r.policy.OnlyPrograms == nil || slices.Contains(r.policy.OnlyPrograms, program)
}

// Written reports whether a step has been allowed to write a host file, or a link on
// the way to it.
func (r *Runner) Written(path string) bool {
	real, links, _ := resolve(path) // what does not exist was not written
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, path := range append(links, real) {
		if slices.ContainsFunc(r.written, func(dir string) bool { return within(dir, path) }) {
			return true
		}
	}
	return false
}

// NoteWritten adds a real path to those that a step has been allowed to write.
func (r *Runner) NoteWritten(source string) {
	const pruneEvery = 1000
	r.mu.Lock()
	defer r.mu.Unlock()
	if slices.Contains(r.written, source) {
		return
	}
	// Forget what is gone now and then, or a server would remember every workspace.
	if (len(r.written)+1)%pruneEvery == 0 {
		r.written = slices.DeleteFunc(r.written, func(path string) bool {
			_, err := os.Lstat(path)
			return errors.Is(err, os.ErrNotExist)
		})
	}
	r.written = append(r.written, source)
}

// checkLinks refuses a path that a step could have pointed elsewhere: one step
// plants project/out -> ~/.ssh, and the next is to mount project/out. If want is
// given, the path must still lead there.
func (r *Runner) checkLinks(path, want string) error {
	real, links, err := resolve(path)
	if err != nil {
		return err
	}
	if want != "" && real != want {
		return guard.Refusef("it changed while the sandbox was being built")
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, link := range links {
		leadsOut := func(dir string) bool { return within(dir, link) && !within(dir, real) }
		if slices.ContainsFunc(r.written, leadsOut) || r.policy.History.mayHavePlanted(link, real) {
			return guard.Refusef("the symbolic link %s leads out of a folder that steps can write; name its target instead", link)
		}
	}
	return nil
}

// checkRoots refuses a source that restricted mode or the configuration does not allow.
func (r *Runner) checkRoots(m Mount) error {
	if !m.Own && r.policy.Confine != nil {
		if err := r.policy.Confine(m.Source, m.Writable); err != nil {
			return err
		}
	}
	if m.Own || len(r.policy.MountRoots) == 0 {
		return nil
	}
	for _, root := range r.policy.MountRoots {
		if real, err := filepath.EvalSymlinks(root); err == nil && within(real, m.Source) {
			return nil
		}
	}
	roots := strings.Join(r.policy.MountRoots, ", ")
	return guard.Refusef("it is outside the folders that the configuration allows (sandbox.mountRoots: %s)", roots)
}
