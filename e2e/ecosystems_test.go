//go:build projects

package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

// ecosystem is a project whose function add subtracts, on a machine where its developer has built it.
type ecosystem struct {
	name, folder string
	// install is what the developer has done. $SOURCE is a server of packages, which the sandbox cannot reach.
	install string
	// check is the one that nightherd must find.
	check string
	// source is the file with the fault. Without one, only the dry run is made, to spare a slow tool the nine runs of a fix.
	source string
}

const sampleProjects = "tools/projects/testdata/"

// publishCrate fills a registry for Cargo with one crate.
const publishCrate = `project=$PWD; mkdir -p ~/served/index/3/t ~/served/two-1.0.0/src .cargo; cd ~/served
	printf '[package]\nname = "two"\nversion = "1.0.0"\n' > two-1.0.0/Cargo.toml
	echo 'pub const TWO: i32 = 2;' > two-1.0.0/src/lib.rs; tar -czf two.crate two-1.0.0
	printf '{"dl": "%s/served/{crate}.crate"}' "$SOURCE" > index/config.json
	printf '{"name": "two", "vers": "1.0.0", "deps": [], "features": {}, "cksum": "%.64s"}' "$(sha256sum two.crate)" > index/3/t/two
	cd "$project"; printf '[registries.local]\nindex = "sparse+%s/served/index/"\n' "$SOURCE" > .cargo/config.toml
	`

func ecosystems() []ecosystem {
	return []ecosystem{{
		// In a fresh checkout uv builds the project again, with a backend that only its cache has.
		name: "uv", folder: sampleProjects + "uv", check: "make test", source: "src/calc/__init__.py",
		install: `echo "index-url = '$SOURCE/simple'" > uv.toml; printf '.venv\nuv.lock\n__pycache__\n' > .gitignore; uv sync`,
	}, {
		// Poetry keeps the environment in the home folder.
		name: "poetry", folder: sampleProjects + "poetry", check: "poetry run python -m unittest discover -s tests",
		install: `POETRY_VIRTUALENVS_OPTIONS_NO_PIP=true POETRY_KEYRING_ENABLED=false poetry install`,
	}, {
		// The setup finds the user's packages in place, and so downloads nothing.
		name: "pnpm", folder: sampleProjects + "pnpm", check: "pnpm test",
		install: `echo "registry=$SOURCE/npm/" > .npmrc; echo node_modules > .gitignore; pnpm install
			echo 'setup: pnpm install --frozen-lockfile' > .nightherd.yaml`,
	}, {
		// Without the ignored lockfile, Cargo would ask the registry for the latest version.
		name: "cargo", folder: sampleProjects + "cargo", check: "cargo test", source: "src/lib.rs",
		install: publishCrate + `printf 'target\nCargo.lock\n' > .gitignore; cargo fetch`,
	}, {
		// The version comes from a tag.
		name: "cmake", folder: sampleProjects + "cmake", source: "calc.c", install: "git tag 1.2.3",
		check: "cmake -S . -B /tmp/build && cmake --build /tmp/build && ctest --test-dir /tmp/build --output-on-failure",
	}, {
		// The packages have come through a mirror, which only the user's settings name.
		name: "maven", folder: "e2e/proof/testdata/maven", check: "mvn test",
		install: `mkdir ~/.m2; cp -R "$RUNNERS/m2" ~/.m2/repository
			for file in $(find ~/.m2 -name '*.jar' -o -name '*.pom'); do
				echo "${file##*/}>company=" >> "${file%/*}/_remote.repositories"
			done`,
	}, {
		name: "gradle", folder: sampleProjects + "gradle", check: "gradle test",
		install: `echo "source=$SOURCE/maven" >> gradle.properties; printf '.gradle\nbuild\n' > .gitignore
			JAVA_OPTS=-XX:TieredStopAtLevel=1 gradle --gradle-user-home ~/.gradle --no-daemon download`,
	}}
}

func devCache(t *testing.T, name string) string {
	cache, err := filepath.EvalSymlinks(testenv.Root() + "/.cache/" + name)
	if err != nil {
		t.Fatalf("%v; run `make test-projects`", err)
	}
	return cache
}

func (e ecosystem) open(t *testing.T) repo {
	r := newRepo(t)
	runners := devCache(t, "runners")
	managers := devCache(t, "managers")
	source := http.NewServeMux()
	source.Handle("/npm/", packageSource(projectCache(t)))
	source.Handle("/files/", packageSource(projectCache(t)))
	source.Handle("/simple/", packageSource(managers))
	source.Handle("/files/wheels/", packageSource(managers))
	source.Handle("/maven/", http.StripPrefix("/maven", http.FileServer(http.Dir(runners+"/m2"))))
	source.Handle("/served/", http.FileServer(http.Dir(r.Home)))
	path := r.Bin + ":" + managers + "/bin:" + r.Read(runners+"/path") + ":" + r.sh("echo $PATH")
	r.Env = append(r.Env, "SOURCE="+r.Serve(source), "RUNNERS="+runners, "PATH="+path)

	r.sh("git rm -q value test.sh")
	if err := os.CopyFS(r.Project, os.DirFS(testenv.Root()+"/"+e.folder)); err != nil {
		t.Fatal(err)
	}
	r.sh(e.install)
	r.commit()
	return r
}

func TestRealProjectsOfEachEcosystemWorkWithNoNetwork(t *testing.T) {
	t.Parallel()
	for _, e := range ecosystems() {
		t.Run(e.name, func(t *testing.T) {
			r := e.open(t)
			if e.source == "" {
				result := r.check(1)
				wantFields(t, result, object{"check": e.check, "before.refused_hosts": []string{}, "obstacles[1]": nil})
				wantText(t, result["advice"], "these tests fail", "adds")
				return
			}
			r.fake("sed -i 's/a - b/a + b/' " + e.source)
			var result object
			r.Nightherd("fix", "Make add add", "--require-proof", "--json").WantCode(0).Decode(&result)
			wantFields(t, result, object{"check": e.check, "change.files[0].path": e.source, "change.files[1]": nil})
			wantText(t, testenv.JSON(result["tests"]), "adds")
		})
	}
}
