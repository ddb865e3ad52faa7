package workspace

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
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
	// ManagedEnvs are among the folders.
	ManagedEnvs []managedEnv
}

// toolFolder is a folder of the host's, and where steps find it.
type toolFolder struct {
	Source, Destination string
	Kind                folderKind `json:"Use"`
}

// folderKind says how a tool uses a folder, and so what becomes of it if it is too large to copy.
type folderKind string

const (
	// An installation is never written.
	installation folderKind = "installed"
	// A packageStore is of use even if it can only be read.
	packageStore folderKind = "store"
	// A buildCache is of no use unless it can be written.
	buildCache folderKind = "cache"
)

// usualPrograms are shown wherever PATH finds them, so that a Makefile can run them.
const usualPrograms = `git make just task cmake ninja bazel go gofmt golangci-lint node npm npx corepack pnpm yarn bun deno
	python python3 pip pip3 uv poetry pytest tox ruff cargo rustc java javac mvn gradle ruby bundle php composer dotnet`

// toolchainVariables choose which of the user's toolchains runs, and hold no secret.
const toolchainVariables = "PYENV_VERSION RUSTUP_TOOLCHAIN CGO_ENABLED"

// homeFolder is a folder that a tool keeps below the home folder.
type homeFolder struct {
	// variable moves the folder from its usual place.
	variable, usual string
	// parts are what is shown of it. The tool keeps its logins beside them.
	parts string
	kind  folderKind
}

func homeFolders() []homeFolder {
	return []homeFolder{
		{"RUSTUP_HOME", ".rustup", ".", installation},
		{"PYENV_ROOT", ".pyenv", ".", installation},
		{"ASDF_DATA_DIR", ".asdf", ".", installation},
		{"MISE_DATA_DIR", ".local/share/mise", "installs shims", installation},
		{"VOLTA_HOME", ".volta", "bin tools", installation},
		{"UV_PYTHON_INSTALL_DIR", ".local/share/uv/python", ".", installation},
		{"CARGO_HOME", ".cargo", "registry git", packageStore},
		{"", ".m2", "repository wrapper", packageStore},
		{"GRADLE_USER_HOME", ".gradle", "caches wrapper jdks", buildCache},
		{"npm_config_cache", ".npm", "_cacache", buildCache},
		{"COREPACK_HOME", ".cache/node/corepack", ".", packageStore},
		{"PNPM_HOME", ".local/share/pnpm", ".tools", packageStore},
		{"PIP_CACHE_DIR", ".cache/pip", ".", buildCache},
		{"UV_CACHE_DIR", ".cache/uv", ".", buildCache},
	}
}

// inHome returns where the user has what usually lies at a path below the home folder.
func inHome(usual string) string {
	for variable, folder := range map[string]string{"XDG_CACHE_HOME": ".cache/", "XDG_DATA_HOME": ".local/share/"} {
		if rest, isBelow := strings.CutPrefix(usual, folder); isBelow && os.Getenv(variable) != "" {
			return filepath.Join(os.Getenv(variable), rest)
		}
	}
	return filepath.Join(os.Getenv("HOME"), usual)
}

// addToolchains finds the user's compilers and caches.
func (t *tools) addToolchains(ctx context.Context, runner *sandbox.Runner, s *Source) {
	t.Programs = slices.Concat(t.Programs, strings.Fields(usualPrograms))
	for _, f := range homeFolders() {
		t.addHomeFolder(runner, s, f)
	}
	t.addGo(ctx, runner, s)
	t.addPython(ctx, runner, s)
	t.addPnpmStore(runner, s)
	t.addJava()
	for name := range strings.FieldsSeq(toolchainVariables) {
		if text := os.Getenv(name); text != "" {
			t.Env[name] = text
		}
	}
	// With a new home folder, these would look for a newer version of themselves at every start.
	t.Env["npm_config_update_notifier"] = "false"
	t.Env["PIP_DISABLE_PIP_VERSION_CHECK"] = "1"
}

// addFolder reports whether it has added the folder. It passes over one that the operator's
// policy keeps from steps, and one that holds the repository or lies in it.
func (t *tools) addFolder(runner *sandbox.Runner, s *Source, f toolFolder) bool {
	resolved, err := runner.Admit(f.Source, false)
	if err != nil || !isDir(resolved) || taint.Within(resolved, s.Place) || taint.Within(s.Place, f.Destination) {
		return false
	}
	f.Source = resolved
	t.Folders = append(t.Folders, f)
	return true
}

