package forges

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

// pageSize is the most that a stand-in gives in one page. It is tiny, so that every test of a list turns pages.
const pageSize = 2

// Exchange is a request to a stand-in's API with its response, or the payload of a webhook.
type Exchange struct {
	// Method is empty for a webhook, and Event is set in its place.
	Method, Event string
	// Path is escaped, and is below the API's root.
	Path   string
	Query  url.Values
	Status int
	// Response is "" if it is not JSON.
	Request, Response string
}

// Exchanges returns all that a stand-in has received and sent.
func (s *Server) Exchanges() []Exchange {
	defer s.model.lock()()
	return slices.Clone(s.model.exchanges)
}

// call is a request to a stand-in's API, from somebody who has a token.
type call struct {
	*http.Request
	header http.Header
	body   object
	// repository and issue are those that the path names. A handler is called only if they exist.
	repository *repository
	issue      *issue
}

func (c *call) text(field string) string {
	text, _ := c.body[field].(string)
	return text
}

// handler returns the status and the JSON of a response. It is called with the model locked.
type handler func(c *call) (status int, response any)

// api is what differs between the stand-ins' APIs, apart from their routes.
type api struct {
	root string
	// repositoryPath returns the path of the repository that a request names, or "".
	repositoryPath func(*http.Request) string
	// The bodies of the refusals.
	unauthorized, forbidden, notFound object
	// moved answers a request that would change something in a repository by its old name.
	moved handler
}

// route adds a handler for a pattern such as "GET /repos/{owner}". In that, {issue} stands for the number of an
// issue or a pull request.
func (m *model) route(mux *http.ServeMux, a api, pattern string, h handler) {
	method, path, _ := strings.Cut(pattern, " ")
	mux.HandleFunc(method+" "+a.root+path, func(w http.ResponseWriter, r *http.Request) {
		c := &call{Request: r, header: w.Header()}
		_ = json.NewDecoder(r.Body).Decode(&c.body) // There may be no body.
		defer m.lock()()
		status, response := m.answer(a, c, h)
		exchange := Exchange{
			Method: method, Path: strings.TrimPrefix(r.URL.EscapedPath(), a.root), Query: r.URL.Query(),
			Request: testenv.JSON(c.body), Status: status,
		}
		text, isPlain := response.(plainText)
		if !isPlain {
			exchange.Response = testenv.JSON(response)
			text = plainText(exchange.Response)
			w.Header().Set("Content-Type", "application/json")
		}
		m.exchanges = append(m.exchanges, exchange)
		w.WriteHeader(status)
		fmt.Fprint(w, text)
	})
}

func (m *model) answer(a api, c *call, h handler) (status int, response any) {
	_, token, _ := strings.Cut(c.Header.Get("Authorization"), " ")
	if token != writingToken && token != readingToken {
		return http.StatusUnauthorized, a.unauthorized
	}
	path := a.repositoryPath(c.Request)
	if path == "" {
		return h(c)
	}
	c.repository = m.repositories[path]
	if c.repository == nil {
		return http.StatusNotFound, a.notFound
	}
	if number, err := strconv.Atoi(c.PathValue("issue")); err == nil {
		c.issue = c.repository.thread(number)
		if c.issue == nil {
			return http.StatusNotFound, a.notFound
		}
	}
	switch {
	case c.Method == http.MethodGet:
		return h(c)
	case token == readingToken:
		return http.StatusForbidden, a.forbidden
	case path != c.repository.path:
		return a.moved(c)
	}
	return h(c)
}

// page answers with the part of a list that the query asks for, and links to the next part.
func (c *call) page(all []object) (status int, response any) {
	query := c.URL.Query()
	number, _ := strconv.Atoi(cmp.Or(query.Get("page"), "1"))
	end := min(len(all), number*pageSize)
	if end < len(all) {
		query.Set("page", strconv.Itoa(number+1))
		c.header.Set("Link", fmt.Sprintf(`<http://%s%s?%s>; rel="next"`, c.Host, c.URL.EscapedPath(), query.Encode()))
	}
	return http.StatusOK, append([]object{}, all[min(end, (number-1)*pageSize):end]...)
}

// labelledIssues returns the issues that have the query's label, newest first.
func (c *call) labelledIssues() []*issue {
	label := c.URL.Query().Get("labels")
	issues := slices.DeleteFunc(slices.Clone(c.repository.issues), func(i *issue) bool { return !slices.Contains(i.labels, label) })
	slices.Reverse(issues)
	return issues
}

func (c *call) pullsFrom(branch string) []*pull {
	return slices.DeleteFunc(slices.Clone(c.repository.pulls), func(p *pull) bool { return p.Branch != branch })
}
