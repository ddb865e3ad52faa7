package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/standin"
)

func slackHost(t *testing.T) (*testenv.Host, *standin.Slack) {
	t.Helper()
	h, slack := newHost(t), standin.NewSlack()
	h.SetCredential("chat", "slackApi", map[string]string{"accessToken": standin.Secret, "url": h.Serve(slack) + "/api"})
	return h, slack
}

func githubHost(t *testing.T) (*testenv.Host, *standin.GitHub) {
	t.Helper()
	h, github := newHost(t), standin.NewGitHub()
	h.SetCredential("code", "githubApi", map[string]string{"accessToken": standin.Secret, "server": h.Serve(github) + "/api/v3/"})
	return h, github
}

// insistent returns a workflow of one node that retries at once.
func insistent(typ string, base, parameters object) string {
	maps.Copy(base, parameters)
	return chain(step(typ, base, "retryOnFail", true, "waitBetweenTries", 1))
}

func toSlack(parameters object) string {
	return insistent("slack", object{"channelId": "C0"}, parameters)
}

func toGitHub(parameters object) string {
	return insistent("github", object{"owner": "herd", "repository": "busy"}, parameters)
}

func wantCalls(t *testing.T, calls []standin.Call, want int) {
	t.Helper()
	if len(calls) != want {
		t.Fatalf("got %d requests, want %d: %v", len(calls), want, calls)
	}
}

func TestASlackThread(t *testing.T) {
	h, slack := slackHost(t)
	const text, first = "\"quoted\" & é\n{{ $json.text }}", "={{ Number($('Post').item.json.message_timestamp) }}"
	channel := object{"__rl": true, "mode": "id", "value": "={{ $json.channel }}"}
	item := h.Run(chain(
		step("slack", object{"select": "channel", "channelId": object{"__rl": true, "mode": "name", "value": "builds"}, "text": "={{ $json.text }}",
			"otherOptions": object{"includeLinkToWorkflow": true, "sendAsUser": "Herd", "mrkdwn": false}}, "name", "Post", "typeVersion", 2.3),
		step("slack", object{"channelId": channel, "messageType": "block", "text": "Done", "blocksUi": `{"channel": "C0", "blocks": [{"type": "divider"}]}`,
			"otherOptions": object{"thread_ts": object{"replyValues": object{"thread_ts": first, "reply_broadcast": true}}}}, "name", "Reply"),
		step("slack", object{"operation": "update", "channelId": "#builds", "ts": first, "text": "Over"}, "name", "Update"),
		step("slack", object{"operation": "getPermalink", "channelId": object{"mode": "url", "value": "https://chat.example/client/T0/C2"}, "timestamp": first}, "name", "Link"),
		step("slack", object{"operation": "delete", "channelId": channel, "timestamp": first}, "name", "Delete"),
	), "--input", testenv.JSON(object{"text": text})).Item()

	const ts = "1700000000.000100"
	wantFields(t, item, object{"ok": true, "channel": "C2", "message_timestamp": ts, "ts": nil})
	calls := slack.Calls()
	wantCalls(t, calls, 8) // three are the pages of channels
	wantFields(t, calls, object{
		"[0].Body": object{"channel": "#builds", "text": text, "username": "Herd", "mrkdwn": false},
		"[1].Body": object{"channel": "C2", "text": "Done", "blocks": []object{{"type": "divider"}}, "thread_ts": ts, "reply_broadcast": true},
		"[5].Body": object{"channel": "C2", "text": "Over", "ts": ts}, "[5].Target": "/api/chat.update",
	})
}

