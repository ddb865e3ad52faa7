// Package discover finds the command that runs a project's tests, for a user who has named none.
//
// It only reads files, and runs nothing. The caller gives it those of the starting commit, so that
// a change cannot choose the check that judges it.
package discover

import (
	"errors"
	"path"
	"slices"
	"strings"
)

// ErrNoCheck is for a repository in which nothing says how to run the tests.
var ErrNoCheck = errors.New("found no check to run")

// Repository is one version of a repository's files.
type Repository struct {
	// Paths lists every file, from the top of the repository.
	Paths []string
	// Read returns the text of a file, or false if it is absent or not text.
	Read func(path string) (text string, ok bool)
	// VirtualEnvs lists the folders in it that hold the user's virtual environments for Python.
	VirtualEnvs []string
	// EnvManagers names the program, such as poetry, that keeps a folder's virtual environment outside the repository.
	EnvManagers map[string]string
}

// Check is a project's own check.
type Check struct {
	// Line is for the shell, and Folder is where it runs, from the top of the repository.
	Line, Folder string
	// FoundIn is the file that it was taken from.
	FoundIn string
}

// Find returns the check of the project that a folder belongs to. That is the nearest project in
// the folder or above it. The top of the repository is ".".
func Find(repository Repository, folder string) (Check, error) {
	// A Makefile comes first, since it knows how the project's other tools are to be run.
	finders := []func(project) (Check, bool){
		findMake, findPackageScript, findGo, findCargo, findPython, findMaven, findGradle, findCMake,
	}
	for _, dir := range withParents(folder) {
		for _, find := range finders {
			if check, found := find(project{Repository: repository, dir: dir}); found {
				return check, nil
			}
		}
	}
	return Check{}, ErrNoCheck
}

// withParents returns a folder and those above it, the nearest first.
func withParents(folder string) []string {
	dirs := []string{path.Clean(folder)}
	for dirs[len(dirs)-1] != "." {
		dirs = append(dirs, path.Dir(dirs[len(dirs)-1]))
	}
	return dirs
}

// project is a folder that may be the top of a project. Its methods take names within that folder.
type project struct {
	Repository
	dir string
}

func (p project) has(name string) bool { return slices.Contains(p.Paths, path.Join(p.dir, name)) }

// first returns the first of some files that the folder has, or "".
func (p project) first(names ...string) string {
	for _, name := range names {
		if p.has(name) {
			return name
		}
	}
	return ""
}

// text returns "" for a file that is absent.
func (p project) text(name string) string {
	text, _ := p.Read(path.Join(p.dir, name))
	return strings.TrimPrefix(text, "\uFEFF")
}

// files returns the names of all the files in the folder and below it.
func (p project) files() []string {
	if p.dir == "." {
		return p.Paths
	}
	var names []string
	for _, file := range p.Paths {
		if name, isBelow := strings.CutPrefix(file, p.dir+"/"); isBelow {
			names = append(names, name)
		}
	}
	return names
}

func (p project) check(line, foundIn string) Check {
	return Check{Line: line, Folder: p.dir, FoundIn: path.Join(p.dir, foundIn)}
}
