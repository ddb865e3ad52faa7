package api

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

const (
	// maxFullBodies is how many bodies of the largest size all the requests under way may hold together.
	maxFullBodies = 16
	// unmeteredBytes is how much of each body is not counted, so that large requests cannot shut small ones out.
	unmeteredBytes = 64 << 10
	// decodingBytes is how much of all bodies is decoded at a time. A body that is larger goes alone.
	decodingBytes = 1 << 20
)

var errBodyQuota = errors.New("the server is holding too many large requests; try again")

// limitBody bounds the size of a request's body, and has it count against the server's quota. The body of
// a step for n8n is exempt, since it goes to the disk as it comes.
func (s *Server) limitBody(x *exchange, r *http.Request) error {
	if r.URL.Path == apiPrefix+stepsPath {
		return nil
	}
	limit := s.Limits.BodyBytes
	x.body = meteredBody{
		ReadCloser: http.MaxBytesReader(x.ResponseWriter, r.Body, limit),
		ctx:        r.Context(),
		quota:      &s.bodyQuota,
		decoding:   s.decoding,
	}
	r.Body = &x.body
	if r.ContentLength > limit {
		x.Header().Set("Connection", "close")
		return &http.MaxBytesError{Limit: limit}
	}
	return nil
}

// meteredBody is a request's body that takes from the server's quota as it is read. So a caller who
// announces a large body and sends nothing takes nothing. The zero value is for a body that is exempt.
//
// Decoding a body and storing it takes many times its size. So a large one that has arrived waits for
// its turn, which lasts until the handler begins to answer or to wait.
type meteredBody struct {
	io.ReadCloser
	ctx      context.Context
	quota    *atomic.Int64
	read     int64
	reserved int64

	decoding *semaphore.Weighted
	// turn is how much of decoding the body has taken, and hadTurn stays set when that is given back.
	turn    int64
	hadTurn bool
}

func (b *meteredBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.read += int64(n)
	if !b.reserve(b.read) {
		return 0, errBodyQuota
	}
	if errors.Is(err, io.EOF) && !b.awaitTurn() {
		return 0, errBodyQuota
	}
	return n, err
}

// awaitTurn reports false if the caller has gone before the body's turn came.
func (b *meteredBody) awaitTurn() bool {
	if b.reserved == 0 || b.hadTurn {
		return true
	}
	turn := min(b.reserved, decodingBytes)
	if b.decoding.Acquire(b.ctx, turn) != nil {
		return false
	}
	b.turn = turn
	b.hadTurn = true
	return true
}

// endTurn lets other bodies be decoded.
func (b *meteredBody) endTurn() {
	if b.turn > 0 {
		b.decoding.Release(b.turn)
		b.turn = 0
	}
}

// reserve takes from the quota what a body of the given size still needs, and reports whether that much was left.
func (b *meteredBody) reserve(size int64) bool {
	missing := size - unmeteredBytes - b.reserved
	if b.quota == nil || missing <= 0 {
		return true
	}
	if left := b.quota.Add(-missing); left < 0 {
		b.quota.Add(missing)
		return false
	}
	b.reserved += missing
	return true
}

// release gives back what the body has taken.
func (b *meteredBody) release() {
	b.endTurn()
	if b.quota != nil {
		b.quota.Add(b.reserved)
	}
}
