package workspace

// A check starts programs that its own line does not name: those of a Makefile, and those that a compiler
// calls. This file finds the ones that lie outside the system's folders. It does not show all of PATH,
// since people keep scripts with passwords in ~/bin.

import (
	"context"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/security/taint"
)

// recipeFiles are the files of a project that say which programs to run.
const recipeFiles = `Makefile* makefile GNUmakefile *.mk *.make justfile Justfile Taskfile.y*ml Rakefile magefile.go package.json tox.ini
	noxfile.py pyproject.toml CMakeLists.txt *.cmake meson.build build.rs *.gradle *.gradle.kts pom.xml buf.gen.y*ml generate.go *.sh *.bash
	*.bats .pre-commit-config.y*ml *lefthook.y*ml .lintstagedrc* lint-staged.config.*`

// recipeFolders hold scripts, which often have no extension.
const recipeFolders = "scripts script bin tools hack ci .husky .githooks"

const (
	// maxRecipes is how many of those files are read, the outermost first, and maxRecipeBytes how much of each.
	maxRecipes     = 500
	maxRecipeBytes = 256 << 10
)

// pluginPrefixes begin the names of programs that another one runs, as `cargo nextest` runs cargo-nextest.
const pluginPrefixes = "cargo- git- protoc-gen-"

// addUsersPrograms shows each folder of compiled programs that the user has on PATH in their home folder,
// such as ~/go/bin. From the other folders on PATH it shows the programs that the project's recipes name.
func (t *tools) addUsersPrograms(ctx context.Context, runner *sandbox.Runner, s *Source) error {
	candidates := map[string]string{}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		dir = filepath.Clean(dir)
		if !filepath.IsAbs(dir) || t.alreadyShows(s, dir) {
			continue
		}
		entries, _ := os.ReadDir(dir) // PATH often has folders that do not exist.
		isInHome := taint.Within(realPath(os.Getenv("HOME")), realPath(dir))
		if isInHome && holdsOnlyCompiledPrograms(dir, entries) {
			t.addFolder(runner, s, toolFolder{dir, dir, installation})
		}
		for _, entry := range entries {
			if candidates[entry.Name()] == "" && !slices.Contains(t.Programs, entry.Name()) {
				candidates[entry.Name()] = filepath.Join(dir, entry.Name())
			}
		}
	}
	if len(candidates) == 0 {
		return nil
	}
	words, err := s.recipeWords(ctx)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(candidates)) {
		if !isNamed(name, words) {
			continue
		}
		if _, err := runner.Admit(candidates[name], false); err == nil {
			t.Programs = append(t.Programs, name)
		}
	}
	return nil
}

// alreadyShows reports whether steps have a folder on PATH. The links in /usr/local/bin often lead elsewhere.
func (t *tools) alreadyShows(s *Source, dir string) bool {
	isSystems := slices.Contains([]string{"/bin", "/sbin", "/usr/bin", "/usr/sbin"}, dir)
	isInstalled := slices.ContainsFunc(t.Folders, func(f toolFolder) bool { return taint.Within(f.Destination, dir) })
	return isSystems || isInstalled || taint.Within(s.Repository, realPath(dir))
}

func holdsOnlyCompiledPrograms(dir string, entries []os.DirEntry) bool {
	return len(entries) > 0 && !slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		return !entry.Type().IsRegular() || !isCompiledProgram(filepath.Join(dir, entry.Name()))
	})
}

func isCompiledProgram(name string) bool {
	file, err := os.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	const elf = "\x7fELF"
	start := make([]byte, len(elf))
	_, err = io.ReadFull(file, start)
	return err == nil && string(start) == elf
}

func isNamed(program string, words map[string]bool) bool {
	for prefix := range strings.FieldsSeq(pluginPrefixes) {
		if plugin, isPlugin := strings.CutPrefix(program, prefix); isPlugin && (words[plugin] || words[plugin+"_out"]) {
			return true
		}
	}
	return words[program]
}

// recipeWords returns the words in the recipes of the starting commit, and in the user's hooks.
func (s *Source) recipeWords(ctx context.Context) (map[string]bool, error) {
	entries, err := s.repository().list(ctx, s.Base)
	if err != nil {
		return nil, err
	}
	isRecipe := newRecipeTest()
	recipes := slices.DeleteFunc(entries, func(e entry) bool { return !e.isFile() || !isRecipe(e) || s.isAbsent(e.path) })
	slices.SortStableFunc(recipes, func(a, b entry) int { return strings.Count(a.path, "/") - strings.Count(b.path, "/") })
	var objects []string
	for _, e := range recipes[:min(len(recipes), maxRecipes)] {
		objects = append(objects, e.object)
	}
	words := map[string]bool{}
	addWords(words, s.Hooks.text)
	err = s.repository().readBlobs(ctx, objects, maxRecipeBytes, func(_ int, text string) { addWords(words, text) })
	return words, err
}

// newRecipeTest returns a test that is quick enough for every file of a large repository.
func newRecipeTest() func(entry) bool {
	type pattern struct{ start, end string }
	var patterns []pattern
	names := map[string]bool{}
	for name := range strings.FieldsSeq(recipeFiles) {
		if start, _, hasStar := strings.Cut(name, "*"); hasStar {
			patterns = append(patterns, pattern{start, name[strings.LastIndexByte(name, '*')+1:]})
		} else {
			names[name] = true
		}
	}
	folders := setOf(strings.Fields(recipeFolders))
	return func(e entry) bool {
		dir, name := filepath.Split(e.path)
		if e.mode == executableMode || folders[filepath.Base(dir)] && filepath.Ext(name) == "" {
			return true
		}
		fits := func(p pattern) bool { return strings.HasPrefix(name, p.start) && strings.HasSuffix(name, p.end) }
		return names[name] || slices.ContainsFunc(patterns, fits)
	}
}

// addWords adds the words of a recipe that could name a program. A comment runs none.
func addWords(words map[string]bool, text string) {
	isSeparator := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_.+-", r)
	}
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "#") && !strings.HasPrefix(line, "#!") {
			continue
		}
		for word := range strings.FieldsFuncSeq(line, isSeparator) {
			// In a Makefile these signs may stand before a command.
			words[strings.TrimLeft(word, "+-")] = true
		}
	}
}
