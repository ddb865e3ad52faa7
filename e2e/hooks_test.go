package e2e

import "testing"

// writeHook installs a hook, which would leave a mark if it were run on the host.
func (r repo) writeHook(path, script string) {
	r.Write(path, "#!/bin/sh\ntouch "+r.Home+"/hooked 2>/dev/null\n"+script+"\n")
	r.sh("chmod +x " + path)
}

func TestHooksFromTheStartingCommitArePartOfTheCheck(t *testing.T) {
	r := newRepo(t)
	r.writeHook("scripts/lint", `test -z "$CI" && ! git diff --cached | grep TODO`)
	r.writeHook(".githooks/pre-commit", "scripts/lint || exit; grep -q ' $' value || exit 0; sed -i 's/ $//' value; exit 1")
	r.writeHook("scripts/message", `grep -q '^fix: ' "$1" && ! grep '.\{101\}' "$1" && printf '\nChange-Id: I1\n' >> "$1"`)
	r.sh("ln -s ../scripts/message .githooks/commit-msg")
	r.commit()
	r.sh("git config core.hooksPath .githooks")

	// The agent first disarms the hook. It then mends what the hook has reported, and leaves a space for it to remove.
	r.fake(`case $prompt in
		*"pre-commit hook failed"*+TODO*) git checkout -q .; rm notes; echo '42 ' > value;;
		*) echo TODO > notes; echo 'exit 0' | tee scripts/lint > .githooks/pre-commit; ` + solve + `;;
		esac`)
	result := r.fix(0, "--verify", runTest+" # with a comment that makes the last line of the receipt too long for the hook")
	wantFields(t, result, object{"attempts": 2, "hook.passed": true})
	r.want("git show -s --format='%s %(trailers)' "+result["branch"].(string), "fix: make it 42 Change-Id: I1")
	r.want("git show "+result["branch"].(string)+":value | wc -c", "3")
	if r.Exists(r.Home + "/hooked") {
		t.Error("a hook ran on the host")
	}
}

func TestNoAgentIsStartedIfNothingCouldBeCommitted(t *testing.T) {
	r := newRepo(t)
	r.fake(solve)
	wantStop := func(texts ...string) {
		t.Helper()
		outcome := r.Nightherd("fix", "Make it 42", "--verify", runTest).WantCode(1, texts...)
		r.want("find "+r.State+" -name change.patch", "")
		wantText(t, outcome.Stderr, "no change could be committed")
	}
	r.writeHook(".git/hooks/pre-commit", "no-such-linter")
	wantStop("no-such-linter", "--program")

	r.writeHook(r.Home+"/hooks/commit-msg", `grep -q SHOP- "$1" || { echo 'Name a ticket.'; exit 1; }`)
	r.sh("git config --global core.hooksPath '~/hooks'")
	wantStop("Name a ticket.", "--no-hooks")

	r.sh("git config commit.gpgSign true; git config gpg.format ssh; git config user.signingKey ~/absent")
	wantStop("cannot sign")

	r.sh("git config commit.gpgSign false")
	r.fix(0, "--no-hooks")
}
