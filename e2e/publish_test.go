package e2e

import (
	"encoding/base64"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
	"github.com/nightherd-dev/nightherd/internal/testenv/standin"
)

// forged is a repository whose origin, example/shop, is on a stand-in for GitHub.
type forged struct {
	repo
	forge       *standin.Forge
	server, url string
}

// atForge begins a git command that works on the forge's copy.
const atForge = "git -C ../forge/example/shop.git "

func newForged(t *testing.T) forged {
	f := forged{repo: newRepo(t)}
	f.Write("Makefile", "test:\n\t"+runTest+"\n")
	f.commit()
	f.forge = standin.NewForge(f.Home + "/forge")
	f.server = f.Serve(f.forge)
	f.url = f.server + "/example/shop.git"
	f.sh("git init -q --bare ../forge/example/shop.git; git push -q ../forge/example/shop.git main; git remote add origin " + f.url)
	f.SetCredential("github", "githubApi", map[string]string{"accessToken": standin.Secret, "server": f.server})
	return f
}

func (f forged) openIssue(title, body string) {
	request, _ := http.NewRequest(http.MethodPost, f.server+"/repos/example/shop/issues",
		strings.NewReader(testenv.JSON(object{"title": title, "body": body, "html_url": f.server + "/example/shop/issues/1"})))
	request.Header.Set("Authorization", "token "+standin.Secret)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		f.t.Fatal(err)
	}
	response.Body.Close()
}

// onlyPull returns the one pull request, and checks that it has the solution.
func (f forged) onlyPull() object {
	f.t.Helper()
	pulls := f.forge.Pulls()
	if len(pulls) != 1 {
		f.t.Fatalf("got %d pull requests, want 1: %v", len(pulls), pulls)
	}
	f.want(atForge+"show "+pulls[0]["head"].(object)["ref"].(string)+":value", "42")
	return pulls[0]
}

func TestAnIssueBecomesAPullRequestAndTheAgentNeverHasTheToken(t *testing.T) {
	f := newForged(t)
	f.openIssue("The value is wrong", "It should be `42`; $(touch x)")
	f.sh("printf '#!/bin/sh\ntouch " + f.Home + "/hooked' | tee .git/hooks/pre-push > .git/hooks/reference-transaction; chmod +x .git/hooks/*")
	encoded := base64.StdEncoding.EncodeToString([]byte("x-access-token:" + standin.Secret))
	model := &scripted.Model{Answer: "It is 42 now.", Commands: []string{
		solve + `; env; git config --list; git remote -v; cat /proc/[0-9]*/environ | tr -d '\0' | grep -c -e 'stand-in-[s]ecret' -e 'extra[H]eader' > found`,
		"git push " + f.url + " HEAD:refs/heads/mine",
	}}
	f.login(scripted.Cases{{Model: model}})
	outcome := f.Nightherd("fix", "--issue", f.server+"/example/shop/issues/1", "--verify", runTest, "--pr").WantCode(0)
	wantText(t, outcome.Stdout, "Opened    "+f.server+"/example/shop/pull/1")

	pull := f.onlyPull()
	wantFields(t, pull, object{"title": "The value is wrong", "base.ref": "main", "draft": false})
	wantText(t, pull["body"], "It is 42 now.", "\n    After     passed\n", "Closes "+f.server+"/example/shop/issues/1")
	wantNoText(t, pull["body"], f.Home)
	f.want(atForge+"show "+pull["head"].(object)["ref"].(string)+":found; "+atForge+"branch --list mine", "0")
	sent := (&realAgent{model: model}).sent()
	wantText(t, sent, "It should be `42`; $(touch x)")
	wantNoText(t, sent+outcome.Stdout+outcome.Stderr, standin.Secret, encoded)
	f.want("grep -rl -e "+standin.Secret+" -e "+encoded+" .git "+f.State+" || true; test ! -e ../hooked", "")
}

func TestTheTokenGoesOnlyToItsOwnServer(t *testing.T) {
	f := newForged(t)
	other := f.Serve(f.forge)
	f.Run(step("workspace", object{"repository": other + "/example/shop.git"})).WantCode(1, "could not read Username")
	wantFields(t, f.Run(step("workspace", object{"repository": f.url})).Item(), object{"base.branch": "main", "base.commit": f.sh("git rev-parse HEAD")})
	outcome := f.Run(step("workspace", object{"repository": strings.Replace(f.url, "//", "//me:hunter2@", 1)})).WantCode(1, "the URL holds a login")
	wantNoText(t, outcome.Stderr, "hunter2")
	f.Run(step("workspace", object{"repository": f.url, "ref": "--upload-pack=touch x"})).WantCode(1, "cannot be the name of a branch")
}

