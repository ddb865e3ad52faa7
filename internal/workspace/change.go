package workspace

import (
	"context"
	"fmt"
	"strings"
)

// Change is how a workspace differs from its starting commit.
type Change struct {
	// Tree has the files in their stored form, as they would be committed. WorkingTree has them as a check sees them.
	Tree, WorkingTree string
	Files             []File
	// Stat is git's diffstat.
	Stat string
	// Diff is for reading. It shows the content of filtered files, has no binary data, and is cut at [MaxDiff].
	Diff string
	// Warnings is what git said of files that a patch cannot hold.
	Warnings string
	// Refusals name the files that keep the change from being committed.
	Refusals []Refusal
	// Given is set if this is the work that the workspace began with, and no step has added to it.
	Given bool
	// Merged has the changed files that are just as git has merged them. They are earlier work, and no step's.
	Merged map[string]bool

	// readableTree is the one that Diff leads to. It identifies the change, whatever a filter makes of the files.
	readableTree string
	encrypted    []filteredFile
}

// Status says what has happened to a file.
type Status string

// The ways in which a file can change.
const (
	Added    Status = "added"
	Modified Status = "modified"
	Deleted  Status = "deleted"
	Renamed  Status = "renamed"
)

// File is one that has changed.
type File struct {
	Path string
	// From is its path in the starting commit, or "" if it is new.
	From                 string
	Status               Status
	Additions, Deletions int
}

// Lines counts the lines that were added and deleted.
func (c *Change) Lines() (additions, deletions int) {
	for _, f := range c.Files {
		additions += f.Additions
		deletions += f.Deletions
	}
	return additions, deletions
}

// paths returns those that the changed files have now.
func (c *Change) paths() []string {
	var paths []string
	for _, f := range c.Files {
		if f.Status != Deleted {
			paths = append(paths, f.Path)
		}
	}
	return paths
}

// describe returns the files, the diffstat and the diff that lead from one tree to another.
func (r repository) describe(ctx context.Context, from, to string) (*Change, error) {
	files, err := r.changedFiles(ctx, from, to)
	if err != nil || len(files) == 0 {
		return &Change{}, err
	}
	stat, err := r.git().output(ctx, "diff-tree", "-r", "--find-renames", "--stat=80", "--stat-count=50", "--stat-graph-width=20", from, to)
	if err != nil {
		return nil, err
	}
	diff := &prefixWriter{limit: MaxDiff}
	if err := r.git().stream(ctx, nil, diff, "diff-tree", "-r", "--find-renames", "--patch", from, to); err != nil {
		return nil, err
	}
	return &Change{Files: files, Stat: stat, Diff: diff.String()}, nil
}

func (r repository) changedFiles(ctx context.Context, from, to string) ([]File, error) {
	listing, err := r.git().output(ctx, "diff-tree", "-r", "--find-renames", "-z", "--raw", "--numstat", from, to)
	return parseFiles(listing), err
}

// parseFiles reads the output of -z --raw --numstat, which lists the files twice.
func parseFiles(listing string) []File {
	records := splitRecords(listing)
	next := func() string {
		if len(records) == 0 {
			return ""
		}
		record := records[0]
		records = records[1:]
		return record
	}

	var files []File
	for len(records) > 0 && records[0][0] == ':' {
		header := next()
		name := next()
		f := File{Path: name, From: name, Status: Modified}
		switch header[strings.LastIndexByte(header, ' ')+1] {
		case 'A':
			f = File{Path: name, Status: Added}
		case 'D':
			f.Status = Deleted
		case 'R':
			f = File{Path: next(), From: name, Status: Renamed}
		}
		files = append(files, f)
	}
	for i := range files {
		// This fails for a binary file, which has no lines.
		_, _ = fmt.Sscan(next(), &files[i].Additions, &files[i].Deletions)
		if files[i].Status == Renamed {
			next() // the old path
			next() // the new path
		}
	}
	return files
}
