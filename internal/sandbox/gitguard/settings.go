package gitguard

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// settingsFiles are the files of a git directory that hold settings.
const settingsFiles = "config config.worktree"

// harmlessSettings lists the settings that a step may leave. None of them names a program, or a file
// that could name one. A * stands for a subsection, such as the name of a remote.
//
// It lists what is safe rather than what is dangerous, because git and its extensions keep gaining
// settings that run commands.
const harmlessSettings = `
	user.name user.email author.name author.email committer.name committer.email
	branch.*.merge branch.*.rebase branch.*.description branch.autosetupmerge branch.autosetuprebase
	remote.*.fetch remote.*.push remote.*.tagopt remote.*.prune remote.*.mirror remote.*.promisor remote.*.partialclonefilter
	remote.*.gh-resolved submodule.active submodule.*.active submodule.*.branch
	core.repositoryformatversion core.bare core.filemode core.symlinks core.ignorecase core.precomposeunicode core.logallrefupdates
	core.autocrlf core.eol core.safecrlf core.quotepath core.sparsecheckout core.sparsecheckoutcone index.sparse
	extensions.objectformat extensions.refstorage extensions.relativeworktrees extensions.worktreeconfig
	init.defaultbranch commit.gpgsign tag.gpgsign fetch.prune pull.rebase pull.ff merge.ff merge.conflictstyle
	push.default push.autosetupremote push.followtags rebase.autostash rebase.autosquash rerere.enabled
	gc.auto maintenance.auto http.postbuffer safe.directory receive.denycurrentbranch receive.denynonfastforwards
	lfs.repositoryformatversion lfs.*.access lfs.*.locksverify`

// addressSettings are harmless as long as git reaches their address by one of its own transports.
const addressSettings = "remote.*.url remote.*.pushurl remote.pushdefault branch.*.remote branch.*.pushremote submodule.*.url"

// settings holds the values of each key, as git spells it: in lower case, but for the subsection.
type settings map[string][]string

// settingChanges is what a step has done to a file of settings.
type settingChanges struct {
	// harmless has the new values of the keys that may be kept. A key that was removed has none.
	harmless settings
	// dangerous has the old values of the other keys, as far as the step has set them.
	dangerous settings
}

// compareSettings sorts the changes to the file at a path, and notes those that cannot be kept.
func (g *Guard) compareSettings(path string, oldContent, newContent []byte) (settingChanges, error) {
	changes := settingChanges{harmless: settings{}, dangerous: settings{}}
	before, err := g.parseSettings(oldContent)
	if err != nil {
		return changes, err
	}
	after, err := g.parseSettings(newContent)
	if err != nil {
		return changes, err
	}
	for key := range before {
		if after[key] == nil && g.isHarmless(path, key, nil) {
			changes.harmless[key] = nil
		}
	}
	for _, key := range slices.Sorted(maps.Keys(after)) {
		switch values := after[key]; {
		case slices.Equal(values, before[key]):
		case g.isHarmless(path, key, values):
			changes.harmless[key] = values
		default:
			changes.dangerous[key] = before[key]
			g.noteUndone(fmt.Sprintf("%s in %s", keyPattern(key), path)) // A subsection may be a URL with a password.
		}
	}
	return changes, nil
}

// keyPattern returns a key with * in place of its subsection.
func keyPattern(key string) string {
	first, last := strings.Index(key, "."), strings.LastIndex(key, ".")
	if first == last {
		return key
	}
	return key[:first] + ".*" + key[last:]
}

func (g *Guard) isHarmless(path, key string, values []string) bool {
	all := func(test func(string) bool) bool {
		return !slices.ContainsFunc(values, func(v string) bool { return !test(v) })
	}
	switch pattern := keyPattern(key); {
	case listed(harmlessSettings, pattern), strings.HasPrefix(key, "advice."), strings.HasPrefix(key, "color."):
		return true
	case listed(addressSettings, pattern):
		return all(isOrdinaryAddress)
	case key == "core.worktree": // A submodule has it.
		return all(func(dir string) bool { return g.canWrite(realPath(absolute(filepath.Dir(path), dir))) })
	}
	return len(values) == 1 && isStandardFilter(key, values[0])
}

// isOrdinaryAddress reports whether git reaches an address without starting a remote helper, such as ext::.
func isOrdinaryAddress(address string) bool {
	if scheme, _, ok := strings.Cut(address, "://"); ok {
		return listed("https http ssh git git+ssh ssh+git file", scheme)
	}
	return !strings.Contains(address, "::") && !strings.HasPrefix(address, "-")
}

// isStandardFilter reports whether a setting is one that `git lfs install` or `git-crypt unlock` makes.
func isStandardFilter(key, value string) bool {
	return value != "" && value == map[string]string{
		"filter.lfs.clean":          "git-lfs clean -- %f",
		"filter.lfs.smudge":         "git-lfs smudge -- %f",
		"filter.lfs.process":        "git-lfs filter-process",
		"filter.lfs.required":       "true",
		"filter.git-crypt.required": "true",
		"filter.git-crypt.clean":    `"git-crypt" clean`,
		"filter.git-crypt.smudge":   `"git-crypt" smudge`,
		"diff.git-crypt.textconv":   `"git-crypt" diff`,
	}[key]
}

// parseSettings has git read the content of a file of settings. It does not follow includes.
func (g *Guard) parseSettings(content []byte) (settings, error) {
	parsed := settings{}
	if len(content) == 0 {
		return parsed, nil
	}
	file, err := g.scratchFile(content)
	if err != nil {
		return nil, err
	}
	records, err := gitCommand{}.run("config", "--file", file, "--no-includes", "--list", "-z")
	for _, record := range records {
		key, value, hasValue := strings.Cut(record, "\n")
		if !hasValue {
			value = "true"
		}
		parsed[key] = append(parsed[key], value)
	}
	return parsed, err
}

// editSettings returns the content of a file of settings with some keys set to new values, or removed.
// Its comments and its other keys stay.
func (g *Guard) editSettings(content []byte, edits settings) ([]byte, error) {
	current, err := g.parseSettings(content)
	if err != nil {
		return nil, err
	}
	file, err := g.scratchFile(content)
	if err != nil {
		return nil, err
	}
	for _, key := range slices.Sorted(maps.Keys(edits)) {
		var commands [][]string
		if current[key] != nil {
			commands = append(commands, []string{"--unset-all", "--", key})
		}
		for _, value := range edits[key] {
			commands = append(commands, []string{"--add", "--", key, value})
		}
		for _, args := range commands {
			if _, err := (gitCommand{}).run(append([]string{"config", "--file", file}, args...)...); err != nil {
				return nil, err
			}
		}
	}
	return os.ReadFile(file)
}
