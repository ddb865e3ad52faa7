package discover

import (
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// Install is how a project's packages are installed.
type Install struct {
	// Setup is the shell line that installs them. Build, if set, is the one that builds the project.
	Setup, Build string
	// Activate, if set, is a command that the check must begin with in order to find them.
	Activate string
	// IsUndeclared reports whether installing would not provide a module or a command.
	IsUndeclared func(name string) bool
}

// NodeInstall returns false unless a folder has a package.json.
func NodeInstall(repository Repository, folder string) (Install, bool) {
	p := project{Repository: repository, dir: path.Clean(folder)}
	if !p.has("package.json") {
		return Install{}, false
	}
	manager := packageManager(p)
	install := Install{Setup: manager + " install"}
	isLocked := slices.ContainsFunc(withParents(p.dir), func(dir string) bool {
		above := project{Repository: repository, dir: dir}
		return above.first("package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb") != ""
	})
	switch {
	case isLocked && manager == "npm":
		install.Setup = "npm ci"
	case isLocked && manager != "yarn": // The versions of Yarn have different flags for this.
		install.Setup += " --frozen-lockfile"
	}

	var file struct{ Dependencies, DevDependencies, Scripts map[string]any }
	_ = json.Unmarshal([]byte(p.text("package.json")), &file) // What npm could not read either declares nothing.
	if file.Scripts["build"] != nil {
		install.Build = manager + " run build"
	}
	install.IsUndeclared = func(name string) bool { return file.Dependencies[name] == nil && file.DevDependencies[name] == nil }
	return install, true
}

// pyproject has the parts of pyproject.toml that say what to install.
type pyproject struct {
	Project struct {
		Name   string
		Extras map[string]any `toml:"optional-dependencies"`
	}
	Groups map[string]any `toml:"dependency-groups"`
}

// PythonInstall returns false unless a folder holds a Python project. It uses uv or Poetry only if the user has them.
func PythonInstall(repository Repository, folder string, isInstalled func(program string) bool) (Install, bool) {
	p := project{Repository: repository, dir: path.Clean(folder)}
	if !hasPythonManifest(p) && len(pythonTests(p)) == 0 {
		return Install{}, false
	}
	var file pyproject
	_ = toml.Unmarshal([]byte(p.text("pyproject.toml")), &file) // What pip could not read either declares nothing.
	install := Install{Activate: ". .venv/bin/activate", IsUndeclared: func(name string) bool { return !pythonDeclares(p, file, name) }}
	extra, group := forTests(file.Project.Extras), forTests(file.Groups)
	switch {
	case p.has("uv.lock") && isInstalled("uv"):
		install.Setup = "uv sync --frozen" + option(" --extra ", extra) + option(" --group ", group)
	case p.has("poetry.lock") && isInstalled("poetry"):
		install.Setup = "python3 -m venv .venv && . .venv/bin/activate && poetry install" + option(" --extras ", extra)
	default:
		install.Setup = pipLine(p, extra, group)
	}
	return install, true
}

func pipLine(p project, extra, group string) string {
	line := "python3 -m venv .venv && .venv/bin/pip install"
	if group != "" {
		line += " -U pip && .venv/bin/pip install --group " + group // Only a recent pip knows of groups.
	}
	isPackage := p.has("setup.py") || regexp.MustCompile(`(?m)^\[(project|build-system)\]`).MatchString(p.text("pyproject.toml"))
	switch {
	case isPackage && extra != "":
		line += " -e '.[" + extra + "]'"
	case isPackage:
		line += " -e ."
	}
	line += option(" -r ", p.first("requirements.txt"))
	line += option(" -r ", p.first(testRequirements()...))
	return line + " pytest"
}

func testRequirements() []string {
	return strings.Fields(`requirements-test.txt test-requirements.txt requirements/test.txt requirements/tests.txt tests/requirements.txt
		requirements-dev.txt dev-requirements.txt requirements_dev.txt requirements/dev.txt`)
}

// forTests returns the name of the group or the extra that has the packages for the tests, or "".
func forTests(groups map[string]any) string {
	names := slices.Collect(maps.Keys(groups))
	for _, name := range []string{"test", "tests", "testing", "dev"} {
		if slices.Contains(names, name) {
			return name
		}
	}
	return ""
}

func option(flag, argument string) string {
	if argument == "" {
		return ""
	}
	return flag + argument
}

// pythonDeclares reports whether a module is the test runner, a dependency, or the project's own code
// that has to be installed. Any other may be one that is still to be written.
func pythonDeclares(p project, file pyproject, module string) bool {
	normalize := strings.NewReplacer("_", "-", ".", "-").Replace
	name := normalize(strings.ToLower(module))
	if name == "pytest" || p.first("src/"+module+"/__init__.py", "src/"+module+".py") != "" {
		return true
	}
	if name == normalize(strings.ToLower(file.Project.Name)) {
		return p.first(strings.ReplaceAll(module, "-", "_")+"/__init__.py", module+".py") != ""
	}
	// A package's name often has "py" or "python" in addition to its module's.
	const before, after = `(?m)(^|["']) *(py|python-|pytest-)?`, `(s|-?py|-python)? *($|["'<>=~!\[;(])`
	requirement := regexp.MustCompile(before + regexp.QuoteMeta(name) + after)
	manifests := append(strings.Fields("pyproject.toml setup.py setup.cfg requirements.txt"), testRequirements()...)
	return slices.ContainsFunc(manifests, func(manifest string) bool {
		return requirement.MatchString(normalize(strings.ToLower(p.text(manifest))))
	})
}
