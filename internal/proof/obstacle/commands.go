package obstacle

import (
	"cmp"
	"fmt"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/proof/discover"
	"github.com/nightherd-dev/nightherd/internal/suggest"
	"github.com/nightherd-dev/nightherd/internal/workspace/project"
)

// notFoundCode is the exit code of a shell that cannot find a command.
const notFoundCode = 127

// usualCommands are what a misspelt one is compared with.
const usualCommands = "pytest python3 npm pnpm yarn node cargo make cmake ctest mvn gradle poetry"

// missingCommands returns the commands that a shell, make, env, Node or Go has not found.
func (s *search) missingCommands() []string {
	const name = `([\w./+@-]+)`
	return s.named(
		`(?m)(?:sh|\d|exec): `+name+`: (?:command )?not found$`,
		`(?m)^g?make(?:\[\d+\])?: `+name+`: (?:No such file or directory|[Cc]ommand not found)$`,
		`(?m)env: ['‘]?`+name+`['’]?: No such file or directory$`,
		`spawn(?:Sync)? `+name+` ENOENT`,
		`exec: "`+name+`": executable file not found`,
	)
}

func (s *search) findCommands() {
	for _, name := range s.missingCommands() {
		_, err := exec.LookPath(name)
		switch {
		case strings.Contains(name, "/") && (!path.IsAbs(name) || strings.HasPrefix(name, s.Place+"/")):
			// It is a file in the repository.
		case err == nil && !slices.Contains(s.Project.Programs, name):
			s.add(Obstacle{
				Problem: fmt.Sprintf("you have the program %s, and the sandbox does not", name),
				Remedy:  project.Settings{Programs: []string{name}},
			})
		case err != nil && s.endedForLackOfCommand():
			s.add(Obstacle{Problem: s.describeUnknownCommand(name), Mendable: s.changeCouldSupply(name)})
		}
	}
}

// endedForLackOfCommand tells a command that the check needs from one that a script only tries.
func (s *search) endedForLackOfCommand() bool {
	return s.Run.ExitCode == notFoundCode || s.says(`(?i)(error|code|status):? 127\b|ELIFECYCLE`)
}

func (s *search) describeUnknownCommand(name string) string {
	problem := fmt.Sprintf("the command %s is not found, in the sandbox or on your PATH", name)
	if closest, found := suggest.Closest(name, strings.Fields(usualCommands)); found && closest != name {
		problem += fmt.Sprintf(" (did you mean %s?)", closest)
	}
	if hasWord(strings.Join(s.Project.Lines(), "\n"), name) {
		return problem + "; install it, or correct " + project.FileName
	}
	return problem + "; install it, have `setup` install it, or give another check with --verify"
}

// changeCouldSupply reports whether the task may be to provide a command, or to do without it. A change
// cannot put a command on PATH for the check's own line, unless something there installs it or adds to PATH.
func (s *search) changeCouldSupply(name string) bool {
	if !s.taskNames(name) || path.IsAbs(name) {
		return false
	}
	installs := s.Project.Setup != "" || regexp.MustCompile(`PATH=|\b(install|link|activate|run|exec)\b`).MatchString(s.Check)
	return installs || !hasWord(s.lines(), name)
}

