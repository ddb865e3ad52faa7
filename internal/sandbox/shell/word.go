package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// unknownText stands, in a word's text, for an expansion whose result is not known.
const unknownText = "${_}"

// word is one argument of a command, as far as it is known before the line runs.
type word struct {
	// text has a mark for each value.
	text string
	// untrusted is set if untrusted data is in the word. expandsUntrusted is set too if it gets there
	// through a variable or a command substitution.
	untrusted, expandsUntrusted bool
	// rewritten is set for a script in which [Build] keeps the values as data.
	rewritten bool
}

func (w word) literal() bool { return !w.untrusted && !strings.Contains(w.text, unknownText) }

func anyUntrusted(words []word) bool {
	return slices.ContainsFunc(words, func(w word) bool { return w.untrusted })
}

// joinWords joins words with spaces, as eval and ssh do.
func joinWords(words []word) word {
	joined := word{rewritten: true}
	texts := make([]string, len(words))
	for i, w := range words {
		texts[i] = w.text
		joined.untrusted = joined.untrusted || w.untrusted
		joined.expandsUntrusted = joined.expandsUntrusted || w.expandsUntrusted
		joined.rewritten = joined.rewritten && w.rewritten
	}
	joined.text = strings.Join(texts, " ")
	return joined
}

func (a *analyzer) wordsOfCall(call *syntax.CallExpr, s scope) []word {
	script, _ := innerScript(call.Args)
	var words []word
	for _, arg := range call.Args {
		if s.arguments != nil && isAllArguments(arg.Parts) {
			words = append(words, s.arguments...)
			continue
		}
		w := a.word(arg)
		w.rewritten = slices.Contains(script, arg)
		words = append(words, w)
	}
	return words
}

// isAllArguments reports whether a word is $@ or "$@".
func isAllArguments(parts []syntax.WordPart) bool {
	if len(parts) != 1 {
		return false
	}
	if quoted, ok := parts[0].(*syntax.DblQuoted); ok {
		return isAllArguments(quoted.Parts)
	}
	expansion, ok := parts[0].(*syntax.ParamExp)
	return ok && expansion.Short && expansion.Param.Value == "@"
}

func (a *analyzer) word(source *syntax.Word) word {
	var w word
	a.appendParts(&w, source.Parts, "")
	w.untrusted = w.expandsUntrusted || a.marksUntrusted(w.text)
	return w
}

// appendParts adds the parts of a word to w. A backslash escapes the characters in special, or any
// character if that is empty.
func (a *analyzer) appendParts(w *word, parts []syntax.WordPart, special string) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			w.text += unescape(part.Value, special)
		case *syntax.SglQuoted:
			w.text += part.Value
		case *syntax.DblQuoted:
			a.appendParts(w, part.Parts, specialInDoubleQuotes)
		default:
			w.text += a.expansionText(part)
			w.expandsUntrusted = w.expandsUntrusted || a.holdsUntrusted(part)
		}
	}
}

func (a *analyzer) expansionText(part syntax.WordPart) string {
	expansion, ok := part.(*syntax.ParamExp)
	if !ok || expansion.Param == nil || a.variables[expansion.Param.Value] {
		return unknownText
	}
	if text, known := a.constants[expansion.Param.Value]; known {
		return text
	}
	return unknownText
}

// holdsUntrusted reports whether a part of a line has untrusted data in it: a value, a variable that
// holds one, or the name of a file that does.
func (a *analyzer) holdsUntrusted(part syntax.Node) bool {
	if !a.hasUntrusted {
		return false
	}
	for n := range syntax.Preorder(part) {
		text := ""
		switch n := n.(type) {
		case *syntax.Lit:
			text = n.Value
		case *syntax.SglQuoted:
			text = n.Value
		case *syntax.ParamExp:
			if n.Param != nil && a.variables[n.Param.Value] {
				return true
			}
		}
		if text != "" && (a.marksUntrusted(text) || a.isUntrustedFile(text)) {
			return true
		}
	}
	return false
}

func (a *analyzer) marksUntrusted(text string) bool {
	return slices.ContainsFunc(marks(text), func(index int) bool { return a.values[index].untrusted() })
}

// resolve returns a word's text with each value in place of its mark.
func (a *analyzer) resolve(w word) string {
	var text strings.Builder
	rest := w.text
	for _, index := range marks(w.text) {
		before, after, _ := strings.Cut(rest, mark(index))
		text.WriteString(before + a.values[index].Text)
		rest = after
	}
	return text.String() + rest
}

// looksLikeOption reports whether a program could take a word as an option.
func (a *analyzer) looksLikeOption(w word) bool {
	text := a.resolve(w)
	if w.expandsUntrusted && strings.HasPrefix(text, unknownText) {
		return slices.ContainsFunc(a.values, func(v Piece) bool { return v.untrusted() && strings.HasPrefix(v.Text, "-") })
	}
	return len(text) > 1 && text[0] == '-'
}
