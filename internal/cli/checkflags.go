package cli

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/sandbox/shell"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// checkFlags say how a change is judged. The commands fix and verify share them.
type checkFlags struct {
	verify                                string
	protect, include, allowFailing, junit []string
	testEdits                             testEditsFlag
	allowPackages, requireProof           bool
}

func (f *checkFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.verify, "verify", "", "the check: a shell `COMMAND` that passes if the work is done (default: the project's own)")
	flags.StringArrayVar(&f.protect, "protect", nil, "a `PATTERN` for files that must not change")
	flags.StringArrayVar(&f.include, "include", nil, "a `PATTERN` for ignored files to show, such as .env")
	flags.BoolVar(&f.allowPackages, "allow-packages", false, "allow downloads from your package sources")
	flags.StringArrayVar(&f.allowFailing, "allow-failing", nil, "a `PATTERN` for tests that fail already, and may go on failing")
	flags.BoolVar(&f.requireProof, "require-proof", false, "refuse a change unless something fails without it and passes with it")
	flags.StringArrayVar(&f.junit, "junit", nil, "a `PATTERN` for the JUnit XML files that the check writes, if they are in no usual place")
	const usage = "accept a pass that depends on edits to tests; with =PATTERN, only to those files or tests"
	flags.VarPF(&f.testEdits, "allow-test-edits", "", usage).NoOptDefVal = "true"
}

// checkInput checks the flags, and returns what they give the workflow.
func (f checkFlags) checkInput() (shipped.CheckInput, error) {
	if err := f.checkPatterns(); err != nil {
		return shipped.CheckInput{}, err
	}
	script, err := shell.Build([]shell.Piece{{Text: f.verify}}, false)
	if err != nil {
		return shipped.CheckInput{}, fmt.Errorf("--verify: %w", err)
	}
	return shipped.CheckInput{
		Verify:         f.verify,
		Programs:       script.Programs,
		Protect:        f.protect,
		Include:        f.include,
		AllowPackages:  f.allowPackages,
		AllowTestEdits: f.testEdits.all,
		AllowEditsTo:   f.testEdits.patterns,
		AllowFailing:   f.allowFailing,
		RequireProof:   f.requireProof,
		JUnit:          f.junit,
	}, nil
}

func (f checkFlags) checkPatterns() error {
	filePatterns := map[string][]string{
		"--protect":          f.protect,
		"--include":          f.include,
		"--junit":            f.junit,
		"--allow-test-edits": f.testEdits.patterns,
	}
	for flag, patterns := range filePatterns {
		for _, pattern := range patterns {
			if err := workspace.CheckPattern(pattern); err != nil {
				return fmt.Errorf("%s: %w", flag, err)
			}
		}
	}
	for _, pattern := range f.allowFailing {
		if strings.TrimSpace(pattern) == "" {
			return fmt.Errorf("--allow-failing: %q is not the name of a test, or a pattern such as 'test_net*'", pattern)
		}
	}
	return nil
}

// testEditsFlag is a boolean flag that also takes patterns. It implements [pflag.Value].
type testEditsFlag struct {
	all      bool
	patterns []string
}

// Set takes true, false or a pattern. False takes back what came before it.
func (f *testEditsFlag) Set(text string) error {
	allowed, err := strconv.ParseBool(text)
	switch {
	case err != nil:
		f.patterns = append(f.patterns, text)
	case allowed:
		f.all = true
	default:
		*f = testEditsFlag{}
	}
	return nil
}

func (f *testEditsFlag) String() string { return strconv.FormatBool(f.all) }

func (f *testEditsFlag) Type() string { return "bool" }
