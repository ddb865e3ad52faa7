package api

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"
)

// The limits that are not for the operator to choose.
const (
	maxHeaderBytes = 64 << 10
	headerTime     = 10 * time.Second
	bodyTime       = time.Minute
	idleTime       = time.Minute
	// writeTime is how long a caller may leave a piece of a response unread.
	writeTime = time.Minute
	// lingerTime is how long requests may go on once the server has been told to close.
	lingerTime = 5 * time.Second
)

// Limits are what a server takes from its callers.
type Limits struct {
	BodyBytes   int64
	Connections int
	// Wait is how long a webhook's caller is kept waiting for a response.
	Wait time.Duration
}

// Serve answers requests until ctx ends, and then closes the listener.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	requests, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	server := &http.Server{
		Handler: s, ErrorLog: slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn), BaseContext: func(net.Listener) context.Context { return requests },
		MaxHeaderBytes:    maxHeaderBytes - 4096, // it allows that much more
		ReadHeaderTimeout: headerTime, ReadTimeout: bodyTime, IdleTimeout: idleTime,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(&limited{listener, make(chan struct{}, s.Limits.Connections)}) }()
	select {
	case err := <-failed:
		return errors.Join(err, server.Close())
	case <-ctx.Done():
	}
	s.stopWaiting()
	linger, cancel := context.WithTimeout(requests, lingerTime)
	defer cancel()
	if server.Shutdown(linger) != nil {
		return server.Close()
	}
	return nil
}

// limited turns connections away beyond a number, where to leave them in the kernel's queue
// would look like a server that hangs.
type limited struct {
	net.Listener
	slots chan struct{}
}

func (l *limited) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		select {
		case l.slots <- struct{}{}:
			return &counted{conn, sync.OnceFunc(func() { <-l.slots })}, nil
		default:
			// A new socket has room for this, so it does not block.
			_, _ = conn.Write([]byte("HTTP/1.1 503 Service Unavailable\r\nRetry-After: 1\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"))
			conn.Close()
		}
	}
}

type counted struct {
	net.Conn
	release func()
}

// Write gives up on a caller that has stopped reading, however long the response is.
func (c *counted) Write(p []byte) (int, error) {
	if err := c.SetWriteDeadline(time.Now().Add(writeTime)); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}

// CloseWrite lets a refusal reach a caller that is still sending.
func (c *counted) CloseWrite() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return nil
}

func (c *counted) Close() error {
	c.release()
	return c.Conn.Close()
}
