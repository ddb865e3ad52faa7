package workspace

import (
	"context"
	"maps"
	"slices"
	"strings"
)

const (
	// minSecretLine is the length from which a line of an encrypted file is looked for elsewhere.
	// Shorter ones, such as "enabled: no", turn up by chance.
	minSecretLine = 12
	// maxSearched is how much of one file is read for such lines.
	maxSearched = 16 << 20
)

// filteredFile is a file whose two forms differ through a filter. Working and Stored are its blobs.
type filteredFile struct {
	Path, Working, Stored string
}

// encryptedFiles pairs the two forms of some files, and returns those whose content a filter may
// be keeping out of commits. Nothing says what a filter is for, so that is any filter but Git LFS.
func (c conversion) encryptedFiles(stored, working []entry, attrs map[string]attributes) []filteredFile {
	var files []filteredFile
	for i, e := range stored {
		a := attrs[e.path]
		if c.isSmudged(a) && a.filter != lfsFilter && e.object != working[i].object {
			files = append(files, filteredFile{Path: e.path, Working: working[i].object, Stored: e.object})
		}
	}
	return files
}

// secretText is what some files have in their working form and not in their stored form.
type secretText struct {
	// files has the path of each file with such text, by the blob of its working form.
	files map[string]string
	// lines has the path of each such line's file, and byStart those lines by their first bytes.
	lines   map[string]string
	byStart map[string][]string
}

func (r repository) readSecretText(ctx context.Context, files []filteredFile) (secretText, error) {
	secrets := secretText{files: map[string]string{}, lines: map[string]string{}, byStart: map[string][]string{}}
	var objects []string
	for _, f := range files {
		objects = append(objects, f.Stored, f.Working)
	}
	var stored string
	err := r.readBlobs(ctx, objects, maxSearched, func(i int, content string) {
		if i%2 == 0 {
			stored = content
			return
		}
		secrets.add(files[i/2], stored, content)
	})
	return secrets, err
}

func (s secretText) add(file filteredFile, stored, working string) {
	public := map[string]bool{"": true}
	for line := range strings.Lines(stored) {
		public[strings.TrimSpace(line)] = true
	}
	for line := range strings.Lines(working) {
		line = strings.TrimSpace(line)
		if public[line] {
			continue
		}
		s.files[file.Working] = file.Path
		if len(line) >= minSecretLine && s.lines[line] == "" && !strings.Contains(line, "\x00") {
			s.lines[line] = file.Path
			s.byStart[line[:minSecretLine]] = append(s.byStart[line[:minSecretLine]], line)
		}
	}
}

// linesIn returns the secret lines that a text holds, the longest first.
func (s secretText) linesIn(text string) []string {
	found := map[string]bool{}
	for i := 0; i+minSecretLine <= len(text); i++ {
		for _, line := range s.byStart[text[i:i+minSecretLine]] {
			if strings.HasPrefix(text[i:], line) {
				found[line] = true
			}
		}
	}
	lines := slices.Sorted(maps.Keys(found))
	slices.SortStableFunc(lines, func(a, b string) int { return len(b) - len(a) })
	return lines
}

// refuseExposedText refuses a file that would publish what the starting commit has only in
// encrypted form: one that was moved or copied out of an encrypted folder, or that quotes it.
func (c *changeConverter) refuseExposedText(ctx context.Context, differences []difference, stored []entry) error {
	secrets, err := c.repo.readSecretText(ctx, c.Encrypted)
	if err != nil || len(secrets.files) == 0 {
		return err
	}
	var public []entry
	var objects []string
	for i, e := range stored {
		if c.attrs[e.path].filter == lfsFilter {
			e = differences[i].after // Its content is uploaded as it is.
		}
		if e.exists() && e.mode != submoduleMode {
			public = append(public, e)
			objects = append(objects, e.object)
		}
	}
	quoted := make([][]string, len(public))
	err = c.repo.readBlobs(ctx, objects, maxSearched, func(i int, content string) { quoted[i] = secrets.linesIn(content) })
	if err != nil {
		return err
	}
	movedFrom, err := c.movedOutOfFilter(ctx, secrets)
	if err != nil {
		return err
	}
	alreadyPublic := c.linesInBase(ctx, slices.Concat(quoted...))
	for i, e := range public {
		source := secrets.files[e.object]
		if source == "" {
			source = movedFrom[e.path]
		}
		for _, line := range quoted[i] {
			if source == "" && !alreadyPublic[line] {
				source = secrets.lines[line]
			}
		}
		if source != "" {
			c.refuse(e.path, "would publish the text of %s, which is committed only through the filter", source)
		}
	}
	return nil
}

// movedOutOfFilter returns the old path of each encrypted file that git finds renamed, by its new path.
// A file that is encrypted there too is left out.
func (c *changeConverter) movedOutOfFilter(ctx context.Context, secrets secretText) (map[string]string, error) {
	files, err := c.repo.changedFiles(ctx, c.trees.ReadableFrom, c.trees.ReadableTo)
	if err != nil {
		return nil, err
	}
	encrypted := map[string]bool{}
	for _, f := range slices.Concat(c.Encrypted, c.trees.Encrypted) {
		encrypted[f.Path] = secrets.files[f.Working] != "" || slices.Contains(c.trees.Encrypted, f)
	}
	moved := map[string]string{}
	for _, f := range files {
		if f.Status == Renamed && encrypted[f.From] && !encrypted[f.Path] {
			moved[f.Path] = f.From
		}
	}
	return moved, nil
}

// linesInBase returns those of some lines that the starting commit shows to anybody.
func (c *changeConverter) linesInBase(ctx context.Context, lines []string) map[string]bool {
	if len(lines) == 0 {
		return nil
	}
	// git grep fails when it finds nothing. After any other failure too, every line counts as secret.
	found, _ := c.repo.git().pipe(ctx, strings.Join(lines, "\n")+"\n", "grep", "--fixed-strings", "--text", "-h", "-o", "-f", "-", c.Base)
	return setOf(strings.Split(found, "\n"))
}

// Secrets is the text that a workspace and its change hold only in encrypted files.
type Secrets struct{ text secretText }

// Secrets reads the encrypted files of the starting commit and of a change.
func (w *Workspace) Secrets(ctx context.Context, change *Change) (Secrets, error) {
	text, err := w.repository().readSecretText(ctx, slices.Concat(w.Encrypted, change.encrypted))
	return Secrets{text}, err
}

// Exist reports whether there is any such text.
func (s Secrets) Exist() bool { return len(s.text.files) > 0 }

// Mask replaces the lines of encrypted files in a text that is about to be published.
func (s Secrets) Mask(text string) string {
	for _, line := range s.text.linesIn(text) {
		text = strings.ReplaceAll(text, line, "[encrypted]")
	}
	return text
}

// HasEncryptedFiles reports whether a filter keeps the content of any file out of commits, before or after a change.
func (w *Workspace) HasEncryptedFiles(change *Change) bool {
	return len(w.Encrypted) > 0 || len(change.encrypted) > 0
}

func setOf(list []string) map[string]bool {
	set := make(map[string]bool, len(list))
	for _, member := range list {
		set[member] = true
	}
	return set
}
