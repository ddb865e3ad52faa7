package forge

import (
	"cmp"
	"context"
	"net/netip"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// programTimeout bounds a question to gh, glab or ssh. The first two may wait for a locked keyring.
const programTimeout = 20 * time.Second

// cliLogin returns the server that gh or glab is logged in to at a repository's host.
func cliLogin(ctx context.Context, repository Address) (_ Server, found bool) {
	// An address must not be able to have a token sent in the clear.
	root := "https://" + repository.Host
	if repository.Scheme == "http" && isLoopback(repository.Host) {
		root = "http://" + repository.Host
	}
	if token := ghToken(ctx, repository.Host); token != "" {
		server, err := gitHubServer(root + "/api/v3")
		server.Token = token
		server.Source = "the login of gh"
		return server, err == nil
	}
	if token := glabToken(ctx, repository.Host); token != "" {
		server, err := serverWithAPI(GitLab, root, "/api/v4")
		server.Token = token
		server.Source = "the login of glab"
		return server, err == nil
	}
	return Server{}, false
}

func isLoopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	address, err := netip.ParseAddr(name)
	return name == "localhost" || err == nil && address.IsLoopback()
}

// Both programs give out the token in their environment for whatever host they are asked about. So those
// variables are hidden from them, unless the environment also says that they are for this host.

func ghToken(ctx context.Context, host string) string {
	var hidden []string
	if host != hostIn("GH_HOST", "GITHUB_SERVER_URL") {
		hidden = []string{"GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"}
		if host != "github.com" {
			hidden = append(hidden, "GH_TOKEN", "GITHUB_TOKEN")
		}
	}
	return ask(ctx, hidden, "gh", "auth", "token", "--hostname="+host)
}

func glabToken(ctx context.Context, host string) string {
	tokenFor := func(host string, hidden ...string) string {
		return ask(ctx, hidden, "glab", "config", "get", "token", "--host="+host)
	}
	if host == cmp.Or(hostIn("GITLAB_HOST", "GITLAB_URI", "GL_HOST", "CI_SERVER_URL"), "gitlab.com") {
		return tokenFor(host)
	}
	hidden := []string{"GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN", "OAUTH_TOKEN"}
	token := tokenFor(host, hidden...)
	// Its settings may also have a token that is for no host in particular.
	if token == "" || token == tokenFor("no-such-host.invalid", hidden...) {
		return ""
	}
	return token
}

// hostIn returns the host in the first of some variables that is set. It may be written as a URL.
func hostIn(variables ...string) string {
	for _, variable := range variables {
		text := os.Getenv(variable)
		if text == "" {
			continue
		}
		if parsed, err := url.Parse(text); err == nil && parsed.Host != "" {
			return webHost(parsed)
		}
		return strings.ToLower(text)
	}
	return ""
}

// webHostOfSSH returns the host that a name stands for in the user's settings for ssh.
func webHostOfSSH(ctx context.Context, name string) string {
	for line := range strings.Lines(ask(ctx, nil, "ssh", "-G", "--", name)) {
		if host, found := strings.CutPrefix(line, "hostname "); found {
			name = strings.ToLower(strings.TrimSpace(host))
		}
	}
	// These take ssh on the port of HTTPS.
	switch name {
	case "ssh.github.com":
		return "github.com"
	case "altssh.gitlab.com":
		return "gitlab.com"
	}
	return name
}

// ask returns what a program prints, or "" if it fails or is not installed.
func ask(ctx context.Context, hiddenVariables []string, program string, args ...string) string {
	ctx, cancel := context.WithTimeout(ctx, programTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = "/" // In a repository, glab would read that one's settings too.
	cmd.WaitDelay = time.Second
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(hiddenVariables, name)
	})
	cmd.Env = append(cmd.Env, "GH_NO_UPDATE_NOTIFIER=1", "GLAB_CHECK_UPDATE=false", "GLAB_SEND_TELEMETRY=false")
	output, err := cmd.Output()
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(output))
}
