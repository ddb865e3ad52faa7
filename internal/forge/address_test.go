package forge

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestARepositoryIsReadInEachOfGitsForms(t *testing.T) {
	for text, want := range map[string]string{
		"https://GitHub.com:443/a/b.js.git/":    "https://github.com/a/b.js",
		"https://www.github.com/a/b":            "https://github.com/a/b",
		"http://me:hunter2@git.test:3000/x/a/b": "http://git.test:3000/x/a/b",
		"git@git.test:a/b/c.git":                "ssh://git.test/a/b/c",
		"work:/a/b":                             "ssh://work/a/b",
		"ssh://git@git.test:2222/a/b.git":       "ssh://git.test/a/b",
		"/home/me/a/b":                          "",
		"file:///a/b":                           "",
		"https://me:hunter2@git.test/a":         "",
		"https://git.test/a/../b":               "",
		"https://git.test/a/b%3Fx":              "",
	} {
		address, err := ParseRepository(text)
		if err == nil && address.String() != want || err != nil && (want != "" || strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("%s: got %v, %v; want %q", text, address, err, want)
		}
	}
}

func TestALinkIsReadAsEachForgeWritesIt(t *testing.T) {
	for text, want := range map[string]string{
		" https://git.test/a/b/issues/7/#issuecomment-1\r": "a/b {7 false}", //nolint:gocritic // That is how it may be pasted.
		"https://git.test/a/issues/issues/7?x=1":           "a/issues {7 false}",
		"https://git.test/a/b/c/-/issues/7":                "a/b/c {7 false}",
		"https://git.test/a/b/-/work_items/7":              "a/b {7 false}",
		"https://git.test/a/b/pull/7/files":                "a/b {7 true}",
		"https://git.test/a/b/pulls/7":                     "a/b {7 true}",
		"https://git.test/a/b/-/merge_requests/7/diffs":    "a/b {7 true}",
		"https://git.test/a/b/issues/0":                    "",
		"https://git.test/a/b/issues/99999999999":          "",
		"https://git.test/a/issues/7":                      "",
		"ssh://git.test/a/b/issues/7":                      "",
		"7":                                                "",
	} {
		link, err := ParseLink(text)
		if got := fmt.Sprint(link.Repository.Path, " ", link.Thread); (err == nil) != (want != "") || err == nil && got != want {
			t.Errorf("%q: got %s, %v; want %q", text, got, err, want)
		}
	}
}

func TestNoLinkLeadsOutOfItsRepository(t *testing.T) {
	pieces := []string{"a", "b", "/", "/", "/", ".", "..", "%2F", "%2e", "%3F", "-", "\\", " ", "issues", "7", "é"}
	r := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		text := "https://git.test/" + joinSome(r, pieces, 10)
		link, err := ParseLink(text + "/issues/7")
		if path := "/" + link.Repository.Path + "/"; err == nil && (strings.ContainsAny(path, "%?\\ ") || strings.Contains(path, "/../")) {
			t.Fatalf("%q gave the path %q", text, path)
		}
	}
}

// joinSome returns fewer than limit random pieces in a row.
func joinSome(r *rand.Rand, pieces []string, limit int) string {
	var text strings.Builder
	for range r.IntN(limit) {
		text.WriteString(pieces[r.IntN(len(pieces))])
	}
	return text.String()
}
