package shell

import (
	"mvdan.cc/sh/v3/syntax"
)

// place is how the shell reads the spot where a value stands.
type place int

const (
	unknown place = iota
	bare
	doubleQuoted // or in a here-document
	singleQuoted
	dollarQuoted
	arithmetic
	comment
)

// places finds the place of each value.
func places(file *syntax.File, source string) map[int]place {
	found := map[int]place{}
	set := func(text string, p place) {
		for _, index := range marks(text) {
			if found[index] != arithmetic {
				found[index] = p
			}
		}
	}
	var ancestors []syntax.Node
	syntax.Walk(file, func(n syntax.Node) bool {
		switch n := n.(type) {
		case nil:
			ancestors = ancestors[:len(ancestors)-1]
			return true
		case *syntax.Comment:
			set(n.Text, comment)
		case *syntax.Lit:
			set(n.Value, literalPlace(ancestors))
		case *syntax.SglQuoted:
			if n.Dollar {
				set(n.Value, dollarQuoted)
			} else {
				set(n.Value, singleQuoted)
			}
		}
		for _, part := range arithmeticParts(n) {
			if part != nil {
				set(source[part.Pos().Offset():part.End().Offset()], arithmetic)
			}
		}
		ancestors = append(ancestors, n)
		return true
	})
	return found
}

// literalPlace returns the place of plain text, given the nodes that enclose it.
func literalPlace(ancestors []syntax.Node) place {
	switch parent := ancestors[len(ancestors)-1].(type) {
	case *syntax.DblQuoted:
		return doubleQuoted
	case *syntax.Word:
		redirect, _ := ancestors[len(ancestors)-2].(*syntax.Redirect)
		switch {
		case redirect != nil && redirect.Hdoc == parent:
			return doubleQuoted
		case redirect != nil && isHereDocument(redirect):
			return unknown // the delimiter
		}
		return bare
	}
	return unknown
}

func isHereDocument(r *syntax.Redirect) bool { return r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc }

// arithmeticParts returns the parts of n whose values bash evaluates again, as
// arithmetic or as the name of a variable. Some may be nil.
func arithmeticParts(n syntax.Node) []syntax.Node {
	switch n := n.(type) {
	case *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.LetClause, *syntax.CStyleLoop:
		return []syntax.Node{n}
	case *syntax.ParamExp:
		if n.Slice != nil {
			return []syntax.Node{n.Index, n.Slice.Offset, n.Slice.Length}
		}
		return []syntax.Node{n.Index}
	case *syntax.Assign:
		if n.Naked && n.Value != nil { // declare NAME
			return []syntax.Node{n.Value}
		}
		return []syntax.Node{n.Index}
	case *syntax.ArrayElem:
		return []syntax.Node{n.Index}
	case *syntax.BinaryTest:
		switch n.Op {
		case syntax.TsEql, syntax.TsNeq, syntax.TsLeq, syntax.TsGeq, syntax.TsLss, syntax.TsGtr:
			return []syntax.Node{n}
		}
	case *syntax.UnaryTest:
		if n.Op == syntax.TsVarSet {
			return []syntax.Node{n}
		}
	}
	return nil
}
