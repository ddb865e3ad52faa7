package workspace

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// conversion has the user's settings for converting files between their stored form and their
// working form. They are read once, before any step has run in a workspace.
type conversion struct {
	// Filters are the ones that the user's git has a program for, by name.
	Filters map[string]filter
	// AutoCRLF and EOL are the settings core.autocrlf and core.eol.
	AutoCRLF, EOL string
	// Checkout is the user's working tree, in which filters run. It is "" for a URL.
	Checkout string
	// Needed is false if nothing could convert a file, which saves asking git.
	Needed bool
}

// filter has the shell lines of a filter. Process does the work of both the others.
type filter struct {
	Clean, Smudge, Process string
}

func (f filter) cleans() bool  { return f.Clean != "" || f.Process != "" }
func (f filter) smudges() bool { return f.Smudge != "" || f.Process != "" }

// convertingDir is a second git folder within a repository's own, which has the user's attributes.
const convertingDir = "converting"

// setUpConversion turns conversions off in the repository at gitDir, and prepares
// [repository.convertingGit], which applies those of the user's repository.
func setUpConversion(ctx context.Context, gitDir string, user git, settings config) (conversion, error) {
	c := conversion{
		Filters:  configuredFilters(settings),
		AutoCRLF: strings.ToLower(cmp.Or(settings["core.autocrlf"], "false")),
		EOL:      strings.ToLower(cmp.Or(settings["core.eol"], "native")),
	}
	globalAttributes := readGlobalFile(ctx, user, "core.attributesFile", "attributes")
	localAttributes := ""
	if user.dir != "/" {
		c.Checkout = user.dir
		localAttributes = readText(user.lookup(ctx, "rev-parse", "--path-format=absolute", "--git-path", "info/attributes"))
	}
	c.Needed = c.AutoCRLF != "false" || globalAttributes+localAttributes+readText("/etc/gitattributes") != ""

	if err := writeText(filepath.Join(gitDir, "info", "attributes"), noConversion); err != nil {
		return c, err
	}
	return c, writeTexts(filepath.Join(gitDir, convertingDir), map[string]string{
		"HEAD":              "ref: refs/heads/none\n",
		"refs/.keep":        "",
		"config":            readText(filepath.Join(gitDir, "config")),
		"info/attributes":   localAttributes,
		"global-attributes": globalAttributes,
	})
}

func configuredFilters(settings config) map[string]filter {
	filters := map[string]filter{}
	for key := range settings {
		rest, isFilter := strings.CutPrefix(key, "filter.")
		dot := strings.LastIndexByte(rest, '.')
		// A name with "=" in it cannot be given to git as an option, so it counts as missing.
		if !isFilter || dot < 0 || strings.Contains(rest, "=") {
			continue
		}
		prefix := "filter." + rest[:dot+1]
		f := filter{Clean: settings[prefix+"clean"], Smudge: settings[prefix+"smudge"], Process: settings[prefix+"process"]}
		if f != (filter{}) {
			filters[rest[:dot]] = f
		}
	}
	return filters
}

// convertingGit returns git that converts files as the user's does.
//
// Git would start a filter in the temporary working tree, among a step's files. Each filter
// therefore moves to the user's repository first. There it finds its keys and its store, and a
// script that it names is the user's copy. All that it gets of a step's is one file's name, and
// that file's content on its input.
func (r repository) convertingGit() git {
	c := r.conversion
	dir := filepath.Join(r.gitDir, convertingDir)
	g := usersGit("/").withEnv("GIT_DIR=" + dir).withObjects(r.objects)
	g = g.withSettings("core.attributesFile="+filepath.Join(dir, "global-attributes"), "core.autocrlf="+c.AutoCRLF, "core.eol="+c.EOL)
	g = g.withSettings("core.safecrlf=false", "core.sparseCheckout=false", "core.ignoreStat=false")

	moveOut := "unset GIT_CONFIG_PARAMETERS " + repositoryVariables + `; cd "$NIGHTHERD_FILTER_DIR" || exit; `
	if c.Checkout == "" {
		moveOut += `export GIT_DIR="$PWD"; `
		g = g.online(r.token)
	}
	g = g.withEnv("NIGHTHERD_FILTER_DIR=" + cmp.Or(c.Checkout, r.gitDir))
	for name, f := range c.Filters {
		for key, line := range map[string]string{"clean": f.Clean, "smudge": f.Smudge, "process": f.Process} {
			if line != "" {
				g = g.withSettings("filter." + name + "." + key + "=" + moveOut + line)
			}
		}
	}
	return g
}

// requireCleanFilters has git fail when a clean filter does. Otherwise it would store the file as it is.
func (c conversion) requireCleanFilters(g git) git {
	for name, f := range c.Filters {
		if f.cleans() {
			g = g.withSettings("filter." + name + ".required=true")
		}
	}
	return g
}

// lacksFilter reports whether a file should go through a filter that the user's git does not have.
func (c conversion) lacksFilter(a attributes) bool {
	_, configured := c.Filters[a.filter]
	return a.filter != "" && !configured
}

