package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// `make test-bubblewrap` runs all of this package's tests with real older versions. The tests here
// take the same paths with whichever version the host has.

// withOldestFeatures returns a runner that uses no option that bubblewrap 0.6.1 lacks.
func withOldestFeatures(t *testing.T, policy Policy) *Runner {
	r := newRunner(t, policy)
	if err := r.host.inspect(); err != nil {
		t.Fatal(err)
	}
	r.host.features = features{}
	return r
}

// runFirst puts a script in front of the runner's bubblewrap.
func runFirst(t *testing.T, r *Runner, script string) {
	dir := tree(t, map[string]string{"bwrap": fmt.Sprintf("#!/bin/sh\n%s\nexec '%s' \"$@\"", script, r.host.bwrap)})
	r.host.bwrap = dir + "/bwrap"
}

func TestFeaturesAreThoseThatBubblewrapAccepts(t *testing.T) {
	t.Parallel()
	bwrap := must(exec.LookPath("bwrap"))
	accepts := func(option string) bool {
		complaint, _ := exec.Command(bwrap, option).CombinedOutput()
		return !strings.Contains(string(complaint), "Unknown option")
	}
	want := features{accepts("--size"), accepts("--disable-userns"), accepts("--bind-fd"), accepts("--overlay")}
	launcher := tree(t, map[string]string{"bwrap": "#!/bin/sh\nexec '" + bwrap + "' \"$@\""}) + "/bwrap"
	for _, path := range []string{bwrap, launcher} {
		if got := findFeatures(path); got != want {
			t.Errorf("%s: got %+v, want %+v", path, got, want)
		}
	}
	if got := featuresIn([]byte("usage:\n    --size BYTES\n    --overlay-src SRC  Read by --overlay \n")); got != (features{size: true}) {
		t.Errorf("an option that is only mentioned: got %+v", got)
	}
}

func TestTheFilterAloneRefusesUserNamespaces(t *testing.T) {
	t.Parallel()
	r := withOldestFeatures(t, Policy{})
	spec := Spec{Level: Strict, Args: probing("userns")}
	if got := runOn(t, r, spec); got.stdout != "false" {
		t.Errorf("at the strict level: %v", got)
	}
	spec.Level = Standard
	if control := runOn(t, r, spec); control.stdout != "true" {
		t.Errorf("at the standard level: %v", control)
	}
}

func TestFoldersInMemoryAreBoundedWithOrWithoutASize(t *testing.T) {
	t.Parallel()
	spec := Spec{Args: sh("head -c 200000000 /dev/zero > /tmp/fill && sleep 600"), Limits: Limits{Memory: 64 << 20}}
	for _, r := range []*Runner{newRunner(t, Policy{}), withOldestFeatures(t, Policy{})} {
		got := runOn(t, r, spec)
		filledUp := got.Enforced.ScratchSize == 32<<20 && strings.Contains(got.stderr, "No space left")
		killed := got.Enforced.ScratchSize == 0 && got.Limit == LimitMemory
		if r.host.features.size && !filledUp || !r.host.features.size && !killed {
			t.Errorf("with %+v: %v, and a size of %d", r.host.features, got, got.Enforced.ScratchSize)
		}
	}
}

func TestASourceThatIsSwappedAtTheLastMomentIsNotShown(t *testing.T) {
	t.Parallel()
	dir := tree(t, map[string]string{"project/id": "harmless", "private/id": "secret"})
	spec := Spec{Args: sh("cat /work/id"), Mounts: writable(dir + "/project")}
	r := withOldestFeatures(t, Policy{})
	if control := runOn(t, r, spec); control.stdout != "harmless" {
		t.Errorf("with no swap: %v", control)
	}
	runFirst(t, r, "cd "+dir+" && mv project moved && ln -s private project")
	if os.Geteuid() != 0 {
		wantRefusal(t, r, spec, "/work changed while the sandbox was being built")
		return
	}
	// Root mounts the opened source itself, and gives bubblewrap no path that a step could reach.
	if got := runOn(t, r, spec); got.stdout != "harmless" {
		t.Errorf("as root: %v", got)
	}
}