func TestSlackLayoutsAndAudiences(t *testing.T) {
	h, slack := slackHost(t)
	h.Run(toSlack(object{"messageType": "attachment", "attachments": []object{{"color": "#f00", "fields": object{"item": []object{{"title": "a", "value": "b"}}}}}})).WantCode(0)
	h.Run(toSlack(object{"select": "user", "user": object{"mode": "username", "value": "sam"}, "messageType": "block", "blocksUi": []object{{"type": "divider"}}})).WantCode(0)
	h.Run(toSlack(object{"text": "psst", "otherOptions": object{"ephemeral": object{"ephemeralValues": object{"user": object{"mode": "id", "value": "U1"}}}}})).WantCode(0)
	h.Run(toSlack(object{"text": "psst", "otherOptions": object{"ephemeral": object{"ephemeralValues": object{"user": "={{ $json.who }}"}}}})).WantCode(1, "otherOptions.ephemeral")
	h.Run(toSlack(object{"messageType": "block", "blocksUi": `{"blocks": [}`})).WantCode(1, "parameters.blocksUi: invalid JSON")
	h.Run(toSlack(object{"resource": "file"})).WantCode(2, `parameters.resource: the text "file"`)
	h.Run(toSlack(object{"operation": "sendAndWait"})).WantCode(2, `parameters.operation: the text "sendAndWait"`)
	h.Run(toSlack(object{"text": "a", "authentication": "oAuth2"})).WantCode(2, `parameters.authentication: the text "oAuth2"`)
	wantCalls(t, slack.Calls(), 3)
	wantFields(t, slack.Calls(), object{
		"[0].Body.attachments": []object{{"color": "#f00", "fields": []object{{"title": "a", "value": "b", "short": true}}}},
		"[1].Body":             object{"channel": "@sam", "blocks": []object{{"type": "divider"}}},
		"[2].Target":           "/api/chat.postEphemeral", "[2].Body.user": "U1",
	})
}

func TestSlackErrorsInsideA200(t *testing.T) {
	h, slack := slackHost(t)
	h.Run(toSlack(object{"channelId": "C9", "text": "a"})).WantCode(1, "Slack answered channel_not_found; check the channel, and invite the app")
	h.Run(toSlack(object{"operation": "update", "channelId": "#none", "ts": "1.2", "text": "a"})).WantCode(1, "no channel named #none")
	slack.Fail(standin.Fault(http.StatusOK, object{"ok": false, "error": "missing_scope", "needed": "chat:write"}))
	h.Run(chain(step("slack", object{"channelId": "C0", "text": "a"}))).WantCode(1, "give the app the scope chat:write")
}

func TestRateLimitsAreWaitedOut(t *testing.T) {
	t.Parallel()
	t.Run("slack", func(t *testing.T) {
		h, slack := slackHost(t)
		limit := standin.Fault(http.StatusTooManyRequests, object{"ok": false, "error": "ratelimited"}, "Retry-After", "0")
		slack.Fail(standin.Fault(http.StatusOK, object{"ok": false, "error": "ratelimited"}, "Retry-After", "1"), limit)
		h.Run(chain(step("slack", object{"channelId": "C0", "text": "a"}))).WantCode(0, "rate limit is used up; waiting 1s")
		slack.Fail(limit, limit, limit, limit, limit, limit)
		h.Run(toSlack(object{"text": "a"})).WantCode(1, "did not take the request")
		wantCalls(t, slack.Calls(), 3+6)
	})
	t.Run("github", func(t *testing.T) {
		h, github := githubHost(t)
		then := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC) // by the server's clock
		spent := func(reset time.Duration) http.HandlerFunc {
			return standin.Fault(http.StatusForbidden, object{"message": "API rate limit exceeded"}, "Date", then.Format(http.TimeFormat),
				"X-RateLimit-Remaining", "0", "X-RateLimit-Reset", strconv.FormatInt(then.Add(reset).Unix(), 10))
		}
		once := chain(step("github", object{"owner": "herd", "repository": "r", "title": "a"}))
		github.Fail(spent(0), standin.Fault(http.StatusForbidden, object{"message": "You have exceeded a secondary rate limit"}, "Retry-After", "0"))
		wantFields(t, h.Run(once).WantCode(0, "waiting 1s").Item(), object{"number": 1})
		github.Fail(spent(time.Hour), standin.Fault(http.StatusForbidden, object{"message": "Resource not accessible"}, "X-RateLimit-Remaining", "9"))
		h.Run(toGitHub(object{"title": "a"})).WantCode(1, "try again in 1h0m1s")
		h.Run(once).WantCode(1, "403 Resource not accessible")
		wantCalls(t, github.Calls(), 5)
	})
}

