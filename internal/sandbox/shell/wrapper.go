package shell

import (
	"slices"
	"strings"
)

// wrapper describes a program that runs the command which its arguments give. The value of a code
// option is a script for a shell.
type wrapper struct {
	options
	// operands is how many come before the command, such as the duration of timeout.
	operands int
	// startsShell means that, with no command, it runs what comes on stdin.
	startsShell bool
	// joinsWords means that it hands all its words to a shell, which parses them again.
	joinsWords bool
	// remote means that the command runs on another machine.
	remote bool
	// passesStdin means that what comes on stdin becomes arguments of the command.
	passesStdin bool
}

func findWrapper(name string) (wrapper, bool) {
	var w wrapper
	switch name {
	case "builtin", "busybox", "command", "nohup", "setsid", "unbuffer", "fakeroot", "chronic", "torsocks", "proxychains":
	case "exec":
		w.data = "-a"
	case "env":
		w.options = options{code: "-S --split-string", data: "-u -C --unset --chdir"}
	case "nice", "ionice":
		w.data = "-n -c --adjustment --class"
	case "stdbuf":
		w.data = "-i -o -e"
	case "time", "strace", "ltrace":
		w.data = "-f -o -e --format --output"
	case "npx", "bunx", "uvx":
		w.options = options{code: "-c --call", loads: "-p --package --from --with"}
		w.remote = true // It fetches the program, which is not the host's.
	case "timeout":
		w.data = "-k -s --kill-after --signal"
		w.operands = 1
	case "taskset", "chrt":
		w.operands = 1
	case "flock":
		w.options = options{code: "-c --command", data: "-w -E --timeout --wait"}
		w.operands = 1
	case "sudo", "doas":
		w.data = "-u -g -h -p -C -D -R -T -U --user --group --host --prompt --chdir"
		w.startsShell = true
	case "chroot", "gosu", "su-exec":
		w.operands = 1
		w.startsShell = true
	case "su", "runuser", "script":
		w.options = options{code: "-c --command", loads: "-s --shell", data: "-g -G"}
		w.operands = 1
		w.startsShell = true
		w.joinsWords = true
	case "at", "batch", "crontab":
		w.operands = allOperands
		w.startsShell = true
	case "watch":
		w.data = "-n --interval"
		w.joinsWords = true
	case "ssh":
		w.options = options{loads: "-o -F -J", data: "-b -c -D -E -e -i -L -l -m -p -R -S -W -w"}
		w.operands = 1
		w.startsShell = true
		w.joinsWords = true
		w.remote = true
	case "sshpass":
		w.data = "-p -f -d -P"
	case "xargs":
		w.data = "-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs"
		w.passesStdin = true
	case "parallel":
		w.data = "-j -n -N -I --jobs"
		w.startsShell = true
		w.joinsWords = true
		w.passesStdin = true
	default:
		return w, false
	}
	return w, true
}

// wrapper analyzes the arguments of a wrapper, and the command that they give.
func (a *analyzer) wrapper(w wrapper, args []word, s scope) {
	a.runsIf(w.joinsWords && anyUntrusted(args))
	s.remote = s.remote || w.remote
	placeholder := "" // that xargs replaces with its input
	for len(args) > 0 {
		if args[0].text == "-" || a.looksLikeOption(args[0]) {
			var o option
			o, args = a.readOption(w.options, args)
			if o.kind == codeOption {
				a.innerScript(o.value, s)
				w.startsShell = false
			}
			a.runsIf(o.untrusted && o.kind != dataOption)
			if p := placeholderOf(o); p != "" {
				placeholder = p
			}
			continue
		}
		if name, _, ok := strings.Cut(args[0].text, "="); ok && isVariableName(name) {
			if args[0].untrusted {
				a.taintVariable(name)
			}
			args = args[1:]
			continue
		}
		if w.operands == 0 {
			break
		}
		w.operands--
		args = args[1:]
	}
	if len(args) == 0 {
		a.runsIf(w.startsShell && s.untrustedStdin)
		return
	}
	if w.passesStdin && s.untrustedStdin {
		args = withUntrustedInput(args, placeholder)
		s.untrustedStdin = false
	}
	if w.joinsWords && !w.passesStdin {
		a.innerScript(joinWords(args), s)
		return
	}
	a.command(args, s)
}

// placeholderOf returns the text that an option of xargs has it replace, or "".
func placeholderOf(o option) string {
	switch {
	case o.name == "-I", o.name == "--replace" && o.value.text != "":
		return o.value.text
	case o.name == "-i", o.name == "--replace":
		return "{}"
	case strings.HasPrefix(o.name, "-i") && o.kind == flagOption:
		return o.name[len("-i"):]
	}
	return ""
}

// withUntrustedInput returns a command as xargs runs it when its input is untrusted.
func withUntrustedInput(command []word, placeholder string) []word {
	command = slices.Clone(command)
	if placeholder == "" {
		return append(command, word{text: unknownText, untrusted: true, expandsUntrusted: true})
	}
	for i, w := range command {
		if strings.Contains(w.text, placeholder) {
			command[i] = word{text: strings.ReplaceAll(w.text, placeholder, unknownText), untrusted: true, expandsUntrusted: true}
		}
	}
	return command
}
