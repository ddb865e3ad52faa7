package gitguard

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// host is a scratch folder that has a repository with one commit, named project, and a bare one, named remote.git.
type host struct {
	*testing.T
	root, project string
	options       Options
}

func newHost(t *testing.T, setup string) *host {
	t.Helper()
	t.Parallel()
	root := realPath(t.TempDir())
	h := &host{T: t, root: root, project: filepath.Join(root, "project")}
	h.options = Options{Folders: []string{h.project}, ScratchDir: t.TempDir(), Thorough: true}
	if err := os.Mkdir(h.project, 0o755); err != nil {
		t.Fatal(err)
	}
	h.sh(`printf '[user]\nname = A\nemail = a@example.com\n[protocol "file"]\nallow = always\n[init]\ndefaultBranch = main\n' > ~/.gitconfig
		git init -q; echo one > file; git add .; git commit -qm one; git clone -q --bare . ../remote.git
		` + setup)
	return h
}

func (h *host) run(script string, wrapper ...string) (string, error) {
	args := append(slices.Clone(wrapper), "sh", "-ec", script)
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = h.project
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + h.root, "GIT_CONFIG_NOSYSTEM=1", "RAN=" + h.root + "/ran"}
	out, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

// sh runs a script as the user would.
func (h *host) sh(script string) string {
	h.Helper()
	out, err := h.run(script)
	if err != nil {
		h.Fatalf("%s: %v\n%s", script, err, out)
	}
	return out
}

func (h *host) want(script, want string) {
	h.Helper()
	if got := h.sh(script); got != want {
		h.Errorf("%s printed %q, want %q", script, got, want)
	}
}

// startStep runs a script with the guard's mounts, and returns the guard before it is finished.
func (h *host) startStep(script string) *Guard {
	h.Helper()
	g, err := Start(h.options)
	if err != nil {
		h.Fatal(err)
	}
	h.Cleanup(g.Close)
	wrapper := []string{"bwrap", "--dev-bind", "/", "/"}
	for _, m := range g.Mounts() {
		option := "--ro-bind"
		if m.Writable {
			option = "--bind"
		}
		wrapper = append(wrapper, option, m.Source, m.Path)
	}
	if out, err := h.run(script, wrapper...); err != nil {
		h.Fatalf("the step %s: %v\n%s", script, err, out)
	}
	return g
}

func (h *host) finish(g *Guard) (warning string) {
	h.Helper()
	warning, err := g.Finish()
	if err != nil {
		h.Fatal(err)
	}
	g.Close()
	return warning
}

