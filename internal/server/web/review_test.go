package web

import (
	"testing"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func TestTheCandidateThatAQuestionIsAboutIsTheChosenOne(t *testing.T) {
	var all []candidate
	for _, c := range [][2]string{{"unchanged", ""}, {"a", "+a\n"}, {"b", "+b\n"}, {"twin", "+b\n"}} {
		all = append(all, candidate{Args: node.Args{Object: value.NewObject("workspace", c[0], "change", value.NewObject("diff", c[1]))}})
	}
	for _, tt := range [][3]string{{"", "Ship?\n+b\n", "b"}, {"a", "+b\n", "b"}, {"twin", "+b\n", "twin"}, {"a", "something else", "a"}, {"", "", ""}} {
		if got := choose(all, tt[0], tt[1]); got != tt[2] {
			t.Errorf("with %q the best and the details %q: got %q, want %q", tt[0], tt[1], got, tt[2])
		}
	}
}

func TestInvisibleCharactersInAQuestionAreSpeltOut(t *testing.T) {
	if got, want := visibleLines("a\u202e\r\nb\u3164"), "a‹U+202E›\nb‹U+3164›"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
