package workspace

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
)

const (
	// MaxPatch is the size of the largest patch.
	MaxPatch = 256 << 20
	// MaxDiff is how much of a diff is given to be read.
	MaxDiff = 256 << 10
)

// Change is how a workspace differs from its base.
type Change struct {
	// Tree names the files that the patch gives.
	Tree  string
	Files []File
	// Stat is git's diffstat. Diff is for reading: it has no binary data, and is cut at
	// [MaxDiff].
	Stat, Diff string
	// Complaints is what git said of files that a patch cannot hold.
	Complaints string
}

// File is one that has changed.
type File struct {
	Path string
	// From is its path in the base, or "" if it is new.
	From string
	// Status is "added", "modified", "deleted" or "renamed".
	Status               string
	Additions, Deletions int
}

// Lines counts the lines that were added and deleted.
func (c *Change) Lines() (additions, deletions int) {
	for _, f := range c.Files {
		additions, deletions = additions+f.Additions, deletions+f.Deletions
	}
	return additions, deletions
}

// readFiles prints how the files differ from a commit. It has a repository of its own, so
// the step's commits, index and settings count for nothing. With exit code 1, `git add` has
// passed over a file, and has said which.
const readFiles = `git init --quiet --bare --template= --object-format="$1" /tmp/git && cp -p ` + ownPlace + `/index /tmp/git/index || exit
export GIT_DIR=/tmp/git GIT_WORK_TREE="$PWD" GIT_ALTERNATE_OBJECT_DIRECTORIES="$3"
git -c core.checkStat=minimal -c core.excludesFile=` + ownPlace + `/exclude -c core.safecrlf=false -c advice.addEmbeddedRepo=false add --all --ignore-errors
test $? -le 1 && git diff-index --cached --binary --full-index --no-renames --ignore-submodules "$2"`

