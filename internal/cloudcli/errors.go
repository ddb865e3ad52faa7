package cloudcli

import (
	"cmp"
	"errors"
	"fmt"
	"html"
	"mime"
	"net/http"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// ServerError is a failure that the server reported.
type ServerError struct {
	// Status is the HTTP status, which can be 200. It is 0 for an error on the chat socket.
	Status int
	// Code is the server's name for the error, such as SESSION_NOT_FOUND. It is often empty.
	Code    string
	Message string
}

func (e *ServerError) Error() string {
	var notes []string
	if e.Code != "" {
		notes = append(notes, e.Code)
	}
	if e.Status >= http.StatusMultipleChoices {
		notes = append(notes, fmt.Sprint("HTTP ", e.Status))
	}
	if notes == nil {
		return e.Message
	}
	return e.Message + " (" + strings.Join(notes, ", ") + ")"
}

func isUnauthorized(err error) bool {
	refused, ok := errors.AsType[*ServerError](err)
	return ok && refused.Status == http.StatusUnauthorized
}

// SetupError is a failure that lasts until someone changes the server or the
// credential, so retrying does not help.
type SetupError struct{ error }

func (e *SetupError) Unwrap() error { return e.error }

func setupError(format string, args ...any) error { return &SetupError{fmt.Errorf(format, args...)} }

// UnknownOutcomeError means that the server may have done the work, or may still be
// doing it. Trying again could do it twice.
type UnknownOutcomeError struct{ error }

func (e *UnknownOutcomeError) Unwrap() error { return e.error }

func unknownOutcome(format string, args ...any) error {
	return &UnknownOutcomeError{fmt.Errorf(format, args...)}
}

// serverErrorIn returns the error that a reply reports, or nil. The server sends some errors with
// the status 200. It has three formats for them: "error" is text, "error" is an object that holds
// the details, or "success" is false.
func serverErrorIn(status int, reply any) *ServerError {
	errorField := At(reply, "error")
	if status < http.StatusMultipleChoices && errorField == nil && At(reply, "success") != false {
		return nil
	}
	if nested, ok := errorField.(*value.Object); ok {
		message := joinErrorParts(nested.Get("message"), nested.Get("details"))
		return &ServerError{Status: status, Code: Text(nested, "code"), Message: message}
	}
	message := joinErrorParts(errorField, At(reply, "message"), At(reply, "details"))
	return &ServerError{Status: status, Code: Text(reply, "code"), Message: message}
}

// joinErrorParts makes one message from the fields of an error, leaving out empty and repeated ones.
func joinErrorParts(parts ...any) string {
	var texts []string
	for _, part := range parts {
		text, isText := part.(string)
		if !isText && part != nil {
			text = value.JSON(redactFields(part))
		}
		text = strings.TrimSpace(text)
		if text != "" && !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	return cmp.Or(strings.Join(texts, ": "), "the server gave no reason")
}

// mediaType returns the type of a response's body, or "" if the header is missing or malformed.
func mediaType(res *http.Response) string {
	name, _, _ := mime.ParseMediaType(res.Header.Get("Content-Type"))
	return name
}

func isRedirect(res *http.Response) bool { return res.StatusCode/100 == 3 }

// describeUnexpected explains a response that the route never sends, such as a proxy's login page.
func describeUnexpected(res *http.Response, body string) error {
	if target, err := res.Location(); err == nil && isRedirect(res) {
		// These parts of the address may hold secrets.
		target.User, target.RawQuery, target.Fragment = nil, "", ""
		const format = "it redirects to %s, where credentials are not sent; if the server has moved, correct the credential's baseUrl"
		return setupError(format, target)
	}
	if kind := mediaType(res); kind != "text/html" {
		return fmt.Errorf("the reply is %s with HTTP %d, which is not what CloudCLI sends", cmp.Or(kind, "of no type"), res.StatusCode)
	}
	page := describePage(body)
	if res.StatusCode == http.StatusOK {
		return fmt.Errorf("the reply is %s: either the server has no such route, or a proxy answered in its place", page)
	}
	return fmt.Errorf("the reply is %s with HTTP %d, probably from a proxy in front of the server", page, res.StatusCode)
}

// describePage names an HTML page by its title, if it has a short one.
func describePage(body string) string {
	_, rest, _ := strings.Cut(body, "<title>")
	title, _, closed := strings.Cut(rest, "</title>")
	if !closed || len(title) >= 200 {
		return "an HTML page"
	}
	return fmt.Sprintf("an HTML page titled %q", strings.TrimSpace(html.UnescapeString(title)))
}
