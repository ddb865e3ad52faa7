package cloudcli

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	api "github.com/nightherd-dev/nightherd/internal/cloudcli"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const (
	skillsRoute = "/api/providers/{provider}/skills"
	skillFields = "name directoryName description command scope sourcePath"
)

func skillOperations() []operation {
	directory := text("directoryName", "The name of its folder.").required().checked(checkDirectoryName)
	entries := objectList("entries", "The Skills.",
		directory,
		text("content", "Its `SKILL.md`.").required(),
		objectList("files", "Its other files.",
			text("relativePath", "The path within its folder.").required().checked(checkSupportingPath),
			text("content", "The content.").required().keepBlank(),
			choice("encoding", "How `content` is written.", "utf8", "base64").withDefault("utf8"),
		),
	).required().guarded(asCode)
	return []operation{{
		name:         "list",
		summary:      "Lists the Skills of an agent.",
		doc:          "The server leaves out any that it cannot read.",
		route:        "GET " + skillsRoute,
		resultField:  "skills",
		outputFields: skillFields,
		params:       []param{provider(), serverPath("workspacePath", "A project's folder, to list its Skills too.")},
		run:          fetchSkills,
	}, {
		name:         "install",
		summary:      "Installs Skills for the server's user, unless one of the same name is listed.",
		doc:          "Case and Unicode form do not tell names apart.",
		route:        "POST " + skillsRoute,
		resultField:  "skills",
		outputFields: skillFields,
		params:       []param{provider(), entries},
		risk:         "gives the agent instructions and code, and wipes a folder of the same name that the server does not list",
		check:        checkEntries,
		run:          inSequence(checkConflicts, fetchSkills),
	}, {
		name:         "replace",
		summary:      "Installs Skills in place of any in the same folders.",
		route:        "POST " + skillsRoute,
		resultField:  "skills",
		outputFields: skillFields,
		params:       []param{provider(), entries},
		risk:         "wipes those folders, and gives the agent instructions and code",
		check:        checkEntries,
		run:          inSequence(checkConflicts, fetchSkills),
	}, {
		name:         "delete",
		summary:      "Deletes a Skill of the server's user.",
		route:        "DELETE " + skillsRoute + "/{directoryName}",
		successField: "removed",
		outputFields: "provider directoryName removed",
		params:       []param{provider(), directory.guarded(asPath)},
		risk:         "deletes its folder for good",
	}}
}

// checkDirectoryName refuses a name that the server would rewrite. The server would then wipe a
// folder other than the one that was checked for conflicts.
func checkDirectoryName(name string) error {
	rewritten := func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || strings.ContainsRune("\uFEFF"+`/\<>:"|?*`, r)
	}
	if strings.ContainsFunc(name, rewritten) || strings.Contains(name, "--") || strings.Trim(name, ".-") != name {
		return errors.New(`the server would change this name; use one like "my-skill", ` +
			`with no spaces, slashes, <>:"|?* or "--", and no dot or dash at either end`)
	}
	return nil
}

func checkSupportingPath(given string) error {
	cleaned := withSlashes(strings.TrimSpace(given))
	segments := strings.Split(cleaned, "/")
	hasDriveLetter := len(cleaned) > 1 && cleaned[1] == ':'
	switch {
	case segments[0] == "" || hasDriveLetter:
		return errors.New("expected a relative path")
	case slices.Contains(segments, ".."):
		return errors.New("it must not lead out of the Skill's folder")
	case slices.Contains(segments, "") || slices.Contains(segments, ".") || strings.ContainsFunc(cleaned, unicode.IsControl):
		return errors.New("every part of it must be a name")
	case normalizeName(segments[0]) == "skill.md":
		return errors.New("SKILL.md is the entry's content, and cannot be one of its files too")
	}
	return nil
}

// normalizeName gives the same result for names that differ only in case or in Unicode form. Some
// file systems, and some readers, cannot tell such names apart.
func normalizeName(name string) string {
	return norm.NFKC.String(cases.Fold().String(norm.NFKC.String(name)))
}