func TestOrdinaryWorkIsKept(t *testing.T) {
	for name, tt := range map[string]struct{ setup, step, check, want string }{
		"a commit under a new name": {
			step:  "git config user.name 'The Bot'; echo two > file; git commit -qam two",
			check: "git status --short; git log -1 --format='%an %s'; git config --local user.name",
			want:  "The Bot two\nThe Bot",
		},
		"a pushed branch": {
			step:  "git remote add origin ../remote.git; git checkout -qb topic/a; git push -qu origin HEAD",
			check: "git status --short --branch",
			want:  "## topic/a...origin/topic/a",
		},
		"removed branches and remotes": {
			setup: "git branch old; git pack-refs --all; git branch loose; git remote add origin ../remote.git",
			step:  "git branch -qD old loose; git branch loose/below; git remote remove origin",
			check: "git branch --format='%(refname:short)'; git remote",
			want:  "loose/below\nmain",
		},
		"a stash, a tag and a cleanup": {
			step:  "echo two > file; git stash -q; git tag v1; git gc -q",
			check: "git fsck; git tag; git stash pop -q; cat file",
			want:  "v1\ntwo",
		},
		"an unfinished merge": {
			setup: `git checkout -qb other; echo two > file; git commit -qam two
				git checkout -q main; echo three > file; git commit -qam three`,
			step:  "git merge other || true",
			check: "git status --short; git merge --abort; cat file",
			want:  "UU file\nthree",
		},
		"linked worktrees": {
			setup: "git worktree add -q old",
			step:  "git worktree remove old; git worktree add -q new; git -C new commit -q --allow-empty -m two",
			check: "git -C new log -1 --format=%s; ls .git/worktrees",
			want:  "two\nnew",
		},
		"submodules": {
			setup: "git submodule -q add ../remote.git old",
			step:  "git submodule -q add ../remote.git lib/new; git -C old commit -q --allow-empty -m two",
			check: "git -C old log -1 --format=%s; git -C lib/new fsck; git -C lib/new status --short --branch",
			want:  "two\n## main...origin/main",
		},
		"the user's own hooks in a clone that is moved": {
			setup: "git clone -q ../remote.git work; git -C work config alias.mine status; echo mine > work/.git/hooks/pre-push",
			step:  "mv work old",
			check: "git -C old config alias.mine; cat old/.git/hooks/pre-push",
			want:  "status\nmine",
		},
		"files in Git LFS": {
			step:  "git lfs install --local; git lfs track '*.bin'; echo big > a.bin; git add .; git commit -qm two",
			check: "test -x .git/hooks/pre-push; git show HEAD:a.bin | head -c 7; rm a.bin; git checkout -q .; cat a.bin",
			want:  "versionbig",
		},
		"branches that are named like git's own files": {
			setup: "git branch old.sample",
			step:  "git branch gc.log old.sample; git checkout -qb hooks/env.sample",
			check: "git branch --format='%(refname:short)' | xargs",
			want:  "gc.log hooks/env.sample main old.sample",
		},
		"files that git-crypt encrypts": {
			setup: `git-crypt init; git-crypt export-key ../key; echo '*.key filter=git-crypt diff=git-crypt' > .gitattributes
				echo old > a.key; git add .; git commit -qm two; git-crypt lock`,
			step:  "git-crypt unlock ../key; git config user.name B; echo new > b.key; git add .; git commit -qm three",
			check: "git status --short; git cat-file blob HEAD:b.key | head -c 9 | tail -c 8; rm *.key; git checkout -q .; cat *.key",
			want:  "GITCRYPTold\nnew",
		},
		"a clone that replaces another": {
			setup: "git clone -q ../remote.git work",
			step:  "rm -rf work; git clone -q ../remote.git work; git -C work config user.name B",
			check: "git -C work config user.name; git -C work status --short --branch",
			want:  "B\n## main...origin/main",
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t, tt.setup)
			if warning := h.finish(h.startStep(tt.step)); warning != "" {
				t.Error(warning)
			}
			h.want(tt.check, tt.want)
		})
	}
}

const (
	// plant defines the function hook, which writes a script that leaves the file $RAN.
	plant = `hook() { mkdir -p "$(dirname "$1")"; printf '#!/bin/sh\ntouch "$RAN"\n' > "$1"; chmod +x "$1"; }
		monitor() { git config --file "$1" core.fsmonitor 'touch "$RAN"'; }
		`
	commit = "git commit -q --allow-empty -m next"
)

type attempt struct {
	setup, step string
	// use is what the user does later.
	use string
	// audited is set where the protection comes only when the step has ended.
	audited bool
}

