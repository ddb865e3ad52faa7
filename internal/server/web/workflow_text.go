package web

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/server/registry"
	"github.com/nightherd-dev/nightherd/internal/workflow"
	"github.com/nightherd-dev/nightherd/internal/workflow/document"
)

// textPage shows the text of a workflow, and lets it be edited.
type textPage struct {
	layout
	rejection
	Workflow workflowSummary
	Text     string
	// Revision is that of the version which the text began as.
	Revision string
	CanEdit  bool
}

// rejection says why a text was not stored. If the workflow itself is at fault, validation says where.
type rejection struct {
	Problem string
	validation
}

func (s *Site) showWorkflowText(r *request) error {
	entry, err := s.findWorkflow(r)
	if err != nil {
		return err
	}
	page := r.textPage(entry)
	page.Text, err = s.Registry.Text(entry)
	if err != nil {
		return err
	}
	page.Findings = s.describeValidation(entry.Latest.Document, s.Registry.Problems(r.Context(), entry), nil).Findings
	return r.render(http.StatusOK, "workflow-text.html", page)
}

func (r *request) textPage(entry registry.Entry) textPage {
	return textPage{
		layout:   r.layout(entry.Name()),
		Workflow: summarize(entry, r.caller),
		Revision: entry.Latest.Revision(),
		CanEdit:  r.permissions().Write && entry.Latest.File == "",
	}
}

// saveWorkflowText stores the text if it is a workflow that can be served. Otherwise it shows the text again, with what is wrong.
func (s *Site) saveWorkflowText(r *request) error {
	entry, err := s.findWorkflow(r)
	if err != nil {
		return err
	}
	page := r.textPage(entry)
	page.Text = r.field("text")
	content, err := readWorkflow(page.Text)
	if err == nil && s.Registry.HoldsSecret(entry) && strings.Contains(page.Text, secret.Mask) {
		err = unprocessable("the workflow has a stored secret where it says " + secret.Mask + "; type that in again, or use a credential")
	}
	if err == nil {
		options := registry.PutOptions{Active: entry.Latest.Active, Replace: true, Revision: r.field("revision"), Source: page.Text}
		err = s.Registry.Put(r.Context(), entry.Latest.ID, content, options)
	}
	if err == nil {
		return r.redirect(workflowLink(entry.Latest.ID))
	}

	var status int
	status, page.rejection = s.explainRejection(r, content, err)
	if errors.Is(err, registry.ErrChanged) {
		page.Problem += "; compare the two in another tab, or save again to replace their version with yours"
	} else {
		page.Revision = r.field("revision")
	}
	return r.render(status, "workflow-text.html", page)
}

// readWorkflow reads a workflow's text. Its errors say what to do.
func readWorkflow(text string) (any, error) {
	if strings.TrimSpace(text) == "" {
		return nil, unprocessable("there is no text; give a workflow as YAML, or as the JSON that n8n downloads")
	}
	content, _, err := document.ReadWorkflow(strings.NewReader(text))
	if err != nil {
		return nil, unprocessable(err.Error() + "\nMend that in the text below. If it was copied, see that all of it is there.")
	}
	return content, nil
}

// explainRejection takes the error of reading or storing a workflow. The content is nil if it could not be read.
func (s *Site) explainRejection(r *request, content any, err error) (status int, why rejection) {
	status, why.Problem = s.explain(r, err)
	if invalid, ok := errors.AsType[*registry.InvalidError](err); ok {
		why.Problem = "nothing was stored. Mend what the findings mark as broken in the text below, and send it again."
		if slices.ContainsFunc(invalid.Problems, func(p workflow.Problem) bool { return p.Field == "type" }) {
			why.Problem += " Replace or remove a node whose type is unknown. The command “nightherd nodes” lists the types."
		}
		why.validation = s.describeValidation(content, invalid.Problems, nil)
	}
	return status, why
}
