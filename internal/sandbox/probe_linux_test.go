package sandbox

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// probe is what the test binary does as a step's command.
func probe(action string, args []string) {
	number := func(i int) int {
		n, _ := strconv.Atoi(args[i])
		return n
	}
	switch action {
	case "syscalls":
		probeSyscalls()
	case "memory": // MiB, then milliseconds to hold them
		// Outside Go's heap, which the race detector would double.
		held, err := unix.Mmap(-1, 0, number(0)<<20, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
		if err != nil {
			panic(err)
		}
		for i := 0; i < len(held); i += 4096 {
			held[i] = 1
		}
		time.Sleep(time.Duration(number(1)) * time.Millisecond)
	case "threads": // how many, then milliseconds to hold them
		var started sync.WaitGroup
		for range number(0) {
			started.Add(1)
			go func() {
				runtime.LockOSThread()
				started.Done()
				select {}
			}()
		}
		started.Wait()
		time.Sleep(time.Duration(number(1)) * time.Millisecond)
	case "dial": // a network and an address
		_, err := net.Dial(args[0], args[1])
		fmt.Print(err == nil)
	case "listen":
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err == nil {
			_, err = net.Dial("tcp", l.Addr().String())
		}
		fmt.Print(err == nil)
	case "get": // through the proxy
		proxy, _ := url.Parse(os.Getenv("http_proxy"))
		client := http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(proxy)}}
		if reply, err := client.Get(args[0]); err == nil {
			body, _ := io.ReadAll(reply.Body)
			fmt.Print(reply.StatusCode, " ", string(body))
		}
	case "container":
		probeContainer(args[0], args[1])
	case "userns":
		cmd := exec.Command("/bin/true")
		cmd.SysProcAttr = &unix.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER}
		fmt.Print(cmd.Run() == nil)
	case "remount": // a folder, to make it writable
		fmt.Print(unix.Mount("", args[0], "", unix.MS_REMOUNT|unix.MS_BIND, "") == nil)
	}
}

type call struct {
	number uintptr
	args   [4]uintptr
	from   Level // the weakest level that refuses it
}

func probedCalls() map[string]call {
	calls := map[string]call{
		"getpid":            {number: unix.SYS_GETPID},
		"plain clone":       {number: unix.SYS_CLONE},
		"plain fchmodat":    {unix.SYS_FCHMODAT, [4]uintptr{2: 0o755}, ""},
		"openat, no create": {unix.SYS_OPENAT, [4]uintptr{2: unix.O_DIRECTORY, 3: 0o4755}, ""},
		"TIOCSTI":           {unix.SYS_IOCTL, [4]uintptr{1: unix.TIOCSTI}, Minimal},
		"TIOCSTI, high bit": {unix.SYS_IOCTL, [4]uintptr{1: 1<<32 | unix.TIOCSTI}, Minimal},
		"vsock":             {unix.SYS_SOCKET, [4]uintptr{unix.AF_VSOCK}, Minimal},
		"keyctl":            {number: unix.SYS_KEYCTL, from: Minimal},
		"setuid fchmodat":   {unix.SYS_FCHMODAT, [4]uintptr{2: 0o4755}, Minimal},
		"setuid openat":     {unix.SYS_OPENAT, [4]uintptr{2: unix.O_CREAT, 3: 0o4755}, Minimal},
		"clone a user ns":   {unix.SYS_CLONE, [4]uintptr{unix.CLONE_NEWUSER}, Strict},
		"unshare a user ns": {unix.SYS_UNSHARE, [4]uintptr{unix.CLONE_NEWUSER}, Strict},
	}
	for name, number := range map[string]uintptr{
		"reboot": unix.SYS_REBOOT, "kexec_load": unix.SYS_KEXEC_LOAD, "mount": unix.SYS_MOUNT, "umount": unix.SYS_UMOUNT2,
		"pivot_root": unix.SYS_PIVOT_ROOT, "chroot": unix.SYS_CHROOT, "init_module": unix.SYS_INIT_MODULE,
		"delete_module": unix.SYS_DELETE_MODULE, "ptrace": unix.SYS_PTRACE, "setns": unix.SYS_SETNS,
		"move_mount": unix.SYS_MOVE_MOUNT, "finit_module": unix.SYS_FINIT_MODULE, "bpf": unix.SYS_BPF,
		"process_vm_readv": unix.SYS_PROCESS_VM_READV,
	} {
		calls[name] = call{number: number, from: Strict}
	}
	return calls
}

// probeSyscalls names each call that a filter refuses, without making any.
//
// Most of them would give EPERM anyway, for want of a capability. So the probe adds
// a filter of its own, which diverts every call with a marked last argument to a
// tracer that is not there. That gives ENOSYS, unless the sandbox's filter, whose
// answer ranks higher, gives EPERM.
func probeSyscalls() {
	const marked = 0x70726f62
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offsetArgs + 8*5},
		{Code: unix.BPF_JMP | unix.BPF_JEQ, Jf: 1, K: marked},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_TRACE},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW},
	}
	applyFilter(filter, 0)
	for name, c := range probedCalls() {
		if _, _, errno := unix.RawSyscall6(c.number, c.args[0], c.args[1], c.args[2], c.args[3], 0, marked); errno == unix.EPERM {
			fmt.Println(name)
		}
	}
}

// applyFilter adds a seccomp filter to this thread, or with the right flag to all of them.
func applyFilter(filter []unix.SockFilter, flags uintptr) {
	runtime.LockOSThread()
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		panic(err)
	}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program))); errno != 0 {
		panic(errno)
	}
}