// Snapshot reads the workspace's files, and keeps the patch in [Workspace.PatchFile].
func (w *Workspace) Snapshot(ctx context.Context, runner *sandbox.Runner) (*Change, error) {
	raw, err := os.CreateTemp(w.dir, "raw-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(raw.Name())
	defer raw.Close()
	var alternates []string
	for i := range w.Objects {
		alternates = append(alternates, objectPlace(i))
	}
	complaints := &head{limit: 4 << 10}
	result, err := runner.Run(ctx, sandbox.Spec{
		Args: []string{"/bin/sh", "-c", readFiles, "sh", w.Format, w.Base, strings.Join(alternates, ":")}, Programs: []string{"git"}, Dir: w.Place,
		Env:    map[string]string{"GIT_CONFIG_NOSYSTEM": "1", "LC_ALL": "C"},
		Stdout: &limited{raw, MaxPatch}, Stderr: complaints, Files: map[string][]byte{ownPlace + "/exclude": []byte(w.Exclude)},
		Level: sandbox.Strict, Network: sandbox.Isolated, Timeout: 10 * time.Minute, Limits: sandbox.Limits{Memory: 4 << 30, Processes: 64},
		Mounts: append(w.objectMounts(w.Objects),
			sandbox.Mount{Source: w.Tree(), Destination: w.Place, Own: true}, sandbox.Mount{Source: w.path("index"), Destination: ownPlace + "/index", Own: true}),
	})
	if err == nil && result.ExitCode != 0 {
		err = cmp.Or(context.Cause(ctx), fmt.Errorf("git ended with exit code %d: %s", result.ExitCode, strings.TrimSpace(complaints.String())))
	}
	var change *Change
	if err == nil {
		change, err = w.takeIn(ctx, raw.Name())
	}
	if err != nil {
		return nil, fmt.Errorf("read the change in %s: %w", w.Tree(), err)
	}
	change.Complaints = strings.TrimSpace(complaints.String())
	return change, nil
}

func (w *Workspace) git() git { return w.Source.git(w.path("objects")) }

// edit returns the tree that results when a command works on an index that holds another.
func (w *Workspace) edit(ctx context.Context, tree, stdin string, args ...string) (string, error) {
	index := w.path("scratch-index")
	defer os.Remove(index)
	_ = os.Remove(index + ".lock") // which a crash may have left
	g := w.git().with("GIT_INDEX_FILE=" + index)
	if err := g.run(ctx, "read-tree", tree); err != nil {
		return "", err
	} else if _, err := g.feed(ctx, stdin, args...); err != nil {
		return "", err
	}
	return g.text(ctx, "write-tree")
}

// takeIn applies a patch from the sandbox to the base, and writes it out afresh. All that is
// shown, checked and published comes from the result, so those cannot differ.
func (w *Workspace) takeIn(ctx context.Context, raw string) (*Change, error) {
	info, err := os.Stat(raw)
	if err != nil {
		return nil, err
	}
	var tree string
	if info.Size() == 0 {
		tree, err = w.git().text(ctx, "rev-parse", w.Base+"^{tree}")
	} else {
		tree, err = w.edit(ctx, w.Base, "", "apply", "--cached", "--whitespace=nowarn", raw)
	}
	if err != nil {
		return nil, err
	}
	if err := w.git().run(ctx, "diff-tree", "-r", "--find-renames", "--binary", "--full-index", "--output="+raw, w.Base, tree); err != nil {
		return nil, err
	} else if err := os.Rename(raw, w.PatchFile()); err != nil {
		return nil, err
	}
	return describe(ctx, w.git(), w.Base, tree)
}

// Comparison returns how the base differs from [Source.ComparedWith].
func (s *Source) Comparison(ctx context.Context) (*Change, error) {
	return describe(ctx, s.git(), s.ComparedWith, s.Base)
}

func describe(ctx context.Context, g git, from, to string) (*Change, error) {
	args := func(format ...string) []string {
		return append(append([]string{"diff-tree", "-r", "--find-renames"}, format...), from, to)
	}
	list, err := g.text(ctx, args("-z", "--raw", "--numstat")...)
	c := &Change{Tree: to, Files: parseFiles(list)}
	if err != nil || len(c.Files) == 0 {
		return c, err
	}
	diff := &head{limit: MaxDiff}
	c.Stat, err = g.text(ctx, args("--stat=80", "--stat-count=50", "--stat-graph-width=20")...)
	err = cmp.Or(err, g.stream(ctx, nil, diff, args("--patch")...))
	c.Diff = diff.String()
	return c, err
}

// parseFiles reads the output of -z --raw --numstat, which lists the files twice.
func parseFiles(text string) (files []File) {
	rest := records(text)
	next := func() (record string) {
		if len(rest) > 0 {
			record, rest = rest[0], rest[1:]
		}
		return record
	}
	for len(rest) > 0 && rest[0][0] == ':' {
		header, name := next(), next()
		f := File{Path: name, From: name, Status: "modified"}
		switch header[strings.LastIndexByte(header, ' ')+1] {
		case 'A':
			f.Status, f.From = "added", ""
		case 'D':
			f.Status = "deleted"
		case 'R':
			f.Status, f.Path = "renamed", next()
		}
		files = append(files, f)
	}
	for i := range files {
		_, _ = fmt.Sscan(next(), &files[i].Additions, &files[i].Deletions) // a binary file has no lines
		if files[i].Status == "renamed" {
			_, _ = next(), next()
		}
	}
	return files
}

// head keeps the start of a stream.
type head struct {
	limit int
	kept  bytes.Buffer
	lost  int
}

func (h *head) Write(p []byte) (int, error) {
	n, _ := h.kept.Write(p[:min(len(p), h.limit-h.kept.Len())]) // it cannot fail
	h.lost += len(p) - n
	return len(p), nil
}

func (h *head) String() string {
	text := strings.ToValidUTF8(h.kept.String(), "\uFFFD")
	if h.lost > 0 {
		text += "\n[cut: " + strconv.Itoa(h.lost) + " more bytes]\n"
	}
	return text
}

// limited refuses a patch that grows too large.
type limited struct {
	to   io.Writer
	room int
}

func (l *limited) Write(p []byte) (int, error) {
	if l.room -= len(p); l.room < 0 {
		return 0, errors.New("the patch is larger than " + strconv.Itoa(MaxPatch>>20) + " MiB; should .gitignore name what a build has left?")
	}
	return l.to.Write(p)
}
