package forge

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Kind is the software that a server runs, by the name that messages use.
type Kind string

// The kinds of forge.
const (
	GitHub Kind = "GitHub"
	Gitea  Kind = "Gitea"
	GitLab Kind = "GitLab"
)

// Server is a forge's server, with a token for it.
type Server struct {
	Kind Kind
	// Web is the address that a browser opens, and API is the root of the REST API. Neither ends in a slash.
	Web, API *url.URL
	Token    string
	// Source says where the token comes from, as in `the credential "work"`.
	Source string
	// WebhookSecret is what the server proves its events with, or "".
	WebhookSecret string
}

// serverOf returns the server that a credential is for. It reports false for one that is not a forge's.
func serverOf(c credential.Credential) (_ Server, isForge bool) {
	root := value.Text(c.Fields.Get("server"))
	var server Server
	var err error
	switch c.Type {
	case credential.GitHub:
		server, err = gitHubServer(cmp.Or(root, "https://api.github.com"))
	case credential.Gitea:
		server, err = serverWithAPI(Gitea, root, "/api/v1")
	case credential.GitLab:
		server, err = serverWithAPI(GitLab, cmp.Or(root, "https://gitlab.com"), "/api/v4")
	default:
		return Server{}, false
	}
	server.Token = value.Text(c.Fields.Get("accessToken"))
	server.WebhookSecret = value.Text(c.Fields.Get("webhookSecret"))
	server.Source = fmt.Sprintf("the credential %q", c.Name)
	return server, err == nil // The address was checked when it was stored.
}

// serverWithAPI returns a server whose API is at a fixed path. The root may be given with that path.
func serverWithAPI(kind Kind, root, apiPath string) (Server, error) {
	root = strings.TrimSuffix(strings.TrimRight(root, "/"), apiPath)
	web, err := url.Parse(root)
	if err != nil {
		return Server{}, err
	}
	api, err := url.Parse(root + apiPath)
	return Server{Kind: kind, Web: web, API: api}, err
}

// gitHubServer returns the server whose API has the given root. That is a host of its own, api.HOST, for
// the servers that GitHub runs, and HOST/api/v3 for GitHub Enterprise Server.
func gitHubServer(root string) (Server, error) {
	api, err := url.Parse(strings.TrimRight(root, "/"))
	if err != nil {
		return Server{}, err
	}
	if isRunByGitHub(webHost(api)) {
		api = &url.URL{Scheme: "https", Host: "api." + strings.TrimPrefix(webHost(api), "api.")}
	}
	web := &url.URL{Scheme: api.Scheme, Host: api.Host}
	if api.Path == "" {
		web.Host = strings.TrimPrefix(api.Host, "api.")
	}
	return Server{Kind: GitHub, Web: web, API: api}, nil
}

func isRunByGitHub(host string) bool {
	return strings.TrimPrefix(host, "api.") == "github.com" || strings.HasSuffix(host, ".ghe.com")
}

// hosts reports whether a repository is on the server.
func (s Server) hosts(a Address) bool {
	if a.isSSH() {
		return strings.EqualFold(a.Host, s.Web.Hostname())
	}
	return a.Host == webHost(s.Web) && strings.HasPrefix("/"+a.Path, s.Web.Path+"/")
}

// repositoryPath returns the path of a repository without the server's own.
func (s Server) repositoryPath(a Address) (string, error) {
	path := a.Path
	if !a.isSSH() {
		path = strings.TrimPrefix("/"+path, s.Web.Path+"/")
	}
	depth := strings.Count(path, "/")
	if depth == 0 || depth > 1 && s.Kind != GitLab {
		return "", fmt.Errorf("the path of a repository on %s is OWNER/NAME; this one's is %q", s.Kind, path)
	}
	return path, nil
}
