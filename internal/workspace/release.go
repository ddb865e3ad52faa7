package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Patches lists the files that hold the changes in an execution's workspaces.
func Patches(executionDir string) []string {
	var patches []string
	for _, file := range glob(executionDir, workspacesFolder+"/*/*/"+patchName) {
		if info, err := os.Stat(file); err == nil && info.Size() > 0 {
			patches = append(patches, file)
		}
	}
	return patches
}

// Release removes the files and git objects of an execution's workspaces. Patches and logs stay.
func Release(executionDir string) error {
	var errs []error
	// Unlike the logs beside them, the records of the check's runs are not masked.
	const patterns = "*/git */modules */setup-* */build-* */generated */hooks */runs/*.json " +
		"*/*/tree */*/layers */*/index */*/objects */*/checkouts"
	for pattern := range strings.FieldsSeq(patterns) {
		for _, path := range glob(executionDir, workspacesFolder+"/"+pattern) {
			errs = append(errs, RemoveAll(path))
		}
	}
	return errors.Join(errs...)
}

// glob returns the paths below dir that fit a pattern. The name of dir is not read as a pattern.
func glob(dir, pattern string) []string {
	paths, _ := fs.Glob(os.DirFS(dir), pattern) // The callers' patterns are well formed.
	for i, name := range paths {
		paths[i] = filepath.Join(dir, name)
	}
	return paths
}
