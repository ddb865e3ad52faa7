package workspace

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
)

const uncommittedMessage = "Uncommitted changes"

// keyFiles are the usual names of files that hold keys and passwords, and keyTemplates of those that only look so.
const (
	keyFiles = `.env .env.* *.env .envrc *.pem *.key *.p12 *.pfx *.jks *.keystore *.kdbx *.tfstate *.tfstate.*
		id_rsa id_dsa id_ecdsa id_ed25519 .netrc .pypirc .git-credentials credentials.json .ssh .aws .gnupg`
	keyTemplates = `*.example *.sample *.template *.dist`
)

// scratchFiles are what editors and people leave lying about, even if they are named like tests.
const scratchFiles = `*~ *.swp *.bak *.orig *.rej *.tmp *.log .DS_Store /test*.{txt,json,csv,md,out,db,sql,yaml,yml}`

func looksLikeKey(path string) bool {
	return Matches(strings.Fields(keyFiles), path) && !Matches(strings.Fields(keyTemplates), path)
}

// commitUncommitted makes Base a commit of the user's working tree. The index and the new
// objects are nightherd's, so nothing in their repository changes.
//
// An untracked file goes in too, since the work may need it, and is listed in [Source.Untracked].
// One that looks like a key stays out, as if it were ignored.
func (s *Source) commitUncommitted(ctx context.Context) error {
	user := s.usersGit()
	index := s.path("index")
	defer os.Remove(index)
	if err := copyIndex(user.lookup(ctx, "rev-parse", "--path-format=absolute", "--git-path", "index"), index); err != nil {
		return err
	}
	g := user.withObjects(s.Objects).withEnv("GIT_INDEX_FILE=" + index).withSettings("core.safecrlf=false")
	g = s.Conversion.requireCleanFilters(g)

	untouched := g.untouchedFiles(ctx)
	if err := g.run(ctx, "add", "--update"); err != nil {
		return err
	}
	if err := g.setEntries(ctx, untouched); err != nil {
		return err
	}
	if err := s.addUntracked(ctx, g); err != nil {
		return err
	}
	tree, err := g.writeTree(ctx)
	if err != nil {
		return err
	}
	if !s.ReadOnly {
		if tree, err = s.withoutUnfiltered(ctx, tree); err != nil {
			return err
		}
	}
	headTree, err := s.repository().git().treeOf(ctx, s.Head)
	if err != nil || tree == headTree {
		return err
	}
	s.Base, err = s.commit(ctx, s.repository(), tree, s.Head, uncommittedMessage)
	return err
}

// untouchedFiles returns the entries of the index whose files git suspects of a change, but
// which have the very bytes of their blobs. Git calls such a file modified if it was committed
// before its attributes were, as one with CRLF that now has eol=lf.
func (g git) untouchedFiles(ctx context.Context) []entry {
	var suspects []entry
	for _, d := range parseDifferences(g.lookup(ctx, "diff-files", "-z", "--raw", "--no-renames", "--diff-filter=M")) {
		// The names go to git as lines, in which a quote has a meaning.
		if d.before.isFile() && d.before.mode == d.after.mode && !strings.ContainsAny(d.before.path, "\r\n\"") {
			suspects = append(suspects, d.before)
		}
	}
	if len(suspects) == 0 {
		return nil
	}
	// If this fails, the files that it has not reached count as changed, as they do for git.
	listing, _ := g.pipe(ctx, strings.Join(pathsOf(suspects), "\n")+"\n", "hash-object", "--no-filters", "--stdin-paths")
	var untouched []entry
	for i, object := range strings.Fields(listing) {
		if object == suspects[i].object {
			untouched = append(untouched, suspects[i])
		}
	}
	return untouched
}

