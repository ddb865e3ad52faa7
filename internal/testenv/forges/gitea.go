package forges

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

// giteaSettings turn off all that the tests do not need and that costs time. The verbs are the folder, the
// front's URL and Gitea's own port.
const giteaSettings = `WORK_PATH = %s
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
ROOT_URL = %s/
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %s
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 120000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1$16
[oauth2]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
[cron]
ENABLED = false
[webhook]
ALLOWED_HOST_LIST = loopback
DELIVER_TIMEOUT = 120
[log]
LEVEL = Error
`

// StartGitea starts the real Gitea that tools/forges/setup.sh installs, with its files in dir.
func StartGitea(dir string) (*Server, error) {
	inner := &url.URL{Scheme: "http", Host: testenv.FreeAddress()}
	proxy := httputil.NewSingleHostReverseProxy(inner)
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	front := startFront(proxy)
	api := giteaAPI(inner.String() + "/api/v1")
	s := &Server{
		Name: "gitea", URL: front.URL, credentialType: "giteaApi", credentialServer: front.URL, issuePath: "issues", owner: Owner.Name,
		front:  front,
		tick:   func() { time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second))) },
		stop:   func() {},
		create: func(r *Repository) Backend { return newGiteaRepository(r, api, dir) },
	}
	err := s.runGitea(dir, inner.Port())
	if err == nil {
		err = s.addGiteaUsers(api)
	}
	if err != nil {
		s.Close()
		output, _ := os.ReadFile(filepath.Join(dir, "output"))
		return nil, fmt.Errorf("start Gitea: %w\n%s", err, output)
	}
	return s, nil
}

func (s *Server) runGitea(dir, port string) error {
	settings := filepath.Join(dir, "app.ini")
	if err := os.WriteFile(settings, fmt.Appendf(nil, giteaSettings, dir, s.URL, port), 0o600); err != nil {
		return err
	}
	output, err := os.Create(filepath.Join(dir, "output"))
	if err != nil {
		return err
	}
	defer output.Close()
	gitea := func(args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(testenv.Root(), ".cache/forges/bin/gitea"), append([]string{"--config", settings}, args...)...)
		cmd.Env = []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH")}
		cmd.Stdout = output
		cmd.Stderr = output
		return cmd
	}
	if err := gitea("migrate").Run(); err != nil {
		return err
	}
	addOwner := gitea("admin", "user", "create", "--admin", "--must-change-password=false",
		"--username", Owner.Name, "--password", Password, "--email", "owner@example.com")
	if err := addOwner.Run(); err != nil {
		return err
	}
	web := gitea("web")
	if err := web.Start(); err != nil {
		return err
	}
	s.stop = func() {
		_ = web.Process.Kill() // It may have ended.
		_ = web.Wait()
	}
	return nil
}

func (s *Server) addGiteaUsers(api giteaAPI) error {
	deadline := time.Now().Add(2 * time.Minute)
	for api.call(Owner, "GET /version", nil, nil) != nil {
		if time.Now().After(deadline) {
			return errors.New("it does not answer")
		}
		time.Sleep(50 * time.Millisecond)
	}
	for _, user := range users()[1:] {
		account := object{"username": user.Name, "password": Password, "email": user.Name + "@example.com", "must_change_password": false}
		if err := api.call(Owner, "POST /admin/users", account, nil); err != nil {
			return err
		}
	}
	for access, token := range map[string]*string{"write": &s.Token, "read": &s.ReadOnlyToken} {
		var created struct{ SHA1 string }
		request := object{"name": access, "scopes": []string{access + ":repository", access + ":issue"}}
		if err := api.call(Bot, "POST /users/"+Bot.Name+"/tokens", request, &created); err != nil {
			return err
		}
		*token = created.SHA1
	}
	return nil
}

// giteaAPI is the root of Gitea's API, behind the front.
type giteaAPI string

// call makes a request, which is given as a method and a path. The body and the result may be nil.
func (api giteaAPI) call(as User, methodAndPath string, body, result any) error {
	method, path, _ := strings.Cut(methodAndPath, " ")
	request, err := http.NewRequest(method, string(api)+path, strings.NewReader(testenv.JSON(body)))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.SetBasicAuth(as.Name, Password)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode/100 != 2 {
		return errors.Join(err, fmt.Errorf("%s: %s %s", methodAndPath, response.Status, answer))
	}
	if result == nil {
		return nil
	}
	return json.Unmarshal(answer, result)
}