// isSmudged reports whether a filter makes a file's working form.
func (c conversion) isSmudged(a attributes) bool { return c.Filters[a.filter].smudges() }

// mayDiffer reports whether a checkout of a file could differ from its stored form.
func (c conversion) mayDiffer(a attributes) bool {
	crlfByDefault := c.EOL == "crlf" || !slices.Contains([]string{"false", "input", "no", "off", "0"}, c.AutoCRLF)
	return c.isSmudged(a) || a.rewritten || a.crlf || crlfByDefault && !a.binary
}

// isConvertible reports whether an entry is ever converted. An attributes file is not, since
// git would obey it if it lay in the temporary working tree.
func isConvertible(e entry) bool { return e.isFile() && !isAttributesFile(e.path) }

// toWorkingForm converts stored files, by the attributes of a tree. It runs their smudge filters,
// so a file that has one must never be a step's.
func (r repository) toWorkingForm(ctx context.Context, tree string, files []entry) ([]entry, error) {
	return r.convert(ctx, tree, files, r.convertingGit(), r.git().withSettings("core.looseCompression=0", "pack.compression=0"))
}

// toStoredForm converts working files, by the attributes of a tree.
func (r repository) toStoredForm(ctx context.Context, tree string, files []entry) ([]entry, error) {
	return r.convert(ctx, tree, files, r.git(), r.conversion.requireCleanFilters(r.convertingGit()))
}

// convert has one git write files to a temporary working tree, and another read them back. It
// returns the new entries, in the same order and with the same modes.
func (r repository) convert(ctx context.Context, tree string, files []entry, writer, reader git) ([]entry, error) {
	if len(files) == 0 {
		return nil, nil
	}
	index, err := r.newIndex(ctx, tree)
	if err != nil {
		return nil, err
	}
	defer index.remove()
	plain := index.use(r.git())
	if err := plain.setEntries(ctx, files); err != nil {
		return nil, err
	}
	if err := index.use(writer).runOn(ctx, pathsOf(files), "checkout-index", "-z", "--stdin"); err != nil {
		return nil, err
	}
	// With text=auto, git looks at a file's earlier version to decide on its line endings.
	if err := plain.run(ctx, "read-tree", tree); err != nil {
		return nil, err
	}
	if err := index.use(reader).runOn(ctx, pathsOf(files), "update-index", "--add", "--replace", "-z", "--stdin"); err != nil {
		return nil, err
	}
	result, err := plain.writeTree(ctx)
	if err != nil {
		return nil, err
	}
	converted, err := r.find(ctx, result, pathsOf(files))
	if err != nil {
		return nil, err
	}
	if len(converted) != len(files) {
		return nil, fmt.Errorf("git converted %d of %d files", len(converted), len(files))
	}
	for i := range converted {
		converted[i].mode = files[i].mode
	}
	return converted, nil
}

// workingFormMessage is that of a commit that only changes files from their stored form to their working form.
const workingFormMessage = "The files as a checkout has them"

// makeWorkingBase sets [Source.WorkingBase]. The files for which keepStored is true are not converted.
func (s *Source) makeWorkingBase(ctx context.Context, keepStored func(path string, a attributes) bool) error {
	s.WorkingBase = s.Base
	r := s.repository()
	hasAttributes, err := r.hasAttributesFile(ctx, s.Base)
	if err != nil {
		return err
	}
	s.Conversion.Needed = s.Conversion.Needed || hasAttributes
	if !s.Conversion.Needed {
		return nil
	}
	entries, err := r.list(ctx, s.Base)
	if err != nil {
		return err
	}
	attrs, err := r.attributes(ctx, s.Base, pathsOf(entries))
	if err != nil {
		return err
	}
	stored := slices.DeleteFunc(entries, func(e entry) bool {
		return !isConvertible(e) || !s.Conversion.mayDiffer(attrs[e.path]) || s.isAbsent(e.path) || keepStored(e.path, attrs[e.path])
	})
	working, err := r.toWorkingForm(ctx, s.Base, stored)
	if err != nil {
		return fmt.Errorf("check out the files of %s: %w", s.Repository, err)
	}
	if slices.Equal(stored, working) {
		return nil
	}
	s.Encrypted = s.Conversion.encryptedFiles(stored, working, attrs)
	tree, err := r.edit(ctx, s.Base, working)
	if err != nil {
		return err
	}
	s.WorkingBase, err = s.commitWorkingForm(ctx, tree)
	return err
}

// commitWorkingForm commits the working form of the starting commit, with that commit's date. The same
// files thus always give the same commit, by which the tasks of a night recognise their baseline.
func (s *Source) commitWorkingForm(ctx context.Context, tree string) (string, error) {
	g := s.repository().git()
	date, err := g.output(ctx, "show", "--no-patch", "--format=%cI", s.Base)
	if err != nil {
		return "", err
	}
	g = s.asUser(g).withEnv("GIT_AUTHOR_DATE="+date, "GIT_COMMITTER_DATE="+date)
	return g.pipe(ctx, workingFormMessage+"\n", "commit-tree", "-p", s.Base, tree)
}
