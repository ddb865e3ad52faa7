package n8nstep

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution/service"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/value/blob"
)

const (
	// beatEvery is how often an empty line is sent. That keeps proxies from giving up, and shows
	// when the caller has gone.
	beatEvery = time.Second
	dataBytes = 48 << 10 // of a file, in one line
)

// answer writes lines, from any goroutine. Once one cannot be written, it calls gone.
type answer struct {
	mu   sync.Mutex
	out  io.Writer
	gone context.CancelFunc
}

func (a *answer) Write(p []byte) (n int, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if n, err = a.out.Write(p); err != nil {
		a.gone()
	}
	return n, err
}

func (a *answer) send(l line) error { return json.NewEncoder(a).Encode(l) }

func (a *answer) warn(text string) { _ = a.send(line{Warning: text}) } // gone has been called

func (a *answer) beat(ctx context.Context) {
	for ticks := time.Tick(beatEvery); ctx.Err() == nil; {
		_, _ = a.Write([]byte("\n")) // gone has been called
		select {
		case <-ticks:
		case <-ctx.Done():
		}
	}
}

func (a *answer) items(items []value.Item, blobs blob.Store) error {
	for _, it := range items {
		if err := a.send(line{Item: &item{JSON: service.JSON{Value: it.JSON}, From: it.From, Failed: it.Failed}}); err != nil {
			return err
		}
		for _, f := range it.Binary {
			if err := a.file(f, blobs); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *answer) file(f value.File, blobs blob.Store) error {
	content, err := blobs.Open(f.ID)
	if err != nil {
		return err
	}
	defer content.Close()
	err = a.send(line{File: &file{Field: f.Field, MIMEType: f.MIMEType, Name: f.Name, Extension: f.Extension, Directory: f.Directory}})
	for data := make([]byte, dataBytes); err == nil; {
		var n int
		if n, err = content.Read(data); n > 0 {
			err = a.send(line{Data: data[:n]})
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
