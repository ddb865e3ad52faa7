package github

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/node/outbound"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/nodetest"
	"github.com/nightherd-dev/nightherd/internal/testenv/standin"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const (
	inRepository = `"owner": "acme", "repository": "app", `
	listIssues   = `"owner": "acme", "repository": "busy", "resource": "repository", "operation": "getIssues", `
)

type object = map[string]any

func newRunner(t *testing.T) (nodetest.Runner, *standin.GitHub) {
	server := standin.NewGitHub()
	fields := value.NewObject("accessToken", standin.Secret, "server", "http://api.github.test")
	runner := nodetest.Runner{
		Type:        Node(nodetest.Serve(t, server)),
		Credentials: credential.Set{{Type: credential.GitHub, Fields: fields}},
	}
	return runner, server
}

func describeLastCall(server *standin.GitHub) string {
	calls := server.Calls()
	last := calls[len(calls)-1]
	return last.Method + " " + last.Target + " " + testenv.JSON(last.Body)
}

func TestTheRequestOfEachKindOfOperation(t *testing.T) {
	const (
		issue  = `"resource": "issue", "issueNumber": 1, `
		pull   = `"resource": "pullRequest", "pullRequestNumber": 1, `
		review = `"resource": "review", "pullRequestNumber": 1, `
	)
	runner, server := newRunner(t)
	// The order matters, since later operations work on what earlier ones have created.
	for _, tt := range []struct{ parameters, want string }{
		{
			`"title": "T", "labels": [{"label": "bug"}, {}]`,
			`POST /repos/acme/app/issues {"assignees":[],"body":"","labels":["bug"],"title":"T"}`,
		},
		{issue + `"operation": "edit", "editFields": {"body": ""}`, `PATCH /repos/acme/app/issues/1 {"body":""}`},
		{issue + `"operation": "lock"`, `PUT /repos/acme/app/issues/1/lock {"lock_reason":"resolved"}`},
		{
			`"resource": "pullRequest", "base": "main", "head": "fix", "title": "T"`,
			`POST /repos/acme/app/pulls {"base":"main","body":"","draft":false,"head":"fix","title":"T"}`,
		},
		{review + `"event": "pending"`, `POST /repos/acme/app/pulls/1/reviews {}`},
		{
			review + `"additionalFields": {"commitId": "abc"}`,
			`POST /repos/acme/app/pulls/1/reviews {"commit_id":"abc","event":"APPROVE"}`,
		},
		{review + `"operation": "get", "reviewId": 2`, `GET /repos/acme/app/pulls/1/reviews/2 {}`},
		{
			pull + `"operation": "merge", "commitTitle": "T", "commitMessage": ""`,
			`PUT /repos/acme/app/pulls/1/merge {"commit_title":"T","merge_method":"merge"}`,
		},
		{
			`"resource": "repository", "limit": 5, "getRepositoryIssuesFilters": {"state": "all", "labels": ""}`,
			`GET /repos/acme/app/issues?per_page=5&state=all {}`,
		},
		{`"resource": "repository", "operation": "get"`, `GET /repos/acme/app {}`},
	} {
		if result := runner.Run(t, inRepository+tt.parameters); result.Error != "" {
			t.Fatalf("%s: %s", tt.parameters, result.Error)
		}
		if got := describeLastCall(server); got != tt.want {
			t.Errorf("%s:\n got %s\nwant %s", tt.parameters, got, tt.want)
		}
	}
	diff := runner.Run(t, inRepository+pull+`"operation": "getDiff"`)
	if !strings.HasPrefix(diff.JSON(), `[{"diff":"diff --git`) {
		t.Errorf("got %s %s, want the diff as text", diff.JSON(), diff.Error)
	}
}

func TestAListIsFetchedOnlyAsFarAsItIsWanted(t *testing.T) {
	for parameters, want := range map[string]struct{ items, requests int }{
		`"limit": 3`:        {3, 1},
		`"limit": 101`:      {101, 2},
		`"returnAll": true`: {230, 3},
	} {
		runner, server := newRunner(t)
		result := runner.Run(t, listIssues+parameters)
		if len(result.Items) != want.items || len(server.Calls()) != want.requests {
			t.Errorf("%s: got %d items in %d requests, want %+v", parameters, len(result.Items), len(server.Calls()), want)
		}
	}
}

