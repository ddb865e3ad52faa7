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
// here-document, which expands nothing. It also notes what the line runs.
func (b *builder) restructure(file *syntax.File, source string) (edits []edit, err error) {
	text := func(n syntax.Node) string { return source[n.Pos().Offset():n.End().Offset()] }
	b.noteHolders(file)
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
			if words, _ := innerScript(n.Args); len(words) > 0 {
				more, failure = b.rewriteInner(words, slices.ContainsFunc(words, func(w *syntax.Word) bool { return strings.Contains(text(w), markOpen) }))
			}
		case *syntax.BinaryCmd:
			piped := n.Op == syntax.Pipe || n.Op == syntax.PipeAll
			b.runsValue = b.runsValue || piped && (parsesStdin(n.Y) || splicesStdin(n.Y)) && b.holdsValue(n.X)
		case *syntax.Stmt:
			for _, r := range n.Redirs {
				own, err := b.rewriteInput(n, r, text)
				more, failure = append(more, own...), cmp.Or(failure, err)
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
		before, _, _ := strings.Cut(text(arg), markOpen)
		holdsValue := b.holdsValue(arg)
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
		if slices.Contains([]string{"ssh", "su", "watch"}, name) { // which hand their arguments to a shell
			b.runsValue = b.runsValue || slices.ContainsFunc(args, func(w *syntax.Word) bool { return b.holdsValue(w) })
		}
		if !slices.Contains([]string{".", "command", "env", "exec", "nice", "nohup", "setsid", "source", "stdbuf", "sudo", "time", "timeout", "xargs"}, name) {
			return
		}
	}
}

// innerScript returns the words that a command will parse as shell. If there are none,
// it reports whether the command is a shell that will parse its stdin.
func innerScript(args []*syntax.Word) (words []*syntax.Word, readsStdin bool) {
	literal := func(i int) string {
		if i >= len(args) {
			return ""
		}
		word, _ := unquote(args[i])
		return word
	}
	first := 0
	for literal(first) == "command" || literal(first) == "builtin" || first > 0 && strings.HasPrefix(literal(first), "-") {
		first++
	}
	if name := literal(first); name == "eval" || name == "trap" {
		if words = args[first+1:]; literal(first+1) == "--" {
			words = words[1:]
		}
		if name == "trap" {
			words = words[:min(1, len(words))]
		}
		return words, false
	}

	isShell, takesScript, fromStdin := false, false, false
	for i := 0; i < len(args); i++ {
		word := literal(i)
		option := isShell && word != "" && strings.ContainsAny(word[:1], "-+") && !strings.ContainsAny(word, " "+markOpen)
		switch {
		case option && strings.HasPrefix(word, "--"):
		case option:
			takesScript, fromStdin = takesScript || strings.Contains(word, "c"), fromStdin || strings.Contains(word, "s")
			i += strings.Count(strings.ToLower(word), "o") // each takes the name of a setting
		case takesScript:
			return args[i : i+1], false
		default:
			isShell = slices.Contains([]string{"sh", "ash", "bash", "dash", "ksh", "zsh"}, path.Base(word))
		}
	}
	return nil, isShell || fromStdin
}

// parsesStdin reports whether a statement is a shell that takes its script from stdin.
func parsesStdin(s *syntax.Stmt) bool {
	call, ok := s.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) == 0 {
		return false
	}
	_, readsStdin := innerScript(call.Args)
	return readsStdin
}

// splicesStdin reports whether a statement is an xargs that puts its stdin into a script.
func splicesStdin(s *syntax.Stmt) bool {
	call, ok := s.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) == 0 || call.Args[0].Lit() != "xargs" {
		return false
	}
	script, _ := innerScript(call.Args)
	return script != nil && slices.ContainsFunc(call.Args, func(w *syntax.Word) bool {
		option, _ := unquote(w)
		return strings.HasPrefix(strings.ToLower(option), "-i") || strings.HasPrefix(option, "--replace")
	})
}

// rewriteInput keeps a value as data in what a statement is given on stdin.
func (b *builder) rewriteInput(s *syntax.Stmt, r *syntax.Redirect, text func(syntax.Node) string) ([]edit, error) {
	quoted := r.Hdoc != nil && strings.ContainsAny(text(r.Word), `'"\`)
	switch {
	case r.Op == syntax.WordHdoc && parsesStdin(s):
		return b.rewriteInner([]*syntax.Word{r.Word}, strings.Contains(text(r.Word), markOpen))
	case r.Hdoc == nil:
		return nil, nil
	case !strings.Contains(text(r.Hdoc), markOpen):
		b.runsValue = b.runsValue || parsesStdin(s) && b.holdsValue(r.Hdoc)
		return nil, nil
	case parsesStdin(s) && !quoted:
		return nil, errors.New("an expression stands in a here-document that another shell runs; put its delimiter in quotes, as in <<'END'")
	case parsesStdin(s):
		body := r.Hdoc.Lit()
		inner, err := b.rewrite(body, false)
		return []edit{{r.Hdoc.Pos().Offset(), r.Hdoc.End().Offset(), strings.Replace(text(r.Hdoc), body, inner, 1)}}, err
	case quoted:
		return unquoteHereDocument(r, text(r.Hdoc))
	}
	return nil, nil
}

func (b *builder) rewriteInner(words []*syntax.Word, hasValues bool) ([]edit, error) {
	parts := make([]string, len(words))
	for i, w := range words {
		var ok bool
		if parts[i], ok = unquote(w); !ok && hasValues {
			return nil, errors.New("an expression stands in a script for another shell that also has $ expansions; put that script in single quotes")
		} else if !ok {
			b.runsValue = b.runsValue || slices.ContainsFunc(words, func(w *syntax.Word) bool { return b.holdsValue(w) })
			return nil, nil
		}
	}
	inner, err := b.rewrite(strings.Join(parts, " "), false)
	if !hasValues {
		return nil, nil // only its programs were wanted
	}
	return []edit{{words[0].Pos().Offset(), words[len(words)-1].End().Offset(), Quote(inner)}}, err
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
