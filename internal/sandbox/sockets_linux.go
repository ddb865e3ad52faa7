package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// liveSockets returns the Unix sockets below a folder on which a process of the host's listens, such
// as a database's or Docker's. Neither a read-only mount nor a network namespace keeps a step from
// connecting to one.
//
// A socket that is only left over from an earlier step does not count, because a server has to remove
// that file before it can listen there again.
func liveSockets(folder string, hidden []string) []string {
	var sockets []string
	// The function returns no error: what cannot be read here cannot be reached by the step.
	_ = filepath.WalkDir(folder, func(path string, d fs.DirEntry, err error) error {
		if err != nil {
			return nil
		}
		if d.IsDir() && (d.Name() == "node_modules" || d.Name() == "objects" || slices.Contains(hidden, path)) {
			return fs.SkipDir
		}
		if d.Type() == fs.ModeSocket && isBound(d.Name()) {
			sockets = append(sockets, path)
		}
		return nil
	})
	return sockets
}

// isBound reports whether some socket is bound to a file of that name. The kernel lists each by the
// path that its process gave, which may be relative, so only names can be compared.
func isBound(name string) bool {
	table, err := os.ReadFile("/proc/net/unix")
	return err != nil || strings.Contains(string(table), name+"\n")
}
