package agent

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

var (
	// geminiMention matches all that Gemini CLI could take for the name of a file to attach.
	geminiMention = lazyRegexp("\\\\?@(?:\"|[^ \t\n\r,;!?()\\[\\]{}\"'`]+)")
	plainName     = lazyRegexp(`\A[\w@][\w@./-]{0,99}\z`)
)

// escapeGeminiMentions keeps Gemini CLI from attaching the files that a prompt names after an @.
// The CLI has no switch for that, but it passes over an @ that follows a backslash.
//
// The backslash reaches the model. So a plain name that is not a file in dir, as in an email
// address or an annotation, is left alone. That is safe only while the CLI's search for similar
// names is off, so with an empty dir every mention is escaped.
func escapeGeminiMentions(prompt, dir string) string {
	escaped := geminiMention().ReplaceAllStringFunc(prompt, func(mention string) string {
		name := strings.TrimPrefix(mention, "@")
		if dir != "" && plainName().MatchString(name) && !strings.Contains(name, "..") {
			if isMissing(filepath.Join(dir, name)) && isMissing(filepath.Join(dir, strings.TrimSuffix(name, "."))) {
				return mention
			}
		}
		return strings.NewReplacer(`\@`, `\@`, "@", `\@`).Replace(mention)
	})
	if escaped == prompt {
		return prompt
	}
	return escaped + "\n\n(A backslash was put before some at signs above. It is not part of the text.)"
}

func isMissing(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}
