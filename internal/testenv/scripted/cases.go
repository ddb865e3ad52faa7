package scripted

import (
	"bytes"
	"io"
	"net/http"
	"strings"
)

// Cases is a model whose script depends on what it has been told. A request goes to the first
// case whose text is in it, so those for later turns come first.
type Cases []Case

// Case is the model for requests whose path ends in some text, or whose body holds it as it is.
type Case struct {
	When  string
	Model *Model
}

func (cs Cases) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // the model refuses a part
	r.Body = io.NopCloser(bytes.NewReader(body))
	for _, c := range cs {
		if strings.HasSuffix(r.URL.Path, c.When) || bytes.Contains(body, []byte(c.When)) {
			c.Model.ServeHTTP(w, r)
			return
		}
	}
	fail(w, http.StatusBadRequest, "the script has no case for this request")
}
