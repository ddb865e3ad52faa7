package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	shellwords "mvdan.cc/sh/v3/shell"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	projectfile "github.com/nightherd-dev/nightherd/internal/workspace/project"
)

// eachFile runs a test for each file, below the given places of the checkout, whose
// name matches.
func eachFile(t *testing.T, places []string, pattern string, test func(t *testing.T, h *testenv.Host, path string)) {
	t.Parallel()
	for _, place := range places {
		err := filepath.WalkDir(filepath.Join(testenv.Root(), place), func(path string, _ fs.DirEntry, err error) error {
			if regexp.MustCompile(pattern).MatchString(path) {
				t.Run(strings.TrimPrefix(path, testenv.Root()+"/"), func(t *testing.T) { test(t, newHost(t), path) })
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

var pages = []string{"README.md", "docs"}

// commandLines returns the words of each line of text that runs nightherd or make.
func commandLines(t *testing.T, text string) (commands [][]string) {
	t.Helper()
	text = strings.ReplaceAll(text, "\\\n", " ")
	for _, line := range regexp.MustCompile(`(?m)(?:^|\| )(?:bin/)?((?:nightherd|make) .*?)(?: +[#>].*)?$`).FindAllStringSubmatch(text, -1) {
		words, err := shellwords.Fields(line[1], func(name string) string { return name })
		if err != nil {
			t.Fatalf("%s: %v", line[1], err)
		}
		commands = append(commands, words)
	}
	return commands
}

func TestEveryExampleFileIsValid(t *testing.T) {
	eachFile(t, []string{"examples"}, `\.yaml$`, func(_ *testing.T, h *testenv.Host, path string) { h.Nightherd("validate", path).WantCode(0) })
}

// A fenced block is a workflow if it is marked yaml or json, the configuration if it
// is marked "yaml config", a project's file if it is marked "yaml project",
// and commands if it is marked sh.
func TestEveryExampleInTheDocsIsValid(t *testing.T) {
	eachFile(t, pages, `\.md$`, func(t *testing.T, h *testenv.Host, path string) {
		makefiles, _ := filepath.Glob(testenv.Root() + "/tools/*/*.mk")
		var rules strings.Builder
		for _, file := range append(makefiles, testenv.Root()+"/Makefile") {
			rules.WriteString("\n" + h.Read(file))
		}
		for _, block := range regexp.MustCompile("(?ms)^```([^\n]+)\n(.*?)^```").FindAllStringSubmatch(h.Read(path), -1) {
			switch kind, text := block[1], block[2]; kind {
			case "yaml", "json":
				h.Nightherd("validate", h.Workflow(text)).WantCode(0)
			case "yaml config":
				h.Write(h.State+"/config.yaml", text)
				h.Nightherd("validate", h.Workflow(passOn)).WantCode(0)
			case "yaml project":
				if _, err := (projectfile.File{Path: path, Text: text}).Parse(); err != nil {
					t.Error(err)
				}
			case "sh":
				for _, words := range commandLines(t, text) {
					checkCommand(t, h, rules.String(), words)
				}
			}
		}
	})
}

func checkCommand(t *testing.T, h *testenv.Host, rules string, words []string) {
	if words[0] == "make" {
		wantText(t, rules, "\n"+words[1]+":")
		return
	}
	h.Nightherd(append(words[1:], "--help")...).WantCode(0) // an unknown command or flag is found first
	for _, word := range words {
		if strings.HasPrefix(word, "examples/") && !h.Exists(testenv.Root()+"/"+word) {
			t.Errorf("%s does not exist", word)
		}
	}
}

func TestEveryLinkInTheDocsLeadsSomewhere(t *testing.T) {
	eachFile(t, pages, `\.md$`, func(t *testing.T, h *testenv.Host, path string) {
		prose := regexp.MustCompile("(?ms)^```.*?^```|`[^`\n]*`").ReplaceAllString(h.Read(path), "")
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`).FindAllStringSubmatch(prose, -1) {
			target := path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			if _, err := os.Stat(target); err != nil || link[2] != "" && !slices.Contains(anchors(h.Read(target)), link[2]) {
				t.Errorf("%s leads nowhere", link[0][1:])
			}
		}
		if name := filepath.Base(path); name != "README.md" {
			wantText(t, h.Read(testenv.Root()+"/README.md"), "(docs/"+name+")")
		}
	})
}

func anchors(page string) (list []string) {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1) {
		list = append(list, strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return list
}
