package cloudcli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// socket is one WebSocket connection to the server's chat. Each message on it, called a frame, is a JSON object.
type socket struct {
	conn *websocket.Conn
	// frames is closed when the connection is lost, after err has been set.
	frames chan *value.Object
	err    error

	stop    context.CancelFunc
	running sync.WaitGroup
}

// dial opens a socket, which outlives ctx. The caller must close it.
func (c *Client) dial(ctx context.Context) (*socket, error) {
	conn, err := c.openWebSocket(ctx, "")
	if err != nil {
		return nil, err
	}
	conn.SetReadLimit(MaxReply)

	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	s := &socket{conn: conn, frames: make(chan *value.Object, 64), stop: stop}
	s.running.Go(func() { s.read(ctx) })
	s.running.Go(func() { s.ping(ctx, c.timeouts.ping) })
	return s, nil
}

// openWebSocket connects to the server. If the server rejects the token, it tries once more with
// a new one. rejectedToken is "" on the first attempt.
func (c *Client) openWebSocket(ctx context.Context, rejectedToken string) (*websocket.Conn, error) {
	token, err := c.login(ctx, rejectedToken)
	if err != nil {
		return nil, err
	}
	attempt, cancel := context.WithTimeout(ctx, c.timeouts.ping)
	defer cancel()
	options := &websocket.DialOptions{HTTPClient: c.reads, HTTPHeader: c.header(Login, token)}
	conn, res, err := websocket.Dial(attempt, c.credential.BaseURL+"/ws", options)
	switch {
	case err == nil:
		return conn, nil
	case res == nil:
		return nil, fmt.Errorf("open the chat socket: %w", networkCause(ctx, err))
	case res.StatusCode == http.StatusUnauthorized && rejectedToken == "":
		return c.openWebSocket(ctx, token)
	}
	const format = "open the chat socket: GET /ws gave HTTP %d; a proxy in front of the server must pass WebSocket upgrades on"
	return nil, fmt.Errorf(format, res.StatusCode)
}

// read delivers frames until the connection is lost. Reading also answers the server's pings, so
// it must go on for as long as the socket is open.
func (s *socket) read(ctx context.Context) {
	defer close(s.frames)
	for {
		_, data, err := s.conn.Read(ctx)
		if errors.Is(err, websocket.ErrMessageTooBig) {
			err = ErrTooLarge
		}
		if err != nil {
			s.err = err
			return
		}
		frame, err := value.AsObject(string(data))
		if err != nil {
			continue // If the frame was an event of the run, the follower sees the gap in the sequence numbers.
		}
		select {
		case s.frames <- frame:
		case <-ctx.Done():
		}
	}
}

// ping detects a connection that has died silently, which would otherwise look like an agent that is still thinking.
func (s *socket) ping(ctx context.Context, every time.Duration) {
	ticks := time.Tick(every)
	for {
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
		answered, cancel := context.WithTimeout(ctx, every)
		if s.conn.Ping(answered) != nil {
			s.stop()
		}
		cancel()
	}
}

// send writes a frame. If the write fails or stalls, the connection counts as lost and s.frames is
// closed. It takes no context, because cancelling a write closes the connection, which is still
// needed to send the abort.
func (s *socket) send(frame *value.Object) {
	if s.conn.Write(context.Background(), websocket.MessageText, []byte(value.JSON(frame))) != nil {
		s.stop()
	}
}

func (s *socket) close() {
	s.stop()
	_ = s.conn.CloseNow() // It may be closed already.
	s.running.Wait()
}
