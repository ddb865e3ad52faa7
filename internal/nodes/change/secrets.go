package change

import (
	"os"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/security/guard"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
)

// refuseSecrets refuses a patch that would put a secret into a commit. Masking it would publish
// other files than those that passed the check. A secret that the patch shows to be in the
// repository already does not count.
func refuseSecrets(patchFile string, redactor *secret.Redactor) error {
	if redactor.Empty() {
		return nil
	}
	patch, err := os.ReadFile(patchFile)
	if err != nil {
		return err
	}
	files, old := splitPatch(string(patch))
	committed := redactor.Find(old)
	for _, file := range files {
		for _, found := range redactor.Find(file.added.String()) {
			if !secret.IsOrdinary(found) && !slices.Contains(committed, found) {
				return guard.Refusef("the change adds a stored secret to %s, so it is not published; it is in %s", file.name, patchFile)
			}
		}
	}
	return nil
}

// patchedFile is a file with the lines that a patch adds to it.
type patchedFile struct {
	name  string
	added strings.Builder
}

// splitPatch returns what a patch adds to each file, and all the old lines that it shows.
func splitPatch(patch string) (files []*patchedFile, old string) {
	var oldLines strings.Builder
	file := &patchedFile{}
	inHunk := false
	for line := range strings.Lines(patch) {
		switch {
		case strings.HasPrefix(line, "diff --git "):
			file = &patchedFile{}
			files = append(files, file)
			inHunk = false
		case strings.HasPrefix(line, "@@"):
			inHunk = true
		case !inHunk && strings.HasPrefix(line, "+++ "):
			file.name = strings.Replace(strings.TrimSpace(line[len("+++ "):]), "b/", "", 1)
		case inHunk && line[0] == '+':
			file.added.WriteString(line[1:])
		case inHunk:
			oldLines.WriteString(line[1:])
		}
	}
	return files, oldLines.String()
}
