//go:build cloudcli

package live

import (
	"os"
	"regexp"
	"strings"
	"testing"

	shellwords "mvdan.cc/sh/v3/shell"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
)

// commands finds the lines that run nightherd in a file of the repository, and returns the arguments
// of each. The example's names are replaced by the test's own.
func (u *user) commands(path string, replacements ...string) (commands [][]string) {
	u.t.Helper()
	text := strings.NewReplacer(replacements...).Replace(u.Read(testenv.Root() + "/" + path))
	for _, line := range regexp.MustCompile(`(?m)^(?:#   )?nightherd ((?:run|cloudcli) .*)`).FindAllStringSubmatch(text, -1) {
		words, err := shellwords.Fields(line[1], nil)
		must(u.t, err)
		commands = append(commands, words)
	}
	must(u.t, os.CopyFS(u.Project+"/examples", os.DirFS(testenv.Root()+"/examples")))
	return commands
}

func TestExampleConversation(t *testing.T) {
	u := chatter(t)
	// The example's messages do not name a script for the model, so the folder's name does. The model sees that too.
	model := &scripted.Model{Commands: []string{"echo turn >>REVIEW.md"}, Answer: "Reviewed."}
	dir := u.folder() + "/" + strings.TrimSuffix(strings.TrimPrefix(u.server.prompt(model), "Follow "), ".")
	must(t, os.Mkdir(dir, 0o755))
	u.want(u.Nightherd(u.commands("examples/cloudcli/conversation.yaml", "/home/me/app", dir)[0]...).Item(), "status", "completed", "text", "Reviewed.")
	u.contains(saw(model), "slug.js", "Write those findings")
	u.equal(u.Read(dir+"/REVIEW.md"), "turn\n") // denied in the first turn, and approved in the second
}

func TestExampleAgentJob(t *testing.T) {
	t.Parallel()
	s := ownServer(t, "IS_SANDBOX=1")
	must(t, s.register())
	must(t, s.Call("POST", "/api/settings/credentials", tokenOfAge(0), object{"credentialName": "mine", "credentialType": "github_token", "credentialValue": "stored-token"}, nil))
	u := newUser(t, s)
	_, origin := u.repository("app", map[string]string{"a": "a"})
	task := u.runs("touch CHANGES && git add CHANGES && git commit -m 'Add a changelog'")
	out := u.Nightherd(u.commands("examples/cloudcli/agent-job.yaml", "Add a changelog.", task)[0]...)
	u.want(out.Item(), "pullRequest", "https://github.com/acme/app/pull/7", "summary", "Ran it.")
	u.lacks(out.Stderr, "warn")
	u.contains(u.git(origin, "log", "--all", "--format=%s"), "Add a changelog")
}

func TestTheCommandsInTheDocsRun(t *testing.T) {
	u := chatter(t)
	id, dir := u.project()
	u.git(dir, "init")
	u.Write("report.pdf", "%PDF")
	u.Write("skill.yaml", "\uFEFFentries:\r\n  - {directoryName: from-the-docs, content: Be brief.}\r\n")
	for _, args := range u.commands("docs/cloudcli.md", "/home/me/app", dir, " ID ", " "+id.(string)+" ", "What does this project do?", u.says("Little.")) {
		if len(u.Nightherd(args...).Items()) == 0 {
			t.Errorf("%q gave no items", args)
		}
	}
	u.equal([]string{u.Read("copy.pdf"), u.git(dir, "log", "--format=%s")}, []string{"%PDF", "Add the report"})
	u.equal(u.Exists(u.server.home+"/.claude/skills/from-the-docs/SKILL.md"), true)
}
