package workspace

// The ignored files that steps have were made from the user's files, and not from the change. A check
// that tests them in place of the change would pass whatever the change does. Two things prevent that.
// A check never has what is known to be build output. Of the other files, [Checkout.Premade] says which
// changed files the check must open for its pass to count.

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
)

const (
	// buildFolders and buildFiles are the usual names of what a build writes.
	buildFolders = `build _build builddir build-* cmake-build-* dist out output obj target .next __pycache__ .pytest_cache .mypy_cache
		coverage htmlcov`
	buildFiles = `*.o *.obj *.class *.pyc *.beam *.tsbuildinfo`

	// compiledSources are never run as they are, and compiledFiles are what is made of them.
	compiledSources = `*.c *.h *.cc *.cpp *.cxx *.hpp *.pyx *.rs *.go *.java *.kt *.scala *.cs *.swift *.ts *.tsx *.mts *.cts *.coffee`
	compiledFiles   = `*.o *.a *.so *.dylib *.class *.wasm *.node *.js *.mjs *.cjs *.d.ts`

	// dataFiles are settings and data, which no build makes of the project's code.
	dataFiles = `.* *.json *.jsonl *.yaml *.yml *.toml *.ini *.cfg *.conf *.properties *.xml *.csv *.tsv *.parquet *.db *.sqlite *.sqlite3
		*.sql *.crt *.png *.jpg *.pdf`
	// documents are the files of a project that go into no build.
	documents = `*.md *.rst *.adoc README* LICENSE* CHANGELOG* CHANGES* NEWS* AUTHORS* .gitignore .github .gitlab-ci.yml`

	// maxLookedAt is how many entries of an included folder are looked at.
	maxLookedAt = 5000
)

// IsBuildOutput reports whether a build usually writes a path, or a folder above it.
func IsBuildOutput(name string) bool {
	return Matches(strings.Fields(buildFolders+" "+buildFiles), strings.TrimSuffix(name, "/"))
}

func isDocument(name string) bool {
	return Matches(strings.Fields(documents), name) && !baseMatches(compiledSources, name)
}

// baseMatches is [Matches] for only the last part of a path.
func baseMatches(patterns, name string) bool {
	return Matches(strings.Fields(patterns), path.Base(name))
}

// stemOf returns a file's name up to its first dot.
func stemOf(name string) string {
	stem, _, _ := strings.Cut(path.Base(name), ".")
	return stem
}

// isCompiledInPlace reports whether an ignored file has its source beside it, as a.js has a.ts.
func (s *Source) isCompiledInPlace(name string) bool {
	source := filepath.Join(s.Repository, path.Dir(name), stemOf(name))
	return baseMatches(compiledFiles, name) && (readText(source+".ts") != "" || readText(source+".tsx") != "")
}

// contents says what an included file or folder holds. Where it holds several, the highest counts.
type contents int

const (
	onlyData contents = iota
	unknownFiles
	compiledCode
	buildOutput
)

// sortIncluded sets [Source.Included].
func (s *Source) sortIncluded(ctx context.Context) error {
	included := slices.DeleteFunc(slices.Clone(s.Shown), func(name string) bool {
		return looksLikeKey(name) || isDependency(filepath.Join(s.Repository, name))
	})
	if len(included) == 0 {
		return nil
	}
	entries, err := s.repository().list(ctx, s.Base)
	if err != nil {
		return err
	}
	stems := map[string]bool{}
	extensions := setOf(strings.Fields(compiledSources))
	for _, e := range entries {
		if extensions["*"+path.Ext(e.path)] {
			stems[stemOf(e.path)] = true
		}
	}
	s.Included = map[string]contents{}
	for _, name := range included {
		s.Included[name] = s.contentsOf(name, stems)
	}
	return nil
}

// contentsOf takes a compiled file for the project's own if it is named after one of the project's sources.
func (s *Source) contentsOf(name string, sourceStems map[string]bool) contents {
	if baseMatches(buildFolders+" "+buildFiles, name) {
		return buildOutput
	}
	found := onlyData
	entries := 0
	// What cannot be read is of no use to a check either.
	_ = fs.WalkDir(os.DirFS(s.Repository), name, func(file string, entry fs.DirEntry, err error) error {
		entries++
		switch {
		case err != nil || entry.Name() == "node_modules":
			return fs.SkipDir
		case entries > maxLookedAt || found == buildOutput:
			return fs.SkipAll
		case entry.IsDir() || baseMatches(dataFiles, file):
		case baseMatches(compiledFiles, file) && sourceStems[stemOf(file)]:
			found = buildOutput
		case baseMatches(compiledFiles+" *.jar", file) || entry.Type().IsRegular() && isCompiledProgram(filepath.Join(s.Repository, file)):
			found = compiledCode
		default:
			found = max(found, unknownFiles)
		}
		return nil
	})
	return found
}

