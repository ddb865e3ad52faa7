package shell

import "strings"

// interpreter describes how a program is given code to run. Unless an option gives the script, the
// first operand is the script or names its file. With neither, the script comes from stdin.
type interpreter struct {
	options
	// subcommands may stand before the script, as in `deno eval`.
	subcommands string
	// codeEndsOptions means that all words after a code option are the script's own arguments.
	codeEndsOptions bool
	// lateOptions means that options may also follow operands, as with GNU tools.
	lateOptions bool
	// dataOperands is how many operands come before the script, such as the name of a database.
	dataOperands int
	// everyOperandIsCode means that the operands after the script are further scripts.
	everyOperandIsCode bool
}

// allOperands is the dataOperands of a program that never takes its script as an operand.
const allOperands = 1 << 30

func isShell(name string) bool { return listed("sh ash bash dash ksh mksh zsh", name) }

// findInterpreter knows a program also by a name with a version, such as python3.13.
func findInterpreter(name string) (interpreter, bool) {
	var in interpreter
	switch strings.TrimRight(name, "0123456789.-") {
	case "python", "pypy", "ipython", "micropython":
		in.options = options{code: "-c -m", loads: "-W -X"}
		in.codeEndsOptions = true
	case "node", "nodejs", "bun", "deno", "tsx", "ts-node", "zx", "qjs":
		in.options = options{code: "-e -p -pe --eval --print", loads: "-r -C --require --import --loader --preload --env-file"}
		in.subcommands = "eval run exec x"
	case "perl":
		in.options = options{code: "-e -E", loads: "-I -M -m"}
	case "ruby", "jruby", "irb":
		in.options = options{code: "-e", loads: "-I -r -C -E"}
	case "php":
		in.options = options{code: "-r -f -B -R -F -E --run --file", loads: "-d -c -z --define"}
	case "awk", "gawk", "mawk", "nawk":
		in.options = options{code: "-e -f -E --source --file", loads: "-i -l --include --load", data: "-v -F --assign --field-separator"}
	case "sed", "gsed":
		in.options = options{code: "-e -f --expression --file"}
		in.lateOptions = true
	case "jq", "gojq":
		in.options = options{code: "-f --from-file", loads: "-L", data: "--indent", pairs: "--arg --argjson --rawfile --slurpfile"}
		in.lateOptions = true
	case "lua", "luajit":
		in.options = options{code: "-e", loads: "-l"}
	case "R", "Rscript", "julia", "groovy", "scala", "elixir", "racket", "osascript", "raku", "octave":
		in.options = options{code: "-e -E --eval"}
	case "fish", "csh", "tcsh", "nu", "xonsh", "expect", "guile", "tclsh", "wish":
		in.options = options{code: "-c --command", loads: "-C"}
	case "pwsh", "powershell":
		in.options = options{code: "-c -Command -command -EncodedCommand -File -file"}
	case "sqlite", "duckdb":
		in.options = options{loads: "-cmd -init", data: "-separator -nullvalue"}
		in.everyOperandIsCode = true
		in.dataOperands = 1
		in.lateOptions = true
	case "psql", "mysql", "mariadb", "mongosh":
		in.options = options{code: "-c -e -f --command --execute --eval --file", data: "-v -d -h -p -u -U --set --variable"}
		in.dataOperands = allOperands
		in.lateOptions = true
	default:
		return in, false
	}
	return in, true
}

// interpreter analyzes the arguments of an interpreter.
func (a *analyzer) interpreter(in interpreter, args []word, s scope) {
	hasScript, optionsEnded, afterUnknownOption := false, false, false
	for len(args) > 0 {
		if args[0].text == "--" && !optionsEnded {
			optionsEnded = true
			args = args[1:]
			continue
		}
		if !optionsEnded && a.looksLikeOption(args[0]) {
			var o option
			o, args = a.readOption(in.options, args)
			a.interpreterOption(o, s)
			hasScript = hasScript || o.kind == codeOption
			optionsEnded = hasScript && in.codeEndsOptions
			afterUnknownOption = o.kind == flagOption && strings.HasPrefix(o.name, "--") && o.value.text == ""
			continue
		}

		operand := args[0]
		args = args[1:]
		switch {
		case in.dataOperands > 0:
			in.dataOperands--
		case hasScript:
			a.runsIf(in.everyOperandIsCode && operand.untrusted)
			optionsEnded = optionsEnded || !in.lateOptions
		case listed(in.subcommands, operand.text):
		case afterUnknownOption && !in.lateOptions && operand.literal() && isPlainWord(operand.text):
			// This is probably the option's value, so the script is still to come.
		default:
			a.scriptOperand(operand, s)
			hasScript = true
			optionsEnded = optionsEnded || !in.lateOptions
		}
		afterUnknownOption = false
	}
	a.runsIf(!hasScript && s.untrustedStdin)
}

func (a *analyzer) interpreterOption(o option, s scope) {
	if o.kind == dataOption || o.kind == pairOption {
		return
	}
	a.runsIf(o.untrusted)
	if o.kind != flagOption {
		a.scriptOperand(o.value, s)
	}
}

// isPlainWord reports whether text looks neither like a file's name nor like code.
func isPlainWord(text string) bool { return !strings.ContainsAny(text, "./ {($") }
