package sandbox

import (
	"os"
	"strings"
	"testing"
)

func TestAStepIsStoppedAtItsQuota(t *testing.T) {
	t.Parallel()
	dir := tree(t, map[string]string{"workspace/file": "", "host/file": "", "tmp/file": "", "users/file": ""})
	t.Cleanup(func() { _ = RemoveAll(dir) })
	r := newRunner(t, Policy{Quota: 1 << 20})
	const fill = `while head -c 300000 /dev/zero >> "$1/filler"; do sleep 0.05; done`
	workspace := Mount{Source: dir + "/workspace", Destination: "/m", Writable: true, Own: true}
	for name, spec := range map[string]Spec{
		"its workspace": {Args: sh(fill, "/m"), Mounts: []Mount{workspace}},
		"a layer":       {Args: sh(fill, "/m"), Mounts: []Mount{{Source: dir + "/host", Destination: "/m", Changes: dir + "/layer"}}},
		"its /tmp":      {Args: sh(fill, "/tmp"), Tmp: dir + "/tmp"},
	} {
		if got := runOn(t, r, spec); got.Limit != LimitQuota || got.Signal != 9 || got.Stopped {
			t.Errorf("%s: %v", name, got)
		}
	}
	control := runOn(t, r, Spec{Args: sh("head -c 3000000 /dev/zero > filler"), Mounts: writable(dir + "/users")})
	if control.ExitCode != 0 {
		t.Errorf("a folder of the user's has no quota: %v", control)
	}
}

func TestFoldersAreMeasuredOnlyWhenTheirDiskHasFilled(t *testing.T) {
	t.Parallel()
	const limit = 1 << 20
	dir := tree(t, map[string]string{"half": strings.Repeat("x", limit/2)})
	q := newQuota(limit, Spec{Tmp: dir})
	room := q.roomAtStart
	want := func(when string, filled int64, want bool) {
		t.Helper()
		room -= filled
		if got := q.exceeded(t.Context(), room); got != want {
			t.Errorf("%s: got %v, with %d bytes left", when, got, q.left)
		}
	}
	onHost(t, dir, "ln half again; ln half once-more; truncate -s 1G sparse")
	want("with hard links and a sparse file, while others fill the disk", 10*limit, false)
	onHost(t, dir, "touch $(seq 200)")
	want("before the disk shows it", limit/4, false)
	want("when others have made room", -10*limit, false)
	want("with many empty files", limit/2, true)

	if os.Geteuid() == 0 { // Root can read every folder.
		return
	}
	onHost(t, dir, "rm *; mkdir -m 0 hidden")
	want("with a folder that cannot be read", 2*limit, true)
	onHost(t, dir, "rmdir hidden")
	want("without it", 2*limit, false)
}