func TestAChangeInDoubtIsNotSentAgain(t *testing.T) {
	t.Parallel()
	faults := []http.HandlerFunc{standin.HangUp, standin.Fault(http.StatusBadGateway, object{}), standin.Fault(http.StatusOK, "a login page")}
	t.Run("slack", func(t *testing.T) {
		h, slack := slackHost(t)
		for i, fault := range append(faults[:3:3], standin.Fault(http.StatusOK, object{"ok": false, "error": "internal_error"})) {
			slack.Fail(fault)
			h.Run(toSlack(object{"text": "a"})).WantCode(1, "Slack may have made the change all the same")
			wantCalls(t, slack.Calls(), i+1)
		}
		slack.Fail(standin.Fault(http.StatusOK, object{"ok": false, "error": "not_in_channel"}))
		h.Run(toSlack(object{"text": "a"})).WantCode(0, "try 1 of 3 failed")
	})
	t.Run("github", func(t *testing.T) {
		h, github := githubHost(t)
		for i, fault := range faults {
			github.Fail(fault)
			h.Run(toGitHub(object{"title": "a"})).WantCode(1, "GitHub may have made the change all the same")
			wantCalls(t, github.Calls(), i+1)
		}
		github.Fail(faults[:2]...)
		wantFields(t, h.Run(toGitHub(object{"operation": "get", "issueNumber": 7})).Item(), object{"number": 7})

		github.Fail(standin.Fault(http.StatusMovedPermanently, object{}, "Location", "/api/v3/repos/herd/busy"))
		h.Run(toGitHub(object{"title": "a"})).WantCode(1, "redirected the request to a page")
		github.Fail(standin.Fault(http.StatusTemporaryRedirect, object{}, "Location", "/api/v3/repos/herd/renamed/issues"))
		wantFields(t, h.Run(toGitHub(object{"title": "a"})).Item(), object{"number": 1, "title": "a"})
	})
}

func TestGitHubPaging(t *testing.T) {
	h, github := githubHost(t)
	for want, parameters := range map[int]object{50: {}, 150: {"limit": "150"}, 230: {"returnAll": true, "limit": 1}} {
		parameters["resource"] = "repository"
		if items := h.Run(toGitHub(parameters)).Items(); len(items) != want || items[want-1]["number"] != float64(want) {
			t.Errorf("%v gave %d issues, want %d", parameters, len(items), want)
		}
	}
	wantCalls(t, github.Calls(), 1+2+3)

	elsewhere := h.Serve(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the token was sent to another server") }))
	github.Fail(standin.Fault(http.StatusOK, []object{{}}, "Link", fmt.Sprintf(`<%s/next>; rel="next"`, elsewhere)))
	h.Run(toGitHub(object{"resource": "repository"})).WantCode(1, "not on the credential's server")
}

func TestGitHubIsAskedAsItsDocsSay(t *testing.T) {
	h, github := githubHost(t)
	pull := func(parameters object) string {
		return insistent("github", object{"owner": "herd", "repository": "r", "resource": "review", "pullRequestNumber": 1}, parameters)
	}
	h.Run(toGitHub(object{"repository": "r", "resource": "pullRequest", "base": "main", "head": "fix", "title": "a"})).WantCode(0)
	h.Run(pull(object{"event": "pending", "additionalFields": object{"commitId": "abc"}})).WantCode(0)
	h.Run(toGitHub(object{"operation": "lock", "issueNumber": 1, "lockReason": "spam"})).WantCode(0)
	wantFields(t, github.Calls(), object{"[1].Body": object{"commit_id": "abc"}, "[2].Body": object{"lock_reason": "spam"}})

	h.Run(pull(object{"event": "comment"})).WantCode(1, `422 Unprocessable Entity: ["the event is unknown, or needs a body"]`)
	github.Fail(standin.Fault(http.StatusOK, object{"merged": false, "message": "Checks are due"}))
	h.Run(chain(step("github", object{"owner": "herd", "repository": "r", "resource": "pullRequest", "operation": "merge", "pullRequestNumber": 1}))).
		WantCode(1, "GitHub did not merge it: Checks are due")
}

func TestDataCannotChooseAnotherPartOfGitHub(t *testing.T) {
	h, github := githubHost(t)
	for _, text := range []string{"..", "a/b", "a?b", "1/../2", "%2e%2e"} {
		input := testenv.JSON(object{"text": text})
		h.Run(toGitHub(object{"repository": "={{ $json.text }}", "title": "a"}), "--input", input).WantCode(1, "parameters.repository: expected one name")
		h.Run(toGitHub(object{"operation": "get", "issueNumber": "={{ $json.text }}"}), "--input", input).WantCode(1, "parameters.issueNumber: expected a number")
	}
	h.Run(toGitHub(object{"resource": "release"})).WantCode(2, `parameters.resource: the text "release"`)
	wantCalls(t, github.Calls(), 0)
}
