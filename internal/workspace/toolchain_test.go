package workspace

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
)

// surveyTools returns a source with its toolchains, after a script has run in the user's repository.
func surveyTools(t *testing.T, script string, shown ...string) *Source {
	t.Helper()
	s, err := newSource(t, Options{Repository: newRepository(t, script)})
	if err != nil {
		t.Fatal(err)
	}
	runner := sandbox.NewRunner(sandbox.Policy{})
	t.Cleanup(runner.Close)
	s.Shown = shown
	s.Tools.Env = map[string]string{}
	s.Tools.addToolchains(t.Context(), runner, s)
	return s
}

// shownBelow lists the host's folders in dir that steps have.
func shownBelow(s *Source, dir string) []string {
	var names []string
	for _, f := range s.Tools.Folders {
		if name, isBelow := strings.CutPrefix(f.Source, dir+"/"); isBelow {
			names = append(names, name)
		}
	}
	return names
}

func TestPoetryNamesAnEnvironmentAfterThePathOfItsProject(t *testing.T) {
	const env = "/envs/shop-PLjHY8pQ-py3.11"
	if !isPoetrysFor(env, "/src/shop") || isPoetrysFor(env, "/src/shop2") {
		t.Errorf("%s is not for /src/shop alone", env)
	}
}

func TestOnlyTheProjectsOwnEnvironmentIsShown(t *testing.T) {
	data := t.TempDir()
	t.Setenv("XDG_DATA_HOME", data)
	s := surveyTools(t, `mkdir api; touch api/Pipfile`+commitAll+`project=$PWD; cd `+data+`
		for name in ours theirs; do mkdir -p virtualenvs/$name; echo 'home = /opt/python/bin' > virtualenvs/$name/pyvenv.cfg; done
		echo "$project/api" > virtualenvs/ours/.project; echo "$project/.." > virtualenvs/theirs/.project`)
	wantList(t, "the folders", shownBelow(s, data), "virtualenvs/ours")
	if got := s.EnvManagers(); len(got) != 1 || got["api"] != "pipenv" {
		t.Errorf("the managers are %v", got)
	}
	if !slices.Contains(s.Tools.Programs, "/opt/python/bin/python3") || s.Tools.Env["WORKON_HOME"] != data+"/virtualenvs" {
		t.Errorf("the programs are %v, and the variables %v", s.Tools.Programs, s.Tools.Env)
	}
}

func TestNodeModulesCanNameOnlyAStoreOfPnpms(t *testing.T) {
	dir := t.TempDir()
	s := surveyTools(t, `mkdir -p a b `+dir+`/private `+dir+`/pnpm/store/v10
		echo 'storeDir: `+dir+`/private' > a/.modules.yaml
		echo '  "storeDir": "`+dir+`/pnpm/store/v10",' > b/.modules.yaml`, "a", "b")
	wantList(t, "the folders", shownBelow(s, dir), "pnpm/store/v10")
}

func TestTheUsersChoiceOfToolchainsIsKept(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("JAVA_HOME", dir+"/current")
	t.Setenv("RUSTUP_TOOLCHAIN", "nightly")
	t.Setenv("XDG_CACHE_HOME", dir+"/cache")
	s := surveyTools(t, "cd "+dir+"; mkdir -p 21/bin cache/uv; touch 21/bin/java; ln -s 21 current")
	if env := s.Tools.Env; env["JAVA_HOME"] != dir+"/21" || env["RUSTUP_TOOLCHAIN"] != "nightly" {
		t.Errorf("the variables are %v", env)
	}
	if !slices.Contains(s.Tools.Programs, filepath.Join(dir, "21/bin/java")) || !slices.Contains(shownBelow(s, dir), "cache/uv") {
		t.Errorf("the programs are %v, and the folders %v", s.Tools.Programs, s.Tools.Folders)
	}
}
