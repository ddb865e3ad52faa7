package cgroup

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestLocateFindsOnlyOurOwnCgroup(t *testing.T) {
	for name, tt := range map[string]struct {
		membership, mountinfo string
		want                  map[string]string
	}{
		"v2": {
			"0::/user.slice/a:b.scope\n",
			"30 24 0:26 / /sys/fs/cgroup rw shared:9 - cgroup2 cgroup2 rw,nsdelegate\n",
			map[string]string{"": "/sys/fs/cgroup/user.slice/a:b.scope"},
		},
		"v1 in a container": {
			"4:cpu,cpuacct:/box/1\n3:memory:/box/1/job\n2:pids:/elsewhere\n",
			"1 0 0:1 /box/1 /c/cpu rw - cgroup cgroup rw,cpu,cpuacct\n" +
				"2 0 0:2 /box/1 /c/memory rw - cgroup cgroup rw,memory\n" +
				"3 0 0:3 /box/1 /c/pids rw - cgroup cgroup rw,pids\n",
			map[string]string{"cpu": "/c/cpu", "cpuacct": "/c/cpu", "memory": "/c/memory/job"},
		},
	} {
		if diff := cmp.Diff(tt.want, locate(tt.membership, tt.mountinfo)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}
