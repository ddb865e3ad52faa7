package workspace

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/security/taint"
)

// Options says what to make workspaces of.
type Options struct {
	// Repository is a URL, or the absolute path of a folder in a repository.
	Repository string
	// Ref is the commit to start from. The default is HEAD.
	Ref string
	// Uncommitted adds what the user has not committed.
	Uncommitted bool
	// CompareWith names a commit for [Workspace.Comparison], or is "auto".
	CompareWith string
	// Include has patterns for the ignored files to show, besides dependencies.
	Include []string
	// Toolchains shows the user's toolchains and caches, and Programs further programs.
	Toolchains bool
	Programs   []string
	// Packages opens the way to the package sources of the user's tools, and Hosts to
	// further ones.
	Packages bool
	Hosts    []string
	ReadOnly bool
	Token    Token
}

// Source is what the copies of a repository have in common. It does not change once they
// have been made.
type Source struct {
	// Repository is the top of the user's repository, or the URL.
	Repository string
	// Folder is the one within it that was named.
	Folder string
	// Branch is the one that Head is on, if any.
	Branch string
	// Head is the commit that was asked for. Base is what the workspaces start from: the
	// same, or a commit on top of it with the uncommitted changes.
	Head, Base string
	// ComparedWith is the commit that [Options.CompareWith] led to.
	ComparedWith string

	// Shown lists the ignored files and folders that steps have. The rest lists what they
	// do not have.
	Shown, Uncommitted, Ignored, MissingModules []string
	// Overlays is false where ignored folders and caches can only be read.
	Overlays bool

	// Place is where steps find the files: where the user has them, so that the paths in a
	// virtual environment hold.
	Place    string
	ReadOnly bool
	Format   string   // of object names
	Objects  []string // folders; the first is nightherd's
	Lenders  []string // the folders that the user's objects borrow from
	Shallow  string   // git's list of the commits whose parents are missing
	Exclude  string   // the patterns that are ignored besides those in .gitignore
	Modules  []string // the outermost submodules
	Name     string   // the user's, for commits
	Email    string
	Tools    tools

	dir string
}

// remotePlace is the Place of a repository that was given as a URL.
const remotePlace = "/workspace"

// IsURL reports whether a repository is named as git names a remote one.
func IsURL(repository string) bool {
	before, _, found := strings.Cut(repository, ":")
	return found && !strings.Contains(before, "/")
}

func (s *Source) local() bool { return !IsURL(s.Repository) }

func (s *Source) path(name ...string) string {
	return filepath.Join(s.dir, filepath.Join(name...))
}

// git returns git on nightherd's own repository, with new objects going to the given folder
// or else to that repository.
func (s *Source) git(objects ...string) git {
	return bareGit(s.path("git"), append(objects, s.Objects...)...)
}

// Create makes workspaces of one repository, below the folder of an execution.
func Create(ctx context.Context, runner *sandbox.Runner, executionDir string, o Options, copies int) (_ []*Workspace, err error) {
	s := &Source{dir: filepath.Join(executionDir, folder, strings.ToLower(rand.Text()[:idLength])), ReadOnly: o.ReadOnly}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = RemoveAll(s.dir) // the first error is the news
		}
	}()
	if s.dir, err = filepath.EvalSymlinks(s.dir); err != nil {
		return nil, err
	}
	var user git
	if IsURL(o.Repository) {
		user, err = s.fetch(ctx, o)
	} else {
		user, err = s.locate(ctx, runner, o)
	}
	if err != nil {
		return nil, err
	}
	s.Name, s.Email = cmp.Or(user.ask(ctx, "config", "user.name"), "nightherd"), cmp.Or(user.ask(ctx, "config", "user.email"), "nightherd@localhost")
	if s.Base = s.Head; o.Uncommitted && s.local() {
		if err := s.commitUncommitted(ctx, user); err != nil {
			return nil, fmt.Errorf("take in the uncommitted changes: %w", err)
		}
	}

	// Writing the files takes longest, so the rest is found out meanwhile.
	var surveying sync.WaitGroup
	var surveyErr error
	surveying.Go(func() { surveyErr = s.survey(ctx, runner, user, o) })
	workspaces := make([]*Workspace, copies)
	for i := range workspaces {
		workspaces[i] = s.workspace(i + 1)
		err = cmp.Or(err, s.git().checkOut(ctx, s.Base, workspaces[i].Tree(), workspaces[i].path("index")))
	}
	surveying.Wait()
	for _, w := range workspaces {
		err = cmp.Or(err, surveyErr)
		if err == nil {
			err = errors.Join(os.Mkdir(w.path("objects"), 0o700), s.addGit(ctx, w.Tree(), w.path("index"), s.Base, s.Objects))
		}
	}
	if err != nil {
		return nil, err
	}
	return workspaces, save(s.path("source.json"), s)
}

