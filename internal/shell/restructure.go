package shell

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// restructure returns the edits for the two places where a reference alone would
// not do: a script for another shell, which would parse the value, and a quoted
// here-document, which expands nothing. It also notes the programs.
func (b *builder) restructure(file *syntax.File, source string) (edits []edit, err error) {
	text := func(n syntax.Node) string { return source[n.Pos().Offset():n.End().Offset()] }
	var backquotedUntil uint
	syntax.Walk(file, func(n syntax.Node) bool {
		var more []edit
		var failure error
		switch n := n.(type) {
		case *syntax.CmdSubst:
			if n.Backquotes {
				backquotedUntil = max(backquotedUntil, n.End().Offset())
			}
		case *syntax.CallExpr:
			b.noteProgram(n.Args, text)
			if words := innerScript(n.Args); len(words) > 0 {
				more, failure = b.rewriteInner(words, slices.ContainsFunc(words, func(w *syntax.Word) bool { return strings.Contains(text(w), markOpen) }))
			}
		case *syntax.Redirect:
			if n.Hdoc != nil && strings.ContainsAny(text(n.Word), `'"\`) && strings.Contains(text(n.Hdoc), markOpen) {
				more, failure = unquoteHereDocument(n, text(n.Hdoc))
			}
		}
		if len(more) > 0 && more[0].from < backquotedUntil {
			failure = errors.New("an expression stands in a script or quoted here-document inside backquotes; write $(…) instead")
		}
		edits, err = append(edits, more...), cmp.Or(err, failure)
		return true
	})
	return edits, err
}

// noteProgram notes a command, and the one that it runs if it is a wrapper.
func (b *builder) noteProgram(args []*syntax.Word, text func(syntax.Node) string) {
	for i, arg := range args {
		name, ok := unquote(arg)
		before, _, holdsValue := strings.Cut(text(arg), markOpen)
		switch {
		case i > 0 && (strings.ContainsAny(text(arg)[:1], "-0123456789") || strings.Contains(before, "=")):
			continue // a wrapper's own argument
		case holdsValue && i > 0 && i < len(args)-1 && args[i-1].Lit() == "timeout":
			continue
		case holdsValue:
			b.runsValue = true
			return
		case !ok || name == "":
			return
		}
		b.programs = append(b.programs, name)
		if !slices.Contains([]string{".", "command", "env", "exec", "nice", "nohup", "setsid", "source", "stdbuf", "sudo", "time", "timeout", "xargs"}, name) {
			return
		}
	}
}

// innerScript returns the words that a command will parse as shell.
func innerScript(args []*syntax.Word) []*syntax.Word {
	isShell, takesScript := false, false
	for i, arg := range args {
		word, _ := unquote(arg)
		switch {
		case i == 0 && word == "eval":
			return args[1:]
		case i == 0 && word == "trap":
			return args[1:min(2, len(args))]
		case isShell && strings.HasPrefix(word, "-") && !strings.ContainsAny(word, " "+markOpen):
			takesScript = takesScript || !strings.HasPrefix(word, "--") && strings.Contains(word, "c")
		case takesScript:
			return args[i : i+1]
		case slices.Contains([]string{"sh", "ash", "bash", "dash", "ksh", "zsh"}, path.Base(word)):
			isShell = true
		}
	}
	return nil
}

func (b *builder) rewriteInner(words []*syntax.Word, hasValues bool) ([]edit, error) {
	parts := make([]string, len(words))
	for i, w := range words {
		var ok bool
		if parts[i], ok = unquote(w); !ok && hasValues {
			return nil, errors.New("an expression stands in a script for another shell that also has $ expansions; put that script in single quotes")
		} else if !ok {
			return nil, nil
		}
	}
	inner, err := b.rewrite(strings.Join(parts, " "), false)
	if !hasValues {
		return nil, nil // only its programs were wanted
	}
	quoted := "'" + strings.ReplaceAll(inner, "'", `'\''`) + "'"
	return []edit{{words[0].Pos().Offset(), words[len(words)-1].End().Offset(), quoted}}, err
}

// unquoteHereDocument turns <<'END' into <<END with the same text.
func unquoteHereDocument(r *syntax.Redirect, body string) ([]edit, error) {
	delimiter, _ := unquote(r.Word)
	if strings.Trim(strings.ToLower(delimiter), "abcdefghijklmnopqrstuvwxyz0123456789_") != "" || delimiter == "" {
		return nil, errors.New("a here-document that holds an expression needs a delimiter of letters, digits and _")
	}
	return []edit{
		{r.Word.Pos().Offset(), r.Word.End().Offset(), delimiter},
		{r.Hdoc.Pos().Offset(), r.Hdoc.End().Offset(), strings.NewReplacer(`\`, `\\`, `$`, `\$`, "`", "\\`").Replace(body)},
	}, nil
}

// unquote returns what a word stands for, if it has no expansions.
func unquote(w *syntax.Word) (string, bool) {
	var out strings.Builder
	for _, part := range w.Parts {
		switch part := part.(type) {
		case *syntax.Lit:
			out.WriteString(unescape(part.Value, ""))
		case *syntax.SglQuoted:
			if part.Dollar {
				return "", false
			}
			out.WriteString(part.Value)
		case *syntax.DblQuoted:
			for _, inner := range part.Parts {
				lit, ok := inner.(*syntax.Lit)
				if !ok {
					return "", false
				}
				out.WriteString(unescape(lit.Value, "$`\"\\"))
			}
		default:
			return "", false
		}
	}
	return out.String(), true
}

// unescape removes the backslashes before the given characters, or before any.
func unescape(s, special string) string {
	var out strings.Builder
	for i := 0; i < len(s); i++ {
		if s[i] == '\\' && i+1 < len(s) && (special == "" || strings.IndexByte(special, s[i+1]) >= 0) {
			i++
		}
		out.WriteByte(s[i])
	}
	return out.String()
}
