package e2e

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
)

// The real older versions are for `make test-bubblewrap`. This one has the usage text of 0.6.1, and
// lends no capabilities, as under Ubuntu's AppArmor. So there are no overlays.
func TestFixWritesBesideDependenciesOnAHostWithoutOverlays(t *testing.T) {
	r := newRepo(t)
	bwrap, err := exec.LookPath("bwrap")
	if err != nil {
		t.Fatal(err)
	}
	r.Fake("bwrap", `case "$*" in
		--help) `+bwrap+` --help | grep -v -e --size -e -userns -e bind-fd -e overlay; exit ;;
		*--cap-add*) exit 1 ;;
		esac
		exec `+bwrap+` "$@"`)
	const useAndSpoil = `test "$(cat node_modules/lib ~/.npm/_cacache/entry | uniq)" = mine &&
		echo spoilt | tee node_modules/lib ~/.npm/_cacache/entry`
	r.Write(".gitignore", "node_modules\n")
	r.Write("package.json", "{}")
	r.Write("test.sh", useAndSpoil+" || exit\n"+r.Read("test.sh"))
	r.commit()
	r.Write("node_modules/lib", "mine\n")
	r.Write(r.Home+"/.npm/_cacache/entry", "mine\n")
	r.fake(useAndSpoil + " && " + solve)

	wantFields(t, r.fix(0), object{"passed": true})
	r.want("cat node_modules/lib ~/.npm/_cacache/entry", "mine\nmine")
}

func TestTheJobForGitHubActionsPushesABranch(t *testing.T) {
	r := newRepo(t)
	r.addMakefile()
	r.sh("git init -q --bare ../origin; git remote add origin ../origin; rm ~/.gitconfig")
	scripts := strings.Split(r.Read(testenv.Root()+"/packaging/github-actions.yml"), "run: |\n")
	storeKey, _, _ := strings.Cut(scripts[len(scripts)-2], "- name:")
	r.shellWithNightherd("KEY=" + realKey + "\n" + storeKey)
	wantText(t, r.Nightherd("credentials", "list").Stdout, "anthropicApi")

	model := &scripted.Model{Commands: []string{solve}, Answer: "Done.", Accept: scripted.Only(realKey)}
	r.SetCredential("anthropic", "anthropicApi", map[string]string{"apiKey": realKey, "url": r.Serve(model)})
	r.shellWithNightherd("TASK='--make it 42'\n" + scripts[len(scripts)-1])
	r.want(`cd ../origin; git show "$(git for-each-ref --format='%(refname)' refs/heads/nightherd)":value`, "42")
}
