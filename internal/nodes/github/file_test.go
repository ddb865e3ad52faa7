package github

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/testenv/nodetest"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func TestFiles(t *testing.T) {
	const (
		contents = "/repos/acme/app/contents/"
		file     = inRepository + `"resource": "file", `
		commit   = file + `"filePath": "docs/a b#.md", "commitMessage": "M", `
		address  = contents + "docs/a%20b%23.md"
		onBranch = `"additionalParameters": {"branch": {"branch": "b"}}`
		upload   = commit + `"binaryData": true`
	)
	var calls []string
	dial := nodetest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		calls = append(calls, strings.TrimSpace(r.Method+" "+r.RequestURI+" "+string(body)))
		answer := `{"name":"a.md","sha":"S","encoding":"base64","content":"aG\nk=\n"}`
		switch {
		case strings.HasSuffix(r.Header.Get("Accept"), "raw"):
			answer = "large"
		case strings.HasSuffix(r.URL.Path, "/large"):
			answer = `{"name":"large","encoding":"none","content":""}`
		case strings.HasSuffix(r.URL.Path, "/docs"):
			answer = `[{"name":"a"},{"name":"b"}]`
		}
		_, _ = io.WriteString(w, answer)
	}))
	fields := value.NewObject("accessToken", "token", "server", "http://api.github.test")
	runner := nodetest.Runner{Type: Node(dial), Credentials: credential.Set{{Type: credential.GitHub, Fields: fields}}}
	for _, c := range []struct {
		nodes []string
		want  string
	}{
		{[]string{commit + `"fileContent": "done"`}, "PUT " + address + ` {"message":"M","content":"ZG9uZQ=="}`},
		{[]string{commit + `"fileContent": "aGk="`}, "PUT " + address + ` {"message":"M","content":"aGk="}`},
		{
			[]string{commit + `"operation": "edit", "fileContent": "hi!", ` + onBranch},
			"GET " + address + "?ref=b\nPUT " + address + ` {"message":"M","branch":"b","content":"aGkh","sha":"S"}`,
		},
		{[]string{commit + `"operation": "delete"`}, "DELETE " + address + ` {"message":"M","sha":"S"}`},
		{[]string{file + `"operation": "get", "filePath": "a.md"`, upload}, `"content":"aGk="}`},
		{[]string{file + `"operation": "get", "filePath": "large"`, upload}, `"content":"bGFyZ2U="}`},
		{[]string{file + `"operation": "list", "filePath": "/docs/"`}, contents + "docs\n" + `[{"name":"a"},{"name":"b"}]`},
		{[]string{file + `"operation": "get", "filePath": "docs"`}, "it names a folder"},
		{[]string{file + `"operation": "get", "filePath": "../../other/contents/a"`}, `it may not have ".."`},
		{[]string{commit + `"operation": "edit", "fileContent": "={{ $json.none }}"`}, "fileContent: it has no value"},
	} {
		calls = nil
		result := runner.Run(t, c.nodes...)
		if got := strings.Join(append(calls, result.JSON(), result.Error), "\n"); !strings.Contains(got, c.want) {
			t.Errorf("%s\n got %s\nwant %s", c.nodes, got, c.want)
		}
	}
}
