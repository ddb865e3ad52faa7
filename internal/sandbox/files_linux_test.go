package sandbox

import (
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestOnlyWritableMountsCanBeWritten(t *testing.T) {
	t.Parallel()
	for _, level := range sandboxedLevels {
		dir := tree(t, map[string]string{"ro/file": "old", "rw/file": "old"})
		got := run(t, Spec{
			Level: level, Programs: probing()[:1],
			Mounts: []Mount{{Source: dir + "/ro", Destination: "/ro"}, {Source: dir + "/rw", Destination: "/rw", Writable: true}},
			Args: sh(`"$@" remount /ro
				for f in /ro/file /ro/new /rw/file /rw/new /usr/new /etc/new /new /tmp/new "$HOME/new"; do
					echo new > "$f" && printf ' %s' "$f"
				done`, probing()...),
		})
		const want = "false /rw/file /rw/new /tmp/new /home/sandbox/new"
		if got.stdout != want || content(dir, "ro/file") != "old" || content(dir, "rw/file") != "new\n" {
			t.Errorf("%s: %v; want stdout %q", level, got, want)
		}
		if info, err := os.Stat(dir + "/rw/new"); err != nil || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
			t.Errorf("%s: a new file is %+v, %v; want it to be the caller's", level, info, err)
		}
	}
}

// showCapabilities prints 0 if the step has no capability of any kind. It passes over the newest ones in the
// bounding set, which conda-forge's bubblewrap does not know of. No program can gain those under NoNewPrivs.
const showCapabilities = `awk '/^Cap/ { print (/Bnd/ ? substr($2, 8) : $2) }' /proc/self/status | tr -d '\n' | tr -s 0; echo`

func TestAStepHasNoPrivileges(t *testing.T) {
	t.Parallel()
	for _, level := range sandboxedLevels {
		got := run(t, Spec{Level: level, Args: sh(showCapabilities + `; id -u; awk '/^NoNewPrivs/ { print $2 }' /proc/self/status
			test -w /proc/sys/kernel/core_pattern && echo sysctl
			test -r /etc/shadow && echo shadow
			cat /proc/1/environ && echo supervisor
			ls /proc/self/fd | wc -l`)})
		if want := "0\n1000\n1\n4\n"; got.stdout != want {
			t.Errorf("%s: %v; want stdout %q", level, got, want)
		}
	}
}

