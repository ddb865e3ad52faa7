package sandbox

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/sandbox/gitguard"
)

// maxHiddenFiles is how many .env files and sockets can be hidden from one step. Each is a mount.
const maxHiddenFiles = 1000

// guardRepositories covers the git directories in the step's writable folders. See [gitguard].
func (l *layout) guardRepositories(spec Spec, hidden, readOnly []string) error {
	var folders []string
	for _, b := range l.binds {
		if b.isUsersFolder() && b.Writable && !slices.Contains(folders, b.Source) {
			folders = append(folders, b.Source)
		}
	}
	if len(folders) == 0 {
		return nil
	}
	repositories, err := gitguard.Start(gitguard.Options{
		Folders:    folders,
		Hidden:     realPaths(hidden),
		ReadOnly:   realPaths(readOnly),
		ScratchDir: spec.ScratchDir,
		Thorough:   spec.RunsAgent,
		MayRemove:  slices.Contains(spec.Programs, "rm") || slices.Contains(spec.Programs, "mv"),
	})
	if err != nil {
		return err
	}
	l.repositories = repositories

	var covers []bind
	for _, b := range l.binds {
		if b.isUsersFolder() && b.Writable {
			covers = append(covers, l.repositoryCovers(b, repositories.Mounts())...)
		}
	}
	for _, cover := range covers {
		// A cover replaces a mount of the git directory itself.
		l.binds = slices.DeleteFunc(l.binds, func(b bind) bool { return b.Destination == cover.Destination })
		l.binds = append(l.binds, cover)
	}
	return nil
}

// isUsersFolder reports whether the step asked for a host folder that is not nightherd's own.
func (b bind) isUsersFolder() bool {
	return b.kind == requested && !b.Own && b.Changes == "" && isDir(b.Source)
}

// repositoryCovers returns the binds that put the guard's mounts in place where b shows their paths.
func (l *layout) repositoryCovers(b bind, mounts []gitguard.Mount) []bind {
	var covers []bind
	for _, m := range mounts {
		rel, shown := below(b.Source, m.Path)
		place := filepath.Join(b.Destination, rel)
		if !shown || !l.isInnermost(b, place) {
			continue
		}
		isCovered := slices.ContainsFunc(covers, func(c bind) bool { return c.Own && within(c.Destination, place) })
		if !isCovered {
			covers = append(covers, b.pinParents(rel)...)
		}
		covers = append(covers, bind{Mount{Source: m.Source, Destination: place, Writable: m.Writable, Own: m.Source != m.Path}, requested})
	}
	return covers
}

// hiddenFromAgents returns the .env files and sockets that an agent must not use. Those that the step names are
// left out: as the source of a mount, or in [Spec.NamedFiles].
func (l *layout) hiddenFromAgents(spec Spec, hidden []string) ([]string, error) {
	if !spec.RunsAgent {
		return nil, nil
	}
	var files, named, searched []string
	for _, b := range l.binds {
		if b.kind == requested {
			named = append(named, b.Source)
		}
		if b.isUsersFolder() && !slices.Contains(searched, b.Source) {
			searched = append(searched, b.Source)
			files = append(files, gitguard.SecretEnvFiles(b.Source, realPaths(hidden))...)
			files = append(files, liveSockets(b.Source, realPaths(hidden))...)
		}
	}
	for _, place := range spec.NamedFiles {
		if !filepath.IsAbs(place) {
			place = filepath.Join(l.dir, place)
		}
		b := l.innermost(place)
		if rel, shown := below(b.Destination, place); shown && b.kind == requested {
			named = append(named, filepath.Join(b.Source, rel))
		}
	}
	named = realPaths(named)
	files = slices.DeleteFunc(files, func(file string) bool { return slices.Contains(named, file) })
	if len(files) > maxHiddenFiles {
		const message = "%d .env files and sockets would have to be hidden from the agent, and the limit is %d; give it a smaller folder"
		return nil, fmt.Errorf(message, len(files), maxHiddenFiles)
	}
	return files, nil
}

// realPaths resolves the symbolic links in paths, and leaves out those that do not exist.
func realPaths(paths []string) []string {
	var found []string
	for _, path := range paths {
		if real, err := filepath.EvalSymlinks(path); err == nil {
			found = append(found, real)
		}
	}
	return found
}
