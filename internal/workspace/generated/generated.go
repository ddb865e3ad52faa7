// Package generated picks the generated source code out of the files that git ignores.
//
// A project cannot be built without such files, so a workspace needs them. But ignored files are also
// where people keep their secrets. A file is therefore taken only if it is known to be generated, and
// if neither its name nor its text suggests a secret.
package generated

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
)

const (
	// headerBytes is how much of a file's start may say that it is generated, and from what.
	headerBytes = 2048
	// maxFileBytes and maxTotalBytes bound what is taken, since every checkout gets a copy.
	maxFileBytes  = 32 << 20
	maxTotalBytes = 256 << 20
	// maxFolderEntries is the size of the largest ignored folder that is looked into.
	maxFolderEntries = 5000
)

// sourceExtensions are those of source code. A generator's own folder may also hold companionExtensions.
const (
	sourceExtensions = `.py .pyi .go .rs .js .mjs .cjs .jsx .ts .mts .cts .tsx .c .h .cc .cpp .hpp .inc .java .kt .scala .cs .swift .dart
		.rb .php .ex .erl`
	companionExtensions = `.json .graphql .prisma .node .wasm .typed`
)

// usualNames are those that generators give their files, and usualFolders those that they write to.
const (
	usualNames = `_version.py __version__.py *_pb2.py *_pb2.pyi *_pb2_grpc.py *.pb.* *_pb.* *.gen.* *_gen.* *.generated.* *_generated.*
		*.g.dart next-env.d.ts`
	usualFolders = `generated __generated__ _generated .generated gen .svelte-kit .nuxt .astro`
)

// pinFiles say which versions of packages, or of a language, are in use. Libraries often have git ignore theirs. Without
// it, a tool would ask the network for the latest versions, or start another interpreter than the user's.
const pinFiles = `Cargo.lock uv.lock poetry.lock Pipfile.lock package-lock.json pnpm-lock.yaml yarn.lock Gemfile.lock composer.lock
	.python-version .ruby-version .node-version`

// File is one of the generated files.
type File struct {
	Path    string
	Content []byte `json:"-"`
	// Mentions has the file names in its first lines, where a generator names itself and its input.
	Mentions []string
}

// Finder looks through the ignored files of one working tree.
type Finder struct {
	files   fs.FS
	secrets *secretFinder
	marker  *regexp.Regexp
	name    *regexp.Regexp
	taken   int
}

// NewFinder returns a finder for a working tree. The key files are those in it that are known to hold
// secrets, such as .env. A file that quotes a value from one of them is never taken.
func NewFinder(files fs.FS, keyFiles []string) *Finder {
	// The words must stand in a comment or a docstring, and not in the code.
	const marker = `(?im)^\s*(//|#|/?\*|"""|'''|--|%|<\?php).*` +
		`(@generated|\bdo not edit\b|\bauto-?generated\b|\bgenerated (by|from|with|using)\b|` +
		`\b(automatically|machine)[ -]generated\b|\bgenerated (automatically|code|file)\b)`
	return &Finder{
		files:   files,
		secrets: newSecretFinder(files, keyFiles),
		marker:  regexp.MustCompile(marker),
		name:    regexp.MustCompile(`[\w.-]+\.[a-zA-Z]\w*`),
	}
}

// MayBe reports whether an ignored path is worth a look. As in git's lists, a folder's ends with a slash.
func MayBe(listed string) bool {
	folder, isFolder := strings.CutSuffix(listed, "/")
	if !isFolder {
		return hasExtension(listed, sourceExtensions) || isPinFile(listed)
	}
	return !strings.HasPrefix(path.Base(folder), ".") || matchesAny(usualFolders, path.Base(folder))
}

