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

// Forge is [GitHub] with real repositories behind it. The real git serves them at /OWNER/NAME.git, to
// clients that have the token. A pull request can be opened only between branches that exist.
type Forge struct {
	*GitHub
	// Opened, if set, is called after a pull request has been opened and before the client is told.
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
	// The API's paths are /repos/OWNER/NAME, and those below it.
	segments := strings.Split(strings.Trim(r.URL.Path, "/"), "/")
	authorized := r.Header.Get("Authorization") == "token "+Secret
	switch {
	case strings.Contains(r.URL.Path, ".git/"):
		f.serveGit(w, r)
	case authorized && len(segments) == 3:
		writeJSON(w, http.StatusOK, object{"default_branch": "main"})
	case authorized && len(segments) == 4 && segments[3] == "pulls":
		f.servePulls(w, r, segments[1], segments[2])
	default:
		f.GitHub.ServeHTTP(w, r)
	}
}

func (f *Forge) serveGit(w http.ResponseWriter, r *http.Request) {
	if _, password, _ := r.BasicAuth(); password != Secret {
		w.Header().Set("WWW-Authenticate", "Basic")
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	if repository, rest, isLFS := strings.Cut(r.URL.Path, "/info/lfs/"); isLFS {
		f.serveLFS(w, r, repository, rest)
		return
	}
	git, err := exec.LookPath("git")
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	backend := &cgi.Handler{
		Path: git,
		Args: []string{"http-backend"},
		Env:  []string{"GIT_PROJECT_ROOT=" + f.dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=" + User},
	}
	backend.ServeHTTP(w, r)
}

// servePulls lists or opens pull requests.
func (f *Forge) servePulls(w http.ResponseWriter, r *http.Request, owner, name string) {
	if r.Method == http.MethodGet {
		writeJSON(w, http.StatusOK, f.pullsFrom(owner, r.URL.Query().Get("head")))
		return
	}
	pull := object{}
	_ = json.NewDecoder(r.Body).Decode(&pull) // A broken body names no branch, and is refused for that.
	for _, side := range []string{"head", "base"} {
		branch := textField(pull, side)
		commit, err := os.ReadFile(filepath.Join(f.dir, owner, name+".git", "refs", "heads", branch))
		if err != nil {
			problems := []object{{"field": side, "code": "invalid"}}
			writeJSON(w, http.StatusUnprocessableEntity, object{"message": "Validation Failed", "errors": problems})
			return
		}
		pull[side] = object{"ref": branch, "sha": strings.TrimSpace(string(commit))}
	}
	f.addPull(pull, "http://"+r.Host+"/"+owner+"/"+name)
	if f.Opened != nil {
		f.Opened()
	}
	writeJSON(w, http.StatusCreated, pull)
}

// pullsFrom returns the pull requests whose head is the given OWNER:BRANCH.
func (f *Forge) pullsFrom(owner, head string) []object {
	found := []object{}
	for _, pull := range f.Pulls() {
		branch := textField(pull["head"].(object), "ref")
		if owner+":"+branch == head {
			found = append(found, pull)
		}
	}
	return found
}

// addPull opens a pull request. Unlike GitHub it opens a second one for the same branch, so that a
// test sees every request for one.
func (f *Forge) addPull(pull object, repositoryURL string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.pulls = append(f.pulls, pull)
	number := len(f.pulls)
	pull["state"] = "open"
	pull["number"] = number
	pull["html_url"] = fmt.Sprintf("%s/pull/%d", repositoryURL, number)
}
