package workspace

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/security/taint"
)

// tools is what steps have of the host, beyond the system, in order to build a project.
type tools struct {
	Programs []string
	Folders  []toolFolder
	Env      map[string]string
	Hosts    []string
}

type toolFolder struct {
	Source, Destination string
	Use                 use
}

// use says how a tool uses a folder, and so what becomes of it where there are no overlays.
type use string

const (
	installed use = "installed" // never written
	store     use = "store"     // of use even if it can only be read
	cache     use = "cache"     // of no use unless it can be written
)

// usualPrograms are shown wherever PATH finds them, so that a Makefile can run them.
const usualPrograms = `git make just task cmake ninja bazel go gofmt golangci-lint node npm npx corepack pnpm yarn bun deno
	python python3 pip pip3 uv poetry pytest tox ruff cargo rustc java javac mvn gradle ruby bundle php composer dotnet`

// homeFolder is a folder that a tool keeps below the home folder.
type homeFolder struct {
	variable, usual string // the variable moves it
	// parts are what is shown of it. Logins are kept beside them.
	parts string
	use   use
}

func homeFolders() []homeFolder {
	return []homeFolder{
		{"RUSTUP_HOME", ".rustup", ".", installed},
		{"PYENV_ROOT", ".pyenv", ".", installed},
		{"ASDF_DATA_DIR", ".asdf", ".", installed},
		{"MISE_DATA_DIR", ".local/share/mise", "installs shims", installed},
		{"VOLTA_HOME", ".volta", "bin tools", installed},
		{"UV_PYTHON_INSTALL_DIR", ".local/share/uv/python", ".", installed},
		{"CARGO_HOME", ".cargo", "registry git", store},
		{"", ".m2", "repository wrapper", store},
		{"GRADLE_USER_HOME", ".gradle", "caches wrapper", cache},
		{"npm_config_cache", ".npm", "_cacache", cache},
		{"COREPACK_HOME", ".cache/node/corepack", ".", store},
		{"PIP_CACHE_DIR", ".cache/pip", ".", cache},
		{"UV_CACHE_DIR", ".cache/uv", ".", cache},
	}
}

// addToolchains finds the user's compilers and caches. What the operator's policy keeps
// from steps is passed over.
func (t *tools) addToolchains(ctx context.Context, runner *sandbox.Runner, s *Source) {
	t.Programs = slices.Concat(t.Programs, strings.Fields(usualPrograms))
	add := func(source, destination string, u use) bool {
		real, err := runner.Admit(source, false)
		if err != nil || !isDir(real) || taint.Within(real, s.Place) || taint.Within(s.Place, destination) || u == cache && !s.Overlays {
			return false
		}
		t.Folders = append(t.Folders, toolFolder{real, destination, u})
		return true
	}
	for _, f := range homeFolders() {
		dir := cmp.Or(os.Getenv(f.variable), filepath.Join(os.Getenv("HOME"), f.usual))
		for part := range strings.FieldsSeq(f.parts) {
			// An installation has its own path written into it. A cache goes where the tool
			// will look, which leaves the folder around it free for locks.
			if source := filepath.Join(dir, part); !filepath.IsAbs(dir) {
				break
			} else if f.use != installed {
				add(source, filepath.Join(sandbox.Home, f.usual, part), f.use)
			} else if add(source, source, f.use) {
				t.Env[f.variable] = dir
			}
		}
	}
	// Go's build cache is keyed by the paths of the modules, so they stay where they are.
	settings := goSettings(ctx, "GOMODCACHE", "GOCACHE", "GOFLAGS")
	for _, f := range []homeFolder{{variable: "GOMODCACHE", use: store}, {variable: "GOCACHE", use: cache}} {
		if dir := settings[f.variable]; filepath.IsAbs(dir) && add(dir, dir, f.use) {
			t.Env[f.variable] = dir
		}
	}
	if flags := settings["GOFLAGS"]; flags != "" {
		t.Env["GOFLAGS"] = flags
	}
	// With a new home folder, these would look for a newer self at every start.
	t.Env["npm_config_update_notifier"], t.Env["PIP_DISABLE_PIP_VERSION_CHECK"] = "false", "1"
	t.addInterpreters(s)
}

// addInterpreters shows the Python that each virtual environment links to, and the
// environment that is active, which may lie outside the repository.
func (t *tools) addInterpreters(s *Source) {
	for _, name := range s.Shown {
		for line := range strings.Lines(readText(filepath.Join(s.Repository, name, "pyvenv.cfg"))) {
			if key, dir, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "home" {
				t.Programs = append(t.Programs, filepath.Join(strings.TrimSpace(dir), "python3"), filepath.Join(strings.TrimSpace(dir), "python"))
			}
		}
	}
	if active := os.Getenv("VIRTUAL_ENV"); active != "" {
		t.Env["VIRTUAL_ENV"] = active
	}
}

// askTool returns what one of the user's tools prints, or "" if they do not have it. It runs
// in no project, whose files could choose what is run.
func askTool(ctx context.Context, name string, args ...string) string {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = "/", append(os.Environ(), "GOTOOLCHAIN=local", "COLUMNS=1000", "npm_config_update_notifier=false"), time.Second
	printed, _ := cmd.Output()
	return string(printed)
}

func goSettings(ctx context.Context, names ...string) (settings map[string]string) {
	_ = json.Unmarshal([]byte(askTool(ctx, "go", append([]string{"env", "-json"}, names...)...)), &settings) // there may be no Go
	return settings
}
