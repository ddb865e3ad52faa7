package github

import (
	"net/http"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/node"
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
