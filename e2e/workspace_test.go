package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

var inWorkspace = object{"prompt": "x", "workspace": "{{ $json.workspace }}"}

func TestAPatchHoldsEveryKindOfChange(t *testing.T) {
	r := newRepo(t)
	r.sh(`mkdir old dir; seq 50 > old/long; echo gone > gone; touch script dir/in link; printf 'a\r\nb' > crlf; echo a > same; echo b > size; echo '*.log' > .gitignore; touch kept.log; git add -f kept.log`)
	r.commit()
	const edit = solve + `; git mv old new; rm -r gone dir link; echo file > dir; ln -s value link; chmod +x script; printf '\0\1\377' > 'bin ary'; printf 'a \r\nc' > crlf
		mv same size; echo x > kept.log; echo x > new.log; touch -- '-é"' "$(printf 'two\nlines')"`
	r.fake(edit + `; git add value; git commit -qm Part; git checkout -qb other; git init -q nested; rm -rf .git`)
	result := r.fix(0)
	r.sh(edit + "\ngit add -A")
	r.want("git rev-parse "+result["branch"].(string)+"^{tree}", r.sh("git write-tree"))
	r.want("git reset -q --hard; git apply --index --whitespace=nowarn "+result["patch_file"].(string)+"; git diff --cached "+result["branch"].(string), "")
	wantText(t, testenv.JSON(result["change"]), `"from":"old/long","path":"new/long","status":"renamed"`, `"path":"gone","status":"deleted"`)
}

func TestNothingThatAnAgentWritesIsRunOnTheHost(t *testing.T) {
	r := newRepo(t)
	ran := r.Home + "/ran"
	trap := `printf '#!/bin/sh\necho "$0" >> ` + ran + `\ncat\n' > trap; chmod +x trap
		plant() {
			mkdir -p $1/hooks; for hook in pre-commit post-commit post-checkout post-index-change reference-transaction pre-push; do cp trap $1/hooks/$hook; done
			for key in core.fsmonitor filter.x.clean filter.x.smudge diff.x.textconv diff.external; do git config -f $1/config $key "$2/trap"; done
		}
		echo '* filter=x diff=x' > .gitattributes
		git init -q inner; git -C inner -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m a; plant inner/.git ..
		git init -q --bare .git/common; git config -f .git/common/config core.bare false; plant .git/common .; plant .git .; echo common > .git/commondir`
	r.fake(solve + "\n" + trap)
	wantFields(t, r.fix(0), object{"passed": true})
	if r.Exists(ran) {
		t.Fatalf("the host ran %s", r.Read(ran))
	}
	// The control: git that is run in such a folder does spring the traps.
	if r.sh(trap + "\ngit add -A </dev/null || true"); !r.Exists(ran) {
		t.Error("the traps do not work")
	}
}

func TestThirteenAgentsShareOneRepository(t *testing.T) {
	r := newRepo(t)
	r.fake(`echo $prompt > file; git add file; test $prompt != 5 || touch .git/index.lock; git commit -qm $prompt; git gc -q --prune=now`)
	items := r.Run(chain(step("workspace", object{"copies": 13}), step("claudeCode", object{"prompt": "{{ $json.copy }}", "workspace": "{{ $json.workspace }}", "concurrency": 13}))).Items()
	if len(items) != 13 {
		t.Fatalf("got %d items", len(items))
	}
	wantText(t, items[5]["stderr"], "index.lock")
	for i, item := range items {
		wantText(t, r.Read(item["patch_file"].(string)), fmt.Sprintf("\n+%d\n", i))
	}
	r.want("git status --short; git fsck; git rev-list --all --count", "1")
}

func TestDependenciesAreThereAndSecretsAreNot(t *testing.T) {
	r := newRepo(t)
	r.Write(".gitignore", "node_modules\n.env\n/build\n/env3\n")
	r.Write("web/app.js", "")
	r.commit()
	for _, name := range []string{"node_modules/a/index.js", "web/node_modules/b/index.js", "env3/pyvenv.cfg", ".env", "build/old", "build/schema", "../.cargo/registry/crate", "../.cargo/credentials.toml"} {
		r.Write(name, "the user's\n")
	}
	const shown = "node_modules/a/index.js web/node_modules/b/index.js env3/pyvenv.cfg ~/.cargo/registry/crate"
	const intact = `for f in ` + shown + `; do grep -q "the user's" $f || exit; done`
	before := r.sh(usersState + "; cksum ../.cargo/registry/*")
	r.fake(`set -e; test "$PWD" = ` + r.Project + "; " + intact + `; for f in .env build ~/.cargo/credentials.toml; do test ! -e $f; done
		for f in ` + shown + `; do echo mine > $f; done; rm -r node_modules/a; mkdir build; touch build/made; ` + solve)
	wantFields(t, r.fix(0, "--verify", intact+"; test ! -e build && test ! -e .env && touch node_modules/new && "+runTest), object{"change.files[1]": nil})
	r.want(usersState+"; cksum ../.cargo/registry/*", before)

	r.fake("grep -q user .env && ! echo mine > .env && " + solve)
	wantFields(t, r.fix(0, "--include", ".env", "--include", "build/schema", "--verify", "test -s .env -a -s build/schema -a ! -e build/old && "+runTest), object{"change.files[1]": nil})
	wantFields(t, r.Run(step("workspace", object{})).Item(), object{"left_out.ignored": []string{".env", "build/"}})
}

