package sandbox

// A command on PATH is often not the program itself. pnpm installs a shell script that starts
// the program, and asdf, mise and Volta install a shim that asks the manager which version to
// run. This file finds the programs behind both.

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const (
	// maxWrapperSize is how much of a script is searched for the program that it starts.
	maxWrapperSize = 16 << 10
	// managerTimeout is how long a version manager may take to name a program.
	managerTimeout = 20 * time.Second
)

// RealCommand returns the start of a command line that runs a host program without any version
// manager. It is just the name, unless the program or its interpreter is behind a shim.
//
// A sandbox follows shims by itself, but not those that a mount shows. These go by the version
// that the working directory asks for, under which the program may not be installed.
func (r *Runner) RealCommand(name string) []string {
	path, err := exec.LookPath(name)
	if err != nil {
		return []string{name}
	}
	if target := r.followShim(path); target != "" {
		name = target
		path = target
	}
	// Only the plain "#!/usr/bin/env node" can be replaced without losing arguments.
	words := shebang(readScript(path))
	if len(words) != 2 || filepath.Base(words[0]) != "env" {
		return []string{name}
	}
	shim, err := exec.LookPath(words[1])
	if err != nil {
		return []string{name}
	}
	if interpreter := r.followShim(shim); interpreter != "" {
		return []string{interpreter, path}
	}
	return []string{name}
}

// followShim returns the program that a version manager's shim stands for, or "" if path is
// not a shim or has no program.
//
// The manager runs on the host. It is asked in the home folder and not in the working directory,
// since a repository's settings for a manager can run commands and name any path.
func (r *Runner) followShim(path string) string {
	manager, err := exec.LookPath(managerOf(path))
	if err != nil || r.Written(path) || r.Written(manager) {
		return ""
	}
	ctx, cancel := context.WithTimeout(context.Background(), managerTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, manager, "which", filepath.Base(path))
	cmd.Dir = realHome()
	cmd.WaitDelay = time.Second
	output, err := cmd.Output()
	target := strings.TrimSpace(string(output))
	if err != nil || !filepath.IsAbs(target) || target == path {
		return ""
	}
	return target
}

// managerOf returns the version manager whose shim is at path, or "".
func managerOf(path string) string {
	real, err := filepath.EvalSymlinks(path)
	if err != nil {
		return ""
	}
	if filepath.Base(real) == "volta-shim" {
		return filepath.Join(filepath.Dir(real), "volta")
	}
	if filepath.Base(filepath.Dir(path)) != "shims" {
		return ""
	}
	if filepath.Base(real) == "mise" {
		return real
	}
	for _, program := range wrappedPrograms(real, readScript(real)) {
		if filepath.Base(program) == "asdf" {
			return program
		}
	}
	return ""
}

// readScript returns the start of a file that begins with #!, and "" for any other file.
func readScript(path string) string {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // It may be a named pipe.
	if err != nil {
		return ""
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	magic := make([]byte, 2)
	if _, err := io.ReadFull(file, magic); err != nil || string(magic) != "#!" {
		return ""
	}
	rest, _ := io.ReadAll(io.LimitReader(file, maxWrapperSize)) // What was read is enough.
	return "#!" + string(rest)
}

// shebang returns the words of a script's first line.
func shebang(script string) []string {
	line, _, _ := strings.Cut(script, "\n")
	return strings.Fields(strings.TrimPrefix(line, "#!"))
}

// interpreters returns the programs that a script runs under. "#!/usr/bin/env node" gives both.
func interpreters(path string) []string {
	words := shebang(readScript(path))
	if len(words) == 0 {
		return nil
	}
	if filepath.Base(words[0]) == "env" {
		for _, word := range words[1:] {
			if !strings.HasPrefix(word, "-") && !strings.Contains(word, "=") {
				return []string{words[0], word}
			}
		}
	}
	return words[:1]
}

// wrappedPrograms returns the programs to which a shell script passes all its arguments, as in
//
//	exec node "$basedir/../node_modules/cli/main.js" "$@"
//
// The script is not run. So the only variable that is understood is $basedir, which the package
// managers set to the script's folder.
func wrappedPrograms(path, script string) []string {
	var programs []string
	for line := range strings.Lines(script) {
		command, _, passesArguments := strings.Cut(strings.TrimSpace(line), ` "$@"`)
		if !passesArguments || strings.HasPrefix(command, "#") {
			continue
		}
		for i, word := range shellWords(strings.TrimPrefix(command, "exec ")) {
			variable, rest, hasFolder := strings.Cut(word, "/")
			switch {
			case hasFolder && strings.HasPrefix(strings.Replace(variable, "${", "$", 1), "$basedir"):
				programs = append(programs, filepath.Join(filepath.Dir(path), rest))
			case filepath.IsAbs(word), i == 0 && !strings.ContainsAny(word, "$/="):
				programs = append(programs, word)
			}
		}
	}
	return programs
}

// shellWords splits a simple command into its words, and removes their quotes.
func shellWords(command string) []string {
	var words []string
	var word strings.Builder
	var quote rune
	for _, c := range command + " " {
		switch {
		case c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote != 0 || c != ' ' && c != '\t':
			word.WriteRune(c)
		case word.Len() > 0:
			words = append(words, word.String())
			word.Reset()
		}
	}
	return words
}

func realHome() string {
	home, err := os.UserHomeDir()
	if err != nil {
		return "/"
	}
	real, err := filepath.EvalSymlinks(home)
	if err != nil {
		return "/"
	}
	return real
}
