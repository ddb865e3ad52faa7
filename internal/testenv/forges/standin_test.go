package forges

import (
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func send(t *testing.T, method, address, token string) (status int, header http.Header, list []any) {
	t.Helper()
	request, err := http.NewRequest(method, address, strings.NewReader(`{"body": "Hello"}`))
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	_ = json.NewDecoder(response.Body).Decode(&list) // Only some answers are lists.
	return response.StatusCode, response.Header, list
}

func TestAStandInChecksTokensTurnsPagesAndFailsOnce(t *testing.T) {
	for _, s := range []*Server{StartGitHub(t.TempDir()), StartGitLab(t.TempDir())} {
		t.Cleanup(s.Close)
		r := s.NewRepository(t)
		r.OpenIssue(Stranger, "Title", "")
		comments := s.URL + "/api/v3/repos/" + r.Path + "/issues/1/comments"
		if s.Name == "gitlab" {
			comments = s.URL + "/api/v4/projects/" + url.PathEscape(r.Path) + "/issues/1/notes"
		}
		r.FailNext(http.MethodPost, "/issues/1/", LostAnswer)
		for _, try := range []struct {
			token string
			want  int
		}{{s.Token, 502}, {"wrong", 401}, {s.ReadOnlyToken, 403}, {s.Token, 201}, {s.Token, 201}} {
			if status, _, _ := send(t, http.MethodPost, comments, try.token); status != try.want {
				t.Errorf("%s answers %d to %q, want %d", s.Name, status, try.token, try.want)
			}
		}

		_, header, first := send(t, http.MethodGet, comments, s.ReadOnlyToken)
		next, _, _ := strings.Cut(strings.TrimPrefix(header.Get("Link"), "<"), ">")
		_, header, second := send(t, http.MethodGet, next, s.ReadOnlyToken)
		if len(first) != 2 || len(second) != 1 || header.Get("Link") != "" {
			t.Errorf("%s gives the pages %v and %v, and then the link %q", s.Name, first, second, header.Get("Link"))
		}
	}
}

func TestADescriptionRefusesWhatItDoesNotHave(t *testing.T) {
	file := filepath.Join(t.TempDir(), "openapi.json")
	const text = `{
		"paths": {"/notes/{id}": {"get": {"responses": {"200": {"content": {"application/json": {"schema": {"$ref": "#/note"}}}}}}}},
		"note": {"type": "object", "properties": {"id": {"type": "integer"}, "position": {"type": "object"}}}
	}`
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	description, err := ReadDescription(file)
	if err != nil {
		t.Fatal(err)
	}
	for response, isValid := range map[string]bool{`{"id": 1, "position": {"any": 1}}`: true, `{"id": "1"}`: false, `{"iid": 1}`: false} {
		err := description.Check(Exchange{Method: "GET", Path: "/notes/1", Request: "null", Status: 200, Response: response})
		if (err == nil) != isValid {
			t.Errorf("%s: got %v", response, err)
		}
	}
}
