package supervisor

import (
	"errors"
	"io"
	"os"
	"strconv"
	"syscall"
)

// This file does what older versions of bubblewrap cannot.

// checkPins fails unless each place shows the file that the engine opened. A bubblewrap without
// --bind-fd is given a path, and a step running alongside could swap that for a link.
func checkPins(pins []Pin) error {
	for _, pin := range pins {
		var opened, mounted syscall.Stat_t
		err := errors.Join(syscall.Fstat(pin.FD, &opened), syscall.Lstat(pin.Place, &mounted), syscall.Close(pin.FD))
		if err != nil {
			return failure("check the mount at "+pin.Place, err)
		}
		if opened.Dev != mounted.Dev || opened.Ino != mounted.Ino {
			return errors.New("the source of the mount at " + pin.Place + " changed while the sandbox was being built")
		}
	}
	return nil
}

// runWithOverlays mounts the overlays that a descriptor lists, and replaces this process with a
// program that has no capabilities. It returns only if that fails.
func runWithOverlays(descriptor, program string, args []string) error {
	fd, err := strconv.Atoi(descriptor)
	if err != nil {
		return err
	}
	list := os.NewFile(uintptr(fd), "overlays")
	for {
		var o Overlay
		err := decode(list, o.fields()...)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return failure("read the list of overlays", err)
		}
		if err := o.mount(); err != nil {
			return failure("mount an overlay on "+o.Target, err)
		}
	}
	list.Close()
	// This process is not root in its namespace, so only ambient capabilities would outlast the exec.
	if err := call(syscall.SYS_PRCTL, prCapAmbient, prCapAmbientClear, 0); err != nil {
		return failure("give up capabilities", err)
	}
	return failure("run bubblewrap", syscall.Exec(program, args, os.Environ()))
}

// mount names the folders by descriptors, because a comma or a colon in a path would split the options.
func (o *Overlay) mount() error {
	var paths []string
	for _, folder := range append([]string{o.Upper, o.Work}, o.Lower...) {
		fd, err := syscall.Open(folder, openPath|syscall.O_DIRECTORY|syscall.O_CLOEXEC, 0)
		if err != nil {
			return failure("open "+folder, err)
		}
		defer syscall.Close(fd)
		paths = append(paths, "/proc/self/fd/"+strconv.Itoa(fd))
	}
	lower := paths[2]
	for _, higher := range paths[3:] {
		lower = higher + ":" + lower
	}
	options := "userxattr,upperdir=" + paths[0] + ",workdir=" + paths[1] + ",lowerdir=" + lower
	return syscall.Mount("overlay", o.Target, "overlay", syscall.MS_NOSUID|syscall.MS_NODEV, options)
}
