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
	_ = server.Serve(limitConnections(ctx, l)) // it only ends by being closed
}

// Forward joins each connection on l to address until ctx ends, and closes l.
func Forward(ctx context.Context, l net.Listener, address string) {
	context.AfterFunc(ctx, func() { _ = l.Close() })
	var connections sync.WaitGroup
	defer connections.Wait()
	limited := limitConnections(ctx, l)
	for {
		inside, err := limited.Accept()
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
	closeBoth := func() {
		inside.Close()
		outside.Close()
	}
	defer closeBoth()
	stop := context.AfterFunc(ctx, closeBoth)
	defer stop()

	copyOneWay := func(to net.Conn, from io.Reader) {
		_, err := io.Copy(to, from)
		if err != nil || !closeForWriting(to) {
			closeBoth()
		}
	}
	var outward sync.WaitGroup
	outward.Go(func() { copyOneWay(outside, fromInside) })
	copyOneWay(inside, outside)
	outward.Wait()
}

// closeForWriting tells the peer that nothing more will come, while its reply can still be
// read. It reports whether the connection could do that.
func closeForWriting(conn net.Conn) bool {
	half, ok := conn.(interface{ CloseWrite() error })
	return ok && half.CloseWrite() == nil
}

// quiet returns a logger that keeps a step's broken requests off the engine's stderr.
func quiet() *log.Logger { return log.New(io.Discard, "", 0) }

// limitedListener is a listener with at most maxConnections open. Its connections can
// still be half closed, which a tunnel must pass on.
type limitedListener struct {
	net.Listener
	done  <-chan struct{}
	slots chan struct{}
}

func limitConnections(ctx context.Context, l net.Listener) net.Listener {
	return &limitedListener{Listener: l, done: ctx.Done(), slots: make(chan struct{}, maxConnections)}
}

func (l *limitedListener) Accept() (net.Conn, error) {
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
	return &countedConn{TCPConn: conn.(*net.TCPConn), release: release}, nil
}

// countedConn gives its place among the listener's connections back when it is closed.
type countedConn struct {
	*net.TCPConn
	release func()
}

func (c *countedConn) Close() error {
	c.release()
	return c.TCPConn.Close()
}
