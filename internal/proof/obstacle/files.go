package obstacle

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/proof/discover"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/security/taint"
	"github.com/nightherd-dev/nightherd/internal/workspace"
	"github.com/nightherd-dev/nightherd/internal/workspace/project"
)

// maxFolders is in how many folders a relative path is looked for.
const maxFolders = 200

// missingPaths returns the files that the check has complained of, as it has named them.
func (s *search) missingPaths() []string {
	const (
		bare   = "([^\\s'\"`‘’:(),]+)"
		quoted = "['\"`‘]([^'\"`’\\n]+)['\"`’]"
	)
	paths := s.named(
		bare+`: [Nn]o such file`,
		quoted+`: (?:\[Errno 2\] )?[Nn]o such file`,
		`[Nn]o such file or directory(?::|, \w+) `+quoted,
		`(?:Cannot find module|No rule to make target|Could not resolve|Failed to resolve import) `+quoted,
		`(?:FileNotFound|NoSuchFile)Exception: `+bare,
		`pattern (?:all:)?`+bare+`: no matching files`,
		`(?m)\.: `+bare+`: not found$`,
		`([\w./-]*[./][\w./-]+)['"]? (?:does not exist|is missing|not found)`,
	)
	for _, module := range s.named(`No module named '([\w.]+)'`) {
		paths = append(paths, strings.ReplaceAll(module, ".", "/"))
	}
	for _, command := range s.missingCommands() {
		if strings.Contains(command, "/") {
			paths = append(paths, command)
		}
	}
	// `test` prints nothing when a file is missing.
	if strings.TrimSpace(s.text) == "" {
		paths = append(paths, matches(s.Check, `(?:^|&& *)(?:test|\[) +-[efrsx] +['"]?([\w./-]+)`)...)
	}
	return paths
}

func (s *search) findFiles() {
	home, _ := os.UserHomeDir() // Without one, no path is found in it.
	for _, name := range s.missingPaths() {
		inRepository, isAbsolute := strings.CutPrefix(name, s.Place+"/")
		inHome, isInHome := strings.CutPrefix(name, sandbox.Home+"/")
		switch {
		case isAbsolute:
			s.addIfLeftOut([]string{"."}, inRepository)
		case isInHome:
			s.addIfOutside(path.Join(home, inHome), home)
		case path.IsAbs(name):
			s.addIfOutside(path.Clean(name), home)
		case !s.IsRemote && strings.HasPrefix(path.Join(s.Folder, name), "../") && exists(path.Join(s.Place, s.Folder, name)):
			s.addIfOutside(path.Join(s.Place, s.Folder, name), home)
		default:
			s.addIfLeftOut(s.workingFolders(), name)
		}
	}
}

// workingFolders returns where a relative path may start. A test often runs in a folder of its own,
// so all the folders above something that is left out count.
func (s *search) workingFolders() []string {
	folders := []string{s.Folder, s.Project.Folder, "."}
	for _, name := range slices.Concat(s.Uncommitted, s.Ignored) {
		for dir := path.Dir(path.Clean(name)); !slices.Contains(folders, dir) && len(folders) < maxFolders; dir = path.Dir(dir) {
			folders = append(folders, dir)
		}
	}
	return folders
}

// addIfLeftOut looks for a file that the user has, and the workspace has not.
func (s *search) addIfLeftOut(folders []string, name string) {
	for _, folder := range folders {
		// An import names a file without its extension.
		for _, extension := range []string{"", ".py", ".js", ".ts", ".json"} {
			file := path.Join(folder, name) + extension
			if s.IsRemote || slices.Contains(s.Files.Paths, file) || !exists(path.Join(s.Place, file)) {
				continue
			}
			if o, isLeftOut := s.describeLeftOut(file); isLeftOut {
				o.Mendable = o.Mendable || s.taskNames(path.Base(file)) || extension != "" && s.taskNames(path.Base(name))
				s.add(o)
				return
			}
		}
	}
}

func (s *search) describeLeftOut(file string) (o Obstacle, isLeftOut bool) {
	isAbove := func(listed string) bool { return taint.Within(path.Clean("/"+listed), "/"+file) }
	switch {
	case slices.ContainsFunc(s.Uncommitted, isAbove):
		o.Problem = fmt.Sprintf("the check needs %s, which you have not committed; commit it, or give --uncommitted", file)
	case !slices.ContainsFunc(s.Ignored, isAbove):
		return o, false
	case workspace.IsBuildOutput(file):
		o.Problem = fmt.Sprintf("the check needs %s, which your own build has made; have `setup` or the check build it", file)
		// A build that is run, and is broken, leaves the same message.
		o.Mendable = s.Project.Setup != "" || s.says(`(?i)\berror\b.*:\d+|:\d+.*\berror\b|\*\*\* `)
		if install, _ := discover.NodeInstall(s.Files, s.Folder); s.Project.Setup == "" {
			o.Remedy.Setup = install.Build
		}
	default:
		o.Problem = fmt.Sprintf("the check needs %s, which you have, and git ignores", file)
		o.Remedy.Include = []string{file}
	}
	return o, true
}

// addIfOutside looks for a file of the user's that lies outside the repository.
func (s *search) addIfOutside(file, home string) {
	const sandboxHas = "/usr /etc /bin /sbin /lib /lib64 /proc /dev /sys /run /var/run"
	isAbove := func(dir string) bool { return taint.Within(dir, file) }
	// A check makes its own files in /tmp, and the user's may be left from their last run of it.
	isScratch := isAbove("/tmp") && !isAbove(home)
	if !exists(file) || isScratch || taint.Within(file, home) || slices.ContainsFunc(strings.Fields(sandboxHas), isAbove) {
		return
	}
	if rest, isInHome := strings.CutPrefix(file, home+"/"); isInHome {
		file = "~/" + rest
	}
	s.add(Obstacle{
		Problem:  fmt.Sprintf("the check needs %s, which you have outside the repository", file),
		Remedy:   project.Settings{Mounts: []string{file}},
		Mendable: s.taskNames(path.Base(file)),
	})
}

// isTracked reports whether a path that a tool has printed is a file of the starting commit.
func (s *search) isTracked(name string) bool {
	name = path.Clean(strings.TrimPrefix(name, s.Place+"/"))
	return slices.ContainsFunc(s.Files.Paths, func(file string) bool { return file == name || strings.HasSuffix(file, "/"+name) })
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
