package expr

import (
	"slices"
	"strings"

	ecma "github.com/tdewolff/parse/v2/js"
)

// extensionMethods names the methods that n8n adds to strings, numbers, lists, objects and
// dates. A test checks that the modules in lib define exactly these.
var extensionMethods = []string{
	"abs", "append", "average", "base64Decode", "base64Encode", "beginningOf", "ceil", "chunk", "compact", "diffTo", "diffToNow",
	"difference", "endOfMonth", "extract", "extractDomain", "extractEmail", "extractUrl", "extractUrlPath", "first", "floor", "format",
	"hasField", "hash", "intersection", "isBetween", "isDomain", "isDst", "isEmail", "isEmpty", "isEven", "isInLast", "isInteger",
	"isNotEmpty", "isNumeric", "isOdd", "isUrl", "isWeekend", "keepFieldsContaining", "keys", "last", "length", "max", "merge",
	"mergeIntoObject", "min", "minus", "parseJson", "pluck", "plus", "quote", "randomItem", "removeDuplicates", "removeField",
	"removeFieldsContaining", "removeMarkdown", "removeTags", "renameKeys", "replaceSpecialChars", "reverse", "round", "smartJoin",
	"sum", "toBoolean", "toDate", "toDateTime", "toDecimalNumber", "toFloat", "toInt", "toJsonString", "toNumber", "toSentenceCase",
	"toSnakeCase", "toTitleCase", "toWholeNumber", "union", "unique", "urlDecode", "urlEncode", "values",
}

// maxNesting is the depth of brackets at which rewriting stops.
const maxNesting = 200

// rewrite translates the two things in n8n's expressions that plain JavaScript cannot do:
//
//	a.b.isEmpty()   __method(a.b, "isEmpty")()   because a.b may be null
//	$if(a, b, c)    ((a) ? (b) : (c))            because only one side is evaluated
//
// It works on tokens and brackets, and copies everything else unchanged. Source that is
// invalid therefore stays invalid, and QuickJS reports the error.
func rewrite(source string) string {
	if !strings.Contains(source, "(") {
		return source
	}
	r := rewriter{cursor{tokenize(source)}}
	rewritten := strings.Join(r.list(0), ",")
	stop := r.peek()
	return rewritten + stop.String() + source[stop.end:]
}

type rewriter struct{ cursor }

// list rewrites up to a closing bracket, and returns the elements between the commas.
func (r *rewriter) list(depth int) []string {
	if depth > maxNesting {
		return []string{r.copyRest()}
	}
	var elements []string
	for {
		element := r.element(depth)
		if r.peek().kind != ecma.CommaToken {
			return append(elements, element)
		}
		comma := r.next()
		elements = append(elements, element+comma.space)
	}
}

func (r *rewriter) copyRest() string {
	var rest strings.Builder
	for !r.atLast() {
		rest.WriteString(r.next().String())
	}
	return rest.String()
}

// element rewrites up to a comma or a closing bracket.
func (r *rewriter) element(depth int) string {
	out := newChain()
	for !r.atLast() && !endsElement(r.peek()) {
		t := r.next()
		out.write(t.space)
		switch {
		case t.isDot():
			out.addDot(t, r.peek())
		case t.kind == ecma.NewToken:
			out.addNew()
		case t.is(ecma.OpenParenToken, ecma.OpenBracketToken, ecma.OpenBraceToken, ecma.TemplateStartToken):
			text, closer := r.brackets(t, depth)
			out.addBrackets(t, text, closer)
		case t.kind == ecma.TemplateToken:
			out.addBrackets(t, t.text, t)
		case !t.endsOperand || t.is(ecma.IncrToken, ecma.DecrToken):
			out.addOperator(t.text)
		case out.expectsMethod() && r.atCall() && slices.Contains(extensionMethods, t.text):
			out.addMethod(t.text, r.peek().isDot())
		case out.dot != none:
			out.extend(t.text)
		case t.text == "$if" && r.accept("("):
			arguments := r.list(depth + 1)
			out.begin(conditional(arguments) + r.closer().String())
		default:
			out.begin(t.text)
		}
	}
	return string(out.text)
}

func endsElement(t token) bool {
	return t.is(ecma.CommaToken, ecma.CloseParenToken, ecma.CloseBracketToken, ecma.CloseBraceToken,
		ecma.TemplateMiddleToken, ecma.TemplateEndToken)
}

