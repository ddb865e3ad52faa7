package github

import (
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/node/outbound"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const markdownDoc = "The text, in Markdown."

// optionalText describes a text that may be blank, which is how an edit clears a field.
func optionalText(name, doc string) node.Param {
	return node.Param{Name: name, Kind: node.String, KeepBlank: true, Doc: doc}
}

func requiredText(name, doc string) node.Param {
	return node.Param{Name: name, Kind: node.String, Required: true, Doc: doc}
}

func choice(name, doc string, choices ...string) node.Param {
	return node.Param{Name: name, Kind: node.String, Choices: choices, Doc: doc}
}

func withDefault(p node.Param, v any) node.Param {
	p.Default = v
	return p
}

// identifier describes the number or id of something, which becomes part of the request's path.
func identifier(name, doc string) node.Param {
	return node.Param{Name: name, Kind: node.Integer, Required: true, Min: 1, Max: 1 << 53, Doc: doc}
}

func group(name string, fields ...node.Param) node.Param {
	return node.Param{Name: name, Kind: node.Object, Fields: fields}
}

// nameList describes a list that n8n saves like this: "labels": [{"label": "bug"}, …].
func nameList(singular, doc string) node.Param {
	entry := group("", node.Param{Name: singular, Kind: node.String, Doc: "Its name."})
	return node.Param{Name: singular + "s", Kind: node.List, Doc: doc, Of: &entry}
}

// withPaging adds the parameters that every operation has which gives a list.
func withPaging(params ...node.Param) []node.Param {
	return append(params,
		node.Param{Name: "returnAll", Kind: node.Boolean, Default: false, Doc: "Fetch every page."},
		node.Param{
			Name: "limit", Kind: node.Integer, Min: 1, Max: maxPageSize * outbound.MaxPages, Default: value.Int(50),
			Doc: "Otherwise, how many to fetch.",
		},
	)
}
