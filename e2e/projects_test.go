//go:build projects

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
)

// realProject is one in tools/projects/testdata, whose test fails.
type realProject struct {
	name string
	// install is what its developer has done, with $CACHE as what setup.sh has downloaded.
	install string
	// installs is a check that starts without the dependencies.
	check, installs string
	// complaint is what the failing test says, and repair ends that.
	complaint, repair string
}

func realProjects() []realProject {
	return []realProject{{
		name: "go", check: "go test ./...", installs: "go test ./...", complaint: "wrong words", repair: `sed -i 's/Split(text, " ")/Fields(text)/' words.go`,
		install: `mkdir -p ~/go/pkg ~/.cache; cp -R $CACHE/gomod ~/go/pkg/mod; cp -R $CACHE/gocache ~/.cache/go-build`,
	}, {
		name: "node", check: "npm test", installs: "npm install --no-audit --no-package-lock && npm test", complaint: "wrong seconds", repair: "sed -i s/100/1000/ seconds.js",
		install: `npm install --offline --no-audit --no-save $CACHE/ms-*.tgz`,
	}, {
		name: "python", check: ".venv/bin/python -m pytest", complaint: "wrong zone", repair: "sed -i 's/, ignoretz=True//' src/dates/__init__.py",
		installs: "python3 -m pip install -q --target /tmp/site python-dateutil && PYTHONPATH=/tmp/site:src:tests python3 -c 'from test_dates import *; test_the_zone_is_kept()'",
		// The last part is what an editable install leaves: the project's absolute path.
		install: `python3 -m venv --without-pip .venv; for site in .venv/lib/*/site-packages; do cp -R $CACHE/site/* $site; echo "$PWD/src" > $site/dates.pth; done`,
	}}
}

func projectCache(t *testing.T) string { return devCache(t, "projects") }

// open returns a host with the project, and with Go and Python reached through its home folder.
func (p realProject) open(t *testing.T) repo {
	r := newRepo(t)
	r.Env = append(r.Env, "CACHE="+projectCache(t))
	r.sh(`git rm -q value test.sh; ln -s $CACHE/goroot/bin/go $CACHE/python3 ~/bin`)
	if err := os.CopyFS(r.Project, os.DirFS(testenv.Root()+"/tools/projects/testdata/"+p.name)); err != nil {
		t.Fatal(err)
	}
	r.commit()
	return r
}

func TestRealProjectsAreFixedByRealAgents(t *testing.T) {
	t.Parallel()
	for _, p := range realProjects() {
		t.Run(p.name, func(t *testing.T) {
			r := p.open(t)
			r.sh(p.install)
			const everything = "find ~ -path ~/.local/state -prune -o -path ~/.config -prune -o -name .git -prune -o -type f -printf '%p %s %T@\\n' | grep -v /.codex/ | sort | cksum"
			before := r.sh(everything)
			for _, agent := range []string{"claude", "codex"} {
				model := &scripted.Model{Commands: []string{p.repair + " && " + p.check + " && echo $((6 * 7)) passed-here"}, Answer: "Repaired."}
				r.login(scripted.Cases{{Model: model}})
				result := r.fix(0, "--agent", agent, "--verify", p.check)
				wantFields(t, result, object{"before.passed": false, "after.passed": true, "change.additions": 1, "change.deletions": 1, "after.refused_hosts": []string{}})
				wantText(t, result["before"], p.complaint)
				if agent == "claude" { // Codex stops waiting for a command after ten seconds
					wantText(t, (&realAgent{model: model}).sent(), "42 passed-here")
				}
			}
			r.want(everything, before)
		})
	}
}

// packageSource serves what setup.sh has downloaded, as Go, npm and pip each expect it.
func packageSource(cache string) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/go/", http.StripPrefix("/go", http.FileServer(http.Dir(cache+"/gomod/cache/download"))))
	mux.Handle("/files/", http.StripPrefix("/files", http.FileServer(http.Dir(cache))))
	mux.HandleFunc("/npm/ms", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, testenv.JSON(object{"name": "ms", "dist-tags": object{"latest": "2.1.3"}, "versions": object{"2.1.3": object{
			"name": "ms", "version": "2.1.3", "dist": object{"tarball": "http://" + r.Host + "/files/ms-2.1.3.tgz"},
		}}}))
	})
	mux.HandleFunc("/simple/", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		wheels, _ := os.ReadDir(cache + "/wheels")
		for _, wheel := range wheels {
			fmt.Fprintf(w, `<a href="/files/wheels/%s">%[1]s</a>`, wheel.Name())
		}
	})
	return mux
}

func TestRealProjectsReachOnlyTheUsersPackageSources(t *testing.T) {
	t.Parallel()
	for _, p := range realProjects() {
		t.Run(p.name, func(t *testing.T) {
			r := p.open(t)
			source := r.Serve(packageSource(projectCache(t)))
			r.Write(r.Home+"/.config/go/env", "GOPROXY="+source+"/go\nGOSUMDB=off\nGOCACHE="+projectCache(t)+"/gocache\n")
			r.Write(r.Home+"/.npmrc", "registry="+source+"/npm/\n")
			r.Write(r.Home+"/.config/pip/pip.conf", "[global]\nindex-url = "+strings.Replace(source, "//", "//me:hunter2@", 1)+"/simple\n")
			r.fake(p.repair)
			wantFields(t, r.fix(1, "--verify", "curl -fsS "+source+"/npm/ms", "--attempts", "1"), object{"after.passed": false})
			result := r.fix(0, "--verify", "env; "+p.installs, "--allow-packages")
			wantText(t, result["before"], p.complaint)
			wantNoText(t, result, "hunter2")
		})
	}
}
