package sandbox

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

// These tests apply the seccomp profile for containers as a container's runtime would.

// containerProfile is the part of that format which the profile uses.
type containerProfile struct {
	DefaultAction   string
	DefaultErrnoRet uint32
	Syscalls        []containerRule
}

type containerRule struct {
	Comment, Action string
	Names           []string
	Args            []struct {
		Index           uint32
		Op              string
		Value, ValueTwo uint32
	}
}

func readContainerProfile(t *testing.T) containerProfile {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(content(testenv.Root(), "packaging/container/seccomp.json")))
	decoder.DisallowUnknownFields()
	var profile containerProfile
	if err := decoder.Decode(&profile); err != nil || profile.DefaultAction != "SCMP_ACT_ERRNO" {
		t.Fatalf("%v; the default is %q", err, profile.DefaultAction)
	}
	return profile
}

// callNumbers returns the numbers of this machine's system calls, by name.
func callNumbers(t *testing.T) map[string]uint32 {
	t.Helper()
	macros, err := exec.Command("gcc", "-dM", "-E", "-include", "sys/syscall.h", "-x", "c", "/dev/null").Output()
	if err != nil {
		t.Fatal(err)
	}
	numbers := map[string]uint32{}
	for _, macro := range regexp.MustCompile(`#define __NR(?:3264)?_(\w+) (\d+)`).FindAllStringSubmatch(string(macros), -1) {
		numbers[macro[1]] = uint32(must(strconv.Atoi(macro[2])))
	}
	numbers["newfstatat"], numbers["fadvise64"] = unix.SYS_NEWFSTATAT, unix.SYS_FADVISE64 // arm64 spells them differently
	return numbers
}

// compile returns the profile as a filter. Like a runtime, it passes over the names that this machine lacks.
func (p containerProfile) compile(t *testing.T, numbers map[string]uint32) []unix.SockFilter {
	t.Helper()
	const load, ifEqual = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ
	var filter []unix.SockFilter
	for _, rule := range p.Syscalls {
		if rule.Action != "SCMP_ACT_ALLOW" || len(rule.Args) > 1 {
			t.Fatalf("this test cannot apply %+v", rule)
		}
		var tests []unix.SockFilter
		for _, arg := range rule.Args {
			maskAndValue := map[string][2]uint32{"SCMP_CMP_EQ": {^uint32(0), arg.Value}, "SCMP_CMP_MASKED_EQ": {arg.Value, arg.ValueTwo}}
			tests = []unix.SockFilter{
				{Code: load, K: offsetArgs + 8*arg.Index},
				{Code: unix.BPF_ALU | unix.BPF_AND, K: maskAndValue[arg.Op][0]},
				{Code: ifEqual, K: maskAndValue[arg.Op][1], Jf: 1},
			}
		}
		for _, name := range rule.Names {
			if number, known := numbers[name]; known {
				isCall := []unix.SockFilter{{Code: load, K: offsetCall}, {Code: ifEqual, K: number, Jf: uint8(len(tests) + 1)}}
				filter = slices.Concat(filter, isCall, tests, []unix.SockFilter{{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW}})
			}
		}
	}
	return append(filter, unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | p.DefaultErrnoRet})
}

// underFilter returns what [probeContainer] prints under a filter.
func underFilter(t *testing.T, filter []unix.SockFilter) string {
	t.Helper()
	dir := tree(t, map[string]string{"host/file": "old\n"})
	t.Cleanup(func() { _ = RemoveAll(dir) })
	args := probing("container", dir, testenv.JSON(filter))
	output, err := exec.Command(args[0], args[1:]...).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return string(output)
}

// probeContainer puts this process under a filter, and runs a step that takes every path of the sandbox.
func probeContainer(dir, encodedFilter string) {
	var filter []unix.SockFilter
	if err := json.Unmarshal([]byte(encodedFilter), &filter); err != nil {
		panic(err)
	}
	applyFilter(filter, unix.SECCOMP_FILTER_FLAG_TSYNC)
	r := NewRunner(Policy{})
	defer r.Close()
	level := Paranoid
	if os.Geteuid() == 0 { // Root cannot be dropped in a container, and that level demands it.
		level = Strict
	}
	_, err := r.Run(context.Background(), Spec{
		Args: sh("echo new >> file; cat file"), Level: level, Network: Loopback, Ports: []int{8080}, Stdout: os.Stdout,
		Mounts: []Mount{{Source: dir + "/host", Destination: "/m", Changes: dir + "/layer"}},
	})
	if err != nil {
		fmt.Println(err)
	}
}

func TestTheContainerProfileAllowsWhatBubblewrapNeedsAndNoMore(t *testing.T) {
	t.Parallel()
	profile, numbers := readContainerProfile(t), callNumbers(t)
	if got := underFilter(t, profile.compile(t, numbers)); got != "old\nnew\n" {
		t.Fatalf("under the whole profile: %s", got)
	}
	var needed []string
	for i, rule := range profile.Syscalls {
		if !strings.HasPrefix(rule.Comment, "For bubblewrap") {
			continue
		}
		narrower := profile
		narrower.Syscalls = slices.Delete(slices.Clone(profile.Syscalls), i, i+1)
		got := underFilter(t, narrower.compile(t, numbers))
		if strings.Contains(got, "bwrap:") {
			needed = append(needed, rule.Names...)
		}
		if rule.Names[0] == "clone" && !strings.Contains(got, "seccomp.json") {
			t.Errorf("as in a default container, the error names no remedy: %s", got)
		}
	}
	want := []string{"clone", "unshare", "mount", "pivot_root", "umount2"}
	if os.Geteuid() != 0 {
		want = append(want, "sethostname")
	}
	if !slices.Equal(needed, want) {
		t.Errorf("the sandbox fails without each of %q, want %q", needed, want)
	}
}

func TestTheContainerProfileAllowsFewOfTheCallsThatTheFullFilterRefuses(t *testing.T) {
	t.Parallel()
	numbers := callNumbers(t)
	var allowed []string
	for _, entry := range readContainerProfile(t).Syscalls {
		for _, name := range entry.Names {
			number, known := numbers[name]
			isDangerous := known && slices.ContainsFunc(fullRules(), func(r rule) bool { return r.call == number })
			if isDangerous && len(entry.Args) == 0 {
				allowed = append(allowed, name)
			}
		}
	}
	if want := []string{"ptrace", "process_vm_readv", "mount", "pivot_root"}; !slices.Equal(allowed, want) {
		t.Errorf("it always allows %q, want only %q", allowed, want)
	}
}
