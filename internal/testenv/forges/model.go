package forges

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

// The stand-ins' tokens.
const (
	writingToken = "a-token-that-writes"
	readingToken = "a-token-that-reads"
)

// model is the state of a stand-in. Its git repositories are real.
type model struct {
	dir string
	// url is the front's.
	url string
	// dialect puts what happens into a webhook's payload and headers.
	dialect dialect
	// stop ends any further server that the routes need.
	stop func()

	mu  sync.Mutex
	now time.Time
	// repositories holds each under every path that it has had.
	repositories map[string]*repository
	exchanges    []Exchange
	// lastID is that of the newest comment or job.
	lastID int
}

// dialect is how one service reports events.
type dialect interface {
	labelled(r *repository, i *issue, by User, label string) (event string, payload object)
	commented(r *repository, i *issue, c comment) (event string, payload object)
	failed(r *repository, ref, commit string) (event string, payload object)
	headers(event, body string) http.Header
}

// repository is the [Backend] of a repository on a stand-in.
type repository struct {
	*model
	test *Repository
	id   int
	path string
	// writers are those who may push.
	writers    []User
	issues     []*issue
	pulls      []*pull
	jobs       []job
	hasWebhook bool
}

type issue struct {
	number   int
	author   User
	labels   []string
	updated  time.Time
	versions []version
	changes  []labelChange
	comments []comment
}

// version is an issue's text from some time on.
type version struct {
	title, body string
	by          User
	at          time.Time
}

func (i *issue) latest() version { return i.versions[len(i.versions)-1] }

type labelChange struct {
	label string
	added bool
	by    User
	at    time.Time
}

type comment struct {
	id   int
	body string
	by   User
	at   time.Time
}

type pull struct {
	PullRequest
	commit         string
	closed, merged bool
	// thread has its general comments.
	thread  issue
	reviews []review
	// trialMerge is the commit that GitLab's pipeline runs on, or "".
	trialMerge string
}

// startStandIn starts a server whose API is served by the routes that a function adds.
func startStandIn(dir string, s *Server, d dialect, addRoutes func(*model, *http.ServeMux)) *Server {
	m := &model{dir: dir, dialect: d, now: time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC), repositories: map[string]*repository{}}
	m.stop = func() {}
	mux := http.NewServeMux()
	addRoutes(m, mux)
	mux.HandleFunc("/", m.serveGit)
	s.front = startFront(mux)
	s.URL = s.front.URL
	m.url = s.URL
	s.credentialServer = s.URL + s.credentialServer
	s.Token = writingToken
	s.ReadOnlyToken = readingToken
	s.create = m.create
	s.model = m
	s.stop = m.stop
	s.tick = func() {
		defer m.lock()()
		m.now = m.now.Add(time.Second)
	}
	return s
}

func (m *model) lock() (unlock func()) {
	m.mu.Lock()
	return m.mu.Unlock
}

func (m *model) create(test *Repository) Backend {
	defer m.lock()()
	r := &repository{model: m, test: test, id: len(m.repositories) + 1, path: test.Path, writers: []User{Owner, Bot, Helper}}
	m.repositories[r.path] = r
	if err := os.MkdirAll(r.Dir(), 0o755); err != nil {
		test.t.Fatal(err)
	}
	r.git("init", "--quiet", "--bare", "--template=", "--initial-branch=main")
	return r
}

func (r *repository) Dir() string { return filepath.Join(r.dir, r.test.Path+".git") }

func (r *repository) webURL() string { return r.url + "/" + r.path }

// nextNumber numbers issues and pull requests together.
func (r *repository) nextNumber() int { return len(r.issues) + len(r.pulls) + 1 }

// issue returns nil if there is no such issue.
func (r *repository) issue(number int) *issue {
	for _, i := range r.issues {
		if i.number == number {
			return i
		}
	}
	return nil
}

func (r *repository) report(event string, payload object) {
	if !r.hasWebhook {
		return
	}
	body := testenv.JSON(payload)
	r.exchanges = append(r.exchanges, Exchange{Event: event, Response: body})
	r.test.deliver(body, r.dialect.headers(event, body))
}

func (r *repository) OpenIssue(by User, title, body string) int {
	defer r.lock()()
	i := &issue{number: r.nextNumber(), author: by, updated: r.now, versions: []version{{title: title, body: body, by: by, at: r.now}}}
	r.issues = append(r.issues, i)
	return i.number
}

func (r *repository) EditIssue(by User, number int, title, body string) {
	defer r.lock()()
	i := r.issue(number)
	i.versions = append(i.versions, version{title: title, body: body, by: by, at: r.now})
	i.updated = r.now
}

func (r *repository) Label(by User, number int, label string) {
	defer r.lock()()
	i := r.issue(number)
	i.labels = append(i.labels, label)
	i.changes = append(i.changes, labelChange{label: label, added: true, by: by, at: r.now})
	i.updated = r.now
	r.report(r.dialect.labelled(r, i, by, label))
}

func (r *repository) Unlabel(by User, number int, label string) {
	defer r.lock()()
	i := r.issue(number)
	i.labels = slices.DeleteFunc(i.labels, func(name string) bool { return name == label })
	i.changes = append(i.changes, labelChange{label: label, by: by, at: r.now})
	i.updated = r.now
}

func (r *repository) Comment(by User, number int, body string) {
	defer r.lock()()
	r.addComment(r.thread(number), by, body)
}

func (r *repository) addComment(i *issue, by User, body string) comment {
	c := comment{id: r.nextID(), body: body, by: by, at: r.now}
	i.comments = append(i.comments, c)
	i.updated = r.now
	if r.pull(i.number) == nil {
		r.report(r.dialect.commented(r, i, c))
	}
	return c
}

func (r *repository) Comments(number int) []string {
	defer r.lock()()
	return each(r.thread(number).comments, func(c comment) string { return c.body })
}

// addPull returns nil if the branches are the same, or one of them does not exist. Unlike the real services, it
// opens a second pull request for a branch, so that a test sees every request for one.
func (r *repository) addPull(p PullRequest) *pull {
	commit := r.tipOf(p.Branch)
	if p.Branch == p.Base || commit == "" || r.tipOf(p.Base) == "" {
		return nil
	}
	p.Number = r.nextNumber()
	added := &pull{PullRequest: p, commit: commit, thread: issue{number: p.Number}}
	r.pulls = append(r.pulls, added)
	return added
}

func (r *repository) PullRequests() []PullRequest {
	defer r.lock()()
	return each(r.pulls, func(p *pull) PullRequest { return p.PullRequest })
}

func (r *repository) ClosePullRequest(number int) {
	defer r.lock()()
	for _, p := range r.pulls {
		p.closed = p.closed || p.Number == number
	}
}

func (r *repository) FailCI(ref, commit string) {
	defer r.lock()()
	r.report(r.dialect.failed(r, ref, commit))
}

func (r *repository) Demote(user User) {
	defer r.lock()()
	r.writers = slices.DeleteFunc(r.writers, func(writer User) bool { return writer == user })
}

func (r *repository) Rename(suffix string) {
	defer r.lock()()
	r.path += suffix
	r.repositories[r.path] = r
}

func (r *repository) AddWebhook() {
	defer r.lock()()
	r.hasWebhook = true
}

// each returns what f makes of each element. The result is never nil, since JSON would have null for that.
func each[From, To any](elements []From, f func(From) To) []To {
	results := make([]To, len(elements))
	for i, element := range elements {
		results[i] = f(element)
	}
	return results
}
