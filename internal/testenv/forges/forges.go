// Package forges has the forges that tests run against: a real Gitea, and stand-ins for GitHub and GitLab.
// It is not part of the nightherd binary.
//
// A test makes a [Repository] of its own on a [Server], and acts on it as people would, through [Backend].
// So one test runs against all three. The two stand-ins share one model of a forge, and differ only in
// how they put that into their service's API and webhooks.
package forges

import (
	"fmt"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// User is an account. Every server has the same ones.
type User struct {
	ID   int
	Name string
}

// The users.
var (
	// Owner owns every repository.
	Owner = User{ID: 1, Name: "owner"}
	// Bot has write access and no more. The tokens are its own.
	Bot = User{ID: 2, Name: "bot"}
	// Helper has write access, until [Backend.Demote] takes that away.
	Helper = User{ID: 3, Name: "helper"}
	// Stranger can only read and open issues.
	Stranger = User{ID: 4, Name: "stranger"}
)

func users() []User { return []User{Owner, Bot, Helper, Stranger} }

const (
	// Password is every user's, for git.
	Password = "a-users-password"
	// WebhookSecret is what the deliveries of every repository prove.
	WebhookSecret = "a-webhooks-secret"
)

// Server is a running forge. The caller must close it.
type Server struct {
	// Name is "gitea", "github" or "gitlab".
	Name string
	// URL is the address that a browser opens.
	URL string
	// Token may read and write, and ReadOnlyToken may only read.
	Token, ReadOnlyToken string

	credentialType, credentialServer string
	// issuePath leads from a repository's page to its issues.
	issuePath string
	// owner is the part of a repository's path before its name.
	owner  string
	create func(r *Repository) Backend
	// tick returns once the server's clock has reached a new second.
	tick  func()
	stop  func()
	front *front
	// model is nil for a real forge.
	model *model
	count atomic.Int64
}

// Close stops the server.
func (s *Server) Close() {
	s.front.Close()
	s.stop()
}

// Credential returns the type and the fields of a credential for the server.
func (s *Server) Credential(token string) (typ string, fields map[string]string) {
	return s.credentialType, map[string]string{"accessToken": token, "server": s.credentialServer, "webhookSecret": WebhookSecret}
}

// Tick returns once whatever happens next gets a later time than all that has happened. Forges count in seconds.
func (s *Server) Tick() { s.tick() }

// Repository is an empty repository whose main branch is "main". It belongs to one test.
type Repository struct {
	Backend
	*traffic
	Server *Server
	// Path is as in "owner/shop1-app". Rename does not change this field.
	Path string

	t testing.TB
}

// NewRepository makes a repository.
func (s *Server) NewRepository(t testing.TB) *Repository {
	t.Helper()
	// No other repository's name contains this one's, by which the front tells their requests apart.
	name := fmt.Sprintf("shop%d-app", s.count.Add(1))
	r := &Repository{Server: s, Path: s.owner + "/" + name, t: t, traffic: s.front.watch(t, name)}
	r.Backend = s.create(r)
	return r
}

// Name returns the last part of the repository's path.
func (r *Repository) Name() string { return r.Path[strings.LastIndexByte(r.Path, '/')+1:] }

// URL returns the address that git fetches from.
func (r *Repository) URL() string { return r.Server.URL + "/" + r.Path + ".git" }

// URLAs returns that address with a user's login in it.
func (r *Repository) URLAs(user User) string {
	return strings.Replace(r.URL(), "//", "//"+url.UserPassword(user.Name, Password).String()+"@", 1)
}

// IssueURL returns the address of an issue's page.
func (r *Repository) IssueURL(number int) string {
	return fmt.Sprintf("%s/%s/%s/%d", r.Server.URL, r.Path, r.Server.issuePath, number)
}

// Backend is what people do to a repository, and what they see of it. A failure ends the test.
type Backend interface {
	// Dir returns the folder of the bare repository, for git to read.
	Dir() string

	OpenIssue(by User, title, body string) (number int)
	EditIssue(by User, number int, title, body string)
	Label(by User, number int, label string)
	Unlabel(by User, number int, label string)
	// Comment adds a general comment to an issue or a pull request, and Comments returns the texts of those.
	Comment(by User, number int, body string)
	Comments(number int) []string

	// PullRequests returns them all, oldest first.
	PullRequests() []PullRequest
	ClosePullRequest(number int)
	MergePullRequest(number int)
	Review(by User, number int, review Review)
	// ReportJob reports a try of a job for a commit. On Gitea, one with a log needs [GiteaWorkflow].
	ReportJob(commit string, job Job)
	// FailCI reports a failed run of CI for a full ref, such as "refs/heads/main".
	FailCI(ref, commit string)

	// Demote leaves a user with less than write access.
	Demote(user User)
	// Rename adds a suffix to the repository's name.
	Rename(suffix string)
	// AddWebhook has the forge report what happens from now on. See [Repository.NextDelivery].
	AddWebhook()
}

// PullRequest is a pull request as the forge has it. A draft's title is without the prefix that marks it.
type PullRequest struct {
	Number       int
	Title, Body  string
	Branch, Base string
	Draft        bool
}

type object = map[string]any

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
