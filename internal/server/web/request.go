package web

import (
	"errors"
	"net/http"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/server/auth"
	"github.com/nightherd-dev/nightherd/internal/server/httperror"
)

// request is an HTTP request, with who has sent it and where its response goes.
type request struct {
	*http.Request
	response http.ResponseWriter
	// caller is empty on a route that needs no sign-in.
	caller auth.Caller
}

// readForm fails for a form that is cut short. Without it, the fields of such a form would just be empty.
func (r *request) readForm() error {
	// No server accepts a larger body, so an uploaded file is never written to the disk.
	const maxMemory = 256 << 20
	err := r.ParseForm()
	if err == nil {
		err = r.ParseMultipartForm(maxMemory)
	}
	if err != nil && !errors.Is(err, http.ErrNotMultipart) {
		return requestError{http.StatusBadRequest, "the form cannot be read: " + err.Error()}
	}
	return nil
}

// field returns a field of a posted form. A browser sends each line end as CRLF, which is undone here.
func (r *request) field(name string) string {
	return strings.ReplaceAll(r.PostFormValue(name), "\r\n", "\n")
}

// redirect sends the browser to another page. It returns nil, so that a handler can end with it.
func (r *request) redirect(path string) error {
	http.Redirect(r.response, r.Request, path, http.StatusSeeOther)
	return nil
}

// requestError is a mistake in a request, which the visitor can put right.
type requestError struct {
	status  int
	message string
}

func (e requestError) Error() string { return e.message }

// unprocessable returns the error for a form whose content is wrong.
func unprocessable(message string) error {
	return requestError{http.StatusUnprocessableEntity, message}
}

// explain turns an error into what the visitor is told. The cause of an error that is not the visitor's
// fault goes only to the log.
func (s *Site) explain(r *request, err error) (status int, message string) {
	if mistake, ok := errors.AsType[requestError](err); ok {
		return mistake.status, s.Redactor.Text(err.Error())
	}
	status, message = httperror.Explain(err)
	if status >= http.StatusInternalServerError && r.Context().Err() == nil {
		s.Log.Warn("a page could not be shown", "route", r.Pattern, "error", err)
	}
	return status, s.Redactor.Text(message)
}

type errorPage struct {
	layout
	Problem string
}

func (s *Site) showError(r *request, err error) {
	status, message := s.explain(r, err)
	page := errorPage{layout: r.layout(http.StatusText(status)), Problem: message}
	_ = r.render(status, "error.html", page) // If even this page fails, there is no other to say so on.
}

func showNotFound(*request) error { return requestError{http.StatusNotFound, "there is no such page"} }
