package expr

import (
	"slices"
	"strings"
)

// methods names the extension methods of every type. A test holds it to the modules.
const methods = " abs append average base64Decode base64Encode beginningOf ceil chunk compact diffTo diffToNow difference endOfMonth" +
	" extract extractDomain extractEmail extractUrl extractUrlPath first floor format hasField hash intersection isBetween isDomain isDst" +
	" isEmail isEmpty isEven isInLast isInteger isNotEmpty isNumeric isOdd isUrl isWeekend keepFieldsContaining keys last length max merge" +
	" mergeIntoObject min minus parseJson pluck plus quote randomItem removeDuplicates removeField removeFieldsContaining removeMarkdown" +
	" removeTags renameKeys replaceSpecialChars reverse round smartJoin sum toBoolean toDate toDateTime toDecimalNumber toFloat toInt" +
	" toJsonString toNumber toSentenceCase toSnakeCase toTitleCase toWholeNumber union unique urlDecode urlEncode values "

const (
	// operatorWords cannot end an operand, so a "/" after one opens a regular expression.
	operatorWords = " await case delete do else in instanceof of return throw typeof void yield "
	// headWords are followed by brackets that are no operand either.
	headWords = " for if while with "

	spaces = " \t\r\n"
	// maxNesting is how deep in brackets anything is rewritten.
	maxNesting = 200
)

func among(words, word string) bool { return strings.Contains(words, " "+word+" ") }

// rewrite turns the two things in n8n's expressions that are not JavaScript into
// some that is:
//
//	a.b.isEmpty()   __method(a.b, "isEmpty")()   since a.b may be null
//	$if(a, b, c)    ((a) ? (b) : (c))            since only one side is evaluated
//
// It reads tokens and brackets, not grammar. What is invalid stays so, for
// QuickJS to report.
func rewrite(source string) string {
	if !strings.Contains(source, "(") {
		return source
	}
	r := rewriter{rest: source}
	return strings.Join(r.list(0), ",") + r.rest
}

type rewriter struct{ rest string }

