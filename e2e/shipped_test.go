package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
	"github.com/nightherd-dev/nightherd/internal/testenv/standin"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
)

// write writes a shipped workflow out and makes the one edit that the stand-in needs.
func (f forged) write(name string) string {
	file := f.Home + "/" + name + ".yaml"
	f.Nightherd("init", name, file).WantCode(0)
	return f.Write(file, strings.ReplaceAll(f.Read(file), "https://github.com/example/shop.git", f.url))
}

func (f forged) slack() *standin.Slack {
	slack := standin.NewSlack()
	f.SetCredential("slack", "slackApi", map[string]string{"accessToken": standin.Secret, "url": f.Serve(slack) + "/api"})
	return slack
}

func TestEveryShippedWorkflowIsValidWithoutAWarning(t *testing.T) {
	f := newForged(t)
	f.slack()
	list := f.Nightherd("init").WantCode(0).Stdout
	for _, name := range shipped.Names() {
		wantText(t, list, name+" ")
		wantText(t, f.Read(testenv.Root()+"/docs/shipped-workflows.md"), "`"+name+"`")
		if warnings := f.Nightherd("validate", f.write(name)).WantCode(0).Stderr; warnings != "" {
			t.Error(warnings)
		}
	}
	f.Nightherd("init", "fox").WantCode(2, `did you mean "fix"`)
}

func TestFixWrittenOutRunsAsAnyWorkflow(t *testing.T) {
	r := newRepo(t)
	r.fake(solve)
	r.Nightherd("init", "fix").WantCode(0)
	r.Nightherd("init", "fix").WantCode(2, "fix.yaml exists")
	item := r.Nightherd("run", "fix.yaml", "--input", `{"task": "Make it 42", "verify": "sh test.sh"}`).Item()
	r.want("git show "+item["branch"].(string)+":value", "42")
}

func TestReviewersFindingsBecomeOneReport(t *testing.T) {
	r := newRepo(t)
	finding := func(line int, severity, title string) object {
		return object{"file": "value", "line": line, "severity": severity, "title": title, "detail": "About " + title}
	}
	reviewer := func(findings ...object) *scripted.Model {
		return &scripted.Model{Commands: []string{"echo 0 > value"}, Answer: testenv.JSON(object{"findings": findings})}
	}
	first, second := reviewer(finding(9, "low", "style"), finding(1, "medium", "odd")), reviewer(finding(1, "high", "unsafe\x1b[2J"))
	r.login(scripted.Cases{{When: "wrong behaviour and missed cases", Model: first}, {Model: second}})
	wantText(t, r.Nightherd("review").WantCode(0).Stdout, "Nothing has changed")

	r.sh("git checkout -qb topic; echo committed > value; git commit -qam Topic; echo uncommitted > draft")
	before := r.sh(usersState)
	var report object
	r.Nightherd("review", "--agent", "claude,codex", "--json").WantCode(0).Decode(&report)
	wantFields(t, report, object{"findings[0].severity": "high", "findings[0].reviewers": []int{1, 0}, "findings[1].title": "style", "findings[2]": nil, "base": r.sh("git rev-parse main")})
	for _, model := range []*scripted.Model{first, second} {
		wantText(t, (&realAgent{model: model}).sent(), "+committed", "+uncommitted", "Read-only file system")
	}
	outcome := r.Nightherd("review", "--base", "HEAD", "--fail-on", "high").WantCode(1, "a finding of high severity")
	wantText(t, outcome.Stdout, "value:1: high: unsafe\uFFFD[2J (2 of 2)", "    odd: About odd", "Findings: 2. Files: 1.")
	r.want(usersState, before)
}

func TestARedRunIsRepairedOnce(t *testing.T) {
	f := newForged(t)
	f.sh("git checkout -qb topic; echo 7 > value; git commit -qam Break; git push -q ../forge/example/shop.git topic")
	f.fake(`case $prompt in *"got 7, want 42"*) ` + solve + `; esac`)
	file := f.write("ci-repair")
	deliver := func(conclusion, branch, from string) {
		f.Nightherd("run", file, "--input", testenv.JSON(object{"action": "completed", "repository": object{"full_name": "example/shop"}, "workflow_run": object{
			"conclusion": conclusion, "head_branch": branch, "head_sha": f.sh("git rev-parse topic"), "head_repository": object{"full_name": from}, "html_url": "the-run",
		}})).WantCode(0)
	}
	deliver("success", "topic", "example/shop")
	deliver("failure", "topic", "stranger/shop")
	deliver("failure", "nightherd/repair", "example/shop")
	if pulls := f.forge.Pulls(); len(pulls) > 0 {
		t.Fatalf("there is a pull request: %v", pulls)
	}
	deliver("failure", "topic", "example/shop")
	deliver("failure", "topic", "example/shop")
	wantFields(t, f.onlyPull(), object{"title": "Repair CI on topic", "base.ref": "topic"})
}

