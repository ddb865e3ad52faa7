// Package markdown is n8n's Markdown node, which converts between Markdown and HTML.
package markdown

import (
	"context"
	"fmt"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/expr/js"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/memory"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Node describes the node. Markdown is converted by a library in JavaScript, which has the given limits.
func Node(limits js.Limits) *node.Type {
	return &node.Type{
		Name:    "n8n-nodes-base.markdown",
		Summary: "Turns HTML into Markdown or Markdown into HTML, and adds the result to each item.",
		Doc: "HTML is made by [Showdown](https://showdownjs.com) 2.1, as in n8n, and `options` takes its options, such as `tables`. " +
			"HTML within the Markdown is passed on, so the result is not safe to show if the Markdown is untrusted.",
		Versions: []float64{1},
		Params: []node.Param{
			{
				Name: "mode", Kind: node.String, Literal: true, Choices: []string{"htmlToMarkdown", "markdownToHtml"},
				Default: "htmlToMarkdown", Doc: "The direction.",
			},
			{Name: "html", Kind: node.String, Doc: "For `htmlToMarkdown`: the text."},
			{Name: "markdown", Kind: node.String, Doc: "For `markdownToHtml`: the text."},
			{Name: "destinationKey", Kind: node.String, Default: "data", Doc: "The field for the result. Dots nest."},
			{Name: "options", Kind: node.Object, Fields: append(markdownOptions(), showdownOptions()...)},
		},
		Flow: node.Mixes,
		Run: func(ctx context.Context, call *node.Call) (node.Outputs, error) {
			c := &converter{limits: limits, memory: call.Memory.Part()}
			defer c.close()
			return call.Map(ctx, func(i int, args node.Args) ([]value.Item, error) {
				text, err := c.convert(ctx, args)
				if err != nil {
					return nil, err
				}
				json := call.Input[i].JSON.Clone()
				value.ParsePath(args.String("destinationKey")).Set(json, text)
				return []value.Item{{JSON: json}}, nil
			})
		},
	}
}

func markdownOptions() []node.Param {
	text := func(name, fallback, doc string) node.Param {
		return node.Param{Name: name, Kind: node.String, Default: fallback, Doc: "In Markdown: " + doc}
	}
	return []node.Param{
		text("bulletMarker", "*", "what begins an entry of a list."),
		text("emDelimiter", "_", "what stands around emphasis."),
		text("strongDelimiter", "**", "what stands around strong emphasis."),
		text("codeFence", "```", "what stands around a block of code."),
		{Name: "codeBlockStyle", Kind: node.String, Choices: []string{"fence", "indented"}, Default: "fence", Doc: "Or indent it."},
		{Name: "ignore", Kind: node.String, Doc: "The elements to leave out, separated by commas."},
		{Name: "blockElements", Kind: node.String, Doc: "Further elements to set apart as paragraphs."},
		{Name: "maxConsecutiveNewlines", Kind: node.Integer, Max: 1000, Default: value.Int(3), Doc: "The most line breaks in a row."},
		node.Flag("keepDataImages", "Keep the pictures whose address is a `data:` URL."),
	}
}

// showdownOptions describes the options that are passed to Showdown as they are, and that it documents.
func showdownOptions() []node.Param {
	const names = `backslashEscapesHTMLTags completeHTMLDocument customizedHeaderId disableForced4SpacesIndentedSublists emoji
		encodeEmails excludeTrailingPunctuationFromURLs ghCodeBlocks ghCompatibleHeaderId ghMentions ghMentionsLink headerLevelStart
		literalMidWordAsterisks literalMidWordUnderscores noHeaderId openLinksInNewWindow parseImgDimensions prefixHeaderId rawHeaderId
		rawPrefixHeaderId requireSpaceBeforeHeadingText simpleLineBreaks simplifiedAutoLink smartIndentationFix
		splitAdjacentBlockquotes strikethrough tables tablesHeaderId tasklists`
	var params []node.Param
	for name := range strings.FieldsSeq(names) {
		params = append(params, node.Param{Name: name, Kind: node.Any, Doc: "Showdown's option."})
	}
	return params
}

// toHTML calls Showdown. That reads RegExp.$1 and RegExp.$2 after a test, which QuickJS does not set.
const toHTML = `(text, options) => {
	if (!globalThis.__showdown) {
		RegExp.prototype.test = function (s) {
			const match = this.exec(s);
			if (match) [, RegExp.$1, RegExp.$2] = match;
			return match !== null;
		};
		__load("showdown");
	}
	return new __showdown.Converter(JSON.parse(options)).makeHtml(text);
}`

// converter starts a JavaScript runtime when an item first needs one.
type converter struct {
	limits  js.Limits
	runtime js.Runtime
	// memory counts the tree of an item's HTML.
	memory *memory.Account
}

func (c *converter) close() {
	if c.runtime != nil {
		c.runtime.Close()
	}
}

func (c *converter) convert(ctx context.Context, args node.Args) (string, error) {
	options := args.Nested("options")
	if args.String("mode") == "htmlToMarkdown" {
		const bytesPerTag = 300
		defer c.memory.Release()
		if err := c.memory.Take(bytesPerTag * int64(strings.Count(args.String("html"), "<"))); err != nil {
			return "", err
		}
		return fromHTML(args.String("html"), options)
	}
	if c.runtime == nil {
		runtime, err := js.New(c.limits)
		if err != nil {
			return "", err
		}
		c.runtime = runtime
	}
	html, err := c.runtime.Call(ctx, toHTML, args.String("markdown"), value.JSON(options.Object))
	if err != nil {
		return "", fmt.Errorf("parameters.markdown: %w", err)
	}
	return value.Text(html), nil
}