// take consumes up to n bytes.
func (r *rewriter) take(n int) string {
	n = min(n, len(r.rest))
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

// list reads up to a closing bracket, and returns what is between the commas.
func (r *rewriter) list(depth int) []string {
	if depth > maxNesting {
		return []string{r.take(len(r.rest))}
	}
	list := []string{r.element(depth)}
	for strings.HasPrefix(r.rest, ",") {
		r.take(1)
		list = append(list, r.element(depth))
	}
	return list
}

func (r *rewriter) brackets(depth int) string {
	return r.take(1) + strings.Join(r.list(depth+1), ",") + r.take(1)
}

// chain is text whose end is an operand with its members and calls, as in
// a.b(c)[d]. That is what a method is called on.
type chain struct {
	text     []byte
	start    int  // of the operand
	dot      int  // the "." or "?." that a name must now follow, or -1
	optional int  // the operand's last "?.", or -1
	whole    bool // the operand could end here
	isNew    bool // it is "new", and its arguments are still to come
}

// other adds what is no part of an operand.
func (c *chain) other(text string) {
	c.text = append(c.text, text...)
	c.start, c.dot, c.optional, c.whole, c.isNew = len(c.text), -1, -1, false, false
}

func (c *chain) begin(text string) {
	if !c.isNew || c.whole {
		c.other("")
	}
	c.extend(text)
}

func (c *chain) extend(text string) { c.text, c.dot, c.whole = append(c.text, text...), -1, true }

// method replaces the operand and its last dot by a look-up of the method.
func (c *chain) method(name string, mayLack bool) {
	args := `, "` + name + `")`
	if mayLack {
		args = `, "` + name + `", true)`
	}
	if c.optional < 0 {
		c.text = slices.Insert(c.text[:c.dot], c.start, []byte("__method(")...)
		c.extend(args)
		return
	}
	// What follows a "?." must be skipped along with it.
	after := ""
	if c.optional < c.dot {
		if after = strings.TrimLeft(string(c.text[c.optional+2:c.dot]), spaces); wordLength(after) > 0 {
			after = "." + after
		}
	}
	c.text = slices.Insert(c.text[:c.optional], c.start, []byte("__maybe(")...)
	c.extend(", (__v) => __method(__v" + after + args + ")")
	if c.optional = len(c.text); !mayLack {
		c.extend("?.")
	}
}

// element reads up to a comma or a closing bracket.
func (r *rewriter) element(depth int) string {
	c := &chain{dot: -1, optional: -1}
	for r.rest != "" && !strings.ContainsAny(r.rest[:1], ",)]}") {
		s := r.rest
		switch {
		case strings.ContainsAny(s[:1], spaces):
			c.text = append(c.text, r.take(1)...)
		case strings.HasPrefix(s, "//"):
			c.text = append(c.text, r.take(through(s, 2, "\n"))...)
		case strings.HasPrefix(s, "/*"):
			c.text = append(c.text, r.take(through(s, 2, "*/"))...)
		case s[0] == '"' || s[0] == '\'':
			c.begin(r.take(literalLength(s)))
		case s[0] == '/' && !c.whole:
			c.begin(r.take(literalLength(s)) + r.take(len(identifier(r.rest)))) // with its flags
		case isDigit(s, 0) || s[0] == '.' && isDigit(s, 1):
			c.begin(r.take(numberLength(s)))
		case strings.HasPrefix(s, "..."):
			c.other(r.take(3))
		case s[0] == '.':
			c.dot, c.text = len(c.text), append(c.text, r.take(1)...)
		case strings.HasPrefix(s, "?.") && !isDigit(s, 2):
			c.dot, c.optional, c.text = len(c.text), len(c.text), append(c.text, r.take(2)...)
		case strings.HasPrefix(s, "++") || strings.HasPrefix(s, "--"):
			whole := c.whole
			c.other(r.take(2))
			c.whole = whole
		case s[0] == '`' && c.whole:
			c.extend(r.template(depth))
		case s[0] == '`':
			c.begin(r.template(depth))
		case (s[0] == '(' || s[0] == '[') && c.whole:
			c.extend(r.brackets(depth))
			c.isNew = c.isNew && s[0] == '['
		case s[0] == '(' || s[0] == '[' || s[0] == '{':
			c.begin(r.brackets(depth))
		case wordLength(s) > 0:
			r.word(c, depth)
		default:
			c.other(r.take(1))
		}
	}
	return string(c.text)
}

func (r *rewriter) word(c *chain, depth int) {
	word := r.take(wordLength(r.rest))
	next := strings.TrimLeft(r.rest, spaces)
	called, maybeCalled := strings.HasPrefix(next, "("), strings.HasPrefix(next, "?.(")
	switch {
	case c.dot >= 0 && c.whole && !c.isNew && (called || maybeCalled) && among(methods, word):
		c.method(word, maybeCalled)
	case c.dot >= 0:
		c.extend(word)
	case word == "new":
		c.other("")
		c.text, c.isNew = append(c.text, word...), true
	case among(operatorWords, word):
		c.other(word)
	case called && among(headWords, word):
		r.rest = next
		c.other(word + r.brackets(depth))
	case called && word == "$if":
		r.rest = next[1:]
		c.begin(conditional(r.list(depth+1)) + r.take(1))
	default:
		c.begin(word)
	}
}

// conditional writes a call of $if, all but its closing bracket.
func conditional(args []string) string {
	if last := len(args) - 1; strings.TrimSpace(args[last]) == "" {
		args = args[:last]
	}
	if len(args) < 2 || len(args) > 3 {
		return "$if(" + strings.Join(args, ",")
	}
	args = append(args, "false")
	return "((" + args[0] + ") ? (" + args[1] + ") : (" + args[2] + ")"
}

func (r *rewriter) template(depth int) string {
	var b strings.Builder
	for b.WriteString(r.take(1)); r.rest != "" && r.rest[0] != '`'; {
		switch {
		case r.rest[0] == '\\':
			b.WriteString(r.take(2))
		case strings.HasPrefix(r.rest, "${"):
			b.WriteString(r.take(1) + r.brackets(depth))
		default:
			b.WriteString(r.take(1))
		}
	}
	return b.String() + r.take(1)
}

// through returns the length of s up to the end of the first closer from an offset.
func through(s string, from int, closer string) int {
	if at := strings.Index(s[from:], closer); at >= 0 {
		return from + at + len(closer)
	}
	return len(s)
}

// literalLength measures the string or regular expression that s starts with.
func literalLength(s string) int {
	inClass := false
	for i := 1; i < len(s); i++ {
		switch {
		case s[i] == '\\':
			i++
		case s[0] == '/' && (s[i] == '[' || s[i] == ']'):
			inClass = s[i] == '['
		case s[i] == s[0] && !inClass:
			return i + 1
		}
	}
	return len(s)
}

func isDigit(s string, at int) bool { return at < len(s) && s[at] >= '0' && s[at] <= '9' }

func numberLength(s string) int {
	n := len(identifier(s))
	if strings.HasPrefix(s[n:], ".") && strings.Trim(s[:n], "0123456789_") == "" {
		n += 1 + len(identifier(s[n+1:]))
	}
	if strings.ContainsAny(s[n-1:n], "eE") && isDigit(s, n+1) && (s[n] == '-' || s[n] == '+') && !strings.ContainsAny(s[:n], "xX") {
		n += 1 + len(identifier(s[n+1:]))
	}
	return n
}

// wordLength measures a name, in which all that is not ASCII counts as letters.
func wordLength(s string) (n int) {
	for {
		if n += len(identifier(s[n:])); n == len(s) || s[n] < 0x80 {
			return n
		}
		n++
	}
}
