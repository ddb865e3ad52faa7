package shell

import (
	"path"
	"slices"
	"strings"
)

// command analyzes a simple command, whose first word names the program.
func (a *analyzer) command(words []word, s scope) {
	s.depth++
	if len(words) == 0 || s.depth > maxNesting {
		return
	}
	program, args := words[0], words[1:]
	if program.untrusted || a.isUntrustedFile(program.text) {
		a.RunsUntrusted = true
		return
	}
	if !program.literal() {
		a.unknownProgram(args)
	}
	name := a.resolve(program)
	if program.literal() && name != "" && !s.remote {
		a.Programs = append(a.Programs, name)
	}
	for _, arg := range args {
		a.noteWord(arg)
	}
	if a.functions[name] {
		a.setArguments(args)
		return
	}
	if a.builtin(name, args, s) || a.knownProgram(path.Base(name), args, s) {
		return
	}
	a.checkOptions(path.Base(name), args)
	a.searchForInterpreters(args, s)
}

// unknownProgram looks at the arguments of a program such as "$PYTHON", which may be an interpreter.
func (a *analyzer) unknownProgram(args []word) {
	if len(args) > 1 && listed("-c -e --eval", args[0].text) {
		a.runsIf(args[1].untrusted)
	}
}

// builtin analyzes one of the commands that move data within a line. It reports false for others.
func (a *analyzer) builtin(name string, args []word, s scope) bool {
	switch name {
	case "eval", "trap":
		if len(args) > 0 && args[0].text == "--" {
			args = args[1:]
		}
		if name == "trap" {
			args = args[:min(1, len(args))]
		}
		a.innerScript(joinWords(args), s)
	case ".", "source":
		if len(args) > 0 {
			a.scriptOperand(args[0], s)
			a.command(args[:1], s)
		}
	case "alias":
		a.runsIf(anyUntrusted(args))
	case "read", "mapfile", "readarray":
		// Any descriptor may be their input, so whatever untrusted data the line has may reach them.
		for _, arg := range args {
			if a.hasUntrusted {
				a.taintVariable(arg.text)
			}
		}
	case "printf":
		if len(args) > 2 && args[0].text == "-v" && anyUntrusted(args) {
			a.taintVariable(args[1].text)
		}
	case "set":
		a.setArguments(slices.DeleteFunc(slices.Clone(args), func(w word) bool { return w.text == "--" }))
	case "shift":
		a.shiftArguments()
	case "tee":
		for _, arg := range args {
			if s.untrustedStdin && !a.looksLikeOption(arg) {
				a.taintFile(arg)
			}
		}
	default:
		return name == "echo"
	}
	return true
}

// knownProgram analyzes a shell, an interpreter or a wrapper. It reports false for other programs.
func (a *analyzer) knownProgram(name string, args []word, s scope) bool {
	if isShell(name) {
		a.shell(args, s)
		return true
	}
	if in, ok := findInterpreter(name); ok {
		a.interpreter(in, args, s)
		return true
	}
	if w, ok := findWrapper(name); ok {
		a.wrapper(w, args, s)
		return true
	}
	return false
}

// checkOptions finds untrusted data that would become an option of a program which has options that
// run commands, as in `git clone --upload-pack=…`. It also finds data in a setting that git is given.
func (a *analyzer) checkOptions(name string, args []word) {
	if !listed("git tar rsync scp curl wget find zip make", name) {
		return
	}
	previous := ""
	for _, arg := range args {
		if arg.text == "--" {
			return
		}
		authorsOption := strings.HasPrefix(arg.text, "-")
		isText := listed("-m -am -qm --message -d --data --data-raw --data-binary", previous)
		if arg.untrusted && !authorsOption && !isText {
			// A list item in Markdown also starts with a dash, but has a space after it.
			a.runsIf(a.looksLikeOption(arg) && !strings.HasPrefix(a.resolve(arg), "- "))
		}
		if arg.untrusted && name == "git" && previous == "-c" && strings.Contains(a.resolve(arg), "=") {
			a.runsIf(!strings.HasPrefix(arg.text, "user."))
		}
		previous = arg.text
	}
}

// searchForInterpreters looks through the arguments of any other program, since that may be a wrapper
// too, as in `docker exec box python -c …` or `find . -exec sh -c …`. A name such as "node" counts
// as an interpreter there only if an option follows it, or a word such as "exec" has come before.
func (a *analyzer) searchForInterpreters(args []word, s scope) {
	launches := false
	for i, arg := range args {
		if !arg.literal() {
			continue
		}
		name, rest := path.Base(a.resolve(arg)), args[i+1:]
		launches = launches || listed("run exec -exec -execdir --", name)
		hasOption := len(rest) > 0 && !rest[0].untrusted && a.looksLikeOption(rest[0])
		_, isInterpreter := findInterpreter(name)
		if (isInterpreter || isShell(name)) && (launches || hasOption) {
			a.knownProgram(name, rest, s)
			if hasOption {
				return
			}
		}
	}
}

// shell analyzes the arguments of sh or one of its relatives.
func (a *analyzer) shell(args []word, s scope) {
	if len(args) > 1 && args[0].text == unknownText && args[1].text == "-c" && !args[0].untrusted {
		args = args[1:] // As in `bash $FLAGS -c …`.
	}
	hasScript, readsStdin := false, false
	for len(args) > 0 && args[0].literal() && strings.IndexAny(args[0].text, "-+") == 0 {
		option := args[0].text
		args = args[1:]
		if option == "-" || option == "--" {
			break
		}
		values := 0
		if listed("--rcfile --init-file", option) {
			values = 1
		}
		if !strings.HasPrefix(option, "--") {
			hasScript = hasScript || strings.Contains(option, "c")
			readsStdin = readsStdin || strings.Contains(option, "s")
			values = strings.Count(strings.ToLower(option), "o") // Each takes the name of a setting.
		}
		values = min(values, len(args))
		a.runsIf(anyUntrusted(args[:values]))
		args = args[values:]
	}
	switch {
	case len(args) == 0 || readsStdin && !hasScript:
		a.runsIf(s.untrustedStdin)
		a.setArguments(args)
	case hasScript:
		if len(args) > 1 && args[1].untrusted {
			a.variables["0"] = true
		}
		s.arguments = a.setArguments(args[min(2, len(args)):])
		a.innerScript(args[0], s)
	default:
		a.scriptOperand(args[0], s)
	}
}

// scriptOperand checks a word that is a script, or that names the file which holds one.
func (a *analyzer) scriptOperand(w word, s scope) {
	isStdin := listed("- /dev/stdin /dev/fd/0 /proc/self/fd/0", w.text)
	a.runsIf(w.untrusted || a.isUntrustedFile(w.text) || isStdin && s.untrustedStdin)
}
