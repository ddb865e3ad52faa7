package gitguard

import (
	"strings"
	"testing"
)

func (h *host) wantSecret(folder, want string) {
	h.Helper()
	got := strings.Join(SecretEnvFiles(folder, []string{h.project + "/hidden"}), " ")
	if got = strings.ReplaceAll(got, folder+"/", ""); got != want {
		h.Errorf("got %q, want %q", got, want)
	}
}

func TestEnvFilesThatGitDoesNotTrackAreSecret(t *testing.T) {
	h := newHost(t, `mkdir -p a/b/c/d .envs/prod hidden node_modules/x tools/.env; touch .env.test a/.env.example; git add .
		printf '.env\n.env.sample\nprivate\n' > .gitignore
		touch .env .envrc .env.sample a/.env.template 'a/b/c/d/.env.[local]' .envs/prod/db private
		touch hidden/.env node_modules/x/.env tools/.env/pyvenv.cfg a/my.env
		ln -s ../private a/.env; ln -s ../.env.example a/b/.env
		git clone -q ../remote.git inner; touch inner/.env inner/.env.ci; git -C inner add .env.ci`)
	h.wantSecret(h.project, ".env .env.sample .envrc .envs/prod/db a/b/c/d/.env.[local] inner/.env private")
}

func TestOutsideARepositoryOnlyTemplatesAreNotSecret(t *testing.T) {
	h := newHost(t, "mkdir ../plain; touch ../plain/.env ../plain/.env.example")
	h.wantSecret(h.root+"/plain", ".env")
}

func TestIfGitCannotSayEveryEnvFileIsSecret(t *testing.T) {
	h := newHost(t, "touch .env.test; git add .; echo broken > .git/index")
	h.wantSecret(h.project, ".env.test")
}