// findUninstalled reports whether the check lacks packages that the project declares.
func (s *search) findUninstalled() bool {
	if install, found := discover.NodeInstall(s.Files, s.Folder); found {
		hasModules := slices.ContainsFunc(s.Shown, func(name string) bool { return path.Base(name) == "node_modules" })
		lacking := slices.DeleteFunc(s.named(`Cannot find (?:module|package) '(@[\w.-]+/[\w.-]+|\w[\w.-]*)`), install.IsUndeclared)
		for _, name := range s.missingCommands() {
			// A package's command often has another name than the package.
			if _, err := exec.LookPath(name); err != nil && (!install.IsUndeclared(name) || !hasModules && !hasWord(s.lines(), name)) {
				lacking = append(lacking, name)
			}
		}
		const notInstalled = `find the node_modules state file|doesn't seem to (be present|have been installed)|ERR_PNPM_FETCH|node_modules missing`
		if !hasModules && s.Project.Setup == "" && s.says(notInstalled) {
			lacking = append(lacking, "node_modules")
		}
		if s.addUninstalled(install, lacking) {
			return true
		}
	}
	install, found := discover.PythonInstall(s.Files, s.Folder, isInstalled)
	if !found {
		return false
	}
	lacking := s.named(
		`No module named '?(\w+)(?:'|\s|$)`,
		`No package metadata was found for ([\w.-]+)`,
		`unrecognized arguments: --(cov)\b`,
	)
	lacking = append(lacking, slices.DeleteFunc(s.missingCommands(), isInstalled)...)
	return s.addUninstalled(install, slices.DeleteFunc(lacking, install.IsUndeclared))
}

func isInstalled(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

func (s *search) addUninstalled(install discover.Install, lacking []string) bool {
	if len(lacking) == 0 {
		return false
	}
	o := Obstacle{Problem: fmt.Sprintf("the check needs %s, which is not installed in the workspace", lacking[0])}
	if s.Project.Setup != "" {
		o.Problem += fmt.Sprintf(", even after `setup`; try `%s` there", install.Setup)
		o.Mendable = s.taskNames(lacking[0])
		s.add(o)
		return true
	}
	o.Remedy = project.Settings{Setup: install.Setup, AllowPackages: !s.Packages}
	if install.Activate != "" && !strings.Contains(s.Check, install.Activate) {
		o.Remedy.Verify = install.Activate + " && " + s.Check
	}
	// A check that installs for itself takes up a change to what is declared.
	o.Mendable = s.taskNames(lacking[0]) && regexp.MustCompile(`\b(install|ci|sync|uv run)\b`).MatchString(s.Check)
	s.add(o)
	return true
}

// findFailedPreparation is for a setup or a service that has failed for no known reason. That is
// the task's business only if the project's own code may be at fault.
func (s *search) findFailedPreparation() {
	if s.Run.InSetup {
		pointsAtSource := slices.ContainsFunc(s.named(`([\w./@+-]+\.\w+)(?:[:(]\[?|", line )\d+`), s.isTracked)
		s.add(Obstacle{
			Problem:  "`setup` fails: " + tellingLine(s.text),
			Mendable: pointsAtSource || s.taskNames("setup") || s.taskNamesFileIn(s.Project.Setup),
		})
		return
	}
	service, failed := s.Project.FailedService(s.Run.Output)
	if !failed {
		return
	}
	const runsProject = `(^|[\s;&|(])(npm|pnpm|yarn|bun|make|cargo|go run|mvn|\./\S+)(\s|$)`
	isOwn := regexp.MustCompile(runsProject).MatchString(service.Run) || slices.ContainsFunc(strings.Fields(service.Run), s.isTracked)
	s.add(Obstacle{
		Problem:  fmt.Sprintf("the service `%s` does not start: %s", service.Run, tellingLine(s.text)),
		Mendable: isOwn || s.taskNamesFileIn(service.Run+" "+service.Init),
	})
}

func (s *search) taskNamesFileIn(line string) bool {
	return slices.ContainsFunc(matches(line, `([\w-]+\.[a-z]+)\b`), s.taskNames)
}

// tellingLine returns the first line that speaks of an error, or else the last line.
func tellingLine(text string) string {
	text = strings.TrimSpace(text)
	line := regexp.MustCompile(`(?im)^.*\b(error|fatal|err_\w+)\b.*$`).FindString(text)
	line = cmp.Or(line, text[strings.LastIndexByte(text, '\n')+1:], "it has printed nothing")
	return fmt.Sprintf("%.300s", strings.TrimSpace(line))
}
