package expr

import (
	"iter"
	"slices"
	"strings"

	"github.com/tdewolff/parse/v2"
	ecma "github.com/tdewolff/parse/v2/js"
)

// spaces are the characters that are trimmed around an expression.
const spaces = " \t\r\n"

// token is one token of JavaScript.
type token struct {
	kind ecma.TokenType
	// space is the white space and comments that come before the token.
	space string
	text  string
	// end is the offset in the source just after the token.
	end int
	// endsOperand reports whether an operand, such as a.b(c), can end with this token.
	endsOperand bool
}

// tokenize returns all that [scan] yields.
func tokenize(source string) []token {
	return slices.Collect(scan(source))
}

// scan yields the tokens of source. The last one is always an [ecma.ErrorToken]. Its text is
// empty at the end of the source, and is otherwise the first thing that is not JavaScript.
//
// The lexer does not know the grammar, so scan decides the two things that depend on it. A
// keyword after a dot is a plain name. A "/" divides if an operand ends before it, and opens
// a regular expression otherwise.
func scan(source string) iter.Seq[token] {
	return func(yield func(token) bool) {
		input := parse.NewInputString(source)
		s := scanner{source: source, input: input, lexer: ecma.NewLexer(input)}
		for {
			t := s.next()
			if !yield(t) || t.kind == ecma.ErrorToken {
				return
			}
		}
	}
}

type scanner struct {
	source   string
	input    *parse.Input
	lexer    *ecma.Lexer
	previous token
	// conditions says, for each open parenthesis, whether it follows a keyword such as "if".
	conditions []bool
}

func (s *scanner) next() token {
	start := s.previous.end
	kind := s.lex()
	for isSpaceOrComment(kind) {
		start = s.input.Offset()
		kind = s.lex()
	}
	if ecma.IsIdentifierName(kind) && s.previous.isDot() {
		kind = ecma.IdentifierToken
	}
	end := min(s.input.Offset(), len(s.source))
	t := token{kind: kind, space: s.source[s.previous.end:start], text: s.source[start:end], end: end}
	t.endsOperand = s.endsOperand(kind)
	s.trackParentheses(kind)
	s.previous = t
	return t
}

func (s *scanner) lex() ecma.TokenType {
	// QuickJS accepts a leading zero, as in new Date(2024, 01, 05), but the lexer does not.
	if s.input.Peek(0) == '0' && isDigit(s.input.Peek(1)) {
		for isDigit(s.input.Peek(0)) {
			s.input.Move(1)
		}
		s.input.Skip()
		return ecma.OctalToken
	}
	kind, _ := s.lexer.Next()
	if (kind == ecma.DivToken || kind == ecma.DivEqToken) && !s.previous.endsOperand {
		kind, _ = s.lexer.RegExp()
	}
	return kind
}

func (s *scanner) endsOperand(kind ecma.TokenType) bool {
	switch kind {
	case ecma.StringToken, ecma.RegExpToken, ecma.TemplateToken, ecma.TemplateEndToken,
		ecma.CloseBracketToken, ecma.CloseBraceToken, ecma.PrivateIdentifierToken:
		return true
	case ecma.CloseParenToken:
		open := len(s.conditions)
		return open == 0 || !s.conditions[open-1]
	case ecma.IncrToken, ecma.DecrToken:
		return s.previous.endsOperand
	case ecma.AwaitToken, ecma.CaseToken, ecma.DeleteToken, ecma.DoToken, ecma.ElseToken, ecma.InToken, ecma.InstanceofToken,
		ecma.NewToken, ecma.OfToken, ecma.ReturnToken, ecma.ThrowToken, ecma.TypeofToken, ecma.VoidToken, ecma.YieldToken:
		return false
	}
	return ecma.IsIdentifierName(kind) || ecma.IsNumeric(kind)
}

func (s *scanner) trackParentheses(kind ecma.TokenType) {
	if kind == ecma.OpenParenToken {
		isCondition := s.previous.is(ecma.IfToken, ecma.ForToken, ecma.WhileToken, ecma.WithToken)
		s.conditions = append(s.conditions, isCondition)
	}
	if kind == ecma.CloseParenToken && len(s.conditions) > 0 {
		s.conditions = s.conditions[:len(s.conditions)-1]
	}
}

func isSpaceOrComment(kind ecma.TokenType) bool {
	switch kind {
	case ecma.WhitespaceToken, ecma.LineTerminatorToken, ecma.CommentToken, ecma.CommentLineTerminatorToken:
		return true
	}
	return false
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

// String returns the token as it was written, with the space before it.
func (t token) String() string { return t.space + t.text }

func (t token) is(kinds ...ecma.TokenType) bool { return slices.Contains(kinds, t.kind) }

func (t token) isDot() bool { return t.is(ecma.DotToken, ecma.OptChainToken) }

// isPlainName reports whether t is a name that is written without escapes.
func (t token) isPlainName() bool { return t.kind == ecma.IdentifierToken && !t.isEscapedName() }

// isEscapedName reports whether t is a name such as \u0024json, which is $json in disguise.
func (t token) isEscapedName() bool {
	return t.kind == ecma.IdentifierToken && strings.Contains(t.text, `\`)
}

// cursor is a position in a list of tokens. A copy of it can look ahead without moving the
// original. It never moves past the last token.
type cursor struct{ tokens []token }

func (c *cursor) peek() token { return c.tokens[0] }

func (c *cursor) next() token {
	t := c.peek()
	if !c.atLast() {
		c.tokens = c.tokens[1:]
	}
	return t
}

func (c *cursor) atLast() bool { return len(c.tokens) == 1 }

// accept moves past the tokens with the given texts if they all come next, and reports
// whether they did. The text "." also matches "?.".
func (c *cursor) accept(texts ...string) bool {
	ahead := *c
	for _, text := range texts {
		t := ahead.next()
		if t.text != text && (text != "." || !t.isDot()) {
			return false
		}
	}
	*c = ahead
	return true
}

// atCall reports whether the arguments of a call come next.
func (c *cursor) atCall() bool {
	ahead := *c
	return ahead.accept("(") || ahead.accept("?.", "(")
}

// plainString reads a string whose value is exactly the text between its quotes.
func (c *cursor) plainString() (string, bool) {
	t := c.peek()
	if !t.is(ecma.StringToken, ecma.TemplateToken) || strings.ContainsAny(t.text, "\\\r") {
		return "", false
	}
	c.next()
	return t.text[1 : len(t.text)-1], true
}

// property reads .name, ["name"] or [0], with or without "?.", and returns the key. It fails
// for a key that is computed or has escapes.
func (c *cursor) property() (key string, ok bool) {
	if c.accept("[") || c.accept("?.", "[") {
		key, ok = c.constantKey()
		return key, ok && c.accept("]")
	}
	if !c.accept(".") {
		return "", false
	}
	name := c.next()
	return name.text, name.isPlainName()
}

func (c *cursor) constantKey() (string, bool) {
	if c.peek().kind != ecma.IntegerToken {
		return c.plainString()
	}
	// Only a short run of plain digits is sure to be the same text once it is a key.
	digits := c.next().text
	return digits, len(digits) < 10 && !strings.ContainsAny(digits, "_n")
}

// leadingWord returns the ASCII letters, digits, "_", "$" and "\" that text starts with. It
// finds names in text that need not be JavaScript.
func leadingWord(text string) string {
	for i := range len(text) {
		c := text[i]
		isLetter := c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z'
		if !isLetter && !isDigit(c) && c != '_' && c != '$' && c != '\\' {
			return text[:i]
		}
	}
	return text
}
