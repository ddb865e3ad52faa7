package registry

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow/document"
)

// Text returns the newest version of a workflow for a person to read, with its secrets masked. That is
// the text as it was written, if it is known, and otherwise JSON.
func (r *Registry) Text(e Entry) (string, error) {
	w := e.Latest
	// YAML has ways to write a secret in which it would not be recognised.
	if r.HoldsSecret(e) {
		return indentedJSON(r.redactor.Value(w.Document)), nil
	}
	if w.File != "" {
		text, err := readFile(w.File)
		if err != nil {
			return "", invalid("", fmt.Errorf("%s cannot be read: %w", w.File, err))
		}
		return r.redactor.Text(text), nil
	}
	if w.source != "" {
		return r.redactor.Text(w.source), nil
	}
	if w.readErr != nil {
		return "", invalid("", w.readErr)
	}
	return indentedJSON(w.Document), nil
}

// HoldsSecret reports whether the newest version of a workflow has a stored secret written into it.
func (r *Registry) HoldsSecret(e Entry) bool { return r.redactor.Find(e.Latest.Document) != nil }

func readFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return document.ReadText(file)
}

func indentedJSON(v any) string {
	var indented bytes.Buffer
	_ = json.Indent(&indented, []byte(value.JSON(v)), "", "  ") // The text is valid JSON.
	return indented.String() + "\n"
}

// Revision changes whenever the text of the workflow does. See [PutOptions.Revision].
func (w *Workflow) Revision() string { return w.revision }

// Dependents returns the workflows that name one as a sub-workflow or an error workflow, directly or through others.
func (r *Registry) Dependents(e Entry) []Entry {
	path := e.Latest.path()
	var dependents []Entry
	for _, other := range r.List() {
		callsIt := slices.Contains(other.Latest.calls, path) || other.Serving != nil && slices.Contains(other.Serving.calls, path)
		if callsIt && other.Latest.ID != e.Latest.ID {
			dependents = append(dependents, other)
		}
	}
	return dependents
}
