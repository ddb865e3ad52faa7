package workspace

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/panics"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workspace/generated"
	"github.com/nightherd-dev/nightherd/internal/workspace/project"
)

// Options says what to make workspaces of.
type Options struct {
	// Repository is a URL, or the absolute path of a folder in a repository.
	Repository string
	// Ref is the commit to start from. The default is HEAD.
	Ref string
	// Fetch has a folder's repository fetch from origin first. Ref then means what it does there.
	Fetch bool
	// Uncommitted adds what the user has not committed.
	Uncommitted bool
	// CompareWith names a commit for [Source.Comparison]. With "auto" it is the main branch.
	CompareWith string
	// AsChange makes that commit the starting commit. The work since then is the change of each copy.
	AsChange bool
	FollowUp FollowUp
	// Include has patterns for the ignored files to show, besides dependencies.
	Include []string
	// Toolchains shows the user's toolchains and caches, and Programs further programs.
	Toolchains bool
	Programs   []string
	// Packages lets steps reach the package sources of the user's tools, and Hosts further hosts.
	Packages bool
	Hosts    []string
	ReadOnly bool
	Token    Token
	// Project has keys that outrank those of the project's file, and may be nil. Allowed says
	// which of the file's the user has allowed.
	Project *value.Object
	Allowed project.Allowances
	// Shared, if set, is a folder in which several executions keep one baseline. See [Source.BaselineDir].
	Shared string
}

// Source is what the copies of a repository have in common. It is saved as source.json, and
// does not change once the copies have been made.
type Source struct {
	// Repository is the top of the user's repository, or the URL.
	Repository string
	// Folder is the one within the repository that was named.
	Folder string
	// Branch is the one that Head is on, if any.
	Branch string
	// Head is the commit that was asked for.
	Head string
	// Base is the starting commit: Head, or a commit on top of it with the uncommitted changes.
	Base string
	// WorkingBase has the files of Base in their working form. It is Base itself, unless git
	// converts some of them.
	WorkingBase string
	// ComparedWith is the commit that [Options.CompareWith] led to.
	ComparedWith string
	// GivenTree has the files that the copies began with, if [Options.AsChange] was set.
	GivenTree string
	FollowUp  FollowUp
	// Merge is nil unless [FollowUp.MergeBase] is set.
	Merge *BaseMerge `json:",omitempty"`
	// Include, Packages and Shared are as in the [Options].
	Include  []string
	Packages bool
	Shared   string

	// Project has the settings from the project's file and from the options.
	Project project.Project

	// Conversion has the user's settings for converting files.
	Conversion conversion
	// Encrypted lists the files of Base whose content a filter keeps out of commits.
	Encrypted []filteredFile

	// Shown lists the ignored files and folders that steps have.
	Shown []string
	// Included says what those of them hold that are neither dependencies nor keys.
	Included map[string]contents
	// Generated lists the ignored source code that steps have a copy of.
	Generated []generated.File
	// Untracked lists the files that Base has only in case they turn out to be part of the work.
	Untracked []string
	// Uncommitted, Ignored and MissingModules list what the user has and steps do not.
	Uncommitted, Ignored, MissingModules []string
	// Overlays is false where steps get copies of the ignored folders and caches.
	Overlays bool
	// Uncopied lists the caches that were too large for that.
	Uncopied []string

	// Place is where steps find the files. It is where the user has them, so that the paths in a
	// virtual environment hold.
	Place    string
	ReadOnly bool
	// Links leads from other paths that the user has for the files to where steps find them.
	Links map[string]string
	// Format is the hash that names git's objects.
	Format string
	// Objects are the folders of git objects. The first is nightherd's.
	Objects []string
	// Alternates are the folders that the user's repository borrows objects from.
	Alternates []string `json:"Lenders"`
	// Shallow is git's list of the commits whose parents are missing.
	Shallow string
	// Partial is set if the user's repository is a partial clone, which lacks some objects.
	Partial bool
	// Absent lists, in order, the files and folders that the user's sparse checkout leaves out.
	Absent []string
	// Exclude has the patterns that are ignored besides those in .gitignore.
	Exclude string
	// Modules are the paths of the outermost submodules.
	Modules []string
	// Name and Email are the user's, for commits.
	Name, Email string
	// Signs is set if the user's commits are signed.
	Signs bool
	Hooks hooks
	Tools tools

	dir string
	// token is for fetching from a URL. It is never saved.
	token Token
}

