//go:build projects

package proof_test

import (
	"strings"
	"testing"
)

// wantHook has a hook judge two repairs. It refuses the word TODO, and disarm is an edit that would stop that.
func wantHook(t *testing.T, install, disarm string) {
	t.Parallel()
	r := project{folder: "pytest", check: "python3 -m pytest", source: "calc.py"}.open(t)
	r.sh(t, install+"\ngit add -A; git commit -q --no-verify -m Hooks; git tag -f start")
	reasons := map[string]string{"": "the check passed", "append calc.py '# TODO'; " + disarm: "the pre-commit hook failed"}
	for change, want := range reasons {
		r.sh(t, "git reset -q --hard start; mend\n"+change+"\ngit commit -qa --no-verify -m Change")
		if got := finish(t, r.verifyCommand("", nil)); !strings.Contains(got.Reason, want) || got.Hook.Output == "" {
			t.Errorf("after %q: %s\nthe hook printed: %s", change, got.Reason, got.Hook.Output)
		}
	}
}

func TestHusky(t *testing.T) {
	wantHook(t, `node "$MODULES/husky/bin.js"; write .husky/pre-commit 'lint'
		write node_modules/.bin/lint '#!/bin/sh' 'echo linting; ! git diff --cached | grep TODO'; chmod +x node_modules/.bin/lint`,
		"write .husky/pre-commit true")
}

func TestThePreCommitFramework(t *testing.T) {
	wantHook(t, `git init -q ../linter; cd ../linter; write lint '#!/bin/sh' '! grep TODO "$@"'; chmod +x lint
		write .pre-commit-hooks.yaml '- {id: lint, name: lint, entry: lint, language: script, types: [python]}'
		git add -A; git commit -qm Lint; git tag v1; cd "$OLDPWD"
		write .pre-commit-config.yaml 'repos:' "- {repo: $HOME/linter, rev: v1, hooks: [{id: lint}]}"
		pre-commit install --install-hooks`,
		"write .pre-commit-config.yaml 'repos: []'")
}