func (t *tools) addHomeFolder(runner *sandbox.Runner, s *Source, f homeFolder) {
	dir := cmp.Or(os.Getenv(f.variable), inHome(f.usual))
	if !filepath.IsAbs(dir) {
		return
	}
	for part := range strings.FieldsSeq(f.parts) {
		source := filepath.Join(dir, part)
		if f.kind != installation {
			// A cache goes where the tool will look, which leaves the folder around it free for locks.
			t.addFolder(runner, s, toolFolder{source, filepath.Join(sandbox.Home, f.usual, part), f.kind})
			continue
		}
		// An installation has its own path written into it, so it stays where it is.
		if t.addFolder(runner, s, toolFolder{source, source, f.kind}) {
			t.Env[f.variable] = dir
		}
	}
}

// addGo leaves Go's folders where they are, because its build cache is keyed by the paths of the modules.
func (t *tools) addGo(ctx context.Context, runner *sandbox.Runner, s *Source) {
	settings := goSettings(ctx, "GOMODCACHE", "GOCACHE", "GOFLAGS")
	for _, f := range []homeFolder{{variable: "GOMODCACHE", kind: packageStore}, {variable: "GOCACHE", kind: buildCache}} {
		dir := settings[f.variable]
		if filepath.IsAbs(dir) && t.addFolder(runner, s, toolFolder{dir, dir, f.kind}) {
			t.Env[f.variable] = dir
		}
	}
	// A user who has never built anything has no cache, but the runs of a check should still share one.
	if dir := settings["GOCACHE"]; filepath.IsAbs(dir) && !isDir(dir) && !taint.Within(s.Place, dir) {
		empty := s.path("empty", "go-build")
		if os.MkdirAll(empty, 0o755) == nil {
			t.Folders = append(t.Folders, toolFolder{empty, dir, buildCache})
			t.Env["GOCACHE"] = dir
		}
	}
	if flags := settings["GOFLAGS"]; flags != "" {
		t.Env["GOFLAGS"] = flags
	}
}

// addPnpmStore shows the store that pnpm has filled the user's node_modules from, at its own path.
// With any other store, `pnpm install` would throw those away and download them all again.
func (t *tools) addPnpmStore(runner *sandbox.Runner, s *Source) {
	// The file is YAML, or in later versions JSON. Only a path that has the usual name of a store is believed.
	storeDir := regexp.MustCompile(`(?m)^ *"?storeDir"?: "?(/.*(?:pnpm/store|pnpm-store)/v\d+)"?,?$`)
	for _, name := range s.Shown {
		match := storeDir.FindStringSubmatch(readText(filepath.Join(s.Repository, name, ".modules.yaml")))
		if match == nil {
			continue
		}
		store := filepath.Clean(match[1])
		if t.addFolder(runner, s, toolFolder{store, store, packageStore}) {
			t.Env["npm_config_store_dir"] = filepath.Dir(store)
			t.Env["pnpm_config_store_dir"] = filepath.Dir(store)
			return
		}
	}
}

// addJava shows the JDK that Maven and Gradle would take, which need not be the one on PATH.
func (t *tools) addJava() {
	// Maven otherwise disregards what it has downloaded through a mirror, since steps lack the settings that name it.
	t.Env["MAVEN_OPTS"] = "-Daether.enhancedLocalRepository.trackingFilename=_nightherd.repositories"

	home := os.Getenv("JAVA_HOME")
	if !filepath.IsAbs(home) || realPath(filepath.Join(home, "bin", "java")) == "" {
		return
	}
	t.Env["JAVA_HOME"] = realPath(home)
	t.Programs = append(t.Programs, filepath.Join(realPath(home), "bin", "java"))
}

// toolOutput returns what one of the user's tools prints, or "" if they do not have it. It runs
// outside any project, whose files could choose what is run.
func toolOutput(ctx context.Context, name string, args ...string) string {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = "/"
	cmd.Env = append(os.Environ(), "GOTOOLCHAIN=local", "COLUMNS=1000", "npm_config_update_notifier=false")
	cmd.WaitDelay = time.Second
	printed, _ := cmd.Output()
	return string(printed)
}

// goSettings returns some of Go's variables, or none if the user has no Go.
func goSettings(ctx context.Context, names ...string) map[string]string {
	var settings map[string]string
	printed := toolOutput(ctx, "go", append([]string{"env", "-json"}, names...)...)
	_ = json.Unmarshal([]byte(printed), &settings)
	return settings
}
