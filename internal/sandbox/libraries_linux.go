package sandbox

import (
	"bufio"
	"debug/elf"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A program may load libraries from anywhere: one in ~/bin that was built on Nix or with Homebrew, or
// one in /opt that uses another package there. This file finds them as the dynamic loader would.

// linkage is what a compiled program or library says about the files that it needs.
type linkage struct {
	loader    string
	libraries []string // names, or sometimes paths
	folders   []string // where to look for them
}

// readLinkage reports false for a file that is neither a compiled program nor a library.
func readLinkage(path string) (linkage, bool) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return linkage{}, false
	}
	file, err := elf.Open(path)
	if err != nil {
		return linkage{}, false
	}
	defer file.Close()
	var b linkage
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP {
			const longestPath = 4096
			name, _ := io.ReadAll(io.LimitReader(segment.Open(), longestPath)) // The kernel reports a damaged program.
			b.loader = strings.TrimRight(string(name), "\x00")
		}
	}
	b.libraries = dynamicStrings(file, elf.DT_NEEDED)
	origin := strings.NewReplacer("${ORIGIN}", filepath.Dir(path), "$ORIGIN", filepath.Dir(path))
	for _, tag := range []elf.DynTag{elf.DT_RPATH, elf.DT_RUNPATH} {
		for _, list := range dynamicStrings(file, tag) {
			b.folders = append(b.folders, filepath.SplitList(origin.Replace(list))...)
		}
	}
	return b, true
}

// dynamicStrings gives what [elf.File.DynString] gives, but reads only those strings. The table that they
// are in also names every symbol, and has megabytes in a compiler or in Node.js.
func dynamicStrings(file *elf.File, tag elf.DynTag) []string {
	const longest = 64 << 10
	dynamic := file.SectionByType(elf.SHT_DYNAMIC)
	if dynamic == nil || int(dynamic.Link) >= len(file.Sections) {
		return nil // It is a static program.
	}
	table := file.Sections[dynamic.Link].Open()
	offsets, _ := file.DynValue(tag) // The loader reports a damaged file.
	var found []string
	for _, offset := range offsets {
		if _, err := table.Seek(int64(offset), io.SeekStart); err != nil {
			continue
		}
		if text, err := bufio.NewReader(io.LimitReader(table, longest)).ReadString(0); err == nil {
			found = append(found, strings.TrimSuffix(text, "\x00"))
		}
	}
	return found
}

// addLibrariesOf shows all that a real program loads as it starts.
func (in *install) addLibrariesOf(program string) {
	// The system's packages need only each other. A file that a step may have written does not get to
	// choose what the next step sees.
	if isPackaged(program) || in.runner.Written(program) {
		return
	}
	if b, isCompiled := readLinkage(program); isCompiled {
		in.addNeeded(b, nil)
	}
}

// addNeeded shows what one file needs. A library is also looked for in the folders of the files that have
// loaded it, which are inherited.
func (in *install) addNeeded(b linkage, inherited []string) {
	folders := slices.Concat(b.folders, inherited)
	in.addLibrary(b.loader, nil)
	for _, name := range b.libraries {
		if strings.Contains(name, "/") {
			in.addLibrary(name, folders)
			continue
		}
		in.findLibrary(name, folders)
	}
}

// findLibrary shows the first library of a name in the given folders, or in those of the host's settings.
func (in *install) findLibrary(name string, folders []string) {
	for _, dir := range folders {
		if in.addLibrary(filepath.Join(dir, name), folders) {
			return
		}
	}
	// A step inherits no variables, so it is given those folders of this one that turn out to be needed.
	const variable = "LD_LIBRARY_PATH"
	for _, dir := range filepath.SplitList(os.Getenv(variable)) {
		if !in.addLibrary(filepath.Join(dir, name), folders) {
			continue
		}
		if needed := filepath.SplitList(in.env[variable]); !slices.Contains(needed, dir) {
			in.env[variable] = strings.Join(append(needed, dir), ":")
		}
		return
	}
	for _, dir := range in.loaderFolders() {
		if in.addLibrary(filepath.Join(dir, name), folders) {
			return
		}
	}
}

// addLibrary reports whether there is a library at path.
func (in *install) addLibrary(path string, folders []string) bool {
	if found, known := in.libraries[path]; known || !filepath.IsAbs(path) {
		return found
	}
	in.libraries[path] = false
	if _, err := os.Stat(path); err != nil { // Most tries end here, and this is the quickest way.
		return false
	}
	real, err := filepath.EvalSymlinks(path)
	if err != nil {
		return false
	}
	var needs linkage
	if !isPackaged(real) {
		var isLibrary bool
		needs, isLibrary = readLinkage(real)
		if !isLibrary || in.runner.Written(path) {
			return false
		}
		in.addLibraryFolder(real)
	}
	in.libraries[path] = true // Libraries may need each other.
	in.addLinks(filepath.Clean(path), real)
	in.addNeeded(needs, folders)
	return true
}

// addLibraryFolder shows a real library with the plugins and data that it may load later.
func (in *install) addLibraryFolder(file string) {
	isShown := slices.ContainsFunc(in.paths, func(path string) bool { return within(path, file) })
	if isShown || in.addStore(file) {
		return
	}
	dir := filepath.Dir(file)
	prefix := filepath.Dir(dir)
	in.paths = append(in.paths, file)
	if slices.Contains(libraryFolders(), filepath.Base(dir)) && !isPersonal(prefix) {
		in.paths = append(in.paths, partsOfPrefix(prefix)...)
	}
}

// isPackaged reports whether a real file is one of the system's own packages.
func isPackaged(file string) bool {
	top, _, _ := strings.Cut(strings.TrimPrefix(file, "/"), "/")
	return slices.Contains(systemFolders(), "/"+top) && !within("/usr/local", file)
}

// readLoaderFolders returns the folders that ldconfig has been told of, besides the system's.
func readLoaderFolders(settings string) []string {
	files, _ := filepath.Glob(settings + ".d/*.conf") // The pattern is well formed.
	var folders []string
	for _, file := range append(files, settings) {
		text, _ := os.ReadFile(file)
		for line := range strings.Lines(string(text)) {
			line, _, _ = strings.Cut(line, "#")
			if dir := strings.TrimSpace(line); filepath.IsAbs(dir) && !isPackaged(dir) {
				folders = append(folders, dir)
			}
		}
	}
	return folders
}