func TestEachThreadOfAChatIsOneConversation(t *testing.T) {
	f := newForged(t)
	slack, file := f.slack(), f.write("chat")
	model := &scripted.Model{Commands: []string{"cat test.sh"}, Answer: "It is <1>."}
	f.login(scripted.Cases{{Model: model}})
	ask := func(question string, event object) string {
		event["type"], event["channel"], event["text"] = "app_mention", "C1", "<@U1> "+question
		f.Nightherd("run", file, "--input", testenv.JSON(event)).WantCode(0)
		requests := model.Requests()
		return requests[len(requests)-1].Body
	}
	wantText(t, ask("What about herons &amp;amp; egrets?", object{"ts": "1.000001"}), "want 42", "herons &amp; egrets")
	wantNoText(t, ask("What about otters?", object{"ts": "2.000001"}), "herons")
	wantText(t, ask("And then?", object{"ts": "3.000001", "thread_ts": "1.000001"}), "herons")
	for i, thread := range []string{"1.000001", "2.000001", "1.000001"} {
		wantFields(t, slack.Calls()[i].Body, object{"channel": "C1", "thread_ts": thread, "markdown_text": "It is <1>."})
	}
}

func TestALabelledIssueBecomesAPullRequestOnceItIsApproved(t *testing.T) {
	f := newForged(t)
	file := f.write("issue-to-pr")
	f.openIssue("Make it 42", "")
	deliver := func(label string) *testenv.Outcome {
		return f.Nightherd("run", file, "--input", testenv.JSON(object{"action": "labeled", "label": object{"name": label}, "issue": object{"number": 1, "title": "Make it 42"}}))
	}
	f.fake("echo 2 > value")
	deliver("question").WantCode(0)
	deliver("nightherd").WantCode(1, "the last attempt changed nothing")
	calls := f.forge.Calls()
	wantText(t, calls[len(calls)-1], "/issues/1/comments", "No change passed the check", "After     failed")

	f.fake(solve)
	deliver("nightherd").WantCode(3)
	f.Nightherd("reject", f.lastExecution()).WantCode(0)
	deliver("nightherd").WantCode(3)
	wantText(t, f.Nightherd("approvals", "--json").WantCode(0).Stdout, `-1\n+42`)
	f.want(atForge+"branch --list 'nightherd/*'", "")
	f.Nightherd("approve", f.lastExecution()).WantCode(0)
	wantText(t, f.onlyPull()["body"], "Closes #1")
}

func TestAServerRunsTheShippedWorkflowsAtTheAddressesThatTheyName(t *testing.T) {
	f := newForged(t)
	slack := standin.NewSlack()
	f.SetCredential("slack", "slackApi", map[string]string{"accessToken": standin.Secret, "url": f.Serve(slack) + "/api", "signatureSecret": "slack-secret"})
	f.SetCredential("github", "githubApi", map[string]string{"accessToken": standin.Secret, "server": f.server, "webhookSecret": "github-secret"})
	f.fake(solve)
	for _, name := range []string{"issue-to-pr", "ci-repair", "backlog", "chat"} {
		f.Write("flows/"+name+".yaml", f.Read(f.write(name)))
	}
	s := f.StartServer("--workflows", "flows")
	fromGitHub := func(path, event string, payload object) string {
		payload["repository"] = object{"full_name": "example/shop"}
		body := testenv.JSON(payload)
		return s.Send("POST", "/webhook/"+path, body, "X-GitHub-Event", event, "X-Hub-Signature-256", "sha256="+hexMAC("github-secret", body)).Want(200).Execution()
	}

	id := fromGitHub("issue-to-pr", "issues", object{"action": "labeled", "label": object{"name": "nightherd"}, "issue": object{"number": 1, "title": "Make it 42"}})
	s.AwaitStatus(id, "waiting")
	f.Nightherd("approve", id).WantCode(0)
	s.AwaitStatus(id, "success")
	wantFields(t, f.onlyPull(), object{"title": "Make it 42"})

	s.AwaitStatus(fromGitHub("ci-repair", "workflow_run", object{"action": "completed", "workflow_run": object{
		"conclusion": "failure", "head_branch": "main", "head_sha": f.sh("git rev-parse main"), "head_repository": object{"full_name": "example/shop"}, "html_url": "the-run",
	}}), "success")
	wantFields(t, f.forge.Pulls(), object{"[1].title": "Repair CI on main"})

	const mention = `{"event_id": "Ev1", "event": {"type": "app_mention", "channel": "C1", "ts": "1.000001", "text": "Well?"}}`
	now := fmt.Sprint(time.Now().Unix())
	reply := s.Send("POST", "/webhook/chat", mention, "X-Slack-Request-Timestamp", now, "X-Slack-Signature", "v0="+hexMAC("slack-secret", "v0:"+now+":"+mention))
	s.AwaitStatus(reply.Want(200).Execution(), "success")
	wantFields(t, slack.Calls(), object{"[0].Body.markdown_text": "Done."})
}
