package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// writeInstall makes the files of an install below home. A content that starts with "-> " is
// a symbolic link, and "~" stands for home.
func writeInstall(t *testing.T, home string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(home, name)
		content = strings.ReplaceAll(content, "~", home)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		var err error
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			err = os.Symlink(target, path)
		} else {
			err = os.WriteFile(path, []byte(content), 0o755)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func newHome(t *testing.T, pathFolder string) string {
	t.Helper()
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("HOME", home)
	t.Setenv("PATH", filepath.Join(home, pathFolder)+":"+home+"/.local/bin:/usr/bin:/bin")
	return home
}

// shownBelow returns what a sandbox would show of the home folder in order to run cli.
func shownBelow(home string, runner *Runner) []string {
	in := &install{runner: runner, links: map[string]string{}, env: map[string]string{}}
	in.add("cli", 0)
	var shown []string
	for _, path := range in.paths {
		if name, ok := below(home, path); ok {
			shown = append(shown, name)
		}
	}
	slices.Sort(shown)
	return slices.Compact(shown)
}

// A stand-in for a version manager, which answers only in the home folder.
const managerScript = "#!/bin/sh\n" + `test "$PWD $1" = "~ which" && echo ~/installs/1/bin/"$2"`

// The layouts are those that the real managers make.
func TestOnlyTheInstallBehindAShimIsShown(t *testing.T) {
	const (
		program = "a program"
		store   = "pnpm/store/v11/links"
	)
	for name, test := range map[string]struct {
		pathFolder string
		files      map[string]string
		want       []string
	}{
		"pnpm 10": {"pnpm", map[string]string{
			"pnpm/cli": "#!/bin/sh\n" + `"$basedir/global/5/.pnpm/cli@1/node_modules/cli/run"   "$@"`,
			"pnpm/global/5/.pnpm/cli@1/node_modules/cli/run": program,
		}, []string{"pnpm/cli", "pnpm/global/5/.pnpm"}},

		"pnpm 12": {"pnpm/scripts", map[string]string{
			"pnpm/scripts/cli":                    "#!/bin/sh\n" + `  exec sh  "$basedir_abs"/'../global/a b/node_modules/cli/run' "$@"`,
			"pnpm/global/a b/node_modules/cli":    "-> ~/" + store + "/cli/node_modules/cli",
			store + "/cli/node_modules/cli/run":   program,
			store + "/cli/node_modules/@a/needed": "-> ../../../needed/node_modules/@a/needed",
			store + "/cli/node_modules/outside":   "-> ~/project/node_modules/outside",

			store + "/needed/node_modules/@a/needed/file": "",
			store + "/other/node_modules/other/file":      "",
			"project/node_modules/outside/file":           "",
		}, []string{"pnpm/scripts/cli", store + "/cli/node_modules", store + "/needed/node_modules"}},

		"asdf": {".asdf/shims", map[string]string{
			".asdf/shims/cli":    "#!/bin/sh\n" + `exec asdf exec "cli" "$@"`,
			".local/bin/asdf":    managerScript,
			"installs/1/bin/cli": program,
		}, []string{"installs/1/bin"}},

		"mise": {"mise/shims", map[string]string{
			"mise/shims/cli":     "-> ~/.local/bin/mise",
			".local/bin/mise":    managerScript,
			"installs/1/bin/cli": program,
		}, []string{"installs/1/bin"}},

		"Volta": {".volta/bin", map[string]string{
			".volta/bin/cli":        "-> volta-shim",
			".volta/bin/volta-shim": program,
			".volta/bin/volta":      managerScript,
			"installs/1/bin/cli":    program,
		}, []string{"installs/1/bin"}},

		"Codex's script": {".local/bin", map[string]string{
			".local/bin/cli":                       "-> ~/.codex/current/bin/cli",
			".codex/current":                       "-> releases/1",
			".codex/releases/1/bin/cli":            program,
			".codex/releases/1/codex-package.json": "{}",
		}, []string{".codex/releases/1"}},
	} {
		t.Run(name, func(t *testing.T) {
			home := newHome(t, test.pathFolder)
			writeInstall(t, home, test.files)
			if diff := cmp.Diff(test.want, shownBelow(home, &Runner{})); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestWhatAStepCouldHaveWrittenIsNeitherRunNorFollowed(t *testing.T) {
	home := newHome(t, "project")
	writeInstall(t, home, map[string]string{
		"project/cli":       "#!/bin/sh\n" + `exec ~/private/tool "$@"`,
		"private/tool":      "a program",
		"project/shims/cli": "-> ../mise",
		"project/mise":      "#!/bin/sh\necho /ran",
	})
	runner := &Runner{}
	if got := runner.followShim(home + "/project/shims/cli"); got != "/ran" || !slices.Contains(shownBelow(home, runner), "private/tool") {
		t.Fatalf("the control failed: the shim led to %q, and %q is shown", got, shownBelow(home, runner))
	}

	runner.NoteWritten(home + "/project")
	if got := runner.followShim(home + "/project/shims/cli"); got != "" {
		t.Error("the manager was run")
	}
	if diff := cmp.Diff([]string{"project/cli"}, shownBelow(home, runner)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestRealCommandGoesPastTheShimsOfAProgramAndItsInterpreter(t *testing.T) {
	home := newHome(t, "mise/shims")
	writeInstall(t, home, map[string]string{
		"mise/shims/cli":      "-> ~/.local/bin/mise",
		"mise/shims/node":     "-> ~/.local/bin/mise",
		".local/bin/mise":     managerScript,
		"installs/1/bin/cli":  "#!/usr/bin/env node\n",
		"installs/1/bin/node": "a program",
	})
	for name, want := range map[string][]string{
		"cli":     {home + "/installs/1/bin/node", home + "/installs/1/bin/cli"},
		"node":    {home + "/installs/1/bin/node"},
		"sh":      {"sh"},
		"missing": {"missing"},
	} {
		if diff := cmp.Diff(want, (&Runner{}).RealCommand(name)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestShellWordsUndoesQuoting(t *testing.T) {
	alphabet := []string{"a", " ", "/", "$", "é", "\t"}
	for _, first := range alphabet {
		for _, second := range alphabet {
			want := []string{first + `'` + second, second + `"` + first}
			command := `"` + want[0] + `"  '` + want[1] + `'`
			if got := shellWords(command); !slices.Equal(got, want) {
				t.Errorf("shellWords(%q) = %q, want %q", command, got, want)
			}
		}
	}
}
