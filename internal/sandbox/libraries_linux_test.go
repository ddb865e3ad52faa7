package sandbox

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// onHost runs a script in a folder, with no sandbox.
func onHost(t *testing.T, dir, script string) {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
}

func TestProgramsBringTheirLibraries(t *testing.T) {
	dir := tree(t, map[string]string{
		"inner.c": `const char *inner(void) { return "loaded"; }`,
		"outer.c": `const char *inner(void); const char *outer(void) { return inner(); }`,
		"main.c":  `int puts(const char *); const char *outer(void); int main(void) { puts(outer()); }`,

		"opt/base/current": "->1.0", "opt/base/1.0/etc/login": "secret", "opt/flat/.env": "secret",
		"brew/opt/outer": "->../Cellar/outer/1", "brew/var/database": "secret", "brew/etc/npmrc": "secret",
		"home/.local/lib/notes": "secret",
	})
	onHost(t, dir, `
		mkdir -p home/bin opt/base/1.0/lib opt/tool/bin opt/flat nix/store/a/lib nix/store/b/lib brew/Cellar/outer/1/lib
		gcc -fPIC -c inner.c outer.c main.c
		gcc -shared inner.o -Wl,-soname,libinner.so.1 -o libinner.so
		gcc -shared outer.o -L. -linner -o libouter.so
		link() { out=$1; shift; gcc main.o -L. -louter -Wl,-rpath-link,opt/base/1.0/lib,--disable-new-dtags "$@" -o "$out"; }
		for lib in opt/base/1.0/lib opt/flat nix/store/a/lib brew/Cellar/outer/1/lib home/.local/lib; do
			cp libouter.so $lib; cp libinner.so $lib/libinner.so.1.2; ln -s libinner.so.1.2 $lib/libinner.so.1
		done
		link opt/tool/bin/from-opt -Wl,-rpath,"$PWD/opt/base/current/lib"
		link opt/flat/beside -Wl,-rpath,'$ORIGIN'
		link home/bin/from-brew -Wl,-rpath,"$PWD/brew/opt/outer/lib"
		link home/bin/by-variable
		cp "$(ldd /bin/sh | awk '/^\t\// { print $1 }')" nix/store/b/lib/ld.so
		link home/bin/from-nix -Wl,-rpath,"$PWD/nix/store/a/lib" -Wl,--dynamic-linker,"$PWD/nix/store/b/lib/ld.so"`)
	t.Setenv("HOME", dir+"/home")
	t.Setenv("PATH", dir+"/home/bin:"+dir+"/opt/tool/bin:"+dir+"/opt/flat:"+os.Getenv("PATH"))
	t.Setenv("LD_LIBRARY_PATH", dir+"/unused:"+dir+"/home/.local/lib")
	for _, name := range []string{"from-opt", "beside", "from-brew", "from-nix", "by-variable"} {
		got := run(t, Spec{Level: Paranoid, Programs: []string{name}, Args: sh(name+`; grep -rlx secret "$1"`, dir)})
		if got.stdout != "loaded\n" {
			t.Errorf("%s: %v", name, got)
		}
	}

	// A program that a step could have written brings nothing with it.
	r := newRunner(t, Policy{})
	r.NoteWritten(dir + "/home/bin")
	if got := runOn(t, r, Spec{Args: []string{"from-brew"}}); !strings.Contains(got.stderr, "libouter.so") {
		t.Errorf("after a step has had its folder: %v", got)
	}
}

func TestProgramsBringTheirDataAndTheirNeighbours(t *testing.T) {
	dir := tree(t, map[string]string{
		"opt/tool/bin/from-opt": "#!/bin/sh\ncat <dir>/opt/tool/share/data <dir>/opt/tool/conf/*",
		"opt/tool/share/data":   "data\n",
		"opt/tool/conf/login":   "secret",

		"home/.sdkman/maven/current":           "->3",
		"home/.sdkman/maven/3/bin/maven":       "#!/bin/sh\ncd <dir>/home/.sdkman/maven/current && cat boot/* conf/*.xml",
		"home/.sdkman/maven/3/boot/launcher":   "data\n",
		"home/.sdkman/maven/3/conf/logins.xml": "secret",

		"home/.nix-profile":             "-><dir>/nix/store/profile",
		"nix/store/profile/bin/named":   "-><dir>/nix/store/named/bin/named",
		"nix/store/profile/bin/unnamed": "-><dir>/nix/store/unnamed/bin/unnamed",
		"nix/store/named/bin/named":     "#!/bin/sh\nunnamed",
		"nix/store/unnamed/bin/unnamed": "#!/bin/sh\necho data",
	})
	t.Setenv("HOME", dir+"/home")
	t.Setenv("PATH", dir+"/home/.nix-profile/bin:"+dir+"/opt/tool/bin:"+dir+"/home/.sdkman/maven/current/bin:"+os.Getenv("PATH"))
	for _, name := range []string{"from-opt", "named", "maven"} {
		if got := run(t, Spec{Args: []string{name}}); got.stdout != "data\n" {
			t.Errorf("%s: %v", name, got)
		}
	}
}

func TestTheLoadersFoldersAreRead(t *testing.T) {
	t.Parallel()
	dir := tree(t, map[string]string{
		"ld.so.conf":          "include /etc/ld.so.conf.d/*.conf\n/opt/last/lib\n",
		"ld.so.conf.d/a.conf": "# /opt/unused\n/usr/lib/x86_64-linux-gnu\n /opt/cuda/lib64 # for the GPU\r\n/usr/local/lib",
	})
	want := []string{"/opt/cuda/lib64", "/usr/local/lib", "/opt/last/lib"}
	if got := readLoaderFolders(dir + "/ld.so.conf"); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
