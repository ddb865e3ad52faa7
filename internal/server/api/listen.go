package api

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"
)

// The limits that the operator cannot change.
const (
	maxHeaderBytes = 64 << 10
	headerTimeout  = 10 * time.Second
	bodyTimeout    = time.Minute
	idleTimeout    = time.Minute
	// writeTimeout is how long a caller may leave a piece of a response unread.
	writeTimeout = time.Minute
	// shutdownTimeout is how long requests may go on once the server has begun to shut down.
	shutdownTimeout = 5 * time.Second
)

// Limits are the bounds on requests that the operator chooses.
type Limits struct {
	// BodyBytes is the size of the largest body.
	BodyBytes int64
	// Connections is how many may be open at a time.
	Connections int
	// Wait is how long a webhook's caller is kept waiting for the workflow's response.
	Wait time.Duration
}

// Serve answers requests until ctx ends, and then closes the listener.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	// The requests have a context of their own, so that they can finish after ctx has ended.
	requests, cancelRequests := context.WithCancel(context.WithoutCancel(ctx))
	defer cancelRequests()
	server := &http.Server{
		Handler:           s,
		BaseContext:       func(net.Listener) context.Context { return requests },
		ErrorLog:          slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn),
		MaxHeaderBytes:    maxHeaderBytes - 4096, // Package http allows 4,096 bytes more than it is told.
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       bodyTimeout,
		IdleTimeout:       idleTimeout,
	}
	limited := &limitedListener{Listener: listener, slots: make(chan struct{}, s.Limits.Connections)}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(limited) }()
	select {
	case err := <-failed:
		return errors.Join(err, server.Close())
	case <-ctx.Done():
	}

	s.beginShutdown()
	grace, cancel := context.WithTimeout(requests, shutdownTimeout)
	defer cancel()
	if err := server.Shutdown(grace); err != nil {
		return server.Close()
	}
	return nil
}

// limitedListener answers 503 to the connections beyond a number. If it left them in the kernel's queue,
// the server would seem to hang.
type limitedListener struct {
	net.Listener
	// slots holds one value for each open connection.
	slots chan struct{}
}

const tooManyConnections = "HTTP/1.1 503 Service Unavailable\r\nRetry-After: 1\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"

func (l *limitedListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		select {
		case l.slots <- struct{}{}:
			return &limitedConn{Conn: conn, freeSlot: sync.OnceFunc(func() { <-l.slots })}, nil
		default:
			// The buffer of a new socket has room for this, so the write does not block.
			_, _ = io.WriteString(conn, tooManyConnections)
			conn.Close()
		}
	}
}

// limitedConn is a connection that holds one of a [limitedListener]'s slots.
type limitedConn struct {
	net.Conn
	freeSlot func()
}

// Write sets a deadline for each piece and not for the whole response. So a stream can last for hours,
// and a caller that has stopped reading is still dropped.
func (c *limitedConn) Write(p []byte) (int, error) {
	if err := c.SetWriteDeadline(time.Now().Add(writeTimeout)); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}

// CloseWrite is what package http calls so that an error response reaches a caller that is still sending.
func (c *limitedConn) CloseWrite() error {
	if conn, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return conn.CloseWrite()
	}
	return nil
}

func (c *limitedConn) Close() error {
	c.freeSlot()
	return c.Conn.Close()
}
