package httprequest_test

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/nodes/httprequest"
	"github.com/nightherd-dev/nightherd/internal/testenv/nodetest"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func runnerFor(t *testing.T, handler http.HandlerFunc) nodetest.Runner {
	return nodetest.Runner{Type: httprequest.Node(nodetest.Serve(t, handler))}
}

// echo answers with the request's target, media type and body, as text.
func echo(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	w.Header().Set("Content-Type", "text/plain")
	fmt.Fprintf(w, "%s|%s|%s", r.RequestURI, r.Header.Get("Content-Type"), body)
}

func TestWhatIsSent(t *testing.T) {
	const (
		pairs    = `{"parameters": [{"name": "a.b", "value": "1 2"}, {"name": "c", "value": "3"}]}`
		sendBody = `"sendBody": true, "bodyParameters": ` + pairs
	)
	runner := runnerFor(t, echo)
	for _, tt := range []struct{ parameters, want string }{
		{`"sendQuery": true, "queryParameters": ` + pairs, "/?x=0&a.b=1%202&c=3||"},
		{`"sendQuery": true, "specifyQuery": "json", "jsonQuery": {"l": [7]}`, "/?x=0&l%5B0%5D=7||"},
		{`"sendBody": true, "contentType": "raw", "body": "a b"`, "/?x=0|text/plain|a b"},
		{sendBody, `/?x=0|application/json|{"a":{"b":"1 2"},"c":"3"}`},
		{sendBody + `, "contentType": "form-urlencoded"`, "/?x=0|application/x-www-form-urlencoded|a.b=1%202&c=3"},
	} {
		result := runner.Run(t, `"method": "POST", "url": "http://api.test/?x=0", `+tt.parameters)
		if result.Error != "" || result.Items[0].JSON.Get("data") != tt.want {
			t.Errorf("%s: got %s %s, want %s", tt.parameters, result.JSON(), result.Error, tt.want)
		}
	}
}

func TestADownloadedFileCanBeSentInAForm(t *testing.T) {
	runner := runnerFor(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			w.Header().Set("Content-Type", "application/pdf")
			w.Header().Set("Content-Disposition", `attachment; filename="../report.pdf"`)
			fmt.Fprint(w, "the content")
			return
		}
		file, header, err := r.FormFile("upload")
		if err != nil || r.ContentLength < 0 {
			t.Errorf("got %v, with the length %d", err, r.ContentLength)
			return
		}
		content, _ := io.ReadAll(file)
		fmt.Fprintf(w, "%s|%s|%s", header.Filename, content, r.FormValue("note"))
	})
	result := runner.Run(t, `"url": "http://api.test/"`, `
		"method": "POST", "url": "http://api.test/", "sendBody": true, "contentType": "multipart-form-data",
		"bodyParameters": {"parameters": [
			{"name": "upload", "parameterType": "formBinaryData", "inputDataFieldName": "data"},
			{"name": "note", "value": "after it"}]}`)
	if got, want := result.JSON(), `[{"data":"report.pdf|the content|after it"}]`; got != want {
		t.Errorf("got %s %s, want %s", got, result.Error, want)
	}
}

// twoPages has one element on each of the pages 0 and 1. Later pages are empty, and have the given status.
func twoPages(statusAfter int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		page, _ := strconv.Atoi(r.URL.Query().Get("page"))
		if page >= 2 {
			w.WriteHeader(statusAfter)
			fmt.Fprint(w, "[]")
			return
		}
		fmt.Fprint(w, value.JSON([]any{value.NewObject("page", value.Int(page))}))
	}
}

func TestWherePagingEnds(t *testing.T) {
	const (
		firstPage    = `[{"page":0}]`
		bothPages    = `[{"page":0},{"page":1}]`
		byStatus     = `"paginationCompleteWhen": "receiveSpecificStatusCodes", "statusCodesWhenComplete": "410, 404"`
		byExpression = `"paginationCompleteWhen": "other", "completeExpression": `
	)
	for name, tt := range map[string]struct {
		options     string
		statusAfter int
		wantItems   string
		wantError   string
	}{
		"at an empty list":      {`"paginationCompleteWhen": "responseIsEmpty"`, 200, bothPages, ""},
		"at an empty 404":       {`"paginationCompleteWhen": "responseIsEmpty"`, 404, bothPages, ""},
		"at an empty 429":       {`"paginationCompleteWhen": "responseIsEmpty"`, 429, "[]", "page 3: GET api.test: the server answered 429"},
		"at a limit that fails": {byStatus + `, "limitPagesFetched": true, "maxRequests": 3`, 500, "[]", "page 3: "},
		"at a status":           {byStatus, 404, bothPages, ""},
		"at the limit":          {`"limitPagesFetched": true, "maxRequests": 1`, 200, firstPage, ""},
		"by an expression":      {byExpression + `"={{ $pageCount == 1 }}"`, 200, firstPage, ""},
		"at another status":     {byStatus, 500, "[]", "page 3: GET api.test: the server answered 500"},
		"at a failed last page": {byExpression + `"={{ $pageCount == 3 }}"`, 500, "[]", "page 3: "},
		"when nothing changes":  {byStatus, 200, "[]", "5 pages in a row were the same"},
	} {
		result := runnerFor(t, twoPages(tt.statusAfter)).Run(t, `"url": "http://api.test/", "options": {"pagination": {"pagination": {
			"parameters": {"parameters": [{"name": "page", "value": "={{ $pageCount }}"}]}, `+tt.options+`}}}`)
		if result.JSON() != tt.wantItems || !strings.Contains(result.Error, tt.wantError) {
			t.Errorf("%s: got %s %q, want %s %q", name, result.JSON(), result.Error, tt.wantItems, tt.wantError)
		}
	}
}

func TestTextIsDecodedOrRefusedButNeverGuessed(t *testing.T) {
	for body, want := range map[string]string{
		"\xff\xfec\x00a\x00f\x00\xe9\x00":                    "café",
		"<META charset='windows-1252'>caf\xe9":               "café",
		"<?xml version=\"1.0\" encoding=\"latin1\"?>caf\xe9": "café",
		"<meta charset=latin1>café":                          "café",
		"caf\xe9":                                            `responseFormat "file"`,
	} {
		result := runnerFor(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/html")
			fmt.Fprint(w, body)
		}).Run(t, `"url": "http://api.test/"`)
		if got := result.JSON() + result.Error; !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", body, got, want)
		}
	}
}
