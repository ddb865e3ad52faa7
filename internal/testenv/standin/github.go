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

// busyIssues is how many issues a repository named "busy" starts with.
const busyIssues = 230

// GitHub models issues, pull requests, comments and reviews in GitHub's REST API. An object holds the
// fields that it was sent. Every repository exists and starts empty, except that one named "busy" has
// 230 issues.
type GitHub struct {
	service
	// collections holds each collection by its path. An object's id is its position, counted from 1.
	collections map[string][]object
}

// NewGitHub returns a server where nothing has happened yet.
func NewGitHub() *GitHub { return &GitHub{collections: map[string][]object{}} }

func (g *GitHub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	g.serve(w, r, func(body object) {
		_, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if token != Secret {
			writeJSON(w, http.StatusUnauthorized, object{"message": "Bad credentials"})
			return
		}
		g.handle(w, r, maps.Clone(body))
	})
}

// target is what the path of a request names.
type target struct {
	// repository is OWNER/NAME.
	repository string
	// object is the last object on the path, which may be the repository, and path is where it is.
	object object
	path   string
	// action is what follows the object: a collection, an action such as "merge", or nothing.
	action string
}

func (t target) collection() string { return t.path + "/" + t.action }

func (g *GitHub) handle(w http.ResponseWriter, r *http.Request, body object) {
	t, found := g.resolve(r.URL.Path)
	if !found {
		writeNotFound(w)
		return
	}
	switch strings.TrimSpace(r.Method + " " + t.action) {
	case "GET":
		writeObject(w, r, t.object)
	case "PATCH", "PUT":
		maps.Copy(t.object, body)
		writeJSON(w, http.StatusOK, t.object)
	case "PUT lock":
		t.object["locked"] = true
		w.WriteHeader(http.StatusNoContent)
	case "PUT merge":
		merge(w, t.object, body)
	case "GET issues", "GET pulls", "GET reviews":
		writePage(w, r, g.collections[t.collection()])
	case "POST issues", "POST pulls":
		body["state"] = "open"
		writeJSON(w, http.StatusCreated, g.add(t.collection(), body))
	case "GET comments":
		isElsewhere := func(comment object) bool { return comment["on"] != t.object["number"] }
		writePage(w, r, slices.DeleteFunc(slices.Clone(g.collections[t.repository+"/comments"]), isElsewhere))
	case "POST comments":
		body["on"] = t.object["number"]
		writeJSON(w, http.StatusCreated, g.add(t.repository+"/comments", body))
	case "POST reviews":
		g.addReview(w, t.collection(), body)
	default:
		writeNotFound(w)
	}
}

// resolve follows a path such as /repos/OWNER/NAME/pulls/1/merge from object to object.
func (g *GitHub) resolve(urlPath string) (t target, found bool) {
	segments := strings.Split(strings.TrimPrefix(urlPath, "/api/v3"), "/")[1:]
	if len(segments) < 3 || segments[0] != "repos" {
		return target{}, false
	}
	repository := segments[1] + "/" + segments[2]
	if segments[2] == "busy" {
		g.fillWithIssues(repository)
	}
	rest := segments[3:]
	if len(rest) == 3 && rest[1] == "comments" {
		rest = rest[1:] // The comment at issues/comments/ID belongs to the repository.
	}
	t = target{repository: repository, path: repository, object: object{"full_name": repository}}
	for len(rest) >= 2 {
		collection, id := rest[0], rest[1]
		t.object = g.find(t.path, collection, id)
		if t.object == nil {
			return target{}, false
		}
		t.path += "/" + collection + "/" + id
		rest = rest[2:]
	}
	if len(rest) == 1 {
		t.action = rest[0]
	}
	return t, true
}

// find returns the object with an id in one of a parent's collections, or nil.
func (g *GitHub) find(parent, collection, id string) object {
	position, _ := strconv.Atoi(id)
	objects := g.collections[parent+"/"+collection]
	if collection == "issues" && position > len(objects) {
		objects = g.collections[parent+"/pulls"] // A pull request is an issue too.
	}
	if position < 1 || position > len(objects) {
		return nil
	}
	return objects[position-1]
}

func (g *GitHub) fillWithIssues(repository string) {
	issues := repository + "/issues"
	for len(g.collections[issues]) < busyIssues {
		g.add(issues, object{"state": "open"})
	}
}

// add appends an object to a collection, and gives it its id and number.
func (g *GitHub) add(collection string, o object) object {
	g.collections[collection] = append(g.collections[collection], o)
	o["id"] = len(g.collections[collection])
	o["number"] = o["id"]
	return o
}

func (g *GitHub) addReview(w http.ResponseWriter, collection string, review object) {
	if !isValidReview(review) {
		problems := []string{"the event is unknown, or needs a body"}
		writeJSON(w, http.StatusUnprocessableEntity, object{"message": "Unprocessable Entity", "errors": problems})
		return
	}
	writeJSON(w, http.StatusOK, g.add(collection, review))
}

func isValidReview(review object) bool {
	switch textField(review, "event") {
	case "", "APPROVE":
		return true
	case "COMMENT", "REQUEST_CHANGES":
		return textField(review, "body") != ""
	}
	return false
}

func merge(w http.ResponseWriter, pull, body object) {
	if pull["state"] != "open" {
		writeJSON(w, http.StatusMethodNotAllowed, object{"message": "Pull Request is not mergeable"})
		return
	}
	maps.Copy(pull, object{"state": "closed", "merged": true, "merged_with": body})
	writeJSON(w, http.StatusOK, object{"merged": true, "sha": strings.Repeat("0", 40)})
}

func writeNotFound(w http.ResponseWriter) {
	writeJSON(w, http.StatusNotFound, object{"message": "Not Found"})
}

// writeObject answers with an object, or with made-up changes if the request asks for a diff or a patch.
func writeObject(w http.ResponseWriter, r *http.Request, o object) {
	accept := r.Header.Get("Accept")
	format := accept[strings.LastIndexByte(accept, '.')+1:]
	if format == "diff" || format == "patch" {
		fmt.Fprint(w, format+" --git a/f b/f\n+é\n")
		return
	}
	writeJSON(w, http.StatusOK, o)
}

// writePage answers with the part of a collection that the query asks for, and links to the next part.
func writePage(w http.ResponseWriter, r *http.Request, collection []object) {
	query := r.URL.Query()
	matching := withState(collection, cmp.Or(query.Get("state"), "open"))
	number, _ := strconv.Atoi(cmp.Or(query.Get("page"), "1"))
	size, _ := strconv.Atoi(cmp.Or(query.Get("per_page"), "30"))
	size = min(size, 100)
	start := min(len(matching), (number-1)*size)
	end := min(len(matching), number*size)
	if end < len(matching) {
		query.Set("page", strconv.Itoa(number+1))
		address := "http://" + r.Host + r.URL.Path
		w.Header().Set("Link", fmt.Sprintf(`<%s?page=1>; rel="first", <%s?%s>; rel="next"`, address, address, query.Encode()))
	}
	writeJSON(w, http.StatusOK, matching[start:end])
}

// withState returns the objects that have a state, and those that have none, such as reviews.
func withState(objects []object, state string) []object {
	hasOtherState := func(o object) bool { return state != "all" && o["state"] != nil && o["state"] != state }
	return slices.DeleteFunc(append([]object{}, objects...), hasOtherState)
}
