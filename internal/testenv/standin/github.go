package standin

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// GitHub models issues, pull requests, comments and reviews in GitHub's REST API. An
// object holds the fields that it was sent. Every repository exists and starts empty,
// but for those named "busy", which have 230 issues.
type GitHub struct {
	service
	// lists holds each collection by its path. An object's id is its place, from 1.
	lists map[string][]object
}

// NewGitHub returns a server where nothing has happened yet.
func NewGitHub() *GitHub { return &GitHub{lists: map[string][]object{}} }

func (g *GitHub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	g.serve(w, r, func(body object) {
		status, answer := http.StatusUnauthorized, any(object{"message": "Bad credentials"})
		if _, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); token == Secret {
			status, answer = g.call(w, r, maps.Clone(body))
		}
		if text, isText := answer.(string); isText {
			w.WriteHeader(status)
			fmt.Fprint(w, text)
		} else {
			reply(w, status, answer)
		}
	})
}

func (g *GitHub) call(w http.ResponseWriter, r *http.Request, body object) (status int, answer any) {
	notFound := object{"message": "Not Found"}
	segments := strings.Split(strings.TrimPrefix(r.URL.Path, "/api/v3"), "/")[1:]
	if len(segments) < 3 || segments[0] != "repos" {
		return http.StatusNotFound, notFound
	}
	repository := segments[1] + "/" + segments[2]
	if issues := repository + "/issues"; segments[2] == "busy" && g.lists[issues] == nil {
		for range 230 {
			g.add(issues, object{"state": "open"})
		}
	}

	// Walk down to the object that the path names, or to a collection or action of it.
	path, rest, found := repository, segments[3:], object{"full_name": repository}
	if len(rest) == 3 && rest[1] == "comments" {
		rest = rest[1:]
	}
	for ; len(rest) >= 2; rest = rest[2:] {
		id, _ := strconv.Atoi(rest[1])
		list := g.lists[path+"/"+rest[0]]
		if rest[0] == "issues" && id > len(list) { // a pull request is an issue too
			list = g.lists[path+"/pulls"]
		}
		if id < 1 || id > len(list) {
			return http.StatusNotFound, notFound
		}
		path, found = path+"/"+rest[0]+"/"+rest[1], list[id-1]
	}
	last := strings.Join(rest, "")
	switch accept := r.Header.Get("Accept"); r.Method + " " + last {
	case "GET ":
		if format := accept[strings.LastIndexByte(accept, '.')+1:]; format == "diff" || format == "patch" {
			return http.StatusOK, format + " --git a/f b/f\n+é\n"
		}
		return http.StatusOK, found
	case "PATCH ", "PUT ":
		maps.Copy(found, body)
		return http.StatusOK, found
	case "PUT lock":
		found["locked"] = true
		return http.StatusNoContent, ""
	case "PUT merge":
		if found["state"] != "open" {
			return http.StatusMethodNotAllowed, object{"message": "Pull Request is not mergeable"}
		}
		maps.Copy(found, object{"state": "closed", "merged": true, "merged_with": body})
		return http.StatusOK, object{"merged": true, "sha": strings.Repeat("0", 40)}
	case "GET issues", "GET pulls", "GET reviews":
		return http.StatusOK, page(w, r, g.lists[path+"/"+last])
	case "POST issues", "POST pulls":
		body["state"] = "open"
		return http.StatusCreated, g.add(path+"/"+last, body)
	case "POST comments":
		body["on"] = found["number"]
		return http.StatusCreated, g.add(repository+"/comments", body)
	case "POST reviews":
		event, _ := body["event"].(string)
		if text, _ := body["body"].(string); event != "" && event != "APPROVE" && (text == "" || event != "COMMENT" && event != "REQUEST_CHANGES") {
			return http.StatusUnprocessableEntity, object{"message": "Unprocessable Entity", "errors": []string{"the event is unknown, or needs a body"}}
		}
		return http.StatusOK, g.add(path+"/reviews", body)
	}
	return http.StatusNotFound, notFound
}

func (g *GitHub) add(path string, o object) object {
	g.lists[path] = append(g.lists[path], o)
	o["id"], o["number"] = len(g.lists[path]), len(g.lists[path])
	return o
}

// page returns the part of a list that the query asks for, and links to the next.
func page(w http.ResponseWriter, r *http.Request, list []object) []object {
	query := r.URL.Query()
	state := cmp.Or(query.Get("state"), "open")
	list = slices.DeleteFunc(append([]object{}, list...), func(o object) bool { return state != "all" && o["state"] != nil && o["state"] != state })
	number, _ := strconv.Atoi(cmp.Or(query.Get("page"), "1"))
	size, _ := strconv.Atoi(cmp.Or(query.Get("per_page"), "30"))
	size = min(size, 100)
	if query.Set("page", strconv.Itoa(number+1)); number*size < len(list) {
		w.Header().Set("Link", fmt.Sprintf(`<http://%s%s?page=1>; rel="first", <http://%[1]s%[2]s?%s>; rel="next"`, r.Host, r.URL.Path, query.Encode()))
	}
	return list[min(len(list), (number-1)*size):min(len(list), number*size)]
}
