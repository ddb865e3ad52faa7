package web

import (
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/server/registry"
	"github.com/nightherd-dev/nightherd/internal/workflow/document"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
)

const importTitle = "Import a workflow"

type importPage struct {
	layout
	// Text fills in the form.
	Text string
	// Problem says why the import has failed. If the workflow itself is at fault, validation says where.
	Problem string
	validation
}

func (s *Site) showImportForm(r *request) error {
	text, _ := shipped.Text(r.FormValue("shipped")) // Unless a shipped workflow is asked for, the form is empty.
	return r.render(http.StatusOK, "import.html", importPage{layout: r.layout(importTitle), Text: text})
}

// importWorkflow adds a workflow, or shows what stands in its way. A new workflow has its triggers switched
// off. One that replaces another keeps the other's setting.
func (s *Site) importWorkflow(r *request) error {
	text, err := importedText(r)
	if err != nil {
		return err
	}
	page := importPage{layout: r.layout(importTitle), Text: text}
	content, _, err := document.ReadWorkflow(strings.NewReader(text))
	if err != nil {
		page.Problem = err.Error()
		return r.render(http.StatusUnprocessableEntity, "import.html", page)
	}

	id := r.caller.Namespace() + registry.ChooseID(content)
	options := registry.PutOptions{Replace: r.field("replace") != ""}
	if old, err := s.Registry.Get(id); err == nil {
		options.Active = old.Latest.Active
	}
	err = s.Registry.Put(r.Context(), id, content, options)
	if err == nil {
		return r.redirect(workflowLink(id))
	}

	status, problem := s.explain(r, err)
	page.Problem = problem
	if invalid, ok := errors.AsType[*registry.InvalidError](err); ok {
		page.Problem = "it was not imported; the findings say why"
		page.validation = s.describeValidation(content, invalid.Problems, nil)
	}
	return r.render(status, "import.html", page)
}

// importedText returns the content of the uploaded file. If there is none, it returns the pasted text.
func importedText(r *request) (string, error) {
	file, _, err := r.FormFile("file")
	if err != nil {
		return r.field("text"), nil
	}
	defer file.Close()
	content, err := io.ReadAll(file)
	return string(content), err
}
