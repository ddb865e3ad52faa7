package isolation

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/security/taint"
)

// MountsParam describes a list of mounts.
func MountsParam(name, doc string) node.Param {
	return node.Param{Name: name, Kind: node.List, Doc: doc, Of: &node.Param{Kind: node.Object, Fields: []node.Param{
		{Name: "source", Kind: node.String, Required: true, Doc: "The file or folder on the host. It must exist."},
		{
			Name: "destination", Kind: node.String, Check: checkAbsolute,
			Doc: "Its absolute path in the sandbox. The default is the source's own.",
		},
		{Name: "readWrite", Kind: node.Boolean, Default: false, Doc: "Let the step change it."},
	}}}
}

func checkAbsolute(path any) error {
	if !filepath.IsAbs(path.(string)) {
		return errors.New("expected an absolute path, such as /workspace")
	}
	return nil
}

// Mounts reads a [MountsParam].
func Mounts(args node.Args, name string) ([]sandbox.Mount, error) {
	var mounts []sandbox.Mount
	for _, m := range args.Objects(name) {
		source, err := HostPath(m.String("source"))
		if err != nil {
			return nil, err
		}
		destination := filepath.Clean(cmp.Or(m.String("destination"), source))
		mounts = append(mounts, sandbox.Mount{Source: source, Destination: destination, Writable: m.Bool("readWrite")})
	}
	return mounts, nil
}

// HostPath makes a path absolute. It may start with ~, or be relative to the
// folder that nightherd runs in.
func HostPath(path string) (string, error) {
	if path == "~" || strings.HasPrefix(path, "~/") {
		home, err := os.UserHomeDir()
		return filepath.Join(home, path[1:]), err
	}
	return filepath.Abs(path)
}

// HoldsHome reports whether a folder is the user's home folder or one above it. No step
// is given such a folder unless a mount names it.
func HoldsHome(dir string) bool { return taint.Within(realPath(dir), realPath("~")) }

// realPath makes a path absolute, and resolves the symbolic links in as much of it as exists.
func realPath(path string) string {
	path, _ = HostPath(path) // A path that is wrong fails the step later.
	missing := ""
	for dir := path; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if real, err := filepath.EvalSymlinks(dir); err == nil {
			return filepath.Join(real, missing)
		}
		missing = filepath.Join(filepath.Base(dir), missing)
	}
	return filepath.Join("/", path)
}