// BuildOutput lists the included files and folders that agents have, and checks do not.
func (s *Source) BuildOutput() []string {
	return slices.DeleteFunc(slices.Clone(s.Shown), func(name string) bool { return s.Included[name] != buildOutput })
}

// isBuildOutput reports whether a mount shows such a file or folder.
func (s *Source) isBuildOutput(m sandbox.Mount) bool {
	name, isInside := strings.CutPrefix(m.Destination, s.Place+"/")
	return isInside && s.Included[name] == buildOutput
}

// Premade is one of the user's ignored files or folders, which may have been made from files that have changed since.
// A check that uses it, and opens none of those sources, has not tested them.
type Premade struct {
	// Path is absolute if it lies outside the repository.
	Path    string
	Sources []string
}

// Premade returns what a check of the checkout could test in place of the change. Call it before the check
// runs. The patterns name the project's tests, from which nothing is made.
func (c *Checkout) Premade(ctx context.Context, tests []string) ([]Premade, error) {
	w := c.workspace
	if len(w.Generated)+len(w.Included)+len(w.pythonEnvs()) == 0 {
		return nil, nil
	}
	differences, err := w.repository().compare(ctx, w.WorkingBase, c.tree)
	if err != nil {
		return nil, err
	}
	var changed []string
	for _, d := range differences {
		if d.before.isFile() && !Matches(tests, d.after.path) && !isDocument(d.after.path) {
			changed = append(changed, d.after.path)
		}
	}
	found := slices.Concat(c.premadeSource(changed), c.premadeIncludes(changed), w.installedCopies(changed))
	return slices.DeleteFunc(found, c.isUpToDate), nil
}

func (c *Checkout) premadeSource(changed []string) []Premade {
	var found []Premade
	for _, file := range c.workspace.Generated {
		for _, source := range changed {
			if file.IsMadeFrom(source) && c.Has(file.Path) {
				found = append(found, Premade{file.Path, []string{source}})
			}
		}
	}
	return found
}

// premadeIncludes is for files of unknown origin. The check must open some of the change. If they are
// compiled code, it must open all of the change that needs a compiler.
func (c *Checkout) premadeIncludes(changed []string) []Premade {
	var found []Premade
	for _, name := range c.workspace.Shown {
		held := c.workspace.Included[name]
		if len(changed) == 0 || held == onlyData || held == buildOutput {
			continue
		}
		found = append(found, Premade{name, changed})
		for _, source := range changed {
			if held == compiledCode && baseMatches(compiledSources, source) && c.Has(source) {
				found = append(found, Premade{name, []string{source}})
			}
		}
	}
	return found
}

// installedCopies finds the copies of changed files that `pip install .` has left in a virtual environment.
func (s *Source) installedCopies(changed []string) []Premade {
	var found []Premade
	for _, env := range s.pythonEnvs() {
		for _, packages := range glob(env, "lib/python*/site-packages") {
			for _, source := range changed {
				module := strings.TrimPrefix(source, "src/")
				if _, after, ok := strings.Cut(source, "/src/"); ok {
					module = after
				}
				installed := filepath.Join(packages, module)
				if path.Ext(source) == ".py" && isCopy(installed, filepath.Join(s.Repository, source)) {
					found = append(found, Premade{strings.TrimPrefix(installed, s.Repository+"/"), []string{source}})
				}
			}
		}
	}
	return found
}

// isCopy asks more of a file that lies in no package, since a script of the project's may share a library's name.
func isCopy(installed, source string) bool {
	text := readText(installed)
	isInPackage := filepath.Base(filepath.Dir(installed)) != "site-packages"
	return text != "" && (isInPackage || text == readText(source))
}

// isUpToDate reports whether the user has made a file after its sources got the content that they have in the checkout.
// That is so if the change is their own work, and they have run their generator since.
func (c *Checkout) isUpToDate(p Premade) bool {
	repository := c.workspace.Repository
	file := p.Path
	if !filepath.IsAbs(file) {
		file = filepath.Join(repository, file)
	}
	made, err := os.Stat(file)
	if err != nil {
		return false
	}
	return !slices.ContainsFunc(p.Sources, func(source string) bool {
		info, err := os.Stat(filepath.Join(repository, source))
		if err != nil {
			return c.Has(source)
		}
		users, usersErr := os.ReadFile(filepath.Join(repository, source))
		ours, oursErr := os.ReadFile(filepath.Join(c.Tree(), source))
		return usersErr != nil || oursErr != nil || !bytes.Equal(users, ours) || info.ModTime().After(made.ModTime())
	})
}

// Has reports whether the checkout has something at a path.
func (c *Checkout) Has(name string) bool {
	_, err := os.Lstat(filepath.Join(c.Tree(), name))
	return err == nil
}
