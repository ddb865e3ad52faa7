package api

import (
	"errors"
	"io"
	"sync/atomic"
)

const (
	// fullBodies is how many bodies of the largest size the requests under way may hold together.
	fullBodies = 16
	// freeBytes of each body are not counted, so that large requests do not shut small ones out.
	freeBytes = 64 << 10
)

var errNoRoom = errors.New("the server is holding too many large requests; try again")

// heldBody is a request's body, which takes room from the server as it is read. To promise a
// large body and send none therefore takes nothing. The zero value is for one that goes to the disk,
// and needs no room.
type heldBody struct {
	io.ReadCloser
	room       *atomic.Int64
	read, held int64
}

func (b *heldBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if b.read += int64(n); !b.hold(b.read) {
		return 0, errNoRoom
	}
	return n, err
}

// hold takes the room for a body of a size, and reports whether there was that much.
func (b *heldBody) hold(size int64) bool {
	more := size - freeBytes - b.held
	if more <= 0 || b.room == nil {
		return true
	} else if b.room.Add(-more) < 0 {
		b.room.Add(more)
		return false
	}
	b.held += more
	return true
}

func (b *heldBody) release() { b.room.Add(b.held) }
