package api

import (
	"errors"
	"io"
	"net/http"
	"sync/atomic"
)

const (
	// maxFullBodies is how many bodies of the largest size all the requests under way may hold together.
	maxFullBodies = 16
	// unmeteredBytes is how much of each body is not counted, so that large requests cannot shut small ones out.
	unmeteredBytes = 64 << 10
)

var errBodyQuota = errors.New("the server is holding too many large requests; try again")

// limitBody bounds the size of a request's body, and has it count against the server's quota. The body of
// a step for n8n is exempt, since it goes to the disk as it comes.
func (s *Server) limitBody(x *exchange, r *http.Request) error {
	if r.URL.Path == apiPrefix+stepsPath {
		return nil
	}
	limit := s.Limits.BodyBytes
	x.body = meteredBody{ReadCloser: http.MaxBytesReader(x.ResponseWriter, r.Body, limit), quota: &s.bodyQuota}
	r.Body = &x.body
	if r.ContentLength > limit {
		x.Header().Set("Connection", "close")
		return &http.MaxBytesError{Limit: limit}
	}
	return nil
}

// meteredBody is a request's body that takes from the server's quota as it is read. So a caller who
// announces a large body and sends nothing takes nothing. The zero value is for a body that is exempt.
type meteredBody struct {
	io.ReadCloser
	quota    *atomic.Int64
	read     int64
	reserved int64
}

func (b *meteredBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.read += int64(n)
	if !b.reserve(b.read) {
		return 0, errBodyQuota
	}
	return n, err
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
	if b.quota != nil {
		b.quota.Add(b.reserved)
	}
}
