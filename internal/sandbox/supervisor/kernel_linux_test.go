package supervisor

import (
	"go/build"
	"slices"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

func TestTheKernelsNumbersAreRight(t *testing.T) {
	for i, pair := range [][2]uintptr{
		{sysCloseRange, unix.SYS_CLOSE_RANGE},
		{sysLandlockCreateRuleset, unix.SYS_LANDLOCK_CREATE_RULESET},
		{sysLandlockAddRule, unix.SYS_LANDLOCK_ADD_RULE},
		{sysLandlockRestrictSelf, unix.SYS_LANDLOCK_RESTRICT_SELF},
		{closeRangeCloexec, unix.CLOSE_RANGE_CLOEXEC},
		{openPath, unix.O_PATH},
		{prSetChildSubreaper, unix.PR_SET_CHILD_SUBREAPER},
		{prCapAmbient, unix.PR_CAP_AMBIENT},
		{prCapAmbientClear, unix.PR_CAP_AMBIENT_CLEAR_ALL},
		{rlimitNproc, unix.RLIMIT_NPROC},
		{tmpfsMagic, unix.TMPFS_MAGIC},
		{exists, unix.F_OK},
		{mayRun, unix.X_OK},
		{landlockVersion, unix.LANDLOCK_CREATE_RULESET_VERSION},
		{landlockRulePathBeneath, unix.LANDLOCK_RULE_PATH_BENEATH},
		{landlockRefer, unix.LANDLOCK_ACCESS_FS_REFER},
		{landlockResolveUnix, unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX},
		{landlockAbstractSockets, unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET},
		{unsafe.Offsetof(landlockRuleset{}.scoped), unsafe.Offsetof(unix.LandlockRulesetAttr{}.Scoped)},
		{unsafe.Offsetof(landlockPathBeneath{}.parent), unsafe.Offsetof(unix.LandlockPathBeneathAttr{}.Parent_fd)},
	} {
		if pair[0] != pair[1] {
			t.Errorf("row %d: got %#x, want %#x", i+1, pair[0], pair[1])
		}
	}
}

func TestOnlyEarlyPackagesAreImported(t *testing.T) {
	early := []string{"bytes", "errors", "io", "math", "os", "strconv", "sync/atomic", "syscall", "time", "unsafe"}
	pkg, err := build.ImportDir(".", 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range pkg.Imports {
		if !slices.Contains(early, path) {
			t.Errorf("%s may delay every step; see with GODEBUG=inittrace=1 what it lets start before the supervisor", path)
		}
	}
}
