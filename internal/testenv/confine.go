package testenv

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"
)

const (
	smallDiskVariable = "NIGHTHERD_TEST_DISK"

	// The caps on a confined test, besides that of [CapMemory].
	confinedDiskBytes = 48 << 20
	confinedTime      = 4 * time.Minute
)

// Confine runs a test in a process of its own, with caps on memory and time, and with a file system of
// 48 MiB that no other process sees. The test is given the folder of that, and may fill it. It cannot
// start a sandbox.
func Confine(t *testing.T, test func(smallDisk string)) {
	t.Helper()
	if dir := os.Getenv(smallDiskVariable); dir != "" {
		if err := CapMemory(); err != nil {
			t.Fatal(err)
		}
		test(dir)
		return
	}
	t.Parallel()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), confinedTime)
	defer cancel()
	dir := t.TempDir()
	cmd := exec.CommandContext(ctx, "bwrap", "--dev-bind", "/", "/", "--size", fmt.Sprint(confinedDiskBytes), "--tmpfs", dir,
		"--unshare-pid", "--proc", "/proc", "--die-with-parent", "--", self, "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), smallDiskVariable+"="+dir)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

// RunCapped is a TestMain for a package whose faults could take all of the machine's memory.
func RunCapped(m *testing.M) {
	exitOnError(CapMemory())
	m.Run()
}

// FillDisk writes a file until its disk is full. It refuses a disk of more than 2 GiB, which is no test's own.
func FillDisk(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	var disk syscall.Statfs_t
	if err := syscall.Statfs(path, &disk); err != nil {
		return err
	}
	if float64(disk.Blocks)*float64(disk.Bsize) > 2<<30 {
		return fmt.Errorf("%s is not on a small disk", path)
	}
	zeros := make([]byte, 1<<20)
	for err == nil {
		_, err = file.Write(zeros)
	}
	if errors.Is(err, syscall.ENOSPC) {
		return nil
	}
	return err
}
