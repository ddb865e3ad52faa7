package build

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// write creates files, which are given as "name" or "name=text". Each is a second newer than the one before.
func write(t *testing.T, checkout string, files []string) {
	t.Helper()
	for i, file := range files {
		name, text, _ := strings.Cut(file, "=")
		name = filepath.Join(checkout, Sources, name)
		modified := time.Unix(int64(1_000_000+i), 0)
		for _, err := range []error{
			os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(text), 0o644), os.Chtimes(name, modified, modified),
		} {
			if err != nil {
				t.Fatal(err)
			}
		}
	}
}

func newTransfer(t *testing.T, sources, built string, changes []Change) (Transfer, Output) {
	t.Helper()
	transfer := Transfer{From: t.TempDir(), To: t.TempDir(), Changes: changes}
	write(t, transfer.From, strings.Fields(sources+" "+built))
	write(t, transfer.To, strings.Fields(sources))
	for source := range strings.FieldsSeq(sources) {
		name, _, _ := strings.Cut(source, "=")
		transfer.Files = append(transfer.Files, name)
	}
	isGiven := func(name string) bool { return slices.Contains(transfer.Files, strings.TrimPrefix(name, Sources+"/")) }
	return transfer, Find(transfer.From, []string{Sources}, isGiven)
}

// wantCopied compares the files that a new checkout gets of a build, whose times must be kept.
func wantCopied(t *testing.T, sources, built string, changes []Change, want string) {
	t.Helper()
	transfer, output := newTransfer(t, sources, built, changes)
	if _, err := transfer.Copy(t.Context(), output); err != nil {
		t.Fatal(err)
	}
	var got []string
	for name := range strings.FieldsSeq(built) {
		copied, err := os.Stat(filepath.Join(transfer.To, Sources, name))
		if err != nil {
			continue
		}
		got = append(got, name)
		if original, _ := os.Stat(filepath.Join(transfer.From, Sources, name)); !copied.ModTime().Equal(original.ModTime()) {
			t.Errorf("%s has another time", name)
		}
	}
	if !slices.Equal(got, strings.Fields(want)) {
		t.Errorf("after %v it copies %q, want %q", changes, got, strings.Fields(want))
	}
}

func TestObjectsAreCopiedOnlyIfUnitsAloneHaveChanged(t *testing.T) {
	const sources = `Makefile a.c b.c c.c shared.h test.c=#include"../c.c" given.o`
	const built = "a.o a.d obj/lib_la-a.o b.o b.d data.o test.o program test.out A.class script.d"
	for want, changes := range map[string][]Change{
		"a.o a.d obj/lib_la-a.o b.o b.d data.o test.o": nil,
		"b.o b.d data.o test.o":                        {{"a.c", Modified}, {"new.c", Added}},
	} {
		wantCopied(t, sources, built, changes, want)
	}
	for _, change := range []Change{{"shared.h", Modified}, {"Makefile", Modified}, {"b.c", Other}, {"c.c", Modified}, {"x.txt", Added}} {
		wantCopied(t, sources, built, []Change{change}, "")
	}
	wantCopied(t, sources, "b.o table.h", []Change{{"a.c", Modified}}, "")
	wantCopied(t, sources, "b.o table.h", nil, "b.o")
}

func TestCargosOwnCratesAreCopiedOnlyAfterEditsToRust(t *testing.T) {
	const (
		sources = `Cargo.toml=name="my-app" src/lib.rs`
		always  = `target/CACHEDIR.TAG target/debug/deps/a.rlib target/debug/incremental/a target/debug/.fingerprint/my-1/a
			target/debug/build/my-1/out/a `
		crate  = "target/debug/.fingerprint/my-app-2/a "
		script = "target/debug/.fingerprint/my-app-3/a target/debug/build/my-app-3/out/a "
		built  = always + crate + script + "target/debug/my-app target/debug/examples/a target/tmp/a"
	)
	wantCopied(t, sources, built, nil, always+crate+script)
	wantCopied(t, sources, built, []Change{{"src/lib.rs", Modified}, {"tests/new.rs", Added}}, always+crate)
	for _, change := range []Change{{"Cargo.toml", Modified}, {"src/old.rs", Other}, {"src/new.rs", Added}, {"native.h", Modified}} {
		wantCopied(t, sources, built, []Change{change}, always)
	}
}

func TestCMakesConfigurationIsCopiedOnlyAfterEditsToC(t *testing.T) {
	const (
		sources       = "CMakeLists.txt a.c a.h"
		configuration = "b/config.h b/CMakeCache.txt b/Makefile b/_deps/x/a "
		objects       = "b/CMakeFiles/a.dir/a.c.o b/.ninja_log "
		built         = configuration + objects + "b/CMakeFiles/a.dir/a.c.gcda b/program b/liba.a b/made.h b/test-output"
	)
	wantCopied(t, sources, built, []Change{{"a.c", Modified}, {"a.h", Modified}}, configuration+objects)
	for _, change := range []Change{{"CMakeLists.txt", Modified}, {"cmake/probe.c", Modified}, {"b.c", Added}, {"c.c", Other}} {
		wantCopied(t, sources, built, []Change{change}, objects)
	}
	wantCopied(t, sources, built, []Change{{"include/a.h", Added}}, "")
}

func TestNoLinkIsFollowedOnEitherSide(t *testing.T) {
	outside := t.TempDir()
	write(t, outside, []string{"private.o"})
	transfer, _ := newTransfer(t, "a.c", "obj/a.o target/debug/deps/a target/debug/.fingerprint/a", nil)
	for link, target := range map[string]string{
		transfer.From + "/tree/link.o": outside + "/tree/private.o",
		transfer.From + "/tree/folder": outside + "/tree",
		transfer.To + "/tree/obj":      outside,
		transfer.To + "/tree/target":   outside,
	} {
		if err := os.Symlink(target, link); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := transfer.Copy(t.Context(), Find(transfer.From, []string{Sources}, func(string) bool { return false })); err != nil {
		t.Fatal(err)
	}
	for dir, want := range map[string][]string{outside: {"tree"}, transfer.To + "/tree": {"a.c", "obj", "target"}} {
		if got, _ := fs.Glob(os.DirFS(dir), "*"); !slices.Equal(got, want) {
			t.Errorf("%s has %q", dir, got)
		}
	}
}
