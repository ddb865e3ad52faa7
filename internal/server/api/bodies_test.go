package api

import (
	"bytes"
	"errors"
	"io"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/semaphore"
)

func TestLargeBodiesShareAQuotaThatSmallOnesDoNotNeed(t *testing.T) {
	const total = 1000
	var quota atomic.Int64
	quota.Store(total)
	read := func(size int) (*meteredBody, error) {
		content := io.NopCloser(bytes.NewReader(make([]byte, size)))
		body := &meteredBody{ReadCloser: content, ctx: t.Context(), quota: &quota, decoding: semaphore.NewWeighted(total)}
		_, err := io.Copy(io.Discard, body)
		return body, err
	}

	first, err := read(unmeteredBytes + total)
	if err != nil {
		t.Fatalf("a body that takes the whole quota: %v", err)
	}
	second, err := read(unmeteredBytes + 1)
	if !errors.Is(err, errBodyQuota) {
		t.Errorf("a second large body: got %v, want %v", err, errBodyQuota)
	}
	if _, err := read(unmeteredBytes); err != nil {
		t.Errorf("a small body: %v", err)
	}
	first.release()
	second.release()
	if got := quota.Load(); got != total {
		t.Errorf("the quota is %d afterwards, want %d", got, total)
	}
}
