package expr

import (
	"context"
	"fmt"
	"slices"
	"strings"

	ecma "github.com/tdewolff/parse/v2/js"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// In the short form, expressions have variables such as inputs and steps.check. An expression is
// handed only the fields of them that its text names, so it cannot read one that taint tracking
// does not know of.

// maxClosers is how many "}}" are tried as the end of one expression.
const maxClosers = 50

// maxLineBreaks is how many line breaks the strings of one expression may have in them.
const maxLineBreaks = 100

// Piece is a part of a text in the short form: literal text, or the source of an expression.
type Piece struct {
	Text         string
	IsExpression bool
}

// Split splits a text in the short form at its expressions. Braces that open with "." or "-", as in
// Go's templates, stay text. An expression ends at the first "}}" that closes no brace of its own.
func Split(text string) []Piece {
	var pieces []Piece
	for from := 0; ; {
		offset := strings.Index(text[from:], "{{")
		if offset < 0 {
			break
		}
		open := from + offset
		inside := text[open+len("{{"):]
		if start := strings.TrimLeft(inside, spaces); strings.HasPrefix(start, ".") || strings.HasPrefix(inside, "- ") {
			from = open + len("{{")
			continue
		}
		end := endOfExpression(inside)
		if end < 0 {
			break
		}
		if open > 0 {
			pieces = append(pieces, Piece{Text: text[:open]})
		}
		pieces = append(pieces, Piece{Text: EscapeLineBreaks(strings.TrimSpace(inside[:end])), IsExpression: true})
		text, from = inside[end+len("}}"):], 0
	}
	if text != "" {
		pieces = append(pieces, Piece{Text: text})
	}
	return pieces
}

// endOfExpression returns the offset of the "}}" that ends the expression which text starts with,
// or -1. If the expression is not valid, that is the first.
func endOfExpression(text string) int {
	first := strings.Index(text, "}}")
	end := first
	for tries := 0; end >= 0 && tries < maxClosers; tries++ {
		if isClosed(EscapeLineBreaks(text[:end])) {
			return end
		}
		next := strings.Index(text[end+1:], "}}")
		if next < 0 {
			break
		}
		end += 1 + next
	}
	return first
}

// EscapeLineBreaks writes each line break within a string as \n. Between double quotes, YAML makes a real line
// break of the \n in "{{ list.join('\n') }}", and JavaScript would refuse that. Source that would still not
// be valid is returned as it is.
func EscapeLineBreaks(source string) string {
	escaped := source
	for range min(strings.Count(source, "\n"), maxLineBreaks) {
		tokens := tokenize(escaped)
		last := tokens[len(tokens)-1]
		rest, endsAtLineBreak := strings.CutPrefix(escaped[last.end:], "\n")
		if strings.IndexAny(last.text, `'"`) != 0 || !endsAtLineBreak {
			break
		}
		escaped = escaped[:last.end] + `\n` + rest
	}
	if escaped != source && !isClosed(escaped) {
		return source
	}
	return escaped
}

// Assigns reports whether source has the operator =.
func Assigns(source string) bool {
	return slices.ContainsFunc(tokenize(source), func(t token) bool { return t.is(ecma.EqToken) })
}

// isClosed reports whether source ends outside all its braces, strings and template literals.
func isClosed(source string) bool {
	depth := 0
	for t := range scan(source) {
		switch {
		case t.is(ecma.OpenBraceToken, ecma.TemplateStartToken):
			depth++
		case t.is(ecma.CloseBraceToken, ecma.TemplateEndToken):
			depth--
		case t.kind == ecma.ErrorToken && t.text != "":
			return false
		}
	}
	return depth <= 0
}

// Names returns each name that a script reads, with the plain properties that follow it, up to any index. For
// steps.check.tests.fixed.at(0) that is steps, check, tests and fixed. It also reports whether the
// script may declare names of its own, as a function does.
func Names(source string) (paths []value.Path, declares bool) {
	var previous token
	for c := (cursor{tokenize(source)}); !c.atLast(); {
		t := c.next()
		declares = declares || t.is(ecma.ArrowToken, ecma.FunctionToken, ecma.ConstToken, ecma.LetToken, ecma.VarToken)
		isKey := c.peek().kind == ecma.ColonToken && previous.is(ecma.OpenBraceToken, ecma.CommaToken)
		if ecma.IsIdentifier(t.kind) && !previous.isDot() && !isKey {
			paths = append(paths, pathFrom(t.text, c))
		}
		previous = t
	}
	return paths, declares
}

func pathFrom(name string, c cursor) value.Path {
	path := value.Path{name}
	for {
		key, ok := c.property()
		if !ok || c.atCall() || key == "" || isDigit(key[0]) {
			return path
		}
		path = append(path, key)
	}
}

// VariableOf returns the variable that a path begins with, and the field of it that the path goes on
// to, if any. The name is "" if the path begins with none.
func VariableOf(path value.Path, isVariable func(name string) bool) (name, field string) {
	const longestName = 3 // steps.issues.items
	for length := min(len(path), longestName); length > 0; length-- {
		name = strings.Join(path[:length], ".")
		if !isVariable(name) {
			continue
		}
		if length < len(path) {
			field = path[length]
		}
		return name, field
	}
	return "", ""
}

// CompileShort is [Compile] for a text in the short form.
func CompileShort(text string, isVariable func(name string) bool) *Template {
	t := &Template{}
	for _, piece := range Split(text) {
		if !piece.IsExpression {
			t.addText(piece.Text)
			continue
		}
		t.addExpression(piece.Text)
		t.segments[len(t.segments)-1].useVariables(isVariable)
	}
	if !slices.ContainsFunc(t.segments, segment.isExpression) {
		return nil
	}
	return t
}

// useVariables finds the variables that the expression reads, and makes its function take them.
func (s *segment) useVariables(isVariable func(name string) bool) {
	paths, _ := Names(s.text)
	var roots []string
	for _, path := range paths {
		name, field := VariableOf(path, isVariable)
		reference := Reference{Kind: ToVariable, Name: name, Field: field}
		if name == "" || slices.Contains(s.variables, reference) {
			continue
		}
		s.variables = append(s.variables, reference)
		if !slices.Contains(roots, path[0]) {
			roots = append(roots, path[0])
		}
	}
	if roots == nil {
		return
	}
	// A whole value comes before the parts that are laid over it.
	slices.SortStableFunc(s.variables, func(a, b Reference) int { return len(a.path()) - len(b.path()) })
	const format = "(__index, __offer) => __expression(__index, ({%s}) => (%s\n), __open(__offer))"
	s.function = fmt.Sprintf(format, strings.Join(roots, ", "), javaScript(s.text))
	s.narrowed = nil
	s.variablePath = plainPathFrom(paths[0][0], s.text)
	if s.variablePath != nil {
		s.variablePath = slices.Insert(s.variablePath, 0, paths[0][0])
	}
}

// path returns where among an expression's variables a reference to one leads.
func (r Reference) path() value.Path {
	path := value.Path(strings.Split(r.Name, "."))
	if r.Field != "" {
		path = append(path, r.Field)
	}
	return path
}

// IsInput reports whether the template is only one of the workflow's inputs, as {{ inputs.model }} is.
func (t *Template) IsInput() bool {
	return len(t.segments) == 1 && len(t.segments[0].variablePath) == 2 && t.segments[0].variablePath[0] == "inputs"
}

// evaluateWithVariables evaluates an expression that reads variables. A plain path needs no JavaScript.
func (e *Evaluator) evaluateWithVariables(ctx context.Context, s segment, scope Scope, index int) (Part, error) {
	variables := readVariables(s.variables, scope, index)
	if v, ok := s.variablePath.Get(variables); ok && s.variablePath != nil {
		return Part{Value: v}, nil
	}
	if err := e.enter(ctx, scope); err != nil {
		return Part{}, err
	}
	packed, err := e.realm.call(ctx, s.function, index, value.JSON(e.realm.offer(variables)))
	if err != nil {
		return Part{}, e.handleFailure(s, err)
	}
	return e.realm.unpack(packed)
}

// readVariables returns an object with just what the references name. A field that an object lacks is null.
func readVariables(references []Reference, scope Scope, index int) *value.Object {
	variables := &value.Object{}
	for _, r := range references {
		v := scope.Variable(r.Name, index)
		if fields, isObject := v.(*value.Object); isObject && r.Field != "" {
			v = fields.Get(r.Field)
		} else {
			r.Field = "" // The field may be the length of a list or of a text.
		}
		r.path().Set(variables, v)
	}
	return variables
}
