//go:build forges

package forges_test

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/forges"
)

func readIssue(h *testenv.Host, url string, flags ...string) *testenv.Outcome {
	return h.Run(`nodes: [{type: issue, parameters: {url: "`+url+`"}}]`, flags...)
}

func TestWithNoCredentialTheLoginOfGhOrGlabIsUsedForItsOwnHostAlone(t *testing.T) {
	t.Parallel()
	h := testenv.NewHost(t)
	h.Env = append(h.Env, "PATH="+installed("bin")+":"+os.Getenv("PATH"))
	host := func(url string) string { return strings.TrimPrefix(url, "http://") }
	writePrivate := func(name, content string) {
		if err := os.Chmod(h.Write(h.Home+"/.config/"+name, content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	writePrivate("gh/config.yml", "version: 1\n")
	writePrivate("gh/hosts.yml", fmt.Sprintf("%q: {oauth_token: %s, user: bot}\n", host(gitHub.URL), gitHub.Token))
	writePrivate("glab-cli/config.yml", fmt.Sprintf("token: for-no-host\nhosts:\n  %q:\n    token: %s\n", host(gitLab.URL), gitLab.Token))
	// Both programs give these out for any host.
	h.Env = append(h.Env, "GH_TOKEN=for-github.com", "GH_ENTERPRISE_TOKEN=for-another-server", "GITLAB_TOKEN=for-gitlab.com")

	for _, server := range []*forges.Server{gitHub, gitLab} {
		r := server.NewRepository(t)
		url := r.IssueURL(r.OpenIssue(forges.Stranger, "On "+server.Name, ""))
		want(t, "the title", readIssue(h, url).Item()["title"], any("On "+server.Name))
		readIssue(h, url, "--restricted").WantCode(1, "no credential is stored for")
	}

	var token atomic.Value
	elsewhere := h.Serve(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { token.Store(r.Header.Get("Authorization")) }))
	readIssue(h, elsewhere+"/a/b/issues/1").WantCode(1, "no credential is stored for")
	want(t, "what another host was sent", token.Load(), nil)
	h.Env = append(h.Env, "GH_HOST="+host(elsewhere))
	readIssue(h, elsewhere+"/a/b/issues/1").WantCode(1, "check the server of the login of gh")
	want(t, "what the host in GH_HOST was sent", token.Load(), any("token for-another-server"))
}