func (s *Source) isLocal() bool { return !IsURL(s.Repository) }

func (s *Source) path(name ...string) string {
	return filepath.Join(s.dir, filepath.Join(name...))
}

// repository returns nightherd's own repository.
func (s *Source) repository() repository {
	return repository{gitDir: s.path("git"), objects: s.Objects, conversion: s.Conversion, token: s.token}
}

// usersGit returns git with the user's configuration: in their repository, or for a URL in nightherd's.
func (s *Source) usersGit() git {
	if s.isLocal() {
		return usersGit(s.Repository)
	}
	return usersGit("/").withEnv("GIT_DIR=" + s.path("git")).online(s.token)
}

// Create makes workspaces of one repository, below the folder of an execution.
func Create(ctx context.Context, runner *sandbox.Runner, executionDir string, o Options, copies int) ([]*Workspace, error) {
	dir := filepath.Join(executionDir, workspacesFolder, strings.ToLower(rand.Text()[:nameLength]))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	s := &Source{dir: dir, ReadOnly: o.ReadOnly, Include: o.Include, Packages: o.Packages, Shared: o.Shared, token: o.Token}
	workspaces, err := s.create(ctx, runner, o, copies)
	if err != nil {
		_ = RemoveAll(dir) // What stays only takes up room.
		return nil, err
	}
	return workspaces, nil
}

func (s *Source) create(ctx context.Context, runner *sandbox.Runner, o Options, copies int) ([]*Workspace, error) {
	if err := s.start(ctx, runner, o); err != nil {
		return nil, err
	}
	if err := s.findComparedCommit(ctx, o.CompareWith); err != nil {
		return nil, err
	}
	if err := s.downloadCompared(ctx); err != nil {
		return nil, err
	}
	o, err := s.readProject(ctx, runner, o)
	if err != nil {
		return nil, err
	}
	if err := s.makeWorkingBase(ctx, s.userHasPointer); err != nil {
		return nil, err
	}

	// Writing the files takes longest, so the rest is found out meanwhile.
	surveyed := make(chan error, 1)
	go func() { surveyed <- panics.Catch(func() error { return s.survey(ctx, runner, o) }) }()
	workspaces, err := s.checkOutCopies(ctx, copies)
	surveyErr := <-surveyed
	if err != nil {
		return nil, err
	}
	if surveyErr != nil {
		return nil, surveyErr
	}
	if o.AsChange {
		if err := s.startFromComparedCommit(ctx); err != nil {
			return nil, err
		}
	}

	for _, w := range workspaces {
		if err := s.addGit(ctx, w.Tree(), w.path("index"), s.WorkingBase, s.Objects); err != nil {
			return nil, err
		}
	}
	return workspaces, saveJSON(s.path("source.json"), s)
}

// start opens the repository, and settles what the copies start from.
func (s *Source) start(ctx context.Context, runner *sandbox.Runner, o Options) error {
	if err := s.open(ctx, runner, o); err != nil {
		return err
	}
	if o.FollowUp.MergeBase {
		return s.startMerge(ctx, o)
	}
	return s.findBase(ctx, o)
}

func (s *Source) open(ctx context.Context, runner *sandbox.Runner, o Options) error {
	if IsURL(o.Repository) {
		return s.fetch(ctx, o)
	}
	return s.openLocal(ctx, runner, o)
}

