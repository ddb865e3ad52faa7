package project

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow/document"
)

const (
	// FileName is the name of the file, in the top folder of a repository or of a project within it.
	FileName = ".nightherd.yaml"
	// MaxBytes is the size of the largest file.
	MaxBytes = 256 << 10
)

// ErrBadFile is in the error for a file that has a mistake.
var ErrBadFile = errors.New("the project's settings cannot be used")

// File is one version of the file. The zero value stands for a repository that has none.
type File struct {
	// Path is from the top of the repository.
	Path string
	Text string
}

// Paths lists where the file for a folder may be, the nearest place first. The top of the repository is ".".
func Paths(folder string) []string {
	var paths []string
	for dir := path.Clean(folder); ; dir = path.Dir(dir) {
		paths = append(paths, path.Join(dir, FileName))
		if dir == "." {
			return paths
		}
	}
}

// Find reads the file for a folder from the user's working tree, whose top is given.
func Find(top, folder string) (File, error) {
	for _, name := range Paths(folder) {
		text, err := readFile(filepath.Join(top, name))
		if err == nil {
			return File{Path: name, Text: text}, nil
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return File{}, fmt.Errorf("%w: %s: %w", ErrBadFile, name, err)
		}
		misnamed := strings.TrimSuffix(name, "yaml") + "yml"
		if _, err := os.Lstat(filepath.Join(top, misnamed)); err == nil {
			return File{}, fmt.Errorf("%w: rename %s to %s", ErrBadFile, misnamed, FileName)
		}
	}
	return File{}, nil
}

// readFile follows no link, since a stranger's could lead to any file of the user's.
func readFile(path string) (string, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() {
		return "", errors.New("it must be a plain file, and not a link or a folder")
	}
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	content, err := io.ReadAll(io.LimitReader(f, MaxBytes+1))
	return string(content), err
}

// Equal ignores line endings, which a checkout may have converted.
func (f File) Equal(other File) bool {
	return f.Path == other.Path && strings.ReplaceAll(f.Text, "\r", "") == strings.ReplaceAll(other.Text, "\r", "")
}

// Parse returns the settings as the file has them. The error lists every mistake.
func (f File) Parse() (Settings, error) {
	if len(f.Text) > MaxBytes {
		return Settings{}, fmt.Errorf("%w: %s is larger than the limit of %d KiB", ErrBadFile, f.Path, MaxBytes>>10)
	}
	content, err := document.Read(strings.NewReader(f.Text))
	if err != nil {
		return Settings{}, fmt.Errorf("%w: %s: %w", ErrBadFile, f.Path, err)
	}
	keys, mistakes := conform(content)
	for i, mistake := range mistakes {
		mistakes[i] = fmt.Errorf("%s: %w", f.Path, mistake)
	}
	if len(mistakes) > 0 {
		return Settings{}, fmt.Errorf("%w:\n%w", ErrBadFile, errors.Join(mistakes...))
	}
	return settingsOf(keys), nil
}

// Conform checks and converts keys that do not come from the file. They may be nil.
func Conform(given any) (*value.Object, error) {
	keys, mistakes := conform(given)
	return keys, errors.Join(mistakes...)
}

func conform(content any) (keys *value.Object, mistakes []error) {
	report := func(field string, err error) { mistakes = append(mistakes, fmt.Errorf("%s: %w", field, err)) }
	if object, isObject := content.(*value.Object); isObject {
		content = withoutUsersKeys(object, report)
	}
	keys = node.Conform(Params(), content, report).Object
	settingsOf(keys).checkPorts(report)
	return keys, mistakes
}

// withoutUsersKeys reports the keys that are named after flags which do not describe a project.
func withoutUsersKeys(keys *value.Object, report func(field string, err error)) *value.Object {
	keys = keys.Clone()
	for name := range strings.FieldsSeq("agent model effort budget credential attempts best_of review") {
		if keys.Has(name) {
			flag := strings.ReplaceAll(name, "_", "-")
			report(name, fmt.Errorf("a repository does not choose what its users pay for; give --%s", flag))
			keys.Delete(name)
		}
	}
	return keys
}

func (s Settings) checkPorts(report func(field string, err error)) {
	owners := map[int]string{}
	for _, port := range s.Ports {
		owners[port] = "ports"
	}
	for i, service := range s.Services {
		field := fmt.Sprintf("services[%d]", i)
		if owner := owners[service.Port]; owner != "" && service.Port != 0 {
			report(field+".port", fmt.Errorf("%s has the port %d too", owner, service.Port))
		}
		owners[service.Port] = field
	}
}

// fromTop rewrites the patterns of a file in a subfolder, so that they start at the top of the repository.
// As in .gitignore, a pattern with no slash but at its end fits at any depth.
func (s Settings) fromTop(folder string) Settings {
	if folder == "." {
		return s
	}
	for _, patterns := range []*[]string{&s.Protect, &s.Tests, &s.JUnit, &s.Include, &s.AllowEditsTo} {
		var moved []string
		for _, pattern := range *patterns {
			isAnchored := strings.Contains(strings.TrimSuffix(pattern, "/"), "/")
			switch {
			case isAnchored:
				moved = append(moved, path.Join(folder, pattern))
			case patterns == &s.AllowEditsTo:
				moved = append(moved, pattern) // It may be the name of a test.
			default:
				moved = append(moved, path.Join(folder, "**", pattern))
			}
		}
		*patterns = moved
	}
	return s
}

// FromFolder rewrites the patterns for ignored files, which start at the top of the repository, for a file in a subfolder.
func (s Settings) FromFolder(folder string) Settings {
	var moved []string
	for _, pattern := range s.Include {
		moved = append(moved, strings.TrimPrefix(pattern, folder+"/"))
	}
	s.Include = moved
	return s
}
