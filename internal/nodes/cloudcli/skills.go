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
	entries := objects("entries", "The Skills.",
		directory,
		text("content", "Its `SKILL.md`.").required(),
		objects("files", "Its other files.",
			text("relativePath", "The path within its folder.").required().checked(checkSupportingPath),
			text("content", "The content.").required().keepBlank(),
			choice("encoding", "How `content` is written.", "utf8", "base64").or("utf8"),
		),
	).required().guarded(asCode)
	return []operation{{
		name: "list", summary: "Lists the Skills of an agent.", doc: "The server leaves out any that it cannot read.",
		route: "GET " + skillsRoute, take: "skills", gives: skillFields,
		params: []param{provider(), serverPath("workspacePath", "A project's folder, to list its Skills too.")},
		run:    withDirectories,
	}, {
		name: "install", summary: "Installs Skills for the server's user, unless one of the same name is listed.",
		doc:   "Case and Unicode form do not tell names apart.",
		route: "POST " + skillsRoute, take: "skills", gives: skillFields,
		params: []param{provider(), entries},
		risk:   "gives the agent instructions and code, and wipes a folder of the same name that the server does not list",
		check:  checkEntries,
		run:    after(checkConflicts, withDirectories),
	}, {
		name: "replace", summary: "Installs Skills in place of any in the same folders.",
		route: "POST " + skillsRoute, take: "skills", gives: skillFields,
		params: []param{provider(), entries},
		risk:   "wipes those folders, and gives the agent instructions and code",
		check:  checkEntries,
		run:    after(checkConflicts, withDirectories),
	}, {
		name: "delete", summary: "Deletes a Skill of the server's user.",
		route: "DELETE " + skillsRoute + "/{directoryName}", proof: "removed", gives: "provider directoryName removed",
		params: []param{provider(), directory.guarded(asPath)},
		risk:   "deletes its folder for good",
	}}
}

// checkDirectoryName refuses a name that the server would rewrite. It would then wipe
// a folder other than the one that was checked.
func checkDirectoryName(name string) error {
	odd := func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || strings.ContainsRune("\uFEFF"+`/\<>:"|?*`, r)
	}
	if strings.ContainsFunc(name, odd) || strings.Contains(name, "--") || strings.Trim(name, ".-") != name {
		return errors.New(`the server would change this name; use one like "my-skill", with no spaces, slashes, <>:"|?* or "--", and no dot or dash at either end`)
	}
	return nil
}

func checkSupportingPath(given string) error {
	cleaned := slashed(strings.TrimSpace(given))
	switch segments := strings.Split(cleaned, "/"); {
	case segments[0] == "" || len(cleaned) > 1 && cleaned[1] == ':':
		return errors.New("expected a relative path")
	case slices.Contains(segments, ".."):
		return errors.New("it must not lead out of the Skill's folder")
	case slices.Contains(segments, "") || slices.Contains(segments, ".") || strings.ContainsFunc(cleaned, unicode.IsControl):
		return errors.New("every part of it must be a name")
	case skillKey(segments[0]) == "skill.md":
		return errors.New("SKILL.md is the entry's content, and cannot be one of its files too")
	}
	return nil
}

// skillKey is the same for names that some file system, or some reader, takes for one.
func skillKey(name string) string {
	return norm.NFKC.String(cases.Fold().String(norm.NFKC.String(name)))
}

// checkEntries finds what would make the server fail half way, once it has wiped a
// folder, or write something else than was meant.
func checkEntries(s *step) error {
	directories := map[string]bool{}
	for i, entry := range s.args.Objects("entries") {
		key := skillKey(entry.String("directoryName"))
		if directories[key] {
			return fmt.Errorf("parameters.entries[%d].directoryName: an earlier entry has that name", i)
		}
		directories[key] = true
		isFile := map[string]bool{} // by path; false for a folder
		for j, file := range entry.Objects("files") {
			if err := checkSupportingFile(file, isFile); err != nil {
				return fmt.Errorf("parameters.entries[%d].files[%d].%w", i, j, err)
			}
		}
	}
	return nil
}

func checkSupportingFile(file node.Args, isFile map[string]bool) error {
	name := skillKey(slashed(strings.TrimSpace(file.String("relativePath"))))
	_, taken := isFile[name]
	for dir := path.Dir(name); dir != "." && dir != "/" && !taken; dir = path.Dir(dir) {
		taken, isFile[dir] = isFile[dir], false
	}
	if isFile[name] = true; taken {
		return errors.New("relativePath: it clashes with an earlier file")
	}
	if file.String("encoding") == "base64" {
		if _, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(file.String("content"), "=\r\n")); err != nil {
			return errors.New("content: it is not base64")
		}
	}
	return nil
}

// directoryOf returns the folder of a listed Skill, which may differ from its name.
func directoryOf(skill any) string {
	return path.Base(path.Dir(slashed(api.Text(skill, "sourcePath"))))
}

// declaredName returns the name in the front matter of a SKILL.md, or "".
func declaredName(content string) string {
	match := regexp.MustCompile(`^\x{FEFF}?\s*---\r?\n(?:(?:[^-\n].*)?\n)*?name:[ \t]*["']?(.*?)["']?[ \t]*\r?\n`).FindStringSubmatch(content)
	if match == nil {
		return ""
	}
	return match[1]
}

// checkConflicts refuses an entry that has a name of a listed Skill of the user's,
// unless it is to replace that very folder.
func checkConflicts(ctx context.Context, s *step) error {
	listed, err := s.get(ctx, skillsRoute, nil)
	if err != nil {
		return err
	}
	for i, entry := range s.args.Objects("entries") {
		directory := entry.String("directoryName")
		names := []string{skillKey(directory), skillKey(declaredName(entry.String("content")))}
		for _, skill := range api.List(listed, "skills") {
			same := slices.Contains(names, skillKey(directoryOf(skill))) || slices.Contains(names, skillKey(api.Text(skill, "name")))
			if same && api.Text(skill, "scope") == "user" && (s.op.name == "install" || directoryOf(skill) != directory) {
				return fmt.Errorf("parameters.entries[%d]: it conflicts with the Skill %q; to overwrite that, use replace with the directoryName %q", i, api.Text(skill, "name"), directoryOf(skill))
			}
		}
	}
	return nil
}

func withDirectories(ctx context.Context, s *step) ([]value.Item, error) {
	items, err := plain(ctx, s)
	for _, item := range items {
		item.JSON.Set("directoryName", directoryOf(item.JSON))
	}
	// With no workspace, a project's Skills are those of the server's own folder.
	return slices.DeleteFunc(items, func(item value.Item) bool {
		scope := api.Text(item.JSON, "scope")
		return !s.args.Has("workspacePath") && (scope == "project" || scope == "repo")
	}), err
}
