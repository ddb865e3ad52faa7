//go:build cloudcli

package live

import (
	"bytes"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
)

// proxy forwards TCP connections to a server, and cuts or stalls them when a test says so.
type proxy struct {
	url string

	mu      sync.Mutex
	open    []net.Conn
	down    bool
	sockets int         // chat sockets so far
	taken   int         // confirmations of a run so far
	cutAt   string      // cut everything once this has gone to the client
	stall   chan func() // hold up the first frame that a client sends
}

func newProxy(t *testing.T, s *server) *proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	p := &proxy{url: "http://" + listener.Addr().String()}
	var running sync.WaitGroup
	running.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			server, err := net.Dial("tcp", strings.TrimPrefix(s.URL, "http://"))
			if err != nil || !p.admit(client, server) {
				client.Close()
				continue
			}
			running.Go(func() { p.up(client, server) })
			running.Go(func() { p.back(server, client) })
		}
	})
	t.Cleanup(func() {
		listener.Close()
		p.cut(true)
		running.Wait()
	})
	return p
}

func (p *proxy) locked(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f()
}

func (p *proxy) admit(client, server net.Conn) (admitted bool) {
	p.locked(func() {
		if admitted = !p.down; admitted {
			p.open = append(p.open, client, server)
		} else {
			server.Close()
		}
	})
	return admitted
}

func pass(from, to net.Conn, before, after func(chunk []byte)) {
	defer to.Close()
	buffer := make([]byte, 64<<10)
	for n, err := from.Read(buffer); err == nil; n, err = from.Read(buffer) {
		before(buffer[:n])
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
		after(buffer[:n])
	}
}

func (p *proxy) up(client, server net.Conn) {
	var stall chan func()
	pass(client, server, func(chunk []byte) {
		if stall != nil {
			resumed := make(chan struct{})
			stall <- func() { close(resumed) }
			<-resumed
			stall = nil
		}
		if bytes.HasPrefix(chunk, []byte("GET /ws ")) {
			p.locked(func() { p.sockets, stall, p.stall = p.sockets+1, p.stall, nil })
		}
	}, func([]byte) {})
}

func (p *proxy) back(server, client net.Conn) {
	pass(server, client, func([]byte) {}, func(chunk []byte) {
		var due bool
		p.locked(func() {
			if due = p.cutAt != "" && bytes.Contains(chunk, []byte(p.cutAt)); due {
				p.cutAt = ""
			}
			if bytes.Contains(chunk, []byte(`"chat_subscribed"`)) {
				p.taken++
			}
		})
		if due {
			p.cut(false)
		}
	})
}

// cut ends every connection. With down, it also refuses new ones until the next cut.
func (p *proxy) cut(down bool) {
	p.locked(func() {
		for _, conn := range p.open {
			conn.Close()
		}
		p.open, p.down = nil, down
	})
}

// stallSocket holds up what the next chat socket sends. The channel gives a function
// that lets it through, once there is something.
func (p *proxy) stallSocket() <-chan func() {
	arrived := make(chan func(), 1)
	p.locked(func() { p.stall = arrived })
	return arrived
}

// await waits until a counter of the proxy has reached n.
func (p *proxy) await(t *testing.T, counter *int, n int) {
	t.Helper()
	testenv.Await(t, "the client", func() (reached bool) {
		p.locked(func() { reached = *counter >= n })
		return reached
	})
}

func behindProxy(t *testing.T) (direct, proxied *user, p *proxy) {
	t.Helper()
	direct = chatter(t)
	proxied, p = newUser(t, direct.server), newProxy(t, direct.server)
	proxied.connect(p.url, password, direct.server.apiKey)
	return direct, proxied, p
}