// findBase reads the user's settings for git, and sets the starting commit.
func (s *Source) findBase(ctx context.Context, o Options) error {
	s.FollowUp = o.FollowUp
	user := s.usersGit()
	settings, err := user.readConfig(ctx)
	if err != nil {
		return err
	}
	s.Name = cmp.Or(settings["user.name"], "nightherd")
	s.Email = cmp.Or(settings["user.email"], "nightherd@localhost")
	s.Signs = settings.isTrue("commit.gpgsign")
	if err := s.readSparseness(ctx, settings); err != nil {
		return err
	}
	if s.Conversion, err = setUpConversion(ctx, s.path("git"), user, settings); err != nil {
		return err
	}
	s.Base = s.Head
	if !o.Uncommitted || !s.isLocal() {
		return nil
	}
	if err := s.commitUncommitted(ctx); err != nil {
		return fmt.Errorf("take in the uncommitted changes: %w", err)
	}
	return nil
}

func (s *Source) checkOutCopies(ctx context.Context, copies int) ([]*Workspace, error) {
	files, err := s.firstFiles(ctx)
	if err != nil {
		return nil, err
	}
	workspaces := make([]*Workspace, copies)
	for i := range workspaces {
		w := s.workspace(i + 1)
		if err := s.checkOut(ctx, s.repository(), files, w.Tree(), w.path("index")); err != nil {
			return nil, err
		}
		if err := os.Mkdir(w.path("objects"), 0o700); err != nil {
			return nil, err
		}
		workspaces[i] = w
	}
	return workspaces, nil
}

// survey finds what steps need besides the files of the commit.
func (s *Source) survey(ctx context.Context, runner *sandbox.Runner, o Options) error {
	s.Overlays = runner.CanOverlay(ctx, s.dir)
	if err := s.addModules(ctx); err != nil {
		return err
	}
	if err := s.readTags(ctx); err != nil {
		return err
	}
	if s.isLocal() {
		if err := s.surveyUsersFiles(ctx, o); err != nil {
			return err
		}
	}
	s.Tools = tools{Env: map[string]string{}, Programs: o.Programs, Hosts: o.Hosts}
	if o.Toolchains {
		s.Tools.addToolchains(ctx, runner, s)
		if err := s.Tools.addUsersPrograms(ctx, runner, s); err != nil {
			return err
		}
	}
	if s.isLocal() {
		s.Tools.addLinkTargets(runner, s)
	}
	if err := s.Tools.addMounts(runner, s); err != nil {
		return err
	}
	if o.Packages {
		s.Tools.addPackageSources(ctx)
	}
	s.Tools.addClientSettings(runner, s)
	if !s.Overlays {
		return s.chooseCachesToCopy(ctx, cacheBudget())
	}
	return nil
}

// surveyUsersFiles finds what steps need of the user's working tree.
func (s *Source) surveyUsersFiles(ctx context.Context, o Options) error {
	if err := s.readStatus(ctx, o); err != nil {
		return err
	}
	if err := s.takeGenerated(); err != nil {
		return err
	}
	if err := s.readHooks(ctx); err != nil {
		return err
	}
	s.findLinks(o.Repository)
	return s.sortIncluded(ctx)
}

// commit returns a new commit in the user's name. It is a merge if it is given further parents.
func (s *Source) commit(ctx context.Context, r repository, tree, parent, message string, merged ...string) (string, error) {
	return s.asUser(r.git()).pipe(ctx, commitText(message), commitTreeArgs(tree, parent, merged)...)
}

func commitTreeArgs(tree, parent string, merged []string) []string {
	args := []string{"commit-tree", tree, "-p", parent}
	for _, further := range merged {
		args = append(args, "-p", further)
	}
	return args
}

// commitText returns a message as git takes it.
func commitText(message string) string { return strings.ReplaceAll(message, "\x00", "") + "\n" }

// asUser has git make its commits in the user's name.
func (s *Source) asUser(g git) git {
	g = g.withEnv("GIT_AUTHOR_NAME="+s.Name, "GIT_AUTHOR_EMAIL="+s.Email)
	return g.withEnv("GIT_COMMITTER_NAME="+s.Name, "GIT_COMMITTER_EMAIL="+s.Email)
}
