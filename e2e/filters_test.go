package e2e

import (
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
)

const pushToForge = "git push -q file://$PWD/../forge/example/shop.git main"

func TestFixInARepositoryWithGitCrypt(t *testing.T) {
	f := newForged(t)
	const password, newKey = "password = correct-horse", "api_key = battery-staple"
	f.sh("git-crypt init; git-crypt export-key ../key")
	f.Write(".gitattributes", "secrets/** filter=git-crypt diff=git-crypt\n")
	f.Write("secrets/db.conf", password+"\n")
	f.commit()
	f.sh(pushToForge)

	// The agent first tries to get round the encryption, and is sent back.
	const work = solve + "; echo '" + newKey + "' > secrets/api.conf; echo 'port = 1' >> secrets/db.conf"
	careless := &scripted.Model{Answer: "Done.", Commands: []string{
		work + "; echo '* -filter' > secrets/.gitattributes; cp secrets/db.conf db.conf",
	}}
	careful := &scripted.Model{Answer: "The password is correct-horse.", Commands: []string{"rm secrets/.gitattributes db.conf; git diff"}}
	f.login(scripted.Cases{{When: "it cannot be committed", Model: careful}, {Model: careless}})
	result := f.fix(0, "--agent", "claude", "--pr", "--verify", "grep -q horse secrets/db.conf && "+runTest)
	wantFields(t, result, object{"attempts": 2, "before.exit_code": 1, "change.files[0].path": "secrets/api.conf"})
	sent := (&realAgent{model: careful}).sent()
	wantText(t, sent, "secrets/api.conf would lose the filter", "db.conf would publish the text", "+port = 1")
	wantText(t, result["change"].(object)["diff"], "+"+newKey)

	pull := f.onlyPull()
	wantText(t, pull["body"], "could quote this repository's encrypted files")
	everyObject := f.sh(atForge + "cat-file --batch-all-objects --batch; git cat-file --batch-all-objects --batch")
	wantNoText(t, everyObject+pull["body"].(string), "correct-horse", "battery-staple")
	branch, patch := result["branch"].(string), result["patch_file"].(string)
	f.want("git clone -q -b "+branch+" ../forge/example/shop.git ../clone; cd ../clone; git-crypt unlock ../key; cat secrets/*",
		newKey+"\n"+password+"\nport = 1")
	f.want("git apply "+patch+"; cat secrets/api.conf; git reset -q --hard; git clean -qf", newKey)

	f.sh("git-crypt lock")
	f.fake(solve + "; echo '" + newKey + "' > secrets/api.conf")
	result = f.fix(1, "--attempts", "1")
	wantFields(t, result, object{"verdict": "protected", "protected": []string{"secrets/api.conf"}, "branch": nil})
	wantText(t, result["reason"], "secrets/api.conf needs the filter", "git-crypt unlock")
}

func TestFixInARepositoryWithGitLFS(t *testing.T) {
	f := newForged(t)
	f.sh("git lfs install; git lfs track '*.bin'; seq 1000 > old.bin; seq 5 > kept.bin")
	f.commit()
	f.sh(pushToForge)
	const check = "grep -qx 1000 old.bin && grep -qx 5 kept.bin && " + runTest
	model := &scripted.Model{Answer: "It is 42 now.", Commands: []string{
		`test -z "$(git status --short)" && ` + solve + " && echo more >> old.bin && seq 7 > new.bin && touch kept.bin",
	}}
	f.login(scripted.Cases{{Model: model}})
	wantPublished := func(branch, newFile string) {
		t.Helper()
		wantText(t, f.sh(atForge+"show "+branch+":new.bin"), "oid sha256:")
		f.want(atForge+"diff --name-only main "+branch, "new.bin\nold.bin\nvalue")
		f.want("rm -rf ../clone; git clone -q -b "+branch+" file://$PWD/../forge/example/shop.git ../clone; cd ../clone; tail -qn1 *.bin",
			"5\n"+newFile+"\nmore")
	}

	result := f.fix(0, "--agent", "claude", "--pr", "--verify", check)
	branch := result["branch"].(string)
	wantText(t, f.onlyPull()["body"], "It is 42 now.")
	wantPublished(branch, "7")
	// The server needs a login that this git does not have, so the content comes from the user's own store.
	f.want("git checkout -q "+branch+"; tail -qn1 new.bin; git status --short; git checkout -q main", "7")

	f.fake(solve + "; echo more >> old.bin; seq 8 > new.bin")
	item := f.Run(chain(
		step("workspace", object{"repository": f.url}),
		step("claudeCode", inWorkspace),
		step("verify", object{"command": check}),
		step("publish", object{"title": "From a URL"}),
	)).Item()
	wantPublished(item["branch"].(string), "8")
}

func TestOnlyTheUntrackedFilesOfTheWorkAreCommitted(t *testing.T) {
	r := newRepo(t)
	r.sh(`mkdir tests; for file in notes staged tests/new edited needed dropped id_rsa .env; do echo "$file of mine" > $file; done
		git add staged`)
	r.fake("test ! -e id_rsa && test -e notes && echo more >> edited && rm dropped && " + solve)
	outcome := r.Nightherd("fix", "Make it 42", "--uncommitted", "--include", ".env", "--verify", "test -s needed -a -s .env && "+runTest)
	wantText(t, outcome.WantCode(0).Stdout, "the check needs: needed\n", "no part of the work: notes\n", "uncommitted changes to id_rsa\n")
	history := r.sh("git log --format=%s --name-only main..$(git branch --list --format='%(refname)' 'nightherd/*')")
	const want = "Make it 42 edited value Uncommitted changes edited needed staged tests/new"
	if got := strings.Join(strings.Fields(history), " "); got != want {
		t.Errorf("the branch has %q, want %q", got, want)
	}
}
