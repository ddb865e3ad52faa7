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

// socket is one connection to the chat gateway.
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
	var conn *websocket.Conn
	for refused := ""; conn == nil; {
		token, err := c.login(ctx, refused)
		if err != nil {
			return nil, err
		}
		attempt, cancel := context.WithTimeout(ctx, c.patience.ping)
		var res *http.Response
		conn, res, err = websocket.Dial(attempt, c.credential.BaseURL+"/ws", &websocket.DialOptions{HTTPClient: c.reads, HTTPHeader: c.header(Login, token)})
		cancel()
		switch {
		case err == nil:
		case res == nil:
			return nil, fmt.Errorf("open the chat socket: %w", plain(ctx, err))
		case res.StatusCode == http.StatusUnauthorized && refused == "":
			refused = token
		default:
			return nil, fmt.Errorf("open the chat socket: GET /ws gave HTTP %d; a proxy in front of the server must pass WebSocket upgrades on", res.StatusCode)
		}
	}
	conn.SetReadLimit(MaxReply)

	s := &socket{conn: conn, frames: make(chan *value.Object, 64)}
	ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	s.running.Go(func() { s.read(ctx) })
	s.running.Go(func() { s.ping(ctx, c.patience.ping) })
	return s, nil
}

// read also answers the server's pings, so it runs as long as the socket does.
func (s *socket) read(ctx context.Context) {
	defer close(s.frames)
	for {
		_, data, err := s.conn.Read(ctx)
		if errors.Is(err, websocket.ErrMessageTooBig) {
			err = ErrTooLarge
		}
		if s.err = err; err != nil {
			return
		}
		// An unreadable frame of a run shows as a gap in the numbering.
		if frame, err := value.AsObject(string(data)); err == nil {
			select {
			case s.frames <- frame:
			case <-ctx.Done():
			}
		}
	}
}

// ping notices a connection that died without a word, while an agent is thinking.
func (s *socket) ping(ctx context.Context, every time.Duration) {
	for ticks := time.Tick(every); ; {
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

// send writes a frame. If that fails or stalls, the socket is lost, and frames says
// so. A caller's context must not end it, since the socket is needed for the abort.
func (s *socket) send(frame *value.Object) {
	if s.conn.Write(context.Background(), websocket.MessageText, []byte(value.JSON(frame))) != nil {
		s.stop()
	}
}

func (s *socket) close() {
	s.stop()
	_ = s.conn.CloseNow() // it may be closed already
	s.running.Wait()
}
