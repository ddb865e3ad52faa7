package sandbox

import (
	"os"
	"path/filepath"
	"strings"
)

// below returns path relative to dir, if it is dir or lies beneath it. Both
// must be clean.
func below(dir, path string) (rel string, ok bool) {
	if dir == path {
		return ".", true
	}
	return strings.CutPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

func within(dir, path string) bool {
	_, ok := below(dir, path)
	return ok
}

// mountAt returns the innermost mount that holds a place in the sandbox, and
// the place relative to it.
func mountAt(mounts []Mount, place string) (found Mount, rel string, ok bool) {
	for _, m := range mounts {
		if r, holds := below(m.Destination, place); holds && len(m.Destination) >= len(found.Destination) {
			found, rel, ok = m, r, true
		}
	}
	return found, rel, ok
}

// firstFolder returns the destination of the first mount that is a folder.
func firstFolder(mounts []Mount) string {
	for _, m := range mounts {
		if isDir(m.Source) {
			return m.Destination
		}
	}
	return ""
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// resolve returns the real path of an absolute one, and the real location of
// every symbolic link on the way.
func resolve(path string) (real string, links []string, err error) {
	if _, err := os.Stat(path); err != nil { // this also rules out a loop of links
		return "", nil, err
	}
	real = "/"
	for rest := path; rest != "" && len(links) < 255; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		next := filepath.Join(real, name)
		target, err := os.Readlink(next)
		if err != nil {
			real = next
			continue
		}
		links = append(links, next)
		rest = target + "/" + rest
		if filepath.IsAbs(target) {
			real = "/"
		}
	}
	return real, links, nil
}
