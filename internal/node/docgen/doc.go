// Package docgen generates everything that describes the node types, from their [node.Type] values:
//
//   - the reference pages in the docs ([Markdown], [Operations] and [Table]),
//   - the output of `nightherd nodes` ([Text] and [JSON]),
//   - the JSON Schema of a workflow file ([Schema]), and
//   - the forms that n8n's editor shows ([Forms]).
//
// The package's tests fail when a generated file is out of date, and `make docs` rewrites those files.
package docgen
