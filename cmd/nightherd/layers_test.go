package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// The table on the architecture page is the rule: a package imports only from rows
// below its own, and a library that a row names is that row's alone.
func TestImportsFollowTheArchitecturePage(t *testing.T) {
	page, err := os.ReadFile("../../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	rowOf, owner := map[string]int{}, map[string]int{}
	for i, row := range regexp.MustCompile("(?m)^\\| (`.*?) \\|.*\\|(.*)\\|$").FindAllStringSubmatch(string(page), -1) {
		for column, into := range []map[string]int{rowOf, owner} {
			for _, name := range regexp.MustCompile("`(.*?)`").FindAllStringSubmatch(row[column+1], -1) {
				into[name[1]] = i + 1
			}
		}
	}

	const root = "github.com/nightherd-dev/nightherd"
	listing, err := exec.Command("go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, ".", root).Output()
	if err != nil {
		t.Fatal(err)
	}
	family := func(path string) (string, bool) {
		if path == root {
			return "nightherd", true
		}
		name, ours := strings.CutPrefix(path, root+"/internal/")
		name, _, _ = strings.Cut(name, "/")
		return name, ours
	}
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		name, ours := family(paths[0])
		if !ours {
			continue
		}
		if rowOf[name] == 0 {
			t.Errorf("%s is in the binary, but not on the page", name)
		}
		for _, path := range paths[1:] {
			if other, ours := family(path); ours && other != name && (rowOf[other] <= rowOf[name] || name == "nodes" && other == "engine") {
				t.Errorf("%s imports %s", paths[0], other)
			}
			for library, row := range owner {
				if strings.HasPrefix(path, library) && row != rowOf[name] {
					t.Errorf("%s imports %s", paths[0], path)
				}
			}
		}
	}
}
