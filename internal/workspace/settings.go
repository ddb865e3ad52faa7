package workspace

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/sandbox/shell"
	"github.com/nightherd-dev/nightherd/internal/security/taint"
	"github.com/nightherd-dev/nightherd/internal/workspace/project"
)

// This file finds the project's file on the user's side, and applies the settings to a source.

// defaultRef holds the default branch of a repository that was given as a URL.
const defaultRef = "refs/default"

// ProjectFile returns the file that workspaces of a repository would use, and its place for [project.Allowances].
// Of the options it reads only Repository and Token.
func ProjectFile(ctx context.Context, runner *sandbox.Runner, o Options) (file project.File, place string, err error) {
	dir, err := os.MkdirTemp("", "nightherd-project-")
	if err != nil {
		return file, "", err
	}
	defer os.RemoveAll(dir)
	s := &Source{dir: dir, token: o.Token}
	if err := s.open(ctx, runner, o); err != nil {
		return file, "", err
	}
	file, err = s.usersProjectFile(ctx, o)
	return file, s.placeOf(file), err
}

// placeOf names a project's file. The worktrees of a repository share the name, as do the ssh and https forms of a URL.
func (s *Source) placeOf(file project.File) string {
	if s.isLocal() {
		return filepath.Dir(s.Objects[1]) + ":" + file.Path
	}
	host, repository := Address(s.Repository)
	return host + "/" + repository + ":" + file.Path
}

// readProject sets [Source.Project], and returns the options with what that adds to them.
func (s *Source) readProject(ctx context.Context, runner *sandbox.Runner, o Options) (Options, error) {
	file, err := s.usersProjectFile(ctx, o)
	if err != nil {
		return o, err
	}
	var warnings []string
	if o.AsChange {
		file, warnings, err = s.fileToJudgeBy(ctx, o, file)
		if err != nil {
			return o, err
		}
	}
	// The user has allowed the file for their own workflows, and not for a stranger's.
	isAllowed := func(widening project.Settings) bool {
		return !runner.Restricted() && o.Allowed.Has(s.placeOf(file), widening)
	}
	s.Project, err = project.New(file, isAllowed, o.Project, s.Folder)
	if err != nil {
		return o, err
	}
	p := &s.Project
	p.Warnings = slices.Concat(warnings, s.withheldWarning(runner))
	for _, name := range p.PassEnv {
		if _, isSet := os.LookupEnv(name); isSet {
			p.Passed = append(p.Passed, name)
			continue
		}
		p.Warnings = append(p.Warnings, fmt.Sprintf("%s is to be passed on, but is not set", name))
	}

	o.Include = slices.Concat(o.Include, p.Include)
	o.Packages = o.Packages || p.AllowPackages
	o.Programs = slices.Concat(o.Programs, p.Programs, s.programsOfLines())
	o.Hosts = slices.Concat(o.Hosts, p.AllowHosts)
	for _, port := range p.Ports {
		o.Hosts = append(o.Hosts, fmt.Sprint("localhost:", port))
	}
	for i, program := range o.Programs {
		o.Programs[i] = expandHome(program)
	}
	s.showIncludedKeys(o.Include)
	s.Include = o.Include
	s.Packages = o.Packages
	return o, nil
}

// usersProjectFile reads the file from the user's working tree, so that it need not be committed. For a
// URL it reads the default branch, since any other may be an agent's or a stranger's.
func (s *Source) usersProjectFile(ctx context.Context, o Options) (project.File, error) {
	if s.isLocal() {
		return project.Find(s.Repository, s.Folder)
	}
	commit := s.Head
	user := s.usersGit()
	// A repository's HEAD may name a branch that does not exist.
	if o.Ref != "" && user.lookup(ctx, "ls-remote", "--", s.Repository, "HEAD") != "" {
		if err := user.fetchRef(ctx, s.Repository, "HEAD", defaultRef); err != nil {
			return project.File{}, err
		}
		commit = defaultRef
	}
	return s.projectFileIn(ctx, commit)
}

func (s *Source) projectFileIn(ctx context.Context, commit string) (project.File, error) {
	user := s.usersGit()
	paths := project.Paths(s.Folder)
	args := append([]string{"ls-tree", "-z", "--name-only", commit, "--"}, paths...)
	listing, err := user.withEnv("GIT_LITERAL_PATHSPECS=1").output(ctx, args...)
	if err != nil {
		return project.File{}, err
	}
	for _, name := range paths {
		if slices.Contains(splitRecords(listing), name) {
			text := &prefixWriter{limit: project.MaxBytes + 1}
			err := user.stream(ctx, nil, text, "cat-file", "blob", commit+":"+name)
			return project.File{Path: name, Text: text.kept.String()}, err
		}
	}
	return project.File{}, nil
}