func TestATurnSurvivesItsSocket(t *testing.T) {
	_, u, p := behindProxy(t)
	dir := u.folder()
	model := hold(&scripted.Model{Commands: []string{"touch first; while [ ! -e go ]; do sleep 0.1; done", "echo second >>log"}, Answer: "All done."})
	turn := u.start(step("conversation send", "projectPath", dir, "message", u.server.prompt(model), "approvalPolicy", "approve", "outputMode", "fullEventLog"))

	// The first cut comes before the agent has said anything.
	model.awaitRequest(t)
	p.await(t, &p.taken, 1)
	p.cut(false)
	p.await(t, &p.sockets, 2)
	close(model.released)

	// The second lasts so long that a result and a request for permission have to be replayed.
	testenv.Await(t, "the first command", func() bool { return u.Exists(dir + "/first") })
	p.cut(true)
	asked := len(model.Handler.(*scripted.Model).Requests())
	u.Write(dir+"/go", "")
	testenv.Await(t, "the second model call", func() bool { return len(model.Handler.(*scripted.Model).Requests()) > asked })
	p.cut(false)

	var results []struct {
		Status, Text       string
		PermissionRequests []object
		Events             []struct{ Seq int }
	}
	u.Finish(turn).WantCode(0, "reconnecting to CloudCLI").Decode(&results)
	r := results[0]
	u.equal([]any{r.Status, r.Text, len(r.PermissionRequests), u.Read(dir + "/log")}, []any{"completed", "All done.", 2, "second\n"})
	for i, event := range r.Events {
		u.equal(event.Seq, i+1)
	}
}

func TestARunThatEndsUnseenIsAFailure(t *testing.T) {
	t.Parallel()
	for name, another := range map[string]bool{"the session is idle": false, "another run has begun": true} {
		t.Run(name, func(t *testing.T) {
			direct, u, p := behindProxy(t)
			id := direct.do("conversation send", "projectPath", u.folder(), "message", u.says("An older answer."))["sessionId"]
			model := hold(&scripted.Model{Answer: "An unseen answer."})
			send := step("conversation send", "sessionId", id, "message", u.server.prompt(model))
			send["retryOnFail"] = true
			turn := u.start(send)
			model.awaitRequest(t)
			p.await(t, &p.taken, 1)
			p.cut(true)
			close(model.released)
			testenv.Await(t, "the run to end", func() bool { return find(direct.list("conversation listRunning"), "sessionId", id) == nil })
			if another {
				next := hold(&scripted.Model{Answer: "Someone else's answer."})
				defer direct.Finish(direct.start(step("conversation send", "sessionId", id, "message", u.server.prompt(next))))
				defer close(next.released)
				next.awaitRequest(t)
			}
			p.cut(false)
			out := u.Finish(turn).WantCode(1, "the run ended while the connection was lost")
			u.lacks(out.Stdout+out.Stderr, "answer.", "try 1 of")
		})
	}
}

func TestASocketLostBetweenAFalseSuccessAndItsError(t *testing.T) {
	_, u, p := behindProxy(t)
	p.locked(func() { p.cutAt = `"kind":"complete"` })
	send := step("conversation send", "projectPath", u.folder(), "message", u.server.prompt(&scripted.Model{Status: 401}), "failOnError", true)
	// On a busy machine the error can come in the same packet, and be seen after all.
	if out := u.Run(workflow(send)).WantCode(1); !strings.Contains(out.Stderr, "status error") {
		u.contains(out.Stderr, "lost at the end of a run that may have failed")
	}

	p.locked(func() { p.cutAt = `"kind":"complete"` })
	u.want(u.do("conversation send", "projectPath", u.folder(), "message", u.says("Whole.")), "status", "completed", "text", "Whole.")
}

func TestAJobWhoseStreamIsCutIsUnknown(t *testing.T) {
	_, u, p := behindProxy(t)
	p.locked(func() { p.cutAt = `"session-id"` })
	model := hold(&scripted.Model{})
	defer close(model.released)
	u.fails("the job may still be running in session ", "agent run", "projectPath", u.folder(), "message", u.server.prompt(model))
}
