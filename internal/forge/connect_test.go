package forge

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func storedCredentials() credential.Set {
	var set credential.Set
	for _, c := range [][3]string{
		{"hub", credential.GitHub, ""},
		{"enterprise", credential.GitHub, "https://hub.test/api/v3/"},
		{"tenant", credential.GitHub, "https://acme.ghe.com"},
		{"lab", credential.GitLab, ""},
		{"own-lab", credential.GitLab, "https://lab.test/api/v4"},
		{"tea", credential.Gitea, "http://tea.test:3000/code/"},
		{"twin", credential.Gitea, "https://twins.test"},
		{"other-twin", credential.Gitea, "https://twins.test"},
		{"slack", credential.Slack, "https://slack.test"},
	} {
		set = append(set, credential.Credential{Name: c[0], Type: c[1], Fields: value.NewObject("accessToken", "of-"+c[0], "server", c[2])})
	}
	return set
}

// reach returns the token and the address with which a repository is asked for, or the error.
func reach(t *testing.T, c Connector, url string) string {
	t.Helper()
	repository, err := ParseRepository(url)
	if err != nil {
		t.Fatal(err)
	}
	server, err := c.Server(t.Context(), repository)
	if err != nil {
		return err.Error()
	}
	path, err := server.repositoryPath(repository)
	if err != nil {
		return err.Error()
	}
	return server.Token + " " + newREST(server, path, nil, nil).address("")
}

func TestTheHostChoosesTheForgeAndTheToken(t *testing.T) {
	for _, tt := range []struct{ url, named, want string }{
		{"https://github.com/a/b", "", "of-hub https://api.github.com/repos/a/b"},
		{"git@github.com:a/b.git", "", "of-hub https://api.github.com/repos/a/b"},
		{"http://hub.test/a/b", "", "of-enterprise https://hub.test/api/v3/repos/a/b"},
		{"https://acme.ghe.com/a/b", "", "of-tenant https://api.acme.ghe.com/repos/a/b"},
		{"https://gitlab.com/a/b/c", "", "of-lab https://gitlab.com/api/v4/projects/a%2Fb%2Fc"},
		{"ssh://git@lab.test:2222/a/b", "", "of-own-lab https://lab.test/api/v4/projects/a%2Fb"},
		{"http://tea.test:3000/code/a/b", "", "of-tea http://tea.test:3000/code/api/v1/repos/a/b"},
		{"git@tea.test:a/b", "", "of-tea http://tea.test:3000/code/api/v1/repos/a/b"},
		{"http://tea.test:3001/code/a/b", "", "no credential is stored for tea.test:3001"},
		{"http://tea.test:3000/coder/a/b", "", "no credential is stored for"},
		{"https://github.com.evil.test/a/b", "", "no credential is stored for"},
		{"https://slack.test/a/b", "", "no credential is stored for"},
		{"https://github.com/a/b/c", "", "on GitHub is OWNER/NAME"},
		{"https://twins.test/a/b", "", "there are 2 credentials for twins.test"},
		{"https://twins.test/a/b", "twin", "of-twin https://twins.test/api/v1/repos/a/b"},
		{"git@ssh.twins.test:a/b", "twin", "of-twin https://twins.test/api/v1/repos/a/b"},
		{"https://github.com/a/b", "twin", "its token is not sent to github.com"},
		{"https://twins.test/a/b", "twim", `did you mean "twin"`},
	} {
		c := Connector{Credentials: storedCredentials(), Named: map[string]string{credential.Gitea: tt.named}}
		if got := reach(t, c, tt.url); !strings.Contains(got, tt.want) {
			t.Errorf("%s with %q: got %q, want %q", tt.url, tt.named, got, tt.want)
		}
	}
}

// The real gh and glab are tested in e2e/forges. These fakes force answers that those give only for real hosts.
func TestTheLoginsOfThisMachineAreTheLastResort(t *testing.T) {
	bin := t.TempDir()
	t.Setenv("PATH", bin)
	for program, script := range map[string]string{
		"ssh": `case $3 in work) echo hostname ssh.github.com;; *) echo hostname "$3";; esac`,
		"gh":  `echo token-of-gh-7x9`,
	} {
		if err := os.WriteFile(filepath.Join(bin, program), []byte("#!/bin/sh\n"+script), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	c := Connector{Credentials: storedCredentials(), UseHostLogins: true, Redactor: &secret.Redactor{}}
	for url, want := range map[string]string{
		"work:a/b":                "of-hub https://api.github.com/repos/a/b",
		"http://other.test/a/b":   "token-of-gh-7x9 https://other.test/api/v3/repos/a/b",
		"git@other.test:a/b":      "token-of-gh-7x9 https://other.test/api/v3/repos/a/b",
		"http://127.0.0.1:81/a/b": "token-of-gh-7x9 http://127.0.0.1:81/api/v3/repos/a/b",
	} {
		if got := reach(t, c, url); got != want {
			t.Errorf("%s: got %q, want %q", url, got, want)
		}
	}
	if got := c.Redactor.Text("token-of-gh-7x9"); got != secret.Mask {
		t.Errorf("the login is shown as %q", got)
	}
}
