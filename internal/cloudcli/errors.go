package cloudcli

import (
	"cmp"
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
	Status  int    // 0 on the chat socket. It may well be 200.
	Code    string // such as SESSION_NOT_FOUND; often empty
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

// SetupError is a failure that lasts until someone changes the server or the
// credential.
type SetupError struct{ error }

func (e *SetupError) Unwrap() error { return e.error }

// UnknownError means that the server may have done the work, or may still be
// doing it. Trying again could do it twice.
type UnknownError struct{ error }

func (e *UnknownError) Unwrap() error { return e.error }

func unknown(format string, args ...any) error { return &UnknownError{fmt.Errorf(format, args...)} }

// failure returns the error that a reply stands for, or nil. The server has three
// shapes of error, and sends some of them with the status 200.
func failure(status int, reply any) *ServerError {
	problem := At(reply, "error")
	if status < http.StatusMultipleChoices && problem == nil && At(reply, "success") != false {
		return nil
	}
	details := reply
	if _, nested := problem.(*value.Object); nested {
		details, problem = problem, nil
	}
	var parts []string
	for _, part := range []any{problem, At(details, "message"), At(details, "details")} {
		text, isText := part.(string)
		if !isText && part != nil {
			text = value.JSON(redactFields(part))
		}
		if text = strings.TrimSpace(text); text != "" && !slices.Contains(parts, text) {
			parts = append(parts, text)
		}
	}
	return &ServerError{Status: status, Code: Text(details, "code"), Message: cmp.Or(strings.Join(parts, ": "), "the server gave no reason")}
}

func mediaType(res *http.Response) string {
	name, _, _ := mime.ParseMediaType(res.Header.Get("Content-Type")) // a bad one is none
	return name
}

// foreign describes a response that is not in the form that the route has.
func foreign(res *http.Response, body string) error {
	if target, err := res.Location(); err == nil && res.StatusCode/100 == 3 {
		target.User, target.RawQuery, target.Fragment = nil, "", ""
		return &SetupError{fmt.Errorf("it redirects to %s, where credentials are not sent; if the server has moved, correct the credential's baseUrl", target)}
	}
	if mediaType(res) != "text/html" {
		return fmt.Errorf("the reply is %s with HTTP %d, which is not what CloudCLI sends", cmp.Or(mediaType(res), "of no type"), res.StatusCode)
	}
	page := "an HTML page"
	_, rest, _ := strings.Cut(body, "<title>")
	if title, _, closed := strings.Cut(rest, "</title>"); closed && len(title) < 200 {
		page += fmt.Sprintf(" titled %q", strings.TrimSpace(html.UnescapeString(title)))
	}
	if res.StatusCode == http.StatusOK {
		return fmt.Errorf("the reply is %s: either the server has no such route, or a proxy answered in its place", page)
	}
	return fmt.Errorf("the reply is %s with HTTP %d, probably from a proxy in front of the server", page, res.StatusCode)
}
