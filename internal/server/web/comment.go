package web

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

const maxCommentCharacters = 10_000

// readComment returns a form's comment, followed by those on lines of the diff, each with its file and line.
// static/comments.js adds the four fields of each of those.
func readComment(r *request) (string, error) {
	paragraphs := []string{strings.TrimSpace(r.field("comment"))}
	files, lines, sides, remarks := r.PostForm["file"], r.PostForm["line"], r.PostForm["side"], r.PostForm["remark"]
	if len(files) != len(remarks) || len(lines) != len(remarks) || len(sides) != len(remarks) {
		return "", unprocessable("each comment on a line needs a file, a line and a side")
	}
	for i, remark := range remarks {
		remark = strings.TrimSpace(strings.ReplaceAll(remark, "\r\n", "\n"))
		if remark == "" {
			continue
		}
		line, err := strconv.Atoi(lines[i])
		if err != nil || line < 1 {
			return "", unprocessable(fmt.Sprintf("the comment on %s needs the number of a line", files[i]))
		}
		place := fmt.Sprintf("%s:%d", showInvisible(files[i]), line)
		if sides[i] == "old" {
			place += " (a line that the change removes, by its old number)"
		}
		paragraphs = append(paragraphs, "On "+place+":\n"+remark)
	}
	comment := strings.TrimSpace(strings.Join(paragraphs, "\n\n"))
	if utf8.RuneCountInString(comment) > maxCommentCharacters {
		return "", unprocessable(fmt.Sprintf("the comments have up to %d characters in all", maxCommentCharacters))
	}
	return comment, nil
}
