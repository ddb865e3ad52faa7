package web

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/security/vault"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const credentialsPath = "/ui/credentials"

// credentialsPage has no place for the content of a credential's fields, so that never comes back to a browser.
// After an error the browser keeps what was typed by itself; see static/forms.js.
type credentialsPage struct {
	layout
	Stored    []storedCredential
	TypeNames []string
	// Type and Name are those of the credential that is being added or changed. Type is nil until one is chosen.
	Type *credential.Type
	Name string
	// Changing means that the form is for a stored credential, whose fields stay unless they are filled in.
	Changing bool
	Problem  string
	// Taken means that the problem is a name that another credential has, which the form offers to overwrite.
	Taken bool
}

type storedCredential struct {
	Name, Type string
	Updated    time.Time
}

func (s *Site) showCredentials(r *request) error {
	return s.renderCredentials(r, http.StatusOK, credentialsPage{})
}

// renderCredentials is given the page with only its problem set.
func (s *Site) renderCredentials(r *request, status int, page credentialsPage) error {
	stored, err := s.Vault.List(r.Context())
	if err != nil {
		return err
	}
	page.layout = r.layout("Credentials")
	page.TypeNames = credential.TypeNames()
	page.Name = strings.TrimSpace(r.FormValue("name"))
	page.Changing = r.FormValue("change") != ""
	for _, c := range stored {
		page.Stored = append(page.Stored, storedCredential{Name: c.Name, Type: c.Type, Updated: c.Updated})
	}
	if chosen, err := credential.FindType(r.FormValue("type")); err == nil {
		page.Type = &chosen
	}
	return r.render(status, "credentials.html", page)
}

func (s *Site) putCredential(r *request) error {
	isChange := r.field("change") != ""
	c, err := s.readCredential(r, isChange)
	if err != nil {
		return s.renderCredentials(r, http.StatusUnprocessableEntity, credentialsPage{Problem: s.Redactor.Text(err.Error())})
	}
	stored, err := s.Vault.List(r.Context())
	if err != nil {
		return err
	}
	i := slices.IndexFunc(stored, func(other vault.Sealed) bool { return other.Name == c.Name })
	if i >= 0 && !isChange && r.field("overwrite") != c.Name {
		const message = "a credential of the type %s has the name %s already. Overwrite it, or give another name."
		problem := fmt.Sprintf(message, stored[i].Type, c.Name)
		return s.renderCredentials(r, http.StatusConflict, credentialsPage{Problem: problem, Taken: true})
	}
	if err := s.Vault.Set(r.Context(), c); err != nil {
		return err
	}
	return s.finishCredentialChange(r)
}

// finishCredentialChange has the workflows checked again, so that none says any longer that a credential is missing.
func (s *Site) finishCredentialChange(r *request) error {
	_ = s.Registry.Refresh(r.Context()) // The registry tries again by itself, and logs a failure then.
	return r.redirect(credentialsPath)
}

// readCredential reads and checks the form. A field that is left empty counts as not given.
func (s *Site) readCredential(r *request, isChange bool) (credential.Credential, error) {
	c := credential.Credential{Name: strings.TrimSpace(r.field("name")), Type: r.field("type")}
	credentialType, err := credential.FindType(c.Type)
	if err != nil {
		return c, err
	}
	if err := credential.CheckName(c.Name); err != nil {
		return c, err
	}
	given := &value.Object{}
	if isChange {
		given, err = s.storedFields(r, c)
		if err != nil {
			return c, err
		}
	}
	for _, field := range credentialType.Fields {
		if r.field("clear."+field.Name) != "" {
			given.Delete(field.Name)
		}
		if text := r.field("field." + field.Name); text != "" {
			given.Set(field.Name, text)
		}
	}
	c.Fields, err = credentialType.Check(given)
	return c, err
}

// storedFields returns a copy of the fields that a credential has now.
func (s *Site) storedFields(r *request, c credential.Credential) (*value.Object, error) {
	stored, err := s.Vault.Read(r.Context())
	if err != nil {
		return nil, err
	}
	fields, err := stored.Find(c.Type, c.Name)
	return fields.Clone(), err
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
	return s.finishCredentialChange(r)
}
