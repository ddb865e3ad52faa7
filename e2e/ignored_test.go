package e2e

import (
	"strings"
	"testing"
)

// verifyChange commits what a script does, and returns the verdict on that commit.
func (r repo) verifyChange(code int, script, check string, flags ...string) (result object) {
	r.t.Helper()
	r.sh("git checkout -q -B change main; " + script + "; git add -A; git commit -qm Change; git checkout -q main")
	r.Nightherd(append([]string{"verify", "change", "--json", "--verify", check}, flags...)...).WantCode(code).Decode(&result)
	return result
}

func TestACheckHasWhatTheUsersShellHasAndNoSecret(t *testing.T) {
	r := newRepo(t)
	r.Write(".gitignore", "_version.py\n*_gen.go\n.env\n.venv/\n")
	r.Write("Makefile", "lint:\n\t@mylint && $$(echo my)tool\n")
	r.sh("mkdir real; touch real/kept; ln -s real linked; ln -s ../shared shared")
	r.commit()
	r.sh(`git tag -a -m Release v1.2.3; echo 'V = 1' > _version.py; echo 'KEY=plum-7-orchard' | tee .env real/.env > keys_gen.go
		cd ~; mkdir -p bin go/bin shared envs/a/bin; ln -s . alias; touch shared/file; echo 'home = /usr/bin' > envs/a/pyvenv.cfg
		ln -s ~/envs/a project/.venv; cp /bin/true go/bin/mytool
		echo '#!/bin/sh' | tee bin/mylint bin/deploy > envs/a/bin/a; chmod +x bin/*`)
	r.Env = append(r.Env, "PATH="+r.Home+"/bin:"+r.Home+"/go/bin:"+r.sh("echo $PATH"))
	has := strings.Join([]string{
		"git describe | grep -q ^v1.2.3", "echo 'V = 2' >> _version.py", "make lint", "test -s linked/.env -a -e shared/file",
		"test -e " + r.Home + "/alias/project/value -a -e " + r.Home + "/envs/a/bin/a",
		"test ! -e keys_gen.go -a ! -e " + r.Home + "/bin/deploy",
	}, " && ")
	r.fake(has + ` && case $prompt in *"must not change: real/kept"*) : > linked/kept;; *) echo 1 > linked/kept;; esac && ` + solve)
	result := r.fix(0, "-C", r.Home+"/alias/project", "--include", "linked/.env", "--include", "shared", "--protect", "linked/kept",
		"--verify", has+` && test "$CI" = 1 && `+runTest)
	wantFields(t, result, object{"attempts": 2, "change.files[1]": nil})
	r.want("cat _version.py", "V = 1")
}

func TestNoChangePassesOnTheUsersStaleFiles(t *testing.T) {
	r := newRepo(t)
	r.Write(".gitignore", "dist\nanswer\nvalue_pb2.py\n.venv\n")
	r.Write("Makefile", "test: dist/value\n\tgrep 42 dist/value\ndist/value: value\n\tmkdir -p dist; cp value dist\n")
	r.sh("echo 42 > value; mkdir -p src/calc; echo 42 | tee value.proto > src/calc/add.py")
	r.commit()
	r.sh(`mkdir -p dist .venv/lib/python3/site-packages/calc; echo 'home = /usr/bin' > .venv/pyvenv.cfg
		echo 42 | tee dist/value answer value_pb2.py > .venv/lib/python3/site-packages/calc/add.py
		touch -d tomorrow dist/value answer`)

	rebuilt := r.verifyChange(1, "echo 1 > value", "make test", "--include", "dist")
	wantFields(t, rebuilt, object{"before.passed": true, "after.passed": false})
	for _, tt := range []struct{ source, stale string }{
		{"value", "answer"},
		{"value.proto", "value_pb2.py"},
		{"src/calc/add.py", ".venv/lib/python3/site-packages/calc/add.py"},
	} {
		var flags []string
		if tt.stale == "answer" {
			flags = []string{"--include", "answer"}
		}
		result := r.verifyChange(1, "echo 1 > "+tt.source, "grep 42 "+tt.stale, flags...)
		wantText(t, result["reason"], "the ignored "+tt.stale, "never opened the changed "+tt.source)
	}
	// The active environment may lie anywhere.
	r.sh("mv .venv ~/env; mkdir ~/env/bin; ln -s /usr/bin/python3 ~/env/bin")
	r.Env = append(r.Env, "VIRTUAL_ENV="+r.Home+"/env", "PATH="+r.Home+"/env/bin:"+r.sh("echo $PATH"))
	outside := r.verifyChange(1, "echo 1 > src/calc/add.py", "grep 42 $VIRTUAL_ENV/lib/python3/site-packages/calc/add.py")
	wantText(t, outside["reason"], r.Home+"/env/lib", "never opened the changed src/calc/add.py")
	// The control: a check that makes the file anew is believed.
	r.verifyChange(0, "echo 420 > value.proto", "cp value.proto value_pb2.py && grep 42 value_pb2.py")
}
