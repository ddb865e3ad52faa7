package web

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/server/registry"
	"github.com/nightherd-dev/nightherd/internal/workflow/document"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
)

const importTitle = "Import a workflow"

type importPage struct {
	layout
	rejection
	// Text and ID fill in the form.
	Text, ID string
	// Existing is the workflow that has the id already, and that the page offers to replace. It may be nil.
	Existing *workflowName
}

func (s *Site) showImportForm(r *request) error {
	text, _ := shipped.Text(r.FormValue("shipped")) // Unless a shipped workflow is asked for, the form is empty.
	return r.render(http.StatusOK, "import.html", importPage{layout: r.layout(importTitle), Text: text})
}

// importWorkflow adds a workflow, or shows what stands in its way. A new workflow has its triggers switched
// off. One that replaces another keeps the other's setting.
func (s *Site) importWorkflow(r *request) error {
	page := importPage{layout: r.layout(importTitle), ID: strings.TrimSpace(r.field("id"))}
	var content any
	var err error
	page.Text, err = importedText(r)
	if err == nil {
		content, err = readWorkflow(page.Text)
	}
	id := r.caller.Namespace() + cmp.Or(page.ID, registry.ChooseID(content))
	if err == nil {
		err = s.putImported(r, id, content, page.Text)
	}
	if err == nil {
		return r.redirect(workflowLink(id))
	}

	var status int
	status, page.rejection = s.explainRejection(r, content, err)
	switch {
	case errors.Is(err, store.ErrExists):
		page.Existing = new(s.nameOfWorkflow(id))
		const message = "the workflow “%s” has the id %s already. Replace it, or give this one another id."
		page.Problem = fmt.Sprintf(message, page.Existing.Name, id)
	case errors.Is(err, registry.ErrInFolder):
		page.Problem = fmt.Sprintf("a file in the server's folder has the id %s already. Edit that file, or give this one another id.", id)
	}
	return r.render(status, "import.html", page)
}

// putImported replaces only the very workflow that the page has named on its button.
func (s *Site) putImported(r *request, id string, content any, text string) error {
	options := registry.PutOptions{Replace: r.field("replace") == id, Source: text}
	if old, err := s.Registry.Get(id); err == nil {
		options.Active = old.Latest.Active
	}
	return s.Registry.Put(r.Context(), id, content, options)
}

// importedText returns the content of the uploaded file. If there is none, it returns the pasted text.
func importedText(r *request) (string, error) {
	file, header, err := r.FormFile("file")
	if err != nil {
		return r.field("text"), nil
	}
	defer file.Close()
	text, err := document.ReadText(file)
	if err != nil {
		return "", unprocessable(header.Filename + ": " + err.Error())
	}
	return text, nil
}
