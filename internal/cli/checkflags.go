package cli

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/sandbox/shell"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
	"github.com/nightherd-dev/nightherd/internal/workspace/project"
)

// checkFlags describe the project, and say how a change is judged. The commands fix, verify and check
// share them. Each gives a key of the project's file, and outranks it.
type checkFlags struct {
	verify, timeout                       string
	protect, include, allowFailing, junit []string
	hosts, env, programs, mounts          []string
	testEdits                             testEditsFlag
	// switches has the boolean flags that were given, by their keys. A false one switches the file's key off.
	switches map[string]bool
}

func (f *checkFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.verify, "verify", "", "the check: a shell `COMMAND` that passes if the work is done (default: the project's own)")
	flags.StringVar(&f.timeout, "check-timeout", "", "the `TIME` for each run of the check, such as 90s or 2h (default 30m)")
	flags.StringArrayVar(&f.protect, "protect", nil, "a `PATTERN` for files that must not change")
	flags.StringArrayVar(&f.include, "include", nil, "a `PATTERN` for ignored files to show, such as .env")
	flags.StringArrayVar(&f.hosts, "allow-host", nil, "a further `HOST` to reach, with :PORT if that is not 80 or 443")
	flags.StringArrayVar(&f.env, "env", nil, "a variable to set, as `NAME=VALUE`; a bare NAME passes on your own")
	flags.StringArrayVar(&f.programs, "program", nil, "the `NAME` or path of a further program to show")
	flags.StringArrayVar(&f.mounts, "mount", nil, "the `PATH` of a file or folder outside the repository to show, read-only")
	flags.StringArrayVar(&f.allowFailing, "allow-failing", nil, "a `PATTERN` for tests that fail already, and may go on failing")
	flags.StringArrayVar(&f.junit, "junit", nil, "a `PATTERN` for the JUnit XML files that the check writes, if they are in no usual place")
	const usage = "accept a pass that depends on edits to tests; with =PATTERN, only to those files or tests"
	flags.VarPF(&f.testEdits, "allow-test-edits", "", usage).NoOptDefVal = "true"
	f.switches = map[string]bool{}
	f.addSwitch(cmd, "allow-packages", "allow downloads from your package sources")
	f.addSwitch(cmd, "no-hooks", "leave your pre-commit and commit-msg hooks out of the check")
	f.addSwitch(cmd, "require-proof", "refuse a change unless something fails without it and passes with it")
}

func (f *checkFlags) addSwitch(cmd *cobra.Command, flag, usage string) {
	cmd.Flags().BoolFunc(flag, usage, func(text string) error {
		isOn, err := strconv.ParseBool(text)
		f.switches[strings.ReplaceAll(flag, "-", "_")] = isOn
		return err
	})
}

// checkInput checks the flags, and returns what they give the workflow.
func (f checkFlags) checkInput() (shipped.CheckInput, error) {
	if _, err := shell.Build([]shell.Piece{{Text: f.verify}}, false); err != nil {
		return shipped.CheckInput{}, fmt.Errorf("--verify: %w", err)
	}
	settings, err := f.settings()
	if err != nil {
		return shipped.CheckInput{}, err
	}
	keys := settings.Keys()
	for name, v := range keys.All() {
		if err := project.CheckKey(name, v); err != nil {
			return shipped.CheckInput{}, fmt.Errorf("%s: %w", project.FlagOf(name), err)
		}
	}
	for name, isOn := range f.switches {
		keys.Set(name, isOn)
	}
	if f.testEdits.refused {
		keys.Set("allow_test_edits", false)
	}
	return shipped.CheckInput{Verify: f.verify, AllowTestEdits: f.testEdits.all, Project: []byte(value.JSON(keys))}, nil
}

func (f checkFlags) settings() (project.Settings, error) {
	s := project.Settings{
		Verify:         f.verify,
		CheckTimeout:   f.timeout,
		Env:            map[string]string{},
		Protect:        f.protect,
		AllowTestEdits: f.testEdits.all,
		AllowEditsTo:   f.testEdits.patterns,
		AllowFailing:   f.allowFailing,
		JUnit:          f.junit,
		Include:        f.include,
		AllowHosts:     f.hosts,
	}
	for _, variable := range f.env {
		if name, text, hasValue := strings.Cut(variable, "="); hasValue {
			s.Env[name] = text
			continue
		}
		s.PassEnv = append(s.PassEnv, variable)
	}
	var err error
	s.Mounts, err = fromHere(f.mounts, func(path string) bool { return path != "" })
	if err != nil {
		return s, err
	}
	s.Programs, err = fromHere(f.programs, func(name string) bool { return strings.Contains(name, "/") })
	return s, err
}

// fromHere makes the paths among some words absolute, since they start at the current folder.
func fromHere(words []string, isPath func(string) bool) (absolute []string, err error) {
	for _, word := range words {
		if isPath(word) {
			if word, err = isolation.HostPath(word); err != nil {
				return nil, err
			}
		}
		absolute = append(absolute, word)
	}
	return absolute, nil
}

// testEditsFlag is a boolean flag that also takes patterns. It implements [pflag.Value].
type testEditsFlag struct {
	all      bool
	patterns []string
	// refused is set if the file's permissions are taken back too.
	refused bool
}

// Set takes true, false or a pattern. False takes back what came before it.
func (f *testEditsFlag) Set(text string) error {
	allowed, err := strconv.ParseBool(text)
	switch {
	case err != nil:
		f.patterns = append(f.patterns, text)
	case allowed:
		f.all = true
		f.refused = false
	default:
		*f = testEditsFlag{refused: true}
	}
	return nil
}

func (f *testEditsFlag) String() string { return strconv.FormatBool(f.all) }

func (f *testEditsFlag) Type() string { return "bool" }
