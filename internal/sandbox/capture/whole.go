package capture

import "github.com/nightherd-dev/nightherd/internal/security/secret"

// MaxLarge is the size up to which a stream from [NewLarge] stays in memory.
const MaxLarge = 64 << 20

// NewLarge is [New] for a node whose item has to hold all of the output.
func NewLarge(path string, redactor *secret.Redactor) *Stream {
	s := New(path, redactor)
	s.sink.limit = MaxLarge
	return s
}
