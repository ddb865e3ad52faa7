package forge

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
)

// markerStart begins the HTML comment that ends each of our comments, and that no forge shows. The token
// is often the user's own, so the author does not tell our comments from theirs.
const markerStart = "<!-- nightherd:"

// Marked returns a comment's text with our marker. The key says which of our comments it is.
func Marked(text, key string) string { return text + "\n\n" + marker(key) }

func marker(key string) string {
	return fmt.Sprintf("%s%.12x -->", markerStart, sha256.Sum256([]byte(key)))
}

// IsOurs reports whether a comment has our marker. A reply that quotes one of ours does not count.
func IsOurs(body string) bool { return strings.HasPrefix(lastLine(body), markerStart) }

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return text[strings.LastIndexByte(text, '\n')+1:]
}

// WithHiddenWords returns a comment's text with a line that no forge shows, and that [Inert] text cannot forge.
// The words may have only letters, digits and single hyphens.
func WithHiddenWords(text string, words []string) string {
	return text + "\n\n" + markerStart + " " + strings.Join(words, " ") + " -->"
}

// HiddenWords returns those that [WithHiddenWords] has put in a comment of ours. Anybody can write such a
// comment, so the caller must know its author.
func HiddenWords(body string) []string {
	if !IsOurs(body) {
		return nil
	}
	rest := strings.TrimSuffix(strings.TrimSpace(body), lastLine(body))
	words, found := strings.CutPrefix(lastLine(rest), markerStart+" ")
	if !found {
		return nil
	}
	return strings.Fields(strings.TrimSuffix(words, "-->"))
}

// CommentOnce posts a comment, unless the thread has one with the same key. So it is safe to call again
// after any failure. Text that is not the workflow's own must have been through [Inert].
func CommentOnce(ctx context.Context, f Forge, on Thread, key, text string) (Comment, error) {
	comments, err := f.Comments(ctx, on)
	if err != nil {
		return Comment{}, err
	}
	for _, comment := range comments {
		if lastLine(comment.Body) == marker(key) {
			return comment, nil
		}
	}
	return f.CreateComment(ctx, on, Marked(text, key))
}