// locate reads where the user's repository keeps what.
func (s *Source) locate(ctx context.Context, runner *sandbox.Runner, o Options) (git, error) {
	dir, err := runner.Admit(o.Repository, false)
	if err != nil {
		return git{}, err
	} else if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return git{}, fmt.Errorf("the folder %s does not exist", dir)
	}
	user := usersGit(dir)
	answer, err := user.text(ctx, "rev-parse", "--path-format=absolute", "--show-toplevel", "--show-object-format", "--git-common-dir", "--show-prefix")
	facts := strings.Split(answer, "\n")
	if err != nil || len(facts) != 4 {
		return user, fmt.Errorf("%s is not in the working tree of a git repository (%w)", dir, cmp.Or(err, errors.New("git 2.32 or later is needed")))
	}
	common := facts[2]
	s.Repository, s.Place, s.Format, s.Folder, user.dir = facts[0], facts[0], facts[1], strings.TrimSuffix(facts[3], "/"), facts[0]
	if home, err := filepath.EvalSymlinks(os.Getenv("HOME")); err == nil && taint.Within(s.Repository, home) {
		return user, fmt.Errorf("the repository %s holds your whole home folder; name a project's", s.Repository)
	} else if _, err := runner.Admit(s.Repository, false); err != nil {
		return user, fmt.Errorf("the repository %s: %w", s.Repository, err)
	} else if runner.Written(common) {
		return user, fmt.Errorf("an earlier step could write %s, so git may not be run there", common)
	}
	ref := cmp.Or(o.Ref, "HEAD")
	if s.Head = user.commitOf(ctx, ref); s.Head == "" && o.Ref == "" {
		return user, fmt.Errorf("%s has no commit yet", s.Repository)
	} else if s.Head == "" {
		return user, fmt.Errorf("%s has no commit %q", s.Repository, ref)
	}
	if branch, ok := strings.CutPrefix(user.ask(ctx, "rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", ref), "refs/heads/"); ok {
		s.Branch = branch
	}
	s.Objects = []string{s.path("git", "objects"), filepath.Join(common, "objects")}
	s.Shallow, s.Exclude = readText(filepath.Join(common, "shallow")), readText(globalExcludes(ctx, user))+"\n"+readText(filepath.Join(common, "info", "exclude"))
	if readText(filepath.Join(common, "objects", "info", "alternates")) != "" {
		for line := range strings.Lines(user.ask(ctx, "count-objects", "-v")) {
			if lender, ok := strings.CutPrefix(strings.TrimSuffix(line, "\n"), "alternate: "); ok {
				s.Lenders = append(s.Lenders, lender)
			}
		}
	}
	if err := initRepository(ctx, s.path("git"), s.Format); err != nil || s.Shallow == "" {
		return user, err
	}
	return user, writeFile(s.path("git", "shallow"), []byte(s.Shallow))
}

func globalExcludes(ctx context.Context, user git) string {
	config := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(os.Getenv("HOME"), ".config"))
	return cmp.Or(user.ask(ctx, "config", "--type=path", "core.excludesFile"), filepath.Join(config, "git", "ignore"))
}

// commitUncommitted makes Base a commit of the user's working tree. The index and the new
// objects are nightherd's, so nothing in their repository changes.
func (s *Source) commitUncommitted(ctx context.Context, user git) error {
	index := s.path("index")
	defer os.Remove(index)
	if err := copyIndex(user.ask(ctx, "rev-parse", "--path-format=absolute", "--git-path", "index"), index); err != nil {
		return err
	}
	g := user.reading(s.Objects).with("GIT_INDEX_FILE=" + index)
	if err := g.run(ctx, "add", "--all"); err != nil {
		return err
	}
	tree, err := g.text(ctx, "write-tree")
	if err != nil || tree == g.ask(ctx, "rev-parse", s.Head+"^{tree}") {
		return err
	}
	s.Base, err = s.commit(ctx, s.git(), tree, s.Head, "Uncommitted changes")
	return err
}

// commit returns a new commit in the user's name.
func (s *Source) commit(ctx context.Context, g git, tree, parent, message string) (string, error) {
	g = g.with("GIT_AUTHOR_NAME="+s.Name, "GIT_AUTHOR_EMAIL="+s.Email, "GIT_COMMITTER_NAME="+s.Name, "GIT_COMMITTER_EMAIL="+s.Email)
	return g.feed(ctx, strings.ReplaceAll(message, "\x00", "")+"\n", "commit-tree", "-p", parent, tree)
}

// survey finds what steps need besides the files of the commit.
func (s *Source) survey(ctx context.Context, runner *sandbox.Runner, user git, o Options) error {
	s.Overlays = runner.CanOverlay(ctx, s.path("probe"))
	err := cmp.Or(RemoveAll(s.path("probe")), s.addModules(ctx, o.Token), s.compare(ctx, user, o.CompareWith))
	if err == nil && s.local() {
		err = s.readStatus(ctx, user, o)
	}
	if err != nil {
		return err
	}
	s.Tools = tools{Env: map[string]string{}, Programs: o.Programs, Hosts: o.Hosts}
	if o.Toolchains {
		s.Tools.addToolchains(ctx, runner, s)
	}
	if o.Packages {
		s.Tools.addPackageSources(ctx)
	}
	return nil
}

// compare finds the commit at which Head has parted from another.
func (s *Source) compare(ctx context.Context, user git, with string) error {
	names := []string{with}
	switch with {
	case "":
		return nil
	case "auto":
		names = []string{"origin/HEAD", "origin/main", "origin/master", "main", "master", s.Head}
	}
	if !s.local() {
		names = []string{comparedRef}
	}
	for _, name := range names {
		if other := user.commitOf(ctx, name); other != "" {
			if s.ComparedWith = user.ask(ctx, "merge-base", other, s.Head); s.ComparedWith != "" {
				return nil
			}
		}
	}
	return fmt.Errorf("%s has no commit %q that shares history with %.12s", s.Repository, with, s.Head)
}

// readText returns "" for a file that cannot be read.
func readText(path string) string {
	content, _ := os.ReadFile(path)
	return string(content)
}

func save(path string, v any) error {
	text, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return writeFile(path, text)
}

func load(path string, into any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}