func (s *Source) addUntracked(ctx context.Context, g git) error {
	listing, err := g.output(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	if err != nil {
		return err
	}
	for _, path := range splitRecords(listing) {
		isRepository := strings.HasSuffix(path, "/")
		switch {
		case s.isLinkToDependency(path):
		case looksLikeKey(path) || isRepository:
			s.Uncommitted = append(s.Uncommitted, path)
		default:
			s.Untracked = append(s.Untracked, path)
		}
	}
	return g.runOn(ctx, s.Untracked, "update-index", "--add", "--replace", "-z", "--stdin")
}

// showIncludedKeys shows those of the untracked files, left out for looking like keys, that the patterns name.
func (s *Source) showIncludedKeys(include []string) {
	var leftOut []string
	for _, path := range s.Uncommitted {
		if !looksLikeKey(path) || !Matches(include, path) {
			leftOut = append(leftOut, path)
			continue
		}
		s.Shown = append(s.Shown, path)
		s.Exclude += "\n" + literalPattern(path)
	}
	s.Uncommitted = leftOut
}

// literalPattern returns the line of .gitignore that names just one path.
func literalPattern(path string) string {
	return "/" + strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?").Replace(path)
}

// withoutUnfiltered deals with the uncommitted files whose filter git does not have, and has
// therefore stored as they are. An untracked one is left out, and any other is an error.
func (s *Source) withoutUnfiltered(ctx context.Context, tree string) (string, error) {
	r := s.repository()
	differences, err := r.compare(ctx, s.Head, tree)
	if err != nil {
		return "", err
	}
	var files []entry
	for _, d := range differences {
		if d.after.isFile() && d.after.object != d.before.object {
			files = append(files, d.after)
		}
	}
	attrs, err := r.attributes(ctx, tree, pathsOf(files))
	if err != nil {
		return "", err
	}
	var removals []entry
	for _, file := range files {
		if !s.Conversion.lacksFilter(attrs[file.path]) {
			continue
		}
		i := slices.Index(s.Untracked, file.path)
		if i < 0 {
			return "", fmt.Errorf("%s %s", file.path, missingFilter(attrs[file.path].filter))
		}
		s.Untracked = slices.Delete(s.Untracked, i, i+1)
		s.Uncommitted = append(s.Uncommitted, file.path)
		removals = append(removals, file.removed())
	}
	return r.edit(ctx, tree, removals)
}

// StrayFiles returns the untracked files that a change gives no reason to commit: they are not
// tests, and the change has left them alone. Only the check can tell whether one is needed.
// tests has the patterns for tests.
func (w *Workspace) StrayFiles(change *Change, tests []string) []string {
	touched := map[string]bool{}
	for _, f := range change.Files {
		touched[f.From] = true
	}
	return slices.DeleteFunc(slices.Clone(w.Untracked), func(path string) bool {
		return touched[path] || Matches(tests, path) && !Matches(strings.Fields(scratchFiles), path)
	})
}

// removedUntracked returns the untracked files that a change deletes or moves away.
func (w *Workspace) removedUntracked(change *Change) []string {
	untracked := setOf(w.Untracked)
	var removed []string
	for _, f := range change.Files {
		if untracked[f.From] && (f.Status == Deleted || f.Status == Renamed) {
			removed = append(removed, f.From)
		}
	}
	return removed
}

// IsEmpty reports whether a commit of the change would change nothing. Deleting an untracked
// file is no change, since no commit has it.
func (w *Workspace) IsEmpty(change *Change) bool {
	untracked := setOf(w.Untracked)
	return !slices.ContainsFunc(change.Files, func(f File) bool { return f.Status != Deleted || !untracked[f.Path] })
}

// WithoutUntracked returns a tree without some untracked files.
func (w *Workspace) WithoutUntracked(ctx context.Context, tree string, paths []string) (string, error) {
	r := w.repository()
	entries, err := r.find(ctx, tree, paths)
	if err != nil {
		return "", err
	}
	for i, e := range entries {
		entries[i] = e.removed()
	}
	return r.edit(ctx, tree, entries)
}
