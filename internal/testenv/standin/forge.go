package standin

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// Forge is [GitHub] with repositories behind it. The real git serves them, at /OWNER/NAME.git,
// to those who have the token, and a pull request needs branches that exist.
type Forge struct {
	*GitHub
	// Opened, if set, is called when a pull request has been opened and before that is said.
	Opened func()

	dir   string
	mu    sync.Mutex
	pulls []object
}

// NewForge returns a server for the bare repositories below dir.
func NewForge(dir string) *Forge { return &Forge{GitHub: NewGitHub(), dir: dir} }

// Pulls returns the pull requests so far.
func (f *Forge) Pulls() []map[string]any {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.pulls)
}

func (f *Forge) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	segments := strings.Split(strings.Trim(r.URL.Path, "/"), "/")
	switch authorized := r.Header.Get("Authorization") == "token "+Secret; {
	case strings.Contains(r.URL.Path, ".git/"):
		f.serveGit(w, r)
	case authorized && len(segments) == 3:
		reply(w, http.StatusOK, object{"default_branch": "main"})
	case authorized && len(segments) == 4 && segments[3] == "pulls":
		status, answer := f.pull(r, segments[1], segments[2])
		if status == http.StatusCreated && f.Opened != nil {
			f.Opened()
		}
		reply(w, status, answer)
	default:
		f.GitHub.ServeHTTP(w, r)
	}
}

func (f *Forge) serveGit(w http.ResponseWriter, r *http.Request) {
	git, err := exec.LookPath("git")
	if _, password, _ := r.BasicAuth(); password != Secret || err != nil {
		w.Header().Set("WWW-Authenticate", "Basic")
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	if repository, rest, isLFS := strings.Cut(r.URL.Path, "/info/lfs/"); isLFS {
		f.serveLFS(w, r, repository, rest)
		return
	}
	(&cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + f.dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=" + User}}).ServeHTTP(w, r)
}

// pull lists or opens pull requests. Unlike GitHub it opens a second one for a branch, so that
// a test sees every request for one.
func (f *Forge) pull(r *http.Request, owner, name string) (status int, answer any) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if r.Method == http.MethodGet {
		return http.StatusOK, slices.DeleteFunc(append([]object{}, f.pulls...), func(p object) bool {
			return fmt.Sprint(owner, ":", p["head"].(object)["ref"]) != r.URL.Query().Get("head")
		})
	}
	pull := object{}
	_ = json.NewDecoder(r.Body).Decode(&pull) // it then names no branch
	for _, side := range []string{"head", "base"} {
		commit, err := os.ReadFile(filepath.Join(f.dir, owner, name+".git", "refs", "heads", fmt.Sprint(pull[side])))
		if err != nil {
			return http.StatusUnprocessableEntity, object{"message": "Validation Failed", "errors": []object{{"field": side, "code": "invalid"}}}
		}
		pull[side] = object{"ref": pull[side], "sha": strings.TrimSpace(string(commit))}
	}
	f.pulls = append(f.pulls, pull)
	pull["state"], pull["number"], pull["html_url"] = "open", len(f.pulls), fmt.Sprintf("http://%s/%s/%s/pull/%d", r.Host, owner, name, len(f.pulls))
	return http.StatusCreated, pull
}
