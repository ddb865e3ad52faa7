package supervisor

import (
	"testing"
	"time"
)

func TestOnlyAQuietStepInACgroupIsPolledSeldom(t *testing.T) {
	for quiet, want := range map[time.Duration]time.Duration{0: shortestPoll, time.Second: time.Second / 4, time.Hour: longestPoll} {
		if got := (&Plan{InCgroup: true}).pollAfter(quiet); got != want {
			t.Errorf("after %v in a cgroup: got %v, want %v", quiet, got, want)
		}
		if got := (&Plan{}).pollAfter(quiet); got != shortestPoll {
			t.Errorf("after %v in no cgroup: got %v", quiet, got)
		}
	}
}