func TestTheTokenDoesNotFollowALinkToAnotherServer(t *testing.T) {
	runner, server := newRunner(t)
	server.Fail(standin.Fault(http.StatusOK, []any{}, "Link", `<http://other.test/more>; rel="next"`))
	result := runner.Run(t, listIssues+`"returnAll": true`)
	if !strings.Contains(result.Error, "not on the credential's server") || len(server.Calls()) != 1 {
		t.Errorf("got %q after %d requests", result.Error, len(server.Calls()))
	}
}

func TestAReplyThatIsNoSuccessFails(t *testing.T) {
	const merge = inRepository + `"resource": "pullRequest", "operation": "merge", "pullRequestNumber": 1`
	for want, fault := range map[string]http.HandlerFunc{
		"GitHub did not merge it: Conflict":     standin.Fault(http.StatusOK, object{"merged": false, "message": "Conflict"}),
		"may have made the change all the same": standin.Fault(http.StatusOK, "a sign-in page"),
		`422 Invalid: ["no base"]`:              standin.Fault(422, object{"message": "Invalid", "errors": []string{"no base"}}),
		"what the token may not see":            standin.Fault(http.StatusNotFound, object{}),
	} {
		runner, server := newRunner(t)
		server.Fail(fault)
		if got := runner.Run(t, merge).Error; !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestOnlyANameIsAcceptedAsARepository(t *testing.T) {
	for text, want := range map[string]string{
		"my-app_2.js":                      "my-app_2.js",
		"https://github.com/acme/app.git":  "app",
		"https://github.com/acme/app/pull": "app",
		"https://github.com/acme":          "",
		"..":                               "",
		"app/hooks":                        "",
		"app?a":                            "",
		"a%2Fb":                            "",
	} {
		got, err := readName(node.Args{Object: value.NewObject("repository", text)}, "repository", 2)
		if got != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestARateLimitIsToldFromALackOfPermission(t *testing.T) {
	quota := func(remaining string) http.Header {
		return http.Header{"X-Ratelimit-Remaining": {remaining}, "X-Ratelimit-Reset": {"30"}, "Date": {"Thu, 01 Jan 1970 00:00:00 GMT"}}
	}
	secondary := value.NewObject("message", "A secondary Rate Limit")
	for name, tt := range map[string]struct {
		reply       outbound.Reply
		wantLimited bool
		wantWait    time.Duration
	}{
		"a named wait":     {outbound.Reply{Status: 403, Header: http.Header{"Retry-After": {"7"}}}, true, 7 * time.Second},
		"a used-up quota":  {outbound.Reply{Status: 403, Header: quota("0")}, true, 31 * time.Second},
		"only a message":   {outbound.Reply{Status: 403, JSON: secondary}, true, outbound.UnknownWait},
		"only the status":  {outbound.Reply{Status: 429}, true, outbound.UnknownWait},
		"no permission":    {outbound.Reply{Status: 403, Header: quota("9")}, false, 0},
		"the quota's last": {outbound.Reply{Status: 200, Header: quota("0")}, false, 0},
	} {
		wait, limited := rateLimited(&tt.reply)
		if limited != tt.wantLimited || (limited && wait != tt.wantWait) {
			t.Errorf("%s: got %v, %v; want %v, %v", name, wait, limited, tt.wantWait, tt.wantLimited)
		}
	}
}

func TestOpenPullOpensNoSecondPullRequest(t *testing.T) {
	earlier := func(state, branch, commit string) object {
		return object{"number": 7, "state": state, "head": object{"ref": branch, "sha": commit}}
	}
	for name, tt := range map[string]struct {
		earlier    object
		wantNumber int
	}{
		"an open one":                     {earlier("open", "fix", "old"), 7},
		"a closed one for this commit":    {earlier("closed", "fix", "new"), 7},
		"a closed one for another commit": {earlier("closed", "fix", "old"), 1},
		"one for another branch":          {earlier("open", "other", "new"), 1},
	} {
		runner, server := newRunner(t)
		server.Fail(standin.Fault(http.StatusOK, []object{tt.earlier}))
		dial := nodetest.Serve(t, server)
		runner.Type.Run = func(ctx context.Context, call *node.Call) (node.Outputs, error) {
			pull, err := OpenPull(ctx, call, dial, Pull{Owner: "acme", Repository: "app", Base: "main", Branch: "fix", Commit: "new"})
			return node.Outputs{{value.Derive(0, pull)}}, err
		}
		result := runner.Run(t, inRepository+`"title": "T"`)
		if result.Error != "" || value.Whole(result.Items[0].JSON.Get("number")) != tt.wantNumber {
			t.Errorf("with %s: got %s %s, want the number %d", name, result.JSON(), result.Error, tt.wantNumber)
		}
	}
}
