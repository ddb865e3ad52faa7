package cloudcli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// gateway plays one script for each connection. A line of a script is a frame to
// send, ">" and the start of a frame to expect, "cut", or "freeze".
func gateway(t *testing.T, scripts ...[]string) *Client {
	t.Helper()
	var connections atomic.Int32
	return stub(t, routes{
		"/api/providers/sessions/running": replyJSON(`{"sessions": [{"sessionId": "s", "startedAt": 1}]}`),
		"/ws": func(w http.ResponseWriter, r *http.Request) {
			n := int(connections.Add(1)) - 1
			if n >= len(scripts) {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			conn, _ := websocket.Accept(w, r, nil)
			defer conn.CloseNow() //nolint:errcheck // the client may have gone
			play(t, conn, scripts[n])
		},
	})
}

func play(t *testing.T, conn *websocket.Conn, script []string) {
	ctx := context.Background()
	for _, line := range script {
		switch want, expected := strings.CutPrefix(line, ">"); {
		case line == "cut":
			return
		case line == "freeze":
			<-t.Context().Done()
			return
		case expected:
			if _, got, _ := conn.Read(ctx); !strings.HasPrefix(string(got), `{"type":"chat.`+want) {
				t.Errorf("the client sent %s, want chat.%s", got, want)
			}
		default:
			_ = conn.Write(ctx, websocket.MessageText, []byte(`{"sessionId": "s", `+line+"}"))
		}
	}
	if _, got, err := conn.Read(ctx); err == nil {
		t.Errorf("the client also sent %s", got)
	}
}

const (
	running = `"kind": "chat_subscribed", "isProcessing": true, "lastSeq": 99, "timestamp": "2026-01-01T00:00:00.000Z"`
	asks    = `"kind": "permission_request", "requestId": "r", "toolName": "Bash"`
	success = `"kind": "complete", "success": true, "exitCode": 0`
	stopped = `"kind": "complete", "aborted": true, "exitCode": 0`
	claimed = `"kind": "complete", "aborted": true, "exitCode": 1`
	noUsage = `"kind": "status", "provider": "claude", "tokenBudget": {"used": 0}`
)

func says(kind, content string) string {
	return fmt.Sprintf(`"kind": %q, "content": %q`, kind, content)
}

// numbered numbers frames, starting with first.
func numbered(first int, lines ...string) []string {
	for i, line := range lines {
		if strings.HasPrefix(line, `"kind"`) && !strings.Contains(line, "chat_subscribed") {
			lines[i] = fmt.Sprintf(`"seq": %d, %s`, first, line)
			first++
		}
	}
	return lines
}

// begun is a script in which a message is taken.
func begun(lines ...string) []string {
	return numbered(1, append([]string{">send", ">subscribe", running}, lines...)...)
}

func summary(o *Outcome, err error) string {
	if isUnknown(err) {
		return "unknown: " + err.Error()
	} else if err != nil {
		return "refused: " + err.Error()
	}
	return fmt.Sprintf("%s %q %q, %d asked, %d missed", o.Status, o.Text, o.Problem, len(o.Permissions), o.Missed)
}

func TestHowATurnIsJudged(t *testing.T) {
	t.Parallel()
	pending := running + `, "pendingPermissions": [{"requestId": "r", "toolName": "Bash"}]`
	for name, c := range map[string]struct {
		approval Approval
		scripts  [][]string
		want     string
	}{
		"deltas alone are the text": {"", [][]string{begun(says("stream_delta", "He"), says("stream_delta", "y"), says("stream_end", ""), says("stream_delta", "you"), success)},
			`completed "Hey\n\nyou" "", 0 asked, 0 missed`},
		"whole messages win over deltas": {"", [][]string{begun(says("stream_delta", "Hey"), says("text", "Hey"), says("text", "you"), success)},
			`completed "Hey\n\nyou"`},
		"what others say is left out": {"", [][]string{begun(says("text", "a sub-agent")+`, "parentToolUseId": "t"`, says("text", "me")+`, "role": "user"`, says("thinking", "hm"),
			`"sessionId": "other", "seq": 50, `+success, `"type": "taskmaster-tasks-updated"`, says("text", "Mine"), success)}, `completed "Mine"`},
		"an error that the agent got over": {"", [][]string{begun(says("error", "Reconnecting 1/5"), says("text", "Done"), success)}, `completed "Done"`},
		"an error that it did not":         {"", [][]string{begun(says("text", "So"), says("error", "boom"), success)}, `error "So" "boom"`},
		"an exit code alone":               {"", [][]string{begun(`"kind": "complete", "exitCode": 3`)}, `error "" "the agent ended with exit code 3"`},
		"an error that never comes":        {"", [][]string{begun(says("text", "API Error: 500"), noUsage, success)}, `error "API Error: 500"`},
		"an answer that cost nothing":      {"", [][]string{begun(says("text", "Total cost: 0"), noUsage, success)}, `completed "Total cost: 0"`},
		"a suspect end, and no more":       {"", [][]string{begun(noUsage, success, "cut")}, "unknown: the connection was lost at the end"},
		"a refusal":                        {"", [][]string{{">send", ">subscribe", `"kind": "protocol_error", "code": "RUN_IN_PROGRESS", "error": "Busy"`}}, "refused: Busy (RUN_IN_PROGRESS)"},

		"an abort that is only claimed":    {"", [][]string{begun(asks, ">abort", claimed)}, "unknown: the server accepted an abort but did not stop the agent"},
		"someone else's, only claimed":     {"", [][]string{begun(claimed)}, "unknown: the server accepted an abort"},
		"two requests, and one abort":      {"", [][]string{begun(asks, ">abort", asks+`, "requestId": "r2"`, stopped)}, "so the run was aborted\", 2 asked"},
		"someone else approves in the end": {"", [][]string{begun(asks, ">abort", success)}, "completed"},
		"a lost abort is sent again":       {"", [][]string{begun(asks, ">abort", "cut"), numbered(2, ">subscribe", pending, ">abort", stopped)}, "approval_required"},
		"a lost answer is sent again":      {Approve, [][]string{begun(asks, ">permission-response", "cut"), numbered(2, ">subscribe", pending, ">permission-response", success)}, "1 asked"},
		"a replay neither repeats nor hides": {"", [][]string{begun(says("text", "a"), "cut"),
			append(numbered(1, `>subscribe","sessions":[{"sessionId":"s","lastSeq":1}`, running, says("text", "a")), numbered(5, says("text", "b"), success)...)}, `completed "a\n\nb" "", 0 asked, 3 missed`},
		"a run that ends just before the subscription": {"", [][]string{begun("cut"), {">subscribe", `"kind": "chat_subscribed", "isProcessing": false`}}, "unknown: the run ended while"},
		"a message that may not have arrived":          {"", [][]string{{">send", "cut"}}, "unknown: the connection was lost before"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client := gateway(t, c.scripts...)
			client.patience.suspect = 200 * time.Millisecond
			if strings.Contains(name, "suspect") {
				client.patience.suspect = time.Hour
			}
			if got := summary(client.Chat(t.Context(), Turn{SessionID: "s", Approval: c.approval})); !strings.Contains(got, c.want) {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestASilentConnectionIsReplaced(t *testing.T) {
	t.Parallel()
	c := gateway(t, begun("freeze"), numbered(1, ">subscribe", running, success))
	c.patience.ping = 500 * time.Millisecond
	if got := summary(c.Chat(t.Context(), Turn{SessionID: "s"})); !strings.HasPrefix(got, "completed") {
		t.Error(got)
	}
}

func TestAServerThatStaysAwayIsGivenUp(t *testing.T) {
	t.Parallel()
	c := gateway(t, begun("cut"))
	c.patience.reconnect = 200 * time.Millisecond
	_, err := c.Chat(t.Context(), Turn{SessionID: "s"})
	wantError(t, err, "did not come back", "may still be running in session s")
}

func TestAnAbortWaitsForTheAgentToStart(t *testing.T) {
	t.Parallel()
	for want, script := range map[string][]string{
		// Had the abort come sooner, the next frame would not be this subscription.
		`aborted "" "enough"`: begun("cut"),
		"unknown: enough, and the server did not confirm the abort": begun(),
	} {
		c := gateway(t, script, numbered(1, ">subscribe", running, says("thinking", ""), ">abort", stopped))
		if strings.HasPrefix(want, "unknown") {
			c.patience.stopping = 100 * time.Millisecond
		}
		ctx, cancel := context.WithCancelCause(t.Context())
		f, err := c.newFollower(ctx, "s", Watch{})
		if err != nil {
			t.Fatal(err)
		}
		f.socket.send(value.NewObject("type", "chat.send"))
		f.subscribe()
		cancel(errors.New("enough"))
		if got := summary(f.follow(ctx)); !strings.HasPrefix(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
		f.close()
	}
}

func TestAStandaloneAbort(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		script []string
		want   string
	}{
		{[]string{">subscribe", `"kind": "chat_subscribed", "isProcessing": false`}, "not_running"},
		{numbered(1, ">subscribe", running, asks, ">abort", stopped), "aborted"},
		{numbered(1, ">subscribe", running, asks, ">abort", success), "not_running"},
		{numbered(1, ">subscribe", running, asks, ">abort", claimed), "unknown"},
	} {
		if got := summary(gateway(t, c.script).Abort(t.Context(), "s")); !strings.HasPrefix(got, c.want) {
			t.Errorf("%q gave %s, want %s", c.script, got, c.want)
		}
	}
}

func TestHowAJobIsJudged(t *testing.T) {
	t.Parallel()
	const done = `"type": "done"`
	for want, events := range map[string][]string{
		`completed "Hi"`:                            {says("stream_delta", "H"), says("stream_delta", "i"), `"kind": "complete"`, success, done},
		"ended without reporting that it had":       {says("text", "Hi"), done},
		"exit code 1":                               {`"kind": "complete", "exitCode": 1`, success, done},
		`error "" "the first"`:                      {success, says("error", "the first"), `"type": "github-error", "error": "the second"`, done},
		"unknown: the stream ended early; CloudCLI": {says("text", "Hi"), success},
	} {
		c := stub(t, routes{"/api/agent": reply(http.StatusOK, "text/event-stream", "data: {"+strings.Join(events, "}\n\ndata: {")+"}\n\n")})
		if got := summary(c.Job(t.Context(), nil, nil, Watch{})); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
