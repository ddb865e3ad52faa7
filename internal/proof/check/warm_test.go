package check

import (
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// makeProject has a Makefile that does not know of the header. Its compiler is cat, and prints what it compiles.
const makeProject = `echo a | tee a.c > b.c; echo good > shared.h
	printf 'test: a.o b.o\n\t@! grep bad $^ && git diff-index --quiet HEAD\n' > Makefile
	printf '%%.o: %%.c\n\t@cat $< shared.h > $@; echo $<\n' >> Makefile`

// runWith runs the check with one file replaced.
func (f fixture) runWith(r *Runner, path, text string, number int) *Outcome {
	f.t.Helper()
	w := r.workspace
	tree, err := w.Mix(f.t.Context(), w.WorkingBase, w.WorkingBase, []workspace.Replacement{{Path: path, Text: &text}})
	if err != nil {
		f.t.Fatal(err)
	}
	request := Request{Tree: tree, Number: number, Keep: true}
	if number == 0 {
		request.Watch = []string{path}
	}
	outcome, err := r.Run(f.t.Context(), request)
	if err != nil {
		f.t.Fatal(err)
	}
	return outcome
}

func TestARunCompilesOnlyWhatItMust(t *testing.T) {
	f := newFixtureWith(t, makeProject)
	f.run(f.runner(0, Check{Line: "make"}), Request{})
	r := f.runner(1, Check{Line: "make"})
	for _, tt := range []struct {
		path, text string
		number     int
		compiled   string
		passes     bool
	}{
		{"a.c", "fine", 0, "a.c\n", true},
		{"a.c", "bad", 0, "a.c\n", false},
		{"shared.h", "bad", 0, "a.c\nb.c\n", false},
		{"shared.h", "better", 0, "a.c\nb.c\n", true},
		{"shared.h", "better", 1, "", true},
	} {
		got := f.runWith(r, tt.path, tt.text, tt.number)
		if compiled, _, _ := strings.Cut(got.Output, "a.o"); compiled != tt.compiled || got.Passed() != tt.passes {
			t.Errorf("%+v: it passed = %v, and printed %q", tt, got.Passed(), got.Output)
		}
	}
}

func TestACheckThatCannotStartWarmIsRunCold(t *testing.T) {
	f := newFixtureWith(t, makeProject)
	r := f.runner(0, Check{Line: "mkdir obj && touch obj/old.o && cat a.c"})
	f.run(r, Request{})
	if got := f.run(r, Request{Number: 1, InAdvance: true}); got.Passed() {
		t.Fatalf("the check does start warm: %+v", got)
	}
	for _, got := range []*Outcome{f.run(r, Request{Number: 1}), f.runWith(r, "a.c", "fine", 0)} {
		if !got.Passed() || got.Warm {
			t.Errorf("got %+v", got)
		}
	}
}

func TestAWarmPassThatNeverReadTheChangeIsNotBelieved(t *testing.T) {
	f := newFixtureWith(t, makeProject)
	r := f.runner(0, Check{Line: "test -e all.o || cat a.c b.c > all.o; ! grep bad all.o"})
	f.run(r, Request{})
	if got := f.runWith(r, "b.c", "bad", 0); got.Passed() {
		t.Errorf("got %+v", got)
	}
}
