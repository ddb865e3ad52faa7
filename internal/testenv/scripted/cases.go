package scripted

import (
	"bytes"
	"io"
	"net/http"
	"strings"
)

// Cases is a model whose script depends on the request. A request goes to the first case that matches
// it. Since a request repeats the whole conversation, the cases for later turns must come first.
type Cases []Case

// Case is the model for requests whose path ends in When, or whose raw body contains it.
type Case struct {
	When  string
	Model *Model
}

func (cs Cases) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // The model refuses a body that was cut short.
	r.Body = io.NopCloser(bytes.NewReader(body))
	for _, c := range cs {
		if strings.HasSuffix(r.URL.Path, c.When) || bytes.Contains(body, []byte(c.When)) {
			c.Model.ServeHTTP(w, r)
			return
		}
	}
	writeError(w, http.StatusBadRequest, "the script has no case for this request")
}