// Gitea is the [Backend] of a repository on Gitea.
type Gitea interface {
	Backend
	// Call makes a request to Gitea's API, given as in "GET /version". A path that begins with "." is below the
	// repository's. The body and the result may be nil.
	Call(as User, methodAndPath string, body, result any)
}

type giteaRepository struct {
	r    *Repository
	api  giteaAPI
	path string
	root string
	// labels holds the id of each label that has been made.
	labels map[string]int
	runner giteaRunner
}

func newGiteaRepository(r *Repository, api giteaAPI, dir string) *giteaRepository {
	g := &giteaRepository{r: r, api: api, path: r.Path, root: filepath.Join(dir, "data", "gitea-repositories"), labels: map[string]int{}}
	g.Call(Owner, "POST /user/repos", object{"name": r.Name(), "default_branch": "main"}, nil)
	for _, user := range []User{Bot, Helper} {
		g.Call(Owner, "PUT ./collaborators/"+user.Name, object{"permission": "write"}, nil)
	}
	return g
}

func (g *giteaRepository) Call(as User, methodAndPath string, body, result any) {
	g.r.t.Helper()
	if err := g.api.call(as, strings.Replace(methodAndPath, " .", " /repos/"+g.path, 1), body, result); err != nil {
		g.r.t.Fatal(err)
	}
}

func (g *giteaRepository) Dir() string { return filepath.Join(g.root, g.path+".git") }

func (g *giteaRepository) OpenIssue(by User, title, body string) int {
	var issue struct{ Number int }
	g.Call(by, "POST ./issues", object{"title": title, "body": body}, &issue)
	return issue.Number
}

func (g *giteaRepository) EditIssue(by User, number int, title, body string) {
	g.Call(by, fmt.Sprint("PATCH ./issues/", number), object{"title": title, "body": body}, nil)
}

func (g *giteaRepository) Label(by User, number int, label string) {
	if g.labels[label] == 0 {
		var created struct{ ID int }
		g.Call(Owner, "POST ./labels", object{"name": label, "color": "#000000"}, &created)
		g.labels[label] = created.ID
	}
	g.Call(by, fmt.Sprintf("POST ./issues/%d/labels", number), object{"labels": []int{g.labels[label]}}, nil)
}

func (g *giteaRepository) Unlabel(by User, number int, label string) {
	g.Call(by, fmt.Sprintf("DELETE ./issues/%d/labels/%d", number, g.labels[label]), nil, nil)
}

func (g *giteaRepository) Comment(by User, number int, body string) {
	g.Call(by, fmt.Sprintf("POST ./issues/%d/comments", number), object{"body": body}, nil)
}

func (g *giteaRepository) Comments(number int) (texts []string) {
	var comments []struct{ Body string }
	g.Call(Owner, fmt.Sprintf("GET ./issues/%d/comments", number), nil, &comments)
	for _, comment := range comments {
		texts = append(texts, comment.Body)
	}
	return texts
}

func (g *giteaRepository) PullRequests() (pulls []PullRequest) {
	var answer []struct {
		Number      int
		Title, Body string
		Draft       bool
		Head, Base  struct{ Label string }
	}
	g.Call(Owner, "GET ./pulls?state=all", nil, &answer)
	for _, p := range slices.Backward(answer) {
		title := strings.TrimPrefix(p.Title, "WIP: ")
		pulls = append(pulls, PullRequest{Number: p.Number, Title: title, Body: p.Body, Branch: p.Head.Label, Base: p.Base.Label, Draft: p.Draft})
	}
	return pulls
}

func (g *giteaRepository) ClosePullRequest(number int) {
	g.Call(Owner, fmt.Sprint("PATCH ./pulls/", number), object{"state": "closed"}, nil)
}

func (g *giteaRepository) FailCI(ref, commit string) {
	g.Call(Owner, "POST ./statuses/"+commit, object{"state": "failure", "context": ref, "target_url": g.r.Server.URL + "/the-run"}, nil)
}

func (g *giteaRepository) Demote(user User) {
	g.Call(Owner, "PUT ./collaborators/"+user.Name, object{"permission": "read"}, nil)
}

func (g *giteaRepository) Rename(suffix string) {
	g.Call(Owner, "PATCH .", object{"name": g.r.Name() + suffix}, nil)
	g.path += suffix
}

func (g *giteaRepository) AddWebhook() {
	settings := object{"url": g.r.Server.URL + hookPath + g.r.Name(), "content_type": "json", "secret": WebhookSecret}
	events := []string{"issues", "issue_label", "issue_comment", "status", "push", "pull_request"}
	g.Call(Owner, "POST ./hooks", object{"type": "gitea", "active": true, "events": events, "config": settings}, nil)
}
