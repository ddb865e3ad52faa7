package expr

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	ecma "github.com/tdewolff/parse/v2/js"
)

// SplitConcatenations returns t with each expression that only joins strings, with + or in a template
// string, taken apart. Its literal strings become text, and each other operand an expression of its own.
// So {{ 'echo "' + $json.a + '"' }} becomes echo "{{ $json.a }}". Joined, the parts give what t gives.
func (t *Template) SplitConcatenations() *Template {
	split := &Template{}
	for i, s := range t.segments {
		pieces := splitExpression(s)
		if pieces == nil {
			split.segments = append(split.segments, s)
		}
		for _, piece := range pieces {
			piece.concatenation = i + 1
			split.segments = append(split.segments, piece)
		}
	}
	return split
}

// splitExpression returns nil if s is not a concatenation.
func splitExpression(s segment) []segment {
	if !s.isExpression() {
		return nil
	}
	tokens := tokenize(strings.TrimRight(s.text, ";"+spaces))
	last := len(tokens) - 1
	if tokens[last].text != "" { // It is not JavaScript.
		return nil
	}
	return splitSum(tokens[:last], 0)
}

// maxSplitDepth is how many parentheses and template strings within each other are taken apart.
const maxSplitDepth = 20

// splitSum takes apart operands that are joined with +. It returns nil unless one of them is sure to be
// a string, and for tokens that are anything else.
func splitSum(tokens []token, depth int) []segment {
	operands := operandsOfSum(tokens)
	if depth > maxSplitDepth {
		return nil
	}
	var pieces []segment
	// Until the first string, + may still add numbers, so those operands stay together.
	leading := 0
	for _, operand := range operands {
		split := splitString(operand, depth)
		switch {
		case split == nil && pieces == nil:
			leading += len(operand) + len("+")
		case split == nil:
			pieces = append(pieces, converted("'' + (", operand, ")"))
		case pieces == nil && leading > 0:
			pieces = append([]segment{converted("'' + (", tokens[:leading-1], ")")}, split...)
		default:
			pieces = append(pieces, split...)
		}
	}
	return pieces
}

// operandsOfSum cuts tokens at each + that is not within brackets. It returns nil if they have an operator
// there that does not bind more tightly, such as || or ?.
func operandsOfSum(tokens []token) [][]token {
	var operands [][]token
	start, open := 0, 0
	for i, t := range tokens {
		isOutside := open == 0
		open += nesting(t)
		switch {
		case open < 0:
			return nil
		case !isOutside || nesting(t) != 0:
		case t.is(ecma.AddToken) && i > start && tokens[i-1].endsOperand:
			operands = append(operands, tokens[start:i])
			start = i + 1
		case !t.endsOperand && !t.isDot() && !t.is(ecma.MulToken, ecma.DivToken, ecma.ModToken, ecma.NewToken, ecma.TypeofToken):
			return nil
		}
	}
	if open != 0 || start == len(tokens) {
		return nil
	}
	return append(operands, tokens[start:])
}

// nesting returns 1 for a token that opens brackets or a template string, and -1 for one that closes them.
func nesting(t token) int {
	switch t.kind {
	case ecma.OpenParenToken, ecma.OpenBracketToken, ecma.OpenBraceToken, ecma.TemplateStartToken:
		return 1
	case ecma.CloseParenToken, ecma.CloseBracketToken, ecma.CloseBraceToken, ecma.TemplateEndToken:
		return -1
	}
	return 0
}

// splitString takes apart an operand that is a string, a template string, or a concatenation in
// parentheses. It returns nil for any other.
func splitString(operand []token, depth int) []segment {
	first, last := operand[0], len(operand)-1
	switch {
	case last == 0 && first.is(ecma.StringToken, ecma.TemplateToken):
		return literal(first)
	case first.is(ecma.OpenParenToken) && closesAtEnd(operand):
		return splitSum(operand[1:last], depth+1)
	case first.is(ecma.TemplateStartToken) && closesAtEnd(operand):
		return splitTemplateString(operand, depth)
	}
	return nil
}

// closesAtEnd reports whether what the first token opens is closed by the last.
func closesAtEnd(tokens []token) bool {
	open := 0
	closing := slices.IndexFunc(tokens, func(t token) bool {
		open += nesting(t)
		return open == 0
	})
	return closing == len(tokens)-1
}

func splitTemplateString(tokens []token, depth int) []segment {
	var pieces []segment
	start, open := 0, 0
	for i, t := range tokens {
		isOwnText := i == 0 || open == 1 && t.is(ecma.TemplateMiddleToken, ecma.TemplateEndToken)
		open += nesting(t)
		if !isOwnText {
			continue
		}
		text := literal(t)
		if text == nil {
			return nil
		}
		if i > 0 {
			pieces = append(pieces, splitSubstitution(tokens[start:i], depth)...)
		}
		pieces = append(pieces, text...)
		start = i + 1
	}
	return pieces
}

// splitSubstitution takes apart what stands in a ${…}.
func splitSubstitution(tokens []token, depth int) []segment {
	if split := splitSum(tokens, depth+1); split != nil {
		return split
	}
	return []segment{converted("`${", tokens, "}`")}
}

// converted returns an expression that gives an operand as text. The conversion stands before and after it,
// since + and a template string convert an object in different ways.
func converted(before string, operand []token, after string) segment {
	var source strings.Builder
	for _, t := range operand {
		source.WriteString(t.String())
	}
	var alone Template
	alone.addExpression(before + source.String() + after)
	s := alone.segments[0]
	s.text = strings.TrimSpace(source.String())
	return s
}

// literal returns the text of a string, or of a piece of a template string. It returns nil if that has an
// escape which only JavaScript should judge.
func literal(t token) []segment {
	end := len(t.text) - 1
	if t.is(ecma.TemplateStartToken, ecma.TemplateMiddleToken) {
		end = len(t.text) - len("${")
	}
	text, ok := unescape(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(t.text[1:end]))
	if !ok {
		return nil
	}
	return []segment{{text: text}}
}

// unescape replaces JavaScript's escapes. It fails for an octal one, and for half of a surrogate pair.
func unescape(source string) (string, bool) {
	var text strings.Builder
	for {
		before, escape, found := strings.Cut(source, `\`)
		text.WriteString(before)
		if !found {
			return text.String(), true
		}
		if escape == "" || isDigit(escape[0]) {
			return "", false
		}
		source = escape[1:]
		switch letter := escape[0]; letter {
		case '\n':
		case 'b', 'f', 'n', 'r', 't', 'v':
			text.WriteByte("\b\f\n\r\t\v"[strings.IndexByte("bfnrtv", letter)])
		case 'x', 'u':
			var digits string
			digits, source = cutHexDigits(letter, source)
			code, err := strconv.ParseUint(digits, 16, 21)
			if err != nil || utf16.IsSurrogate(rune(code)) {
				return "", false
			}
			text.WriteRune(rune(code))
		default:
			text.WriteByte(letter)
		}
	}
}

// cutHexDigits cuts off the digits that follow \x or \u. They are empty if there are too few.
func cutHexDigits(letter byte, source string) (digits, rest string) {
	if braced, ok := strings.CutPrefix(source, "{"); ok && letter == 'u' {
		digits, rest, _ = strings.Cut(braced, "}")
		return digits, rest
	}
	count := 4
	if letter == 'x' {
		count = 2
	}
	if len(source) < count {
		return "", ""
	}
	return source[:count], source[count:]
}
