package shell

import (
	"errors"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// specialInDoubleQuotes lists the characters that a backslash escapes within double quotes.
const specialInDoubleQuotes = "$`\"\\"

// restructure returns the edits for the two places where a reference to a variable is not enough.
// One is a script for another shell, which would parse the value. The other is a quoted
// here-document, which expands nothing.
func (b *builder) restructure(file *syntax.File, source string) ([]edit, error) {
	var all []edit
	var backquotedUntil uint
	for n := range syntax.Preorder(file) {
		if substitution, ok := n.(*syntax.CmdSubst); ok && substitution.Backquotes {
			backquotedUntil = max(backquotedUntil, n.End().Offset())
		}
		edits, err := b.editsFor(n, source)
		if len(edits) > 0 && edits[0].from < backquotedUntil {
			return nil, errors.New("an expression stands in a script or quoted here-document inside backquotes; write $(…) instead")
		}
		if err != nil {
			return nil, err
		}
		all = append(all, edits...)
	}
	return all, nil
}

func (b *builder) editsFor(n syntax.Node, source string) ([]edit, error) {
	if call, ok := n.(*syntax.CallExpr); ok {
		words, _ := innerScript(call.Args)
		return b.rewriteInner(words, source)
	}
	stmt, ok := n.(*syntax.Stmt)
	if !ok {
		return nil, nil
	}
	var all []edit
	for _, r := range stmt.Redirs {
		edits, err := b.rewriteInput(stmt, r, source)
		if err != nil {
			return nil, err
		}
		all = append(all, edits...)
	}
	return all, nil
}

func textOf(n syntax.Node, source string) string { return source[n.Pos().Offset():n.End().Offset()] }

// innerScript returns the words that a command will parse as shell. If there are none, it reports
// whether the command is a shell that will parse its stdin.
func innerScript(args []*syntax.Word) (words []*syntax.Word, readsStdin bool) {
	literals := make([]string, len(args))
	for i, arg := range args {
		literals[i], _ = unquote(arg)
	}
	if from, to, ok := evaluatedWords(literals); ok {
		return args[from:to], false
	}

	afterShell, takesScript, fromStdin := false, false, false
	for i := 0; i < len(args); i++ {
		word := literals[i]
		isOption := afterShell && strings.IndexAny(word, "-+") == 0 && !strings.ContainsAny(word, " "+markOpen)
		switch {
		case isOption && strings.HasPrefix(word, "--"):
		case isOption:
			takesScript = takesScript || strings.Contains(word, "c")
			fromStdin = fromStdin || strings.Contains(word, "s")
			i += strings.Count(strings.ToLower(word), "o") // Each takes the name of a setting.
		case takesScript:
			return args[i : i+1], false
		default:
			afterShell = isShell(path.Base(word))
		}
	}
	return nil, afterShell || fromStdin
}

// evaluatedWords returns the range of the words that eval or trap will parse, if the command is one of those.
func evaluatedWords(words []string) (from, to int, ok bool) {
	name := 0
	for name < len(words) && (listed("command builtin", words[name]) || name > 0 && strings.HasPrefix(words[name], "-")) {
		name++
	}
	if name == len(words) || !listed("eval trap", words[name]) {
		return 0, 0, false
	}
	from = name + 1
	if from < len(words) && words[from] == "--" {
		from++
	}
	if words[name] == "trap" {
		return from, min(from+1, len(words)), true
	}
	return from, len(words), true
}

// parsesStdin reports whether a statement is a shell that takes its script from stdin.
func parsesStdin(s *syntax.Stmt) bool {
	call, ok := s.Cmd.(*syntax.CallExpr)
	if !ok {
		return false
	}
	_, readsStdin := innerScript(call.Args)
	return readsStdin
}

// rewriteInput keeps the values as data in what a statement is given on stdin.
func (b *builder) rewriteInput(s *syntax.Stmt, r *syntax.Redirect, source string) ([]edit, error) {
	if r.Op == syntax.WordHdoc && parsesStdin(s) {
		return b.rewriteInner([]*syntax.Word{r.Word}, source)
	}
	if r.Hdoc == nil || !strings.Contains(textOf(r.Hdoc, source), markOpen) {
		return nil, nil
	}
	document := textOf(r.Hdoc, source)
	quoted := strings.ContainsAny(textOf(r.Word, source), `'"\`)
	switch {
	case parsesStdin(s) && !quoted:
		return nil, errors.New("an expression stands in a here-document that another shell runs; " +
			"put its delimiter in quotes, as in <<'END'")
	case parsesStdin(s):
		body := r.Hdoc.Lit()
		inner, err := b.rewrite(body, false)
		return []edit{replace(r.Hdoc, strings.Replace(document, body, inner, 1))}, err
	case quoted:
		return unquoteHereDocument(r, document)
	}
	return nil, nil
}

// rewriteInner keeps the values as data in words that another shell will parse.
func (b *builder) rewriteInner(words []*syntax.Word, source string) ([]edit, error) {
	hasValue := func(w *syntax.Word) bool { return strings.Contains(textOf(w, source), markOpen) }
	if !slices.ContainsFunc(words, hasValue) {
		return nil, nil
	}
	parts := make([]string, len(words))
	for i, w := range words {
		part, ok := unquote(w)
		if !ok {
			return nil, errors.New("an expression stands in a script for another shell that also has $ expansions; " +
				"put that script in single quotes")
		}
		parts[i] = part
	}
	inner, err := b.rewrite(strings.Join(parts, " "), false)
	return []edit{{from: words[0].Pos().Offset(), to: words[len(words)-1].End().Offset(), text: Quote(inner)}}, err
}

// unquoteHereDocument turns <<'END' into <<END, and escapes the body so that it keeps its meaning.
func unquoteHereDocument(r *syntax.Redirect, body string) ([]edit, error) {
	delimiter, _ := unquote(r.Word)
	if delimiter == "" || strings.Trim(strings.ToLower(delimiter), "abcdefghijklmnopqrstuvwxyz0123456789_") != "" {
		return nil, errors.New("a here-document that holds an expression needs a delimiter of letters, digits and _")
	}
	escaped := strings.NewReplacer(`\`, `\\`, `$`, `\$`, "`", "\\`").Replace(body)
	return []edit{replace(r.Word, delimiter), replace(r.Hdoc, escaped)}, nil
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
				out.WriteString(unescape(lit.Value, specialInDoubleQuotes))
			}
		default:
			return "", false
		}
	}
	return out.String(), true
}

// unescape removes the backslashes before the characters in special, or before any if that is empty.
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