func TestSubmodulesOfAURLComeOnlyFromItsServer(t *testing.T) {
	f := newForged(t)
	elsewhere := standin.NewForge(f.Home + "/forge")
	asked := false
	other := f.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { asked = true; elsewhere.ServeHTTP(w, r) }))
	f.sh(`git clone -q --bare . ../forge/example/lib.git; for name in near far; do git submodule -q add "$PWD/../forge/example/lib.git" $name; done
		git config -f .gitmodules submodule.near.url ../lib.git; git config -f .gitmodules submodule.far.url ` + other + `/example/lib.git
		git commit -qam Modules; git push -q ../forge/example/shop.git main`)
	item := f.Run(chain(step("workspace", object{"repository": f.url}), step("verify", object{"command": "test -s near/value", "baseline": true}))).Item()
	if wantFields(t, item, object{"before.passed": true, "left_out.submodules": []string{"far"}}); asked {
		t.Error("the other server was asked")
	}
}

func publishing(members ...string) string {
	return chain(append([]string{step("workspace", object{}), step("claudeCode", inWorkspace)}, members...)...)
}

func TestAPullRequestWhoseAnswerWasLostIsNotOpenedAgain(t *testing.T) {
	f := newForged(t)
	f.fake(solve)
	f.forge.Opened = func() { standin.HangUp(nil, nil) }
	item := f.Run(publishing(step("verify", object{"command": runTest}), step("publish", object{"title": "Fix", "pull_request": true}))).
		WantCode(0, "trying again").Item()
	wantFields(t, item, object{"pull_request.number": 1, "commit": f.onlyPull()["head"].(object)["sha"]})
}

func TestOnlyTheChangeThatPassedIsPublished(t *testing.T) {
	r := newRepo(t)
	r.fake(solve + "; echo x >> more")
	verify, publish := step("verify", object{"command": runTest}), step("publish", object{"title": "Fix"})
	r.Run(publishing(publish)).WantCode(1, "has not passed a verify node")
	r.Run(publishing(step("verify", object{"command": "false"}), publish)).WantCode(1, "has not passed a verify node")
	r.Run(publishing(verify, step("claudeCode", inWorkspace, "name", "Again"), publish)).WantCode(1, "has not passed a verify node")
	r.Run(publishing(verify, step("publish", object{"title": "Fix", "branch": "main"}))).WantCode(1, "already has a branch main")
	r.want("git rev-list --all --count", "1")
	r.Run(publishing(step("publish", object{"title": "Fix", "branch": "mine", "require_verified": false}))).Item()
	r.want("git show mine:value", "42")
}

func TestAChangeSurvivesAPushThatFails(t *testing.T) {
	f := newForged(t)
	f.fake(solve)
	f.sh("cd ../forge/example/shop.git; mkdir -p hooks; printf '#!/bin/sh\nexit 1' > hooks/pre-receive; chmod +x hooks/pre-receive")
	f.Nightherd("fix", "x", "--verify", runTest, "--pr").WantCode(1, "git push", "The change is in the branch nightherd/x-")
	f.want("git show $(git branch --list --format='%(refname)' 'nightherd/*'):value", "42")
}

func TestARunThatIsKilledWhilePublishingOpensNoSecondPullRequest(t *testing.T) {
	f := newForged(t)
	model := &scripted.Model{Commands: []string{solve}, Answer: "Done."}
	f.login(scripted.Cases{{Model: model}})
	cmd, opened, killed := f.Command("fix", "Make it 42", "--verify", runTest, "--pr"), make(chan struct{}), make(chan struct{})
	f.forge.Opened = sync.OnceFunc(func() {
		close(opened)
		<-killed
	})
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	testenv.Await(t, "the pull request", func() bool {
		select {
		case <-opened:
			return true
		default:
			return false
		}
	})
	if err := cmd.Process.Kill(); err != nil {
		t.Error(err)
	}
	f.Finish(cmd)
	close(killed)

	asked := len(model.Requests())
	item := f.Nightherd("resume", f.lastExecution(), "--output", "items").Item()
	wantFields(t, item, object{"pull_request.number": 1, "commit": f.onlyPull()["head"].(object)["sha"]})
	if len(model.Requests()) != asked {
		t.Error("the agent ran again")
	}
}

func (r repo) lastExecution() string {
	return r.Nightherd("executions", "list", "--json").Items()[0]["id"].(string)
}

func TestFixUsesTheGitHubCredentialThatIsNamed(t *testing.T) {
	f := newForged(t)
	f.openIssue("The value is wrong", "")
	f.fake(solve)
	f.SetCredential("expired", "githubApi", map[string]string{"accessToken": "a-token-that-has-expired", "server": f.server})
	command := []string{"fix", "--issue", f.server + "/example/shop/issues/1", "--verify", runTest, "--pr"}
	f.Nightherd(command...).WantCode(2, "there are 2 credentials")
	f.Nightherd(append(command, "--credential", "github")...).WantCode(0)
	wantFields(t, f.onlyPull(), object{"title": "The value is wrong"})
}
