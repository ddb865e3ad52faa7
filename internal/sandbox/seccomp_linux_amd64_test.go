package sandbox

import (
	"debug/elf"
	"encoding/binary"
	"os"
	"syscall"
	"testing"
)

// The 32-bit entry numbers its calls differently, so a filter that let it through
// would refuse none of them.
func TestThe32BitEntryIsFatal(t *testing.T) {
	const base, headers = 0x400000, 64 + 56
	code := []byte{0xb8, 1, 0, 0, 0, 0xbb, 7, 0, 0, 0, 0xcd, 0x80} // exit(7), by int 0x80
	program, _ := binary.Append(nil, binary.LittleEndian, struct {
		elf.Header64
		elf.Prog64
	}{
		elf.Header64{
			Ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1}, Type: 2, Machine: 62, Version: 1,
			Entry: base + headers, Phoff: 64, Ehsize: 64, Phentsize: 56, Phnum: 1,
		},
		elf.Prog64{Type: 1, Flags: 5, Vaddr: base, Filesz: headers + 12, Memsz: headers + 12, Align: 4096},
	})
	path := tree(t, map[string]string{"old": string(program) + string(code)}) + "/old"
	if err := os.Chmod(path, 0o755); err != nil {
		t.Fatal(err)
	}
	want := syscall.SIGSYS
	control := run(t, Spec{Level: None, Args: []string{path}})
	switch {
	case control.Signal == int(syscall.SIGSEGV):
		want = syscall.SIGSEGV // This kernel has no such entry.
	case control.ExitCode != 7:
		t.Fatalf("with no sandbox: %v", control)
	}
	if got := run(t, Spec{Level: Minimal, Args: []string{path}}); got.Signal != int(want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
