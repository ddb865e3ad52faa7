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

// chatServer returns a client of a server that plays one script for each chat connection. Each
// line of a script is one of these:
//
//   - the fields of a frame to send,
//   - ">" followed by the start of a frame's type, to expect that frame from the client,
//   - "cut", to close the connection, or
//   - "freeze", to stop reading from it.
func chatServer(t *testing.T, scripts ...[]string) *Client {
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
		want, expected := strings.CutPrefix(line, ">")
		switch {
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
	// claimed is the end of a run whose abort the server accepted, but did not carry out.
	claimed = `"kind": "complete", "aborted": true, "exitCode": 1`
	idle    = `"kind": "chat_subscribed", "isProcessing": false`
	noUsage = `"kind": "status", "provider": "claude", "tokenBudget": {"used": 0}`
)

func says(kind, content string) string {
	return fmt.Sprintf(`"kind": %q, "content": %q`, kind, content)
}

// numbered gives the events among the lines their sequence numbers, starting with first.
func numbered(first int, lines ...string) []string {
	for i, line := range lines {
		if strings.HasPrefix(line, `"kind"`) && !strings.Contains(line, "chat_subscribed") {
			lines[i] = fmt.Sprintf(`"seq": %d, %s`, first, line)
			first++
		}
	}
	return lines
}

// afterSend returns a script in which the server accepts a message, and then plays the lines.
func afterSend(lines ...string) []string {
	return numbered(1, append([]string{">send", ">subscribe", running}, lines...)...)
}

func summary(o *Outcome, err error) string {
	if isUnknown(err) {
		return "unknown: " + err.Error()
	}
	if err != nil {
		return "refused: " + err.Error()
	}
	return fmt.Sprintf("%s %q %q, %d asked, %d missed", o.Status, o.Text, o.Problem, len(o.Permissions), o.Missed)
}

func TestHowATurnIsJudged(t *testing.T) {
	t.Parallel()
	pending := running + `, "pendingPermissions": [{"requestId": "r", "toolName": "Bash"}]`
	for name, c := range map[string]struct {
		approval ApprovalPolicy
		scripts  [][]string
		want     string
	}{
		"deltas alone are the text": {
			scripts: [][]string{
				afterSend(
					says("stream_delta", "He"),
					says("stream_delta", "y"),
					says("stream_end", ""),
					says("stream_delta", "you"),
					success,
				),
			},
			want: `completed "Hey\n\nyou" "", 0 asked, 0 missed`,
		},
		"whole messages win over deltas": {
			scripts: [][]string{afterSend(says("stream_delta", "Hey"), says("text", "Hey"), says("text", "you"), success)},
			want:    `completed "Hey\n\nyou"`,
		},
		"what others say is left out": {
			scripts: [][]string{
				afterSend(
					says("text", "a sub-agent")+`, "parentToolUseId": "t"`,
					says("text", "me")+`, "role": "user"`,
					says("thinking", "hm"),
					`"sessionId": "other", "seq": 50, `+success,
					`"type": "taskmaster-tasks-updated"`,
					says("text", "Mine"),
					success,
				),
			},
			want: `completed "Mine"`,
		},
		"an error that the agent got over": {
			scripts: [][]string{afterSend(says("error", "Reconnecting 1/5"), says("text", "Done"), success)},
			want:    `completed "Done"`,
		},
		"an error that it did not": {
			scripts: [][]string{afterSend(says("text", "So"), says("error", "boom"), success)},
			want:    `error "So" "boom"`,
		},
		"an exit code alone": {
			scripts: [][]string{afterSend(`"kind": "complete", "exitCode": 3`)},
			want:    `error "" "the agent ended with exit code 3"`,
		},
		"an error that never comes": {
			scripts: [][]string{afterSend(says("text", "API Error: 500"), noUsage, success)},
			want:    `error "API Error: 500"`,
		},
		"an answer that cost nothing": {
			scripts: [][]string{afterSend(says("text", "Total cost: 0"), noUsage, success)},
			want:    `completed "Total cost: 0"`,
		},
		"a suspect end, and no more": {
			scripts: [][]string{afterSend(noUsage, success, "cut")},
			want:    "unknown: the connection was lost at the end",
		},
		"a refusal": {
			scripts: [][]string{{">send", ">subscribe", `"kind": "protocol_error", "code": "RUN_IN_PROGRESS", "error": "Busy"`}},
			want:    "refused: Busy (RUN_IN_PROGRESS)",
		},
		"an abort that is only claimed": {
			scripts: [][]string{afterSend(asks, ">abort", claimed)},
			want:    "unknown: the server accepted an abort but did not stop the agent",
		},
		"someone else's, only claimed": {
			scripts: [][]string{afterSend(claimed)},
			want:    "unknown: the server accepted an abort",
		},
		"two requests, and one abort": {
			scripts: [][]string{afterSend(asks, ">abort", asks+`, "requestId": "r2"`, stopped)},
			want:    "so the run was aborted\", 2 asked",
		},
		"someone else approves in the end": {
			scripts: [][]string{afterSend(asks, ">abort", success)},
			want:    "completed",
		},
		"a lost abort is sent again": {
			scripts: [][]string{afterSend(asks, ">abort", "cut"), numbered(2, ">subscribe", pending, ">abort", stopped)},
			want:    "approval_required",
		},
		"a lost answer is sent again": {
			approval: Approve,
			scripts: [][]string{
				afterSend(asks, ">permission-response", "cut"),
				numbered(2, ">subscribe", pending, ">permission-response", success),
			},
			want: "1 asked",
		},
		"a replay neither repeats nor hides": {
			scripts: [][]string{
				afterSend(says("text", "a"), "cut"),
				append(
					numbered(1, `>subscribe","sessions":[{"sessionId":"s","lastSeq":1}`, running, says("text", "a")),
					numbered(5, says("text", "b"), success)...,
				),
			},
			want: `completed "a\n\nb" "", 0 asked, 3 missed`,
		},
		"a run that ends just before the subscription": {
			scripts: [][]string{afterSend("cut"), {">subscribe", idle}},
			want:    "unknown: the run ended while",
		},
		"a message that may not have arrived": {
			scripts: [][]string{{">send", "cut"}},
			want:    "unknown: the connection was lost before",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client := chatServer(t, c.scripts...)
			client.timeouts.lateError = 200 * time.Millisecond
			if strings.Contains(name, "suspect") {
				client.timeouts.lateError = time.Hour
			}
			if got := summary(client.Chat(t.Context(), Turn{SessionID: "s", Approval: c.approval})); !strings.Contains(got, c.want) {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestASilentConnectionIsReplaced(t *testing.T) {
	t.Parallel()
	c := chatServer(t, afterSend("freeze"), numbered(1, ">subscribe", running, success))
	c.timeouts.ping = 500 * time.Millisecond
	if got := summary(c.Chat(t.Context(), Turn{SessionID: "s"})); !strings.HasPrefix(got, "completed") {
		t.Error(got)
	}
}

func TestAServerThatStaysAwayIsGivenUp(t *testing.T) {
	t.Parallel()
	c := chatServer(t, afterSend("cut"))
	c.timeouts.reconnect = 200 * time.Millisecond
	_, err := c.Chat(t.Context(), Turn{SessionID: "s"})
	wantError(t, err, "did not come back", "may still be running in session s")
}

func TestAnAbortWaitsForTheAgentToStart(t *testing.T) {
	t.Parallel()
	for want, script := range map[string][]string{
		// Had the abort come sooner, the next frame would not be this subscription.
		`aborted "" "enough"`: afterSend("cut"),
		"unknown: enough, and the server did not confirm the abort": afterSend(),
	} {
		c := chatServer(t, script, numbered(1, ">subscribe", running, says("thinking", ""), ">abort", stopped))
		if strings.HasPrefix(want, "unknown") {
			c.timeouts.abort = 100 * time.Millisecond
		}
		ctx, cancel := context.WithCancelCause(t.Context())
		f, err := c.newFollower(ctx, Turn{SessionID: "s"})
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
		{[]string{">subscribe", idle}, "not_running"},
		{numbered(1, ">subscribe", running, asks, ">abort", stopped), "aborted"},
		{numbered(1, ">subscribe", running, asks, ">abort", success), "not_running"},
		{numbered(1, ">subscribe", running, asks, ">abort", claimed), "unknown"},
	} {
		if got := summary(chatServer(t, c.script).Abort(t.Context(), "s")); !strings.HasPrefix(got, c.want) {
			t.Errorf("%q gave %s, want %s", c.script, got, c.want)
		}
	}
}

func TestHowAJobIsJudged(t *testing.T) {
	t.Parallel()
	const done = `"type": "done"`
	const githubError = `"type": "github-error", "error": "the second"`
	complete := `"kind": "complete"`
	for want, events := range map[string][]string{
		`completed "Hi"`:                            {says("stream_delta", "H"), says("stream_delta", "i"), complete, success, done},
		"ended without reporting that it had":       {says("text", "Hi"), done},
		"exit code 1":                               {`"kind": "complete", "exitCode": 1`, success, done},
		`error "" "the first"`:                      {success, says("error", "the first"), githubError, done},
		"unknown: the stream ended early; CloudCLI": {says("text", "Hi"), success},
	} {
		stream := "data: {" + strings.Join(events, "}\n\ndata: {") + "}\n\n"
		c := stub(t, routes{"/api/agent": reply(http.StatusOK, "text/event-stream", stream)})
		if got := summary(c.Job(t.Context(), nil, nil, Watch{})); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