// fileToJudgeBy keeps work that is to be judged from choosing its own check. If that work has
// touched the file, the version from before it counts, unless the user has allowed theirs.
func (s *Source) fileToJudgeBy(ctx context.Context, o Options, users project.File) (_ project.File, warnings []string, err error) {
	before, err := s.projectFileIn(ctx, s.ComparedWith)
	if err != nil || before.Equal(users) {
		return users, nil, err
	}
	after := users
	if !o.Uncommitted {
		after, err = s.projectFileIn(ctx, s.Head)
	}
	// A URL's file is from its default branch, which is never the work that is judged.
	if err != nil || !s.isLocal() || after.Equal(before) {
		return users, nil, err
	}
	if settings, err := users.Parse(); err == nil && o.Allowed.Has(s.placeOf(users), settings) {
		return users, nil, nil
	}
	const warning = "the change touches %s, so it is judged without that edit; if the edit is yours, run `%s`"
	return before, []string{fmt.Sprintf(warning, project.FileName, s.AllowCommand())}, nil
}

// AllowCommand returns the command that allows the project's file.
func (s *Source) AllowCommand() string {
	repository := s.Repository
	if s.isLocal() {
		repository = filepath.Join(s.Repository, s.Folder)
	}
	if current, _ := filepath.Abs("."); realPath(current) == repository {
		return "nightherd allow"
	}
	return "nightherd allow " + shell.Quote(repository)
}

func realPath(path string) string {
	resolved, _ := filepath.EvalSymlinks(path) // A path that leads nowhere is equal to no other.
	return resolved
}

func (s *Source) withheldWarning(runner *sandbox.Runner) []string {
	if s.Project.Withheld.IsEmpty() {
		return nil
	}
	lines := strings.ReplaceAll(strings.TrimSpace(s.Project.Withheld.YAML()), "\n", "; ")
	until := fmt.Sprintf("until you run `%s`", s.AllowCommand())
	if runner.Restricted() {
		until = "in restricted mode"
	}
	return []string{fmt.Sprintf("these keys of %s would widen the sandbox, and have no effect %s: %s", s.Project.File, until, lines)}
}

// programsOfLines returns the programs that the settings' lines name. A path would show the folder
// around it, so a file's line can only choose a program from PATH, or a script in the repository.
func (s *Source) programsOfLines() []string {
	var programs []string
	p := s.Project
	given := append(p.Given.Lines(), p.Given.Verify)
	for _, line := range append(p.Lines(), p.Verify) {
		for _, name := range shell.Analyze(shell.Line{Pieces: []shell.Piece{{Text: line}}}).Programs {
			if filepath.IsLocal(name) || slices.Contains(given, line) {
				programs = append(programs, name)
			}
		}
	}
	if p.UsesPostgres() {
		programs = append(programs, "pg_isready")
	}
	return programs
}

func expandHome(name string) string {
	if name == "~" || strings.HasPrefix(name, "~/") {
		return filepath.Join(os.Getenv("HOME"), name[1:])
	}
	return name
}

// addMounts shows the settings' mounts at their own paths. One in the user's home folder is also
// shown in the sandbox's, where tools look for it.
func (t *tools) addMounts(runner *sandbox.Runner, s *Source) error {
	home := filepath.Clean(os.Getenv("HOME"))
	for _, given := range s.Project.Mounts {
		place := filepath.Clean(expandHome(given))
		if !filepath.IsAbs(place) {
			place = filepath.Join(s.Place, s.Project.Folder, place)
		}
		source, err := runner.Admit(place, false)
		switch {
		case err != nil:
			return fmt.Errorf("mount %s: %w", given, err)
		case realPath(source) == "":
			return fmt.Errorf("mount %s: it does not exist", given)
		case taint.Within(source, s.Place) || taint.Within(source, realPath(home)):
			return fmt.Errorf("mount %s: it holds the repository or your whole home folder; name a part of it", given)
		case taint.Within(s.Place, source):
			return fmt.Errorf("mount %s: it is in the repository, whose ignored files are shown with include", given)
		}
		places := []string{place}
		if inHome, found := strings.CutPrefix(place, home+"/"); found {
			places = append(places, filepath.Join(sandbox.Home, inHome))
		}
		for _, destination := range places {
			if !slices.ContainsFunc(t.Folders, func(f toolFolder) bool { return f.Destination == destination }) {
				t.Folders = append(t.Folders, toolFolder{Source: source, Destination: destination, Kind: installation})
			}
		}
	}
	return nil
}

// projectEnv returns the variables of the settings. A step that only reads the files gets none.
func (s *Source) projectEnv() map[string]string {
	env := map[string]string{}
	if s.ReadOnly {
		return env
	}
	maps.Copy(env, s.Project.Env)
	for _, name := range s.Project.Passed {
		env[name] = os.Getenv(name)
	}
	return env
}
