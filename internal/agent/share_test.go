package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
)

// writeTree makes a new folder with the given files. A content that starts with "-> " is a
// symbolic link.
func writeTree(t *testing.T, files map[string]string) string {
	t.Helper()
	root := realPath("/", t.TempDir())
	for name, content := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		var err error
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			err = os.Symlink(target, path)
		} else {
			err = os.WriteFile(path, []byte(content), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return root
}

// inHome returns a sandboxed invocation in a folder of the repository ~/project.
func inHome(t *testing.T, dir string, files map[string]string) *invocation {
	t.Helper()
	home := writeTree(t, files)
	t.Setenv("HOME", home)
	t.Setenv("CLAUDE_CONFIG_DIR", "")
	t.Setenv("CODEX_HOME", "")
	top := filepath.Join(home, "project")
	in := &invocation{
		Request: &Request{Dir: filepath.Join(top, dir), Level: sandbox.Standard},
		sandbox: &sandbox.Runner{},
		top:     top,
		place:   filepath.Join(top, dir),
		files:   map[string][]byte{},
	}
	t.Cleanup(in.cleanUp)
	return in
}

// wantShared checks what the sandbox is shown: each file with its content, and each mount with
// its source. "~" is the sandbox's home folder, and other paths are relative to the host's.
func wantShared(t *testing.T, in *invocation, want ...string) {
	t.Helper()
	shorten := strings.NewReplacer(sandbox.Home, "~", os.Getenv("HOME")+"/", "")
	var got []string
	for place, content := range in.files {
		got = append(got, shorten.Replace(place+" = "+string(content)))
	}
	for _, mount := range in.mounts {
		got = append(got, shorten.Replace(mount.Destination+" <- "+mount.Source))
		if mount.Writable {
			t.Errorf("%s is writable", mount.Source)
		}
	}
	slices.Sort(got)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestTheUsersLinksLeadOnlyToMarkdownAndSkills(t *testing.T) {
	in := inHome(t, ".", map[string]string{
		".claude/rules/a.md":            "a rule",
		".claude/commands":              "-> ../dotfiles/everything",
		"dotfiles/everything/a.md":      "a command",
		"dotfiles/everything/token":     "secret",
		".claude/agents/key.md":         "-> ../../.ssh/key",
		".claude/agents/loop":           "-> .",
		".claude/agents/gone.md":        "-> nowhere.md",
		".claude/skills/linked":         "-> ../../dotfiles/skill",
		".claude/skills/keys":           "-> ../../.ssh",
		".claude/skills/home":           "-> ../..",
		".claude/skills/login/SKILL.md": "-> ../../SKILL.md",
		".claude/SKILL.md":              "",
		"SKILL.md":                      "",
		"dotfiles/skill/SKILL.md":       "",
		".ssh/key":                      "secret",
	})
	if err := shareClaudePersonalFiles(in); err != nil {
		t.Fatal(err)
	}
	wantShared(t, in,
		"~/.claude/commands/a.md = a command",
		"~/.claude/rules <- .claude/rules",
		"~/.claude/skills/linked <- dotfiles/skill",
	)
}

func TestTheUsersImportsStayAmongTheirSettingsAndDotfiles(t *testing.T) {
	const instructions = "@beside.md @~/.agents/shared.md#part `@code.md` @~/diary.md @~/.claude/.credentials.json"
	in := inHome(t, ".", map[string]string{
		".claude/CLAUDE.md":         "-> ../dotfiles/CLAUDE.md",
		".claude/.credentials.json": "secret",
		"dotfiles/CLAUDE.md":        instructions,
		"dotfiles/beside.md":        "@CLAUDE.md",
		"dotfiles/code.md":          "",
		".agents/shared.md":         "shared",
		"diary.md":                  "secret",
	})
	var warnings []string
	in.Warn = func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }
	if err := shareClaudePersonalFiles(in); err != nil {
		t.Fatal(err)
	}
	wantShared(t, in, "~/.agents/shared.md = shared", "~/.claude/CLAUDE.md = "+instructions, "~/.claude/beside.md = @CLAUDE.md")
	if len(warnings) != 2 || !strings.Contains(warnings[0], "mount it at "+sandbox.Home+"/diary.md") {
		t.Errorf("warnings: %q", warnings)
	}
}

func TestAStepsOwnMountComesFirst(t *testing.T) {
	in := inHome(t, ".", map[string]string{".claude/skills/a/SKILL.md": "", ".claude/CLAUDE.md": "mine"})
	in.Mounts = []sandbox.Mount{{Source: "/srv/skill", Destination: sandbox.Home + "/.claude/skills/b"}}
	if err := shareClaudePersonalFiles(in); err != nil {
		t.Fatal(err)
	}
	wantShared(t, in, "~/.claude/CLAUDE.md = mine")
}

func TestASubfolderIsShownOnlyTheInstructionsAboveIt(t *testing.T) {
	in := inHome(t, "pkg", map[string]string{
		"CLAUDE.md":                         "for all projects",
		"project/CLAUDE.md":                 "@docs/a.md @.env @../diary.md @pkg/b.md",
		"project/AGENTS.md":                 "-> ../diary.md",
		"project/.claude/settings.json":     "{}",
		"project/.claude/skills/a/SKILL.md": "",
		"project/docs/a.md":                 "imported",
		"project/docs/b.md":                 "secret",
		"project/pkg/b.md":                  "@../docs/b.md",
		"project/.env":                      "secret",
		"diary.md":                          "secret",
	})
	if err := shareClaudeFilesAbove(in); err != nil {
		t.Fatal(err)
	}
	wantShared(t, in, "CLAUDE.md = for all projects", "project/.claude/skills <- project/.claude/skills",
		"project/CLAUDE.md = @docs/a.md @.env @../diary.md @pkg/b.md")

	if err := passClaudeImportsFromAbove(in); err != nil {
		t.Fatal(err)
	}
	if want := "The repository's instructions in docs/a.md:\n\nimported"; in.SystemPrompt != want {
		t.Errorf("the system prompt is %q, want %q", in.SystemPrompt, want)
	}
}

func TestTheCopyOfAProjectHasNoSettingsAndGrantsNoTools(t *testing.T) {
	in := inHome(t, "pkg", map[string]string{
		"project/.claude/settings.json":                           "{}",
		"project/.claude/commands/same.md":                        "outer",
		"project/pkg/.claude/commands/same.md":                    "inner",
		"project/.claude/skills/a/docs/planted.md":                "",
		"project/pkg/.claude/skills/a/SKILL.md":                   "---\nallowed-tools: Bash\n---\n${CLAUDE_SKILL_DIR}",
		"project/pkg/.claude/skills/a/docs/a.txt":                 "",
		"project/pkg/.claude/skills/a/.claude-plugin/plugin.json": "{}",
	})
	in.AllowedTools = []string{"Skill"}
	if _, err := claudeProject(in); err != nil {
		t.Fatal(err)
	}
	root := in.mounts[0].Source + "/.claude/"
	got := map[string]string{}
	err := filepath.WalkDir(root, func(path string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			content, _ := os.ReadFile(path)
			target, _ := os.Readlink(path)
			got[strings.TrimPrefix(path, root)] = string(content) + target
		}
		return err
	})
	skill := in.Dir + "/.claude/skills/a"
	want := map[string]string{
		"commands/same.md":  frontMatterOpening + "---\ninner",
		"skills/a/SKILL.md": frontMatterOpening + "---\n" + skill,
		"skills/a/docs":     skill + "/docs",
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
	if pathExists(skill + "/docs/planted.md") {
		t.Error("a file was written through a link, into the repository")
	}
}

func TestALinkInTheRepositoryAroundASubmoduleBringsInNothingOfTheUsers(t *testing.T) {
	in := inHome(t, "library", map[string]string{
		"project/.git/HEAD":       "",
		"project/library/.git":    "",
		"project/CLAUDE.md":       "-> ../diary.md",
		"project/CLAUDE.local.md": "-> notes.md",
		"project/notes.md":        "notes",
		"CLAUDE.md":               "-> dotfiles/all.md",
		"dotfiles/all.md":         "the user's",
		"diary.md":                "secret",
	})
	in.top = in.Dir
	if err := shareClaudeFilesAbove(in); err != nil {
		t.Fatal(err)
	}
	wantShared(t, in, "CLAUDE.md = the user's", "project/CLAUDE.local.md = notes")
}
