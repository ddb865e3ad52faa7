package agent

// This file shows a sandboxed CLI the instructions and skills that lie outside its working
// directory: the user's own, and those further up in the repository. Each appears where the
// CLI looks for it, so that the CLI loads it as it would in a shell. A file is copied into the
// sandbox's memory, and a folder is mounted read-only.

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/sandbox/gitguard"
)

// maxShared is how many files and folders can be shown one by one. Each takes a file descriptor
// while the sandbox is built. A folder with no symbolic links in it counts as one.
const maxShared = 600

// sharedAgentsDir is the folder, below HOME, in which several CLIs look for the user's skills.
const sharedAgentsDir = ".agents"

// canShareAt reports whether a place in the sandbox is still free. The step's own mounts
// come first.
func (in *invocation) canShareAt(place string) bool {
	if _, taken := in.files[place]; taken || in.place != "" && within(in.place, place) {
		return false
	}
	for _, mount := range slices.Concat(in.Mounts, in.mounts) {
		if within(mount.Destination, place) || within(place, mount.Destination) {
			return false
		}
	}
	in.shared++
	if in.shared == maxShared+1 {
		in.warn("the agent gets only the first %d linked instruction files and skills; link whole folders instead", maxShared)
	}
	return in.shared <= maxShared
}

// shareFile copies a Markdown file to a place in the sandbox, if there is such a file.
func (in *invocation) shareFile(source fileSource, path, place string) error {
	real := source.findFile(path, ".md")
	if real == "" {
		return nil
	}
	return in.copyFile(source, real, place)
}

func (in *invocation) copyFile(source fileSource, real, place string) error {
	if !in.canShareAt(place) {
		return nil
	}
	content, err := source.read(real)
	if err != nil {
		return err
	}
	in.files[place] = []byte(content)
	return nil
}

// mountFolder shows a folder read-only, unless that would also show a login, the home folder
// or the whole repository.
func (in *invocation) mountFolder(source fileSource, real, place string) error {
	private := append(HostConfigs(), homePath("", ""), in.top)
	holdsPrivate := slices.ContainsFunc(private, func(path string) bool {
		return path != "" && within(real, realPath("/", path))
	})
	if holdsPrivate || !in.canShareAt(place) {
		return nil
	}
	// The user's skills lie among their settings, which no other mount may show.
	in.mounts = append(in.mounts, sandbox.Mount{Source: real, Destination: place, Own: source.personal})
	if !source.personal {
		return nil
	}
	return in.coverSecrets(real, place)
}

// coverSecrets mounts something empty on the untracked .env files in a folder of the user's skills.
// It does the same for a skill's .git, since the address of a clone may hold a token. The sandbox
// hides nothing by itself in a mount that is nightherd's own.
func (in *invocation) coverSecrets(real, place string) error {
	secrets := gitguard.SecretEnvFiles(real, nil)
	clones, _ := fs.Glob(os.DirFS(real), "*/.git") // The pattern is valid.
	for _, name := range append(clones, ".git") {
		secrets = append(secrets, realPath(real, name))
	}
	secrets = slices.DeleteFunc(secrets, func(path string) bool { return !within(real, path) })
	if len(secrets) == 0 {
		return nil
	}

	emptyFolder, err := in.tempDir()
	if err != nil {
		return err
	}
	scratch, err := in.tempDir()
	if err != nil {
		return err
	}
	emptyFile := filepath.Join(scratch, "empty")
	slices.Sort(secrets)
	for _, path := range slices.Compact(secrets) {
		cover := sandbox.Mount{Source: emptyFile, Destination: place + strings.TrimPrefix(path, real), Own: true}
		if isDir(path) {
			cover.Source = emptyFolder
		}
		in.mounts = append(in.mounts, cover)
	}
	return os.WriteFile(emptyFile, nil, 0o644)
}

// shareFolder shows a folder of skills, subagents, slash commands or rules.
func (in *invocation) shareFolder(source fileSource, dir, place string) error {
	found, err := source.findDefinitions(dir, ".md")
	if err != nil || len(found) == 0 {
		return err
	}
	real := source.resolve(dir)
	isLinked := func(d definition) bool { return d.real != filepath.Join(real, d.name) }
	// A link in a mounted folder would lead nowhere. And if the folder is itself a link to one
	// of another name, that one may hold much else.
	if slices.ContainsFunc(found, isLinked) || filepath.Base(real) != filepath.Base(dir) {
		return in.shareEach(source, found, place)
	}
	return in.mountFolder(source, real, place)
}

// shareEach shows definitions one by one, below a place in the sandbox.
func (in *invocation) shareEach(source fileSource, found []definition, place string) error {
	for _, d := range found {
		share := in.copyFile
		if d.isSkill {
			share = in.mountFolder
		}
		if err := share(source, d.real, filepath.Join(place, d.name)); err != nil {
			return err
		}
	}
	return nil
}

// shareFoldersAbove shows the named files and folders of each of the repository's folders
// above the working directory.
func (in *invocation) shareFoldersAbove(files, folders []string) error {
	repository := in.repositoryFiles()
	for _, above := range in.foldersAbove() {
		for _, name := range files {
			path := filepath.Join(above, name)
			if err := in.shareFile(repository, path, path); err != nil {
				return err
			}
		}
		for _, name := range folders {
			path := filepath.Join(above, name)
			if err := in.shareFolder(repository, path, path); err != nil {
				return err
			}
		}
	}
	return nil
}

// sharePersonalInstructions copies one of the user's instruction files, and what it imports.
// An import is followed to Markdown files among the agents' settings or beside the real file,
// which is where dotfiles are kept. It does not reach the rest of the home folder.
func (in *invocation) sharePersonalInstructions(path, place string, depth int) error {
	personal := in.personalFiles()
	real := personal.findFile(path, ".md")
	_, copied := in.files[place]
	if real == "" || copied || depth > maxImportDepth {
		return nil
	}
	if err := in.copyFile(personal, real, place); err != nil {
		return err
	}

	home := homePath("", "")
	allowed := append(HostConfigs(), filepath.Join(home, sharedAgentsDir))
	if beside := filepath.Dir(real); !within(beside, realPath("/", home)) {
		allowed = append(allowed, beside)
	}
	for _, name := range imports(string(in.files[place])) {
		imported, importedPlace := locateImport(name, path, place)
		isAllowed := slices.ContainsFunc(allowed, func(dir string) bool { return within(dir, imported) })
		if isAllowed && personal.findFile(imported, ".md") != "" {
			if err := in.sharePersonalInstructions(imported, importedPlace, depth+1); err != nil {
				return err
			}
			continue
		}
		if personal.resolve(imported) != "" && in.canShareAt(importedPlace) {
			in.warn("%s imports %s, which the sandbox does not show; mount it at %s", path, name, importedPlace)
		}
	}
	return nil
}

// locateImport returns where an import leads on the host and in the sandbox, given the same
// for the file that imports it.
func locateImport(name, importer, importerPlace string) (path, place string) {
	if inHome, ok := strings.CutPrefix(name, "~/"); ok {
		return homePath("", inHome), filepath.Join(sandbox.Home, inHome)
	}
	if filepath.IsAbs(name) {
		return filepath.Clean(name), filepath.Clean(name)
	}
	path = filepath.Join(filepath.Dir(realPath("/", importer)), name)
	if realPath("/", path) == "" {
		path = filepath.Join(filepath.Dir(importer), name)
	}
	return path, filepath.Join(filepath.Dir(importerPlace), name)
}
