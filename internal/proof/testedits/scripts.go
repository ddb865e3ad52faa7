package testedits

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// maxScriptLookups bounds how many possible paths are looked for while the check's scripts are followed.
const maxScriptLookups = 20_000

// scriptRole is what a file that the check reaches is to it.
type scriptRole int

const (
	// drivesCheck is for a script that runs or judges tests.
	drivesCheck scriptRole = iota + 1
	// helpsCheck is for a script that is run for its exit code. It may just as well be the code under test.
	helpsCheck
	// sourcedByCheck is for a shell library, whose `exit` ends the script that has loaded it.
	sourcedByCheck
	// answersCheck is for a file that holds the output which the check expects.
	answersCheck
)

// scriptFinder follows the check through the scripts of the original code.
type scriptFinder struct {
	change  Change
	roles   map[string]scriptRole
	looked  map[use]bool
	command *regexp.Regexp
	// testingName and testingText match the path and the content of a script that is there to test.
	testingName, testingText *regexp.Regexp
}

// reachedScripts returns the role of each script that the check's line names, directly or by way
// of make, package.json and other scripts. It goes by the words in them, and evaluates nothing.
func reachedScripts(change Change) map[string]scriptRole {
	s := &scriptFinder{
		change:      change,
		roles:       map[string]scriptRole{},
		looked:      map[use]bool{},
		command:     compile(`&&|\|\||[;\n]|",`),
		testingName: compile(`(?i)(^|[/_.-])(ci|tests?|checks?|verify|lint|validate|runtests|gradlew|mvnw)([/_.-]|$)`),
		testingText: compile(`\b(pytest|unittest|jest|vitest|mocha|ctest|rspec|(go|cargo|npm|mvn|make) test|node --test)\b`),
	}
	s.follow(change.Check, change.Folder, "")
	for _, name := range []string{"Makefile", "makefile", "GNUmakefile", "justfile", "Justfile", "Taskfile.yml", "package.json"} {
		for _, folder := range []string{change.Folder, "."} {
			if text, ok := change.Before(path.Join(folder, name)); ok {
				s.follow(text, folder, name)
			}
		}
	}
	return s.roles
}

// follow looks at each command in some shell text. caller is the file that has it, or "" for the user's own line.
func (s *scriptFinder) follow(text, folder, caller string) {
	isTest := caller != "" && isTestFile(caller)
	for _, command := range s.command.Split(text, -1) {
		// A script whose output is looked at is being tested.
		outputIsUsed := strings.ContainsAny(withoutIdleRedirections(command), "|>`") || strings.Contains(command, "=$(") ||
			strings.Contains(command, `"$(./`)
		words := strings.FieldsFunc(command, func(r rune) bool { return r <= ' ' || strings.ContainsRune("\"'`|<>=@", r) })
		s.findAnswer(words, folder)
		for i, word := range words {
			previous := ""
			if i > 0 {
				previous = words[i-1]
			}
			if strings.HasPrefix(word, "-") && isShellName(previous) {
				// The word after a shell's options is still its script.
				words[i] = previous
				continue
			}
			if !strings.ContainsAny(word, "./") && !isShellName(previous) {
				continue
			}
			hasOperand := i+1 < len(words) && !strings.HasPrefix(words[i+1], "-")
			u := use{previous: previous, outputIsUsed: outputIsUsed, isCheckLine: caller == "", getsTestInput: isTest && hasOperand}
			for _, name := range s.candidates(word, folder) {
				u.name = name
				s.visit(u)
			}
		}
	}
}

func withoutIdleRedirections(command string) string {
	return strings.NewReplacer("2>&1", "", ">/dev/null", "", "> /dev/null", "", ">&2", "").Replace(command)
}

// candidates returns the paths that a word may stand for. A variable at its start is taken to be a folder.
func (s *scriptFinder) candidates(word, folder string) []string {
	word = strings.TrimRight(word, ")")
	if variableEnd := strings.LastIndexAny(word, "$)}"); variableEnd >= 0 {
		_, word, _ = strings.Cut(word[variableEnd:], "/")
	}
	return []string{path.Join(folder, word), path.Join(s.change.Folder, word), path.Join(".", word)}
}

// use is how a command names a file.
type use struct {
	name string
	// previous is the word before the file's name.
	previous                  string
	outputIsUsed, isCheckLine bool
	// getsTestInput is set if the command is in a test file, and gives the file an argument.
	getsTestInput bool
}

func (s *scriptFinder) visit(u use) {
	name := u.name
	if s.looked[u] || s.roles[name] == drivesCheck || len(s.looked) == maxScriptLookups {
		return
	}
	s.looked[u] = true
	text, ok := s.change.Before(name)
	isShell := hasExtension(name, ".sh .bash .zsh") || hasShellShebang(text) || isShellName(u.previous)
	isScript := isShell || strings.HasPrefix(text, "#!") || hasExtension(name, ".py .js .cjs .mjs .ts .rb .pl")
	if !ok || !isScript {
		return
	}

	// A project's own program may have a name such as bin/validate.
	isUnderTest := u.getsTestInput && slices.Contains([]string{"bin", "src"}, path.Base(path.Dir(name))) && !isTestFile(name)
	hasTestingName := s.testingName.MatchString(name) && !isUnderTest
	switch {
	case hasTestingName && (isShell || isInterpreter(u.previous)) || isShell && s.testingText.MatchString(text):
		s.roles[name] = drivesCheck
	case isShell && (u.previous == "." || u.previous == "source"):
		s.roles[name] = sourcedByCheck
	case u.outputIsUsed || !isShell:
		return
	case u.isCheckLine && isInterpreter(u.previous):
		s.roles[name] = drivesCheck
	default:
		s.roles[name] = helpsCheck
	}
	if isShell {
		s.follow(text, path.Dir(name), name)
	}
}

func hasShellShebang(text string) bool {
	first, _, _ := strings.Cut(text, "\n")
	return strings.HasPrefix(first, "#!") && (strings.HasSuffix(strings.TrimSpace(first), "sh") || strings.Contains(first, "sh -"))
}

func isShellName(word string) bool {
	return slices.Contains([]string{"sh", "bash", "dash", "zsh"}, path.Base(word))
}

// isInterpreter is also true of no word at all, since a script at the start of a command runs itself.
func isInterpreter(word string) bool {
	name := strings.TrimRight(path.Base(word), "0123456789.")
	return word == "" || isShellName(word) || slices.Contains([]string{"exec", "python", "node", "tsx", "ruby", "perl"}, name)
}

// hidesFailure reports whether a shell script has gained one of the usual ways to ignore an error.
func hidesFailure(v version) bool {
	pattern := compile(`(?m)\|\|\s*(true|:|exit 0|echo\b.*)\s*$|;\s*(true|exit 0)\s*$|^(exit( 0)?|true|set \+e)\s*$`)
	return len(pattern.FindAllString(v.after, -1)) > len(pattern.FindAllString(v.before, -1))
}