// Find returns the generated files at or below an ignored path.
func (f *Finder) Find(listed string) []File {
	folder, isFolder := strings.CutSuffix(listed, "/")
	names := []string{listed}
	if isFolder {
		names = f.listFolder(folder)
	}
	var found []File
	for _, name := range names {
		file, ok := f.read(name)
		// A folder that also has code written by hand is someone's copy of another project, or their scratch space.
		if !ok && !isInUsualFolder(name) {
			return nil
		}
		if ok {
			found = append(found, file)
		}
	}
	if !slices.ContainsFunc(found, func(file File) bool { return len(file.Content) > 0 }) {
		return nil
	}
	return slices.DeleteFunc(found, func(file File) bool { return f.secrets.mayBeIn(file) || !f.hasRoomFor(file) })
}

func (f *Finder) hasRoomFor(file File) bool {
	if f.taken+len(file.Content) > maxTotalBytes {
		return false
	}
	f.taken += len(file.Content)
	return true
}

// listFolder returns the source files in a folder, or none if it is large or holds a repository.
func (f *Finder) listFolder(folder string) []string {
	var names []string
	entries := 0
	err := fs.WalkDir(f.files, folder, func(name string, entry fs.DirEntry, err error) error {
		entries++
		switch {
		case err != nil:
			return err
		case entries > maxFolderEntries || entry.Name() == ".git":
			return fs.ErrInvalid
		case entry.IsDir() && entry.Name() == "node_modules":
			return fs.SkipDir
		case entry.IsDir():
			return nil
		case hasExtension(name, sourceExtensions) || hasExtension(name, companionExtensions) && isInUsualFolder(name):
			names = append(names, name)
		}
		return nil
	})
	if err != nil {
		return nil
	}
	return names
}

// read returns a file if it is generated. It follows no link.
func (f *Finder) read(name string) (File, bool) {
	info, err := fs.Lstat(f.files, name)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxFileBytes {
		return File{}, false
	}
	content, err := fs.ReadFile(f.files, name)
	if err != nil {
		return File{}, false
	}
	if isPinFile(name) {
		return File{Path: name, Content: content}, true
	}
	header := string(content[:min(len(content), headerBytes)])
	isPackageMarker := path.Base(name) == "__init__.py" && len(content) == 0
	if !isPackageMarker && !matchesAny(usualNames, path.Base(name)) && !isInUsualFolder(name) && !f.marker.MatchString(header) {
		return File{}, false
	}
	return File{Path: name, Content: content, Mentions: f.mentions(header)}, true
}

// mentions returns the file names on those lines of a header that say where the file comes from.
func (f *Finder) mentions(header string) []string {
	var names []string
	for line := range strings.Lines(header) {
		if lower := strings.ToLower(line); strings.Contains(lower, "generated") || strings.Contains(lower, "source:") {
			names = append(names, f.name.FindAllString(line, -1)...)
		}
	}
	return names
}

// IsMadeFrom reports whether a file of the project is the input of this one's generator, or the generator itself.
// It goes by their names: user.proto leads to user_pb2.py and user.pb.go, and parser.y to parser.c.
func (f File) IsMadeFrom(source string) bool {
	if isPinFile(f.Path) {
		return false
	}
	if slices.Contains(f.Mentions, path.Base(source)) {
		return true
	}
	own, _, _ := strings.Cut(path.Base(f.Path), ".")
	stem, _, _ := strings.Cut(path.Base(source), ".")
	const inputs = `.proto .graphql .gql .prisma .thrift .fbs .capnp .y .l .g4 .peg .pegjs .in .tmpl .templ .j2 .idl .pyx .ui .sql .json
		.yaml .yml .xsd`
	return stem != "" && hasExtension(source, inputs) && (own == stem || strings.HasPrefix(own, stem+"_"))
}

func isPinFile(name string) bool { return matchesAny(pinFiles, path.Base(name)) }

func isInUsualFolder(name string) bool {
	return slices.ContainsFunc(strings.Split(path.Dir(name), "/"), func(part string) bool { return matchesAny(usualFolders, part) })
}

func hasExtension(name, extensions string) bool {
	return slices.Contains(strings.Fields(extensions), path.Ext(name))
}

func matchesAny(patterns, name string) bool {
	return slices.ContainsFunc(strings.Fields(patterns), func(pattern string) bool {
		matches, _ := path.Match(pattern, name) // The patterns are well formed.
		return matches
	})
}
