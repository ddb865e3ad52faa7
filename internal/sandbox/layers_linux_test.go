package sandbox

import (
	"os"
	"testing"
	"time"
)

// layered is a host folder, and a runner that gives it one kind of layer.
type layered struct {
	*testing.T
	runner *Runner
	dir    string // holds the folder "host"
}

// eachKindOfLayer runs a test with the host's bubblewrap, with overlays that are mounted for it, and with copies.
func eachKindOfLayer(t *testing.T, files map[string]string, test func(layered)) {
	t.Parallel()
	for _, kind := range []string{"host", "mounted first", "copy"} {
		t.Run(kind, func(t *testing.T) {
			dir := tree(t, files)
			t.Cleanup(func() { _ = RemoveAll(dir) })
			host := newRunner(t, Policy{})
			r := withOldestFeatures(t, Policy{})
			// The temporary folder may be on a file system that has no overlays at all.
			want := host.CanOverlay(t.Context(), dir)
			switch kind {
			case "host":
				r = host
			case "copy":
				runFirst(t, r, `case "$*" in *--cap-add*) exit 1; esac`) // This is AppArmor's effect.
				want = false
			}
			if got := r.CanOverlay(t.Context(), dir); got != want {
				t.Fatalf("CanOverlay = %v", got)
			}
			test(layered{t, r, dir})
		})
	}
}

// spec returns a step in the layer of the first name, on top of the others. A layer's path has the
// characters that split a mount's options.
func (l layered) spec(script string, names ...string) Spec {
	var layers []string
	for _, name := range names {
		layers = append(layers, l.dir+`/a,b:c\d/`+name)
	}
	mount := Mount{Source: l.dir + "/host", Destination: "/m", Changes: layers[0], Earlier: layers[1:]}
	return Spec{Args: sh(script), Mounts: []Mount{mount}}
}

func (l layered) want(spec Spec, want string) {
	l.Helper()
	if got := runOn(l.T, l.runner, spec); got.stdout != want {
		l.Errorf("%q: %v; want stdout %q", spec.Args[2], got, want)
	}
}

func TestChangesToAMountGoToItsLayer(t *testing.T) {
	eachKindOfLayer(t, map[string]string{"host/sub/file": "old", "host/gone": "old"}, func(l layered) {
		if err := os.Chtimes(l.dir+"/host/gone", time.Time{}, time.Unix(1234, 0)); err != nil {
			l.Fatal(err)
		}
		for _, level := range sandboxedLevels {
			first := l.spec(`cat sub/file; stat -c %Y gone; echo new > sub/file; rm gone`, string(level))
			first.Level = level
			l.want(first, "old1234\n")
			l.want(l.spec(`cat sub/file; ls`, string(level)), "new\nsub\n")
		}
		if got := content(l.dir, "host/sub/file") + content(l.dir, "host/gone"); got != "oldold" {
			l.Errorf("the host has %q", got)
		}
	})
}

func TestALayerGivesAStepNoPrivileges(t *testing.T) {
	eachKindOfLayer(t, map[string]string{"host/file": ""}, func(l layered) {
		const script = showCapabilities + "; id -u; ls /proc/self/fd | wc -l; test -r /etc/shadow && echo shadow"
		l.want(l.spec(script, "layer"), "0\n1000\n4\n")
	})
}

func TestALayerStartsFromEarlierOnesAndLeavesThemAlone(t *testing.T) {
	eachKindOfLayer(t, map[string]string{"host/file": "host\n", "host/gone": "", "host/sub/old": ""}, func(l layered) {
		const show = "cat file; echo * sub/*"
		l.want(l.spec("echo 1 >> file; rm -r gone sub; mkdir sub; : > sub/new", "first"), "")
		l.want(l.spec("echo 2 >> file", "second", "unused", "first"), "")
		l.want(l.spec(show+"; rm file", "third", "first", "second"), "host\n1\n2\nfile sub sub/new\n")
		l.want(l.spec(show, "beside", "first"), "host\n1\nfile sub sub/new\n")
	})
}

func TestWhatIsHiddenStaysHiddenInALayer(t *testing.T) {
	eachKindOfLayer(t, map[string]string{"host/sub/key": "secret"}, func(l layered) {
		for _, script := range []string{"cat sub/key; mv sub moved", "cat */key"} {
			spec := l.spec(script, "layer")
			spec.Hidden = []string{l.dir + "/host/sub/key"}
			l.want(spec, "")
		}
		l.want(l.spec("cat */key", "control"), "secret")
	})
}

func TestALinkInALayerIsNoMountPoint(t *testing.T) {
	eachKindOfLayer(t, map[string]string{"host/file": "", "inner/file": ""}, func(l layered) {
		l.want(l.spec("ln -s /oldroot"+l.dir+" sub", "first"), "")
		for _, spec := range []Spec{l.spec("true", "first"), l.spec("true", "second", "first")} {
			spec.Mounts = append(spec.Mounts, Mount{Source: l.dir + "/inner", Destination: "/m/sub/planted"})
			wantRefusal(l.T, l.runner, spec, "passes through the symbolic link")
		}
	})
}
