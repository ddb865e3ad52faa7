package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/security/taint"
)

// openLocal reads where the user's repository keeps what, and makes nightherd's own repository,
// which borrows its objects.
func (s *Source) openLocal(ctx context.Context, runner *sandbox.Runner, o Options) error {
	dir, err := runner.Admit(o.Repository, false)
	if err != nil {
		return err
	}
	if !isDir(dir) {
		return fmt.Errorf("the folder %s does not exist", dir)
	}
	gitDir, err := s.locate(ctx, dir)
	if err != nil {
		return fmt.Errorf("%s is not in the working tree of a git repository (%w)", dir, err)
	}
	if err := s.admit(runner, gitDir); err != nil {
		return err
	}
	if o.Fetch {
		err = s.findLatestHead(ctx, o)
	} else {
		err = s.findHead(ctx, o.Ref)
	}
	if err != nil {
		return err
	}

	user := s.usersGit()
	s.Objects = []string{s.path("git", "objects"), filepath.Join(gitDir, "objects")}
	s.Alternates = alternates(ctx, user, gitDir)
	s.Shallow = readText(filepath.Join(gitDir, "shallow"))
	s.Exclude = readGlobalFile(ctx, user, "core.excludesFile", "ignore") + "\n" + readText(filepath.Join(gitDir, "info", "exclude"))
	if err := initRepository(ctx, s.path("git"), s.Format); err != nil {
		return err
	}
	if s.Shallow == "" {
		return nil
	}
	return writeText(s.path("git", "shallow"), s.Shallow)
}

// locate finds the repository that dir is in. It returns the git folder that its worktrees share.
func (s *Source) locate(ctx context.Context, dir string) (gitDir string, err error) {
	answer, err := usersGit(dir).output(ctx, "rev-parse", "--path-format=absolute",
		"--show-toplevel", "--show-object-format", "--git-common-dir", "--show-prefix")
	if err != nil {
		return "", err
	}
	lines := strings.Split(answer, "\n")
	if len(lines) != 4 {
		return "", errors.New("git 2.32 or later is needed")
	}
	s.Repository = lines[0]
	s.Place = lines[0]
	s.Format = lines[1]
	s.Folder = strings.TrimSuffix(lines[3], "/")
	return lines[2], nil
}

// admit refuses a repository that steps may not have, or whose settings a step could have planted.
func (s *Source) admit(runner *sandbox.Runner, gitDir string) error {
	if home, err := filepath.EvalSymlinks(os.Getenv("HOME")); err == nil && taint.Within(s.Repository, home) {
		return fmt.Errorf("the repository %s holds your whole home folder; name a project's", s.Repository)
	}
	if _, err := runner.Admit(s.Repository, false); err != nil {
		return fmt.Errorf("the repository %s: %w", s.Repository, err)
	}
	if runner.Written(gitDir) {
		return fmt.Errorf("an earlier step could write %s, so git may not be run there", gitDir)
	}
	return nil
}

func (s *Source) findHead(ctx context.Context, ref string) error {
	user := s.usersGit()
	name := cmp.Or(ref, "HEAD")
	s.Head = user.commitOf(ctx, name)
	if s.Head == "" && ref == "" {
		return fmt.Errorf("%s has no commit yet", s.Repository)
	}
	if s.Head == "" {
		return fmt.Errorf("%s has no commit %q", s.Repository, ref)
	}
	if branch, ok := strings.CutPrefix(user.fullName(ctx, name), "refs/heads/"); ok {
		s.Branch = branch
	}
	return nil
}

// fullName returns the ref that a name leads to, such as "refs/heads/main", or "".
func (g git) fullName(ctx context.Context, name string) string {
	return g.lookup(ctx, "rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", name)
}

// alternates returns the folders that a repository borrows objects from, directly or not.
func alternates(ctx context.Context, user git, gitDir string) []string {
	if readText(filepath.Join(gitDir, "objects", "info", "alternates")) == "" {
		return nil
	}
	var dirs []string
	for line := range strings.SplitSeq(user.lookup(ctx, "count-objects", "-v"), "\n") {
		if dir, ok := strings.CutPrefix(line, "alternate: "); ok {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// readGlobalFile reads the file that a setting names, or else the one of git's usual name.
func readGlobalFile(ctx context.Context, user git, setting, usualName string) string {
	path := user.lookup(ctx, "config", "--type=path", setting)
	if path == "" {
		configHome := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(os.Getenv("HOME"), ".config"))
		path = filepath.Join(configHome, "git", usualName)
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(user.dir, path)
	}
	return readText(path)
}