// brackets rewrites what follows an opening bracket or the start of a template literal. It
// returns the text with both ends, and the token that closed it.
func (r *rewriter) brackets(opener token, depth int) (string, token) {
	var text strings.Builder
	text.WriteString(opener.text)
	for {
		text.WriteString(strings.Join(r.list(depth+1), ","))
		closer := r.closer()
		text.WriteString(closer.String())
		if closer.kind != ecma.TemplateMiddleToken {
			return text.String(), closer
		}
	}
}

// closer reads the token that ended a list. It returns an empty one if the brackets are never closed.
func (r *rewriter) closer() token {
	if r.atLast() {
		return token{}
	}
	return r.next()
}

// conditional translates a call of $if, up to but not including its closing parenthesis.
func conditional(args []string) string {
	if last := len(args) - 1; args[last] == "" {
		args = args[:last] // The call has a trailing comma.
	}
	if len(args) < 2 || len(args) > 3 {
		return "$if(" + strings.Join(args, ",")
	}
	args = append(args, "false")
	return "((" + args[0] + ") ? (" + args[1] + ") : (" + args[2] + ")"
}

// none is an offset that is not set.
const none = -1

// chain is rewritten text that remembers the operand at its end. An operand is a value with
// its properties and calls, such as a.b(c)[d], and it is what a method is called on.
type chain struct {
	text []byte

	start    int  // start is the offset of the operand.
	dot      int  // dot is the offset of a "." or "?." that still waits for its name.
	optional int  // optional is the offset of the operand's last "?.".
	named    bool // named says that a name, and not a bracket, follows that "?.".
	complete bool // complete says that the operand could end here.
	inNew    bool // inNew says that the operand starts with "new" and has had no arguments yet.
}

func newChain() *chain { return &chain{dot: none, optional: none} }

func (c *chain) write(text string) { c.text = append(c.text, text...) }

// reset forgets the operand, so that a new one starts at the end of the text.
func (c *chain) reset() { *c = chain{text: c.text, start: len(c.text), dot: none, optional: none} }

// begin starts an operand, or gives "new" its constructor.
func (c *chain) begin(text string) {
	if !c.inNew || c.complete {
		c.reset()
	}
	c.extend(text)
}

// extend adds a property or a call to the operand.
func (c *chain) extend(text string) {
	c.write(text)
	c.dot = none
	c.complete = true
}

// addOperator adds text that is not part of any operand.
func (c *chain) addOperator(text string) {
	c.write(text)
	c.reset()
}

func (c *chain) addNew() {
	c.reset()
	c.write("new")
	c.inNew = true
}

func (c *chain) addDot(dot, following token) {
	c.dot = len(c.text)
	if dot.kind == ecma.OptChainToken {
		c.optional = c.dot
		c.named = following.is(ecma.IdentifierToken, ecma.PrivateIdentifierToken)
	}
	c.write(dot.text)
}

// addBrackets adds text in brackets, or a template literal.
func (c *chain) addBrackets(opener token, text string, closer token) {
	switch {
	case !closer.endsOperand: // This is the condition of a statement such as "if".
		c.addOperator(text)
	case !c.complete || opener.kind == ecma.OpenBraceToken:
		c.begin(text)
	case opener.kind == ecma.OpenParenToken:
		c.extend(text)
		c.inNew = false
	default:
		c.extend(text)
	}
}

// expectsMethod reports whether a name that came next could be a method of the operand.
func (c *chain) expectsMethod() bool { return c.dot != none && c.complete && !c.inNew }

// addMethod replaces the operand and its last dot by a lookup of the method. With
// optionalCall, as in a.first?.(), it is no error if the method does not exist.
func (c *chain) addMethod(name string, optionalCall bool) {
	arguments := `, "` + name + `")`
	if optionalCall {
		arguments = `, "` + name + `", true)`
	}
	if c.optional == none {
		c.wrap("__method(", c.dot)
		c.extend(arguments)
		return
	}

	// When a "?." meets null, the rest of the operand is skipped, and the lookup must be too.
	// So a?.b.first() becomes __maybe(a, (__v) => __method(__v.b, "first"))?.().
	receiver := "__v"
	if c.optional < c.dot {
		if c.named {
			receiver += "."
		}
		receiver += string(c.text[c.optional+len("?.") : c.dot])
	}
	c.wrap("__maybe(", c.optional)
	c.extend(", (__v) => __method(" + receiver + arguments + ")")
	c.optional = len(c.text)
	c.named = false
	if !optionalCall {
		c.extend("?.")
	}
}

// wrap cuts the text at end, and puts the start of a call before the operand. The space
// keeps the call apart from a keyword, as in return[1].first().
func (c *chain) wrap(call string, end int) {
	c.text = slices.Insert(c.text[:end], c.start, []byte(" "+call)...)
}
