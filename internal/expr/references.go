package expr

import (
	"strings"

	ecma "github.com/tdewolff/parse/v2/js"

	"github.com/nightherd-dev/nightherd/internal/security/taint"
)

// Reference is something that a script may read.
type Reference struct {
	Kind ReferenceKind
	// Name is the name of the node, the variable, the environment variable or the type of credential. For the
	// last two it is empty if the script computes it.
	Name string
	// Field is the one top-level field of the items that is read. It is empty if any may be.
	Field string
}

// ReferenceKind says what a [Reference] refers to.
type ReferenceKind int

// The kinds of reference.
const (
	ToItem       ReferenceKind = iota // the current input item
	ToInput                           // any input item
	ToNode                            // the items of another node
	ToState                           // static or custom data
	ToAnything                        // any of the above
	ToEnv                             // an environment variable
	ToCredential                      // a credential of the step
	ToVariable                        // a variable of the short form
)

// References returns the references of each part that evaluating t gives.
func (t *Template) References() [][]Reference {
	all := make([][]Reference, len(t.segments))
	for i, s := range t.segments {
		if s.isExpression() {
			all[i] = append(References(s.text), s.variables...)
		}
	}
	return all
}

// References returns what a piece of JavaScript may read. The answer decides what is tainted,
// so it errs towards too much.
//
// A variable counts wherever its name appears, even in a string or a comment. A string can be
// run as code, and this way no mistake about where a string ends can hide a name. The tokens
// after the name can then narrow the reference, but only if they are one of a few plain forms
// such as $json.title or $('Node').item.json.title.
func References(source string) []Reference {
	var found []Reference
	for rest := source; rest != ""; {
		word := leadingWord(rest)
		if reference, ok := referenceAt(word, rest); ok {
			found = append(found, reference)
		}
		rest = rest[max(len(word), 1):]
	}
	if hasEscapedVariable(source) {
		found = append(found, Reference{Kind: ToAnything})
	}
	return found
}

// hasEscapedVariable reports whether source spells a variable with escapes, which could hide any name.
func hasEscapedVariable(source string) bool {
	if !strings.Contains(source, `\u`) {
		return false
	}
	var previous token
	for t := range scan(source) {
		if t.isEscapedName() && !previous.isDot() {
			return true
		}
		previous = t
	}
	return false
}

// referenceAt returns the reference that a name makes, if any. The source starts with that name.
func referenceAt(name, source string) (Reference, bool) {
	anything := Reference{Kind: ToAnything}
	switch name {
	case "$json", "$data":
		return Reference{Kind: ToItem, Field: useOf(source).field()}, true
	case "$binary":
		return Reference{Kind: ToItem, Field: taint.Files}, true
	case "$input":
		return useOf(source).input(), true
	case "$thisItem", "$fromAI":
		return Reference{Kind: ToInput}, true
	case "$":
		return useOf(source).dollar()
	case "$items":
		return useOf(source).items(), true
	case "$node":
		return useOf(source).node(), true
	case "$item", "$parameter", "$evaluateExpression", "getNodeParameter", "globalThis":
		return anything, true
	case "eval", "Function": // These are also English words, so they count only when they are called.
		return anything, useOf(source).mayBeCalled()
	case "this":
		return anything, strings.HasPrefix(source, "this[") || strings.HasPrefix(source, "this?.[")
	case "$getWorkflowStaticData", "getWorkflowStaticData", "customData":
		return Reference{Kind: ToState}, true
	case "$env":
		return Reference{Kind: ToEnv, Name: useOf(source).field()}, true
	case "$credentials":
		return Reference{Kind: ToCredential, Name: useOf(source).field()}, true
	}
	return Reference{}, false
}

// These bound what is read after each name, which keeps the time linear in the size of the
// source. The longest plain form has fewer tokens.
const (
	maxUseTokens = 20
	maxUseBytes  = 2048
)

// use is the tokens that follow the name of a variable.
type use struct {
	cursor
	// truncated says that the last token stands for source that was not read, and could be anything.
	truncated bool
}

// useOf returns the use of the variable that source starts with.
func useOf(source string) *use {
	window := source[:min(len(source), maxUseBytes)]
	u := &use{}
	for t := range scan(window) {
		atEdge := t.end == len(window) && len(window) < len(source)
		inEscape := t.kind == ecma.ErrorToken && t.text == `\` && len(u.tokens) > 1 // The name before it may go on.
		if atEdge || inEscape || len(u.tokens) == maxUseTokens {
			u.truncated = true
			u.tokens = append(u.tokens, token{})
			break
		}
		u.tokens = append(u.tokens, t)
	}
	u.next()
	return u
}

// unreadNext reports whether what comes next, perhaps after a dot, was not read.
func (u *use) unreadNext() bool {
	ahead := u.cursor
	ahead.accept(".")
	return u.truncated && ahead.atLast()
}

// mayBeCalled reports whether a call comes next, or whether too little was read to tell.
func (u *use) mayBeCalled() bool { return u.atCall() || u.unreadNext() }

// field reads a property and returns its name. It returns "" for anything else, and for a
// method, since that can read every field.
func (u *use) field() string {
	name, ok := u.property()
	if !ok || u.mayBeCalled() || name == "valueOf" {
		return ""
	}
	return name
}

// itemField reads what follows an item, and returns the field that is used.
func (u *use) itemField() string {
	if u.accept(".", "json") {
		return u.field()
	}
	if u.accept(".", "binary") {
		return taint.Files
	}
	return ""
}

// pickedField reads what follows $input or $("Node"). If that picks one item, it returns the field that is used.
func (u *use) pickedField() string {
	picksOne := u.accept(".", "item") ||
		u.accept(".", "first", "(", ")") ||
		u.accept(".", "last", "(", ")") ||
		u.accept(".", "all", "(", ")", "[", "0", "]")
	if !picksOne {
		return ""
	}
	return u.itemField()
}

// input reads what follows $input.
func (u *use) input() Reference {
	if u.accept(".", "item") {
		return Reference{Kind: ToItem, Field: u.itemField()}
	}
	return Reference{Kind: ToInput, Field: u.pickedField()}
}

// dollar reads what follows "$". That is a reference only when it is called, because it also
// ends many regular expressions.
func (u *use) dollar() (Reference, bool) {
	if !u.mayBeCalled() {
		return Reference{}, false
	}
	node, ok := u.nodeArgument()
	if !ok {
		return Reference{Kind: ToAnything}, true
	}
	if !u.accept(")") {
		return Reference{Kind: ToNode, Name: node}, true
	}
	if u.accept(".", "isExecuted") {
		return Reference{}, false
	}
	return Reference{Kind: ToNode, Name: node, Field: u.pickedField()}, true
}

// items reads what follows $items.
func (u *use) items() Reference {
	node, ok := u.nodeArgument()
	if !ok {
		return Reference{Kind: ToAnything}
	}
	return Reference{Kind: ToNode, Name: node}
}

// nodeArgument reads the start of a call whose first argument is a plain string and nothing more.
func (u *use) nodeArgument() (string, bool) {
	if !u.accept("(") {
		return "", false
	}
	node, ok := u.plainString()
	return node, ok && u.peek().is(ecma.CloseParenToken, ecma.CommaToken)
}

// node reads what follows $node. A node's parameters can hold expressions, which may read anything.
func (u *use) node() Reference {
	name := u.field()
	if name == "" || u.accept(".", "parameter") || u.unreadNext() {
		return Reference{Kind: ToAnything}
	}
	return Reference{Kind: ToNode, Name: name, Field: u.itemField()}
}
