package n8nstep

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/value/blob"
)

const (
	// keepAliveEvery is how often an empty line is sent. That keeps proxies from giving up, and shows
	// when the caller has gone.
	keepAliveEvery = time.Second
	// dataLineBytes is how much of a file goes into one line.
	dataLineBytes = 48 << 10
)

// answer writes the lines of an answer, from any goroutine.
type answer struct {
	mu  sync.Mutex
	out io.Writer
	// onFailure is called when a line cannot be written, so a caller need not check for that.
	onFailure context.CancelFunc
}

func (a *answer) Write(p []byte) (int, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	n, err := a.out.Write(p)
	if err != nil {
		a.onFailure()
	}
	return n, err
}

func (a *answer) send(l line) error { return json.NewEncoder(a).Encode(l) }

func (a *answer) warn(text string) { _ = a.send(line{Warning: text}) }

// keepAlive sends empty lines until ctx ends.
func (a *answer) keepAlive(ctx context.Context) {
	ticks := time.Tick(keepAliveEvery)
	for ctx.Err() == nil {
		_, _ = a.Write([]byte("\n"))
		select {
		case <-ticks:
		case <-ctx.Done():
		}
	}
}

// items sends each item, followed by its files.
func (a *answer) items(items []value.Item, blobs blob.Store) error {
	for _, it := range items {
		if err := a.send(line{Item: &item{JSON: value.Box{Value: it.JSON}, From: it.From, Failed: it.Failed}}); err != nil {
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
	header := file{Field: f.Field, MIMEType: f.MIMEType, Name: f.Name, Extension: f.Extension, Directory: f.Directory}
	if err := a.send(line{File: &header}); err != nil {
		return err
	}
	data := make([]byte, dataLineBytes)
	for {
		n, err := content.Read(data)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := a.send(line{Data: data[:n]}); err != nil {
			return err
		}
	}
}