func TestTheHostIsOutOfSight(t *testing.T) {
	dir := tree(t, map[string]string{"private": "x"})
	t.Setenv("HOST_SECRET", "inherited")
	script := sh(`test -e "$1/private" && echo files
		test -e "/proc/$2/task/$2" -a "$2" != $$ && echo processes
		test -e /etc/shells && echo etc
		env | grep HOST_SECRET`,
		dir, strings.TrimPrefix(must(os.Readlink("/proc/self")), "/"))
	for level, want := range map[Level]string{None: "files\nprocesses\netc\n", Minimal: "etc\n", Strict: "etc\n", Paranoid: ""} {
		if got := run(t, Spec{Level: level, Args: script}); got.stdout != want {
			t.Errorf("%s: %v; want stdout %q", level, got, want)
		}
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestReportedNamespacesAreTheOnesThatDiffer(t *testing.T) {
	t.Parallel()
	for _, spec := range []Spec{{Level: None}, {Level: Minimal}, {Level: Standard}, {Level: Strict, Network: Isolated}} {
		spec.Args = sh("readlink /proc/self/ns/*")
		got := run(t, spec)
		for _, name := range []string{"mount", "user", "pid", "ipc", "uts", "cgroup", "net"} {
			file := strings.Replace(name, "mount", "mnt", 1)
			own := !strings.Contains(got.stdout, must(os.Readlink("/proc/self/ns/"+file)))
			if reported := strings.Contains(strings.Join(got.Enforced.Namespaces, " "), name); own != reported {
				t.Errorf("%s: its own %s namespace = %v, but it reports %q", spec.Level, name, own, got.Enforced.Namespaces)
			}
		}
	}
}

func TestWorkingDirectory(t *testing.T) {
	t.Parallel()
	dir := tree(t, map[string]string{"file": "", "sub/inner": ""})
	mounts := []Mount{{Source: dir + "/file", Destination: "/one-file"}, {Source: dir, Destination: "/work"}}
	for want, spec := range map[string]Spec{
		"/workspace\n":        {},
		"/work\nfile\nsub\n":  {Mounts: mounts},
		"/work/sub\ninner\n":  {Mounts: mounts, Dir: "sub"},
		dir + "/sub\ninner\n": {Mounts: mounts, Dir: "/work/sub", Level: None},
		dir + "\nfile\nsub\n": {Mounts: mounts, Dir: ".", Level: None},
	} {
		spec.Args = sh("pwd; ls")
		if got := run(t, spec); got.stdout != want {
			t.Errorf("%v; want stdout %q", got, want)
		}
	}
	wantRefusal(t, newRunner(t, Policy{}), Spec{Args: sh("true"), Dir: "/nowhere"}, "is it mounted?")
	wantRefusal(t, newRunner(t, Policy{}), Spec{Args: sh("true"), Dir: "."}, "no folder is mounted")
	if got := run(t, Spec{Level: None, Dir: ".", Args: sh("pwd")}); got.stdout != must(os.Getwd())+"\n" {
		t.Errorf("with no sandbox and no mount: %v", got)
	}
}

func TestProtectedPathsHoldInsideAWritableMount(t *testing.T) {
	t.Parallel()
	attack := sh(`cat deep/state/key; echo evil > deep/state/config; echo evil > flows/a.yaml
		mv flows moved && mkdir flows && echo evil > flows/a.yaml
		mv deep moved-too && mkdir -p deep/state && echo evil > deep/state/config
		echo fine > flows/other`)
	for _, protect := range []bool{false, true} {
		dir := tree(t, map[string]string{"deep/state/key": "secret", "deep/state/config": "good", "flows/a.yaml": "good"})
		policy, want := Policy{}, "secret evil\n evil\n fine\n"
		if protect {
			policy = Policy{Hidden: []string{dir + "/deep/state"}, ReadOnly: []string{dir + "/flows/a.yaml", dir + "/absent"}}
			want = " good good fine\n"
		}
		seen := runOn(t, newRunner(t, policy), Spec{Args: attack, Mounts: writable(dir)}).stdout
		var got strings.Builder
		got.WriteString(seen)
		for _, name := range []string{"deep/state/config", "flows/a.yaml", "flows/other"} {
			got.WriteString(" " + content(dir, name))
		}
		if got.String() != want || exists(dir, "absent") {
			t.Errorf("protected = %v: got %q, want %q", protect, got.String(), want)
		}
	}
}

func TestBadMountsAreRefused(t *testing.T) {
	t.Parallel()
	dir := tree(t, map[string]string{
		"state/key":         "",
		"project/out":       "-><dir>/private",
		"project/flow":      "->real.yaml",
		"project/real.yaml": "",
		"private/id":        "",
	})
	project := Mount{Source: dir + "/project", Destination: "/work", Writable: true}
	link := Mount{Source: dir + "/project/out", Destination: "/out"}
	key := Mount{Source: dir + "/state/key", Destination: "/key"}
	for want, tt := range map[string]struct {
		policy Policy
		mounts []Mount
	}{
		"does not exist":                    {mounts: []Mount{{Source: dir + "/absent", Destination: "/a"}}},
		"is the sandbox's own":              {mounts: []Mount{{Source: dir, Destination: "/proc/x"}}},
		"another mount has the destination": {mounts: []Mount{project, project}},
		"leads out of a folder":             {mounts: []Mount{project, link}},
		"passes through the symbolic link":  {mounts: []Mount{project, {Source: dir + "/private", Destination: "/work/out/x"}}},
		"no step may see":                   {Policy{Hidden: []string{dir + "/state"}}, []Mount{key}},
		"could replace the symbolic link":   {Policy{ReadOnly: []string{dir + "/project/flow"}}, []Mount{project}},
		"sandbox.mountRoots":                {Policy{MountRoots: []string{dir + "/project"}}, []Mount{link}},
	} {
		wantRefusal(t, newRunner(t, tt.policy), Spec{Args: sh("true"), Mounts: tt.mounts}, want)
	}
}

func TestALinkPlantedByAnEarlierStepIsNotFollowed(t *testing.T) {
	t.Parallel()
	dir := tree(t, map[string]string{"project/file": "", "private/id": "secret"})
	r := newRunner(t, Policy{})
	later := Spec{Args: sh("cat /out/id"), Mounts: []Mount{{Source: dir + "/project/out", Destination: "/out"}}}
	runOn(t, r, Spec{Args: sh("ln -s ../private out"), Mounts: writable(dir + "/project")})
	wantRefusal(t, r, later, "leads out of a folder")
	if control := run(t, later); control.stdout != "secret" {
		t.Errorf("a link of the user's own: %v", control)
	}
}

func TestProgramsAreFoundWhereverTheyAreInstalled(t *testing.T) {
	const venv, modules = ".local/share/pipx/venvs/tool", ".npm-global/lib/node_modules"
	home := tree(t, map[string]string{
		".ssh/id": "secret", ".local/share/other/data": "secret", ".npm-global/etc/npmrc": "secret",

		".local/bin/plain": "#!/bin/sh\necho plain",

		".nvm/versions/v1/bin/runtime":   "#!/bin/sh\n. \"$1\"",
		".npm-global/bin/from-npm":       "->../lib/node_modules/tool/cli",
		modules + "/tool/cli":            "#!/usr/bin/env runtime\ncat <dir>/" + modules + "/sibling/data",
		modules + "/sibling/data":        "from-npm\n",
		".local/bin/from-pipx":           "-><dir>/" + venv + "/bin/tool",
		venv + "/pyvenv.cfg":             "",
		venv + "/bin/python":             "->/bin/sh",
		venv + "/bin/tool":               "#!<dir>/" + venv + "/bin/python\ncat <dir>/" + venv + "/lib/site-packages/data",
		venv + "/lib/site-packages/data": "from-pipx\n",
	})
	t.Setenv("HOME", home)
	t.Setenv("PATH", home+"/.local/bin:"+home+"/.npm-global/bin:"+home+"/.nvm/versions/v1/bin:"+os.Getenv("PATH"))
	names := []string{"plain", "from-npm", "from-pipx"}
	for _, name := range names {
		if got := run(t, Spec{Level: Paranoid, Args: []string{name}}); got.stdout != name+"\n" {
			t.Errorf("%s: %v", name, got)
		}
	}
	project := tree(t, map[string]string{"script": "#!/usr/bin/env runtime\necho mounted"})
	if got := run(t, Spec{Args: []string{"./script"}, Mounts: writable(project)}); got.stdout != "mounted\n" {
		t.Errorf("a mounted script: %v", got)
	}
	search := sh(`grep -rl secret "$1"; echo evil > "$1/.local/bin/plain"`, home)
	if got := run(t, Spec{Programs: names, Args: search}); got.stdout != "" || got.ExitCode == 0 {
		t.Errorf("the rest of the home folder: %v", got)
	}
	if control := run(t, Spec{Level: None, Args: search}); strings.Count(control.stdout, "\n") != 3 || control.ExitCode != 0 {
		t.Errorf("with no sandbox: %v", control)
	}
}

// Root cannot hand a folder to another user where the file system has no idmapped
// mounts, as devpts has none.
func TestRootThatCannotBeDroppedIsReportedAndStillConfined(t *testing.T) {
	t.Parallel()
	dir := tree(t, map[string]string{"file": "old"})
	spec := Spec{
		Mounts:   []Mount{{Source: dir, Destination: "/ro"}, {Source: "/dev/pts", Destination: "/unmappable"}},
		Programs: probing()[:1],
		Args: sh(`"$@" remount /ro; echo new > /ro/file
			test -w /proc/sys/kernel/core_pattern && echo sysctl
			test -r /etc/shadow && echo shadow`, probing()...),
	}
	user := UserCaller
	if os.Geteuid() == 0 {
		user = UserRoot
		wantRefusal(t, newRunner(t, Policy{}), Spec{Level: Paranoid, Mounts: spec.Mounts, Args: spec.Args}, "does not run a step as root")
	}
	got := run(t, spec)
	if got.stdout != "false" || content(dir, "file") != "old" {
		t.Errorf("%v", got)
	}
	if got.Enforced.User != user || (got.Enforced.Weakness != "") != (user == UserRoot) {
		t.Errorf("%v, as %+v", got, got.Enforced)
	}
}
