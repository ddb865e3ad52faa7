package web

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const credentialsPath = "/ui/credentials"

// credentialsPage has no place for the content of a credential's fields, so that never comes back to a browser.
type credentialsPage struct {
	layout
	Stored    []storedCredential
	TypeNames []string
	// Type and Name are those of the credential that is being added. Type is nil until one is chosen.
	Type    *credential.Type
	Name    string
	Problem string
}

type storedCredential struct {
	Name, Type string
	Updated    time.Time
}

func (s *Site) showCredentials(r *request) error { return s.renderCredentials(r, http.StatusOK, "") }

func (s *Site) renderCredentials(r *request, status int, problem string) error {
	stored, err := s.Vault.List(r.Context())
	if err != nil {
		return err
	}
	page := credentialsPage{
		layout:    r.layout("Credentials"),
		TypeNames: credential.TypeNames(),
		Name:      r.FormValue("name"),
		Problem:   problem,
	}
	for _, c := range stored {
		page.Stored = append(page.Stored, storedCredential{Name: c.Name, Type: c.Type, Updated: c.Updated})
	}
	if chosen, err := credential.FindType(r.FormValue("type")); err == nil {
		page.Type = &chosen
	}
	return r.render(status, "credentials.html", page)
}

func (s *Site) putCredential(r *request) error {
	c, err := readCredential(r)
	if err != nil {
		return s.renderCredentials(r, http.StatusUnprocessableEntity, s.Redactor.Text(err.Error()))
	}
	if err := s.Vault.Set(r.Context(), c); err != nil {
		return err
	}
	return r.redirect(credentialsPath)
}

// readCredential reads and checks the form. A field that is left empty counts as not given.
func readCredential(r *request) (credential.Credential, error) {
	c := credential.Credential{Name: strings.TrimSpace(r.field("name")), Type: r.field("type")}
	credentialType, err := credential.FindType(c.Type)
	if err != nil {
		return c, err
	}
	if err := credential.CheckName(c.Name); err != nil {
		return c, err
	}
	given := &value.Object{}
	for _, field := range credentialType.Fields {
		if text := r.field("field." + field.Name); text != "" {
			given.Set(field.Name, text)
		}
	}
	c.Fields, err = credentialType.Check(given)
	return c, err
}

func (s *Site) deleteCredential(r *request) error {
	name := r.field("name")
	if err := credential.CheckName(name); err != nil {
		return unprocessable(err.Error())
	}
	found, err := s.Vault.Delete(r.Context(), name)
	if err != nil {
		return err
	}
	if !found {
		return fmt.Errorf("credential %q: %w", name, store.ErrNotFound)
	}
	return r.redirect(credentialsPath)
}
