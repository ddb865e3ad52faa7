package node

import (
	"path/filepath"
	"sync"
)

// Shared holds what the steps of one execution have in common, such as a login
// to a server. It is kept in memory only, so a resumed execution starts with none. The
// zero value is ready to use.
type Shared struct {
	// Logins maps a name to a session token, both as strings. When n8n runs the workflow, it
	// carries these from one step to the next.
	Logins sync.Map

	values sync.Map
}

// Keep returns what the execution holds under key. If that is nothing yet, Keep stores
// fresh there and returns it. As with a context's keys, a key should be of the caller's own type.
func Keep[T any](s *Shared, key any, fresh T) T {
	kept, _ := s.values.LoadOrStore(key, fresh)
	return kept.(T)
}

// TmpDir returns the folder that an execution's shell lines share as /tmp, given the execution's folder.
// It is removed when the execution has succeeded.
func TmpDir(executionDir string) string { return filepath.Join(executionDir, "tmp") }
