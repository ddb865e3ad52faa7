package forges

import (
	"net/http"
	"net/http/cgi"
	"os/exec"
	"strings"
)

// git runs a command in the bare repository. It returns "" if that fails.
func (r *repository) git(args ...string) string {
	output, err := exec.Command("git", append([]string{"--git-dir", r.Dir()}, args...)...).Output()
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(output))
}

// tipOf returns a branch's commit, or "".
func (r *repository) tipOf(branch string) string {
	return r.git("rev-parse", "--verify", "--quiet", "refs/heads/"+branch)
}

// serveGit lets anybody fetch, and takes a push with the token that writes or with a user's password.
func (m *model) serveGit(w http.ResponseWriter, r *http.Request) {
	_, secret, hasLogin := r.BasicAuth()
	isPush := strings.Contains(r.RequestURI, "git-receive-pack")
	isKnown := secret == writingToken || secret == readingToken || secret == Password
	git, err := exec.LookPath("git")
	switch {
	case err != nil:
		http.Error(w, err.Error(), http.StatusInternalServerError)
	case !isKnown && (isPush || hasLogin):
		w.Header().Set("WWW-Authenticate", "Basic")
		w.WriteHeader(http.StatusUnauthorized)
	case isPush && secret == readingToken:
		http.Error(w, "Write access to repository not granted.", http.StatusForbidden)
	default:
		env := []string{"GIT_PROJECT_ROOT=" + m.dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=" + Bot.Name}
		(&cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: env}).ServeHTTP(w, r)
	}
}