// checkEntries refuses entries that would make the server write something other than was meant, or
// fail halfway through, when it has already wiped a folder.
func checkEntries(s *step) error {
	directories := map[string]bool{}
	for i, entry := range s.args.Objects("entries") {
		key := normalizeName(entry.String("directoryName"))
		if directories[key] {
			return fmt.Errorf("parameters.entries[%d].directoryName: an earlier entry has that name", i)
		}
		directories[key] = true
		paths := skillPaths{files: map[string]bool{}, folders: map[string]bool{}}
		for j, file := range entry.Objects("files") {
			if err := checkSupportingFile(file, paths); err != nil {
				return fmt.Errorf("parameters.entries[%d].files[%d].%w", i, j, err)
			}
		}
	}
	return nil
}

// skillPaths holds the paths that the files of one Skill have used so far.
type skillPaths struct{ files, folders map[string]bool }

// add records a file. It returns false if the path is already in use, or if one of its folders is a file.
func (p skillPaths) add(name string) bool {
	if p.files[name] || p.folders[name] {
		return false
	}
	for dir := path.Dir(name); dir != "." && dir != "/"; dir = path.Dir(dir) {
		if p.files[dir] {
			return false
		}
		p.folders[dir] = true
	}
	p.files[name] = true
	return true
}

// checkSupportingFile checks one of the files that come with a SKILL.md, and adds it to paths.
func checkSupportingFile(file node.Args, paths skillPaths) error {
	name := normalizeName(withSlashes(strings.TrimSpace(file.String("relativePath"))))
	if !paths.add(name) {
		return errors.New("relativePath: it clashes with an earlier file")
	}
	if file.String("encoding") != "base64" {
		return nil
	}
	unpadded := strings.TrimRight(file.String("content"), "=\r\n")
	if _, err := base64.RawStdEncoding.DecodeString(unpadded); err != nil {
		return errors.New("content: it is not base64")
	}
	return nil
}

// directoryOf returns the folder of a listed Skill, which may differ from its name.
func directoryOf(skill any) string {
	return path.Base(path.Dir(withSlashes(api.Text(skill, "sourcePath"))))
}

// frontMatterName matches the front matter of a SKILL.md up to its name, which is the first group.
const frontMatterName = `^\x{FEFF}?\s*---\r?\n(?:(?:[^-\n].*)?\n)*?name:[ \t]*["']?(.*?)["']?[ \t]*\r?\n`

// declaredName returns the name in the front matter of a SKILL.md, or "".
func declaredName(content string) string {
	match := regexp.MustCompile(frontMatterName).FindStringSubmatch(content)
	if match == nil {
		return ""
	}
	return match[1]
}

// checkConflicts refuses an entry whose name or folder is already used by one of the user's Skills.
// The exception is the operation replace, for a Skill in exactly the same folder.
func checkConflicts(ctx context.Context, s *step) error {
	listed, err := s.get(ctx, skillsRoute, nil)
	if err != nil {
		return err
	}
	const conflict = "parameters.entries[%d]: it conflicts with the Skill %q; to overwrite that, use replace with the directoryName %q"
	for i, entry := range s.args.Objects("entries") {
		directory := entry.String("directoryName")
		names := []string{normalizeName(directory), normalizeName(declaredName(entry.String("content")))}
		for _, skill := range api.List(listed, "skills") {
			beingReplaced := s.op.name == "replace" && directoryOf(skill) == directory
			if beingReplaced || api.Text(skill, "scope") != "user" {
				continue
			}
			skillName := api.Text(skill, "name")
			if slices.Contains(names, normalizeName(directoryOf(skill))) || slices.Contains(names, normalizeName(skillName)) {
				return fmt.Errorf(conflict, i, skillName, directoryOf(skill))
			}
		}
	}
	return nil
}

// fetchSkills sends the request, and adds the name of its folder to each Skill in the reply.
func fetchSkills(ctx context.Context, s *step) ([]value.Item, error) {
	items, err := sendRequest(ctx, s)
	if err != nil {
		return nil, err
	}
	for _, item := range items {
		item.JSON.Set("directoryName", directoryOf(item.JSON))
	}
	if s.args.Has("workspacePath") {
		return items, nil
	}
	// Without a workspace, the server treats its own working directory as the project. Those Skills are left out.
	return slices.DeleteFunc(items, func(item value.Item) bool {
		scope := api.Text(item.JSON, "scope")
		return scope == "project" || scope == "repo"
	}), nil
}
