package workspace

import (
	"context"
	"path"
	"strings"
)

// noConversion is an info/attributes file that turns every conversion off, whatever the
// repository's own attributes say.
const noConversion = "* -text -crlf -eol -ident -filter !working-tree-encoding\n"

// attributes are those of one file that decide how git converts it.
type attributes struct {
	// filter is the name of the file's filter, or "".
	filter string
	// binary is set if line endings are never converted, and crlf if a checkout has CRLF.
	binary, crlf bool
	// rewritten is set for a file with another encoding, or with $Id$ in it.
	rewritten bool
}

func (a *attributes) set(name, text string) {
	switch name {
	case "filter":
		if text != "set" && text != "unset" {
			a.filter = text
		}
	case "text":
		a.binary = text == "unset"
	case "eol":
		a.crlf = text == "crlf"
	case "ident", "working-tree-encoding":
		a.rewritten = a.rewritten || text != "unset"
	}
}

// isAttributesFile reports whether git could read attributes from a file. Some file systems
// ignore case.
func isAttributesFile(name string) bool {
	return strings.EqualFold(path.Base(name), ".gitattributes")
}

// hasAttributesFile may also say yes for a similar name, which only costs time.
func (r repository) hasAttributesFile(ctx context.Context, tree string) (bool, error) {
	names, err := r.git().output(ctx, "ls-tree", "-r", "-z", "--name-only", tree)
	return strings.Contains(names, ".gitattributes\x00"), err
}

// attributes returns what a tree's .gitattributes and the user's own files say of some paths.
func (r repository) attributes(ctx context.Context, tree string, paths []string) (map[string]attributes, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	index, err := r.newIndex(ctx, tree)
	if err != nil {
		return nil, err
	}
	defer index.remove()
	listing, err := index.use(r.convertingGit()).pipe(ctx, joinRecords(paths), "check-attr", "--cached", "--all", "-z", "--stdin")
	if err != nil {
		return nil, err
	}
	found := map[string]attributes{}
	// Each attribute is a path, a name and a value, which may be empty.
	for fields := strings.Split(listing, "\x00"); len(fields) >= 3; fields = fields[3:] {
		a := found[fields[0]]
		a.set(fields[1], fields[2])
		found[fields[0]] = a
	}
	return found, nil
}
