package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// unquotedArguments returns the indexes of the values that stand without quotes in an argument of a
// command, or in the list of a for loop.
func unquotedArguments(file *syntax.File) (indexes []int) {
	for n := range syntax.Preorder(file) {
		var words []*syntax.Word
		switch n := n.(type) {
		case *syntax.CallExpr:
			words = n.Args
		case *syntax.WordIter:
			words = n.Items
		}
		for _, w := range words {
			for _, part := range w.Parts {
				if lit, ok := part.(*syntax.Lit); ok {
					indexes = append(indexes, marks(lit.Value)...)
				}
			}
		}
	}
	return indexes
}

// Words returns the words that a shell would make of text if it were pasted into a line. Their quotes stay.
// Text that is more than words, such as one with a semicolon or an open quote, is cut at white space, and
// is not plain.
func Words(text string) (words []string, plain bool) {
	for w, err := range syntax.NewParser().WordsSeq(strings.NewReader(text)) {
		if err != nil {
			return strings.Fields(text), false
		}
		words = append(words, textOf(w, text))
	}
	return words, true
}
