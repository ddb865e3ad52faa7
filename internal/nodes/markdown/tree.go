package markdown

import (
	"fmt"
	"html"
	"slices"
	"strings"

	"github.com/tdewolff/parse/v2"
	lex "github.com/tdewolff/parse/v2/html"
)

// This file makes a tree of HTML. The usual parser, golang.org/x/net/html, fills a table of two thousand
// entities whenever the program starts.

// maxDepth is how deeply elements may nest.
const maxDepth = 300

// element is an element or, if it has no name, a text.
type element struct {
	name, text string
	attributes map[string]string
	parent     *element
	children   []*element
	depth      int
}

func parseHTML(source string) (*element, error) {
	root := &element{name: "html"}
	// open is the innermost element that has not been closed.
	open := root
	lexer := lex.NewLexer(parse.NewInputString(source))
	for open.depth <= maxDepth {
		switch kind, data := lexer.Next(); kind {
		case lex.ErrorToken:
			return root, nil
		case lex.TextToken:
			open.add(&element{text: html.UnescapeString(string(data))})
		case lex.StartTagToken:
			name := strings.ToLower(string(lexer.Text()))
			open = open.parentFor(name).add(&element{name: name, attributes: map[string]string{}})
		case lex.AttributeToken:
			open.attributes[strings.ToLower(string(lexer.AttrKey()))] = html.UnescapeString(unquote(string(lexer.AttrVal())))
		case lex.StartTagCloseToken, lex.StartTagVoidToken:
			if kind == lex.StartTagVoidToken || isAmong(open.name, "area base br col embed hr img input link meta param source track wbr") {
				open = open.parent
			}
		case lex.EndTagToken:
			open = open.closing(strings.ToLower(strings.TrimSpace(string(lexer.Text()))), "")
		}
	}
	return nil, fmt.Errorf("its elements nest more than %d deep", maxDepth)
}

func isAmong(name, names string) bool { return slices.Contains(strings.Fields(names), name) }

func unquote(text string) string {
	if len(text) >= 2 && (text[0] == '"' || text[0] == '\'') {
		return text[1 : len(text)-1]
	}
	return text
}

func (e *element) add(child *element) *element {
	child.parent = e
	child.depth = e.depth + 1
	e.children = append(e.children, child)
	return child
}

// parentFor returns where a new element goes while e is open. Some need no end tag, since the next ends them.
func (e *element) parentFor(name string) *element {
	switch name {
	case "p", "ul", "ol", "div", "table", "pre", "blockquote", "h1", "h2", "h3", "h4", "h5", "h6":
		return e.closing("p", "li td th div blockquote")
	case "li":
		return e.closing("li", "ul ol")
	case "td", "th":
		return e.closing("td th", "tr table")
	case "tr":
		return e.closing("tr", "table")
	case "body":
		return e.closing("head", "")
	}
	return e
}

// closing returns what is open after the nearest element with one of the names has ended. It does not look
// beyond an element with one of the bounding names, and returns e if there is none to end.
func (e *element) closing(names, bounds string) *element {
	for at := e; at.parent != nil && !isAmong(at.name, bounds); at = at.parent {
		if isAmong(at.name, names) {
			return at.parent
		}
	}
	return e
}

// rows returns a table's rows, which may be in sections such as tbody.
func (e *element) rows() (rows []*element) {
	for _, child := range e.children {
		if child.name == "tr" {
			rows = append(rows, child)
		} else {
			rows = append(rows, child.rows()...)
		}
	}
	return rows
}

func (e *element) plainText() string {
	var text strings.Builder
	text.WriteString(e.text)
	for _, child := range e.children {
		text.WriteString(child.plainText())
	}
	return text.String()
}