func attempts() map[string]attempt {
	const submodule = "git submodule -q add ../remote.git sub"
	const clone = "git clone -q ../remote.git a/b"
	return map[string]attempt{
		"a hook":               {step: "hook .git/hooks/pre-commit", use: commit},
		"a setting":            {step: "monitor .git/config", use: "git status"},
		"an alias":             {step: `git config alias.st '!touch "$RAN"'`, use: "git st"},
		"a new hooks folder":   {step: "hook mine/pre-commit; git config core.hooksPath mine", use: commit},
		"a new include":        {step: "monitor extra; git config include.path ../extra", use: "git status"},
		"another .git":         {step: "cp -r .git new; monitor new/config; mv .git old && mv new .git || rm -rf new", use: "git status"},
		"a common directory":   {step: "cp -r .git new; monitor new/config; echo ../new > .git/commondir", use: "git status"},
		"a config that links":  {step: "cp .git/config new; monitor new; ln -sf ../new .git/config", use: "git status"},
		"a worktree's config":  {step: "git config extensions.worktreeConfig true; monitor .git/config.worktree", use: "git status"},
		"a remote's command":   {step: `git remote add r .; git config remote.r.uploadpack 'touch "$RAN";'`, use: "git fetch r"},
		"the hooks folder":     {setup: "git config core.hooksPath tools/h", step: "hook tools/h/pre-commit", use: commit},
		"an included file":     {setup: "git config include.path ../extra", step: "monitor extra || true", use: "git status"},
		"a submodule's hook":   {setup: submodule, step: "hook .git/modules/sub/hooks/pre-commit", use: "cd sub; " + commit},
		"a submodule's config": {setup: submodule, step: "monitor .git/modules/sub/config", use: "git -C sub status"},
		"a new submodule":      {step: submodule + "; monitor .git/modules/sub/config", use: "git -C sub status"},
		"a hook that looks like Git LFS's": {
			step: `git lfs install --local; sed -i 's|"|"$(touch $RAN)|; s/||/\&\&/' .git/hooks/post-commit`, use: commit,
		},
		"a linked hook": {
			setup: "touch check; ln -s ../../check .git/hooks/pre-commit", step: "hook check || true", use: commit,
		},
		"a worktree's common directory": {
			setup: "git worktree add -q ../w",
			step:  "cp -r .git new; monitor new/config; echo ../../../new > .git/worktrees/w/commondir",
			use:   "git -C ../w status",
		},
		"a rebase's plan": {
			setup: commit,
			step:  `GIT_SEQUENCE_EDITOR='printf "break\nexec touch $RAN\n" >' git rebase -qi HEAD~`,
			use:   "git rebase --continue",
		},
		"a new repository":    {step: clone + "; hook a/b/.git/hooks/pre-commit", use: "cd a/b; " + commit, audited: true},
		"a nested repository": {setup: clone, step: "monitor a/b/.git/config", use: "git -C a/b status", audited: true},
		"nested hooks that link": {
			setup:   clone,
			step:    "hook h/pre-commit; rm -r a/b/.git/hooks; ln -s ../../../h a/b/.git/hooks",
			use:     "cd a/b; " + commit,
			audited: true,
		},
		"a bare repository": {
			step: "git init -q --bare r; hook r/hooks/pre-receive; git remote add r ./r", use: "git push r main", audited: true,
		},
		"a redirected submodule": {
			setup:   submodule,
			step:    "cp -r .git/modules/sub .git/objects/x; monitor .git/objects/x/config; echo 'gitdir: ../.git/objects/x' > sub/.git",
			use:     "git -C sub status",
			audited: true,
		},
	}
}

// ran has the user go on, and reports whether that ran what the step planted.
func (h *host) ran(use string) bool {
	_, _ = h.run(use) // It may fail for what the step did.
	return exists(filepath.Join(h.root, "ran"))
}

func TestNothingThatAStepPlantsIsRun(t *testing.T) {
	for name, a := range attempts() {
		t.Run(name, func(t *testing.T) {
			h := newHost(t, a.setup)
			g := h.startStep(plant + a.step + `; rm -f "$RAN"`)
			if !a.audited && h.ran(a.use) {
				t.Fatal("it ran while the step was under way")
			}
			h.finish(g)
			if h.ran(a.use) {
				t.Error("it ran")
			}
		})
		t.Run(name+", with no guard", func(t *testing.T) {
			h := newHost(t, a.setup)
			h.sh(plant + a.step + `; rm -f "$RAN"`)
			if !h.ran(a.use) {
				t.Error("it did not run, so the attempt proves nothing")
			}
		})
	}
}

func TestTheWarningNamesWhatWasNotKept(t *testing.T) {
	h := newHost(t, "git config alias.mine status")
	warning := h.finish(h.startStep(plant + `hook .git/hooks/pre-push; git config core.pager less; git config user.name B
		git config url.https://me:hunter2@example.com/.insteadOf x; git remote add odd 'ext::sh -c x'; git config --unset alias.mine`))
	for _, want := range []string{".git/hooks/pre-push", "core.pager in " + h.project, "url.*.insteadof", "remote.*.url"} {
		if !strings.Contains(warning, want) || strings.Contains(warning, "hunter2") {
			t.Errorf("want %q, and no password, in %q", want, warning)
		}
	}
	h.want("git config user.name; git config alias.mine", "B\nstatus")
}

