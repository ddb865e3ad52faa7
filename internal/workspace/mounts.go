package workspace

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/sandbox/egress"
)

// supportDir is where a sandbox has all of a workspace that is not the repository's files.
const supportDir = "/run/workspace"

// Enter has a step work in the workspace, in place of any mount of [Workspace.Tree].
func (w *Workspace) Enter(spec *sandbox.Spec) {
	spec.Mounts = slices.DeleteFunc(spec.Mounts, func(m sandbox.Mount) bool { return m.Source == w.Tree() })
	spec.ReadOnly = slices.DeleteFunc(spec.ReadOnly, func(path string) bool { return path == filepath.Join(w.Tree(), ".git") })
	w.mount(spec, w.Tree(), w.path("layers"), w.Objects, !w.ReadOnly)
	w.enterProject(spec)
	w.useOwnLayers(spec)
}

// MakeReadOnly keeps the steps that enter through this value from changing the workspace's files.
// Whoever opens the workspace afresh can write again.
func (w *Workspace) MakeReadOnly() error {
	w.ReadOnly = true
	return w.makeMountPoints(w.Tree())
}

// makeMountPoints is for files that will be read-only, among which the sandbox could not make any.
func (s *Source) makeMountPoints(tree string) error {
	for _, name := range s.Shown {
		if _, err := os.Lstat(filepath.Join(tree, name)); err == nil {
			continue
		}
		if err := createWithin(tree, name, isDir(filepath.Join(s.Repository, name))); err != nil {
			return err
		}
	}
	return nil
}

// mount shows a step the files in tree, and the objects, dependencies and tools that go with
// them. What the step writes to the host's folders ends up below layers.
func (s *Source) mount(spec *sandbox.Spec, tree, layers string, objects []string, writable bool) {
	mounts := s.objectMounts(objects)
	mounts = append(mounts, sandbox.Mount{Source: tree, Destination: s.Place, Writable: writable, Own: true})
	for _, module := range s.Modules {
		files := s.path("modules", "files", module)
		mounts = append(mounts, sandbox.Mount{Source: files, Destination: filepath.Join(s.Place, module), Own: true})
	}
	for _, m := range s.hostMounts(layers) {
		taken := slices.ContainsFunc(spec.Mounts, func(other sandbox.Mount) bool { return other.Destination == m.Destination })
		if !taken {
			mounts = append(mounts, m)
		}
	}
	spec.Dir = s.Place
	spec.Links = s.Links
	spec.Mounts = append(mounts, spec.Mounts...)
	spec.Programs = slices.Concat(spec.Programs, s.Tools.Programs)

	env := map[string]string{}
	if spec.Network != sandbox.Host && len(spec.AllowHosts)+len(s.Tools.Hosts) == 0 {
		// In a fresh checkout `uv run` builds the project again. It takes what that needs from its cache
		// only if it knows that it is offline.
		env["UV_OFFLINE"] = "1"
	}
	maps.Copy(env, s.Tools.Env)
	maps.Copy(env, s.projectEnv())
	maps.Copy(env, spec.Env)
	spec.Env = env

	spec.AllowHosts = slices.Clone(spec.AllowHosts)
	for _, host := range s.Tools.Hosts {
		if rule, err := egress.ParseRule(host); err == nil {
			spec.AllowHosts = append(spec.AllowHosts, rule)
		}
	}
}

// hostMounts returns the mounts of the user's toolchains, caches and ignored dependencies.
func (s *Source) hostMounts(layers string) []sandbox.Mount {
	folders := slices.Clone(s.Tools.Folders)
	for _, name := range s.Shown {
		folders = append(folders, toolFolder{filepath.Join(s.Repository, name), filepath.Join(s.Place, name), packageStore})
	}
	mounts := make([]sandbox.Mount, len(folders))
	for i, f := range folders {
		mounts[i] = sandbox.Mount{Source: f.Source, Destination: f.Destination, Own: strings.HasPrefix(f.Source, s.dir+"/")}
		if f.Kind != installation && isDir(f.Source) {
			mounts[i].Changes = filepath.Join(layers, strconv.Itoa(i))
		}
	}
	return mounts
}

// objectDirs returns where a sandbox has the given folders of git objects.
func objectDirs(objects []string) []string {
	dirs := make([]string, len(objects))
	for i := range objects {
		dirs[i] = fmt.Sprintf("%s/objects%d", supportDir, i)
	}
	return dirs
}

func (s *Source) objectMounts(objects []string) []sandbox.Mount {
	var mounts []sandbox.Mount
	for i, destination := range objectDirs(objects) {
		mounts = append(mounts, sandbox.Mount{Source: objects[i], Destination: destination, Own: strings.HasPrefix(objects[i], s.dir+"/")})
	}
	for _, dir := range s.Alternates {
		mounts = append(mounts, sandbox.Mount{Source: dir, Destination: dir})
	}
	return mounts
}

// stepConfig is added to the configuration of a step's repository. A step sees another owner on
// the files than the index has, so without checkStat its git would read them all.
const stepConfig = "[core]\nbare = false\ncheckStat = minimal\n[gc]\nauto = 0\n[user]\nname = %q\nemail = %q\n"

// addGit makes a fresh checkout a repository of its own, which borrows its objects. It adds the generated files too.
func (s *Source) addGit(ctx context.Context, tree, index, commit string, objects []string) error {
	dir := filepath.Join(tree, ".git")
	if err := initRepository(ctx, dir, s.Format); err != nil {
		return err
	}
	if err := copyIndex(index, filepath.Join(dir, "index")); err != nil {
		return err
	}
	branch := "refs/heads/" + cmp.Or(s.Branch, "work")
	files := map[string]string{
		"config":                  readText(filepath.Join(dir, "config")) + fmt.Sprintf(stepConfig, s.Name, s.Email),
		"HEAD":                    "ref: " + branch + "\n",
		branch:                    commit + "\n",
		"objects/info/alternates": strings.Join(objectDirs(objects), "\n") + "\n",
		"info/exclude":            s.Exclude,
		"info/attributes":         noConversion,
	}
	if s.Shallow != "" {
		files["shallow"] = s.Shallow
	}
	if s.Partial {
		files["config"] += partialConfig
	}
	if err := writeTexts(dir, files); err != nil {
		return err
	}
	if err := s.addTags(dir); err != nil {
		return err
	}
	if err := s.addGenerated(tree); err != nil {
		return err
	}
	if !s.ReadOnly {
		return nil
	}
	return s.makeMountPoints(tree)
}