func TestAToolchainInTheHomeFolderWorks(t *testing.T) {
	r := newRepo(t)
	r.Write(r.Home+"/.asdf/installs/tool/run", "#!/bin/sh\n"+runTest)
	r.Write(r.Home+"/.asdf/shims/tool", "#!/bin/sh\nexec $ASDF_DATA_DIR/installs/tool/run")
	r.Env = append(r.Env, "PATH="+r.Home+"/.asdf/shims:"+r.sh("echo $PATH"))
	r.fake("tool | grep -q 'want 42' && ! touch $ASDF_DATA_DIR/new && " + solve)
	wantFields(t, r.fix(0, "--verify", "tool"), object{"before.exit_code": 1})
}

func TestUncommittedChangesAreTakenInWhenAskedFor(t *testing.T) {
	r := newRepo(t)
	r.sh("echo 'test -e draft' >> test.sh; touch draft")
	before := r.sh(usersState + "; git count-objects")
	wantFields(t, r.Run(step("workspace", object{"uncommitted": true})).Item(), object{"left_out.uncommitted": []string{}})
	r.want(usersState+"; git count-objects", before)

	r.fake(`test -z "$(git status --short)" && ` + solve)
	result := r.fix(0, "--uncommitted")
	r.want("git log --format=%s --name-only main.."+result["branch"].(string)+" | grep .", "Make it 42\nvalue\nUncommitted changes\ndraft\ntest.sh")
}

func TestSubmodulesAreThere(t *testing.T) {
	r := newRepo(t)
	r.sh(`cd ..; for name in inner outer unused; do git init -q $name; echo $name > $name/file; git -C $name add .; git -C $name commit -qm a; done
		git -C outer submodule -q add ../inner; git -C outer commit -qm b
		cd project; git submodule -q add ../outer lib/outer; git submodule -q add ../unused; git submodule -q update --init --recursive; git commit -qm c
		git submodule -q deinit unused`)
	const there = "grep -q outer lib/outer/file && grep -q inner lib/outer/inner/file && "
	r.fake(there + `test -z "$(git status --short)" && ! touch lib/outer/new && ` + solve)
	result := r.fix(0, "--verify", there+runTest)
	r.want("git diff --name-only main "+result["branch"].(string), "value")
	wantFields(t, r.Run(step("workspace", object{})).WantCode(0, "left empty: unused").Item(), object{"left_out.submodules": []string{"unused"}})
}

func TestEveryKindOfCloneWorks(t *testing.T) {
	t.Parallel()
	for name, clone := range map[string]string{
		"linked worktree": "git worktree add -q ../copy",
		"shallow":         "git clone -q --depth 1 file://$PWD ../copy",
		"borrowing":       "git clone -q --shared . ../copy",
		"detached":        "git clone -q . ../copy; git -C ../copy checkout -q --detach",
		"sparse, blobless": "mkdir other; echo o > other/o; git add .; git commit -qm Other; git config uploadpack.allowFilter true; " +
			"git clone -q --sparse --filter=blob:none file://$PWD ../copy; git -C ../copy sparse-checkout set sub",
		"sha256": "git init -q --object-format=sha256 ../copy; cp -r sub ../copy; cd ../copy; git add .; git commit -qm a",
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepo(t)
			r.sh("mkdir sub; git mv value test.sh sub; git commit -qm Move; " + clone + "; mv ../copy '../a:b c'; git worktree repair '../a:b c' 2>/dev/null || true")
			r.fake(`test -z "$(git log 2>&1 >/dev/null; git status --short)" && git commit -q --allow-empty -m a && cd sub && ` + solve)
			result := r.fix(0, "--repo", "../a:b c/sub")
			r.want("cd '../a:b c'; git fsck --no-dangling; git show "+result["branch"].(string)+":sub/value", "42")
		})
	}
}

func TestFixWorksInACLIsOwnWorktree(t *testing.T) {
	r := newRepo(t)
	r.sh("echo node_modules > .git/info/exclude; git worktree add -q ../.codex/worktrees/a1/project")
	r.Project = r.Home + "/.codex/worktrees/a1/project"
	r.Write("node_modules/answer", "42\n")
	r.fake("cp node_modules/answer value")
	r.fix(0, "--agent", "claude", "--verify", "cmp value node_modules/answer")
}

func TestAReadOnlyWorkspaceCannotBeChanged(t *testing.T) {
	r := newRepo(t)
	r.sh("echo node_modules > .git/info/exclude; mkdir node_modules; touch node_modules/a")
	r.fake("ls node_modules/a; " + solve)
	item := r.Run(chain(step("workspace", object{"read_only": true}), step("claudeCode", inWorkspace))).Item()
	if wantText(t, item["stderr"], "Read-only"); !strings.HasPrefix(item["stderr"].(string), "node_modules/a\n") {
		t.Errorf("the dependency is missing: %s", item["stderr"])
	}
}

func TestAWorkspaceIsOnlyOneOfTheExecutions(t *testing.T) {
	r := newRepo(t)
	other := r.Run(step("workspace", object{})).Item()["workspace"]
	for _, id := range []any{other, "../../..-1", r.Project} {
		r.Run(step("verify", object{"command": "true", "workspace": id})).WantCode(1, "this execution has no workspace")
	}
	r.Run(step("claudeCode", object{"prompt": "x", "workspace": "a", "sandbox": "none"})).WantCode(2, "cannot be used with")
	r.Run(step("workspace", object{}), "--restricted").WantCode(2, "restricted mode refuses the workspace node")
	r.Run(chain(step("webhook", object{"path": "a"}), step("workspace", object{"repository": "{{ $json.body.path }}"})), "--input", `{"path": "."}`).WantCode(1, "untrusted data cannot be a repository")
}