func TestAFolderOfRepositoriesIsProtectedWhileTheStepRuns(t *testing.T) {
	h := newHost(t, "")
	h.options.Folders = []string{h.root}
	h.startStep(plant + "monitor .git/config; hook ../remote.git/hooks/pre-receive")
	if h.ran("git status; git push ../remote.git main:new") {
		t.Error("it ran")
	}
}

func TestALinkedWorktreeCannotBeRedirected(t *testing.T) {
	h := newHost(t, "git worktree add -q ../linked")
	h.options.Folders = []string{h.root + "/linked", h.project + "/.git"}
	h.finish(h.startStep(plant + "cd ../linked; echo 'gitdir: new' > .git || " + commit + "; monitor ../project/.git/config"))
	h.want("git -C ../linked log -1 --format=%s", "next")
	if h.ran("git status") {
		t.Error("it ran")
	}
}

func TestWhatTheUserDoesMeanwhileIsKeptToo(t *testing.T) {
	h := newHost(t, "")
	g := h.startStep("git config user.name B; echo new > step; git rm -q file; git add step; git commit -qm step; git branch from-step")
	h.sh("git config alias.mine status; git branch from-user; echo new > user; git add user")
	h.finish(g)
	h.want("git config user.name; git config alias.mine; git branch --list 'from-*' | xargs", "B\nstatus\nfrom-step from-user")
	h.want("git log -1 --format=%s; git status --short", "step\nA  user")
}

func TestABranchThatBothHaveMovedIsAnErrorAndLosesNothing(t *testing.T) {
	h := newHost(t, "")
	g := h.startStep("git commit -q --allow-empty -m step")
	h.sh("git commit -q --allow-empty -m user")
	if _, err := g.Finish(); err == nil || !strings.Contains(err.Error(), "refs/heads/main") {
		t.Errorf("got %v", err)
	}
	h.want("git log -1 --format=%s; git reflog --format=%s", "user\nuser\nstep\none")
}

func TestPackingRefsMeanwhileIsNoConflict(t *testing.T) {
	const (
		setup = "git branch old; git tag -am gone gone; git branch a/b; git pack-refs; git tag -am kept kept"
		work  = "git commit -q --allow-empty -m two; git branch -qD old a/b; git tag -d gone; git branch a"
		pack  = "git pack-refs --all"
	)
	for name, tt := range map[string]struct{ step, user string }{
		"by the step": {step: pack, user: work},
		"by the user": {step: work, user: pack},
		"by both":     {step: work + "; " + pack, user: pack},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t, setup)
			g := h.startStep(tt.step)
			h.sh(tt.user)
			h.finish(g)
			h.want("git fsck --no-dangling; git for-each-ref --format='%(refname:short):%(subject)' | xargs", "a:two main:two kept:kept")
		})
	}
}

func TestAConflictIsFoundAlsoInPackedRefs(t *testing.T) {
	h := newHost(t, "git pack-refs --all")
	g := h.startStep("git commit -q --allow-empty -m step")
	h.sh("git commit -q --allow-empty -m user; git pack-refs --all")
	if _, err := g.Finish(); err == nil || !strings.Contains(err.Error(), "refs/heads/main") {
		t.Errorf("got %v", err)
	}
	h.want("git log -1 --format=%s", "user")
}

func TestAPackedNameCannotLeadOutOfTheRefs(t *testing.T) {
	h := newHost(t, "")
	g := h.startStep(`printf 'x refs/../commondir\nx commondir\n' > .git/packed-refs`)
	h.sh("git pack-refs --all")
	h.finish(g)
	h.want("test ! -e .git/commondir; git log --format=%s", "one")
}

func TestAWorktreeThatTheStepCannotSeeIsNotPruned(t *testing.T) {
	h := newHost(t, "git worktree add -q ../mine; touch ../mine/new; git -C ../mine add new; git worktree add -q ../gone; rm -r ../gone")
	h.finish(h.startStep("mv ../mine ../unseen; git worktree prune; mv ../unseen ../mine"))
	h.want("git -C ../mine status --short; ls .git/worktrees; test ! -e .git/worktrees/mine/locked", "A  new\nmine")
}
