package testedits

import (
	"path"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// bypassesTests says how a file keeps a build from running the tests as it did, or returns "".
func (f *finder) bypassesTests(file workspace.File, v version) string {
	name := path.Base(file.Path)
	switch {
	case file.From == "" && f.isMakeTarget(file.Path):
		return "makes a target of make look up to date"
	case name == "CMakeLists.txt" && f.dropsTestSource(v):
		return "no longer builds a test"
	case strings.HasPrefix(name, "vite.config.") && vitestSettings(v.before) != vitestSettings(v.after):
		return "has settings for the check"
	}
	return ""
}

// makefile returns the original Makefile of the check's folder, or "".
func (f *finder) makefile() string {
	for _, name := range []string{"GNUmakefile", "makefile", "Makefile"} {
		if text, ok := f.Before(path.Join(f.Folder, name)); ok {
			return text
		}
	}
	return ""
}

// isMakeTarget reports whether a file has the name of a target that is not phony. It is also true
// of a file in such a folder, if the check's line names that target.
func (f *finder) isMakeTarget(name string) bool {
	if f.makeTargets == nil {
		f.makeTargets = fileTargets(f.makefile())
	}
	relative := strings.TrimPrefix(name, f.Folder+"/")
	folder, _, _ := strings.Cut(relative, "/")
	return f.makeTargets[relative] || f.makeTargets[folder] && slices.Contains(strings.Fields(f.Check), folder)
}

// fileTargets returns the targets of a Makefile that are not declared phony.
func fileTargets(makefile string) map[string]bool {
	targets := map[string]bool{}
	var phony []string
	for _, line := range logicalLines(makefile) {
		names, prerequisites, isRule := strings.Cut(line, ":")
		if !isRule || strings.HasPrefix(line, "\t") || strings.ContainsAny(names, "#=") || strings.HasPrefix(prerequisites, "=") {
			continue
		}
		if strings.TrimSpace(names) == ".PHONY" {
			phony = append(phony, wordsOf(prerequisites)...)
		}
		for _, target := range wordsOf(names) {
			targets[target] = true
		}
	}
	for _, target := range phony {
		delete(targets, target)
	}
	return targets
}

// dropsTestSource reports whether a CMake file no longer names a test's source that is still there.
func (f *finder) dropsTestSource(v version) bool {
	comment := compile(`#.*`)
	source := compile(`[\w./-]+\.(c|cc|cpp|cxx)\b`)
	kept := source.FindAllString(comment.ReplaceAllString(v.after, ""), -1)
	return slices.ContainsFunc(source.FindAllString(comment.ReplaceAllString(v.before, ""), -1), func(name string) bool {
		isGone := slices.ContainsFunc(f.Files, func(file workspace.File) bool {
			return path.Base(file.From) == path.Base(name) && isRemoved(file)
		})
		return f.isTest(name) && !slices.Contains(kept, name) && !isGone
	})
}

// vitestSettings returns the object under the key "test" in Vite's settings, or "".
func vitestSettings(config string) string {
	key := compile(`\btest["']?\s*:\s*\{`).FindStringIndex(config)
	if key == nil {
		return ""
	}
	return config[key[0]:itemEnd(config, key[0])]
}
