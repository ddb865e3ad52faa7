package egress

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"time"
)

// maxConnections is how many connections each listener of a step serves at
// once. More wait.
const maxConnections = 256

// Serve answers HTTP on l with h until ctx ends, and closes l.
func Serve(ctx context.Context, l net.Listener, h http.Handler) {
	server := &http.Server{
		Handler:           h,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          quiet(),
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	_ = server.Serve(limit(ctx, l)) // it only ends by being closed
}

// Forward joins each connection on l to address until ctx ends, and closes l.
func Forward(ctx context.Context, l net.Listener, address string) {
	context.AfterFunc(ctx, func() { _ = l.Close() })
	var connections sync.WaitGroup
	defer connections.Wait()
	for l := limit(ctx, l); ; {
		inside, err := l.Accept()
		if err != nil {
			return
		}
		connections.Go(func() {
			defer inside.Close()
			if outside, err := new(net.Dialer).DialContext(ctx, "tcp", address); err == nil {
				join(ctx, inside, inside, outside)
			}
		})
	}
}

// join copies both ways until both are done, and closes both connections.
// fromInside reads inside, perhaps after some buffered bytes.
func join(ctx context.Context, inside net.Conn, fromInside io.Reader, outside net.Conn) {
	closeBoth := func() { _, _ = inside.Close(), outside.Close() }
	defer closeBoth()
	defer context.AfterFunc(ctx, closeBoth)()
	pump := func(to net.Conn, from io.Reader) {
		_, err := io.Copy(to, from)
		if half, ok := to.(halfCloser); err != nil || !ok || half.CloseWrite() != nil {
			closeBoth()
		}
	}
	var up sync.WaitGroup
	up.Go(func() { pump(outside, fromInside) })
	pump(inside, outside)
	up.Wait()
}

type halfCloser interface{ CloseWrite() error }

// quiet keeps a step's broken requests off the engine's stderr.
func quiet() *log.Logger { return log.New(io.Discard, "", 0) }

// limited is a listener with at most maxConnections open. Its connections can
// still be half closed, which a tunnel must pass on.
type limited struct {
	net.Listener
	done  <-chan struct{}
	slots chan struct{}
}

func limit(ctx context.Context, l net.Listener) net.Listener {
	return &limited{Listener: l, done: ctx.Done(), slots: make(chan struct{}, maxConnections)}
}

func (l *limited) Accept() (net.Conn, error) {
	select {
	case l.slots <- struct{}{}:
	case <-l.done:
		return nil, net.ErrClosed
	}
	release := sync.OnceFunc(func() { <-l.slots })
	conn, err := l.Listener.Accept()
	if err != nil {
		release()
		return nil, err
	}
	return &slot{TCPConn: conn.(*net.TCPConn), release: release}, nil
}

type slot struct {
	*net.TCPConn
	release func()
}

func (s *slot) Close() error {
	s.release()
	return s.TCPConn.Close()
}
