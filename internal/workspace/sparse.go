package workspace

// A sparse checkout has only some of a commit's files on disk. A partial clone lacks some of git's
// objects, and downloads them when it needs them. A workspace is as sparse as the user's checkout, so
// it needs no download that the user has avoided. Commits still have all the files.

import (
	"context"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
)

// partialConfig lets a step's git commit, although it cannot find the objects of the files that it lacks.
const partialConfig = "[extensions]\npartialClone = origin\n"

// readSparseness sets [Source.Absent] and [Source.Partial], and downloads what Head's other files need.
func (s *Source) readSparseness(ctx context.Context, settings config) error {
	for key := range settings {
		isPromisor := strings.HasPrefix(key, "remote.") && strings.HasSuffix(key, ".promisor") && settings.isTrue(key)
		s.Partial = s.Partial || isPromisor || key == "extensions.partialclone"
	}
	if s.isLocal() && settings.isTrue("core.sparsecheckout") {
		listing, err := s.usersGit().output(ctx, "ls-files", "-z", "-t")
		if err != nil {
			return err
		}
		s.Absent = outermostAbsent(splitRecords(listing))
	}
	return s.download(ctx, s.Head, nil)
}

// outermostAbsent reads the records of `git ls-files -t`, in which "S" marks a file that is not on disk.
// It returns those files, but a folder in place of its files where none of them is on disk.
func outermostAbsent(records []string) []string {
	var absent []string
	inUse := map[string]bool{".": true}
	for _, record := range records {
		tag, name, _ := strings.Cut(record, " ")
		if tag == "S" {
			absent = append(absent, name)
			continue
		}
		for dir := path.Dir(name); !inUse[dir]; dir = path.Dir(dir) {
			inUse[dir] = true
		}
	}
	outermost := map[string]bool{}
	for _, name := range absent {
		for !inUse[path.Dir(name)] {
			name = path.Dir(name)
		}
		outermost[name] = true
	}
	return slices.Sorted(maps.Keys(outermost))
}

// isAbsent reports whether a path of the starting commit is one that the user's checkout leaves out.
func (s *Source) isAbsent(name string) bool {
	if len(s.Absent) == 0 || slices.Contains(s.Untracked, name) {
		return false
	}
	for ; name != "."; name = path.Dir(name) {
		if _, found := slices.BinarySearch(s.Absent, name); found {
			return true
		}
	}
	return false
}

// leftOutOf returns the test for the files of a tree that steps do not have, or nil if they have all.
// They do have a file that differs from the starting commit, wherever it lies.
func (s *Source) leftOutOf(ctx context.Context, r repository, tree string) (func(name string) bool, error) {
	if len(s.Absent) == 0 {
		return nil, nil
	}
	changed, err := r.changedPaths(ctx, s.WorkingBase, tree)
	return func(name string) bool { return !changed[name] && s.isAbsent(name) }, err
}

// changedPaths returns the set of paths at which two trees differ.
func (r repository) changedPaths(ctx context.Context, from, to string) (map[string]bool, error) {
	differences, err := r.compare(ctx, from, to)
	changed := make(map[string]bool, len(differences))
	for _, d := range differences {
		changed[d.after.path] = true
	}
	return changed, err
}

// downloadCompared downloads what is needed to check out the compared commit, and to show the change since then.
func (s *Source) downloadCompared(ctx context.Context) error {
	if !s.Partial || s.ComparedWith == "" {
		return nil
	}
	// The user's git downloads the folders of a commit, if those are missing too.
	user := s.usersGit().withObjects(s.Objects)
	listing, err := user.output(ctx, "diff-tree", "-r", "-z", "--name-only", "--no-renames", s.ComparedWith, s.Base)
	if err != nil {
		return err
	}
	changed := setOf(splitRecords(listing))
	if err := s.download(ctx, s.ComparedWith, changed); err != nil {
		return err
	}
	return s.download(ctx, s.Head, changed)
}

// download has a partial clone fetch those files of a commit that it lacks and that steps will have.
// It also fetches the further ones that are named, and those that say how files are converted.
func (s *Source) download(ctx context.Context, commit string, further map[string]bool) error {
	if !s.Partial {
		return nil
	}
	user := s.usersGit()
	entries, err := user.list(ctx, commit)
	if err != nil {
		return err
	}
	var wanted strings.Builder
	for _, e := range entries {
		if e.mode != submoduleMode && (!s.isAbsent(e.path) || further[e.path] || isAttributesFile(e.path)) {
			wanted.WriteString(e.object + "\n")
		}
	}
	answers, err := s.repository().git().pipe(ctx, wanted.String(), "cat-file", "--batch-check=%(objectname)")
	if err != nil {
		return err
	}
	var missing strings.Builder
	for answer := range strings.SplitSeq(answers, "\n") {
		if object, isMissing := strings.CutSuffix(answer, " missing"); isMissing {
			missing.WriteString(object + "\n")
		}
	}
	if missing.Len() == 0 {
		return nil
	}
	// To pack objects, git fetches all the missing ones in one request, from whichever remote has promised them.
	err = user.stream(ctx, strings.NewReader(missing.String()), io.Discard, "pack-objects", "--quiet", "--window=0", "--stdout")
	if err != nil {
		return fmt.Errorf("%s is a partial clone, and could not download files of %.12s: %w", s.Repository, commit, err)
	}
	return nil
}
