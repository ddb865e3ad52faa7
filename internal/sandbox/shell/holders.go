package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// noteHolders notes the variables that a line may put a value in. The order of its
// commands is ignored, since loops and functions upset that.
func (b *builder) noteHolders(file *syntax.File) {
	for known := -1; known < len(b.holders); {
		known = len(b.holders)
		hold := func(name string) {
			if !slices.Contains(b.holders, name) {
				b.holders = append(b.holders, name)
			}
		}
		for n := range syntax.Preorder(file) {
			switch n := n.(type) {
			case *syntax.Assign:
				if n.Name != nil && b.holdsValue(n) {
					hold(n.Name.Value)
				}
			case *syntax.WordIter:
				if b.holdsValue(n) {
					hold(n.Name.Value)
				}
			case *syntax.CallExpr:
				if len(n.Args) > 0 && n.Args[0].Lit() == "read" && b.holdsValue(file) { // from wherever its stdin comes
					for _, name := range n.Args[1:] {
						hold(name.Lit())
					}
				}
			}
		}
	}
}

// holdsValue reports whether a part of a line has a value in it, itself or in a variable.
func (b *builder) holdsValue(part syntax.Node) bool {
	for n := range syntax.Preorder(part) {
		switch n := n.(type) {
		case *syntax.Lit:
			if strings.Contains(n.Value, markOpen) {
				return true
			}
		case *syntax.SglQuoted:
			if strings.Contains(n.Value, markOpen) {
				return true
			}
		case *syntax.ParamExp:
			if n.Param != nil && slices.Contains(b.holders, n.Param.Value) {
				return true
			}
		}
	}
	return false
}
